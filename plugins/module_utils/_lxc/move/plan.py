"""Decides whether a host can run the container that is to move there."""

from __future__ import annotations

from typing import Collection, Iterator, NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.paths import is_within
from ..features.carrying import carry
from ..features.network.devices import missing_links
from ..features.network.nics import read_nics
from ..location import Location
from ..model import STOPPED, Actual, Carried, ClaimFacts, Copying, Facts, How, Wanted
from ..mount_entries import all_mounts
from ..outcome import Outcome
from ..plan.claims import TaskClaims, claim_conflict
from ..plan.settings import plan_settings
from ..record import Record
from ..relocation import own_files
from ..steps import Plan


class Target(NamedTuple):
    machine: str
    facts: Facts
    claims: ClaimFacts
    existing: Collection[str]  # which of the `needed_paths` are there


def moved(directory: str, config: LxcConfig, record: Record, location: Location) -> Carried:
    """The settings with which the container from this directory arrives."""
    rootfs = LxcConfig.parse("").add("lxc.rootfs.path", [f"dir:{location.file('rootfs')}"])
    return carry(Copying(How.MOVE, directory, config, record, Actual(location, rootfs)))


def needed_paths(config: LxcConfig, location: Location) -> list[str]:
    """The hooks and the sources of mounts that do not come with it."""
    hooks = [value.split()[0] for key, value in config.entries if key.startswith("lxc.hook.") and value[:1] == "/"]
    sources = [mount.source for mount in all_mounts(config) if mount.is_bind and "optional" not in mount.options]
    brought = [location.file(name) for name in ("rootfs", *own_files(config, location.directory))]
    return [path for path in (*hooks, *sources) if path[:1] == "/" and not any(is_within(path, b) for b in brought)]


def objections(wanted: Wanted, config: LxcConfig, record: Record, machine: str, target: Target) -> Iterator[str]:
    """`wanted`, `config` and `record` are what `moved` returned."""
    location, host = wanted.location, target.facts.host
    if machine != target.machine:
        yield f"it is for {machine}, and that host is {target.machine}"
    yield from missing_links(read_nics(config), host.links, host.switches)
    absent = [path for path in needed_paths(config, location) if path not in target.existing]
    yield from (f"{path}, which its config names, does not exist" for path in absent)
    yield from filter(None, [claim_conflict(config, location, target.claims)])
    arrived = Actual(location, config, record, STOPPED)
    try:
        settings = plan_settings(config, wanted, arrived, target.facts)
        yield from (text for text in settings.missing if not any(path in text for path in absent))
        TaskClaims([Outcome(wanted, arrived, Plan(state=STOPPED, settings=settings))]).check(target.claims)
    except BerthError as error:
        yield str(error).replace(f"container {location.name!r}: ", "")
