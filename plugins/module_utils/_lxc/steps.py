"""What a plan consists of. A step is data: apply/handlers.py carries it out, and names its undo."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping

from .._formats.lxc_config import LxcConfig
from .._host.guard import Scope
from .._host.places import Place
from .ids import Extent, IdMap
from .model import ABSENT, FROZEN, RUNNING, STOPPED, Actual, Refill, Saved, Settings, Source, WaitFor, Wanted
from .record import Record
from .seeds import Seed


@dataclass(frozen=True)
class Step:
    action = ""  # its name in the result; a wait changes nothing and has none
    leads_to = ""  # the state that it starts, stops or freezes the container into
    replans = False  # the rest of the plan is made again after it

    def other_container(self) -> str:
        """The name of another container that must be locked for it."""
        return ""

    def scopes(self) -> tuple[Scope, ...]:
        """What it deletes or overwrites. The guard checks that just before the step runs."""
        return ()

    def report(self, details: dict[str, Any]) -> None:
        """Adds to the container's result, once it has run or has been predicted."""

    def inside(self) -> str:
        """For the diff: what it does within the container, where no file's text can show that."""
        return ""


@dataclass(frozen=True)
class Destructive(Step):
    scope: Scope

    def scopes(self) -> tuple[Scope, ...]:
        return (self.scope,)


@dataclass(frozen=True)
class Destroy(Destructive):
    action = "destroyed"
    config: LxcConfig | None = None  # as lxc-destroy is to see it; None if LXC has no storage to delete
    keeps_files: bool = False  # its directory holds a rootfs that LXC does not manage
    made_storage: str = ""  # a directory or volume of a creation that was interrupted, which its config may not name
    old_states: tuple[str, ...] = ()  # the snapshots that go with it
    digest: str = ""  # what its files must still be like, as only an earlier clone keeps them


class Discard(Destroy):
    action = "discarded_half_made"


class ClearArrival(Step):
    """Deletes the files of mounts that an unfinished move has brought."""


class ForgetDeparture(Step):
    action = "forgot_move"


@dataclass(frozen=True)
class Create(Step):
    action = "created"
    replans = True
    source: Source
    base: LxcConfig  # the config that it starts with
    record: Record
    staging: str  # if `directory` was there before: the directory within it that the template fills
    saved: Saved | None = None
    final_record: Record | None = None  # once it is filled from that
    keeps_identity: bool = False  # its host name, machine id and host keys stay the source's
    refills: tuple[Refill, ...] = ()
    grants: tuple[Extent, ...] = ()  # to add to root's subordinate ids first
    shifts: bool = False  # the template runs without the id map, and its files are then shifted
    shifts_from: IdMap = field(default_factory=IdMap)  # the ids that the template writes, if not the container's own

    def other_container(self) -> str:
        return self.source.clone_from


@dataclass(frozen=True)
class Execute(Step):
    """Runs commands on the host for a feature. Each must succeed."""

    commands: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class PlantSeed(Step):
    """Writes the script of a seed. The new config that runs the script is the action."""

    seed: Seed
    owner: str  # for chown, if the task names the source's owner
    is_shifted: bool = False  # the container's root can write to the source only through the mount


@dataclass(frozen=True)
class GrantIds(Step):
    """Lets root use the ids that an existing or an arriving container is about to get."""

    extents: tuple[Extent, ...]
    isolated: IdMap  # the container's map, if the container is isolated


class ConversionStep(Step):
    """See plan/conversion.py."""


@dataclass(frozen=True)
class Rebuild(Step):
    """Stops the container, and gives it a new rootfs. See plan/rebuild.py."""

    action = "rebuilt"
    leaves: Settings  # with a hold, which the new settings release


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
    leads_to = RUNNING
    config: LxcConfig
    timeout: float
    awaits_static_addresses: bool


@dataclass(frozen=True)
class Stop(Step):
    action = "stopped"
    leads_to = STOPPED
    timeout: float
    resume: str = ""  # the state to go back to, if the work before the next start or removal fails


@dataclass(frozen=True)
class Restart(Step):
    action = "restarted"
    stop: Stop
    start: Start


class Freeze(Step):
    action = "frozen"
    leads_to = FROZEN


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
    """Creates another container of the task from this container's files. The clone's own plan then continues."""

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
    blocked: str = ""  # why the container fails after the steps, without reaching the state that the task names
    deletes: tuple[Place, ...] = ()  # by a step, or by LXC at the stop of an ephemeral container

    @property
    def actions(self) -> list[str]:
        return [step.action for step in self.steps if step.action]

    @property
    def first_steps(self) -> tuple[Step, ...]:
        """The steps that create or rename the container, after which the rest is planned again."""
        return self.steps[: max((number for number, step in enumerate(self.steps, 1) if step.replans), default=0)]

    def has(self, *kinds: type[Step]) -> bool:
        return any(isinstance(step, kinds) for step in self.steps)

    @property
    def restarts_for_a_change(self) -> bool:
        return self.has(Rebuild) or (self.has(Restart) and self.previous is not None)
