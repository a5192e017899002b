"""What counts as drift, and what `exclusive` removes."""

from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.codes import DRIFT
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.comparison import settings_drift, state_drift
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from support.lxc_plans import absent, facts_of, frozen, running, stopped, wanted_of

DATA = "lxc.mount.entry = /srv/data data none bind,create=dir 0 0"
TUN = "lxc.mount.entry = /dev/net/tun dev/net/tun none bind,create=file 0 0"
ETH1 = "lxc.net.1.type = veth\nlxc.net.1.link = br1"
MAP = "lxc.idmap = u 0 100000 65536"
OPEN = "lxc.apparmor.profile = unconfined"
INCLUDE = "lxc.include = /share/data.conf"
STOCK = """\
lxc.mount.entry = shm dev/shm tmpfs defaults,create=dir 0 0
lxc.mount.entry = /usr/lib usr/lib none ro,bind 0 0
lxc.mount.entry = /sys/kernel/security sys/kernel/security none ro,bind,optional 0 0
lxc.mount.entry = /dev/tty dev/tty none bind,optional,create=file 0 0
lxc.mount.entry = proc dev/.lxc/proc proc create=dir,optional 0 0
lxc.mount.entry = /dev/null sys/module/apparmor/parameters/enabled none bind,optional 0 0
lxc.apparmor.allow_nesting = 1"""


def codes(entry, actual, baseline="", os_release=None):
    (wanted,) = wanted_of(entry)
    found = [each.code for each in settings_drift(wanted, actual, LxcConfig.parse(baseline).entries, os_release or {})]
    assert set(found) <= set(DRIFT)
    return " ".join(found)


@pytest.mark.parametrize(
    ("lines", "entry", "expected"),
    [
        (STOCK, {}, ""),
        (DATA, {}, "unnamed_mount"),
        (DATA, {"state": "absent"}, ""),
        (DATA, {"mounts": {"/data": {"source": "/srv/data"}}}, ""),
        (DATA, {"mounts": {"/data": {"source": "/srv/other"}}}, "not_applied"),
        (DATA, {"mounts": {"/data": None}}, "not_applied"),
        (DATA, {"container_config": [DATA]}, ""),
        ("", {"container_config": [DATA]}, "not_applied"),
        ("lxc.mount.entry = /usr/lib usr/lib none bind 0 0", {}, "unnamed_mount"),
        ("lxc.mount.entry = /proc hostproc none bind 0 0", {}, "unnamed_mount"),
        ("lxc.mount.entry = /dev/dri dev/dri none bind,create=dir 0 0", {}, "unnamed_mount"),
        ("lxc.mount.entry = /dev/sdb1 data ext4 defaults 0 0", {}, "unnamed_mount"),
        ("lxc.mount.entry = nas:/data data nfs defaults 0 0", {}, "unnamed_mount"),
        (INCLUDE, {}, "unnamed_mount"),
        (INCLUDE, {"container_config": [INCLUDE]}, ""),
        (TUN, {}, "unnamed_device"),
        (TUN, {"devices": {"/dev/net/tun": {}}}, ""),
        (TUN, {"devices": {"/dev/net/tun": None}}, "not_applied"),
        ("", {"devices": {"/dev/net/tun": {}}}, "not_applied"),
        (ETH1, {}, "unnamed_interface"),
        (ETH1, {"network": {"eth1": {"link": "br1"}}}, ""),
        (ETH1, {"network": {"eth1": {"link": "br2"}}}, "not_applied"),
        (ETH1, {"container_config": ETH1}, ""),
        (OPEN, {}, "weakened"),
        (OPEN, {"container_config": [OPEN]}, ""),
        (OPEN, {"container_config": {"lxc.apparmor.profile": None}}, "weakened not_applied"),
        (f"{OPEN}\nlxc.apparmor.profile = generated", {}, ""),
        ("lxc.seccomp.profile =", {}, "weakened"),
        ("lxc.cap.drop =", {}, "weakened"),
        (f"{MAP}\nlxc.cap.drop =", {}, ""),
        ("lxc.cgroup2.devices.allow = a", {}, "weakened"),
        ("lxc.cgroup2.devices.allow = b 8:* rwm", {}, "weakened"),
        ("lxc.cgroup2.devices.allow = b *:* m", {}, ""),
        ("lxc.cgroup2.devices.allow = b 7:0 rwm # /dev/loop0", {}, ""),
        ("lxc.mount.auto = proc:rw sys:ro", {}, "weakened"),
        ("lxc.namespace.keep = net", {}, "weakened"),
        ("lxc.net.0.type = none", {}, "weakened"),
        ("lxc.net.0.type = none", {"network": {"eth0": {"type": "none"}}}, ""),
    ],
)
def test_settings(lines, entry, expected):
    assert codes(entry, running(lines)) == expected


@pytest.mark.parametrize("lines", [DATA, TUN, ETH1, OPEN])
def test_default_conf_is_no_drift(lines):
    assert codes({}, running(lines), baseline=lines) == ""


def test_a_stock_include_is_no_drift():
    path = "/usr/share/lxc/config/oci.common.conf"
    actual = running(f"lxc.include = {path}")
    included = LxcConfig.parse(f"{DATA}\n{OPEN}").entries
    assert codes({}, replace(actual, config=actual.config.with_includes({path: included}))) == ""


@pytest.mark.parametrize(
    ("entry", "expected"),
    [({}, "unnamed_port"), ({"ports": ["80:80/tcp"]}, ""), ({"ports": ["81:80"]}, "unnamed_port not_applied")],
)
def test_ports(entry, expected):
    assert codes(entry, running(record=Record(ports=("80:80",)))) == expected


@pytest.mark.parametrize(
    ("options", "version", "codename", "differs"),
    [
        ({"release": "bookworm"}, "12", "bookworm", False),
        ({"release": "trixie"}, "12", "bookworm", True),
        ("-d debian -r trixie", "12", "bookworm", True),
        ("--release=13", "12", "bookworm", True),
        ({"release": "9-Stream"}, "9.4", "", False),
        ({"release": "3.20"}, "3.2.1", "", True),
        ({"release": "sid"}, "", "forky", False),
        ({"release": "trixie"}, "", "", False),
        ({"release": "13"}, "", "", False),
        ({}, "12", "bookworm", False),
    ],
)
def test_the_release(options, version, codename, differs):
    entry = {"template": "download", "template_options": options}
    found = codes(entry, running(), os_release={"VERSION_ID": version, "VERSION_CODENAME": codename})
    assert found == ("other_release" if differs else "")


@pytest.mark.parametrize(
    ("state", "actual", "ephemeral", "expected"),
    [
        ("started", running(), False, ""),
        ("started", stopped(), False, "not_running"),
        ("restarted", frozen(), False, "not_running"),
        ("started", absent(), True, "missing"),
        ("present", absent(), False, "missing"),
        ("present", stopped(), False, ""),
        ("stopped", running(), False, "other_state"),
        ("stopped", absent(), True, ""),
        ("absent", stopped(), False, "other_state"),
        ("absent", absent(), False, ""),
    ],
)
def test_the_state(state, actual, ephemeral, expected):
    (wanted,) = wanted_of({"state": state})
    assert " ".join(each.code for each in state_drift(wanted, actual, ephemeral=ephemeral)) == expected


def planned(entry, actual, baseline=""):
    (wanted,) = wanted_of({"exclusive": True, **entry})
    return plan_container(wanted, actual, facts_of(wanted, actual, baseline=LxcConfig.parse(baseline).entries))


def test_exclusive_removes_ports_mounts_and_devices_with_their_rules_and_policies():
    rules = ("lxc.cgroup2.devices.allow = /dev/net/tun rwm", "lxc.cgroup2.devices.allow = c 10:200 rwm")
    record = Record(created=True, ports=("80:80",), mounts_in_snapshots=("/data",))
    plan = planned({}, running(STOCK, DATA, TUN, *rules, ETH1, OPEN, record=record))
    assert plan.settings.config.text == running(STOCK, ETH1, OPEN).config.text
    assert (plan.settings.record.ports, plan.settings.record.mounts_in_snapshots) == ((), ())


@pytest.mark.parametrize(
    ("lines", "entry", "baseline"),
    [
        (STOCK, {}, ""),
        (DATA, {"exclusive": False}, ""),
        (DATA, {"mounts": {"/data": {"source": "/srv/data"}}}, ""),
        (DATA, {"container_config": [DATA]}, ""),
        (INCLUDE, {"container_config": [INCLUDE]}, ""),
        (TUN, {"devices": {"/dev/net/tun": {}}}, ""),
        (f"{DATA}\n{TUN}", {}, f"{DATA}\n{TUN}"),
    ],
)
def test_exclusive_keeps(lines, entry, baseline):
    assert planned(entry, running(lines), baseline).actions == []


def test_exclusive_keeps_the_rule_of_default_conf_for_a_device_that_goes():
    rule = "lxc.cgroup2.devices.allow = c 10:200 rwm"
    assert planned({}, running(rule, TUN), rule).settings.config.text == running(rule).config.text


def test_exclusive_refuses_a_mount_of_an_include():
    with pytest.raises(BerthError, match=r"exclusive cannot remove the mount of /srv, which /share/data\.conf sets"):
        planned({}, running(INCLUDE))
