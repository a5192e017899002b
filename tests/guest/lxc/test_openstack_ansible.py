"""OpenStack-Ansible's role lxc_container_create writes a hook into the directory before it creates the container."""

import pytest
from lab.guest import module_input

pytestmark = pytest.mark.matrix

NAME = "aio1_utility_container-5f3a9c1e"
HOME = f"/var/lib/lxc/{NAME}"
BASE = "/srv/test/openstack.conf"
HOOK = '#!/bin/sh\ntouch "$LXC_ROOTFS_MOUNT/dev/hooked"\n'  # the role's hook runs mknod, which this guest cannot
# No network and no id map.
BASE_CONFIG = """\
lxc.apparmor.profile = generated
lxc.apparmor.allow_nesting = 1
lxc.start.auto = 1
lxc.start.delay = 15
lxc.group = onboot
lxc.group = openstack
"""


def test_a_failed_creation_removes_only_what_it_created(host):
    host.write(BASE, BASE_CONFIG)
    host.write(f"{HOME}/autodev", HOOK, mode=0o755)
    result = host.attempt(name=NAME, config=BASE, template="/bin/false")
    assert "lxc-create" in result["msg"]
    assert host.sh("find /var/lib/lxc -mindepth 1 -printf '%P %m\\n'").splitlines() == [
        f"{NAME} 755",
        f"{NAME}/autodev 755",
    ]
    assert host.read(f"{HOME}/autodev") == HOOK


def test_the_run_after_a_killed_creation_has_the_hook(host):
    """The template kills the module and fails, so lxc-create deletes the directory and nothing undoes that."""
    host.write(BASE, BASE_CONFIG)
    host.write(f"{HOME}/autodev", HOOK, mode=0o755)
    host.write("/srv/test/template", "#!/bin/sh\nkill -9 $(cut -d ' ' -f 4 /proc/$PPID/stat)\nexit 1\n", mode=0o755)
    task = {"name": NAME, "config": BASE, "state": "stopped"}
    fatal = module_input("lxc_container_ext", {**task, "template": "/srv/test/template"})
    assert host.run(host.module_command("lxc_container_ext"), stdin=fatal).stdout == ""
    host.wait_for("! pgrep -x lxc-create")
    assert "created" in host.apply(**task, template="quick")["actions"]
    assert (host.read(f"{HOME}/autodev"), host.sh("ls -A /var/lib/lxc")) == (HOOK, NAME)
