"""What a run of the playbook restore is asked to do."""

from __future__ import annotations

from glob import has_magic
from typing import Any, Mapping, NamedTuple

from ..._host.errors import invalid, option_name
from ..._host.inputs import check_globs, parse_list
from ..._host.quantities import parse_duration
from ..values import absolute_path, container_name
from .moments import end_of

LIST, RESTORE, FILES, DRILL = "list", "restore", "files", "drill"
# The options that only some operations can carry out.
_ONLY_FOR = {
    "replace": (RESTORE, FILES),
    "skip_mounts": (RESTORE,),
    "paths": (FILES,),
    "to": (FILES,),
    "drill": (DRILL,),
}
_ASKED_BY = {LIST: "list", FILES: "paths", DRILL: "drill"}


class Request(NamedTuple):
    operation: str
    containers: tuple[str, ...] = ()
    at: str = ""
    from_host: str = ""
    replace: bool = False
    skip_mounts: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    to: str = ""
    stop_timeout: float = 60

    @property
    def names_one(self) -> bool:
        return len(self.containers) == 1 and not has_magic(self.containers[0])


def read_request(params: Mapping[str, Any]) -> Request:
    containers, at = tuple(dict.fromkeys(params["containers"] or ())), (params["at"] or "").strip()
    check_globs(containers, option="containers")
    for name in (name for name in containers if not has_magic(name)):
        container_name(name, option="containers")
    end_of(at)
    operation = _operation(params, containers)
    if operation == FILES and not (params["paths"] and params["to"]):
        given, lacking = ("paths", "to") if params["paths"] else ("to", "paths")
        raise invalid(given, f"needs {option_name(lacking)}")
    to = absolute_path(params["to"], option="to") if params["to"] else ""
    if to == "/":
        raise invalid("to", "is the host's own root; name a new directory")
    # A name in a list may have a comma.
    paths = params["paths"] if isinstance(params["paths"], list) else parse_list(params["paths"])
    return Request(
        operation=operation,
        containers=containers,
        at=at,
        from_host=params["from_host"] or "",
        replace=params["replace"],
        skip_mounts=tuple(absolute_path(path, option="skip_mounts") for path in params["skip_mounts"] or ()),
        paths=tuple(dict.fromkeys(absolute_path(path, option="paths") for path in paths)),
        to=to,
        stop_timeout=parse_duration(params["stop_timeout"], option="stop_timeout"),
    )


def _operation(params: Mapping[str, Any], containers: tuple[str, ...]) -> str:
    """Raises for an option that the operation would drop."""
    given = [option for option in _ONLY_FOR if params[option]]
    if given and not containers:
        raise invalid(given[0], f"needs {option_name('containers')}: names, or '*' for all")
    if params["list"] or not containers:
        operation = LIST
    else:
        operation = DRILL if params["drill"] else FILES if params["paths"] or params["to"] else RESTORE
    for option in (option for option in given if operation not in _ONLY_FOR[option]):
        raise invalid(option, f"does not go with {option_name(_ASKED_BY[operation])}; set only one of them")
    return operation
