"""Decides the id map of a container that a template or an image creates, and what the host must provide for the map."""

from __future__ import annotations

from typing import Iterator, NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..features.raw_config import RAW_CONFIG, Edits, with_edits
from ..host_facts import HostFacts
from ..ids import IDS_PER_CONTAINER, ISOLATED, KEY, SHARED, Extent, IdMap, choose_map
from ..model import Source, Wanted
from ..plan_facts import CreationFacts
from ..storage.kinds import storage_of
from .sharing import makes_overlay, overlay_obstacle

_PRIVILEGED = "set unprivileged: false"
_OPTIONS, _USER_XATTR = "lxc.rootfs.options", "userxattr"


class Mapped(NamedTuple):
    config: LxcConfig
    grants: tuple[Extent, ...] = ()  # what to add to root's subordinate ids


def raw_id_map(wanted: Wanted) -> Edits:
    return {key: edit for key, edit in RAW_CONFIG.wanted(wanted).items() if key == KEY}


def with_id_map(config: LxcConfig, wanted: Wanted, facts: CreationFacts, host: HostFacts) -> Mapped:
    """The config that the container starts from, with its id map: the files get their owners at creation."""
    source, raw = wanted.source, raw_id_map(wanted)
    if raw:
        config = with_edits(config, raw)
        if source.idmap or source.unprivileged not in (None, bool(config.values(KEY))):
            option = "idmap" if source.idmap else "unprivileged"
            raise BerthError(f"{option} and the lxc.idmap of container_config contradict each other; set only one")
    if source.unprivileged is False:
        return Mapped(IdMap().written_to(config))
    if source.idmap and source.base_config and config.values(KEY):
        raise BerthError(f"idmap and the lxc.idmap of {source.base_config} contradict each other; set only one")
    stays_privileged = (raw or source.base_config) and not (source.unprivileged or host.uid)
    if stays_privileged or (config.values(KEY) and not source.idmap):
        return Mapped(config)
    if host.uid:
        return Mapped(host.ids.shared.written_to(config))
    id_map = facts.ids.isolated if source.idmap == ISOLATED else choose_map(SHARED, host.ids)
    return Mapped(id_map.written_to(config), grants_for(id_map, host))


def fills_with_map(source: Source, facts: CreationFacts) -> bool:
    """Whether the container's own root can run the template or unpack the image."""
    if source.template == "none":
        return True
    if facts.ids.has_private_input or facts.ids.image_map:
        return False
    return not source.template or facts.ids.template_takes_map


def grants_for(id_map: IdMap, host: HostFacts) -> tuple[Extent, ...]:
    """The shared range comes first, or an isolated range would become root's first range and so be shared."""
    return tuple(dict.fromkeys((*host.ids.lacking(choose_map(SHARED, host.ids)), *host.ids.lacking(id_map))))


def with_overlay_marks(base: LxcConfig, source: Source, facts: CreationFacts) -> LxcConfig:
    """In a user namespace an overlay needs userxattr, or a directory that was deleted cannot be created again."""
    options = [option for option in base.get(_OPTIONS).split(",") if option]
    # The option can come with an overlay's config. A volume would reject it, and so would an old LXC.
    if not (_is_overlay(source, facts) and facts.ids.overlay_has_userxattr):
        kept = [option for option in options if option != _USER_XATTR]
    else:
        kept = [*options, _USER_XATTR] if base.values(KEY) and _USER_XATTR not in options else options
    return base if kept == options else base.assign(_OPTIONS, [",".join(kept)] if kept else [])


def obstacles(source: Source, base: LxcConfig, facts: CreationFacts, host: HostFacts) -> Iterator[str]:
    """Why the container could not run unprivileged on this host."""
    id_map, ids = IdMap.of(base), facts.ids
    if host.uid and not id_map and not source.clone_from:
        yield (
            f"this user has no range of {IDS_PER_CONTAINER} ids in /etc/subuid and /etc/subgid; the role lxc_host adds "
            "a range for each of lxc_host_unprivileged_users"
        )
    if id_map and _is_overlay(source, facts) and not ids.mounts_overlays:
        yield overlay_obstacle(source, host)
    if not id_map or host.uid:
        return
    other_fix = "" if source.is_copy else f", or {_PRIVILEGED}"
    if not ids.has_user_namespaces:
        yield f"this host allows no user namespaces; raise the sysctl user.max_user_namespaces{other_fix}"
    root = id_map.on_host("u", 0), id_map.on_host("g", 0)
    for directory in (each for each in ids.parents if not each.lets_through(*root)):
        yield (
            f"the root of an unprivileged container cannot pass through {directory.path}; "
            f"run chmod o+x {directory.path}{other_fix}"
        )
    if source.template == "none" and ids.system_owner is not None and id_map.inside("u", ids.system_owner) is None:
        yield (
            f"the system in {source.storage.directory} belongs to the id {ids.system_owner}, which an unprivileged "
            f"container would lack, and template: none changes no files; {_PRIVILEGED}, or name the system's lxc.idmap "
            "in container_config"
        )


def _is_overlay(source: Source, facts: CreationFacts) -> bool:
    if not (source.snapshot and source.is_copy):
        return source.storage.kind == "overlay"
    if source.clone_snapshot:
        return True
    original = facts.original.config if facts.original else None
    return original is not None and (makes_overlay(source, original) or bool(storage_of(original).lower_layers))
