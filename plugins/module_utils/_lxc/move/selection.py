"""The containers that one run of the playbook moves, in their order."""

from __future__ import annotations

from fnmatch import fnmatchcase
from glob import has_magic
from typing import Any, Collection, Mapping, NamedTuple, Sequence

from ..._host.errors import BerthError
from ..._host.inputs import check_globs
from ..configs import read_config
from ..departure import departed_from
from ..hold import MOVED, hold_of
from ..location import Location
from ..observe.containers import defined_in
from ..observe.data import observe_data
from ..observe.neighbours import snapshot_clones
from ..record import Record
from ..values import container_name


class Candidate(NamedTuple):
    moved_to: str = ""  # if it is only the copy that an earlier move has left
    has_clones: bool = False  # snapshot clones, which keep it from being removed
    mounts: Collection[str] = ()  # the paths in the container, and the sources


def select_containers(globs: Sequence[str], directory: str, to: str, skipped: Sequence[str]) -> dict[str, Any]:
    check_globs(globs, option="containers")
    for name in (glob for glob in globs if not has_magic(glob)):
        container_name(name, option="containers")
    matched = (each for each in defined_in(directory) if any(fnmatchcase(each.name, glob) for glob in globs))
    present = {location.name: _candidate(location) for location in matched}
    names, warnings = choose(globs, present, departed_from(directory), to, skipped)
    return {"containers": names, "warnings": warnings}


def choose(
    globs: Sequence[str], present: Mapping[str, Candidate], departed: Collection[str], to: str, skipped: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The names in the order given, and warnings. Pure."""
    if not globs:
        raise BerthError("containers is empty; give names, or '*' for all", option="containers")
    names, warnings = [], []
    for glob in globs:
        known = any(fnmatchcase(name, glob) for name in (*present, *departed))
        if has_magic(glob):
            here = (name for name in present if fnmatchcase(name, glob) and present[name].moved_to in ("", to))
            names += sorted(here, key=lambda name: (present[name].has_clones, name))
            warnings += [] if known else [f"no container matches {glob!r}"]
        elif known or len(globs) == 1:  # the target knows whether a single container has arrived
            names.append(glob)
        else:
            raise BerthError(f"containers: the source has no container {glob!r}", option="containers")
    mounts = {path for name in names if name in present for path in present[name].mounts}
    gone = (name for name in (*names, *departed) if name not in present)
    unmatched = [path for path in skipped if path not in mounts]
    if unmatched and not any(fnmatchcase(name, glob) for name in gone for glob in globs):
        raise BerthError(
            f"skip_mounts: no container to move has the mount {unmatched[0]}; give the mount's path in the container",
            option="skip_mounts",
        )
    return [*dict.fromkeys(names)], warnings


def _candidate(location: Location) -> Candidate:
    config = read_config(location.file("config"))
    hold, mounts = hold_of(config, MOVED), observe_data(location, config, Record()).mounts if config else ()
    paths = [path for mount in mounts for path in (mount.target, mount.source)]
    return Candidate(hold.subject if hold else "", bool(snapshot_clones(location)), paths)
