import json

import pytest
from support.lxc_host import QUICK


def policy(name, retries=5):
    return {"name": name, "retries": retries, "delay": 0.2}


def crash_and_wait(host, name="a"):
    old = host.pid(name)
    host.sh(f"kill -9 {old}")
    host.wait_for(f'pid=$(lxc-info -pH -n {name}); test -n "$pid" && test "$pid" != {old}')


def unit_state(host):
    return host.sh("systemctl show --value -p ActiveState $(basename /etc/systemd/system/berth-lxc-a-*)")


def wait_until_unit(host, state):
    host.wait_for(f"systemctl show -p ActiveState $(basename /etc/systemd/system/berth-lxc-a-*) | grep ={state}$")


def test_it_comes_back_gives_up_and_is_reset(host):
    task = {"name": "a", **QUICK, "restart_policy": policy("on-failure", 2)}
    host.converge(**task)
    for count in (1, 2):
        crash_and_wait(host)
        assert host.info("a")["restart_policy"] == {"name": "on-failure", "count": count, "gave_up": False}
    host.sh("lxc-stop -k -n a")
    wait_until_unit(host, "failed")
    assert host.state("a") == "STOPPED"
    assert host.info("a")["restart_policy"] == {"name": "on-failure", "count": 2, "gave_up": True}
    assert host.refused("gave up after 2 retries", **task)["lxc_container"]["gave_up"]
    host.apply(**task, state="restarted")
    assert host.info("a")["restart_policy"] == {"name": "on-failure", "count": 0, "gave_up": False}
    crash_and_wait(host)


def test_an_init_that_exits_with_an_error_is_a_crash(host):
    host.attempt(
        name="a", **QUICK, restart_policy=policy("on-failure", 2), container_config={"lxc.init.cmd": "/bin/false"}
    )
    wait_until_unit(host, "failed")
    assert host.info("a")["restart_policy"]["gave_up"]


@pytest.mark.matrix
def test_a_power_off_stays_off_unless_always(host):
    host.apply(name="a", **QUICK, restart_policy=policy("on-failure"), wait_for={"address": True})
    first = host.pid("a")
    host.run("lxc-attach -n a -- reboot")
    host.wait_for(f'pid=$(lxc-info -pH -n a); test -n "$pid" && test "$pid" != {first} && lxc-info -iH -n a | grep .')
    host.run("lxc-attach -n a -- poweroff")
    wait_until_unit(host, "inactive")
    assert (host.state("a"), host.info("a")["restart_policy"]["count"]) == ("STOPPED", 0)

    first = host.converge(name="a", restart_policy=policy("always"), wait_for={"address": True})["init_pid"]
    host.run("lxc-attach -n a -- poweroff")
    host.wait_for(f'pid=$(lxc-info -pH -n a); test -n "$pid" && test "$pid" != {first}')
    host.converge(name="a", state="stopped")
    assert (host.state("a"), unit_state(host)) == ("STOPPED", "inactive")


@pytest.mark.matrix
def test_stopped_between_two_restarts_stays_stopped(host):
    first = host.apply(name="a", **QUICK, restart_policy={"name": "on-failure", "retries": 1, "delay": 200})["init_pid"]
    host.sh(f"kill -9 {first}")
    wait_until_unit(host, "activating")
    host.refused("a is running", name="b", clone_from="a")
    host.converge(name="a", state="stopped")
    assert unit_state(host) == "inactive"


@pytest.mark.matrix
def test_a_policy_takes_over_autostart_and_gives_it_back(host):
    leaked = host.monitor_cgroups()
    host.apply(name="a", **QUICK, autostart=True)
    assert host.converge(name="a", restart_policy=policy("always"))["actions"] == ["configured", "restarted"]
    assert host.lines("a", "lxc.start.auto") == ["0"]
    assert host.sh("systemctl is-enabled $(basename /etc/systemd/system/berth-lxc-a-*)") == "enabled"
    running = host.pid("a")
    host.converge(name="a", restart_policy={"name": "never"})
    assert (host.lines("a", "lxc.start.auto"), host.pid("a")) == (["1"], running)
    host.converge(name="a", restart_policy=policy("always"))
    host.converge(name="a", state="absent")
    assert host.sh("find /etc/systemd -name 'berth-lxc*'; systemctl list-units --all --no-legend 'berth-lxc*'") == ""
    assert host.monitor_cgroups() == leaked


def test_odd_paths_stay_text_in_the_unit_and_a_manual_start_is_not_stopped(host):
    task = {"name": "a", "lxc_path": "/srv/test/50%n$nobody", **QUICK, "restart_policy": policy("always")}
    host.converge(**task)
    host.apply(**task, state="stopped")
    host.sh(f"lxc-start -n a -P '{task['lxc_path']}'; systemctl start $(basename /etc/systemd/system/berth-lxc-a-*)")
    wait_until_unit(host, "inactive")
    found = host.info("a", lxc_path=task["lxc_path"])
    assert found["state"] == "running"
    assert "outside its unit" in found["problems"][0]


def test_ephemeral(host):
    task = {"name": "a", **QUICK, "ephemeral": True, "network": {"eth0": {"ipv4": "10.0.3.20/24"}}}
    first = host.converge(**task)["init_pid"]
    assert host.converge(**task, container_config={"lxc.uts.name": "other"})["restart_required"]
    host.refused("ephemeral", **task, state="restarted")
    host.refused("cannot change while the container runs", name="a", container_config={"lxc.ephemeral": 0})
    assert host.pid("a") == first
    assert host.converge(**task, state="stopped")["state"] == "absent"


def test_ephemeral_jobs_that_end_at_once_succeed_and_leave_nothing(host):
    host.write("/run/keep-record", '#!/bin/sh\ncp "/var/lib/lxc/$LXC_NAME/berth.json" "/run/$LXC_NAME.json"\n', 0o755)
    config = {"lxc.init.cmd": "/bin/true", "lxc.hook.start-host": "/run/keep-record"}
    jobs = [{"name": f"job{n}", "network": {"eth0": {"ipv4": f"10.0.3.2{n}/24"}}} for n in range(4)]
    assert host.apply(containers=jobs, **QUICK, ephemeral=True, container_config=config)["changed"]
    host.wait_for('test -z "$(ls /var/lib/lxc)"')
    # Nothing is left to write into a folder that LXC is deleting.
    assert [json.loads(host.read(f"/run/{job['name']}.json"))["phase"] for job in jobs] == ["ready"] * 4


def test_protected(host):
    host.converge(name="a", **QUICK, protected=True)
    host.refused("protected", name="a", state="absent")
    host.converge(name="a", state="absent", protected=False)
    assert host.sh("ls /var/lib/lxc") == ""
