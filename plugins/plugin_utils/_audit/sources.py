"""Turns the result of each module that an audit runs into findings."""

from __future__ import annotations

import json
import re
import shlex
from typing import Any, Callable, Iterator, Mapping, Sequence

from ...module_utils._host.codes import DYING_MAX
from ...module_utils._host.findings import Finding
from ...module_utils._host.wording import some
from .model import counted

Result = Mapping[str, Any]
_FIXED_BY_A_SWITCH = ("cri_broken", "driver_mismatch", "handler_mismatch", "invalid_driver")


def drivers(result: Result, host: str) -> Iterator[Finding]:
    switch = f"Correct the setting named, or preview a switch: {_playbook('switch_cgroup_driver', host)} --check"
    for each in result["findings"]:
        cure = switch if each["code"] in _FIXED_BY_A_SWITCH else each["cure"]
        yield Finding(each["code"], each["subject"], each["reason"], cure, each.get("count", 1))


def leaks(result: Result, host: str) -> Iterator[Finding]:
    summary, cleanup = result["summary"], _playbook("cleanup", host)
    for problem in result["problems"]:
        yield Finding("unjudged", "", problem, "Fix the error, then run the audit again.")
    if count := summary["removed"]:
        # A truncated list may hide a kind.
        whole = len(result["removed"]) == count
        kinds = sorted({each["kind"] for each in result["removed"]}) if whole else ["docker", "kubernetes", "lxc"]
        cure = f"{cleanup} -e berth_cleanup_kinds={','.join(kinds)}"
        yield Finding("leaked", counted(count, "cgroup"), some(_names(result["removed"]), count), cure, count)
    move = f"{cleanup} -e berth_cleanup_pinned=move"
    for cgroup in result["pinned"]:
        processes = cgroup["processes"]
        holders = ", ".join(
            f"{each['name']} (pid {each['pid']}, {each['unit'] or 'unit unknown'})" for each in processes
        )
        obstacle = next((each["reason"] for each in processes if each.get("reason")), None)
        cure = f"Wait, because a move cannot free the cgroup: {obstacle}" if obstacle else move
        yield Finding("pinned", cgroup["name"], f"held by {holders}", cure)
    if more := summary["pinned"] - len(result["pinned"]):
        yield Finding("pinned", counted(more, "cgroup"), "in addition to the listed cgroups", move, more)
    if (dying := summary.get("dying", 0)) > result.get("dying_max", DYING_MAX):
        reason = "removed, but held in the kernel by memory that is still charged to them"
        cure = "Free the page cache with `sync; sysctl vm.drop_caches=3`. If the count stays, reboot the host."
        yield Finding("dying", counted(dying, "cgroup"), reason, cure, dying)
    doubts: dict[str, list[Result]] = {}
    for cgroup in result["kept"]:
        if cgroup["doubt"]:
            doubts.setdefault(cgroup["reason"], []).append(cgroup)
    for reason, cgroups in doubts.items():
        cure = "Cleanup keeps such cgroups. Audit again when the cause has passed."
        yield Finding("in_doubt", some(_names(cgroups)), reason, cure, len(cgroups))


def limits(result: Result, host: str) -> Iterator[Finding]:
    for each in result["findings"]:
        if each["code"] != "enforced":
            values = ", ".join(
                f"{side} {_value(each['limit'], each[side])}"
                for side in ("intended", "systemd", "kernel")
                if each[side] is not None
            )
            detail = f"{each['reason']} ({each['limit']}: {values})" if values else each["reason"]
            cure = _repair(each, host, result["lxc_path"]) if each["repairable"] else each["cure"]
            yield Finding(each["code"], f"{each['kind']} {each['owner']}", detail, cure)


def lxc(result: Result, _host: str) -> Iterator[Finding]:
    for container in result["containers"]:
        for each in container["findings"]:
            yield Finding(each["code"], container["name"], each["reason"], each["cure"])
    known = {(each["code"], container["name"]) for container in result["containers"] for each in container["findings"]}
    of_the_list = (each for each in result.get("list_findings", ()) if (each["code"], each["subject"]) not in known)
    for each in (*result.get("host_findings", ()), *of_the_list):
        yield Finding(each["code"], each["subject"], each["reason"], each["cure"])


def readiness(result: Result, _host: str) -> Iterator[Finding]:
    for each in result["findings"]:
        yield Finding(each["code"], each["subject"], each["reason"], each["cure"])


READERS: dict[str, Callable[[Result, str], Iterator[Finding]]] = {
    "drivers": drivers,
    "leaks": leaks,
    "limits": limits,
    "lxc": lxc,
    "readiness": readiness,
}


def _playbook(name: str, host: str) -> str:
    return f"ansible-playbook berth.containers.{name} -e {shlex.quote(f'berth_hosts={host}')}"


def _repair(finding: Result, host: str, lxc_path: str | None) -> str:
    """The command that runs cgroup_limits for the owner. A ? replaces what a glob or a template would misread."""
    options = {"owners": re.sub(r"[^\w.:@/\\-]", "?", finding["owner"]), "kinds": finding["kind"]}
    if lxc_path and finding["kind"] == "lxc":
        options["lxc_path"] = lxc_path
    arguments = json.dumps(options, ensure_ascii=False)
    return shlex.join(["ansible", host, "-b", "-m", "berth.containers.cgroup_limits", "-a", arguments])


def _names(cgroups: Sequence[Result]) -> list[str]:
    return [cgroup["name"] for cgroup in cgroups]


def _value(limit: str, value: object) -> str:
    if limit.startswith(("memory", "swap")) and isinstance(value, int) and value:
        for power, suffix in ((40, "T"), (30, "G"), (20, "M"), (10, "K")):
            if value % (1 << power) == 0:
                return f"{value >> power}{suffix}"
    return str(value)
