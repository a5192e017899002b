# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the module, and turns its result into findings. An unreachable host is a finding too."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure
from ansible.plugins.action import normal

from ..module_utils._host.errors import BerthError
from ..plugin_utils._audit.host import by_source, judge, parse_fail_on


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
        entry = judge(sources, task_vars["inventory_hostname"], fail_on)
        return {**entry, "changed": False, **{key: result[key] for key in ("ansible_facts",) if key in result}}
