"""Id maps, and the choice of a range of the host's ids for a container."""

from __future__ import annotations

from itertools import chain
from typing import Iterable, Iterator, NamedTuple, Sequence

from .._formats.lxc_config import LxcConfig
from .._host.errors import BerthError
from .._host.quantities import is_number

KEY = "lxc.idmap"
KINDS = ("u", "g")
SHARED, ISOLATED = "shared", "isolated"
IDS_PER_CONTAINER = 65536
FIRST_SUBORDINATE_ID = 100000
ALL_IDS = 2**32 - 1
_HIGHEST_SAFE_ID = 2**31  # some programs take higher ids for negative


class Span(NamedTuple):
    """Consecutive ids of the host."""

    first: int
    length: int = IDS_PER_CONTAINER

    def __str__(self) -> str:
        return f"{self.first}-{self.end - 1}"

    @property
    def end(self) -> int:
        return self.first + self.length

    def overlaps(self, other: Span) -> bool:
        return self.first < other.end and other.first < self.end

    def is_within(self, spans: Iterable[Span]) -> bool:
        reached = self.first
        for span in sorted(spans):
            if span.first <= reached:
                reached = max(reached, span.end)
        return reached >= self.end


class Extent(NamedTuple):
    """One line of an id map."""

    kind: str  # "u" or "g"
    inside: int
    first: int  # on the host
    length: int

    def __str__(self) -> str:
        return f"{self.kind} {self.inside} {self.first} {self.length}"

    @property
    def span(self) -> Span:
        return Span(self.first, self.length)


class IdMap(NamedTuple):
    """A container's ids on the host. Without extents the container is privileged, and each id is itself."""

    extents: tuple[Extent, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.extents)

    @classmethod
    def of(cls, config: LxcConfig) -> IdMap:
        return cls.parse(config.values(KEY))

    @classmethod
    def parse(cls, values: Iterable[str]) -> IdMap:
        rows = (row for row in map(str.split, values) if len(row) == 4 and row[0] in KINDS)
        return cls(tuple(Extent(row[0], *map(int, row[1:])) for row in rows if all(map(is_number, row[1:]))))

    @classmethod
    def starting_at(cls, uid: int, gid: int) -> IdMap:
        return cls((Extent("u", 0, uid, IDS_PER_CONTAINER), Extent("g", 0, gid, IDS_PER_CONTAINER)))

    @property
    def values(self) -> tuple[str, ...]:
        """The values of lxc.idmap."""
        return tuple(map(str, self.extents))

    def written_to(self, config: LxcConfig) -> LxcConfig:
        """The config with this map and no other. An empty value clears the map of an included file."""
        cleared = config.replace(KEY, ())
        return cleared.add(KEY, ["", *self.values] if cleared.values(KEY) else self.values)

    def overlaps(self, other: IdMap) -> bool:
        return any(a.kind == b.kind and a.span.overlaps(b.span) for a in self.extents for b in other.extents)

    def on_host(self, kind: str, inside: int) -> int | None:
        """The host's id for an id of the container; None if the map lacks the id."""
        own = (each for each in self.extents if each.kind == kind and 0 <= inside - each.inside < each.length)
        return next((each.first + inside - each.inside for each in own), None) if self else inside

    def inside(self, kind: str, on_host: int) -> int | None:
        """The container's id for an id of the host; None if the map lacks the id."""
        own = (each for each in self.extents if each.kind == kind and 0 <= on_host - each.first < each.length)
        return next((each.inside + on_host - each.first for each in own), None) if self else on_host


class IdSpace(NamedTuple):
    """The host's user ids, or its group ids."""

    granted: tuple[Span, ...] = ()  # to the user who runs the module, in the order of /etc/subuid or /etc/subgid
    foreign: tuple[Span, ...] = ()  # granted to other users, or the id of an account
    present: tuple[Span, ...] = (Span(0, ALL_IDS),)  # fewer if the host is itself a container

    @property
    def shared(self) -> Span | None:
        """The start of the first granted range that is large enough, and that the host has."""
        starts = (Span(span.first) for span in self.granted if span.first and span.length >= IDS_PER_CONTAINER)
        return next((span for span in starts if span.is_within(self.present)), None)


class HostIds(NamedTuple):
    users: IdSpace = IdSpace()
    groups: IdSpace = IdSpace()

    def space(self, kind: str) -> IdSpace:
        return self.users if kind == "u" else self.groups

    @property
    def shared(self) -> IdMap:
        """The map of `idmap: shared`. Empty if the user has no subordinate ids yet."""
        users, groups = self.users.shared, self.groups.shared
        return IdMap.starting_at(users.first, groups.first) if users and groups else IdMap()

    def lacking(self, id_map: IdMap) -> tuple[Extent, ...]:
        """The extents that /etc/subuid and /etc/subgid do not grant to root, who may always map its own id."""
        own = Span(0, 1)
        return tuple(each for each in id_map.extents if not each.span.is_within((own, *self.space(each.kind).granted)))

    def grants(self, id_map: IdMap) -> bool:
        """Whether root can start a container with this map, as the host is now."""
        present = all(each.span.is_within(self.space(each.kind).present) for each in id_map.extents)
        return present and not self.lacking(id_map)

    def may_isolate(self, id_map: IdMap, taken: Sequence[IdMap]) -> bool:
        """Whether the host has these ids, and no other container or user has any of them."""
        for kind, span in ((each.kind, each.span) for each in id_map.extents):
            if not span.is_within(self.space(kind).present) or any(map(span.overlaps, self.space(kind).foreign)):
                return False
        return not any(map(id_map.overlaps, (choose_map(SHARED, self), *taken)))


def granted_note(shared: IdMap) -> str:
    ranges = " and ".join(f"root:{each.first}:{each.length} to /etc/sub{each.kind}id" for each in shared.extents)
    return f"root had no subordinate ids for unprivileged containers, so the task adds {ranges}"


def choose_map(mode: str, ids: HostIds, taken: Sequence[IdMap] = ()) -> IdMap:
    """The map for `shared` or `isolated`. `taken` are the other containers' maps. See `HostIds.lacking`."""
    if mode == SHARED:
        if ids.shared:
            return ids.shared
        free = _free_span(ids, [])
        return IdMap.starting_at((ids.users.shared or free).first, (ids.groups.shared or free).first)
    free = _free_span(ids, [extent.span for id_map in (choose_map(SHARED, ids), *taken) for extent in id_map.extents])
    return IdMap.starting_at(free.first, free.first)


def _free_span(ids: HostIds, used: Sequence[Span]) -> Span:
    """The lowest range that is free both as user ids and as group ids."""
    spaces = (ids.users, ids.groups)
    busy = [*used, *(span for space in spaces for span in space.foreign)]
    # Incus and LXD give their containers ids from such a grant, so these ids are the last resort.
    pools = [span for space in spaces for span in space.granted if span.length > IDS_PER_CONTAINER]
    for span in chain(_gaps([*busy, *pools], spaces), _gaps(busy, spaces)):
        return span
    raise BerthError(
        f"this host has no {IDS_PER_CONTAINER} free ids for the container; if the host is itself a container, give it "
        "more ids, or else set unprivileged: false"
    )


def _gaps(busy: Sequence[Span], spaces: Sequence[IdSpace]) -> Iterator[Span]:
    starts = {*(span.end for span in busy), *(span.first for space in spaces for span in space.present)}
    for span in map(Span, sorted({max(start, FIRST_SUBORDINATE_ID) for start in starts})):
        present = span.end <= _HIGHEST_SAFE_ID and all(span.is_within(space.present) for space in spaces)
        if present and not any(map(span.overlaps, busy)):
            yield span
