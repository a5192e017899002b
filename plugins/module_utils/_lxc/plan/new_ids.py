"""Decides which id map a container with existing files gets: at a conversion, a restore, a clone or a move."""

from __future__ import annotations

from typing import NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..errors import ContainerError
from ..host_facts import HostFacts
from ..ids import KEY, SHARED, Extent, HostIds, IdMap, choose_map
from ..model import Source
from ..mount_entries import KEY as MOUNT_KEY
from ..mount_entries import SHIFTED, MountEntry, without_option
from ..plan_facts import ArrivalFacts
from ..steps import GrantIds
from .privilege import grants_for

_USERNS = "userns.conf"


class NewIds(NamedTuple):
    id_map: IdMap
    isolated: bool = False
    grants: tuple[Extent, ...] = ()  # what to add to root's subordinate ids

    @property
    def granting(self) -> GrantIds:
        return GrantIds(self.grants, self.id_map if self.isolated else IdMap())


def named_ids(source: Source, reserved: IdMap, host: HostFacts) -> NewIds:
    """What the task's options ask for. `reserved` is the container's own range, if it is to be isolated."""
    if source.unprivileged is False:
        return NewIds(IdMap())
    id_map = reserved or choose_map(SHARED, host.ids)
    return NewIds(id_map, bool(reserved), grants_for(id_map, host))


def arrival_ids(source: Source, old: IdMap, facts: ArrivalFacts, host: HostFacts) -> NewIds:
    """The ids of a copy. It keeps its own unless the task names others, or this host cannot let it have them."""
    if source.idmap or source.unprivileged not in (None, bool(old)):
        return named_ids(source, facts.isolated, host)
    # A map that was written by hand passes certain ids through, which no other range would do.
    is_one_range = sorted((extent.kind, extent.inside) for extent in old.extents) == [("g", 0), ("u", 0)]
    is_ungranted = not (source.clone_from or host.ids.grants(old))  # a clone is no worse off than its source
    if is_one_range and (facts.isolated or facts.is_reserved or is_ungranted):
        return named_ids(source, facts.isolated, host)
    return NewIds(old, bool(facts.isolated))


def missing_ids(id_map: IdMap, ids: HostIds) -> list[str]:
    """What root lacks in /etc/subuid and /etc/subgid to start a container that keeps this map."""
    return [
        f"the container's files have ids that this host does not grant; add root:{first}:{length} to /etc/sub{kind}id"
        for kind, _inside, first, length in ids.lacking(id_map)
    ]


def with_ids(config: LxcConfig, id_map: IdMap) -> LxcConfig:
    """The config with this map. A privileged container loses what is safe or possible only in a user namespace."""
    if id_map == IdMap.of(config):
        return config
    if id_map:
        edited = config.replace(KEY, id_map.values)
        return edited if IdMap.of(edited) == id_map else id_map.written_to(config)
    # userns.conf clears the device rules and the dropped capabilities.
    config = id_map.written_to(config).without(lambda line: line.key == "lxc.include" and line.value.endswith(_USERNS))
    for path in (path for path in config.values("lxc.include") if path.endswith(_USERNS)):
        raise ContainerError(
            f"{config.origin('lxc.include', path)} includes {path}, which would leave a privileged container without "
            "device rules; remove that include first"
        )
    return config.with_lines(
        line.changed(MOUNT_KEY, without_option(line.value, SHIFTED))
        if line.key == MOUNT_KEY and MountEntry.parse(line.value).is_shifted
        else line
        for line in config.lines
    )
