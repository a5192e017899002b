"""Allows the bridges' traffic in ufw, with ordinary ufw rules."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from .._host.commands import which
from .._host.files import read_text
from .settings import Bridge
from .steps import Command

_COMMENT = "berth.containers"
# How ufw stores a rule that names no address: whether it routes, its protocol, port, interfaces and comment.
_STORED = re.compile(
    r"^### tuple ### (route:)?\S+ (\S+) (\S+) 0\.0\.0\.0/0 any 0\.0\.0\.0/0 in_([^!\s]+)(?:!out_(\S+))?"
    r"(?: comment=(\w+))?$",
    re.MULTILINE,
)


def read_ufw() -> str | None:
    """ufw's stored rules; None unless ufw is enabled."""
    enabled = re.search(r"^ENABLED=\W?yes", read_text("/etc/ufw/ufw.conf") or "", re.MULTILINE | re.IGNORECASE)
    return (read_text("/etc/ufw/user.rules") or "") if enabled and which("ufw") else None


def plan_ufw(bridges: Sequence[Bridge], stored: str) -> Iterator[Command]:
    """Adds missing rules, and deletes our rules for removed bridges. The administrator's rules take precedence."""
    mark = _COMMENT.encode().hex()
    present = {_words(*found[:5]): found[5] == mark for found in _STORED.findall(stored)}
    custom_routes = [
        line for line in stored.splitlines() if line.startswith("### tuple ### route:allow") and mark not in line
    ]
    wanted = []
    for bridge in bridges:
        wanted += [_words("", "udp", "67", bridge.name, ""), _words("", "any", "53", bridge.name, "")]
        if not any(f"in_{bridge.name}" in re.split("[ !]", line) for line in custom_routes):
            wanted.append(_words("route:", "any", "any", bridge.name, "" if bridge.nat else bridge.name))
    for words in (words for words, ours in present.items() if ours and words not in wanted):
        at = words.index("allow")
        yield Command(f"delete from ufw: {' '.join(words)}", ("ufw", *words[:at], "delete", *words[at:]))
    for words in (words for words in wanted if words not in present):
        yield Command(f"add to ufw: {' '.join(words)}", ("ufw", *words, "comment", _COMMENT))


def _words(route: str, protocol: str, port: str, source: str, destination: str) -> tuple[str, ...]:
    text = f"{'route ' if route else ''}allow in on {source}"
    if destination:
        text += f" out on {destination}"
    if port != "any":
        text += f" to any port {port}"
    if protocol != "any":
        text += f" proto {protocol}"
    return tuple(text.split())
