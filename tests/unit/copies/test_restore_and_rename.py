"""What a container keeps when it is restored, cloned from a snapshot or renamed, and what is refused."""

from dataclasses import replace
from ipaddress import IPv4Interface

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.bootstrap import RunBootstrap
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.ports import PORT
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import held
from ansible_collections.berth.containers.plugins.module_utils._lxc.model import Saved
from ansible_collections.berth.containers.plugins.module_utils._lxc.outcome import Outcome
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.claims import TaskClaims
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from ansible_collections.berth.containers.plugins.module_utils._network.settings import Bridge
from support.lxc_plans import absent, claim_facts, config, facts_of, half_made, running, stopped, user, wanted_of

BRIDGES = (Bridge("lxcbr0", IPv4Interface("10.0.3.1/24")),)
LINES = (
    "lxc.net.0.ipv4.address = 10.0.3.5/24",
    "lxc.start.order = 7",
    "lxc.apparmor.allow_nesting = 1",
    "lxc.mount.entry = /dev/net/tun dev/net/tun none bind,create=file 0 0",
)
RECORD = Record(created=True, bootstrap="done", protected=True, ports=("80:80",))
BACKUP = Saved("/b/a.tar.zst", "/lxc/a", config(*LINES), RECORD, autostart=True)
SNAPSHOT = BACKUP._replace(autostart=False, rootfs="dir:/lxc/a/berth-snapshots/v1/rootfs")
RESTORE, CLONE = {"restore_from": "/b"}, {"clone_from": "a/v1"}
WEB = running(*LINES, name="web", record=RECORD)


def outcome(wanted, actual, facts, bridges=BRIDGES):
    facts = replace(facts, features={**facts.features, "ports": bridges})
    return Outcome(wanted, actual, plan_container(wanted, actual, facts))


def made(name, task, saved=BACKUP, bridges=BRIDGES, **parts):
    (wanted,) = wanted_of({"name": name, **task})
    facts = facts_of(wanted, absent(name), **{"saved": saved, "original": None, **parts})
    return outcome(wanted, absent(name), facts, bridges)


def renamed(task, old=WEB, new=None, **parts):
    (wanted,), (gone,) = wanted_of({"renamed_from": "web", **task}), wanted_of({"name": "web", "state": "absent"})
    former = old, facts_of(gone, old, **parts).removal
    facts = facts_of(wanted, stopped())
    return outcome(wanted, new or absent(), replace(facts, features={**facts.features, "renamed_from": former}))


def check(found, *others):
    TaskClaims([found]).check(claim_facts(*others))


def traits(found):
    settings = found.plan.settings
    text, record = settings.config.text, settings.record
    has = {
        "mac": config().get("lxc.net.0.hwaddr") in text,
        "address": LINES[0] in text,
        "autostart": "lxc.start.auto = 1" in text,
        "order, nesting and devices": all(line in text for line in LINES[1:]),
        "ports": record.ports == RECORD.ports,
        "protection": record.protected,
        "bootstrap": not found.plan.has(RunBootstrap),
    }
    return {name for name, holds in has.items() if holds}


SHARED = {"order, nesting and devices"}
ALL = {*SHARED, "mac", "address", "autostart", "ports", "protection", "bootstrap"}
KEEPS = {
    "the same machine": ("a", RESTORE, BACKUP, ALL),
    "what the task names counts": (
        "a",
        {**RESTORE, "ports": [], "autostart": False},
        BACKUP,
        ALL - {"ports", "autostart"},
    ),
    "an archive has no record": ("a", RESTORE, BACKUP._replace(record=None), ALL - {"ports", "protection"}),
    "another name": ("b", RESTORE, BACKUP, {*SHARED, "bootstrap"}),
    "a clone of a snapshot": ("b", CLONE, SNAPSHOT, SHARED),
}


@pytest.mark.parametrize(("name", "task", "saved", "kept"), KEEPS.values(), ids=KEEPS)
def test_what_a_copy_keeps(name, task, saved, kept):
    assert traits(made(name, {**task, "bootstrap": {"script": "true"}}, saved)) == kept


@pytest.mark.parametrize(("name", "task", "warned"), [("b", {}, True), ("b", {"ports": []}, False), ("a", {}, False)])
def test_ports_that_stay_behind_are_named(name, task, warned):
    warnings = made(name, {**RESTORE, **task}).plan.warnings
    assert any("does not get the ports of a (80:80)" in text for text in warnings) == warned


def test_the_ports_of_a_backup_are_checked_and_get_the_service():
    assert [PORT in TaskClaims([made(name, RESTORE)]).given_kinds for name in "ab"] == [True, False]
    with pytest.raises(BerthError, match="80:80 is in use by the container c"):
        check(made("a", RESTORE), stopped(name="c", record=RECORD))
    with pytest.raises(BerthError, match="ports need an interface"):
        made("a", RESTORE, bridges=())


def test_the_address_of_a_backup_is_checked():
    with pytest.raises(BerthError, match=r"10\.0\.3\.5 is in use by the container c"):
        check(made("a", RESTORE), stopped(LINES[0], name="c"))


@pytest.mark.parametrize(
    ("task", "parts", "said"),
    [
        ({**RESTORE, "unprivileged": True}, {}, "keep their owners"),
        ({**RESTORE, "container_config": {"lxc.idmap": "u 0 1 1"}}, {}, "another lxc.idmap"),
        ({**RESTORE, "directory": "/srv/b"}, {"existing": {"/srv/b"}}, "only to a new directory"),
        (RESTORE, {"host": {"uid": 1000}}, "only root can create"),
        (
            {**CLONE, "snapshot": True},
            {"saved": SNAPSHOT._replace(rootfs="lvm:/dev/x/y")},
            "cannot be an overlay's lower layer",
        ),
        (
            {"clone_from": "a"},
            {"saved": None, "original": stopped(config=held(config(), "moved", "x"))},
            "held: it has moved to x",
        ),
    ],
)
def test_a_copy_that_is_refused(task, parts, said):
    with pytest.raises(BerthError, match=said):
        made("b", task, **parts)


@pytest.mark.parametrize(
    ("state", "old", "actions", "ends", "resumes"),
    [
        ("started", WEB, ["renamed", "started"], "running", True),
        ("present", WEB, ["renamed"], "running", True),
        ("present", replace(WEB, state="frozen"), ["renamed"], "frozen", True),
        ("stopped", WEB, ["renamed"], "stopped", False),
        ("present", stopped(name="web"), ["renamed"], "stopped", False),
        ("started", stopped(name="web"), ["renamed", "started"], "running", False),
    ],
)
def test_a_rename(state, old, actions, ends, resumes):
    plan = renamed({"state": state}, old).plan
    assert (plan.actions, plan.state, plan.steps[1].resumes) == (actions, ends, resumes)
    assert plan.settings.config.text == old.config.text.replace("/lxc/web/", "/lxc/a/")


@pytest.mark.parametrize(
    ("task", "ports"), [({}, ("80:80",)), ({"ports": ["80:80"]}, ("80:80",)), ({"ports": ["80:81"]}, ("80:81",))]
)
def test_ports_and_addresses_follow_a_rename(task, ports):
    found = renamed(task)
    check(found, WEB)
    assert found.plan.settings.record.ports == ports


@pytest.mark.parametrize(
    "other", [{"name": "web"}, {"name": "b", "renamed_from": "web"}, {"name": "b", "clone_name": "web"}]
)
def test_the_old_name_is_not_listed_again(other):
    with pytest.raises(BerthError, match="'web' is given twice"):
        wanted_of({"renamed_from": "web"}, other)


def test_a_rename_gives_no_port_of_another():
    with pytest.raises(BerthError, match="in use by the container c"):
        check(renamed({"ports": ["81:80"]}), WEB, stopped(name="c", record=Record(ports=("81:1",))))


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"new": stopped()}, "web exists too"),
        ({"old": half_made(name="web")}, "incomplete"),
        ({"old": replace(WEB, config=held(WEB.config, "moved", "x"))}, "held: it has moved"),
        ({"old": running("lxc.ephemeral = 1", name="web")}, "ephemeral"),
        ({"old": replace(WEB, files=frozenset({"config", "snaps"})), "has_snapshots": True}, "lxc-snapshot"),
        ({"users": (user("c", "/lxc/web/rootfs"),)}, "the container c uses /lxc/web/rootfs"),
    ],
)
def test_a_rename_that_is_refused(parts, said):
    with pytest.raises(BerthError, match=said):
        renamed({}, **parts)
