# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the module as Ansible would, packs it faster, and installs the network service when it asks for that."""

from __future__ import annotations

import gc
from typing import Any

from ansible.plugins.action import normal

_SERVICE = "berth.containers.lxc_network_service"


class ActionModule(normal.ActionModule):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        # Ansible parses every file that it ships, and a third of that time goes to collections that free nothing.
        gc.disable()
        try:
            result = super().run(tmp, task_vars)
            if result.pop("needs_network_service", False):
                service = self._execute_module(_SERVICE, module_args={}, task_vars=task_vars)
                if service.get("failed"):
                    return {**result, "failed": True, "msg": service.get("msg")}
                if not self._task.check_mode:
                    result = super().run(tmp, task_vars)
                result["changed"] = result.get("changed") or service["changed"]
            return result
        finally:
            gc.enable()
