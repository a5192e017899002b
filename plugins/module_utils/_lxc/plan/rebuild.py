"""Plans the rebuild of a container: a new rootfs under the settings and the identity that the container has."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Collection, Iterator

from ..._formats.lxc_config import LxcConfig
from ..._host.guard import Scope
from ..data import Data
from ..errors import ContainerError
from ..features.bootstrap import BOOTSTRAP
from ..features.convert import CONVERT
from ..features.ephemeral import EPHEMERAL, is_ephemeral
from ..features.generation import GENERATION, RebuildFacts
from ..features.mounts import MOUNTS
from ..features.protected import PROTECTED
from ..hold import CONVERTING, held, hold_of
from ..ids import IdMap
from ..model import Actual, Settings, Wanted
from ..plan_facts import Facts
from ..seeds import seeds_of
from ..steps import Create, Plan, PlantSeed, Rebuild
from .creation import plan_rootfs
from .existing import defers_stop, plan_existing, waits_for_restart
from .settings import readable_config

# lxc-create writes these comments, which describe the old rootfs.
_ORIGIN = ("# Template used to create this container:", "# Parameters passed to the template:", "# Template script ")


@dataclass(frozen=True)
class ReplaceRootfs(Rebuild):
    create: Create  # of a scratch container, whose rootfs the container gets
    config: LxcConfig  # to go back to
    data: Data  # what the snapshot of the old generation holds
    scope: Scope  # no process may use the rootfs once the container has stopped

    def other_container(self) -> str:
        return self.create.source.clone_from

    def inside(self) -> str:
        source = self.create.source
        origin = (
            source.image or source.clone_from or " ".join(("the template", source.template, *source.template_options))
        )
        return f"# rootfs: created anew from {origin}\n"


def plan_rebuild(wanted: Wanted, actual: Actual, facts: Facts, pending: Collection[str], *, clone_due: bool) -> Plan:
    """The whole plan of a container whose `generation` has been raised."""
    found: RebuildFacts = GENERATION.observed(facts)
    config, generation = readable_config(wanted, actual), GENERATION.wanted(wanted) or 1
    for reason in (*_task_obstacles(wanted, actual, facts, clone_due=clone_due), *_obstacles(config, found)):
        raise _refusal(generation, reason)
    if defers_stop(wanted, actual):
        plan = plan_existing(wanted, actual, facts, clone_due=False)
        waits = waits_for_restart(f"the rebuild for generation {generation}")
        return replace(plan, restart_required=True, warnings=(*plan.warnings, waits))

    create, missing = plan_rootfs(wanted, IdMap.of(config), found.creation, facts.host, pending)
    today = actual.config or config
    marked = [target for target, mount in MOUNTS.wanted(wanted).items() if mount and mount.snapshot]
    step = ReplaceRootfs(
        leaves=Settings(held(today, CONVERTING), actual.unit, actual.record),
        create=create,
        config=today,
        data=found.data.with_snapshot(marked),
        scope=Scope(found.rootfs, own_mounts=frozenset(place.real for place in found.rootfs)),
    )
    record = replace(actual.record, generation=generation, guest_network="")
    record = replace(record, bootstrap="", bootstrap_due=BOOTSTRAP.wanted(wanted) is not None)
    lines = (line for line in config.lines if not line.text.startswith(_ORIGIN))
    renewed = replace(actual, config=config.with_lines(lines), record=record)
    plan = plan_existing(wanted, renewed, facts, clone_due=False, rebuild=step)
    # A seed would copy the files of the new rootfs, and the data would stay behind in the old rootfs.
    seeds = [each.seed for each in plan.steps if isinstance(each, PlantSeed)]
    for seed in (*seeds, *(seed for seed in seeds_of(config) if seed.script in actual.files)):
        raise _refusal(
            generation,
            f"the new mount {seed.target} has yet to get its files from the old rootfs; restart the container with "
            f"that mount and generation: {actual.record.generation} first",
        )
    return replace(plan, missing=(*missing, *plan.missing))


def _refusal(generation: int, reason: str) -> ContainerError:
    return ContainerError(f"the container cannot be rebuilt for generation {generation}: {reason}")


def _task_obstacles(wanted: Wanted, actual: Actual, facts: Facts, *, clone_due: bool) -> Iterator[str]:
    source = wanted.source
    if PROTECTED.protects(wanted, actual):
        yield "the container is protected; set protected: false to rebuild it"
    if GENERATION.name in wanted.inherited and not actual.record.created and actual.record.generation == 1:
        yield (
            "this module did not create the container, and generation is set for all containers; in the container's "
            "own entry, set generation: 1 to keep its rootfs, or the higher number to rebuild it"
        )
    if facts.host.uid:
        yield "a rebuild needs root, who alone can take the snapshot of the old rootfs"
    if source.restore_from:
        yield "a backup is no source for a new rootfs; give a template, image or clone_from in place of restore_from"
    if source.template == "none" or not (source.template or source.image or source.clone_from):
        yield "the task gives no template, image or clone_from to create the rootfs from"
    if source.snapshot:
        yield "the new rootfs would be a full copy, and the task asks for a snapshot clone or an overlay"
    if EPHEMERAL.wanted(wanted) or (actual.config and is_ephemeral(actual.config)):
        yield "the container is ephemeral, so the stop would delete it"
    if CONVERT.observed(facts):
        yield "the task also converts the container; convert and rebuild in separate runs"
    if clone_due:
        yield "the task also creates clone_name; rebuild and clone in separate tasks"


def _obstacles(config: LxcConfig, facts: RebuildFacts) -> Iterator[str]:
    rootfs = facts.data.rootfs
    if hold := hold_of(config):
        yield str(hold)
    if rootfs.lower_layers:
        yield "its rootfs is an overlay, whose lower layers are not its own"
    if not (rootfs.mount_options and rootfs.has_snapshots):
        yield f"no snapshot can be taken of the storage {rootfs.text}"
    if "idmap=" in rootfs.options:
        yield "its rootfs is an idmapped mount"
    for point in facts.mounted_within:
        yield f"the host has mounted a file system on {point}; mount it elsewhere, and name it in mounts"
    for source in facts.sources_within:
        yield f"the mount source {source} lies in the old rootfs; move the files out of the rootfs"
    for name in facts.users:
        yield f"the container {name} uses files in its rootfs"
