"""The data that cleanup keeps for a cgroup, and the interface of each kind of owner."""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from dataclasses import dataclass
from enum import Enum
from typing import Iterator, Mapping, NamedTuple, Sequence

from .._cgroups.hierarchies import Hierarchy
from .boundaries import Boundaries


class Role(Enum):
    PAYLOAD = "payload"  # everything inside is the owner's, and is never searched
    MONITOR = "monitor"  # may contain an unrelated process, and other owners' cgroups
    PARENT = "parent"  # contains cgroups that are checked one by one


class Match(NamedTuple):
    """What a directory's name shows about the cgroup."""

    name: str
    role: Role
    owners: tuple[str, ...]  # each name that the owner may have
    certain: bool = True  # False if the directory may be another owner's, whose settings chose this name


class CgroupDir(NamedTuple):
    """One directory of one hierarchy."""

    hierarchy: Hierarchy
    path: str  # as /proc/PID/cgroup writes it
    directory: str
    inode: int

    def child(self, leaf: str, inode: int) -> CgroupDir:
        return CgroupDir(self.hierarchy, f"{self.path.rstrip('/')}/{leaf}", f"{self.directory}/{leaf}", inode)


class Cgroup:
    """The directories of one name, in all hierarchies. Compact, as a host can have a million directories."""

    __slots__ = ("_inodes", "_leaf", "_parents", "certain", "inner", "name", "nested", "owners", "role")

    def __init__(self, match: Match, leaf: str) -> None:
        self.name, self.role, self.owners, self.certain = match
        self.inner: tuple[CgroupDir, ...] = ()  # plain directories in a monitor or parent, outermost first
        self.nested: tuple[str, ...] = ()  # names of other owners' cgroups in a monitor or parent
        self._leaf = leaf
        self._parents: list[CgroupDir] = []
        self._inodes = array("Q")

    def add(self, parent: CgroupDir, inode: int) -> None:
        self._parents.append(parent)
        self._inodes.append(inode)

    def places(self) -> Iterator[CgroupDir]:
        return (parent.child(self._leaf, inode) for parent, inode in zip(self._parents, self._inodes))


@dataclass(frozen=True)
class Occupant:
    pid: int  # 0 for a process outside our PID namespace
    name: str
    started: int


class Keep(NamedTuple):
    reason: str
    in_use: bool = False  # True if the owner is alive, False if that is uncertain


class Kind(ABC):
    """LXC, Docker or Kubernetes. The methods are called in this order."""

    name: str

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.boundaries = Boundaries()

    @abstractmethod
    def recognise(self, parent: CgroupDir, leaf: str) -> Match | None:
        """Parses the directory's name; None if the directory is not of this kind."""

    def may_search(self, place: CgroupDir) -> bool:
        return not self.boundaries.is_container(place.hierarchy.controllers, place.path)

    @abstractmethod
    def observe(self, found: Sequence[Cgroup]) -> None:
        """Finds the live owners. Runs after the search, so the creator of every found directory is seen."""

    @abstractmethod
    def in_use(self, cgroup: Cgroup) -> Keep | None:
        """Why this cgroup must be kept, even if it is empty."""

    def spared_by(self, occupied: Mapping[Cgroup, Sequence[Occupant]], found: Sequence[Cgroup]) -> dict[Cgroup, Keep]:
        """Other cgroups to keep, because these cgroups of apparently dead owners contain processes."""
        return {}

    def last_check(self, cgroup: Cgroup) -> Keep | None:
        """Checks again just before the removal: some owners can come back to the same directory."""
        return None

    def immovable(self, pid: int) -> str | None:
        """Why this process must stay in the monitor cgroup that it pins."""
        return None


def ancestry(path: str) -> Iterator[str]:
    """The path and each of its parents, except the root."""
    while path.strip("/"):
        yield path
        path = path.rpartition("/")[0]
