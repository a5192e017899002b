# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the module, and turns its result into findings. An unreachable host is a finding too."""

from __future__ import annotations

from typing import Any, Mapping

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure
from ansible.plugins.action import normal

from ..module_utils._host.errors import BerthError
from ..plugin_utils import _gauges
from ..plugin_utils._audit.host import all_findings, by_source, judge, parse_fail_on
from ..plugin_utils._summaries.model import error_of


class ActionModule(normal.ActionModule):  # type: ignore[misc]
    _supports_async = False

    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        arguments = self._task.args
        try:
            fail_on = parse_fail_on(arguments.get("fail_on", "never"))
        except BerthError as error:
            raise AnsibleActionFail(str(error)) from None
        try:
            result = super().run(tmp, task_vars)
        except AnsibleConnectionFailure as error:
            result = {"unreachable": True, "msg": str(error)}
        sources = by_source(result, readiness=any(map(arguments.get, ("kubernetes", "cgroup_mode", "lxc"))))
        directory = None if result.get("unreachable") else arguments.get("metrics_dir")
        metrics_error = self._write_metrics(directory, sources, task_vars) if directory else ""
        entry = judge(sources, task_vars["inventory_hostname"], fail_on, metrics_error=metrics_error)
        return {**entry, "changed": False, **{key: result[key] for key in ("ansible_facts",) if key in result}}

    def _write_metrics(self, directory: str, sources: Mapping[str, Any], task_vars: Any) -> str:
        """Returns the error, if any. A task of its own would cost a process for each host, even if skipped."""
        run = _gauges.audit(all_findings(sources, task_vars["inventory_hostname"]), sources["leaks"])
        options = {"directory": directory, "playbook": "audit", "run": run}
        try:
            return error_of(self._execute_module("berth.containers._metrics", options, task_vars=task_vars))
        except AnsibleConnectionFailure as lost:
            return str(lost)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
