"""What a plan consists of. A step is data: apply/handlers.py carries it out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping

from .._formats.lxc_config import LxcConfig
from .._host.guard import Scope
from .._host.places import Place
from .model import ABSENT, Actual, Saved, Settings, Source, WaitFor, Wanted
from .record import Record
from .units import Unit


@dataclass(frozen=True)
class Step:
    action = ""  # its name in the result; a wait changes nothing and has none

    def inside(self) -> str:
        """For the diff: what it does within the container, where no file's text can show that."""
        return ""


@dataclass(frozen=True)
class Destructive(Step):
    """A step that deletes. The guard checks its scope just before it runs."""

    scope: Scope


@dataclass(frozen=True)
class Destroy(Destructive):
    action = "destroyed"
    config: LxcConfig | None = None  # as lxc-destroy is to see it; None if LXC has no storage to delete
    keeps_files: bool = False  # its folder holds a rootfs that LXC does not manage
    made_storage: str = ""  # a directory or volume of a creation that was cut short, which its config may not name


class Discard(Destroy):
    action = "discarded_half_made"


@dataclass(frozen=True)
class Create(Step):
    action = "created"
    source: Source
    base: LxcConfig  # what lxc-create or lxc-copy is given
    record: Record
    staging: str  # if `directory` was there before: the folder within it that the template fills
    saved: Saved | None = None
    final_record: Record | None = None  # once it is filled from that
    keeps_identity: bool = False  # its host name, machine id and host keys stay the source's


@dataclass(frozen=True)
class Execute(Step):
    """Runs commands on the host for a feature. Each must succeed."""

    commands: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Limit(Step):
    action = "limited"
    writes: Mapping[str, str]  # a file of the running container's cgroup -> its value, in order


@dataclass(frozen=True)
class Configure(Step):
    action = "configured"
    old: Settings
    new: Settings


@dataclass(frozen=True)
class SetUpGuest(Step):
    action = "set_up_guest_network"
    settings: Settings


@dataclass(frozen=True)
class Start(Step):
    action = "started"
    config: LxcConfig
    timeout: float
    awaits_static_addresses: bool


@dataclass(frozen=True)
class Stop(Step):
    action = "stopped"
    timeout: float
    resume: Start | None = None  # makes it a pause: it runs again if the work before the next start or removal fails


@dataclass(frozen=True)
class Restart(Step):
    action = "restarted"
    stop: Stop
    start: Start


@dataclass(frozen=True)
class Rename(Step):
    action = "renamed"
    old: Actual
    unit: Unit  # under the new name, from a run that was killed
    new: Settings
    stop: Stop
    start: Start | None  # at once, as no later step starts it
    resume: Start | None  # if a later step fails


class Freeze(Step):
    action = "frozen"


class Thaw(Step):
    action = "thawed"


@dataclass(frozen=True)
class Wait(Step):
    wait: WaitFor
    config: LxcConfig


class WaitForAddress(Wait):
    pass


class WaitUntilReady(Wait):
    pass


@dataclass(frozen=True)
class RunCommand(Step):
    action = "ran_command"
    script: str
    timeout: float


@dataclass(frozen=True)
class Clone(Step):
    action = "cloned"
    copy: Wanted


class Copy(Clone):
    """Makes another container of the task from this one's files. That one's own plan goes on from there."""

    action = ""


@dataclass(frozen=True)
class Archive(Step):
    action = "archived"
    path: str
    timeout: float
    replaces: str | None  # the rootfs in the tarball that was there


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...] = ()
    state: str = ABSENT  # afterwards
    settings: Settings | None = None
    starts_from: Actual | None = None  # the container before the steps, if not the one at the wanted location
    previous: LxcConfig | None = None  # what it ran with last, if the new settings differ from that
    restart_required: bool = False
    warnings: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # on the host: a warning in check mode, and else a refusal
    deletes: tuple[Place, ...] = ()  # by a step, or by LXC at the stop of an ephemeral container

    @property
    def actions(self) -> list[str]:
        return [step.action for step in self.steps if step.action]

    def has(self, *kinds: type[Step]) -> bool:
        return any(isinstance(step, kinds) for step in self.steps)

    @property
    def restarts_for_a_change(self) -> bool:
        return self.has(Restart) and self.previous is not None
