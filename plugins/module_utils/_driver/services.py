"""Stops and starts the daemons, and waits until they really work."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from typing import Callable, Sequence

from .._changes.tree import Tree
from .._host import systemd
from .._host.commands import CommandTimeout, run
from .._host.errors import BerthError
from .._host.waiting import wait_until
from .._runtimes.config import Config
from .._runtimes.kubelet.config import KubeletConfig
from .._runtimes.kubelet.running import health_complaint, serves_health
from .._runtimes.launch import unit_files

# kubelet reports health before it has set up its cgroups, and exits if that fails.
_KUBELET_SETTLES = 5


def control(verb: str, unit: str, timeout: float) -> None:
    if verb != "stop":  # failed attempts may have used up the unit's start limit
        run(["systemctl", "reset-failed", unit, unit.replace(".service", ".socket")])
    since = time.time()
    try:
        systemd.systemctl(verb, unit, timeout=timeout)
    except CommandTimeout:
        said = _last_words(unit, since)
        raise BerthError(f"{unit} did not {verb} within {timeout:g} s{said and f' (its log ends: {said})'}") from None
    except BerthError as error:
        raise BerthError(f"{unit} did not {verb}: {_last_words(unit, since) or error}") from None


def reload_units(units: Sequence[str], timeout: float) -> None:
    """Only if need be: a reload can cost running containers their devices."""
    for unit, state in zip(units, systemd.show(units, ["NeedDaemonReload", "FragmentPath", "DropInPaths"])):
        # systemd does not notice a drop-in in a directory that is new.
        loaded = [state.get("FragmentPath", ""), *state.get("DropInPaths", "").split()]
        differ = {*map(os.path.realpath, loaded)} != {*map(os.path.realpath, unit_files(Tree(), unit))}
        if differ or state.get("NeedDaemonReload") == "yes":
            systemd.systemctl("daemon-reload", timeout=timeout)
            return


def await_jobs(units: Sequence[str], timeout: float) -> None:
    """A run that was killed may have left systemd in the middle of a restart."""
    wait_until(lambda: not any(state.get("Job") for state in systemd.show(units, ["Job"])), timeout=timeout)


def await_health(unit: str, complaint: Callable[[], str], *, timeout: float, since: float) -> None:
    """Until there is no complaint. A daemon that keeps exiting is given up on at once."""
    last = ""

    def healthy() -> bool:
        nonlocal last
        last = complaint()
        state = systemd.show([unit], ["ActiveState", "NRestarts"])[0] if last else {}
        if state.get("ActiveState") == "failed" or int(state.get("NRestarts") or 0) >= 2:
            raise BerthError(f"{unit} keeps exiting: {_last_words(unit, since) or last}")
        return not last

    if not wait_until(healthy, timeout=timeout, longest_pause=2):
        raise BerthError(f"after {timeout:g} s {last}. The log of {unit} ends: {_last_words(unit, since)}")


class KubeletHealth:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._healthy_since: float | None = None

    def complaint(self) -> str:
        config = self._config
        unwell = health_complaint(config) if isinstance(config, KubeletConfig) and serves_health(config) else ""
        if unwell:
            self._healthy_since = None
            return unwell
        self._healthy_since = self._healthy_since or time.monotonic()
        return "kubelet has only just started" if time.monotonic() - self._healthy_since < _KUBELET_SETTLES else ""


def _last_words(unit: str, since: float) -> str:
    """The daemon's own if it had any, else systemd's."""
    for match in (f"_SYSTEMD_UNIT={unit}", f"--unit={unit}"):
        with suppress(BerthError):
            log = run(["journalctl", match, "--quiet", "--output=cat", "--lines=99", f"--since=@{int(since)}"]).stdout
            if log.strip():
                lines = log.strip().split("\n")
                # A daemon that keeps exiting may have begun its next start, which buries the reason.
                errors = [line for line in lines[:-3] if re.search(r"^[EF]\d{4} |level=(error|fatal)", line)]
                return " | ".join(line[:400] for line in errors[-1:] + lines[-3:])
    return ""
