"""Reads what `HostRules` needs beside the rules: the host's interfaces, and the elements of named sets."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import Any, Sequence

from .._host.commands import output_of, run
from .exposure import HostRules, Interfaces
from .rulesets import NFT, Rulesets, read_legacy_chains
from .settings import Bridge


def read_host_rules(rulesets: Rulesets, bridges: Sequence[Bridge]) -> HostRules:
    read_set = lru_cache(maxsize=None)(_read_set)
    rulesets = rulesets._replace(chains=[*rulesets.chains, *read_legacy_chains()])
    return HostRules(rulesets, _interfaces(bridges), lambda chain, name: read_set(chain.tool, chain.table, name))


def _interfaces(bridges: Sequence[Bridge]) -> Interfaces:
    # A packet from a port of a bridge or bond arrives on the bridge or bond.
    listed = json.loads(output_of(["ip", "-json", "address"]))
    links = sorted(each["ifname"] for each in listed if "master" not in each and each["ifname"] != "lo")
    addresses = {info["local"] for each in listed for info in each["addr_info"] if info["family"] == "inet"}
    public = sorted(address for address in addresses if not address.startswith("127."))
    return Interfaces(links, public, {bridge.name for bridge in bridges})


def _read_set(tool: str, table: str, name: str) -> Sequence[Any]:
    if tool != NFT:
        return re.findall(r"^add \S+ (\S+)", output_of(["ipset", "save", name]), re.MULTILINE)
    done = run(["nft", "--json", "list", "set", *table.split(), name])
    listed = output_of(["nft", "--json", "list", "map", *table.split(), name]) if done.rc else done.stdout
    found = (entry.get("set") or entry.get("map") or {} for entry in json.loads(listed)["nftables"])
    return [element for each in found for element in each.get("elem", ())]
