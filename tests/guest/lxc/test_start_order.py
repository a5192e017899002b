"""The order in which containers start: within a task, and when systemd brings up its default target."""

from support.lxc_host import QUICK
from support.start_times import STAMP, gaps, started

POLICY = {"restart_policy": {"name": "always"}}


def boot(host):
    """What a boot does, as far as containers go. test_devices.py has a real one."""
    host.sh("systemctl stop 'berth-lxc-*' 'lxc@*' lxc.service; rm /run/started; systemctl start multi-user.target")


def test_lower_starts_first_whatever_starts_it(host):
    odd = "/srv/test/50%n$x'y"  # the busybox template cannot bear a space
    containers = [
        {"name": "a", "start_order": 40, "container_config": ["lxc.group = web"]},
        {"name": "b", "start_order": 30, "lxc_path": odd},
        {"name": "c", "start_order": 20, "start_delay": "2s"},
        {"name": "d", "start_order": -1, "start_delay": 1, **POLICY},
        {"name": "e"},
    ]
    task = {"containers": containers, **QUICK, "autostart": True, "container_config": [STAMP], "stop_timeout": 5}
    host.sh("rm -f /run/started")
    host.converge(**task)
    for _time in ("within the task", "at boot"):
        assert started(host) == ["d", "e", "c", "b", "a"]
        assert (gaps(host)[0] >= 1, gaps(host)[2] >= 2) == (True, True)
        if _time != "at boot":
            boot(host)
    found = host.info("d")
    assert (found["start_order"], found["start_delay"], found["problems"]) == (-1, 1, [])
    assert host.converge(name="d", start_order=50)["actions"] == ["configured"]


def test_raw_keys_count_under_a_restart_policy_and_a_failure_holds_nobody_back(host):
    def entry(name, order, **more):
        return {"name": name, "container_config": [f"lxc.start.order = {order}", "lxc.start.delay = 1"], **more}

    containers = [entry("a", 4), entry("b", 3, **POLICY), entry("c", 2, **POLICY), entry("d", 1, **POLICY)]
    host.apply(containers=containers, **QUICK, autostart=True, container_config=[STAMP], state="stopped")
    host.sh("echo 'lxc.hook.pre-start = /bin/false' >> /var/lib/lxc/c/config; touch /run/started")
    boot(host)
    assert started(host) == ["d", "c", "b", "a"]
    assert (gaps(host)[0] >= 1, gaps(host)[2] >= 1) == (True, True)
    assert host.sh("lxc-ls --running").split() == ["a", "b", "d"]
