"""The summary of the playbook move."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Sequence

from ...module_utils._host.inputs import parse_list
from ...module_utils._host.wording import some
from .model import FIX_AND_RERUN, RUN_FOR_REAL, SEE_ERROR, Result, Summary, error_of, row, summary, warning_rows

_FORWARD = ("offer", "prepare", "first_pass", "second_pass", "stop", "start", "finish")


def summarise(
    moves: Sequence[Mapping[str, Result]], selected: Result, asked: object, source: str, to: str, check_mode: bool
) -> Summary:
    """`moves` has the steps of each selected container that was tried. `asked` is berth_move_container."""
    names, given = selected.get("containers", []), ", ".join(map(str, parse_list(asked)))
    together = [name for steps, name in zip(moves, names) if not any(each.get("failed") for each in steps.values())]
    parts = [summarise_one(steps, name, source, to, check_mode, together) for steps, name in zip(moves, names)]
    entries, not_tried = [part["published"] for part in parts], names[len(parts) :]
    if selected.get("failed"):
        parts = [summarise_one({"offer": selected}, given, source, to, check_mode)]
    warnings = [] if selected.get("failed") else [*map(str, selected.get("warnings", []))]
    whole = parts[0]["published"] if len(parts) == 1 and not not_tried else _combined(entries, given, to)
    published = {**whole, "warnings": [*warnings, *whole["warnings"]], "containers": entries, "not_tried": not_tried}
    texts = [line for part in parts for line in part["lines"]] or [f"ok: no container is left to move to {to}"]
    if len(names) > 1:
        done = sum(entry["status"] != "failed" for entry in entries)
        verb = "can move to" if check_mode else "are on"
        texts.insert(0, f"{whole['status']}: {done} of {len(names)} containers {verb} {to}")
    texts += [row("not tried", some(not_tried))] if not_tried else []
    return summary(published, [*texts, *warning_rows(warnings)])


def _combined(entries: Sequence[Mapping[str, Any]], given: str, to: str) -> dict[str, Any]:
    """The keys of one container's entry, for several."""
    statuses = {entry["status"] for entry in entries}
    return {
        "status": next((status for status in ("failed", "moved", "would_move") if status in statuses), "ok"),
        "msg": entries[-1]["msg"] if entries else "",
        "container": given,
        "to": to,
        "stopped": max((entry["stopped"] for entry in entries), default=0.0),
        "seconds": round(sum(entry["seconds"] for entry in entries), 1),
        **{
            key: [f"{entry['container']}: {text}" for entry in entries for text in entry[key]]
            for key in ("left_behind", "lost_dns_names", "warnings")
        },
    }


def summarise_one(
    steps: Mapping[str, Result], container: str, source: str, to: str, check_mode: bool, together: Sequence[str] = ()
) -> Summary:
    """`steps` has the registered result of each step, by name. The containers in `together` move to the same host."""
    ran = {name: result for name, result in steps.items() if result and not result.get("skipped")}
    errors = {name: error_of(result) for name, result in ran.items() if result.get("failed")}
    message = next((errors[name] for name in _FORWARD if name in errors), "")
    changed = any(ran.get(name, {}).get("changed") for name in ("prepare", "finish"))
    timed = "start" in ran and not message
    stopped, whole = (round(ran["start"]["ended"] - ran[s]["began"], 1) if timed else 0.0 for s in ("stop", "offer"))
    neighbours = ran.get("offer", {}).get("dns_names", {}) if changed and not message else {}
    published = {
        "status": "failed" if message else "ok" if not changed else "would_move" if check_mode else "moved",
        "msg": message,
        "container": container,
        "to": to,
        "stopped": stopped,
        "seconds": whole,
        "inventory_name": f"{container}.{source if message else to}",
        "lost_dns_names": [dns_name for name, dns_name in neighbours.items() if name not in together],
        "left_behind": ran.get("offer", {}).get("left_behind", []),
        "warnings": [*dict.fromkeys(str(text) for result in ran.values() for text in result.get("warnings", []))],
    }
    return summary(published, _texts(published, source, ran, errors))


def _texts(
    entry: Mapping[str, Any], source: str, ran: Mapping[str, Result], errors: Mapping[str, str]
) -> Iterator[str]:
    status, container, to = entry["status"], entry["container"], entry["to"]
    if status == "failed":
        yield f"failed: {SEE_ERROR}"
        yield from (row("now", text) for text in _whereabouts(ran, errors, container, to))
    else:
        verb = {"ok": "is already on", "would_move": "can move to", "moved": "is now on"}[status]
        yield f"{status}: {container} {verb} {to}"
    if entry["seconds"]:
        yield row("stopped", f"for {entry['stopped']} s of {entry['seconds']} s")
    if status == "moved":
        kept = "stopped, and blocked from starting; berth_move_remove_source=true removes it"
        yield row("source", "removed" if ran["finish"].get("removed") else kept)
    if status in ("moved", "would_move") and entry["left_behind"]:
        yield row("not moved", some(entry["left_behind"]))
    if status in ("moved", "would_move"):
        yield row("inventory", f"{container}.{source} becomes {entry['inventory_name']}; rename its host_vars too")
    if entry["lost_dns_names"]:
        yield row("DNS", f"on {to}, {container} does not resolve {some(entry['lost_dns_names'])}")
    yield from warning_rows(entry["warnings"])
    following = {
        "failed": FIX_AND_RERUN,
        "would_move": RUN_FOR_REAL,
        "moved": f"move the entry of {container} in lxc_container_list to {to}",
    }
    if status in following:
        yield row("next", following[status])


def _whereabouts(ran: Mapping[str, Result], errors: Mapping[str, str], container: str, to: str) -> Iterator[str]:
    if "resume" in errors:
        yield f"{container} could not be started again on the source; {SEE_ERROR}"
    elif "resume" in ran:
        yield f"{container} is on the source, as before"
    elif "abort" in errors:
        yield f"{container} may be running on {to}, so it stays stopped on the source"
    elif "finish" in errors:
        yield f"{container} is on {to}, and blocked from starting on the source"
    else:
        yield "no container was stopped or copied"
    if "abort" in errors and "resume" in ran:
        yield f"an incomplete copy is left on {to}"
