"""What can be wrong with a host's cgroup drivers. The codes are public and never change."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Iterable

CRITICAL, INCOMPLETE, WARNING = "critical", "incomplete", "warning"
_CORRECT = "Correct the setting named."
_SWITCH = "Correct the setting named, or switch the driver."
# code -> severity and cure
CODES = {
    "cri_broken": (CRITICAL, _SWITCH),
    "cri_disabled": (CRITICAL, "Make the runtime serve CRI; for containerd, switch the driver with enable_cri."),
    "driver_mismatch": (CRITICAL, _SWITCH),
    "failing": (CRITICAL, "Read the unit's journal and put the cause right, or stop the unit on purpose."),
    "handler_mismatch": (CRITICAL, _SWITCH),
    "invalid_cgroup": (CRITICAL, _CORRECT),
    "invalid_driver": (CRITICAL, _SWITCH),
    "misplaced": (CRITICAL, "Restart the containers, or delete the pods, that are named."),
    "no_runtime": (CRITICAL, "Install the runtime, or name the one that is installed as kubelet's endpoint."),
    "restart_due": (CRITICAL, "Restart it when its containers may be interrupted."),
    "silent": (INCOMPLETE, "Read its journal, and restart it if it hangs."),
    "suspect_config": (WARNING, _CORRECT),
    "unknown_driver": (INCOMPLETE, "Compare the drivers by hand, or switch the driver, which settles it."),
    "unreadable": (INCOMPLETE, "Its configured driver is unknown until this is put right."),
}
SEVERITIES = {code: severity for code, (severity, _cure) in CODES.items()}


@dataclass(frozen=True)
class Finding:
    code: str
    subject: str  # the component's name
    reason: str
    count: int = 1  # of the pods, containers or handlers that one cause affects

    @property
    def severity(self) -> str:
        return SEVERITIES[self.code]

    def describe(self) -> dict[str, object]:
        return {**asdict(self), "severity": self.severity, "cure": CODES[self.code][1]}


def listed(names: Iterable[str], limit: int = 20) -> str:
    """The names for a message, each once, cut short after `limit`."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:limit]) + (f" and {len(unique) - limit} more" if len(unique) > limit else "")
