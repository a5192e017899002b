"""The LXC planner: a row for each pair of states, each cause of a restart, and each refusal."""

import builtins
import os
import subprocess
from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.usage import Use
from ansible_collections.berth.containers.plugins.module_utils._lxc.errors import ContainerError
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.statics import (
    fingerprint,
    static_nics,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.ids import HostIds
from ansible_collections.berth.containers.plugins.module_utils._lxc.model import Conflict
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan_facts import LiveUser
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import CONFIGURING, Policy, Record
from ansible_collections.berth.containers.plugins.module_utils._lxc.units import Unit, UnitState, unit_text
from support.lxc_plans import (
    HOST,
    absent,
    config,
    facts_of,
    frozen,
    half_made,
    location,
    mount,
    place,
    running,
    stopped,
    user,
    wanted_of,
)

BUSYBOX = {"template": "busybox"}
GONE = {"state": "absent"}
DEFER = {"on_change": "defer"}
TTY = {"container_config": {"lxc.tty.max": 2}}
BOOTSTRAP = {"bootstrap": {"script": "true"}}
ARCHIVE = {"archive": True, "archive_path": "/backups"}
STATIC = {"network": {"eth0": {"ipv4": "10.0.3.5/24"}}}
ADDRESS = "lxc.net.0.ipv4.address = 10.0.3.5/24"
EPHEMERAL = "lxc.ephemeral = 1"
SET_UP = Record(created=True, guest_network=fingerprint(static_nics(config(ADDRESS))))
ALWAYS = Policy("always")
SUPERVISED = {"record": Record(policy=ALWAYS), "unit": Unit(unit_text(location(), ALWAYS, user=False, unified=True))}
DEFERRED = {"record": Record(stale_instance="this run", loaded_config=config().text), "started_with": config()}
COMMON = "lxc.include = /share/common.conf"
MOUNT = {"mounts": {"/d": {"source": "/srv"}}}
SNAPSHOT = {"clone_name": "b", "clone_snapshot": True}
ID_MAP = {"container_config": ["lxc.idmap = u 0 100000 65536"]}
LIVE = [LiveUser("b", location("b"), Use(7, place("/x", inner="/lxc/a/rootfs/x"), "has it mounted"))]


def conflict(clash, is_itself=False):
    return (Conflict("b", location("b"), clash, is_itself),)


class Row:
    """`expected` names the steps, or is part of the refusal. Other keywords are facts, for `facts_of`."""

    def __init__(self, task, actual, expected, *, pending=(), **facts):
        (self.wanted,) = wanted_of(task)
        self.actual, self.expected, self.pending = actual, expected, pending
        self.facts = facts_of(self.wanted, actual, **facts)

    def plan(self):
        return plan_container(self.wanted, self.actual, self.facts, pending=self.pending)


def steps_of(plan):
    return " ".join(step.action or type(step).__name__ for step in plan.steps)


# What is asked -> the steps and the final state from absent, stopped, running and frozen.
STATES = {
    "started": ["created configured started > running", "started > running", "> running", "thawed > running"],
    "stopped": ["created configured > stopped", "> stopped", "stopped > stopped", "stopped > stopped"],
    "frozen": ["created configured started frozen > frozen", "started frozen > frozen", "frozen > frozen", "> frozen"],
    "restarted": ["created configured started > running", "started > running", *["restarted > running"] * 2],
    "present": ["created configured started > running", "> stopped", "> running", "> frozen"],
    "absent": ["> absent", "destroyed > absent", "stopped destroyed > absent", "stopped destroyed > absent"],
    "clone": [
        "created configured cloned > stopped",
        "cloned > stopped",
        "stopped cloned started > running",
        "stopped cloned started frozen > frozen",
    ],
}
PAIRS = {
    f"{actual.state} to {state}": Row(
        {"state": state, **BUSYBOX, **({"clone_name": "b"} if state == "clone" else {})}, actual, expected
    )
    for state, outcomes in STATES.items()
    for actual, expected in zip((absent(), stopped(), running(), frozen()), outcomes)
}

RESTARTS = {
    "a raw key": Row(TTY, running(), "configured restarted"),
    "a new mount": Row({"mounts": {"/data": {"source": "/srv"}}}, running(), "configured restarted"),
    "a mount that is removed": Row(
        {"mounts": {"/data": None}}, running("lxc.mount.entry = /srv data none bind 0 0"), "configured restarted"
    ),
    "a device's field": Row({"network": {"eth0": {"mtu": 1400}}}, running(), "configured restarted"),
    "a static address": Row(STATIC, running(), "configured set_up_guest_network restarted"),
    "a static address, frozen": Row(
        {**STATIC, "state": "frozen"}, frozen(), "configured thawed set_up_guest_network restarted frozen"
    ),
    "an address that the guest has dropped": Row(STATIC, running(ADDRESS), "set_up_guest_network restarted"),
    "a restart policy": Row({"restart_policy": {"name": "always"}}, running(), "configured restarted"),
    "a start outside its unit": Row({}, running(**SUPERVISED), "restarted"),
    "a change that was deferred": Row({}, running("lxc.tty.max = 2", **DEFERRED), "restarted"),
    "a new include": Row({"container_config": ["lxc.include = /share/data.conf"]}, running(), "configured restarted"),
    "not under its unit": Row({}, running(**SUPERVISED, unit_state=UnitState("active")), ""),
    "not a deferred change that is taken back": Row(
        {"container_config": {"lxc.tty.max": None}}, running("lxc.tty.max = 2", **DEFERRED), "configured"
    ),
    "not with defer": Row({**TTY, **DEFER}, running(), "configured"),
    "not when it is to stop": Row({**TTY, "state": "stopped"}, running(), "configured stopped"),
    "not when it is ephemeral": Row(TTY, running(EPHEMERAL), "configured"),
    "not the same value": Row(TTY, running("lxc.tty.max=2"), ""),
    "not a limit": Row({"limits": {"pids": 9}}, running(), "limited configured"),
    "not a limit that the kernel lost": Row(
        {"limits": {"pids": 9}}, running("lxc.cgroup2.pids.max = 9", live_limits={"pids.max": "max"}), "limited"
    ),
    "not autostart": Row({"autostart": True}, running(), "configured"),
    "not a group": Row({"container_config": ["lxc.group = web"]}, running(), "configured"),
    "not protected": Row({"protected": True}, running(), "configured"),
    "not an address that the guest holds by itself": Row(STATIC, running(ADDRESS, addresses=("10.0.3.5",)), ""),
}

WORK = {
    "a bootstrap waits for an address": Row(BOOTSTRAP, running(), "WaitForAddress bootstrapped"),
    "unless told not to": Row({**BOOTSTRAP, "wait_for": {"address": False}}, running(), "bootstrapped"),
    "a bootstrap runs once": Row(BOOTSTRAP, running(record=Record(created=True, bootstrap="x")), ""),
    "or again when changed": Row(
        {"bootstrap": {"script": "true", "rerun": "when_changed"}},
        running(record=Record(bootstrap="x")),
        "WaitForAddress bootstrapped",
    ),
    "someone else's container is not bootstrapped": Row(BOOTSTRAP, running(record=Record()), ""),
    "unless asked": Row(
        {"bootstrap": {"script": "true", "existing": "run"}}, running(record=Record()), "WaitForAddress bootstrapped"
    ),
    "a stopped one is put back": Row(
        {"container_command": "true", "state": "stopped"}, stopped(), "started ran_command stopped"
    ),
    "a frozen one too": Row({"container_command": "true", "state": "present"}, frozen(), "thawed ran_command frozen"),
    "a command comes before a restart": Row(
        {"container_command": "true", "state": "restarted"}, running(), "ran_command restarted"
    ),
    "but after a change": Row(
        {**TTY, "container_command": "true", "state": "stopped"}, running(), "configured restarted ran_command stopped"
    ),
    "readiness comes after the bootstrap": Row(
        {**BOOTSTRAP, "wait_for": {"port": 80}}, running(), "WaitForAddress bootstrapped WaitUntilReady"
    ),
    "a stopped one is not waited for": Row({"wait_for": {"port": 80}, "state": "stopped"}, stopped(), ""),
    "nor one that stays frozen": Row({"wait_for": {"port": 80}, "state": "frozen"}, frozen(), ""),
    "a source is made before the mount": Row(
        {"mounts": {"/d": {"source": "/srv/new", "create": True}}}, stopped(), "prepared_mounts configured started"
    ),
    "an archive comes last": Row({**ARCHIVE, "state": "stopped"}, running(), "stopped archived"),
    "a clone that exists is left": Row({"clone_name": "b"}, running(), "", clone=stopped(name="b")),
    "its unit is stopped first": Row(
        {"state": "stopped"}, stopped(**SUPERVISED, unit_state=UnitState("activating")), "stopped"
    ),
    "and started again": Row(
        {"state": "present", "clone_name": "b"},
        stopped(**SUPERVISED, unit_state=UnitState("activating")),
        "stopped cloned started",
    ),
    "a bootstrap waits for a deferred restart": Row(
        {**BOOTSTRAP, **TTY, **DEFER, "wait_for": {"port": 80}}, running(), "configured"
    ),
    "which a restart brings": Row(
        {**BOOTSTRAP, **TTY, **DEFER, "state": "restarted"},
        running(),
        "configured restarted WaitForAddress bootstrapped",
    ),
    "an archive comes before the stop that deletes": Row(
        {**ARCHIVE, "state": "stopped"}, running(EPHEMERAL), "archived stopped"
    ),
    "it replaces its own tarball": Row(ARCHIVE, running(), "archived", archived="dir:/lxc/a/rootfs"),
    "a copied folder gets its unit": Row({}, stopped(record=Record(policy=ALWAYS)), "configured started"),
    "a conflict that the task stops first": Row(
        {}, stopped(conflicts=conflict("lower")), "started", pending=["/lxc/b"]
    ),
    "one that shares a rootfs may stay stopped": Row({"state": "stopped"}, stopped(conflicts=conflict("same")), ""),
    "a snapshot of a source that stops": Row({**SNAPSHOT, "state": "stopped"}, running(), "stopped cloned"),
    "or that is a volume": Row(SNAPSHOT, running("lxc.rootfs.path = lvm:/dev/vg/a"), "stopped cloned started"),
    "raw lines and mounts that have both been written": Row(
        {**MOUNT, "container_config": {"lxc.mount.entry": "/srv e none bind 0 0"}},
        running(
            "lxc.mount.entry = /srv e none bind 0 0",
            "lxc.mount.entry = /srv d none bind,create=dir 0 0",
            "lxc.arch = x",
        ),
        "",
    ),
    "a mount with a full path": Row(MOUNT, running("lxc.mount.entry = /srv /lxc/a/rootfs/d none bind 0 0"), ""),
    "one that LXC ignores": Row(MOUNT, running("lxc.mount.entry = /srv /d none bind 0 0"), "configured restarted"),
    "old keys are translated if asked": Row({"migrate_config": True}, running("lxc.tty = 1"), "configured"),
    "a half-made one is made anew": Row(BUSYBOX, half_made(), "discarded_half_made created configured started"),
    "its own volume is no obstacle": Row(
        {**BUSYBOX, "vg_name": "vg", "state": "stopped"},
        half_made(storage="/dev/vg/a"),
        "discarded_half_made created configured",
        existing=frozenset({"/dev/vg/a"}),
    ),
    "an unfinished set-up is finished": Row(
        {"state": "present"}, stopped(record=Record(created=True, phase=CONFIGURING)), "configured started"
    ),
    "a stopped ephemeral one is never made": Row({**BUSYBOX, "ephemeral": True, "state": "stopped"}, absent(), ""),
    "a clone": Row({"clone_from": "b"}, absent(), "created configured started", original=stopped(name="b")),
    "of one that the task stops first": Row(
        {"clone_from": "b"}, absent(), "created configured started", original=running(name="b"), pending=["/lxc/b"]
    ),
}

REMOVALS = {
    "archive and clone come between stop and removal": Row(
        {**GONE, **ARCHIVE, "clone_name": "b"}, running(), "stopped archived cloned destroyed"
    ),
    "an ephemeral one is archived while it is there": Row(
        {**GONE, **ARCHIVE}, running(EPHEMERAL), "archived stopped destroyed"
    ),
    "a half-made one": Row(GONE, half_made(), "discarded_half_made"),
    "a unit that was left": Row(GONE, absent(unit=Unit("text")), "destroyed"),
    "a record that was left": Row(GONE, absent(files=frozenset({"berth.json"})), "destroyed"),
    "a folder with no config is left": Row(GONE, absent(files=frozenset({"data"})), ""),
    "one that its unit is about to start": Row(
        GONE, stopped(**SUPERVISED, unit_state=UnitState("activating")), "stopped destroyed"
    ),
    "old keys are translated first": Row(
        {**GONE, "migrate_config": True}, stopped("lxc.tty = 1"), "configured destroyed"
    ),
    "protection is lifted": Row({**GONE, "protected": False}, stopped(record=Record(protected=True)), "destroyed"),
    "its clones and users go first": Row(
        GONE,
        stopped(),
        "destroyed",
        clones=[location("b")],
        users=[user("c", "/lxc/a/rootfs/x")],
        pending=["/lxc/b", "/lxc/c"],
    ),
    "a live user that the task stops first": Row(GONE, stopped(), "destroyed", live_users=LIVE, pending=["/lxc/b"]),
    "a user of storage that is kept": Row(
        GONE, stopped("lxc.rootfs.path = /srv/root"), "destroyed", users=[user("b", "/srv/root/x")]
    ),
}

# These fail one container, and the others of the task go on.
FAILURES = {
    "protected": Row(GONE, stopped(record=Record(protected=True)), "the container is protected"),
    "protected by the task": Row({**GONE, "protected": True}, stopped(), "the container is protected"),
    "being created": Row(GONE, stopped(), "lxc-create is still creating", being_created=True),
    "has clones": Row(GONE, stopped(), "snapshot clones b depend on the container", clones=[location("b")]),
    "has nested datasets": Row(GONE, stopped(), "the dataset tank/a/db is inside", nested_volumes=("tank/a/db",)),
    "has snapshots": Row(GONE, stopped(), "the container has snapshots", has_snapshots=True),
    "holds its mount source": Row(
        GONE,
        stopped("lxc.mount.entry = /lxc/a/data d none bind 0 0"),
        "mount source /lxc/a/data is inside the container's storage",
    ),
    "through a symlink": Row(
        GONE,
        stopped("lxc.mount.entry = /srv/link d none bind 0 0"),
        "mount source /srv/link is inside the container's storage",
        places=[place("/srv/link", real="/lxc/a/data")],
    ),
    "holds another's mount source": Row(
        GONE, stopped(), "b uses /lxc/a/rootfs/x", users=[user("b", "/lxc/a/rootfs/x")]
    ),
    "through a bind mount": Row(GONE, stopped(), "b uses /mnt/x", users=[user("b", "/mnt/x", inner="/lxc/a/rootfs/x")]),
    "in storage that was made for it": Row(
        GONE,
        stopped("lxc.rootfs.path = dir:/srv/root", record=Record(storage="/srv/root")),
        "b uses /srv/root/x",
        users=[user("b", "/srv/root/x")],
    ),
    "also when half made": Row(
        GONE, half_made(storage="/srv/root"), "b uses /srv/root/x", users=[user("b", "/srv/root/x")]
    ),
    "holds a mount": Row(GONE, stopped(), "mounted on /lxc/a/rootfs/mnt", mounts=[mount("/lxc/a/rootfs/mnt")]),
    "its rootfs is a mount": Row(GONE, stopped(), "mounted on /lxc/a/rootfs", mounts=[mount("/lxc/a/rootfs")]),
    "in use": Row(GONE, stopped(), "in use.*b has it mounted", live_users=LIVE),
    "in use, and ephemeral": Row({"state": "stopped"}, running(EPHEMERAL), "in use", live_users=LIVE),
    "runs under another name": Row(
        {"state": "stopped"}, stopped(conflicts=conflict("same", True)), "b already runs on"
    ),
    "another runs on its rootfs": Row({}, stopped(conflicts=conflict("same")), "b already runs on"),
    "and would write to its archive": Row(
        {**ARCHIVE, **GONE}, stopped(conflicts=conflict("same")), "b already runs on"
    ),
    "or to its copy": Row(
        {"clone_from": "c"}, absent(), "b already runs", original=stopped(name="c", conflicts=conflict("same"))
    ),
    "beneath a snapshot": Row({}, stopped(conflicts=conflict("lower")), "the rootfs must not change"),
    "above its source": Row({}, stopped(conflicts=conflict("upper")), "and writes to, the rootfs"),
    "another's tarball": Row(ARCHIVE, running(), "holds another container", archived="dir:/srv/a/rootfs"),
    "no tarball": Row(ARCHIVE, running(), "is not an archive of this container", archived=""),
    "no container": Row(GONE, stopped(config=LxcConfig.parse("# x"), record=Record()), "this is not a container"),
    "a restart on the host's root": Row({"state": "restarted"}, running("lxc.rootfs.path = /"), "host's own root"),
    "ephemeral on borrowed storage": Row(
        GONE, running(EPHEMERAL, "lxc.rootfs.path = /srv/root"), "LXC would delete /srv/root"
    ),
    "ephemeral, cloned and removed": Row({**GONE, "clone_name": "b"}, running(EPHEMERAL), "would delete it"),
    "ephemeral, stopped and given a command": Row(
        {"state": "present", "container_command": "true"}, stopped(EPHEMERAL), "stopping it again would delete it"
    ),
    "made ephemeral and given a command": Row(
        {"state": "stopped", "container_command": "true", "container_config": [EPHEMERAL]}, stopped(), "would delete it"
    ),
    "a file that its clone would need": Row(
        {**GONE, "clone_name": "b"},
        stopped("lxc.seccomp.profile = /real/a/filter"),
        "clone would need /real/a/filter",
        places=[place("/lxc/a", "/real/a")],
    ),
    "ephemeral and cloned": Row({"clone_name": "b"}, running(EPHEMERAL), "would delete it"),
    "ephemeral and restarted": Row({"state": "restarted"}, running(EPHEMERAL), "would delete it"),
    "someone else's creation": Row({}, stopped(files=frozenset({"config", "partial"})), "did not start it"),
    "a directory but no config": Row(
        BUSYBOX, absent(files=frozenset({"data", "hook"})), "no config, and data may", subdirectories={"data"}
    ),
    "a disk image but no config": Row(BUSYBOX, absent(files=frozenset({"rootdev"})), "no config, and rootdev may"),
    "a record but no config": Row(BUSYBOX, absent(files=frozenset({"berth.json", "hook"})), "and berth.json may"),
    "a file in a clone's place": Row(
        {"clone_name": "b"}, running(), "clone_name 'b'.*no config", clone=absent("b", files=frozenset({"data"}))
    ),
    "a config that is gone": Row({}, running(config=None), "config is missing"),
    "old keys": Row({}, stopped("lxc.tty = 1"), r"keys of LXC 2 \(lxc.tty\)"),
    "no rootfs": Row({}, stopped("lxc.rootfs.path ="), "host's own root"),
    "gave up": Row({}, stopped(**SUPERVISED, unit_state=UnitState("failed")), "gave up after 5 retries"),
    "a lost address": Row(STATIC, running(ADDRESS, record=SET_UP), "without its static address 10.0.3.5"),
    "a source that runs": Row({"clone_from": "b"}, absent(), "b is running", original=running(name="b")),
    "a half-made source": Row({"clone_from": "b"}, absent(), "b is incomplete", original=half_made(name="b")),
}

# These are faults of the input, and refuse the whole task.
REFUSALS = {
    "no source": Row({}, absent(), "gives no template"),
    "a volume that exists": Row({**BUSYBOX, "vg_name": "vg"}, absent(), "exists already", existing={"/dev/vg/a"}),
    "ephemeral in a directory that exists": Row(
        {**BUSYBOX, "ephemeral": True, "directory": "/srv"}, absent(), "would delete /srv", existing={"/srv"}
    ),
    "a directory that already contains a system": Row(
        {**BUSYBOX, "directory": "/srv"},
        absent(),
        "already contains a system",
        existing={"/srv"},
        directory_is_rootfs=True,
    ),
    "a snapshot of a directory that runs on": Row(SNAPSHOT, running(), "would keep writing to the lower layer"),
    "a clone with a raw id map": Row(
        {"clone_from": "b", **ID_MAP}, absent(), "another lxc.idmap", original=stopped(name="b")
    ),
    "privileged with an id map": Row({**BUSYBOX, "unprivileged": False, **ID_MAP}, absent(), "contradict each other"),
    "a raw line on a mount's place": Row(
        {**MOUNT, "container_config": ["lxc.mount.entry = /x d none bind 0 0"]},
        stopped(),
        "container_config and mounts contradict",
    ),
    "a raw key on a field": Row(
        {"network": {"eth0": {"mtu": 1400}}, "container_config": {"lxc.net.0.mtu": 1300}},
        stopped(),
        "both set eth0.mtu",
    ),
    "a raw key against ephemeral": Row(
        {**BUSYBOX, "ephemeral": True, "container_config": {"lxc.ephemeral": 0}}, absent(), "and ephemeral contradict"
    ),
    "a mount of an include": Row(
        {"mounts": {"/n": None}}, stopped("lxc.include = /share/data.conf"), "set by /share/data.conf"
    ),
    "a rootfs taken away": Row({"container_config": {"lxc.rootfs.path": None}}, running(), "host's own root"),
    "confinement taken away": Row({"container_config": {"lxc.include": None}}, running(COMMON), "would lose lxc.sec"),
    "another's storage": Row({**BUSYBOX, "directory": "/srv"}, absent(), "container b", directory_owner="b"),
    "another's dataset": Row(BUSYBOX, absent(), "dataset tank/a exists already", taken_dataset="tank/a"),
    "a user's privileged one": Row(
        {**BUSYBOX, "unprivileged": False}, absent(), "always unprivileged", host={"uid": 7}
    ),
    "a user's archive": Row(ARCHIVE, stopped(), "archive needs root", host={"uid": 7}),
    "old keys in default.conf": Row(
        BUSYBOX, absent(), "lxc-update-config", default_config=LxcConfig.parse("lxc.tty = 1")
    ),
    "a clone with other ids": Row(
        {"clone_from": "b", "unprivileged": True}, absent(), "differs from b", original=stopped(name="b")
    ),
    "a rootfs without its name": Row(
        {"clone_from": "b", "snapshot": True},
        absent(),
        "does not hold its name",
        original=stopped("lxc.rootfs.path = /x", name="b"),
    ),
    "a clone of nothing": Row({**GONE, "clone_name": "b"}, absent(), "cannot be cloned to b"),
    "a missing mount source": Row({"mounts": {"/d": {"source": "/srv/new"}}}, stopped(), "/srv/new does not exist"),
    "a mount source in its own folder": Row(
        {"mounts": {"/d": {"source": "/lxc/a/data"}}}, stopped(), "deleted with the container"
    ),
    "an archive there": Row(
        {**ARCHIVE, **GONE},
        stopped(),
        "deleted with the container",
        places=[place("/backups/a.tar.tgz", inner="/lxc/a/a.tar.tgz")],
    ),
    "an owner outside the map": Row(
        {"mounts": {"/d": {"source": "/srv", "owner": 70000}}}, stopped("lxc.idmap = u 0 100000 65536"), "outside"
    ),
    "ephemeral while it runs": Row(
        {"container_config": [EPHEMERAL]}, running(), "cannot change while the container runs"
    ),
    "made ephemeral on borrowed storage": Row(
        {"container_config": [EPHEMERAL]}, stopped("lxc.rootfs.path = /srv/root"), "would delete /srv/root"
    ),
    "made ephemeral on a volume of another name": Row(
        {"container_config": [EPHEMERAL]}, stopped("lxc.rootfs.path = lvm:/dev/vg/data"), "would delete /dev/vg/data"
    ),
    "ephemeral and protected": Row({"protected": True}, running(EPHEMERAL), "cannot be protected"),
    "ephemeral with a policy": Row({"restart_policy": {"name": "always"}}, running(EPHEMERAL), "or restarted"),
    "two starters": Row({"container_config": ["lxc.start.auto = 1"]}, stopped(**SUPERVISED), "use autostart"),
    "a gateway alone": Row({"network": {"eth0": {"gateway": "10.0.3.1"}}}, stopped(), "no static address"),
    "a limit that cannot hold": Row(
        {"limits": {"pids": 9}},
        stopped(),
        "cannot be enforced",
        host={"cgroups": replace(HOST.cgroups, enforceable=frozenset())},
    ),
}

# A real run refuses these too, but check mode only warns, as a role may provide them first.
MISSING = {
    "a template": Row({"template": "x"}, absent(), "template 'x' does not exist; this host has: busybox"),
    "an image": Row({"image": "/x"}, absent(), "the file /x does not exist"),
    "a config": Row({**BUSYBOX, "config": "/x"}, absent(), "the file /x does not exist"),
    "a source": Row({"clone_from": "b"}, absent(), "there is no container 'b'"),
    "a tool": Row({**BUSYBOX, "backing_store": "btrfs"}, absent(), "btrfs is not installed"),
    "rsync": Row({"clone_from": "b"}, absent(), "rsync is not", original=stopped(name="b"), programs=frozenset()),
    "ids": Row(BUSYBOX, absent(), "no range of 65536 ids", host={"ids": HostIds(), "uid": 1000}),
    "a session": Row(BUSYBOX, absent(), "no systemd session", host={"uid": 7, "has_systemd": False}),
    "systemd": Row({"restart_policy": {"name": "always"}}, stopped(), "need systemd", host={"has_systemd": False}),
    "a bridge": Row({"network": {"eth0": {"link": "br9"}}}, stopped(), "bridge 'br9' of eth0 does not exist"),
}

WARNINGS = {
    "a hook that was written first": Row(BUSYBOX, absent(files=frozenset({"hook"})), "already contains hook"),
    "an include that confines stays": Row(
        {"container_config": {"lxc.include": "/share/nesting.conf"}}, stopped(COMMON), "so the include is kept"
    ),
    "a key that an include keeps": Row(
        {"container_config": {"lxc.tty.max": None}},
        stopped("lxc.include = /share/data.conf"),
        "still set, by /share/da",
    ),
    "an id map after creation": Row(ID_MAP, stopped(), "owners of the container's files do not"),
    "an address that is not listed": Row(
        {"container_config": ["lxc.net.0.ipv4.address = 10.0.3.6/24"]},
        stopped(ADDRESS),
        "the address 10.0.3.5/24 remains",
    ),
    "a clone that is not made anew": Row(
        {**GONE, "clone_name": "b"},
        stopped(),
        "removed without a new copy",
        clone=stopped(name="b", record=Record(created=True, cloned_from="a", cloned_digest="then")),
        digest="then",
    ),
    "a removal that leaves a mount": Row(GONE, stopped("lxc.mount.entry = /srv/x x none bind"), "are kept, in /srv/x"),
    "a misspelt old name": Row({"template": "busybox", "renamed_from": "z"}, absent(), "neither z nor a exists"),
    "an archive that starts it": Row(ARCHIVE, stopped(), "is also started"),
    "a source that starts": Row({}, stopped(files=frozenset({"config", "lxc_snapshots"})), "has snapshot clones"),
    "another template": Row(
        BUSYBOX, stopped("# Template used to create this container: /t/lxc-download"), "was created by download"
    ),
    "other storage": Row({"backing_store": "lvm"}, stopped(), "is on dir"),
    "another directory": Row({"directory": "/srv"}, stopped(), "has its rootfs in /lxc/a/rootfs"),
    "other ids": Row({"unprivileged": True}, stopped(), "is privileged"),
    "an option without its companion": Row({**BUSYBOX, "snapshot": True}, absent(), "snapshot has no effect"),
}


def rows(*tables):
    merged = {name: row for table in tables for name, row in table.items()}
    assert len(merged) == sum(map(len, tables))
    return pytest.mark.parametrize("row", merged.values(), ids=list(merged))


@rows(PAIRS)
def test_from_each_state_to_each(row):
    plan = row.plan()
    assert f"{steps_of(plan)} > {plan.state}".strip() == row.expected


@rows(RESTARTS, WORK, REMOVALS)
def test_steps(row):
    assert steps_of(row.plan()) == row.expected


@rows(FAILURES)
def test_one_container_fails(row):
    with pytest.raises(ContainerError, match=row.expected):
        row.plan()


@rows(REFUSALS)
def test_the_task_is_refused(row):
    with pytest.raises(BerthError, match=row.expected) as raised:
        row.plan()
    assert not isinstance(raised.value, ContainerError)


@rows(WARNINGS)
def test_warnings(row):
    (warning,) = row.plan().warnings
    assert row.expected in warning


def test_only_a_finished_container_is_compared_with_its_source():
    unfinished = stopped(record=Record(created=True, phase=CONFIGURING))
    assert Row({"backing_store": "lvm"}, unfinished, "").plan().warnings == ()


@pytest.mark.parametrize(
    ("task", "resumes"),
    [
        ({"clone_name": "b"}, True),
        ({**GONE, **ARCHIVE}, True),
        ({**GONE, "clone_name": "b"}, True),
        ({"clone_name": "b", "state": "stopped"}, False),
        (GONE, False),
    ],
)
def test_a_stop_is_a_pause_if_the_container_must_outlive_a_failure(task, resumes):
    assert Row(task, running(), "").plan().steps[0].resume == ("running" if resumes else "")


@rows(MISSING)
def test_what_the_host_lacks(row):
    (missing,) = row.plan().missing
    assert row.expected in missing


def test_a_deferred_restart_is_noted_and_a_real_one_can_be_undone():
    deferred, done = RESTARTS["not with defer"].plan(), RESTARTS["a raw key"].plan()
    assert (deferred.restart_required, done.restart_required) == (True, False)
    assert (deferred.settings.record.stale_instance, deferred.settings.record.loaded_config) == (
        "this run",
        config().text,
    )
    assert (done.previous.text, done.restarts_for_a_change) == (config().text, True)
    assert PAIRS["running to restarted"].plan().previous is None


@pytest.mark.parametrize(
    ("rootfs", "record", "doomed", "managed"),
    [
        ("dir:/lxc/a/rootfs", Record(), ["/lxc/a", "/lxc/a/rootfs"], ""),
        ("dir:/srv/root", Record(), ["/lxc/a"], "0"),
        ("dir:/srv/root", Record(storage="/srv/root"), ["/lxc/a", "/srv/root"], ""),
        ("overlay:/lxc/b/rootfs:/lxc/a/delta", Record(), ["/lxc/a", "/lxc/a/delta"], ""),
        ("loop:/srv/disk.img", Record(), ["/lxc/a"], "0"),
        ("lvm:/dev/vg/a", Record(), ["/dev/vg/a", "/lxc/a"], ""),
        ("lvm:/dev/vg/data", Record(), ["/lxc/a"], "0"),
        ("zfs:tank/lxc/a", Record(), ["/lxc/a"], ""),
    ],
)
def test_a_removal_takes_only_storage_that_is_its_own(rootfs, record, doomed, managed):
    (step,) = Row(GONE, stopped(f"lxc.rootfs.path = {rootfs}", EPHEMERAL, record=record), "").plan().steps
    assert sorted(each.path for each in step.scope.to_delete) == doomed
    assert (step.config.get("lxc.rootfs.managed"), step.config.get("lxc.ephemeral")) == (managed, "")


def test_a_removal_leaves_files_that_are_not_its_own():
    (leftovers,) = Row(GONE, absent(unit=Unit("text"), files=frozenset({"data"})), "").plan().steps
    (unmanaged,) = Row(GONE, stopped("lxc.rootfs.managed = 0"), "").plan().steps
    assert (leftovers.scope.to_delete, unmanaged.keeps_files) == ((), True)


def test_a_clone_inherits_nothing_that_would_collide():
    original = stopped(ADDRESS, "lxc.start.auto = 1", "lxc.tty.max = 3", name="b")
    base = Row({"clone_from": "b"}, absent(), "", original=original).plan().steps[0].base
    assert {key for key, _value in original.config.entries} - {key for key, _value in base.entries} == {
        "lxc.rootfs.path",
        "lxc.net.0.hwaddr",
        "lxc.net.0.ipv4.address",
        "lxc.start.auto",
    }


@pytest.mark.parametrize(
    ("line", "in_the_clone"),
    [
        ("lxc.hook.stop = /lxc/b/hook now", "/lxc/a/hook now"),
        ("lxc.mount.entry = /lxc/b/data data none bind 0 0", "/lxc/b/data data none bind 0 0"),
        ("lxc.mount.entry = /lxc/b/rootfs/x y none bind 0 0", "/lxc/a/rootfs/x y none bind 0 0"),
        ("lxc.mount.entry = overlay y overlay upperdir=/lxc/b/up 0 0", "overlay y overlay upperdir=/lxc/a/up 0 0"),
    ],
)
def test_a_clone_gets_its_own_files_and_shares_the_sources_of_mounts(line, in_the_clone):
    base = Row({"clone_from": "b"}, absent(), "", original=stopped(line, name="b")).plan().steps[0].base
    assert base.get(line.split()[0]) == in_the_clone


def test_planning_does_no_input_or_output(monkeypatch):
    everything = [
        row
        for table in (PAIRS, RESTARTS, WORK, REMOVALS, FAILURES, REFUSALS, MISSING, WARNINGS)
        for row in table.values()
    ]

    def outcome(row):
        try:
            plan = row.plan()
        except BerthError as error:
            return str(error)
        return steps_of(plan), plan.settings and plan.settings.config.text

    def forbidden(*arguments, **_options):
        raise AssertionError(f"the planner asked the host about {arguments}")

    with monkeypatch.context() as patch:
        for name in [
            "open",
            "stat",
            "lstat",
            "listdir",
            "scandir",
            "readlink",
            "access",
            "urandom",
            "geteuid",
            "getegid",
            "getpid",
            "sysconf",
        ]:
            patch.setattr(os, name, forbidden)
        patch.setattr(builtins, "open", forbidden)
        patch.setattr(subprocess, "Popen", forbidden)
        sealed = [outcome(row) for row in everything]
    assert sealed == [outcome(row) for row in everything]


@pytest.mark.parametrize(
    ("existing", "made", "staging"), [(set(), "/srv", ""), ({"/srv"}, "/srv/.berth-a", "/srv/.berth-a")]
)
def test_a_directory_is_its_own_only_if_it_is_made_for_it(existing, made, staging):
    step = Row({**BUSYBOX, "directory": "/srv"}, absent(), "", existing=existing).plan().steps[0]
    assert (step.record.storage, step.staging) == (made, staging)
