"""What can be wrong with a host's cgroup drivers. The codes are public and never change."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable

CRITICAL, INCOMPLETE, WARNING = "critical", "incomplete", "warning"
_CORRECT = "Correct the setting named."
_SWITCH = "Correct the setting named, or switch the driver."
# code -> severity and cure
CODES = {
    "cri_broken": (CRITICAL, _SWITCH),
    "cri_disabled": (CRITICAL, "Make the runtime serve CRI, and restart it."),
    "driver_mismatch": (CRITICAL, _SWITCH),
    "handler_mismatch": (CRITICAL, _SWITCH),
    "invalid_driver": (CRITICAL, _SWITCH),
    "misplaced": (CRITICAL, "Restart the containers, or delete the pods, that are named."),
    "restart_due": (CRITICAL, "Restart it when its containers may be interrupted."),
    "silent": (INCOMPLETE, "Read its journal, and restart it if it hangs."),
    "suspect_config": (WARNING, _CORRECT),
    "unreadable": (INCOMPLETE, "Its configured driver is unknown until this is put right."),
}
SEVERITIES = {code: severity for code, (severity, _cure) in CODES.items()}


@dataclass(frozen=True)
class Finding:
    code: str
    subject: str  # the component's name
    reason: str

    @property
    def severity(self) -> str:
        return SEVERITIES[self.code]

    def describe(self) -> dict[str, str]:
        severity, cure = CODES[self.code]
        return {"code": self.code, "severity": severity, "subject": self.subject, "reason": self.reason, "cure": cure}


def listed(names: Iterable[str], limit: int = 20) -> str:
    """The names for a message, each once, cut short after `limit`."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:limit]) + (f" and {len(unique) - limit} more" if len(unique) > limit else "")
