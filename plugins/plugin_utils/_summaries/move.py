"""The summary of the playbook move."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from ...module_utils._host.wording import some
from .._variables import name_variables
from .model import Result, Summary, message_of, row, summary

_FORWARD = ("offer", "prepare", "first_pass", "second_pass", "stop", "start", "finish")
_OPTIONS = "container lxc_path to_lxc_path remove_source verify_command verify_timeout stop_timeout"
_VARIABLES = {option: f"berth_move_{option}" for option in _OPTIONS.split()}


def summarise(steps: Mapping[str, Result], container: str, to: str, check_mode: bool) -> Summary:
    """The playbook has turned `failed` off, so a message is what shows a failure."""
    ran = {name: result for name, result in steps.items() if result and not result.get("skipped")}
    errors = {name: name_variables(message_of(result), _VARIABLES) for name, result in ran.items() if "msg" in result}
    message = next((errors[name] or f"the step {name} failed" for name in _FORWARD if name in errors), "")
    changed = any(ran.get(name, {}).get("changed") for name in ("prepare", "finish"))
    timed = "start" in ran and not message
    stopped, whole = (round(ran["start"]["ended"] - ran[s]["began"], 1) if timed else 0.0 for s in ("stop", "offer"))
    published = {
        "status": "failed" if message else "ok" if not changed else "would_move" if check_mode else "moved",
        "msg": message,
        "container": container,
        "to": to,
        "stopped": stopped,
        "seconds": whole,
        "left_behind": ran.get("offer", {}).get("left_behind", []),
        "warnings": [*dict.fromkeys(str(text) for result in ran.values() for text in result.get("warnings", []))],
    }
    return summary(published, _texts(published, ran, errors))


def _texts(entry: Mapping[str, Any], ran: Mapping[str, Result], errors: Mapping[str, str]) -> Iterator[str]:
    status, container, to = entry["status"], entry["container"], entry["to"]
    if status == "failed":
        yield f"failed: {entry['msg']}"
        yield from (row("now", text) for text in _whereabouts(ran, errors, container, to))
    else:
        verb = {"ok": "is already on", "would_move": "can move to", "moved": "is now on"}[status]
        yield f"{status}: {container} {verb} {to}"
    if entry["seconds"]:
        yield row("stopped", f"for {entry['stopped']} s of {entry['seconds']} s")
    if status == "moved":
        kept = "stopped, and kept from starting; berth_move_remove_source=true removes it"
        yield row("source", "removed" if ran["finish"].get("removed") else kept)
    if status in ("moved", "would_move") and entry["left_behind"]:
        yield row("not moved", some(entry["left_behind"]))
    yield from (row("warning", text) for text in entry["warnings"])
    following = {
        "failed": "put that right, and run it again",
        "would_move": "run it without --check",
        "moved": f"move its entry in lxc_container_list to {to}",
    }
    if status in following:
        yield row("next", following[status])


def _whereabouts(ran: Mapping[str, Result], errors: Mapping[str, str], container: str, to: str) -> Iterator[str]:
    if "resume" in errors:
        yield f"{container} could not be started again on the source: {errors['resume']}"
    elif "resume" in ran:
        yield f"{container} is on the source, as before"
    elif "abort" in errors:
        yield f"{container} may be running on {to}, so it stays stopped on the source"
    elif "finish" in errors:
        yield f"{container} is on {to}, and kept from starting on the source"
    else:
        yield "this run has stopped and copied nothing"
    if "abort" in errors and "resume" in ran:
        yield f"a half-made copy is left on {to}"
