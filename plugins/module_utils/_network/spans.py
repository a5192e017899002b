"""Sets of port numbers or IPv4 addresses, as sorted and disjoint pairs of a first and a last number. Pure."""

from __future__ import annotations

import ipaddress
from bisect import bisect_right
from typing import Iterable, Tuple

Spans = Tuple[Tuple[int, int], ...]
_HIGHEST = 2**32 - 1
EVERYTHING: Spans = ((0, _HIGHEST),)


def union(pairs: Iterable[tuple[int, int]]) -> Spans:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(pairs):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return tuple(merged)


def complement(spans: Spans) -> Spans:
    firsts, lasts = (0, *(last + 1 for _first, last in spans)), (*(first - 1 for first, _last in spans), _HIGHEST)
    return tuple((first, last) for first, last in zip(firsts, lasts) if first <= last)


def without(spans: Spans, removed: Spans) -> Spans:
    return complement(union((*complement(spans), *removed)))


def intersection(one: Spans, other: Spans) -> Spans:
    return without(one, complement(other))


def holds(spans: Spans, number: int) -> bool:
    after = bisect_right(spans, (number, _HIGHEST))
    return after > 0 and number <= spans[after - 1][1]


def of_networks(networks: Iterable[str]) -> Spans:
    """Reads addresses, subnets and FIRST-LAST ranges. Raises ValueError for any other text."""
    ends = ([ipaddress.IPv4Network(end, strict=False) for end in text.split("-")] for text in networks)
    return union((int(each[0].network_address), int(each[-1].broadcast_address)) for each in ends)


def address_ranges(spans: Spans) -> list[str]:
    """Each span as FIRST-LAST, or as a single address."""
    return ["-".join(str(ipaddress.IPv4Address(end)) for end in dict.fromkeys(span)) for span in spans]
