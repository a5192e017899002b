"""Gives a guest with a static address the DNS settings that DHCP would have given."""

from __future__ import annotations

import re
from typing import Mapping

from .marks import matching
from .statics import Resolver

RESOLV_CONF = "/etc/resolv.conf"
RESOLVED_DIRECTORY = "/etc/systemd/resolved.conf.d"
RESOLVED_DROP_IN = f"{RESOLVED_DIRECTORY}/90-berth.conf"
RESOLVED_FILES = ("/etc/systemd/resolved.conf", f"{RESOLVED_DIRECTORY}/*.conf")
_STUB = "127.0.0.53"  # systemd-resolved


def name_servers(text: str) -> list[str]:
    return re.findall(r"^nameserver[ \t]+(\S+)", text, re.MULTILINE)


def with_resolver(text: str, resolver: Resolver, *, new: bool, has_resolved: bool) -> str:
    """The text of resolv.conf. Name servers that someone has chosen for this guest stay."""
    servers = set(name_servers(text))
    working = {*resolver.servers, *([_STUB] if has_resolved else [])}
    # In a new container, the file is from the machine that built the image.
    inherited = new and resolver.knows_containers
    if not servers <= working and (inherited or servers <= {_STUB, *resolver.bridge_addresses}):
        text, servers = re.sub(r"(?m)^(?=(nameserver|search|domain)\s)", "# ", text), set()
    lines = [] if servers else [f"nameserver {server}\n" for server in resolver.servers]
    searched = re.findall(r"(?m)^(?:search|domain)[ \t]+(.*)", text)
    domains = [domain for domain in "".join(searched[-1:]).split() if domain != "."]
    if resolver.domain and servers <= working and resolver.domain not in domains and (inherited or not domains):
        lines.append(f"search {' '.join([resolver.domain, *domains])}\n")  # the last such line counts
    return text + ("\n" if lines and text and not text.endswith("\n") else "") + "".join(lines)


def resolved_files(files: Mapping[str, str], resolver: Resolver, *, has_networkd: bool) -> dict[str, str]:
    """The settings of systemd-resolved itself. networkd would give it the name server and the domain."""
    has_own = any(re.search(r"(?m)^\s*DNS\s*=[ \t]*\S", files[path]) for path in matching(files, RESOLVED_FILES))
    lines = []
    if not (has_networkd or has_own):
        lines.append(f"DNS={' '.join(resolver.servers)}\n")
        lines += [f"Domains={resolver.domain}\n"] if resolver.domain else []
    if resolver.knows_containers and not (resolver.domain or has_own):  # the containers' names then have no dot
        lines.append("ResolveUnicastSingleLabel=yes\n")
    return {RESOLVED_DROP_IN: "[Resolve]\n" + "".join(lines)} if lines else {}
