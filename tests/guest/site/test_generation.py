"""`generation`: a container gets a new rootfs and keeps its data and identity, or runs as it did before."""

import pytest
from lab.images import image
from lab.recipes.trixie import TRIXIE
from support.copies import killed, snapshot
from support.lxc_host import DEBIAN, QUICK

once = pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)
MOUNTS = {
    "/db": {"source": "/srv/test/db", "create": True, "snapshot": True},
    "/logs": {"source": "/srv/test/logs", "create": True},
}
A = {"name": "a", **QUICK, "stop_timeout": 0, "mounts": MOUNTS, "network": {"eth0": {"ipv4": "10.0.3.9/24"}}}
WRITE = "mkdir /etc/ssh; echo key > /etc/ssh/ssh_host_rsa_key; echo old > /own; echo 1 > /db/v"


def everything(host):
    names = host.sh("ls -A /var/lib/lxc/a /var/lib/lxc/a/rootfs")
    record = host.read("/var/lib/lxc/a/berth.json")
    return host.state("a"), host.config("a"), record, names, host.inside("a", "cat /own /db/v")


def test_a_rebuild_keeps_data_and_identity_or_is_taken_back(host):
    host.apply(**A, container_command=WRITE)
    before = everything(host)
    result = host.attempt(**A, generation=2, bootstrap={"script": "echo 2 > /db/v; echo tried > /logs/l; false"})
    assert "The rebuild was taken back, and the container runs as before" in result["msg"]
    assert (everything(host), host.inside("a", "cat /logs/l")) == (before, "tried")

    done = host.converge(**A, generation=2, bootstrap={"script": "echo new > /built"})
    assert (done["actions"][0], done["ips"][0], host.config("a").count("hwaddr")) == ("rebuilt", "10.0.3.9", 1)
    assert host.inside("a", "test ! -e /own; cat /built /db/v /etc/ssh/ssh_host_rsa_key") == "new\n1\nkey"
    assert host.sh("ls -A /var/lib/lxc/a | grep -v ^berth.log").split() == [
        "berth-snapshots",
        "berth.json",
        "config",
        "rootfs",
    ]

    snapshot(host, name=done["old_generation"], state="restored", stop_timeout=0)
    assert (host.inside("a", "cat /own"), host.info("a")["generation"]) == ("old", 1)


@once
@pytest.mark.matrix
def test_a_kill_and_a_failed_creation_leave_the_old_container_running(host):
    host.apply(**A, container_command=WRITE)
    before, pid = everything(host), host.pid("a")
    host.write("/srv/test/broken.tar", "no tarball")
    task = {key: value for key, value in A.items() if key != "template"}
    assert "the container is unchanged" in host.attempt(**task, generation=2, image="/srv/test/broken.tar")["msg"]
    host.refused("is protected", **A, generation=2, protected=True)
    host.refused(
        "has yet to get its files", **{**A, "mounts": {"/etc": {"source": "/srv/test/e", "create": True}}}, generation=2
    )
    assert (everything(host), host.pid("a")) == (before, pid)

    moments = [
        {"program": "cp", "pattern": "*--reflink=always*"},
        {
            "program": "mv",
            "pattern": "--target-directory=/var/lib/lxc/a/rootfs\\ *",
            "condition": "mkdir /srv/test/once",
        },
        {"program": "lxc-attach", "pattern": "*berth-bootstrap", "condition": "echo 2 > /srv/test/db/v"},
    ]
    for moment in moments:
        killed(host, "lxc_container_ext", {**A, "generation": 2, "bootstrap": {"script": "true"}}, **moment)
        host.wait_for("! ls -A /var/lib/lxc/a | grep -E 'berth-(convert|rebuild|snapshots|work)'")
        assert everything(host) == before, moment


@once
@pytest.mark.matrix
def test_an_isolated_container_is_rebuilt_from_another_container(host):
    host.apply(name="base", **{**QUICK, "stop_timeout": 0}, state="stopped", container_command="echo 2 > /release")
    host.apply(**A, idmap="isolated", restart_policy={"name": "always"}, container_command=WRITE)
    ids = host.lines("a", "lxc.idmap")
    host.converge(name="a", clone_from="base", generation=2, stop_timeout=0)
    assert host.inside("a", "test ! -e /own; cat /release /db/v; stat -c %u /release; hostname") == "2\n1\n0\na"
    assert (host.lines("a", "lxc.idmap"), host.sh("systemctl is-active 'berth-lxc-*'")) == (ids, "active")


@once
@pytest.mark.matrix
def test_debian_12_is_rebuilt_as_debian_13(host):
    host.write("/srv/test/trixie.tar", (image(TRIXIE) / "root.tar").read_bytes())
    host.sh("ssh-keygen -q -t ed25519 -N '' -f /srv/test/key")
    web = {"name": "web", "mounts": MOUNTS, "ports": ["2222:22"], "wait_for": {"address": True}}
    old = host.apply(**web, **DEBIAN, container_command="echo rows > /db/table; mkdir -p /etc/ssh")
    host.sh("lxc-attach -n web -- sh -c 'umask 077; cat > /etc/ssh/ssh_host_ed25519_key' < /srv/test/key")
    mac, release = host.lines("web", "lxc.net.0.hwaddr"), ". /etc/os-release; echo $VERSION_ID; cat /db/table"
    web.update(image="/srv/test/trixie.tar", generation=2, wait_for={"address": True, "port": 22})

    assert "the bootstrap exited with status 1" in host.attempt(**web, bootstrap={"script": "false"})["msg"]
    assert (host.state("web"), host.inside("web", release)) == ("RUNNING", "12\nrows")

    result = host.attempt(**web, bootstrap={"script": "touch /built"})
    assert (result.get("msg"), result["warnings"]) == (None, [])
    assert host.inside("web", f"test -e /built; {release}") == "13\nrows"
    assert "nameserver 10.0.3.1" in host.inside("web", "cat /etc/resolv.conf")
    assert (result["lxc_container"]["ips"][0], host.lines("web", "lxc.net.0.hwaddr")) == (old["ips"][0], mac)
    key = host.read("/srv/test/key.pub").split()[1]
    host.wait_for(f"ssh-keyscan -t ed25519 -p 2222 10.0.3.1 | grep -qF {key}")
    again = host.attempt(**web, bootstrap={"script": "touch /built"})
    assert (again["changed"], again["warnings"]) == (False, [])
