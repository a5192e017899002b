"""Plans a whole task: first each container, and then the checks that span containers."""

from __future__ import annotations

from dataclasses import replace
from os.path import normpath
from typing import Iterable, Mapping, Sequence

from ..._host.errors import BerthError, error_context
from ..._host.paths import FileId
from ..._host.places import Place, PlaceIndex
from ..errors import ContainerError
from ..model import ABSENT
from ..mount_entries import bound_sources
from ..outcome import Outcome
from ..plan_facts import Facts
from ..steps import Create, Destroy, Plan, Start
from ..storage.kinds import storage_of
from .container import plan_container
from .order import Order, plan_order
from .sharing import makes_overlay, missing_copy, outdated_copy, refuse_running_source, refuse_unmountable_overlay


def plan_task(outcomes: Sequence[Outcome], facts: Mapping[str, Facts]) -> Order:
    """Fills in each container's plan or failure. Raises for invalid input."""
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
    clones = _clones_by_source(by_key[key] for key in observed)
    pairs = [(by_key[key], group) for key, group in clones.items() if key in by_key]
    for source, group in pairs:
        for clone in group:
            _check_clone(source, clone, facts[clone.key])
    for source, group in pairs:
        _keep_uncopied(source, group, facts.get(source.key))
    _check_needs(outcomes, facts)
    _check_directories(outcomes, facts)
    _check_layers(outcomes)
    return order


def leave_dependants(outcomes: Sequence[Outcome], order: Order) -> None:
    """Cancels the plans that rely, directly or indirectly, on a container that has failed."""
    by_key = {outcome.key: outcome for outcome in outcomes}
    spreading = any(outcome.failure for outcome in outcomes)
    # Also the clones that the task would not create again: a failed one may be no copy at all.
    clones = _clones_by_source(outcomes)
    while spreading:
        spreading = False
        for outcome in outcomes:
            keys = [*order.relies_on[outcome.key], *(copy.location.key for copy in order.copies[outcome.key])]
            if outcome.wanted.state == "absent":
                keys += [clone.key for clone in clones.get(outcome.key, ())]
            spreading |= leave_if_failed(outcome, (by_key[key] for key in dict.fromkeys(keys)))


def leave_if_failed(outcome: Outcome, others: Iterable[Outcome]) -> bool:
    failed = [other.wanted.name for other in others if other.failure]
    if outcome.failure or not (failed and outcome.plan.actions):
        return False
    outcome.failure, outcome.plan = f"left unchanged, because {', '.join(failed)} failed", Plan()
    return True


def _clones_by_source(outcomes: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    clones: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        wanted = outcome.wanted
        if wanted.source.clone_from:
            clones.setdefault(wanted.location.sibling(wanted.source.clone_from).key, []).append(outcome)
    return clones


def _check_clone(source: Outcome, clone: Outcome, facts: Facts) -> None:
    """Checks a clone against what the task does to its source."""
    wanted = clone.wanted
    if clone.plan.has(Create) and wanted.source.snapshot and not wanted.source.clone_snapshot:
        with error_context(f"container {wanted.name!r}"):
            if source.wanted.state == "absent":
                raise BerthError(f"a snapshot depends on its source, so {source.wanted.name} cannot be removed with it")
            if source.plan.settings and makes_overlay(wanted.source, source.plan.settings.config):
                refuse_unmountable_overlay(wanted.source, source.plan.settings.config, facts)
                refuse_running_source(source.wanted.name, source.plan.state)
    outdated = outdated_copy(source.before, clone.before)
    if outdated and source.wanted.state == "absent" != wanted.state:
        # Once the clone had been started, the next run would take it for a current copy.
        for each in (source, clone):
            each.plan, each.failure = Plan(), outdated


def _keep_uncopied(source: Outcome, clones: Sequence[Outcome], facts: Facts | None) -> None:
    """Fails the removal of a source if none of its clones is, or will be, a current copy."""
    staying = [clone.before for clone in clones if clone.wanted.state != "absent" and not clone.failure]
    if staying and source.plan.has(Destroy) and facts and facts.removal:
        source.failure = missing_copy(source.before, staying, facts.removal.digest)
        if source.failure:
            source.plan = Plan()


def _check_needs(outcomes: Sequence[Outcome], facts: Mapping[str, Facts]) -> None:
    """Refuses a plan that takes away a path which the task writes or mounts for any container."""
    if not any(each.plan.deletes for each in outcomes):
        return
    needs = PlaceIndex(
        (place, (place.path, each.wanted.name))
        for each in outcomes
        if each.key in facts
        for place in (*facts[each.key].needs, *_in_config(each.plan))
    )
    for outcome in outcomes:
        if needed := next(iter(needs.within(_also_as_named(outcome.plan.deletes))), None):
            (path, name), owner = needed, (outcome.plan.starts_from or outcome.before).location.name
            raise BerthError(
                f"container {name!r}: {path} is in the storage of {owner}, and would no longer exist after the task; "
                "choose a path outside that storage"
            )


def _in_config(plan: Plan) -> list[Place]:
    """The rootfs and the mount sources in the planned config. Only their text is known, not their real location."""
    if plan.settings is None or plan.state == ABSENT:
        return []
    paths = (*storage_of(plan.settings.config).uses, *bound_sources(plan.settings.config))
    return [Place(path, normpath(path), "", "", None) for path in paths if path.startswith("/")]


def _also_as_named(places: Sequence[Place]) -> list[Place]:
    return [*places, *(place._replace(real=normpath(place.path)) for place in places)]


def _check_directories(outcomes: Sequence[Outcome], facts: Mapping[str, Facts]) -> None:
    """Refuses a new rootfs in the directory of another new container, which does not exist on the host yet."""
    new = [(each.wanted, facts[each.key]) for each in outcomes if each.plan.has(Create)]
    directories = PlaceIndex(
        (place, (place.path, wanted.location))
        for wanted, own in new
        for place in own.needs
        if place.path == wanted.source.storage.directory
    )
    for wanted, own in new:
        for path, other in directories.within([own.directory] if own.directory else []):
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
                    "storage that the second runs on; keep one of the two stopped"
                )
