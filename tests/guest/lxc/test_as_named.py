"""What a task names is done or refused, its input means what was meant, and a failure says why."""

import json

import pytest
from support.lxc_host import QUICK

L = "/var/lib/lxc"
STOPPED = {**QUICK, "state": "stopped"}
NESTING = "/usr/share/lxc/config/nesting.conf"


def warnings(host, **task):
    result = host.attempt(**task)
    assert not result.get("failed"), result
    return " ".join(result["warnings"])


def test_mounts_and_raw_mount_lines_both_hold_or_are_refused(host):
    host.sh("mkdir -p /srv/test/one /srv/test/two; touch /srv/test/one/1 /srv/test/two/2")
    host.give("/srv/test/one")
    mounts, line = {"/one": {"source": "/srv/test/one"}}, "/srv/test/two {} none bind,create=dir 0 0"
    host.converge(name="a", **QUICK, mounts=mounts, container_config={"lxc.mount.entry": line.format("two")})
    assert host.inside("a", "ls /one/1 /two/2").split() == ["/one/1", "/two/2"]
    raw = {"lxc.mount.entry": line.format("one")}
    host.refused("container_config and mounts contradict", name="a", mounts=mounts, container_config=raw)
    network, raw = {"eth0": {"mtu": 1400}}, {"lxc.net.0.mtu": 1300}
    host.refused("network and container_config contradict", name="a", network=network, container_config=raw)


def test_a_mount_of_an_included_file_is_named(host):
    host.write("/srv/test/n.conf", "lxc.mount.entry = /srv/test n none bind,create=dir 0 0\n")
    host.apply(name="a", **STOPPED, container_config=["lxc.include = /srv/test/n.conf"])
    host.refused("mounts./n is set by /srv/test/n.conf", name="a", mounts={"/n": None})


def test_raw_keys_take_neither_the_rootfs_nor_confinement(host):
    host.apply(name="a", **QUICK)
    for value in (None, "", "/", "dir:/"):
        host.refused("host's own root", name="a", container_config={"lxc.rootfs.path": value})
    host.apply(name="a", container_config=["lxc.include = /usr/share/lxc/config/common.conf"])
    confinement = "grep -E '^(Seccomp|CapBnd):' /proc/1/status"
    before = host.inside("a", confinement)
    host.refused("would lose lxc.seccomp.profile", name="a", container_config={"lxc.include": None})
    result = host.converge(containers=[{"name": "a"}], container_config={"lxc.include": NESTING})
    assert "common.conf the container would lose" in result["warnings"][0]
    assert (host.inside("a", confinement), NESTING in host.lines("a", "lxc.include")) == (before, True)


def test_a_raw_id_map_is_there_before_the_template_runs(host):
    first = host.sh("grep ^root: /etc/subuid | cut -d: -f2")
    lines = [f"lxc.idmap = {kind} 0 {first} 65536" for kind in "ug"]
    host.refused("unprivileged and the lxc.idmap", name="a", **QUICK, unprivileged=False, container_config=lines)
    host.converge(name="a", **QUICK, container_config=lines)
    assert (host.sh(f"stat -c %u {L}/a/rootfs/etc/passwd"), host.inside("a", "stat -c %u /etc/passwd")) == (first, "0")


def test_options_of_creation_that_do_not_hold_give_warnings(host):
    mounts = {"/data": {"source": "/srv/test", "create": True}}
    assert "fs_size has no effect" in warnings(host, name="a", **STOPPED, mounts=mounts, fs_size="1G")
    assert warnings(host, name="a", **STOPPED, backing_store="dir", unprivileged=True) == ""
    said = warnings(host, name="a", state="stopped", template="download", backing_store="loop", unprivileged=False)
    assert [fact for fact in ("was created by quick", "is on dir", "is unprivileged") if fact not in said] == []
    assert "shares the writable mount of /srv/test with a" in warnings(host, name="b", clone_from="a", state="stopped")


@pytest.mark.matrix
def test_a_mount_whose_target_is_a_full_path(host):
    host.write("/srv/test/team/file", "")
    host.give("/srv/test/team")
    line = f"lxc.mount.entry = /srv/test/team {L}/golden/rootfs/team none bind,create=dir 0 0"
    host.apply(name="golden", **STOPPED, container_config=[line])
    host.converge(name="dev1", clone_from="golden")
    assert host.inside("dev1", "ls /team") == "file"
    host.converge(name="golden", mounts={"/team": {"source": "/srv/test/team", "read_only": True}})
    assert host.inside("golden", "grep -c ' /team ' /proc/mounts; touch /team/x 2>/dev/null || echo ro") == "1\nro"
    host.converge(name="golden", mounts={"/team": None}, container_config=[])
    host.apply(name="golden", container_config=[line])
    host.converge(name="golden", mounts={"/team": None})
    assert host.inside("golden", "ls /team") == ""


def test_an_address_that_a_list_of_lines_no_longer_has_is_named(host):
    lines = "lxc.net.0.ipv4.address = 10.0.3.{}/24\nlxc.net.0.ipv4.gateway = auto\nlxc.environment = V={}"
    host.apply(name="mail", **QUICK, container_config=lines.format(41, 1).split("\n"))
    for _run in range(2):
        said = warnings(host, name="mail", container_config=lines.format(42, 2))
        assert "the address 10.0.3.41/24 remains" in said
    cure = {"lxc.net.0.ipv4.address": "10.0.3.42/24"}
    assert "{lxc.net.0.ipv4.address: 10.0.3.42/24}" in said
    assert host.converge(name="mail", container_config=cure)["ips"] == ["10.0.3.42"]
    assert host.lines("mail", "lxc.environment") == ["V=2"]


def test_a_first_bootstrap_waits_for_the_restart_that_brings_its_mount(host):
    host.apply(name="a", **QUICK)
    task = {"name": "a", "on_change": "defer", "mounts": {"/db": {"source": "/srv/test/db", "create": True}}}
    task["bootstrap"] = {"script": "mkdir -p /db; echo filled > /db/data"}
    assert "bootstrap waits for the restart" in warnings(host, **task)
    assert not host.info("a")["bootstrapped"]
    assert host.apply(**task, state="restarted")["actions"] == ["restarted", "bootstrapped"]
    assert host.read("/srv/test/db/data") == "filled\n"


def test_an_archive_with_no_state_says_that_it_starts_the_container(host):
    host.apply(name="a", **STOPPED)
    task = {"name": "a", "archive": True, "archive_path": "/srv/test"}
    assert (warnings(host, **task, state="present"), host.state("a")) == ("", "STOPPED")
    assert "is also started" in warnings(host, **task)
    assert host.state("a") == "RUNNING"


def test_values_that_yaml_has_read_as_something_else(host):
    host.apply(containers=[{"name": "1.1"}, {"name": 101}], **STOPPED)
    host.refused("name was read by YAML as a number, 1.1.*quote it", name=1.10, state="absent")
    host.refused("quote it", containers=[{"name": 1.10}], state="absent")
    host.converge(name=101, state="absent")
    host.refused("wait_for must be a mapping", name="a", **QUICK, wait_for=True)
    host.refused("bootstrap.script must be text, not a list", name="a", **QUICK, bootstrap={"script": ["a", "b"]})
    said = warnings(host, name="a", template="download", template_options={"release": 3.20}, check=True)
    assert "template_options.release was read by YAML as a number, 3.2" in said
    entries = json.dumps([{"name": "1.1", "state": "absent"}])
    host.converge(containers=entries, profile="a, b", profile_definitions={"a": {}, "b": {}})


@pytest.mark.matrix
def test_an_init_that_dies_gives_its_reason(host):
    host.apply(name="a", **STOPPED)
    host.write(f"{L}/a/rootfs/broken", "#!/bin/sh\necho 'no database in /db' >/dev/console\nexit 3\n", 0o755)
    host.sh(f"echo 'lxc.init.cmd = /broken' >> {L}/a/config")
    said = host.attempt(name="a")["msg"]
    assert ("no database in /db" in said, "ended on error (3)" in said) == (True, True), said
    host.write(f"{L}/a/rootfs/broken", "#!/bin/sh\nsleep 2; echo 'late failure' >/dev/console\nexit 4\n", 0o755)
    assert "late failure" in host.attempt(name="a", wait_for={"port": 80})["msg"]
