"""The network devices of a config: read as LXC builds them, and written back with the fewest changed lines."""

from __future__ import annotations

import re
from itertools import count
from typing import Dict, Tuple

from ...._formats.lxc_config import Line, LxcConfig, accumulates

Fields = Dict[str, Tuple[str, ...]]  # a sub-key of lxc.net.N -> its values; none removes it
Nics = Dict[int, Fields]

NIC_KEY = re.compile(r"lxc\.net\.(\d+)(?:\.(.+))?")


def is_network_key(key: str) -> bool:
    return key == "lxc.net" or NIC_KEY.fullmatch(key) is not None


def read_nics(config: LxcConfig) -> Nics:
    nics: Nics = {}
    for key, value in config.entries:
        if key == "lxc.net":
            nics.clear()
        match = NIC_KEY.fullmatch(key)
        if not match:
            continue
        index, field = int(match.group(1)), match.group(2)
        if field in (None, "type"):  # a type line resets the device's earlier settings
            nics.pop(index, None)
        if field and value:
            nic = nics.setdefault(index, {})
            nic[field] = (*nic.get(field, ()), value) if accumulates(key) else (value,)
        elif field:
            nics.get(index, {}).pop(field, None)
    return nics


def field_of(nic: Fields, field: str) -> str:
    return nic.get(field, ("",))[-1]


def is_device(nic: Fields) -> bool:
    return field_of(nic, "type") not in ("", "empty", "none")


def interface_names(nics: Nics) -> dict[int, str]:
    """Each device's name in the container. The kernel gives an unnamed device the first free ethN."""
    names: dict[int, str] = {}
    for index, nic in sorted(nics.items()):
        if is_device(nic):
            own = field_of(nic, "name") or (field_of(nic, "link") if field_of(nic, "type") == "phys" else "")
            names[index] = own or next(f"eth{n}" for n in count() if f"eth{n}" not in names.values())
    return names


def write_nics(config: LxcConfig, wanted: Nics) -> LxcConfig:
    current = read_nics(config)
    for index in sorted({*current, *wanted}):
        if current.get(index) != wanted.get(index):
            edited = _edit_in_place(config, index, current.get(index, {}), wanted.get(index, {}))
            config = edited if read_nics(edited).get(index) == wanted.get(index) else _rewrite(config, index, wanted)
    return config


def _belongs(line: Line, index: int) -> bool:
    match = NIC_KEY.fullmatch(line.key)
    return match is not None and int(match.group(1)) == index


def _type_first(fields: Fields) -> list[str]:
    return sorted(fields, key=lambda field: field != "type")


def _edit_in_place(config: LxcConfig, index: int, old: Fields, new: Fields) -> LxcConfig:
    for field in _type_first({**old, **new}):
        if old.get(field) != new.get(field):
            end = max((number + 1 for number, line in enumerate(config.lines) if _belongs(line, index)), default=None)
            config = config.replace(f"lxc.net.{index}.{field}", new.get(field, ()), at=end)
    return config


def _rewrite(config: LxcConfig, index: int, wanted: Nics) -> LxcConfig:
    """Defines the device again at the end of the config, after any include or later line that affects it."""
    config = config.without(lambda line: _belongs(line, index))
    if index in read_nics(config):
        config = config.add(f"lxc.net.{index}", [""])
    for field in _type_first(wanted.get(index, {})):
        config = config.add(f"lxc.net.{index}.{field}", wanted[index][field])
    return config
