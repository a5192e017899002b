# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documented in plugins/modules/audit_report.py."""

from __future__ import annotations

import json
import os
from datetime import datetime, timezone
from typing import Any, Mapping

from ansible.plugins.action import ActionBase

from ..module_utils._host.errors import BerthError
from ..module_utils._host.files import write_atomically
from ..modules.audit_report import ARGUMENT_SPEC
from ..plugin_utils._audit.fleet import artifact, file_lines, fleet_report, table
from ..plugin_utils._audit.host import entry_of, parse_fail_on
from ..plugin_utils._audit.page import render
from ..plugin_utils._inventory.route import CONNECTION


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        directory = self.validate_argument_spec(ARGUMENT_SPEC)[1]["directory"]
        hosts = {host: task_vars["hostvars"][host] for host in task_vars["ansible_play_hosts_all"]}
        entries = {host: _entry(variables) for host, variables in hosts.items() if not _is_left_out(variables)}
        report = fleet_report(entries, datetime.now(timezone.utc))
        result: dict[str, Any] = {"changed": False, "hosts": artifact(report), "table": table(report)}
        result["failing"] = {host: _failure_message(entry) for host, entry in entries.items() if entry["fails"]}
        if not isinstance(self._task.args.get("directory") or "", str):
            result["warnings"] = [f"directory is not text, and is taken as {directory!r}; quote it"]
        try:
            files = _write(report, directory) if directory and not self._task.check_mode else []
        except OSError as error:
            message = f"the report cannot be written on the controller: {error.filename}: {error.strerror}"
            return {**result, "failed": True, "msg": f"{message}. Choose another directory"}
        return {**result, "files": files, "table": [*result["table"], *file_lines(report, files)]}


def _is_left_out(variables: Mapping[str, Any]) -> bool:
    """Whether the host is a container that the playbook has not read."""
    return "berth_audit_result" not in variables and variables.get("ansible_connection") == CONNECTION


def _entry(variables: Mapping[str, Any]) -> dict[str, Any]:
    registered = variables.get("berth_audit_result")
    if registered and "status" in registered:
        return entry_of(registered)
    try:
        return entry_of(registered, parse_fail_on(variables.get("berth_audit_fail_on", "never")))
    except BerthError:  # the bad value is why the host was not judged
        return entry_of(registered, parse_fail_on("any"))


def _failure_message(entry: Mapping[str, Any]) -> str:
    return f"{entry['status']}: {'; '.join(dict.fromkeys(each['title'] for each in entry['findings']))}"


def _write(report: dict[str, Any], directory: str) -> list[str]:
    directory = os.path.abspath(os.path.expanduser(directory))
    os.makedirs(directory, exist_ok=True)
    os.umask(umask := os.umask(0o077))
    texts = {"audit.html": render(report), "audit.json": json.dumps(report, indent=1)}
    for name, text in texts.items():
        write_atomically(os.path.join(directory, name), f"{text}\n", mode=0o666 & ~umask)
    return [os.path.join(directory, name) for name in texts]
