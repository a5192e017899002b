"""What happened to one container, in the form that the modules return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._host.errors import BerthError, describe
from .observe.containers import Actual
from .observe.instances import interfaces_of
from .options.wanted import Wanted
from .plan.existing import Plan


@dataclass
class Outcome:
    wanted: Wanted
    before: Actual
    plan: Plan
    after: Actual | None = None  # observed again after a real run
    actions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    failure: str = ""

    def fail(self, error: BaseException) -> None:
        self.failure = describe(error)
        if isinstance(error, BerthError):
            self.details.update(error.details)

    def result(self) -> dict[str, Any]:
        failure = {"failed": True, "msg": self.failure} if self.failure else {}
        result = {**description(self.after or self.before), "changed": bool(self.actions), "actions": self.actions}
        if not self.failure:
            result["restart_required"] = self.plan.restart_required
            if self.after is None:
                result["state"] = self.plan.state
        return {**result, **self.details, **failure}

    def diff(self) -> dict[str, str] | None:
        before, settings = _summary(self.before), self.plan.settings
        if self.after is not None:
            after = _summary(self.after)
        elif settings is None or self.plan.state == "absent":
            after = _summary(Actual(self.before.location))
        else:
            after = _summary(
                Actual(self.before.location, settings.config, settings.record, self.plan.state, unit=settings.unit)
            )
        path = self.wanted.location.file("config")
        return (
            {"before_header": path, "after_header": path, "before": before, "after": after} if before != after else None
        )


def description(actual: Actual) -> dict[str, Any]:
    init = actual.instance.init if actual.instance else 0
    return {
        "name": actual.location.name,
        "lxc_path": actual.location.lxc_path,
        "state": actual.state,
        "init_pid": init or -1,
        "interfaces": interfaces_of(init) if init else [],
        "ips": list(actual.addresses),
        "restart_required": actual.restart_due,
    }


def _summary(actual: Actual) -> str:
    """The config, under comment lines for what is kept elsewhere."""
    policy = actual.record.policy
    notes = [f"state: {actual.state}"]
    notes += ["protected"] * actual.record.protected
    notes += ["started at boot by its unit"] * actual.unit.enabled
    if policy.name != "never":
        notes.append(
            f"restart_policy: {policy.name}, {policy.retries} in {policy.window:g} s, after {policy.delay:g} s"
        )
    return "".join(f"# {note}\n" for note in notes) + (actual.config.text if actual.config else "")
