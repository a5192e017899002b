"""The request for a change of the cgroup mode, and the data that the change stores."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Iterable, Mapping, Sequence

from .._changes.journal import Journal
from .._host import files, stored
from .._host.errors import BerthError
from .._host.wording import listed
from .._runtimes.workloads import POD, STATIC_POD

V2, HYBRID, V1 = "v2", "hybrid", "v1"
STATE = "/var/lib/berth/cgroup-mode"
_EXPECTATION = f"{STATE}/reboot.json"
_FORMAT = 1


@dataclass(frozen=True)
class Request:
    mode: str
    state: str = "configured"
    root: str = "/"
    force: bool = False
    allow_disruption: bool = False
    driver: str | None = None
    components: Sequence[str] | None = None
    exclude_handlers: Sequence[str] = ()
    timeout: float = 600


@dataclass
class ModeJournal(Journal):
    directory: ClassVar[str] = STATE


@dataclass
class Expectation:
    """What ran before the reboot, and so must run after it."""

    mode: str
    previous: str
    boot_id: str  # of the boot before the reboot
    backups: list[str] = field(default_factory=list)  # of the edits, oldest first
    services: list[str] = field(default_factory=list)
    containers: dict[str, str] = field(default_factory=dict)  # Docker's, oldest first: id -> name
    paused: list[str] = field(default_factory=list)  # the ids of the paused containers
    guests: list[str] = field(default_factory=list)  # the directories of LXC containers
    static_pods: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)  # descriptions of the limits that were enforced
    consistent: bool = False  # the drivers agreed
    verified: bool = False
    unknown: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls) -> Expectation | None:
        text = files.read_text(_EXPECTATION)
        try:
            return None if text is None else stored.load(cls, text, path=_EXPECTATION, newest=_FORMAT)
        except stored.Damaged as error:
            raise BerthError(
                f"{_EXPECTATION} is damaged ({error}); check the host by hand, then delete the file"
            ) from None

    def save(self) -> None:
        files.write_atomically(_EXPECTATION, stored.dump(self, version=_FORMAT), mode=0o600)


def boot_id() -> str:
    return (files.read_text("/proc/sys/kernel/random/boot_id") or "").strip()


def disruption_refusal(disrupted: Iterable[Mapping[str, Any]], *, pods_too: bool, permission: str) -> str:
    """Why a reboot needs the option or variable `permission`; empty if it does not."""
    stopped = [
        f"{item['kind'].replace('_', ' ')} {item['name']}" + (" (which is then lost)" if item.get("lost") else "")
        for item in disrupted
        if pods_too or item["kind"] not in (POD, STATIC_POD)
    ]
    return (
        f"the reboot would stop what is running here: {listed(stopped)}. Stop them first, or set {permission}"
        if stopped
        else ""
    )
