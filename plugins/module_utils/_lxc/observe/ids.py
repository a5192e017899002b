"""Reads which ids the host has, and to whom it grants them."""

from __future__ import annotations

import pwd

from ..._host.files import read_text
from ..._host.quantities import is_number
from ..ids import ALL_IDS, FIRST_SUBORDINATE_ID, HostIds, IdSpace, Span


def subordinate_ranges(text: str) -> list[tuple[str, int, int]]:
    """The owner, first id and length of each line of /etc/subuid or /etc/subgid."""
    rows = (line.split(":") for line in text.split("\n"))
    return [(row[0], int(row[1]), int(row[2])) for row in rows if len(row) == 3 and all(map(is_number, row[1:]))]


def read_host_ids(uid: int = 0) -> HostIds:
    """The host's ids as this user may use them."""
    owners = (pwd.getpwuid(uid).pw_name, str(uid))
    return HostIds(_space("u", "/etc/passwd", owners), _space("g", "/etc/group", owners))


def _space(kind: str, accounts: str, owners: tuple[str, str]) -> IdSpace:
    ranges = subordinate_ranges(read_text(f"/etc/sub{kind}id") or "")
    rows = (line.split(":") for line in (read_text(accounts) or "").split("\n"))
    account_ids = (int(row[2]) for row in rows if len(row) > 2 and is_number(row[2]))
    own_map = read_text(f"/proc/self/{kind}id_map") or f"0 0 {ALL_IDS}"
    return IdSpace(
        granted=tuple(Span(first, length) for owner, first, length in ranges if owner in owners),
        foreign=(
            *(Span(first, length) for owner, first, length in ranges if owner not in owners),
            *(Span(each, 1) for each in account_ids if each >= FIRST_SUBORDINATE_ID),
        ),
        present=tuple(Span(int(row[0]), int(row[2])) for row in map(str.split, own_map.splitlines())),
    )
