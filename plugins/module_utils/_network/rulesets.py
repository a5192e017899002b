"""Reads the kernel's packet filter from nft and iptables into one model."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, Iterator, NamedTuple, Sequence

from .._host.commands import run, which
from .._host.errors import BerthError
from .._host.files import read_text
from .._host.paths import real_path
from .steps import Command

NFT, IPTABLES = "nft", "iptables"
_TAG = "berth.containers-1-"  # the format, and then a digest of the rule
_VERDICTS = {"reject": "drop", "goto": "jump", "snat": "masquerade", "counter": "log", "limit": "log"}
_NFT_ACTIONS = ("accept", "drop", "return", "jump", "masquerade")
_IPTABLES_RULE = re.compile(r"(.*?) ?(?:-[jg] (\S+).*)?")
# Matches that do not narrow which packets a rule applies to.
_IPTABLES_NEUTRAL = re.compile(r'-m comment --comment (?:"(?:\\.|[^"\\])*"|\S+)|-m limit(?: --limit\S* \S+)+')


class RuleText(NamedTuple):
    """One of our rules, in the syntax of each tool."""

    nft: str
    iptables: str

    @property
    def tag(self) -> str:
        """The comment that identifies the rule."""
        return _TAG + hashlib.sha256(self.nft.encode()).hexdigest()[:10]

    def text(self, tool: str) -> str:
        return f'{self.nft} comment "{self.tag}"' if tool == NFT else f"-m comment --comment {self.tag} {self.iptables}"


class Rule(NamedTuple):
    reference: str  # what deletes the rule: nft's handle, or iptables' arguments
    action: str  # accept, drop, return, jump, masquerade, log (for any rule without effect), or other
    conditional: bool
    target: str = ""  # of a jump
    links: tuple[str, ...] = ()  # globs of the input interfaces that the rule matches
    sources: tuple[str, ...] = ()  # the source addresses that the rule matches
    for_dhcp: bool = False
    tag: str = ""  # set if the rule is ours
    statements: Sequence[tuple[str, Any]] = ()  # of an nft rule: the kind and the JSON of each
    toward: tuple[str, ...] = ()  # globs of the output interfaces, and the destination addresses, that it matches


@dataclass
class Chain:
    tool: str
    table: str  # with its family, for nft
    name: str
    hook: str = ""  # input or forward, for a base chain that filters there
    drops: bool = False  # by its policy
    rules: list[Rule] = field(default_factory=list)
    translates: bool = False  # a base chain that may change a packet's destination


class Rulesets(NamedTuple):
    tool: str  # the tool for our own rules; empty if the host has neither
    chains: list[Chain]
    has_flowtable: bool = False

    def table_of(self, chain: Chain) -> dict[str, Chain]:
        return {each.name: each for each in self.chains if (each.tool, each.table) == (chain.tool, chain.table)}


def read_rulesets() -> Rulesets:
    saved, listed = _listing("iptables-save"), _listing("nft", "--json", "--terse", "list", "ruleset")
    try:
        return parse_rulesets(saved, listed)
    except (ValueError, KeyError) as error:
        raise BerthError(f"could not parse the output of nft or iptables-save: {error!r}") from None


def read_legacy_chains() -> list[Chain]:
    """The chains of legacy iptables on a host whose `iptables` is iptables-nft. The kernel applies both."""
    in_use = read_text("/proc/net/ip_tables_names")  # without this check, a listing would load the legacy modules
    if not in_use or not real_path(which("iptables-save") or "").endswith("-nft-multi"):
        return []
    chains = _iptables_chains(_listing("iptables-legacy-save") or "")
    return [replace(chain, table=f"{chain.table} (legacy)") for chain in chains]


def load_step(tool: str, summary: str, lines: Sequence[str]) -> Command:
    """The command that applies these lines in the tool's syntax atomically."""
    argv = ("nft", "--file", "-") if tool == NFT else ("iptables-restore", "--wait", "--noflush")
    return Command(summary, argv, "\n".join([*lines, ""]))


def _listing(*argv: str) -> str | None:
    """The tool's output; None if the host or kernel lacks it. Any other failure raises."""
    done = run(argv) if which(argv[0]) else None
    if done and done.rc and "not supported" not in done.stderr:
        raise BerthError(f"{argv[0]} could not list the rules: {done.reason}")
    return done.stdout if done and not done.rc else None


def parse_rulesets(saved: str | None, listed: str | None) -> Rulesets:
    """Parses the output of iptables-save and of nft. Pass None for a tool that the host lacks."""
    chains = list(_iptables_chains(saved or ""))
    # nft also lists the tables of iptables-nft, which only iptables may edit.
    shown = {(f"ip {chain.table}", chain.name) for chain in chains if "(nf_tables)" in (saved or "")}
    chains += [chain for chain in _nft_chains(listed or "{}") if (chain.table, chain.name) not in shown]
    tool = NFT if listed is not None else IPTABLES if saved is not None else ""
    return Rulesets(tool, chains, has_flowtable='{"flowtable":' in (listed or ""))


def _tag_in(text: str) -> str:
    found = re.search(rf"{re.escape(_TAG)}\w+", text)
    return found[0] if found else ""


def _iptables_chains(saved: str) -> Iterator[Chain]:
    for table, body in re.findall(r"^\*(\w+)\n(.*?)^COMMIT$", saved, re.MULTILINE | re.DOTALL):
        chains = {}
        for name, policy in re.findall(r"^:(\S+) (\S+)", body, re.MULTILINE):
            hook = name.lower() if table == "filter" and name in ("INPUT", "FORWARD") else ""
            chains[name] = Chain(IPTABLES, table, name, hook, policy == "DROP")
            chains[name].translates = table == "nat" and name in ("PREROUTING", "OUTPUT")
        for name, words in re.findall(r"^-A (\S+) ?(.*)$", body, re.MULTILINE):
            chains[name].rules.append(_iptables_rule(words, chains))
        yield from chains.values()


def _iptables_rule(words: str, chains: dict[str, Chain]) -> Rule:
    parts = _IPTABLES_RULE.fullmatch(_IPTABLES_NEUTRAL.sub("", words).strip())
    matches, target = (parts[1].strip(), parts[2] or "LOG") if parts else (words, "")
    action = "jump" if target in chains else _VERDICTS.get(target.lower(), target.lower())
    links, sources = (re.findall(rf"(?<!! )(?<!\S)-{flag} (\S+)", matches) for flag in "is")
    return Rule(
        words,
        action,
        conditional=bool(matches) or (action != "log" and "-m limit" in words),
        target=target,
        links=tuple(link.replace("+", "*") for link in links),
        sources=tuple(sources),
        for_dhcp=re.search(r"--dports? (\S+,)?67\b", matches) is not None,
        tag=_tag_in(words),
        toward=tuple(each.replace("+", "*") for each in re.findall(r"(?<!! )(?<!\S)-[od] (\S+)", matches)),
    )


def _nft_chains(listed: str) -> Iterator[Chain]:
    chains: dict[tuple[str, str], Chain] = {}
    for entry in json.loads(listed).get("nftables", ()):
        item = entry.get("chain") or entry.get("rule")
        if item and item["family"] in ("ip", "inet"):
            table = f"{item['family']} {item['table']}"
            if "rule" in entry:
                chains[table, item["chain"]].rules.append(_nft_rule(item))
            else:
                hook = item["hook"] if item.get("type") == "filter" and item["hook"] in ("input", "forward") else ""
                chains[table, item["name"]] = Chain(NFT, table, item["name"], hook, item.get("policy") == "drop")
                chains[table, item["name"]].translates = item.get("type") == "nat" and item["hook"] != "postrouting"
    yield from chains.values()


def _nft_rule(rule: dict[str, Any]) -> Rule:
    # Older versions of nft write a statement as a string if they have no JSON for it.
    statements = [each if isinstance(each, dict) else {each: None} for each in rule["expr"]]
    parts: list[tuple[str, Any]] = [pair for each in statements for pair in each.items()]
    kinds = [_VERDICTS.get(kind, kind) for kind, _value in parts]
    action = next((kind for kind in kinds if kind in _NFT_ACTIONS), "jump" if "vmap" in kinds else "log")
    tests = [(value["left"], value["right"]) for kind, value in parts if kind == "match" and value["op"] != "!="]
    tests += [(value["key"], value["data"]) for kind, value in parts if kind == "vmap"]

    def wanted(*keys: str) -> tuple[str, ...]:
        return tuple(text for left, right in tests if set(keys) & set(_leaves(left)) for text in _leaves(right))

    return Rule(
        str(rule["handle"]),
        action,
        conditional=bool(set(kinds) - {action, "log"}) or (action != "log" and "limit" in dict(parts)),
        target=next((value["target"] for kind, value in parts if kind in ("jump", "goto")), ""),
        links=wanted("iifname", "iif"),
        sources=wanted("saddr"),
        for_dhcp="67" in wanted("dport"),
        tag=_tag_in(rule.get("comment", "")),
        statements=parts,
        toward=wanted("oifname", "oif", "daddr"),
    )


def _leaves(value: Any) -> Iterator[str]:
    """The plain values in a part of nft's JSON, with a prefix as ADDRESS/LENGTH."""
    if isinstance(value, dict) and "addr" in value:
        yield f"{value['addr']}/{value['len']}"
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield str(value)
