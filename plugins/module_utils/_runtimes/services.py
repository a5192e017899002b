"""Reads the state of the daemons' units from systemd and /proc."""

from __future__ import annotations

import time
from typing import Mapping

from .._host import systemd
from .._host.processes import find_daemons, process
from .installation import Service
from .placement import started_at

_BINDINGS = ("Requires", "BindsTo", "PartOf")
_PROPERTIES = ("ActiveState", "SubState", "MainPID", "NRestarts", "Restart", "Result", "CanStart", "CanStop")
_STEADY = 30  # seconds for which a daemon that has kept exiting must run to count as recovered


def read_services(units: Mapping[str, str], programs: Mapping[str, str], *, ask_systemd: bool) -> dict[str, Service]:
    """The service of each name in `units`, with the process of its program."""
    states = systemd.show(list(units.values()), _PROPERTIES + _BINDINGS) if ask_systemd else [{} for _unit in units]
    daemons = find_daemons(programs.values())
    found = {}
    for (name, unit), state in zip(units.items(), states):
        main, daemon = process(int(state.get("MainPID", 0))), process(daemons.get(programs[name], 0))
        if main and main.name.startswith(programs[name]):
            daemon = main
        elif daemon and daemon.parent == daemons.get("dockerd"):  # Docker's private containerd
            daemon = None
        activity = state.get("ActiveState", "inactive")
        found[name] = Service(
            unit,
            pid=daemon.pid if daemon else 0,
            managed=activity != "inactive" and (daemon is None or main is not None),
            bound_to=frozenset(" ".join(state.get(binding, "") for binding in _BINDINGS).split()),
            stopping=activity == "deactivating",
            locked="no" in (state.get("CanStart"), state.get("CanStop")),
            failure=failure_of(state, time.time() - started_at(main.pid) if main else 0),
        )
    return found


def failure_of(state: Mapping[str, str], uptime: float) -> str:
    """How a unit with these properties fails; empty if it works, is starting, or was stopped on purpose."""
    activity, restarts, result = state.get("ActiveState"), int(state.get("NRestarts") or 0), state.get("Result")
    if activity == "failed":
        # systemd would have restarted the unit, unless it failed only while being stopped.
        stopped = state.get("Restart") in ("always", "on-failure") and not restarts and result != "start-limit-hit"
        return "" if stopped else f"has failed ({result})"
    waits = state.get("SubState", "").startswith("auto-restart")
    if waits or (activity in ("active", "activating") and restarts >= 2 and uptime < _STEADY):
        return f"keeps exiting (restarts so far: {restarts})"
    return ""
