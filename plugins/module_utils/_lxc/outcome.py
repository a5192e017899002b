"""What happened to each container, in the form that lxc_container_ext returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Sequence

from .._host.errors import BerthError, describe
from .model import ABSENT, Actual, Wanted
from .steps import Plan

_LISTED_FAILURES = 10


@dataclass
class Outcome:
    wanted: Wanted
    before: Actual
    plan: Plan = field(default_factory=Plan)
    after: Actual | None = None  # observed again after a real run
    actions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    guest_files: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)  # path -> before, after
    failure: str = ""
    copies: list[Outcome] = field(default_factory=list)  # of the containers that its Copy steps make

    @property
    def key(self) -> str:
        return self.wanted.location.key

    def fail(self, error: BaseException) -> None:
        self.failure = describe(error)
        if isinstance(error, BerthError):
            self.details.update(error.details)

    def result(self) -> dict[str, Any]:
        failure = {"failed": True, "msg": self.failure} if self.failure else {}
        result = {**(self.after or self.before).describe(), "changed": bool(self.actions), "actions": self.actions}
        if not self.failure:
            result["restart_required"] = self.plan.restart_required
            if self.after is None:
                result["state"] = self.plan.state
        return {**result, **self.details, **failure}

    def predicted(self) -> Actual:
        """The container once its plan has run."""
        settings = self.plan.settings
        if settings is None or self.plan.state == ABSENT:
            return Actual(self.before.location)
        return Actual(self.before.location, settings.config, settings.record, self.plan.state, unit=settings.unit)


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The module's result."""
    result: dict[str, Any] = {
        "changed": any(outcome.actions for outcome in outcomes),
        "containers": [outcome.result() for outcome in outcomes],
        "warnings": [
            f"container {outcome.wanted.name}: {text}"
            for outcome in outcomes
            for text in (*outcome.plan.warnings, *outcome.warnings)
        ],
    }
    failures = [f"container {outcome.wanted.name!r}: {outcome.failure}" for outcome in outcomes if outcome.failure]
    if len(failures) > _LISTED_FAILURES:
        failures[_LISTED_FAILURES:] = [f"and {len(failures) - _LISTED_FAILURES} more; see containers"]
    if failures:
        result.update(failed=True, msg="\n".join(failures))
    return result
