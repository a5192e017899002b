"""Describes containers, and what is wrong with them."""

from __future__ import annotations

from typing import Any

from .._formats.lxc_legacy import is_legacy
from .._host.errors import BerthError, describe
from .cli import adopt_user_environment, parse_error
from .guest_network import statics_of
from .host import Host
from .limits import configured_limits
from .location import Location
from .network import missing_links
from .nics import read_nics
from .observe import Actual, Survey, defined_in
from .outcome import description
from .record import CREATING
from .values import absolute_path, container_name


def describe_containers(name: str | None, lxc_path: str | None) -> dict[str, Any]:
    adopt_user_environment()
    host = Host()
    folder = absolute_path(lxc_path or host.default_path, option="lxc_path")
    locations = [found for found in defined_in(folder) if name is None or found.name == container_name(name)]
    survey = Survey(locations, host)
    containers = []
    for location in locations:
        try:
            containers.append(_entry(survey.observe(location), host))
        except (BerthError, OSError) as error:
            containers.append(_unreadable(location, host, describe(error)))
    return {"changed": False, "containers": containers, "lxc_installed": not host.lxc_missing}


def _entry(actual: Actual, host: Host) -> dict[str, Any]:
    policy, restarts = actual.record.policy, actual.unit_state.restarts
    return {
        **description(actual),
        "bootstrapped": bool(actual.record.bootstrap),
        "protected": actual.record.protected,
        "autostart": actual.unit.enabled
        or actual.unit.stock_enabled
        or bool(actual.config and actual.config.get("lxc.start.auto") == "1"),
        "limits": configured_limits(actual.config, host.cgroups) if actual.config else {},
        # systemd also counts the restart that it refused.
        "restart_policy": {
            "name": policy.name,
            "count": max(restarts - 1, policy.retries) if actual.gave_up else restarts,
            "gave_up": actual.gave_up,
        },
        "problems": _problems(actual, host),
    }


def _unreadable(location: Location, host: Host, problem: str) -> dict[str, Any]:
    return {**_entry(Actual(location, state="unknown"), host), "problems": [problem]}


def _problems(actual: Actual, host: Host) -> list[str]:
    config = actual.config
    if actual.record.phase == CREATING or "partial" in actual.files:
        return ["it is being created, or its creation was cut short; run its task again"]
    if config is None:
        return ["it has no config; remove it with state: absent"]
    if any(is_legacy(line.key) for line in config.lines):
        return ["its config has keys of LXC 2, which LXC cannot load; run its task with migrate_config: true"]
    unloadable = host.lxc_missing or parse_error(config)
    if unloadable:
        return [f"LXC cannot load its config: {unloadable}"]
    problems = missing_links(read_nics(config), host.links, host.switches)
    problems += ["its config has no lxc.rootfs.path; set it, or remove the container"] * (
        not config.get("lxc.rootfs.path")
    )
    problems += ["its restart policy gave up; cure the crash and use state: restarted"] * actual.gave_up
    if actual.restart_due:
        problems.append("a change waits for a restart; use state: restarted")
    elif actual.up:
        lost = (
            address for static in statics_of(config) for address in static.addresses if address not in actual.addresses
        )
        problems += [f"it runs without its static address {address}; give it in the network option" for address in lost]
        if actual.record.policy.name != "never" and not actual.unit_state.busy:
            problems.append("it was started outside its unit, so its restart policy is not in force; restart it")
    return problems
