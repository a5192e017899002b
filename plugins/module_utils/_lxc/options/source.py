"""What a new container is made from, and on which storage."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from typing import Any, Mapping

from ..._host.errors import BerthError
from ..._host.quantities import parse_duration, parse_size
from ..values import absolute_path, container_name, one_line

_MEGABYTE = 1024 * 1024


@dataclass(frozen=True)
class Source:
    template: str = ""
    template_options: tuple[str, ...] = ()
    image: str = ""
    clone_from: str = ""
    snapshot: bool = False
    base_config: str = ""  # a path; LXC's default.conf if empty
    store: str = ""  # LXC's choice if empty
    store_options: tuple[str, ...] = ()  # as lxc-create takes them
    size: str = ""  # only if the task gives one
    volume: str = ""  # the logical volume that lxc-create will make
    directory: str = ""
    unprivileged: bool | None = None
    log_level: str = ""  # no log if empty
    timeout: float = 1800


def parse_source(options: Mapping[str, Any], name: str) -> Source:
    store = options.get("backing_store", "lvm" if "vg_name" in options else "").replace("overlayfs", "overlay")
    size = _size(options["fs_size"]) if "fs_size" in options and store in ("lvm", "loop", "") else ""
    paths = {key: absolute_path(options[key], option=key) for key in ("image", "config", "directory") if key in options}
    cloned = "clone_from" in options
    if "directory" in paths and (cloned or store not in ("", "dir")):
        raise BerthError("directory goes only with backing_store: dir and a template or an image")
    if cloned and options["clone_from"] == name:
        raise BerthError("clone_from names the container itself")
    group, volume = options.get("vg_name", "lxc"), options.get("lv_name", name)
    flags = {
        "lvm": {"--vgname": group, "--lvname": volume, "--thinpool": options.get("thinpool")},
        "zfs": {"--zfsroot": options.get("zfs_root")},
    }.get(store, {})
    if store in ("lvm", "loop"):
        flags.update({"--fstype": options.get("fs_type", "ext4"), "--fssize": size or "5G"})
    return Source(
        template=one_line(options.get("template", ""), option="template"),
        template_options=_template_options(options.get("template_options", ())),
        image=paths.get("image", ""),
        clone_from=container_name(options["clone_from"], option="clone_from") if cloned else "",
        snapshot=options.get("snapshot", False) or store == "overlay",
        base_config=paths.get("config", ""),
        store=store,
        store_options=tuple(f"{key}={one_line(value, option=key)}" for key, value in flags.items() if value),
        size=size,
        volume=f"/dev/{group}/{volume}" if store == "lvm" and not cloned else "",
        directory=paths.get("directory", ""),
        unprivileged=options.get("unprivileged"),
        log_level=options.get("container_log_level", "INFO").upper() if options.get("container_log") else "",
        timeout=parse_duration(options.get("create_timeout", "30m"), option="create_timeout"),
    )


def _size(value: object) -> str:
    size = parse_size(value, option="fs_size")
    if size < _MEGABYTE:
        raise BerthError(f"fs_size: {value} is only {size} bytes; add a unit, as in 500M or 5G")
    return f"{-(-size // _MEGABYTE)}M"


def _template_options(given: object) -> tuple[str, ...]:
    words: list[object] = []
    if isinstance(given, dict):
        for key, value in given.items():
            option = key if str(key).startswith("-") else f"--{key}"
            for item in value if isinstance(value, list) else [value]:
                words += [option] if item is True else [] if item is None or item is False else [option, item]
    elif isinstance(given, (list, tuple)):
        words = list(given)
    else:
        try:
            words = list(shlex.split(str(given)))
        except ValueError as error:
            raise BerthError(f"template_options cannot be split into words: {error}") from None
    # LXC copies them into the config's header.
    return tuple(one_line(word, option="template_options") for word in words)
