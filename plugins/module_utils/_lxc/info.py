"""Describes containers, and what is wrong with them."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Iterable, Iterator

from .._formats.lxc_config import LxcConfig
from .._formats.lxc_legacy import is_legacy
from .._host.errors import BerthError, describe
from .cli import adopt_user_environment, parse_error
from .features.limits import configured_limits
from .features.network.devices import missing_links
from .features.network.guest import missing_addresses
from .features.network.nics import read_nics
from .location import Location
from .observe.containers import Actual, Survey, defined_in
from .observe.host import Host
from .outcome import description
from .record import CREATING
from .values import absolute_path, container_name


@dataclass(frozen=True)
class Problem:
    code: str  # programs judge by it, so it never changes; the module's documentation lists them
    reason: str
    cure: str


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
        **_told(_problems(actual, host)),
    }


def _unreadable(location: Location, host: Host, reason: str) -> dict[str, Any]:
    problem = Problem("unreadable", reason, "look at the container on its host")
    return {**_entry(Actual(location, state="unknown"), host), **_told([problem])}


def _told(problems: Iterable[Problem]) -> dict[str, Any]:
    findings = [asdict(problem) for problem in problems]
    return {"findings": findings, "problems": [f"{each['reason']}; {each['cure']}" for each in findings]}


def _problems(actual: Actual, host: Host) -> Iterator[Problem]:
    config = actual.config
    if actual.record.phase == CREATING or "partial" in actual.files:
        yield Problem("half_made", "it is being created, or its creation was cut short", "run its task again")
    elif config is None:
        yield Problem("no_config", "it has no config", "remove it with state: absent")
    elif any(is_legacy(line.key) for line in config.lines):
        reason = "its config has keys of LXC 2, which LXC cannot load"
        yield Problem("legacy_config", reason, "run its task with migrate_config: true")
    elif host.lxc_missing:
        reason, _separator, cure = host.lxc_missing.partition("; ")
        yield Problem("bad_config", f"LXC cannot load its config: {reason}", cure)
    elif error := parse_error(config):
        yield Problem("bad_config", f"LXC cannot load its config: {error}", "correct the config")
    else:
        for reason in missing_links(read_nics(config), host.links, host.switches):
            yield Problem("bad_link", reason, "create it, or name another link in the network option")
        if not config.get("lxc.rootfs.path"):
            yield Problem("no_rootfs", "its config has no lxc.rootfs.path", "set it, or remove the container")
        yield from _run_time_problems(actual, config)


def _run_time_problems(actual: Actual, config: LxcConfig) -> Iterator[Problem]:
    if actual.gave_up:
        yield Problem("gave_up", "its restart policy gave up", "cure the crash and use state: restarted")
    if actual.restart_due:
        yield Problem("restart_due", "a change waits for a restart", "use state: restarted")
    elif actual.up:
        for address in missing_addresses(config, actual.addresses):
            reason = f"it runs without its static address {address}"
            yield Problem("address_lost", reason, "give it in the network option")
        if actual.record.policy.name != "never" and not actual.unit_state.busy:
            reason = "it was started outside its unit, so its restart policy is not in force"
            yield Problem("outside_unit", reason, "restart it")
