"""Turns the result of each module that an audit runs into findings."""

from __future__ import annotations

import shlex
from typing import Any, Callable, Iterator, Mapping, Sequence

from .model import Finding

Result = Mapping[str, Any]
_EXAMPLES = 5
_VERDICTS = {
    "not_enforced": ("critical", "Limit is not enforced"),
    "will_revert": ("warning", "Limit will revert"),
    "unsupported": ("warning", "Limit is not supported"),
}
_LXC_CODES = {
    "address_lost": ("critical", "Static address is lost"),
    "bad_config": ("critical", "LXC config cannot be loaded"),
    "bad_link": ("critical", "Network link is missing"),
    "gave_up": ("critical", "Restart policy gave up"),
    "half_made": ("warning", "Container is half made"),
    "legacy_config": ("critical", "LXC config cannot be loaded"),
    "no_config": ("warning", "Container has no config"),
    "no_rootfs": ("critical", "Container has no root file system"),
    "outside_unit": ("warning", "Restart policy is not in force"),
    "restart_due": ("warning", "Change waits for a restart"),
    "unreadable": ("incomplete", "Container cannot be read"),
}
_DRIVER_CURES = {
    "needs a restart": "Restart it when its containers may be interrupted.",
    "still sit in": "Restart the containers, or delete the pods, that are named.",
    "does not answer": "Read its journal, and restart it if it hangs.",
}


def drivers(result: Result, host: str) -> Iterator[Finding]:
    unread = {component.get("refused"): name for name, component in result["components"].items()}
    for problem in result["problems"]:
        cure = next((cure for phrase, cure in _DRIVER_CURES.items() if phrase in problem), None)
        if problem in unread:
            cure = "Its configured driver is unknown until this is put right."
            yield Finding("incomplete", "Runtime config cannot be read", unread[problem], problem, cure)
        elif result["consistent"]:
            yield Finding("warning", "Runtime config is suspect", "", problem, cure or "Correct the setting named.")
        else:
            switch = (
                f"Correct the setting named, or preview a switch: {_playbook('switch_cgroup_driver', host)} --check"
            )
            yield Finding("critical", "Cgroup drivers are inconsistent", "", problem, cure or switch)


def leaks(result: Result, host: str) -> Iterator[Finding]:
    summary, cleanup = result["summary"], _playbook("cleanup", host)
    if count := summary["removed"]:
        # A list that was cut short may hide a kind.
        whole = len(result["removed"]) == count
        kinds = sorted({each["kind"] for each in result["removed"]}) if whole else ["docker", "kubernetes", "lxc"]
        cure = f"{cleanup} -e berth_cleanup_kinds={','.join(kinds)}"
        yield Finding("warning", "Leaked cgroups", _cgroups(count), _some(result["removed"], count), cure, count)
    for cgroup in result["pinned"]:
        processes = cgroup["processes"]
        holders = ", ".join(
            f"{each['name']} (pid {each['pid']}, {each['unit'] or 'unit unknown'})" for each in processes
        )
        obstacle = next((each["reason"] for each in processes if each.get("reason")), None)
        cure = f"Wait, as a move cannot free it: {obstacle}" if obstacle else f"{cleanup} -e berth_cleanup_pinned=move"
        yield Finding("warning", "Leaked cgroup is pinned", cgroup["name"], f"held by {holders}", cure)
    if more := summary["pinned"] - len(result["pinned"]):
        cure = f"{cleanup} -e berth_cleanup_pinned=move"
        yield Finding("warning", "Leaked cgroup is pinned", _cgroups(more), "besides those listed", cure, more)
    doubts: dict[str, list[Result]] = {}
    for cgroup in result["kept"]:
        if cgroup["doubt"]:
            doubts.setdefault(cgroup["reason"], []).append(cgroup)
    for reason, cgroups in doubts.items():
        cure = "Cleanup keeps such cgroups. Audit again when the cause has passed."
        yield Finding("note", "Cgroup cannot be judged", _some(cgroups, len(cgroups)), reason, cure, len(cgroups))


def limits(result: Result, _host: str) -> Iterator[Finding]:
    for each in result["findings"]:
        if each["verdict"] != "enforced":
            severity, title = _VERDICTS.get(each["verdict"], ("note", "Limit cannot be judged"))
            if each["verdict"] == "unknown" and "does not answer" in each["cure"]:
                severity, title = "incomplete", "Runtime's limits cannot be read"
            values = ", ".join(
                f"{side} {_value(each['limit'], each[side])}"
                for side in ("intended", "systemd", "kernel")
                if each[side] is not None
            )
            detail = f"{each['reason']} ({each['limit']}: {values})" if values else each["reason"]
            yield Finding(severity, title, f"{each['kind']} {each['owner']}", detail, each["cure"])


def lxc(result: Result, _host: str) -> Iterator[Finding]:
    for container in result["containers"]:
        for each in container["findings"]:
            severity, title = _LXC_CODES[each["code"]]
            yield Finding(severity, title, container["name"], each["reason"], each["cure"])


READERS: dict[str, Callable[[Result, str], Iterator[Finding]]] = {
    "drivers": drivers,
    "leaks": leaks,
    "limits": limits,
    "lxc": lxc,
}


def _playbook(name: str, host: str) -> str:
    return f"ansible-playbook berth.containers.{name} -e {shlex.quote(f'berth_hosts={host}')}"


def _cgroups(count: int) -> str:
    return f"{count:,} cgroup{'s' * (count != 1)}"


def _some(cgroups: Sequence[Result], count: int) -> str:
    names = ", ".join(each["name"] for each in cgroups[:_EXAMPLES])
    return f"{names} and {count - _EXAMPLES:,} more" if count > _EXAMPLES else names


def _value(limit: str, value: object) -> str:
    if limit.startswith("memory") and isinstance(value, int) and value:
        for power, suffix in ((40, "T"), (30, "G"), (20, "M"), (10, "K")):
            if value % (1 << power) == 0:
                return f"{value >> power}{suffix}"
    return str(value)
