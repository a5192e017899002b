"""Plans a whole task: each container in its turn, and then what no one plan can see."""

from __future__ import annotations

from dataclasses import replace
from os.path import normpath
from typing import Iterable, Mapping, Sequence

from ..._host.errors import BerthError, error_context
from ..._host.paths import FileId
from ..._host.places import Place, PlaceIndex
from ..errors import ContainerError
from ..model import ABSENT, Actual, Facts
from ..mount_entries import bound_sources
from ..outcome import Outcome
from ..steps import Create, Destroy, Plan, Rename, Start
from ..storage.kinds import storage_of
from .container import plan_container
from .order import Observed, Order, plan_order
from .removal import missing_copy, outdated_copy
from .sharing import makes_overlay, refuse_running_source


def plan_task(outcomes: Sequence[Outcome], facts: Mapping[str, Facts]) -> Order:
    """Fills in each plan, or the failure of that one container. Raises for a fault of the input."""
    observed = {each.key: (each.before, facts[each.key]) for each in outcomes if each.key in facts}
    order = plan_order([outcome.wanted for outcome in outcomes], observed)
    by_key = {outcome.key: outcome for outcome in outcomes}
    for key, (actual, own) in observed.items():
        outcome = by_key[key]
        with error_context(f"container {outcome.wanted.name!r}"):
            try:
                plan = plan_container(
                    outcome.wanted, actual, own, pending=order.relies_on[key], copies=order.copies[key]
                )
            except ContainerError as error:
                outcome.fail(error)
                continue
            if plan.missing and not own.host.predicting:
                raise BerthError("; ".join(plan.missing))
            outcome.plan = replace(plan, warnings=(*outcome.wanted.warnings, *plan.warnings))
    _check_copies(by_key, observed)
    _keep_uncopied(by_key, observed)
    _check_needs(outcomes, facts)
    _check_directories(outcomes, facts)
    _check_layers(outcomes)
    return order


def leave_dependants(outcomes: Sequence[Outcome], order: Order) -> None:
    """Takes back the plans that rely on a container which has failed, and those that rely on these."""
    by_key = {outcome.key: outcome for outcome in outcomes}
    spreading = any(outcome.failure for outcome in outcomes)
    heirs: dict[str, list[str]] = {}  # also those that the task would not copy anew: a failed one may be no copy at all
    for wanted in (outcome.wanted for outcome in outcomes if spreading and outcome.wanted.source.clone_from):
        heirs.setdefault(wanted.location.sibling(wanted.source.clone_from).key, []).append(wanted.location.key)
    while spreading:
        spreading = False
        for outcome in outcomes:
            keys = [*order.relies_on[outcome.key], *(copy.location.key for copy in order.copies[outcome.key])]
            keys += heirs.get(outcome.key, []) if outcome.wanted.state == "absent" else []
            spreading |= leave_if_failed(outcome, (by_key[key] for key in dict.fromkeys(keys)))


def leave_if_failed(outcome: Outcome, others: Iterable[Outcome]) -> bool:
    failed = [other.wanted.name for other in others if other.failure]
    if outcome.failure or not (failed and outcome.plan.actions):
        return False
    outcome.failure, outcome.plan = f"left as it is, because {', '.join(failed)} failed", Plan()
    return True


def _check_copies(task: Mapping[str, Outcome], observed: Observed) -> None:
    """Holds each clone against what the task does to its source."""
    for key, (actual, _facts) in observed.items():
        wanted = task[key].wanted
        source = task.get(wanted.location.sibling(wanted.source.clone_from).key)
        if source is None:
            continue
        with error_context(f"container {wanted.name!r}"):
            if task[key].plan.has(Create) and wanted.source.snapshot and not wanted.source.clone_snapshot:
                if source.wanted.state == "absent":
                    raise BerthError(
                        f"a snapshot depends on its source, so {source.wanted.name} cannot be removed with it"
                    )
                if source.plan.settings and makes_overlay(wanted.source, source.plan.settings.config):
                    refuse_running_source(source.wanted.name, source.plan.state)
        outdated = outdated_copy(source.before, actual)
        if outdated and source.wanted.state == "absent" != wanted.state:
            # Once the copy had been started, the next run would take it for good.
            for each in (source, task[key]):
                each.plan, each.failure = Plan(), outdated


def _keep_uncopied(task: Mapping[str, Outcome], observed: Observed) -> None:
    """Fails the removal of a source whose clones' names are all taken by other containers."""
    clones: dict[str, list[Actual]] = {}
    for key, (actual, _facts) in observed.items():
        wanted = task[key].wanted
        if wanted.source.clone_from and wanted.state != "absent" and not task[key].failure:
            clones.setdefault(wanted.location.sibling(wanted.source.clone_from).key, []).append(actual)
    for source in (task[key] for key in clones if key in task and task[key].plan.has(Destroy)):
        source.failure = missing_copy(source.before, clones[source.key])
        if source.failure:
            source.plan = Plan()


def _check_needs(outcomes: Sequence[Outcome], facts: Mapping[str, Facts]) -> None:
    """Refuses to delete or rename, with one container, what the task writes or mounts for any."""
    if not any(each.plan.deletes or each.plan.has(Rename) for each in outcomes):
        return
    needs = PlaceIndex(
        (place, (place.path, each.wanted.name))
        for each in outcomes
        if each.key in facts
        for place in (*facts[each.key].needs, *_in_config(each.plan))
    )
    for outcome in outcomes:
        former = facts[outcome.key].former if outcome.plan.has(Rename) else None
        for path, name in needs.within(_also_as_named([former[1].folder] if former else [])):
            raise BerthError(
                f"container {name!r}: {path} lies in the folder of {outcome.wanted.renamed_from}, which the task "
                "renames; choose a place outside"
            )
        for path, name in needs.within(_also_as_named(outcome.plan.deletes)):
            raise BerthError(
                f"container {name!r}: {path} lies in the storage of {outcome.wanted.name}, and would be deleted "
                "with it; choose a place outside"
            )


def _in_config(plan: Plan) -> list[Place]:
    """The rootfs and the mount sources that it ends with, from whichever option. They are known by their text alone."""
    if plan.settings is None or plan.state == ABSENT:
        return []
    paths = (*storage_of(plan.settings.config).uses, *bound_sources(plan.settings.config))
    return [Place(path, normpath(path), "", "", None) for path in paths if path.startswith("/")]


def _also_as_named(places: Sequence[Place]) -> list[Place]:
    return [*places, *(place._replace(real=normpath(place.path)) for place in places)]


def _check_directories(outcomes: Sequence[Outcome], facts: Mapping[str, Facts]) -> None:
    """Refuses a new rootfs in the folder of another new container, which the host does not show yet."""
    new = [(each.wanted, facts[each.key]) for each in outcomes if each.plan.has(Create)]
    directories = PlaceIndex(
        (place, (place.path, wanted.location))
        for wanted, own in new
        for place in own.needs
        if place.path == wanted.source.storage.directory
    )
    for wanted, own in new:
        for path, other in directories.within([own.folder] if own.folder else []):
            if other != wanted.location:
                raise BerthError(
                    f"container {other.name!r}: directory {path} overlaps the storage of the container {wanted.name}"
                )


def _check_layers(outcomes: Sequence[Outcome]) -> None:
    """Refuses to start two containers of which one writes what the other runs on."""
    started = [each for each in outcomes if each.plan.has(Start) and each.before.state != ABSENT]
    writers: dict[FileId, list[Outcome]] = {}
    for outcome in started:
        for layer in outcome.before.layers.written:
            writers.setdefault(layer, []).append(outcome)
    for outcome in started:
        layers = outcome.before.layers
        for other in (other for layer in (*layers.written, *layers.read) for other in writers.get(layer, ())):
            if other is not outcome:
                raise BerthError(
                    f"{other.wanted.name} and {outcome.wanted.name} cannot both be started: the first writes to "
                    "storage that the second runs on; keep one of them stopped"
                )
