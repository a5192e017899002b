"""Stops and starts systemd units, and waits until their daemons really work."""

from __future__ import annotations

import shlex
import time
from typing import Callable, Mapping, Sequence

from .._host import systemd
from .._host.commands import CommandTimeout
from .._host.errors import BerthError
from .._host.paths import real_path
from .._host.waiting import wait_until

# systemd stops the units in these properties along with the unit itself.
_STOPPED_ALONG = ("RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf", "PropagatesStopTo")
_ACTIVE = ("active", "reloading")


def control(verb: str, unit: str, timeout: float) -> None:
    """Runs a verb of systemctl. A failure quotes the unit's log."""
    if verb != "stop":  # failed attempts may have used up the unit's start limit
        systemd.forget_failures(unit, unit.replace(".service", ".socket"))
    since = time.time()
    try:
        systemd.systemctl(verb, unit, timeout=timeout)
    except CommandTimeout:
        said = systemd.log_tail(unit, since)
        raise BerthError(f"{unit} did not {verb} within {timeout:g} s{said and f' (its log ends: {said})'}") from None
    except BerthError as error:
        raise BerthError(f"{unit} did not {verb}: {systemd.log_tail(unit, since) or error}") from None


def active_dependants(units: Sequence[str]) -> list[str]:
    """The active units that systemd stops along with these units, nearest first. After a failure they stay stopped."""
    seen, found, pending = set(units), [], list(units)
    while pending:
        states = systemd.show(pending, ["ActiveState", *_STOPPED_ALONG])
        found += [unit for unit, state in zip(pending, states) if unit not in units and _is_active(state)]
        pending = sorted({unit for state in states for unit in _stopped_along(state)} - seen)
        seen.update(pending)
    return found


def start_again(units: Sequence[str], timeout: float) -> list[str]:
    """Starts the inactive units, and returns an error for each unit that is still inactive afterwards."""
    failures = []
    for unit in units:
        try:
            if not _is_active(systemd.show([unit], ["ActiveState"])[0]):
                control("start", unit, timeout)
                if not _is_active(systemd.show([unit], ["ActiveState"])[0]):
                    failures.append(f"{unit} exited immediately")
        except BerthError as error:
            failures.append(str(error))
    return failures


def reload_if_stale(unit_files: Mapping[str, Sequence[str]], timeout: float) -> None:
    """Reloads systemd only if a unit's loaded files differ. A reload can remove containers' access to devices."""
    units = list(unit_files)
    for unit, state in zip(units, systemd.show(units, ["NeedDaemonReload", "FragmentPath", "DropInPaths"])):
        # systemd does not notice a drop-in in a directory that is new.
        loaded = [state.get("FragmentPath", ""), *state.get("DropInPaths", "").split()]
        differ = {*map(real_path, loaded)} != {*map(real_path, unit_files[unit])}
        if differ or state.get("NeedDaemonReload") == "yes":
            systemd.systemctl("daemon-reload", timeout=timeout)
            return


def await_jobs(units: Sequence[str], timeout: float) -> None:
    """Waits until the units have no job: a run that was killed may have left systemd in the middle of a restart."""
    wait_until(lambda: not any(state.get("Job") for state in systemd.show(units, ["Job"])), timeout=timeout)


def await_health(unit: str, health_error: Callable[[], str], *, timeout: float, since: float) -> None:
    """Waits until `health_error` returns nothing. Gives up immediately on a daemon that keeps exiting."""
    last = ""

    def healthy() -> bool:
        nonlocal last
        last = health_error()
        state = systemd.show([unit], ["ActiveState", "NRestarts"])[0] if last else {}
        if state.get("ActiveState") == "failed" or int(state.get("NRestarts") or 0) >= 2:
            raise BerthError(f"{unit} keeps exiting: {systemd.log_tail(unit, since) or last}")
        return not last

    if not wait_until(healthy, timeout=timeout, longest_pause=2):
        raise BerthError(f"after {timeout:g} s {last}. The log of {unit} ends: {systemd.log_tail(unit, since)}")


def _is_active(state: Mapping[str, str]) -> bool:
    return state.get("ActiveState") in _ACTIVE


def _stopped_along(state: Mapping[str, str]) -> list[str]:
    """The units in these properties. Newer releases of systemctl quote a name that holds a backslash."""
    words = [word for key in _STOPPED_ALONG for word in state.get(key, "").split()]
    return [shlex.split(word)[0] if word.startswith('"') else word for word in words]
