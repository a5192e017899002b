"""Finishes what a template has created, so that the container boots unprivileged."""

from __future__ import annotations

import os

from ...._formats.lxc_config import LxcConfig
from ...._host.paths import encode
from ...ids import IdMap
from ...location import Location
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.directory import Directory
from ...storage.kinds import storage_of
from ...storage.views import TOP, view

_AUTO, _DROP = "lxc.mount.auto", "lxc.cap.drop"
_WRITABLE_SYS = (_AUTO, "sys:rw")


def without_userns_faults(config: LxcConfig) -> LxcConfig:
    """Overrides two settings of LXC's userns.conf, right after the include that brings them.

    With /sys writable, networkd waits for a udev that never runs. With every capability, some systemd units fail.
    """
    includes = [index for index, line in enumerate(config.lines) if line.key == "lxc.include"]
    faulty = [index for index in includes if _WRITABLE_SYS in config.entries_in(config.lines[index].value)]
    if not faulty:
        return config
    config = config.add(_DROP, ["sys_rawio sys_module"], at=faulty[-1] + 1)
    return config.add(_AUTO, ["", "cgroup:mixed proc:mixed sys:mixed"], at=faulty[-1] + 1)


def shifted(config: LxcConfig, old: IdMap, id_map: IdMap, location: Location, copier: Copier) -> LxcConfig:
    """Shifts the rootfs of a template that ran without an id map. Returns the config with the map."""
    from ...storage.shifting import Tree, shift  # compiled only for such a template

    storage = storage_of(config)
    shift(Tree(_filled_by_template(storage), old, id_map, own_dev=True), copier)
    # As LXC does for a container that has its map from the start.
    upper = [storage.owns, os.path.dirname(storage.owns)] if storage.lower_layers else []
    for path in (location.directory, *upper):
        os.chown(encode(path), *_root(id_map))
    return id_map.written_to(config)


def give_top_to_root(config: LxcConfig, copier: Copier) -> None:
    """LXC leaves the top of a new volume to the host's root, and not every template changes the owner."""
    storage = storage_of(config)
    if storage.sized or storage.is_volume:
        with view({"rootfs": storage}, copier, writable=["rootfs"]) as inside:
            uid, gid = _root(IdMap.of(config))
            inside.copier.must("chown", "--from=0", f"+{uid}:+{gid}", f"{TOP}/rootfs", purpose="set the rootfs's owner")


def _filled_by_template(storage: Storage) -> Storage:
    return Directory(storage.lower_layers[0]) if storage.lower_layers else storage


def _root(id_map: IdMap) -> tuple[int, int]:
    return id_map.on_host("u", 0) or 0, id_map.on_host("g", 0) or 0
