"""Devices, nesting and the order after a reboot, on a kernel with device rules and AppArmor."""

import lab
import pytest
from support.lxc_host import DEBIAN, QUICK, LxcHost
from support.start_times import STAMP, gaps, started

pytestmark = [pytest.mark.vm, pytest.mark.matrix]
COMMON = "lxc.include = /usr/share/lxc/config/common.conf\n"
USERNS = "lxc.include = /usr/share/lxc/config/userns.conf\n"
# These bring the host's Docker into a container of the same Debian release.
DOCKER = {path: {"source": path, "read_only": True} for path in ("/usr", "/etc/alternatives", "/srv")}


@pytest.fixture(scope="module", params=["v2", "hybrid"])
def any_lxc(request):
    with lab.running("devices", "node-bookworm-vm", cgroups=request.param) as guest:
        yield LxcHost(guest)


def test_devices_open_and_containers_start_in_order_after_a_reboot(host):
    nic = "lxc.net.0.type = empty\n"
    host.write("/srv/test/privileged.conf", nic + COMMON)
    host.write("/srv/test/mapped.conf", nic + COMMON + USERNS)
    host.sh("modprobe tun; ln -s net/tun /dev/alias")
    tun = {"/dev/net/tun": {}}
    containers = [
        {"name": "a", "start_order": 30, "devices": {**tun, "/dev/gone": {"optional": True}}},
        {"name": "b", "start_order": 20, "devices": tun, "unprivileged": True, "config": "/srv/test/mapped.conf"},
        {"name": "c", "start_order": 10, "start_delay": 5, "restart_policy": {"name": "always"}},
    ]
    containers[2]["devices"] = {"/dev/alias": {"path": "/dev/net/tun", "optional": True}}
    task = {"containers": containers, **QUICK, "config": "/srv/test/privileged.conf", "autostart": True}
    host.apply(**task, container_config=[STAMP])
    assert not host.apply(**task)["changed"]
    for name in "abc":
        assert host.opens(name, "/dev/net/tun", "/dev/null") == ["/dev/net/tun", "/dev/null"]
    host.inside("a", "mknod /dev/other c 1 11")
    assert host.opens("a", "/dev/other") == []
    host.reboot()
    assert (started(host), gaps(host)[0] >= 5) == (["c", "b", "a"], True)
    assert host.opens("a", "/dev/net/tun") == ["/dev/net/tun"]
    assert host.codes("c") == ["privileged"]


def test_a_device_is_refused_added_and_taken_away(host):
    host.apply(name="a", **QUICK, unprivileged=False, container_config=[COMMON.strip()])  # for mknod
    before = host.config("a")
    host.refused("/dev/gone does not exist", name="a", devices={"/dev/gone": {}})
    host.refused("could not open /dev/vda.*unprivileged: false", name="b", **QUICK, devices={"/dev/vda": {}})
    host.converge(name="a", devices={"/dev/net/tun": {}})
    assert host.info("a")["devices"] == {"/dev/net/tun": {"path": "/dev/net/tun", "optional": False}}
    host.converge(name="a", devices={"/dev/net/tun": None})
    host.inside("a", "mknod /dev/made c 10 200")
    assert (host.opens("a", "/dev/net/tun", "/dev/made"), host.config("a")) == ([], before)


def test_an_ordinary_users_containers_start_in_order(host):
    host.sh("useradd -m owner; install -m 666 /dev/null /run/started")
    host.module("lxc_host_settings", {"unprivileged_users": ["owner"]})
    containers = [{"name": "a", "start_order": 2}, {"name": "b", "start_order": 1, "start_delay": 3}]
    task = {**QUICK, "autostart": True, "container_config": [STAMP], "state": "stopped"}
    host.apply(prefix="cd /; sudo -u owner", containers=containers, **task)
    host.sh(": > /run/started; systemctl restart user@$(id -u owner)")  # a creation runs the hook too
    host.wait_for("test $(cd /; sudo -u owner lxc-ls -1 --running | wc -l) = 2", 300)
    host.sh("systemctl stop user@$(id -u owner)")
    assert (started(host), gaps(host)[0] >= 3) == (["b", "a"], True)


def confinement(host):
    return host.sh(f"grep -E '^(CapBnd|Seccomp):' /proc/{host.pid('a')}/status")


@pytest.mark.parametrize("unprivileged", [False, True], ids=["privileged", "unprivileged"])
def test_docker_runs_inside_a_nesting_container_under_apparmor(host, unprivileged):
    host.write("/etc/lxc/default.conf", "lxc.net.0.type = veth\nlxc.net.0.link = lxcbr0\n")
    host.sh("modprobe -a overlay br_netfilter tun")
    mounts = {**DOCKER, "/etc/apparmor.d": {"source": "/etc/apparmor.d", "read_only": True}}
    task = {**DEBIAN, "unprivileged": unprivileged, "mounts": mounts, "wait_for": {"timeout": 600}}
    if not unprivileged and host.succeeds("test -d /sys/fs/cgroup/devices"):
        task["devices"] = {"/dev/net/tun": {}}  # as the manual says
    host.apply(name="a", **task)
    before = confinement(host)
    docker = """
        trap 'journalctl -n 30 -o cat >&2' EXIT
        systemd-run -q -p Type=notify -p Delegate=yes -p TimeoutStartSec=600 dockerd
        docker load -qi /srv/busybox.tar >&2
        docker run --rm localhost/busybox:lab echo hello
    """
    assert not host.info("a")["nesting"]
    assert host.apply(name="a", nesting=True, wait_for={"timeout": 600})["actions"] == ["configured", "restarted"]
    assert not host.apply(name="a", nesting=True)["changed"]
    assert host.inside("a", docker) == "hello"
    assert (confinement(host), host.info("a")["nesting"]) == (before, True)
    assert host.read(f"/proc/{host.pid('a')}/attr/current").startswith("lxc-a_</var/lib/lxc>")
