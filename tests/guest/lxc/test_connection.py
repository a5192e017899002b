import json
import subprocess
from pathlib import Path

import ansible
import pytest
from support.lxc_host import DEBIAN

PLAYBOOK = r"""
- hosts: lxc_hosts
  gather_facts: false
  become: true
  roles:
    - berth.containers.lxc_container

- hosts: lxc_containers
  vars:
    ansible_python_interpreter: /usr/bin/python3
  tasks:
    - copy: {src: "{{ playbook_dir }}/binary", dest: "/root/it's binary"}
    - copy: {content: "", dest: /root/empty}
    - template: {src: "{{ playbook_dir }}/hello.j2", dest: /root/hello}
    - fetch: {src: "/root/it's binary", dest: "{{ playbook_dir }}/fetched", flat: true}
    - command: env
      register: seen
    - raw: exit {{ item }}
      loop: [0, 1, 255]
      register: statuses
      failed_when: statuses.rc != item
    - command: id -un
      become: true
      become_method: su
      become_user: daemon
      become_flags: -s /bin/sh
      vars: {ansible_pipelining: true}
      register: other
    - assert:
        that:
          - "'HOME=/root' in seen.stdout_lines"
          - "'SUDO' not in seen.stdout and 'SSH_' not in seen.stdout"
          - other.stdout == 'daemon'
"""


def test_one_playbook_creates_a_container_and_works_inside_as_a_user_with_sudo(host, tmp_path):
    host.sh("useradd -m -p '*' deploy; cp -r /root/.ssh /home/deploy; chown -R deploy /home/deploy")
    host.write("/etc/sudoers.d/deploy", "deploy ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    data = bytes(range(256)) * 4000 + b"\r\n"
    (tmp_path / "binary").write_bytes(data)
    (tmp_path / "hello.j2").write_text("{{ inventory_hostname }} is {{ ansible_facts.hostname }}\n")
    (tmp_path / "site.yml").write_text(PLAYBOOK)
    variables = {
        "ansible_user": "deploy",
        "lxc_container_add_to_inventory": True,
        "lxc_container_list": [
            {"name": "a", **DEBIAN, "lxc_path": "/srv/test/lxc", "wait_for": {"timeout": 600}},
            {"name": "off", "template": "quick", "state": "stopped"},
        ],
    }
    root = "/srv/test/lxc/a/rootfs"
    for pipelining in (True, False):
        run = host.playbook(tmp_path / "site.yml", variables={**variables, "ansible_pipelining": pipelining})
        assert run.returncode == 0, run.stdout
        assert host.read(f"{root}/root/it's binary").encode(errors="surrogateescape") == data
        assert (tmp_path / "fetched").read_bytes() == data
        assert host.read(f"{root}/root/hello") == f"a.{host.name} is a\n"
        assert host.sh(f"rm {root}/root/it* {root}/root/empty; find {root} -maxdepth 2 -name '*deploy*'") == ""
        (tmp_path / "fetched").unlink()


def test_a_stopped_or_missing_container_is_unreachable(host, tmp_path):
    host.apply(name="off", template="quick", state="stopped")
    (tmp_path / "site.yml").write_text("[{hosts: all, gather_facts: false, tasks: [raw: 'true']}]")
    for name, said in (("off", "STOPPED"), ("nope", "doesn't exist")):
        variables = {"ansible_connection": "berth.containers.lxc_attach", "ansible_lxc_name": name}
        run = host.playbook(tmp_path / "site.yml", variables=variables)
        assert ("unreachable=1" in run.stdout, said in run.stdout) == (True, True), run.stdout


@pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)
@pytest.mark.matrix
def test_the_controller_itself_as_the_lxc_host(host):
    packages = Path(ansible.__file__).parents[1]
    needed = ["ansible", "jinja2", "markupsafe", "yaml", "packaging", "resolvelib"]
    needed += [path.name for name in ("jinja2", "ansible_core") for path in packages.glob(f"{name}-*.dist-info")]
    archive = subprocess.run(
        ["tar", "-C", packages, "--exclude=__pycache__", "-c", *needed], capture_output=True, check=True
    )
    host.sh("mkdir /opt/controller; tar -C /opt/controller -x", stdin=archive.stdout)
    host.apply(name="a", template="quick")
    host.sh("cp -r /opt/berth/ansible_collections /opt/controller")
    output = host.sh(
        "LC_ALL=C.UTF-8 PYTHONPATH=/opt/controller python3 -m ansible adhoc a -i a,"
        " -c berth.containers.lxc_attach -m raw -a 'echo I am $(hostname)'"
    )
    assert "I am a\n" in output + "\n"


@pytest.mark.matrix
@pytest.mark.parametrize("any_lxc", ["lxc-forky"], ids=["lxc7"], indirect=True)
def test_text_reaches_an_ordinary_users_container_unexpanded(host, tmp_path):
    """From systemd 258 on, systemd-run --scope expands variables in its arguments."""
    assert int(host.sh("systemctl --version").split()[1]) >= 258
    host.sh("useradd -m owner; chmod 755 /home/owner")
    assert not host.module("lxc_host_settings", {"unprivileged_users": ["owner"]}).get("failed")
    host.apply(prefix="cd /; sudo -u owner", name="mine", template="quick", network={"eth0": {"type": "empty"}})
    tasks = [{"raw": "d=/tmp/x; echo ${d}/cache $d '$$ %h' > /said"}]
    (tmp_path / "site.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    variables = {"ansible_connection": "berth.containers.lxc_attach", "ansible_lxc_name": "mine"}
    variables.update(ansible_lxc_host_become=True, ansible_lxc_host_become_user="owner")
    run = host.playbook(tmp_path / "site.yml", variables=variables)
    assert run.returncode == 0, run.stdout
    assert host.read("/home/owner/.local/share/lxc/mine/rootfs/said") == "/tmp/x/cache /tmp/x $$ %h\n"
