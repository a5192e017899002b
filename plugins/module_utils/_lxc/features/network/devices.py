"""Decides a container's network devices."""

from __future__ import annotations

import re
from itertools import count
from typing import Callable, Collection

from ...._host.errors import BerthError
from ..raw_config import Edits
from .nics import NIC_KEY, Fields, Nics, field_of, interface_names, is_device
from .options import Network
from .statics import static_addresses, with_broadcast

MAC_PATTERN = "00:16:3e:xx:xx:xx"
_IPV4 = "ipv4.address"
_FALLBACK: Network = {"eth0": {}}


def plan_nics(
    current: Nics,
    network: Network,
    edits: Edits,
    *,
    new: bool,
    chosen: bool = False,
    links: Collection[str],
    bridge: str | None,
    random_digit: Callable[[], str],
) -> Nics:
    """The devices as the task wants them. `edits` are the raw keys; `bridge` is the default link.

    `chosen` says that a new container's devices come from a file or a container that the task names. Unlike LXC's
    defaults, they are not overruled.
    """
    nics = {index: dict(nic) for index, nic in current.items()}
    for nic in filter(is_device, nics.values()) if new else ():
        nic.setdefault("flags", ("up",))
    if new and not (chosen and current):
        _replace_missing_links(nics, links, bridge)
        offline = not any(is_device(nic) or field_of(nic, "type") == "none" for nic in nics.values())
        if offline and bridge and not network and not edits:
            network = _FALLBACK
    _apply_network(nics, network, bridge)
    _apply_edits(nics, edits)
    for index, nic in nics.items():
        old, name = current.get(index, {}), interface_names(nics).get(index, "")
        _keep_broadcasts(nic, old)
        _complete_mac(nic, old, new=new, random_digit=random_digit)
        if (new or nic != old) and _IPV4 in nic:
            nic[_IPV4] = tuple(map(with_broadcast, nic[_IPV4]))
        if nic != current.get(index):
            for family in ("ipv4", "ipv6"):
                is_dropped = f"{family}.address" in old and f"{family}.address" not in nic
                if is_dropped and not is_named(f"{family}.gateway", index, name, network, edits):
                    nic.pop(f"{family}.gateway", None)
            _complete_addresses(
                nic, name, named="flags" in (network.get(name) or ()) or f"lxc.net.{index}.flags" in edits
            )
    if current and not nics:
        nics[0] = {"type": ("empty",)}
    return nics


def is_named(field: str, index: int, name: str, network: Network, edits: Edits) -> bool:
    """Whether the task decides this field of a device. Raw keys that define the device anew decide every field."""
    keys = (f"lxc.net.{index}.{field}", f"lxc.net.{index}", "lxc.net")
    return field in (network.get(name) or ()) or any(key in edits for key in keys)


def missing_links(nics: Nics, links: Collection[str], switches: Collection[str]) -> list[str]:
    """Why devices cannot come up on this host."""
    problems = []
    for index, name in interface_names(nics).items():
        kind, link = field_of(nics[index], "type"), field_of(nics[index], "link")
        # The host no longer sees a physical device that a running container has.
        if link and link not in links and kind != "phys":
            problems.append(f"the {'bridge' if kind == 'veth' else 'host interface'} {link!r} of {name} does not exist")
        elif link and kind == "veth" and link not in switches and field_of(nics[index], "veth.mode") != "router":
            problems.append(f"the link {link!r} of {name} is not a bridge")
    return problems


def _replace_missing_links(nics: Nics, links: Collection[str], bridge: str | None) -> None:
    """Replaces a bridge that LXC's defaults name and this host does not have."""
    for index, nic in list(nics.items()):
        if field_of(nic, "type") == "veth" and "link" in nic and field_of(nic, "link") not in links:
            if bridge:
                nic["link"] = (bridge,)
            else:
                del nics[index]


def _apply_network(nics: Nics, network: Network, bridge: str | None) -> None:
    names = interface_names(nics)
    for name, fields in network.items():
        index = next((index for index, known in names.items() if known == name), None)
        if fields is None:
            nics.pop(-1 if index is None else index, None)
            continue
        if index is None:
            for placeholder in [index for index, nic in nics.items() if not is_device(nic)]:
                del nics[placeholder]
            index = next(free for free in count() if free not in nics and free not in names)
            nics[index] = {"type": ("veth",), "flags": ("up",), "name": (name,)}
        nics[index] = _with_fields(nics[index], fields, name, bridge, added=index not in names)
    # An unnamed device would inherit the name of an earlier device that was removed.
    for index, name in interface_names(nics).items():
        if names.get(index, name) != name:
            nics[index]["name"] = (names[index],)


def _with_fields(nic: Fields, fields: Fields, name: str, bridge: str | None, *, added: bool) -> Fields:
    old_type = field_of(nic, "type")
    if fields.get("type", (old_type,)) != (old_type,):
        nic = {field: values for field, values in nic.items() if not field.startswith(f"{old_type}.")}
    merged = {field: values for field, values in {**nic, **fields}.items() if values}
    if "type" not in merged:
        raise BerthError(f"network.{name}.type cannot be removed; use disable: true")
    if not is_device(merged):
        return {"type": merged["type"]}
    fresh = added or merged["type"] != (old_type,)
    if fresh and "link" not in merged and "link" not in fields and "veth.mode" not in merged:
        if field_of(merged, "type") != "veth" or not bridge:
            raise BerthError(
                f"network.{name} needs a link: the host has no lxcbr*, br0 or single bridge to use as the default"
            )
        merged["link"] = (bridge,)
    return merged


def _apply_edits(nics: Nics, edits: Edits) -> None:
    for key, edit in edits.items():
        match = NIC_KEY.fullmatch(key)
        if not match:
            nics.clear()
            continue
        index, field = int(match.group(1)), match.group(2)
        if not field:
            nics.pop(index, None)
            continue
        nic = nics.setdefault(index, {})
        kept = () if edit.replaces else nic.get(field, ())
        # An address that the edit gives with a broadcast address takes the place of the same address without.
        completed = {value.partition(" ")[0] for value in edit.values if field == _IPV4 and " " in value}
        kept = tuple(value for value in kept if value not in completed)
        nic[field] = kept + tuple(value for value in edit.values if not {value, with_broadcast(value)} & set(kept))
        if not nic[field]:
            del nic[field]
        if not nic:
            del nics[index]
    for index, nic in nics.items():
        if edits and "type" not in nic:
            raise BerthError(f"container_config: lxc.net.{index} has no type; set lxc.net.{index}.type")


def _keep_broadcasts(nic: Fields, old: Fields) -> None:
    """An address that the task names without a broadcast address is the same as the address with the usual one."""
    if _IPV4 in nic:
        spellings = ((value, with_broadcast(value)) for value in nic[_IPV4])
        nic[_IPV4] = tuple(full if full in old.get(_IPV4, ()) else value for value, full in spellings)


def _complete_addresses(nic: Fields, name: str, *, named: bool) -> None:
    """Brings a link with a static address up, unless the task has `named` its flags. Raises for a bad gateway."""
    for family in ("ipv4", "ipv6"):
        if static_addresses(nic, family) and not named:
            nic.setdefault("flags", ("up",))
        if f"{family}.gateway" in nic and f"{family}.address" not in nic:
            raise BerthError(
                f"{name} would have an {family} gateway but no static address, so LXC could not start the "
                "container; set an address, or set the gateway to null"
            )
        if f"{family}.gateway" in nic and named and "flags" not in nic:
            raise BerthError(
                f"{name} would have a gateway while it is down, so LXC could not start the container; set flags: up"
            )


def _complete_mac(nic: Fields, old: Fields, *, new: bool, random_digit: Callable[[], str]) -> None:
    """Gives the device a complete MAC address. Otherwise LXC would generate a new address at each start."""
    pattern, had = field_of(nic, "hwaddr").lower(), field_of(old, "hwaddr")
    # A device that the task does not change is left alone, or adding a MAC address would force a restart.
    if not (new or nic != old) or (not pattern and field_of(nic, "type") not in ("veth", "macvlan")):
        return
    pattern = pattern or MAC_PATTERN
    if re.fullmatch(pattern.replace("x", "[0-9a-f]"), had.lower()):
        nic["hwaddr"] = (had,)
    elif "x" in pattern:
        unicast = pattern[0] + pattern[1].replace("x", "2") + pattern[2:]
        nic["hwaddr"] = (re.sub("x", lambda _match: random_digit(), unicast),)
