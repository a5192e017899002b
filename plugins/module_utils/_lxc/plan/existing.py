"""From what is wanted and what is there to the steps for one container. Pure."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Mapping

from ..._formats.lxc_config import LxcConfig
from ..features.limits import limit_files, live_writes, with_limits
from ..features.mounts import SourceChange, SourceState, source_changes
from ..features.network.guest import fingerprint, missing_addresses, statics_of
from ..observe.containers import ABSENT, FROZEN, RUNNING, STOPPED, Actual
from ..observe.host import Host
from ..options.wanted import Wanted
from ..record import READY, ContainerError
from .settings import Settings, is_ephemeral, plan_settings, readable_config, runs_alike


class Step(Enum):
    """The value is the step's name in `actions`. A wait changes nothing and is not listed."""

    DISCARD = "discarded_half_made"
    CREATE = "created"
    LIMIT = "limited"
    PREPARE_MOUNTS = "prepared_mounts"
    CONFIGURE = "configured"
    SET_UP_GUEST = "set_up_guest_network"
    START = "started"
    RESTART = "restarted"
    THAW = "thawed"
    WAIT_ADDRESS = "wait for an address"
    BOOTSTRAP = "bootstrapped"
    COMMAND = "ran_command"
    WAIT_READY = "wait for readiness"
    FREEZE = "frozen"
    STOP = "stopped"
    CLONE = "cloned"
    ARCHIVE = "archived"
    DESTROY = "destroyed"

    @property
    def changes(self) -> bool:
        return self not in (Step.WAIT_ADDRESS, Step.WAIT_READY)


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...] = ()
    state: str = ABSENT  # afterwards
    settings: Settings | None = None
    previous: LxcConfig | None = None  # what it ran with last, if the new settings differ from that
    live_limits: Mapping[str, str] = field(default_factory=dict)
    mount_sources: tuple[SourceChange, ...] = ()
    restart_required: bool = False
    warnings: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    @property
    def changes(self) -> bool:
        return any(step.changes for step in self.steps)

    @property
    def restarts_for_a_change(self) -> bool:
        return Step.RESTART in self.steps and self.previous is not None


class Route:
    """Collects steps, and knows the state that they lead to."""

    def __init__(self, state: str) -> None:
        self.state = state
        self.steps: list[Step] = []

    def add(self, step: Step, *, when: object = True) -> None:
        if when:
            self.steps.append(step)

    def go(self, state: str) -> None:
        if state == self.state:
            return
        if state == STOPPED:
            self.add(Step.STOP)
        else:
            self.add(Step.START, when=self.state == STOPPED)
            self.add(Step.THAW, when=self.state == FROZEN)
            self.add(Step.FREEZE, when=state == FROZEN)
        self.state = state

    def restart(self) -> None:
        self.add(Step.START if self.state == STOPPED else Step.RESTART)
        self.state = RUNNING


def plan_existing(
    wanted: Wanted, actual: Actual, host: Host, sources: Mapping[str, SourceState | None], *, clone_due: bool
) -> Plan:
    settings = plan_settings(wanted, actual, host, sources)
    before, config = readable_config(wanted, actual), settings.config
    warnings = list(settings.warnings)
    target = _target_state(wanted, actual)
    bootstrap_due = _bootstrap_due(wanted, actual, warnings)
    works_inside = bootstrap_due or bool(wanted.command)

    loaded = host.parse(actual.record.loaded_config) if actual.restart_due else before
    live: dict[str, str] = {}
    if actual.up and wanted.limits:
        live = live_writes(limit_files(wanted.limits, before, host.cgroups), actual.live_limits, host.cgroups)
        loaded = with_limits(loaded, wanted.limits, host.cgroups)
    lost = missing_addresses(config, actual.addresses)
    set_up_guest = _guest_set_up_due(wanted, actual, before, config, lost=bool(lost))
    unsupervised = settings.record.policy.name != "never" and not actual.unit_state.busy
    differs = not runs_alike(loaded, config)
    stale = actual.up and (differs or unsupervised or (bool(lost) and (set_up_guest or actual.restart_due)))
    restart = stale and not (wanted.defer_restart or is_ephemeral(config)) and (target != STOPPED or works_inside)
    _refuse_unsafe(wanted, actual, config, target, lost=[] if stale else lost, clone_due=clone_due)

    record = settings.record.restarted()
    if stale and actual.instance:
        record = replace(record, stale_instance=actual.instance.identity, loaded_config=loaded.text)
    settings = replace(settings, record=record)
    edited = (config.lines, settings.unit) != (actual.config and actual.config.lines, actual.unit)
    mount_sources = source_changes(wanted.mounts, sources, config)

    route = Route(actual.state)
    if actual.coming_back and (
        wanted.state == "stopped" or set_up_guest or clone_due or wanted.archive or works_inside
    ):
        route.add(Step.STOP)
        target = RUNNING if wanted.state in ("present", "clone") else target
    route.add(Step.LIMIT, when=live)
    route.add(Step.PREPARE_MOUNTS, when=mount_sources)
    noted = record.restarted() != actual.record.restarted()
    route.add(Step.CONFIGURE, when=edited or noted or record.phase != READY)
    if set_up_guest:
        route.go(RUNNING if route.state == FROZEN else route.state)
        route.add(Step.SET_UP_GUEST)
    if restart or (wanted.state == "restarted" and not wanted.command):
        route.restart()
    _add_work(route, wanted, target, bootstrap_due=bootstrap_due, clone_due=clone_due)
    route.add(Step.ARCHIVE, when=wanted.archive)

    restart_required = stale and not {Step.RESTART, Step.STOP} & set(route.steps)
    if restart_required and is_ephemeral(config):
        warnings.append("it is ephemeral, so it is not restarted to apply the change: that would delete it")
    fails_over = record.phase == READY and (differs or stale)
    return Plan(
        steps=tuple(route.steps),
        state=ABSENT if is_ephemeral(config) and Step.STOP in route.steps else route.state,
        settings=settings,
        previous=loaded if fails_over else None,
        live_limits=live,
        mount_sources=tuple(mount_sources),
        restart_required=restart_required,
        warnings=tuple(warnings),
        missing=settings.missing if edited or target != STOPPED else (),
    )


def _add_work(route: Route, wanted: Wanted, target: str, *, bootstrap_due: bool, clone_due: bool) -> None:
    wait = wanted.wait_for
    if bootstrap_due or wanted.command:
        route.go(RUNNING)
        route.add(Step.WAIT_ADDRESS, when=bootstrap_due if wait.address is None else wait.address)
        route.add(Step.BOOTSTRAP, when=bootstrap_due)
        route.add(Step.COMMAND, when=wanted.command)
    if wanted.state == "restarted" and wanted.command:
        route.restart()
    if clone_due:
        route.go(STOPPED)
        route.add(Step.CLONE)
    if (wait.address or wait.port or wait.command) and target != STOPPED and (target, route.state) != (FROZEN, FROZEN):
        route.go(RUNNING)
        route.add(Step.WAIT_READY)
    route.go(target)


def _target_state(wanted: Wanted, actual: Actual) -> str:
    if wanted.state == "present" and actual.record.phase != READY:
        return RUNNING
    if wanted.state in ("present", "clone"):
        return actual.state
    return {"stopped": STOPPED, "frozen": FROZEN}.get(wanted.state, RUNNING)


def _bootstrap_due(wanted: Wanted, actual: Actual, warnings: list[str]) -> bool:
    bootstrap, record = wanted.bootstrap, actual.record
    if bootstrap is None:
        return False
    if record.bootstrap:
        return bootstrap.rerun_when_changed and record.bootstrap != bootstrap.digest
    if not (record.created or bootstrap.run_on_existing):
        warnings.append(
            "the bootstrap was skipped: this module did not create the container, and it may be in production; "
            "set bootstrap.existing: run to run it"
        )
    return record.created or bootstrap.run_on_existing


def _guest_set_up_due(wanted: Wanted, actual: Actual, before: LxcConfig, config: LxcConfig, *, lost: bool) -> bool:
    statics = statics_of(config)
    if (
        not (wanted.names_network or actual.record.phase != READY)
        or fingerprint(statics) == actual.record.guest_network
    ):
        return False
    # A guest that someone else made hold these addresses is left as it is.
    return bool(actual.record.guest_network) or lost or statics != statics_of(before)


def _refuse_unsafe(
    wanted: Wanted, actual: Actual, config: LxcConfig, target: str, *, lost: list[str], clone_due: bool
) -> None:
    runs = target != STOPPED or wanted.command or wanted.bootstrap or wanted.archive or wanted.names_network
    if runs and not actual.up and not config.get("lxc.rootfs.path"):
        raise ContainerError(
            "its config has no lxc.rootfs.path, as after an interrupted lxc-copy, so it would run on the host's own "
            "root; set that key, or remove the container with state: absent"
        )
    if actual.gave_up and wanted.state in ("started", "frozen"):
        raise ContainerError(
            f"it kept crashing, and its restart policy gave up after {actual.record.policy.retries} retries; "
            f"see {actual.location.file('berth.log')}, cure the cause, and use state: restarted",
            gave_up=True,
        )
    if is_ephemeral(config) and (clone_due or (wanted.state == "restarted" and (actual.up or wanted.command))):
        raise ContainerError("it is ephemeral, and the stop that a restart or a clone needs would delete it")
    if lost and actual.up and wanted.names_network and target != STOPPED and wanted.state != "restarted":
        raise ContainerError(
            f"it runs without its static address {', '.join(lost)}: something inside removed it, or the config was "
            "edited since the start; use state: restarted"
        )
