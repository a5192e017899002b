"""Reads which packets another program's rule matches, and what the rule does with them.

The packet in question opens an IPv4 connection, and is within every rate limit.
"""

from __future__ import annotations

import re
import shlex
import socket
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from . import spans
from .rulesets import NFT, Chain, Rule
from .spans import EVERYTHING, Spans

# Gives the elements of a chain's named set, as nft's JSON has them.
SetReader = Callable[[Chain, str], Sequence[Any]]

ACCEPT, DROP, RETURN, JUMP, GOTO, DNAT = "accept", "drop", "return", "jump", "goto", "dnat"
_ACTIONS = {"reject": DROP, "redirect": DNAT, **{name: name for name in (ACCEPT, DROP, RETURN, JUMP, GOTO, DNAT)}}
_PROTOCOL_NUMBERS = {"6": "tcp", "17": "udp"}
_NFT_FIELDS = {
    **dict.fromkeys(("tcp dport", "udp dport", "th dport", "ct proto-dst"), "ports"),
    **dict.fromkeys(("meta l4proto", "ip protocol", "ct protocol"), "protocol"),
    **dict.fromkeys(("meta iifname", "meta iif"), "link"),
    **dict.fromkeys(("meta oifname", "meta oif"), "out_link"),
    **dict.fromkeys(("meta nfproto", "meta protocol"), "family"),
    **dict.fromkeys(("fib type", "meta pkttype"), "address_type"),
    **dict.fromkeys(("ct state", "ct status"), "state"),
    "ip saddr": "sources",
    "ip daddr": "destinations",
}
_IPTABLES_FIELDS = {
    **dict.fromkeys(("--dport", "--dports", "--ports", "--ctorigdstport"), "ports"),
    **dict.fromkeys(("-s", "--src-range"), "sources"),
    **dict.fromkeys(("-d", "--dst-range"), "destinations"),
    **dict.fromkeys(("--state", "--ctstate"), "state"),
    **dict.fromkeys(("--dst-type", "--pkt-type"), "address_type"),
    "-p": "protocol",
    "-i": "link",
    "-o": "out_link",
}
_IPTABLES_NEUTRAL = re.compile(
    r"-m|--(comment|limit.*|set|name|mask|rsource|seconds|reap|rttl|(hashlimit|connlimit)-(?!above).*)"
)
_IPTABLES_OVER_LIMIT = ("--hitcount", "--connlimit-above", "--hashlimit-above")
# The values of these fields in every packet in question.
_CONSTANT = {"family": {"ipv4", "ip"}, "address_type": {"local", "host", "unicast"}}


class Words(NamedTuple):
    """A condition on a field whose values are names."""

    field: str
    globs: tuple[str, ...]
    negated: bool

    def admits(self, *values: str) -> bool:
        return any(fnmatchcase(value, glob) for value in values for glob in self.globs) != self.negated


class Branch(NamedTuple):
    """A rule, or one element of a rule's verdict map or set of tuples."""

    action: str = ""
    target: str = ""  # of a jump or goto
    ports: Spans | None = None  # None if the rule names no port
    sources: Spans = EVERYTHING
    destinations: Spans = EVERYTHING
    words: tuple[Words, ...] = ()
    uncertain: bool = False  # the rule has a further condition, which is not understood

    def admits(self, field: str, *values: str) -> bool:
        return all(each.admits(*values) for each in self.words if each.field == field)


def branches_of(rule: Rule, chain: Chain, read_set: SetReader) -> list[Branch]:
    """Empty for a rule that decides nothing about the packets in question."""
    if chain.tool == NFT:
        found = _nft_branches(rule.statements, lambda name: read_set(chain, name))
    else:
        found = [_iptables_branch(rule, lambda name: read_set(chain, name))]
    return [
        branch
        for branch in found
        if branch.action and all(branch.admits(field, *values) for field, values in _CONSTANT.items())
    ]


def _restricted(branch: Branch, field: str, values: Sequence[str], *, negated: bool = False) -> Branch:
    """Adds a condition. Raises ValueError for values that are not understood."""
    if field not in ("ports", "sources", "destinations"):
        names = (_PROTOCOL_NUMBERS.get(value, value) if field == "protocol" else value for value in values)
        return branch._replace(words=(*branch.words, Words(field, tuple(names), negated)))
    named = spans.union(map(_port_span, values)) if field == "ports" else spans.of_networks(values)
    before = getattr(branch, field)
    both = spans.intersection(EVERYTHING if before is None else before, spans.complement(named) if negated else named)
    change: dict[str, Any] = {field: both}
    return branch._replace(**change)


def _port_span(text: str) -> tuple[int, int]:
    if re.fullmatch(r"[0-9]+([-:][0-9]+)?", text):
        ends = re.split("[-:]", text)
        return int(ends[0]), int(ends[-1])
    try:
        number = socket.getservbyname(text)  # nft before 1.0 may list a service's name
    except OSError:
        raise ValueError(text) from None
    return number, number


def _never(branch: Branch) -> Branch:
    return _restricted(branch, "family", ())


def _iptables_branch(rule: Rule, read_set: Callable[[str], Sequence[Any]]) -> Branch:
    branch = Branch()
    for option, values, negated in _iptables_options(rule.reference):
        if option == "-g":
            return branch._replace(action=GOTO, target=values[0])
        if option == "-j":
            return branch._replace(action=_ACTIONS.get(rule.action, ""), target=values[0])
        try:
            branch = _iptables_condition(branch, option, values, read_set, negated=negated)
        except ValueError:
            branch = branch._replace(uncertain=True)
    return branch


def _iptables_options(text: str) -> Iterator[tuple[str, list[str], bool]]:
    words = shlex.split(re.sub(r'--comment (?:"(?:\\.|[^"\\])*"|\S+)', "", text).replace("'", ""))
    starts = [index for index, word in enumerate(words) if re.fullmatch(r"--?[a-z][\w-]*", word)]
    for start, end in zip(starts, [*starts[1:], len(words)]):
        yield words[start], [word for word in words[start + 1 : end] if word != "!"], words[start - 1] == "!"


def _iptables_condition(
    branch: Branch, option: str, values: Sequence[str], read_set: Callable[[str], Sequence[Any]], *, negated: bool
) -> Branch:
    if field := _IPTABLES_FIELDS.get(option):
        names = [values[0].replace("+", "*")] if field.endswith("link") else values[0].lower().split(",")
        return _restricted(branch, field, names, negated=negated)
    if option == "--match-set" and values[1] == "src":
        return _restricted(branch, "sources", read_set(values[0]), negated=negated)
    if option == "--tcp-flags":
        mask, wanted = (set(value.split(",")) - {"NONE"} for value in values)
        return branch if (mask & {"SYN"} == wanted) != negated else _never(branch)
    if option in _IPTABLES_OVER_LIMIT:
        return branch if negated else _never(branch)
    if not _IPTABLES_NEUTRAL.fullmatch(option):
        raise ValueError(option)
    return branch


def _nft_branches(statements: Sequence[tuple[str, Any]], read_set: Callable[[str], Sequence[Any]]) -> list[Branch]:
    if not any(kind in (*_ACTIONS, "vmap") for kind, _value in statements):
        return []
    branches = [Branch()]
    for kind, value in statements:
        try:
            branches = [after for branch in branches for after in _nft_statement(branch, kind, value, read_set)]
        except (KeyError, TypeError, ValueError):
            branches = [branch._replace(uncertain=True) for branch in branches]
    return branches


def _nft_statement(branch: Branch, kind: str, value: Any, read_set: Callable[[str], Sequence[Any]]) -> list[Branch]:
    lookup = value.get("addr") if kind == DNAT and isinstance(value, dict) else None
    if isinstance(lookup, dict) and "map" in lookup:
        keys = [key for key, _target in _elements(lookup["map"]["data"], read_set)]
        return _nft_match(branch._replace(action=DNAT), lookup["map"]["key"], "==", keys)
    if kind in _ACTIONS:
        return [branch._replace(action=_ACTIONS[kind], target=value["target"] if kind in (JUMP, GOTO) else "")]
    if kind == "match":
        return _nft_match(branch, value["left"], value["op"], _elements(value["right"], read_set))
    if kind == "vmap":
        return [
            decided
            for key, verdict in _elements(value["data"], read_set)
            for matched in _nft_match(branch, value["key"], "==", [key])
            for action, detail in verdict.items()
            for decided in _nft_statement(matched, action, detail, read_set)
        ]
    if kind in ("limit", "ct count", "quota", "meter", "set"):
        return [] if "'inv': True" in repr(value) else [branch]  # `over` a limit
    if kind not in ("counter", "log", "mangle", "continue"):
        raise ValueError(kind)
    return [branch]


def _elements(value: Any, read_set: Callable[[str], Sequence[Any]]) -> Sequence[Any]:
    if isinstance(value, str) and value.startswith("@"):
        return read_set(value[1:])
    inner = value["set"] if isinstance(value, dict) and "set" in value else value
    return inner if isinstance(inner, list) else [inner]


def _nft_match(branch: Branch, left: Any, operator: str, elements: Sequence[Any]) -> list[Branch]:
    elements = [each["elem"]["val"] if isinstance(each, dict) and "elem" in each else each for each in elements]
    if not (isinstance(left, dict) and "concat" in left):
        return [_nft_condition(branch, left, operator, elements)]
    found = []
    for element in elements:
        matched = branch
        for part, value in zip(left["concat"], element["concat"]):
            matched = _nft_condition(matched, part, "==", [value])
        # A negated set of tuples names its ports, and which clients it matches is not worked out.
        found.append(branch._replace(ports=matched.ports, uncertain=True) if operator == "!=" else matched)
    return found


def _nft_condition(branch: Branch, left: Any, operator: str, elements: Sequence[Any]) -> Branch:
    ((kind, detail),) = dict(left).items()
    if "'field': 'flags'" in repr(left) and "'tcp'" in repr(left):
        is_syn = [text for each in elements[:1] for text in re.findall(r"\w+", repr(each))] == ["syn"]
        if is_syn and len(elements) == 1:
            return _never(branch) if operator == "!=" else _restricted(branch, "protocol", ["tcp"])
    name = ""
    if kind == "payload" and "protocol" in detail:
        name = f"{detail['protocol']} {detail['field']}"
        if detail["protocol"] not in ("ip", "th", "ether"):
            branch = _restricted(branch, "protocol", [detail["protocol"]])  # `ip6` and `icmp` then match nothing
    elif kind in ("meta", "ct") or (kind == "fib" and "daddr" in detail["flags"]):
        name = f"{kind} {detail.get('key') or detail.get('result')}"
    with suppress(KeyError, ValueError):
        field, values = _NFT_FIELDS[name], [_nft_value(each) for each in elements]
        if operator in ("<", "<=", ">", ">=") and field == "ports":
            values = [f"0-{values[0]}" if operator in ("<=", ">") else f"{values[0]}-65535"]
            operator = "==" if operator.endswith("=") else "!="
        if operator in ("==", "in", "!=", "!"):
            return _restricted(branch, field, values, negated=operator.startswith("!"))
    return branch._replace(uncertain=True)


def _nft_value(element: Any) -> str:
    if not isinstance(element, dict):
        return str(element)
    if "prefix" in element:
        return f"{element['prefix']['addr']}/{element['prefix']['len']}"
    return "-".join(map(str, element["range"]))
