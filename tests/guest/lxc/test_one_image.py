"""Containers that share one unpacked image are what lxc-create would have made."""

import pytest
from lab.guest import module_input
from support.lxc_host import DEBIAN

pytestmark = pytest.mark.parametrize(
    "any_lxc",
    ["lxc-bookworm", pytest.param("lxc-forky", marks=pytest.mark.matrix)],
    ids=["lxc5", "lxc7"],
    indirect=True,
)
# The template's own edits, and the folders that they are in, have the time of the creation.
TREE = r"""
cd /var/lib/lxc/{0}/rootfs
find . -printf '%p %y %m %U %G %n %l' '(' -newer /etc/hostname -o -printf ' %T@' ')' -printf '\n' | sort
find . -type f -print0 | sort -z | xargs -0 md5sum | grep -v -e etc/hostname -e 'etc/hosts$'
cat etc/hostname etc/hosts ../config | grep -v -e '^#' -e hwaddr | sed 's/\b{0}\b/NAME/g'
"""
# Counts the unpackings.
XZ = '#!/bin/sh\necho >> /tmp/unpacked\n[ ! -e /tmp/hang ] || sleep 600\nexec /usr/bin/xz "$@"\n'


@pytest.fixture
def counted(host):
    host.write("/usr/local/bin/xz", XZ, 0o755)
    host.write("/tmp/unpacked", "", 0o666)
    host.sh("touch /etc/hostname; mkdir -p /root/.cache; cp -a /var/cache/lxc /root/.cache; chmod o+x /root")
    yield host
    host.sh("rm -rf /usr/local/bin/xz /tmp/unpacked /tmp/hang /root/.cache/lxc; chmod o-x /root")


@pytest.mark.matrix
@pytest.mark.parametrize("unprivileged", [False, True])
def test_the_trees_are_equal_and_independent(counted, unprivileged):
    host, task = counted, {**DEBIAN, "state": "stopped", "unprivileged": unprivileged}
    host.apply(name="alone", **task)
    host.sh("mkdir /var/lib/lxc/.berth-image-crashed")
    host.apply(containers=[{"name": "first"}, {"name": "second"}], **task)
    assert host.sh("wc -l < /tmp/unpacked; ls -A /var/lib/lxc").split() == ["2", "alone", "first", "second"]
    alone, first, second = (host.sh(TREE.format(name)).splitlines() for name in ("alone", "first", "second"))
    assert len(alone) > 5000
    assert alone == first == second
    assert len(set(host.sh("stat -c %i /var/lib/lxc/*/rootfs/usr/bin/perl").split())) == 3
    assert len({host.lines(name, "lxc.net.0.hwaddr")[0] for name in ("alone", "first", "second")}) == 3


def test_a_killed_run_leaves_no_image(counted):
    host, task = counted, {"containers": [{"name": "a"}, {"name": "b"}], **DEBIAN}
    host.sh("touch /tmp/hang")
    host.write("/tmp/task", module_input("lxc_container_ext", task))
    pid = host.sh(f"{host.module_command('lxc_container_ext')} < /tmp/task >/dev/null 2>&1 & echo $!")
    host.wait_for("test -s /tmp/unpacked && ls -d /var/lib/lxc/.berth-image-*")
    host.sh(f"kill -9 {pid}")
    host.wait_for("! ls -d /var/lib/lxc/.berth-image-*")
    host.sh("kill -9 -$(ps -o pgid= -p $(pgrep -x lxc-create) | tr -d ' ')")
