"""One step of _lxc_move."""

from __future__ import annotations

from typing import Any, Callable, Mapping

from ..._host.errors import BerthError, describe, error_context
from ..._host.quantities import parse_duration
from ..location import Location
from ..observe.host import Host
from ..selection import containers_directory
from ..values import absolute_path, container_name, one_line, script_text
from .model import Request, unpack_parcel
from .selection import select_containers
from .source import Source
from .target import Target

_IN_CHECK_MODE = ("select", "offer", "prepare", "finish")
_ON_THE_TARGET = ("prepare", "start", "abort")


def move(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    host, step = Host(predicting=check_mode), params["step"]
    option = "to_lxc_path" if step in _ON_THE_TARGET else "lxc_path"
    directory = containers_directory(params[option], host, option=option)
    to = one_line(params["to"], option="to")
    skipped = tuple(absolute_path(path, option="skip_mounts") for path in params["skip_mounts"])
    if step == "select":
        return {"changed": False, **select_containers(params["containers"], directory, to, skipped)}
    request = Request(
        location=Location(container_name(params["container"], option="container"), directory),
        to=to,
        remove_source=params["remove_source"],
        verify_command=script_text(params["verify_command"] or "", option="verify_command"),
        verify_timeout=parse_duration(params["verify_timeout"], option="verify_timeout"),
        stop_timeout=parse_duration(params["stop_timeout"], option="stop_timeout"),
        resume_after=parse_duration(params["resume_after"], option="resume_after"),
        skip_mounts=skipped,
    )
    if check_mode and step not in _IN_CHECK_MODE:
        raise BerthError(f"the step {step} cannot be predicted; {', '.join(_IN_CHECK_MODE)} can")
    source, target = Source(request, host), Target(request, host)
    steps: dict[str, Callable[[], dict[str, Any]]] = {
        "offer": source.offer,
        "prepare": lambda: target.prepare(unpack_parcel(params["parcel"])),
        "send": lambda: source.send(unpack_parcel(params["parcel"]), params["since"], shifts=params["shifts"]),
        "stop": lambda: source.stop(unpack_parcel(params["parcel"]), params["since"], params["move_id"]),
        "start": lambda: target.start(unpack_parcel(params["parcel"])),
        "finish": source.finish,
        "abort": lambda: target.abort(params["move_id"]),
        "resume": lambda: source.resume(unpack_parcel(params["parcel"]), params["move_id"]),
    }
    outcome = (target if step in _ON_THE_TARGET else source).outcome
    try:
        with error_context(f"container {request.location.name!r}"):
            result = steps[step]()
    except BerthError as error:
        result = {"failed": True, "msg": describe(error)}
    return {"changed": bool(outcome.actions), "warnings": outcome.warnings, **result}
