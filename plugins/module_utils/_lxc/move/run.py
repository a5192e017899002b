"""One step of _lxc_move."""

from __future__ import annotations

from typing import Any, Callable, Mapping

from ..._host.errors import BerthError, error_context
from ..._host.quantities import parse_duration
from ..location import Location
from ..observe.host import Host
from ..selection import container_folder
from ..values import container_name, one_line, script_text
from . import source, target
from .model import Request, unpack_parcel

_IN_CHECK_MODE = ("offer", "prepare", "finish")


def move(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    host, step = Host(predicting=check_mode), params["step"]
    option = "to_lxc_path" if step in ("prepare", "start", "abort") else "lxc_path"
    folder = container_folder(params[option], host, option=option)
    request = Request(
        location=Location(container_name(params["container"], option="container"), folder),
        to=one_line(params["to"], option="to"),
        remove_source=params["remove_source"],
        verify_command=script_text(params["verify_command"] or "", option="verify_command"),
        verify_timeout=parse_duration(params["verify_timeout"], option="verify_timeout"),
        stop_timeout=parse_duration(params["stop_timeout"], option="stop_timeout"),
    )
    if check_mode and step not in _IN_CHECK_MODE:
        raise BerthError(f"the step {step} cannot be predicted; {', '.join(_IN_CHECK_MODE)} can")
    steps: dict[str, Callable[[], dict[str, Any]]] = {
        "offer": lambda: source.offer(request, host),
        "prepare": lambda: target.prepare(request, host, unpack_parcel(params["parcel"])),
        "send": lambda: source.send(request, host, params["since"]),
        "stop": lambda: source.stop(request, host, params["since"], params["move_id"]),
        "start": lambda: target.start(request, host, unpack_parcel(params["parcel"])),
        "finish": lambda: source.finish(request, host),
        "abort": lambda: target.abort(request, params["move_id"]),
        "resume": lambda: source.resume(request, host),
    }
    with error_context(f"container {request.location.name!r}"):
        return {"changed": False, **steps[step]()}
