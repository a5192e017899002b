"""Copies of a container that has ports, a static address, a device, nesting and a start order."""

import json

import pytest
from support.copies import DEST, back_up, killed, snapshot
from support.lxc_host import QUICK

pytestmark = pytest.mark.matrix
OPTIONS = {
    "ports": ["127.0.0.1:8080:80", {"port": "8081:80", "allow_from": ["192.0.2.0/24"]}],
    "network": {"eth0": {"ipv4": "10.0.3.20/24", "gateway": "10.0.3.1"}},
    "devices": {"/dev/zero": {"path": "/dev/mine"}},
    "nesting": True,
    "start_order": 7,
    "autostart": True,
}
NO_SERVICE = "systemctl disable --now berth-network; rm /etc/systemd/system/berth-network.service"


def serves(host, name):
    """Starts a web server in the container, and waits until the published port leads there."""
    host.inside(name, f"echo {name} > /tmp/index.html; httpd -h /tmp")
    host.wait_for(f'test "$(timeout 2 busybox wget -qO- http://127.0.0.1:8080/)" = {name}', 30)


def traits(host, name):
    found = host.info(name)
    device = host.inside(name, "head -c 3 /dev/mine | wc -c")
    return found["ports"], "10.0.3.20" in found["ips"], found["nesting"], found["start_order"], device


WHOLE, APART = (OPTIONS["ports"], True, True, 7, "3"), ([], False, True, 7, "3")


def test_a_second_container_gets_neither_port_nor_address_and_a_restored_one_gets_both(host):
    host.apply(name="a", **QUICK, **OPTIONS)
    snapshot(host, name="v1")
    path = back_up(host, verify="boot", verify_command="! test -e /dev/mine")["path"]
    result = host.apply(containers=[{"name": "b", "restore_from": path}, {"name": "c", "clone_from": "a/v1"}])
    assert any("does not get the ports of a" in text for text in result["warnings"])
    assert [traits(host, name) for name in "abc"] == [WHOLE, APART, APART]

    host.apply(containers=[{"name": "a", "ports": []}, {"name": "b", "ports": OPTIONS["ports"]}])
    snapshot(host, name="v1", state="restored", stop_timeout=0)
    assert host.info("a")["ports"] == []
    serves(host, "b")

    snapshot(host, name="v1", state="absent")
    host.apply(name="a", state="absent", stop_timeout=0)
    host.refused("8080:80 is in use by the container b", name="a", restore_from=DEST)
    host.apply(name="b", ports=[])
    host.sh(NO_SERVICE)
    host.converge(name="a", restore_from=DEST)
    assert traits(host, "a") == WHOLE
    serves(host, "a")


def test_everything_follows_a_rename_and_a_kill_does_not_leave_it_down(host):
    task = {**QUICK, **OPTIONS, "stop_timeout": 0}
    host.apply(name="a", **task)
    host.converge(name="b", renamed_from="a", **task)
    assert traits(host, "b") == WHOLE
    serves(host, "b")
    moment = {"program": "lxc-start", "condition": "test -e /var/lib/lxc/c/config && mkdir /run/killed-once"}
    killed(host, "lxc_container_ext", {"name": "c", "renamed_from": "b", **task}, **moment)
    host.wait_for("lxc-attach -n c -- rmdir /none 2>&1 | grep -q none && rmdir /run/killed-once", 60)
    serves(host, "c")


def test_a_move_needs_its_port_free_on_the_target_and_takes_it_from_the_source(host, tmp_path):
    old, other = "/srv/test/old", {"ansible_host": host.name, **host.host_vars}
    (tmp_path / "other.json").write_text(json.dumps({"all": {"hosts": {"other": other}}}))
    given = {"container": "a", "from": host.name, "to": "other", "lxc_path": old, "stop_timeout": 0}
    extra = json.dumps({"ansible_become": False, **{f"berth_move_{name}": value for name, value in given.items()}})

    def move():
        return host.playbook("berth.containers.move", "-i", str(tmp_path / "other.json"), "-e", extra)

    host.apply(name="b", **QUICK, ports=OPTIONS["ports"][:1], state="stopped")
    host.sh("mv /var/lib/lxc/b /srv/b")  # as if it were on the other host
    first = host.apply(name="a", lxc_path=old, **QUICK, **OPTIONS)["init_pid"]
    host.sh("mv /srv/b /var/lib/lxc/b")
    done = move()
    from_the_failure = " ".join(done.stdout.split()).partition("fatal:")[2]  # Ansible itself quotes the error above it
    assert (done.returncode, from_the_failure.count("is in use by the container b")) == (2, 1), done.stdout
    assert host.info("a", lxc_path=old)["init_pid"] == first

    host.apply(name="b", state="absent")
    host.sh(NO_SERVICE)
    done = move()
    assert done.returncode == 0, done.stdout
    assert (traits(host, "a"), host.info("a", lxc_path=old)["ports"]) == (WHOLE, [])
    serves(host, "a")


def test_a_mount_is_restored_to_its_new_source_and_not_to_the_originals(host):
    host.write("/srv/test/data/rows", "kept\n")
    host.give("/srv/test/data")
    host.apply(name="a", **QUICK, mounts={"/data": {"source": "/srv/test/data"}}, state="stopped")
    path = back_up(host, mounts=True, verify="boot", verify_command="grep kept /data/rows")["path"]
    assert json.loads(host.sh(f"tar -xOf {path} backup.json"))["mounts"] == ["/srv/test/data"]
    host.sh("rm /srv/test/data/rows")
    host.converge(name="b", restore_from=path, mounts={"/data": {"source": "/srv/test/new"}})
    assert (host.inside("b", "cat /data/rows"), host.sh("ls -A /srv/test/data")) == ("kept", "")
