"""Ensures that no two containers get the same address, port or other claim, within a task or on the host."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any, Generic, Iterable, Iterator, Sequence, TypeVar

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError, describe
from ..features.base import Claim, ClaimKind
from ..features.registry import FEATURES
from ..location import Location
from ..model import ABSENT, Actual, Wanted
from ..outcome import Outcome
from ..plan_facts import ClaimFacts
from ..steps import Restart, Stop
from .order import Order

T = TypeVar("T")


def claims_of(actual: Actual, wanted: Wanted | None = None) -> list[Claim]:
    return [claim for feature in FEATURES for claim in feature.claims(actual, wanted)]


class TaskClaims:
    """The claims of one task. Raises if the task gives one claim to two containers."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self._outcomes = outcomes
        self.new: list[tuple[Claim, Outcome]] = []  # the claims that their containers do not have yet
        self.given_kinds: set[ClaimKind[Any]] = set()  # of the new claims, and of the claims that the task names
        self._given_to = _Holders[Outcome]()
        for outcome in outcomes:
            held = set(claims_of(_start(outcome)))
            for claim in _planned(outcome):
                if claim not in held:
                    self.new.append((claim, outcome))
                if claim.named or claim not in held:
                    self._give(claim, outcome)

    @property
    def new_kinds(self) -> set[ClaimKind[Any]]:
        return {claim.kind for claim, _outcome in self.new}

    def _give(self, claim: Claim, outcome: Outcome) -> None:
        if found := next(self._given_to.find(claim), None):
            earlier, first = found
            names = f"{first.wanted.name}, and to {outcome.wanted.name}{_spelled(claim, unless=earlier)}"
            raise BerthError(f"{earlier} is given twice: to {names}")
        self._given_to.add([claim], outcome)
        self.given_kinds.add(claim.kind)

    def order_handovers(self, order: Order) -> None:
        """Has a container wait for the container that gives the claim up, unless the two swap."""
        if not self.new:
            return
        takers = _Holders[str]()
        for claim, outcome in self.new:
            takers.add([claim], outcome.key)
        for giver in self._outcomes:
            for _claim, taker in (found for held in claims_of(_start(giver)) for found in takers.find(held)):
                if taker != giver.key and not order.waits_for(giver.key, taker):
                    order.add(taker, giver.key, relies=True)

    def lock_names(self) -> set[str]:
        """The locks for the claims that the task gives out, and for the claims that a rollback would take back."""
        changing: set[Claim] = set()
        for outcome in self._outcomes:
            if outcome.plan.actions and outcome.plan.state != ABSENT:
                start = _start(outcome)
                previous = replace(start, config=outcome.plan.previous or start.config)
                changing |= set(_planned(outcome)) ^ set(claims_of(previous))
        return {claim.kind.lock_name(claim.value) for claim in changing}

    def check(self, facts: ClaimFacts) -> None:
        """Raises for a new claim that the host or another container still has once the plans have run."""
        if found := next(self.conflicts(facts), None):
            outcome, conflict = found
            raise BerthError(f"container {outcome.wanted.name!r}: {conflict}")

    def conflicts(self, facts: ClaimFacts) -> Iterator[tuple[Outcome, str]]:
        holders, kinds = _Holders[Location](), self.new_kinds
        planned = {_start(outcome).location.key: outcome for outcome in self._outcomes if not outcome.failure}
        for actual in facts.containers:
            outcome = planned.get(actual.location.key)
            location = outcome.wanted.location if outcome else actual.location
            holders.add(_planned(outcome) if outcome else claims_of(actual), location)
            if not (outcome and outcome.plan.has(Stop, Restart)):
                holders.add(_in_use(actual, kinds), location)
        for claim, outcome in self.new:
            try:
                if conflict := _conflict(claim, outcome.wanted.location, holders):
                    raise BerthError(conflict)
                outcome.warnings += claim.kind.check(claim.value, facts)
            except BerthError as error:
                yield outcome, describe(error)


def claim_conflict(config: LxcConfig, location: Location, facts: ClaimFacts) -> str:
    """Names a claim of this config that another container has. Empty if there is none."""
    claims, holders = claims_of(Actual(location, config)), _Holders[Location]()
    for actual in facts.containers:
        holders.add([*claims_of(actual), *_in_use(actual, {claim.kind for claim in claims})], actual.location)
    return next(filter(None, (_conflict(claim, location, holders) for claim in claims)), "")


class _Holders(Generic[T]):
    """Claims and who has them, indexed by bucket so that a large task does not compare every pair."""

    def __init__(self) -> None:
        self._by_bucket: dict[object, list[tuple[Claim, T]]] = defaultdict(list)

    def add(self, claims: Iterable[Claim], holder: T) -> None:
        for claim in claims:
            for bucket in claim.kind.buckets(claim.value):
                self._by_bucket[claim.kind, bucket].append((claim, holder))

    def find(self, claim: Claim) -> Iterator[tuple[Claim, T]]:
        candidates = (
            each for bucket in claim.kind.buckets(claim.value) for each in self._by_bucket[claim.kind, bucket]
        )
        return ((held, holder) for held, holder in candidates if claim.kind.overlaps(claim.value, held.value))


def _conflict(claim: Claim, location: Location, holders: _Holders[Location]) -> str:
    others = ((held, other) for held, other in holders.find(claim) if other.key != location.key)
    texts = (f"{claim} is in use by the container {other.name}{_spelled(held, unless=claim)}" for held, other in others)
    return next(texts, "")


def _spelled(claim: Claim, *, unless: Claim) -> str:
    return "" if claim == unless else f" as {claim.value}"


def _in_use(actual: Actual, kinds: Iterable[ClaimKind[Any]]) -> list[Claim]:
    return [Claim(kind, value) for kind in kinds for value in kind.in_use(actual)]


def _start(outcome: Outcome) -> Actual:
    return outcome.plan.starts_from or outcome.before


def _planned(outcome: Outcome) -> list[Claim]:
    return [] if outcome.plan.state == ABSENT else claims_of(outcome.predicted(), outcome.wanted)
