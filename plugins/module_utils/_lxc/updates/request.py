"""The options of an update."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple

from ..._host.errors import check_known, error_context
from ..._host.inputs import parse_text
from ..._host.quantities import parse_duration
from ..location import Location
from ..model import WaitFor
from ..options.wanted import CONTAINER_OPTIONS, parse_wait_for
from ..values import absolute_path, container_name, script_text, whole_number

_DURATIONS = ("verify_timeout", "timeout", "stop_timeout", "max_freeze", "max_rollback_age")


class Request(NamedTuple):
    listed: Mapping[Location, WaitFor]  # in the order of the list
    has_tasks: bool
    verify_command: str
    serial: int
    keep: int
    verify_timeout: float
    timeout: float
    stop_timeout: float
    max_freeze: float
    max_rollback_age: float

    def wait_for(self, location: Location) -> WaitFor:
        return next((wait for each, wait in self.listed.items() if each.key == location.key), WaitFor())


def read_request(params: Mapping[str, Any], default_path: str) -> Request:
    return Request(
        listed=dict(_listed(entry, default_path) for entry in params["listed"]),
        has_tasks=bool(params["tasks"]),
        verify_command=script_text(params["verify_command"] or "", option="verify_command"),
        serial=whole_number(params["serial"], option="serial", lowest=1, highest=256),
        keep=whole_number(params["keep"], option="keep"),
        **{option: parse_duration(params[option], option=option) for option in _DURATIONS},
    )


def _listed(entry: Mapping[str, Any], default_path: str) -> tuple[Location, WaitFor]:
    name, given = container_name(entry.get("name", "")), dict(entry.get("wait_for") or {})
    with error_context(f"container {name!r}"):
        check_known("key of wait_for", given, CONTAINER_OPTIONS["wait_for"]["options"])
        given["command"] = parse_text(given.get("command", ""), option="wait_for.command", warnings=[])
        directory = absolute_path(entry.get("lxc_path") or default_path, option="lxc_path")
        return Location(name, directory), parse_wait_for(given)
