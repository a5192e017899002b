"""The summary of the playbook provision."""

from __future__ import annotations

import re
from typing import Any, Iterator, Mapping, Sequence

from ...module_utils._host.errors import unknown
from ...module_utils._host.wording import some
from .._variables import name_variables
from .model import Result, Summary, message_of, row, summary, table

_UNCHANGED_ROWS = 20
_HOST_OPTIONS = "bridge subnet dhcp_range domain networks firewall resolve_names unprivileged_users"
_HOST_VARIABLES = {option: f"lxc_host_{option}" for option in _HOST_OPTIONS.split()}
_CONTAINER_VARIABLES = {
    "profile_definitions": "lxc_container_profiles",
    "network_profile_definitions": "lxc_container_network_profiles",
}
# Ansible's own words, from its check of the task's options and from the role's `combine`.
_UNSUPPORTED = re.compile(r"Unsupported parameters for \S+ module: ([\w.]+)[,.] .*?parameters include: (.*)")
_BAD_DEFAULT = re.compile(r"argument '\w+' is of type |value of \w+ must be one ")
_BAD_ENTRY = "Elements value for option 'containers' "
_NOT_COMBINED = "failed to combine variables"


def summarise(results: Mapping[str, Any], *, check_mode: bool = False) -> Summary:
    host, fleet, failure = (results.get(name, {}) for name in ("host", "containers", "failure"))
    containers, installed = fleet.get("containers", []), results.get("installed")
    # The playbook keeps Ansible from printing the modules' failures, so only their messages tell of them.
    refusal = name_variables(message_of(host), _HOST_VARIABLES)
    refusal = refusal or _in_the_roles_words(message_of(fleet))
    message = refusal or (failure.get("msg", "see the failed task") if failure else "")
    changed = host.get("changed") or fleet.get("changed") or installed
    warnings = [name_variables(str(text), _HOST_VARIABLES) for text in host.get("warnings", [])]
    warnings += [*map(str, fleet.get("warnings", [])), *filter(None, [results.get("not_installed")])]
    published = {
        "status": "failed" if message else "changed" if changed else "ok",
        "msg": message,
        "containers": {each["name"]: each["state"] for each in containers},
        "addresses": {each["name"]: each["ips"] for each in containers},
        "restart_required": [each["name"] for each in containers if each["restart_required"]],
        "unlisted": [name for name in fleet.get("unlisted", []) if name not in results.get("listed", [])],
        "warnings": list(dict.fromkeys(warnings)),
    }
    none = "lxc_container_only matches no container here" if results.get("listed") else "lxc_container_list is empty"
    counts = _counts(containers, check_mode=check_mode) if containers else none
    headline = f"failed: {refusal or 'see the error above'}" if message else f"{published['status']}: {counts}"
    on_host = [*["install packages"] * bool(installed), *host.get("actions", [])]
    texts = [headline, *[row("host", some(on_host))] * bool(on_host), *_rows(containers, check_mode=check_mode)]
    return summary(published, (*texts, *_notes(published, check_mode=check_mode)))


def _in_the_roles_words(message: str) -> str:
    """The module's `containers` are lxc_container_list, and its other options come from lxc_container_defaults."""
    if unsupported := _UNSUPPORTED.match(message):
        *parents, key = unsupported[1].split(".")
        names = re.findall(r"\w+", re.sub(r"\(.*?\)", "", unsupported[2]))  # aliases are in brackets
        known = set(names) - {"containers", *_CONTAINER_VARIABLES}
        return f"{'.'.join(['lxc_container_defaults', *parents])}: {unknown('key', key, known)}"
    if message.startswith(_BAD_ENTRY):
        return "each entry of lxc_container_list must be a mapping, such as {name: web}"
    if _NOT_COMBINED in message and not message.startswith("container "):
        return "lxc_container_defaults must be a mapping, such as {template: busybox}"
    message = name_variables(message, _CONTAINER_VARIABLES)
    if _BAD_DEFAULT.match(message):
        return f"lxc_container_defaults: {message}"
    return re.sub(r"^(entry \d+ of )containers\b", r"\1lxc_container_list", message)


def _counts(containers: Sequence[Result], *, check_mode: bool) -> str:
    changed = sum(bool(each.get("actions")) for each in containers)
    return f"{changed} of {len(containers)} containers {'would change' if check_mode else 'changed'}"


def _rows(containers: Sequence[Result], *, check_mode: bool) -> list[str]:
    of_note = [each for each in containers if each.get("actions") or "failed" in each]
    shown = containers if len(containers) - len(of_note) <= _UNCHANGED_ROWS else of_note
    cells = [(each["name"], str(each["state"]), " ".join(each["ips"]) or "-", _done(each)) for each in shown]
    lines = table([("NAME", "STATE", "ADDRESSES", "WOULD BE" if check_mode else "DONE"), *cells]) if cells else []
    return lines + [f"and {len(containers) - len(shown)} unchanged"] * (len(shown) < len(containers) and bool(shown))


def _done(container: Result) -> str:
    return ", ".join([*container.get("actions", []), *["FAILED"] * ("failed" in container)]) or "-"


def _notes(entry: Mapping[str, Any], *, check_mode: bool) -> Iterator[str]:
    if entry["restart_required"]:
        yield row("waits", f"for a restart: {some(entry['restart_required'])}")
    if entry["unlisted"]:
        yield row("unlisted", f"{some(entry['unlisted'])}: on the host, not in the list, and left alone")
    yield from (row("warning", text) for text in entry["warnings"])
    if entry["status"] == "failed":
        yield row("next", "put that right, and run it again")
    elif check_mode and entry["status"] == "changed":
        yield row("next", "run it without --check")
    elif entry["restart_required"]:
        yield row("next", "-e lxc_container_restart_pending=true restarts them, one at a time")
