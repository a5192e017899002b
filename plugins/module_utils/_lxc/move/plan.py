"""Decides whether a host can run the container that is to move there."""

from __future__ import annotations

from typing import Collection, Iterator, NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError, describe
from ..._host.paths import is_within
from ..features.carrying import carry
from ..features.network.devices import missing_links
from ..features.network.nics import read_nics
from ..location import Location
from ..model import STOPPED, Actual, Carried, Copying, How, Wanted
from ..mount_entries import all_mounts
from ..outcome import Outcome
from ..plan.claims import TaskClaims, claim_conflict
from ..plan.settings import plan_settings
from ..plan_facts import ClaimFacts, Facts
from ..record import Record
from ..relocation import own_files, without_own_includes
from ..steps import Plan


class TargetFacts(NamedTuple):
    machine: str
    facts: Facts
    claims: ClaimFacts
    existing: Collection[str]  # which of the `needed_paths` are there
    copied: Collection[str] = ()  # the sources that the move fills


def moved(directory: str, config: LxcConfig, record: Record, location: Location) -> Carried:
    """The settings with which the container from this directory arrives."""
    rootfs = LxcConfig.parse("").add("lxc.rootfs.path", [f"dir:{location.file('rootfs')}"])
    return carry(Copying(How.MOVE, directory, config, record, Actual(location, rootfs)))


def needed_paths(carried: Carried, location: Location, copied: Collection[str] = ()) -> list[str]:
    """The hooks and the sources of mounts that do not come with the container. The option `devices` checks its own."""
    config, devices = carried.config, carried.options.get("devices", {})
    hooks = [value.split()[0] for key, value in config.entries if key.startswith("lxc.hook.") and value[:1] == "/"]
    sources = [mount.source for mount in all_mounts(config) if mount.is_bind and "optional" not in mount.options]
    brought = [*copied, *(location.file(name) for name in ("rootfs", *own_files(config, location.directory)))]
    paths = (path for path in (*hooks, *sources) if path[:1] == "/" and path not in devices)
    return [path for path in paths if not any(is_within(path, top) for top in brought)]


def refusals(wanted: Wanted, carried: Carried, machine: str, target: TargetFacts) -> Iterator[str]:
    """Why the target cannot run the container. `wanted` has the carried options."""
    location, host = wanted.location, target.facts.host
    config = without_own_includes(carried.config, location.directory)
    if machine != target.machine:
        yield f"the container is for {machine}, and the target is {target.machine}"
    yield from missing_links(read_nics(config), host.links, host.switches)
    absent = [path for path in needed_paths(carried, location, target.copied) if path not in target.existing]
    yield from (f"{path}, which the container's config names, does not exist" for path in absent)
    yield from filter(None, [claim_conflict(config, location, target.claims)])
    arrived = Actual(location, config, carried.record, STOPPED)
    try:
        settings = plan_settings(config, wanted, arrived, target.facts)
    except BerthError as error:
        yield describe(error)
        return
    yield from settings.missing
    claims = TaskClaims([Outcome(wanted, arrived, Plan(state=STOPPED, settings=settings))])
    yield from (conflict for _outcome, conflict in claims.conflicts(target.claims))
