"""Made-up containers and hosts for the tables of the LXC planner. Nothing here looks at this machine."""

from collections import defaultdict
from dataclasses import replace

from ansible_collections.berth.containers.plugins.module_utils._cgroups.limit_files import V2_FILES, CgroupSupport
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.mounts import Mount
from ansible_collections.berth.containers.plugins.module_utils._host.paths import FileId
from ansible_collections.berth.containers.plugins.module_utils._host.places import Place
from ansible_collections.berth.containers.plugins.module_utils._lxc import model, plan_facts
from ansible_collections.berth.containers.plugins.module_utils._lxc.boot_order import BootOrder
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.devices import DeviceNode
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.exclusive import ExclusiveFacts
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.mounts import MOUNTS, SourceState
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.addresses import ADDRESS
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.ports import PORT
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.registry import FEATURES
from ansible_collections.berth.containers.plugins.module_utils._lxc.host_facts import HostFacts
from ansible_collections.berth.containers.plugins.module_utils._lxc.ids import HostIds, IdSpace, Span
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Instance, Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.facts import (
    may_delete,
    named_paths,
    needed_paths,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.layers import merged_options
from ansible_collections.berth.containers.plugins.module_utils._lxc.options.wanted import parse_containers
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import CREATING, Record
from ansible_collections.berth.containers.plugins.module_utils._network.exposure import HostRules, Interfaces
from ansible_collections.berth.containers.plugins.module_utils._network.port_findings import PortUsers
from ansible_collections.berth.containers.plugins.module_utils._network.ports import parse_port
from ansible_collections.berth.containers.plugins.module_utils._network.rulesets import Rulesets

NIC = "lxc.net.0.type = veth\nlxc.net.0.link = lxcbr0\nlxc.net.0.flags = up\n"
INCLUDES = {
    "/share/common.conf": [("lxc.cap.drop", "sys_module"), ("lxc.seccomp.profile", "/share/common.seccomp")],
    "/share/nesting.conf": [("lxc.apparmor.profile", "nesting")],
    "/share/data.conf": [("lxc.mount.entry", "/srv n none bind 0 0"), ("lxc.tty.max", "4")],
}
NODES = {
    "/dev/net/tun": DeviceNode("c 10:200"),
    "/dev/fuse": DeviceNode("c 10:229"),
    "/dev/kvm": DeviceNode("c 10:232", 0o660, 0, 104),
    "/dev/dri": DeviceNode(""),
}
HOST = HostFacts(
    uid=0,
    gid=0,
    predicting=False,
    lxc_missing="",
    default_path="/lxc",
    has_systemd=True,
    cgroups=CgroupSupport(True, frozenset(V2_FILES), "0-1"),
    ids=HostIds(IdSpace((Span(100000),)), IdSpace((Span(100000),))),
    links=("lo", "lxcbr0"),
    bridges=("lxcbr0",),
)


def location(name="a"):
    return Location(name, "/lxc", "/lxc")


def config(*lines, name="a"):
    text = f"lxc.rootfs.path = dir:/lxc/{name}/rootfs\n{NIC}lxc.net.0.hwaddr = 00:16:3e:00:00:{ord(name[0]):02x}\n"
    return LxcConfig.parse(text + "".join(f"{line}\n" for line in lines), INCLUDES)


def absent(name="a", **fields):
    return model.Actual(location(name), **fields)


def stopped(*lines, name="a", **fields):
    usual = {"config": config(*lines, name=name), "record": Record(created=True), "files": frozenset({"config"})}
    return model.Actual(location(name), **{**usual, "state": "stopped", **fields})


def running(*lines, name="a", **fields):
    instance = Instance(location(name), 10, 11, "this run")
    return stopped(*lines, name=name, **{"state": "running", "instance": instance, **fields})


def frozen(*lines, **fields):
    return running(*lines, state="frozen", **fields)


def half_made(*lines, storage="", **fields):
    return stopped(*lines, record=Record(created=True, phase=CREATING, storage=storage), **fields)


def place(path, real="", inner=""):
    """`real` is where symlinks lead, and `inner` where bind mounts do."""
    return Place(path, real or path, "8:1", inner or real or path, FileId(1, hash(inner or real or path)))


def mount(point, root="/"):
    return Mount("8:1", root, point, "ext4", "/dev/sda1", frozenset())


def user(name, path, **aliases):
    return plan_facts.User(location(name), place(path, **aliases), is_storage=False)


def claim_facts(*containers, own=(), listening=(), dhcp_pools=None):
    users = PortUsers(map(parse_port, listening), HostRules(Rulesets("", []), Interfaces(["eth0"], own, ()), None))
    return plan_facts.ClaimFacts(containers, own, {ADDRESS: dhcp_pools or {}, PORT: users})


def wanted_of(*entries):
    return parse_containers(merged_options({"containers": [{"name": "a", **entry} for entry in entries]}), "/lxc")


def facts_of(wanted, actual, *, host=None, places=(), clone=None, **parts):
    """What the observer would give. `parts` are fields of the facts of a creation or a removal."""
    aliases = {each.path: each for each in places}
    removed, unfinished = wanted.state == "absent", actual.record.phase == CREATING
    observed = {
        "mounts": {path: None if path == "/srv/new" else SourceState(True, 0, 0) for path in MOUNTS.needs(wanted)},
        "container_config": INCLUDES,
        "devices": defaultdict(lambda: None, NODES),
        "exclusive": ExclusiveFacts(parts.pop("baseline", ()), NODES),
        "nesting": parts.pop("apparmor", True),
        "start_order": parts.pop("boot_order", BootOrder()),
    }
    seed = ord(wanted.name[0])
    facts = plan_facts.Facts(
        HOST._replace(**(host or {})), seed, {each.name: observed.get(each.name) for each in FEATURES}
    )
    new = not removed and (unfinished or actual.state == "absent")
    needs = tuple(aliases.get(path) or place(path) for path in needed_paths(wanted, new=new))
    facts = replace(
        facts, directory=place(wanted.location.directory), needs=needs, archived=parts.pop("archived", None)
    )
    if new:
        facts = replace(facts, reads=tuple(map(place, wanted.source.files)))
        original = absent(wanted.source.clone_from) if wanted.source.clone_from else None
        usual = plan_facts.CreationFacts(
            LxcConfig.parse(NIC), None, original, programs={"rsync"}, templates=("busybox",)
        )
        facts = replace(
            facts, creation=usual._replace(**{key: parts.pop(key) for key in usual._fields if key in parts})
        )
    if may_delete(wanted, actual):
        named = {path: aliases.get(path) or place(path) for path in named_paths(actual)}
        usual = plan_facts.RemovalFacts(
            named[actual.location.directory], named, own=(named[actual.location.directory],)
        )
        facts = replace(facts, removal=usual._replace(**{key: parts.pop(key) for key in usual._fields if key in parts}))
    assert not parts, "this plan has no such facts"
    if wanted.clone:
        copy = clone or absent(wanted.clone.name)
        ids = {"ids": facts.creation.ids} if facts.creation else {}
        original = {"original": actual, **ids} if copy.state == "absent" else {}
        facts = replace(facts, clone=(copy, facts_of(wanted.clone, copy, host=host, **original)))
    return facts
