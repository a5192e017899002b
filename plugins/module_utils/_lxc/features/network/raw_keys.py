"""Checks the network keys of `container_config` against the `network` option and the existing config."""

from __future__ import annotations

from typing import Iterator

from ..raw_config import Edits
from .nics import NIC_KEY, Nics, interface_names
from .options import Network


def overruled_field(nics: Nics, network: Network) -> str:
    """The first field of the option that the devices do not have; empty if they have all."""
    by_name = {name: nics[index] for index, name in interface_names(nics).items()}
    for name, fields in network.items():
        if (fields is None) != (name not in by_name) and (fields or {}).get("type") not in (("empty",), ("none",)):
            return name
        for field, values in (fields or {}).items() if name in by_name else ():
            found = {value.lower() for value in by_name[name].get(field, ())}
            drawn = field == "hwaddr" and "x" in "".join(values or ("x",)).lower()
            if not drawn and not ({value.lower() for value in values} <= found if values else not found):
                return f"{name}.{field}"
    return ""


def unlisted_addresses(nics: Nics, network: Network, edits: Edits) -> Iterator[str]:
    """Warns of each old address that remains because a list of lines only adds."""
    named = {value for fields in network.values() for values in (fields or {}).values() for value in values}
    for key, edit in edits.items():
        match = NIC_KEY.fullmatch(key)
        if match and key.endswith(".address") and not edit.replaces:
            for value in nics.get(int(match.group(1)), {}).get(match.group(2), ()):
                if value not in (*edit.values, *named):
                    yield (
                        f"the address {value} remains, though the task omits it: a list of lines only adds; "
                        f"to remove it, write container_config as a mapping, such as {{{key}: {edit.values[0]}}}"
                    )
