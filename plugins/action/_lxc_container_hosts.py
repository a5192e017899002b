# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Works out how later plays reach a host's containers. Documented in plugins/modules/_lxc_container_hosts.py."""

from __future__ import annotations

from collections import ChainMap
from typing import Any, Mapping

from ansible.plugins.action import ActionBase

from ..modules._lxc_container_hosts import ARGUMENT_SPEC
from ..plugin_utils._inventory.dry_run import record_not_running
from ..plugin_utils._inventory.entries import entries_by_name, groups_and_vars
from ..plugin_utils._inventory.route import GROUP, container_variables, group_of, route_through

_LOGIN = ("ansible_connection", "ansible_host", "ansible_user")


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _validation, arguments = self.validate_argument_spec(ARGUMENT_SPEC)
        host, result = task_vars["inventory_hostname"], arguments["result"]
        entries = entries_by_name(arguments["entries"])
        # Ansible fills task_vars with its defaults for the other settings, which would hide ansible.cfg's values.
        login = {name: task_vars[name] for name in _LOGIN if name in task_vars}
        route = route_through(
            host, ChainMap(login, task_vars["hostvars"][host]), self._templar.template, result["user"]
        )
        hosts, not_running = [], []
        for container in (each for each in result["containers"] if each["state"] == "running"):
            name = container["name"]
            if self._task.check_mode and not _is_ready(container):
                not_running.append(name)
            elif arguments["add"]:
                groups, own = groups_and_vars(entries.get(name, {}))
                variables = container_variables(name, container["lxc_path"], route, own)
                joined = [GROUP, group_of(host), *groups]
                hosts.append({"name": f"{name}.{host}", "groups": joined, "vars": variables, "private": bool(own)})
        if not_running:
            record_not_running(host, not_running)
        return {"changed": False, "hosts": hosts, "not_running": not_running}


def _is_ready(predicted: Mapping[str, Any]) -> bool:
    return predicted["init_pid"] > 0 and {"created", "thawed", "bootstrapped"}.isdisjoint(predicted["actions"])
