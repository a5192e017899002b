import re

import pytest
from support.lxc_host import DEBIAN, QUICK


def test_every_state_and_no_cgroup_left_behind(host):
    leaked = host.monitor_cgroups()
    assert host.converge(name="a", state="stopped", template="busybox")["actions"] == ["created", "configured"]
    assert not host.apply(name="a", state="present")["changed"]
    for state, seen in [("started", "RUNNING"), ("frozen", "FROZEN"), ("started", "RUNNING"), ("frozen", "FROZEN")]:
        entry = host.converge(name="a", state=state)
        assert (host.state("a"), entry["state"], entry["init_pid"]) == (seen, seen.lower(), host.pid("a"))
    assert host.monitor_cgroups() != leaked
    first = host.pid("a")
    assert host.apply(name="a", state="restarted")["init_pid"] == host.pid("a") != first
    host.converge(name="a", state="stopped")
    assert (host.state("a"), host.monitor_cgroups()) == ("STOPPED", leaked)
    host.apply(name="a")
    host.converge(name="a", state="absent")
    assert (host.sh("ls -A /var/lib/lxc"), host.monitor_cgroups()) == ("", leaked)


def test_a_stop_is_clean_and_kills_only_after_the_time_out(host):
    host.apply(name="a", **QUICK, container_command="echo '::shutdown:/bin/touch /clean' >> /etc/inittab")
    host.apply(name="a", state="restarted")
    assert host.attempt(name="a", state="stopped")["warnings"] == []
    assert host.succeeds("test -e /var/lib/lxc/a/rootfs/clean")
    host.apply(name="a", container_config={"lxc.init.cmd": "/bin/sleep 1000"})
    assert "was killed" in host.attempt(name="a", state="stopped", stop_timeout=1)["warnings"][0]
    assert host.state("a") == "STOPPED"


def test_a_systemd_guest_that_just_started_stops_cleanly(host):
    host.apply(name="a", **DEBIAN, wait_for={"timeout": 600})
    assert host.attempt(name="a", state="stopped", stop_timeout=300)["warnings"] == []
    assert host.state("a") == "STOPPED"


def test_one_failure_does_not_stop_the_others(host):
    entries = [{"name": f"c{n}"} for n in range(4)]
    entries[1]["template_options"] = "--busybox-path /nowhere"
    result = host.attempt(containers=entries, template="busybox")
    assert result["failed"]
    assert [(entry["name"], entry.get("failed", False)) for entry in result["containers"]] == [
        ("c0", False), ("c1", True), ("c2", False), ("c3", False),
    ]  # fmt: skip
    assert "busybox" in result["msg"]
    assert host.sh("ls /var/lib/lxc").split() == host.sh("lxc-ls --running").split() == ["c0", "c2", "c3"]


@pytest.mark.parametrize("folder", ["/srv/test/other", "/srv/test/" + "long" * 30])
def test_another_lxc_path_is_kept_apart(host, folder):
    host.apply(name="a", **QUICK)
    neighbour = host.pid("a")
    entry = host.converge(name="a", lxc_path=folder + "/", **QUICK)
    assert entry["init_pid"] == int(host.sh(f"lxc-info -pH -n a -P {folder}")) != neighbour
    host.converge(name="a", lxc_path=folder, state="absent")
    assert (host.pid("a"), host.sh(f"ls {folder}")) == (neighbour, "")


@pytest.mark.matrix
def test_a_key_set_to_1_2_1_is_one_line_and_the_mac_stays(host):
    host.apply(name="a", **QUICK, container_config={"lxc.tty.max": 3, "lxc.pty.max": 8})
    (mac,) = host.lines("a", "lxc.net.0.hwaddr")
    for value, given in [("1", ["lxc.tty.max=1"]), ("2", {"lxc.tty.max": 2}), ("1", ["lxc.tty.max = 1"])]:
        assert host.converge(name="a", container_config=given)["actions"] == ["configured", "restarted"]
        assert host.lines("a", "lxc.tty.max") == [value]
        assert mac in host.inside("a", "ip link show eth0")


def test_a_config_that_does_not_come_up_is_undone_and_spares_the_rest(host):
    both = [{"name": "a"}, {"name": "b"}]
    host.apply(containers=both, **QUICK)
    configs, second = [host.config(name) for name in "ab"], host.pid("b")
    leaked = host.monitor_cgroups()
    result = host.attempt(containers=both, container_config={"lxc.init.cmd": "/no/such/init"})
    assert result["failed"]
    assert re.search(r"No such file.*/no/such/init.*old config was restored and started", result["msg"])
    assert result["containers"][0]["rolled_back"]
    assert [host.config(name) for name in "ab"] == configs
    assert (host.state("a"), host.pid("b")) == ("RUNNING", second)
    assert sorted(host.monitor_cgroups()) == sorted(leaked)


def test_a_deferred_restart_is_remembered_until_it_happens(host):
    first = host.apply(name="a", **QUICK)["init_pid"]
    change = {"name": "a", "container_config": {"lxc.uts.name": "renamed"}, "on_change": "defer"}
    assert host.converge(**change)["restart_required"]
    host.refused("TCP port 81", name="a", on_change="defer", wait_for={"port": 81, "timeout": 1})
    assert host.apply(name="a", on_change="defer")["restart_required"]
    assert (host.info("a")["restart_required"], host.pid("a")) == (True, first)
    host.sh("lxc-stop -k -n a; lxc-start -n a")
    assert not host.apply(**change)["restart_required"]
    host.apply(**{**change, "container_config": {"lxc.uts.name": "again"}})
    assert host.converge(name="a")["actions"] == ["restarted"]
    assert host.inside("a", "hostname") == "again"


def test_autostart_needs_no_restart_and_is_seen_by_lxc(host):
    first = host.apply(name="a", **QUICK, container_config=["lxc.group = web"])["init_pid"]
    host.converge(name="a", autostart=True)
    assert host.pid("a") == first
    host.sh("lxc-stop -k -n a")
    assert host.sh("lxc-autostart --list --groups onboot,").split()[0] == "a"
    host.converge(name="a", state="stopped", autostart=False)
    assert host.sh("lxc-autostart --list --groups onboot,") == ""


def test_waits(host):
    listen = "(sleep 2; touch /up; exec nc -l -p 8080) >/dev/null 2>&1 &"
    host.apply(name="a", **QUICK, bootstrap={"script": listen}, wait_for={"port": 8080, "command": "test -e /up"})
    assert ":8080" in host.inside("a", "netstat -ltn")
    host.refused("waited 1 s for TCP port 81", name="a", wait_for={"port": 81, "timeout": 1})
    host.refused("wait_for.command .*not yet", name="a", wait_for={"command": "echo not yet; false", "timeout": 1})


def test_a_config_keeps_its_form(host):
    host.apply(name="a", state="stopped", **QUICK)
    text = "\ufeff# mine\r\n" + host.config("a").replace("\n", "\r\n") + "\tlxc.tty.max\t=\t3\r\n# caf\udce9"
    host.write("/srv/test/real", text.encode(errors="surrogateescape"), 0o604)
    host.sh("chown 7:8 /srv/test/real; ln -sf /srv/test/real /var/lib/lxc/a/config")
    host.converge(name="a", state="stopped", container_config={"lxc.tty.max": 2, "lxc.init.cwd": "'/x'"})
    expected = (
        re.sub(r"(?m)^lxc.tty.max = \d\r\n", "", text).replace("=\t3", "=\t2") + "\r\nlxc.init.cwd = \"'/x'\"\r\n"
    )
    assert host.read("/srv/test/real") == expected
    assert host.sh("stat -c '%u:%g %a' /srv/test/real") == "7:8 604"
    assert host.sh("lxc-info -n a -c lxc.init.cwd") == "lxc.init.cwd = '/x'"


BAD_INPUT = [
    ({"name": "../a"}, "is a path"),
    ({"name": "-a"}, "begins with a dash"),
    ({"name": "a" * 64}, "too long"),
    ({"name": "good"}, "'good' is given twice"),
    ({"profile": "nope"}, "unknown profile 'nope'.*Known: p"),
    ({"netwrk": {}}, "unknown key 'netwrk'. Did you mean 'network'"),
    ({"container_config": {"lxc.nope": 1}}, "LXC refuses.*lxc.nope"),
    ({"network": {"eth0": {"veth.nope": 1}}}, "LXC refuses.*veth.nope"),
    ({"container_config": {"lxc.uts.name": "a\rlxc.init.cmd = x"}}, "lxc.uts.name contains a line break"),
    ({"network": {"eth0": {"link": "br9"}}}, "bridge 'br9' of eth0 does not exist.*lxcbr0"),
    ({"network": {"eth0": {"ipv4": "10.0.3.300/24"}}}, "10.0.3.300/24' is malformed"),
    ({"network": {"eth0": {"ipv4": "10.0.3.5/24"}}}, "10.0.3.5 is given twice"),
    ({"network": {"eth0": {"ipv4": "10.0.3.1/24"}}}, "in use by the host"),
    ({"network": {"a" * 16: {}}}, "over 15 bytes"),
    ({"network": {"eth0": {"link": "lo"}}}, "'lo' of eth0 is not a bridge"),
    ({"network": {"eth0": {"gateway": "10.0.3.1"}}}, "gateway but no static address"),
    ({"template": "nope"}, "template 'nope' does not exist.*busybox"),
    ({"mounts": {"/data": {"source": "/srv/nope"}}}, "/srv/nope does not exist"),
]


def test_bad_input_in_one_entry_changes_nothing(host):
    good = {"name": "good", "network": {"eth0": {"ipv4": "10.0.3.5/24"}}}
    for entry, pattern in BAD_INPUT:
        host.refused(pattern, containers=[good, {"name": "a", **entry}], profile_definitions={"p": {}}, **QUICK)


def test_a_host_without_classic_lxc_is_named(host):
    host.apply(name="b", state="stopped", **QUICK)
    host.sh("mv /usr/bin/lxc-start /root/")
    try:
        (finding,) = host.info("b")["findings"]
        assert (finding["code"], finding["cure"]) == ("bad_config", "install LXC, for instance with the role lxc_host")
        host.refused("LXC is not installed", name="a", **QUICK)
        predicted = host.attempt(name="a", check=True, **QUICK)
        assert predicted["changed"]
        assert "LXC is not installed" in predicted["warnings"][0]
        host.write("/usr/local/bin/lxc", "#!/bin/sh\n", 0o755)
        host.refused("only LXD.*classic LXC", name="a", **QUICK)
    finally:
        host.sh("mv /root/lxc-start /usr/bin/; rm -f /usr/local/bin/lxc")


def test_a_config_that_lxc_cannot_load_is_named_and_can_be_mended(host):
    host.apply(name="a", **QUICK)
    host.sh("echo 'lxc.nope = 1' >> /var/lib/lxc/a/config")
    for check in (True, False):
        host.refused("cannot load the container's config.*lxc.nope", name="a", state="stopped", check=check)
    assert "lxc.nope" in host.info("a")["problems"][0]
    host.converge(name="a", state="stopped", container_config={"lxc.nope": None})


@pytest.mark.matrix
def test_a_container_under_lxcs_own_unit_stays_under_it(host):
    host.apply(name="a", **QUICK, state="stopped")
    host.sh("systemctl start lxc@a")
    host.wait_for("lxc-info -iH -n a | grep .")
    init = host.apply(name="a", state="restarted")["init_pid"]
    assert host.sh("systemctl show --value -p MainPID lxc@a") == host.sh(f"ps -o ppid= -p {init}").strip()
    host.apply(name="a", state="stopped")
    assert host.sh("systemctl show --value -p ActiveState lxc@a") == "inactive"
