"""Whether a container is privileged, what an unprivileged container cannot do, and the claim on an isolated range."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Mapping, NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.findings import Finding
from ..host_facts import HostFacts
from ..ids import ISOLATED, KEY, SHARED, IdMap
from ..model import Actual, How, Settings, Wanted
from ..mount_entries import KEY as MOUNT_KEY
from ..plan_facts import Facts
from ..storage.base import Storage
from ..storage.kinds import storage_of
from .base import Claim, ClaimKind, Feature, Part, own_settings
from .nesting import nests
from .raw_config import RAW_CONFIG

_BUSYBOX_LIBS = ("/lib lib none ro,bind 0 0", "/usr/lib usr/lib none ro,bind 0 0")  # as that template writes them
# The kernel mounts none of these in a user namespace.
_HOST_ONLY_FILE_SYSTEMS = frozenset(
    ("ext2", "ext3", "ext4", "xfs", "btrfs", "vfat", "ntfs", "iso9660", "squashfs", "nfs", "nfs4", "cifs", "devtmpfs")
)


class Ids(NamedTuple):
    id_map: IdMap
    isolated: bool

    def __str__(self) -> str:
        return ", ".join(dict.fromkeys(str(extent.span) for extent in self.id_map.extents))


class RangeClaims(ClaimKind[Ids]):
    """Containers may share ids, unless one of the containers is isolated."""

    noun = "id range"

    def overlaps(self, one: Ids, other: Ids) -> bool:
        return (one.isolated or other.isolated) and one.id_map.overlaps(other.id_map)

    def lock_name(self, value: Ids) -> str:
        return f"the {self.noun} {value}"

    def in_use(self, actual: Actual) -> Iterable[Ids]:
        """Sharing the usual range is no claim, so that such containers need no lock."""
        return [Ids(IdMap.of(actual.config), isolated=False)] if actual.config else []


RANGE = RangeClaims()


class Privilege(Feature[None]):
    options = {}  # `unprivileged` and `idmap` are options of the source
    # The files of a snapshot from before a conversion are shifted to today's ids.
    carried_fields = {"isolated": frozenset(How) - {How.REVERT}}
    carried_keys = {r"lxc\.idmap": frozenset(How) - {How.REVERT}}

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        config = settings.config
        gets_ids = actual.new or (actual.config is not None and not actual.config.values(KEY))  # or is converted
        return settings.with_config(with_bindable_lib(config, storage_of(config))) if gets_ids else settings

    def check_settings(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> None:
        """Checks a new container that is unprivileged, but not by a file or a key that the user wrote."""
        source, first = wanted.source, actual.config
        by_hand = source.is_copy or source.base_config or KEY in RAW_CONFIG.wanted(wanted)
        if by_hand or facts.host.uid or not (actual.new and first and first.values(KEY)):
            return
        if settings.config.values(KEY) != first.values(KEY):
            raise BerthError("an include in container_config sets lxc.idmap too late; set the key in container_config")
        for need in needs_of_privilege(settings.config):
            raise BerthError(f"an unprivileged container cannot {need}; set unprivileged: false")

    def claims(self, actual: Actual, wanted: Wanted | None) -> list[Claim]:
        id_map = IdMap.of(actual.config) if actual.config else IdMap()
        by_hand = wanted and actual.new and (wanted.source.base_config or KEY in RAW_CONFIG.wanted(wanted))
        isolated = actual.record.isolated
        return [Claim(RANGE, Ids(id_map, isolated))] if id_map and (isolated or by_hand) else []

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        id_map = IdMap.of(actual.config) if actual.config else IdMap()
        mode = ISOLATED if actual.record.isolated else SHARED if id_map == host.ids.shared else "custom"
        return {"unprivileged": bool(id_map), "idmap": mode if id_map else ""}

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        mode = self.describe(actual, host)["idmap"]
        if mode in (SHARED, ISOLATED):
            yield Part({"idmap": mode}, own_settings(config, KEY))
        elif mode:  # null, because an idmap in the defaults would contradict the raw keys
            yield Part({"unprivileged": True, "idmap": None})
        else:
            yield Part({"unprivileged": False})

    def problems(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Finding]:
        if config.values(KEY):
            return
        name, convert = actual.location.name, "set unprivileged: true and convert: true"
        yield Finding("privileged", name, "the container is privileged: its root is the host's root", convert)
        if nests(config):
            reason = "the container is privileged and allows nesting, so its root can get out onto the host"
            yield Finding("privileged_nesting", name, reason, f"{convert}, or nesting: false")


PRIVILEGE = Privilege()


def with_bindable_lib(config: LxcConfig, storage: Storage | type[Storage]) -> LxcConfig:
    """LXC mounts a volume below /usr/lib before it enters the user namespace. Only rbind can then bind /lib."""
    if not ((storage.sized or storage.is_volume) and config.values(KEY)):
        return config
    return config.with_lines(
        line.changed(MOUNT_KEY, line.value.replace("bind", "rbind")) if line.value in _BUSYBOX_LIBS else line
        for line in config.lines
    )


def needs_of_privilege(config: LxcConfig) -> Iterator[str]:
    for key, _value in config.entries:
        if key.startswith("lxc.net.") and key.endswith(".type") and config.get(key) == "none":
            yield f"share the host's network ({key} = none)"
    for key in ("lxc.namespace.share.net", "lxc.namespace.share.pid"):
        if config.get(key) and not config.get("lxc.namespace.share.user"):
            yield f"join a namespace of another user namespace ({key})"
    for kept in {"net", "pid", "user"}.intersection(config.get("lxc.namespace.keep").split()):
        yield f"keep the host's {kept} namespace (lxc.namespace.keep)"
    for row in (row for row in map(str.split, config.values(MOUNT_KEY)) if len(row) > 3):
        if row[2] in _HOST_ONLY_FILE_SYSTEMS and not {"bind", "rbind"}.intersection(row[3].split(",")):
            yield f"mount the {row[2]} file system {row[0]} unless the host mounts it and mounts names the directory"
