# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documented in plugins/modules/_select_containers.py."""

from __future__ import annotations

from typing import Any, Mapping

from ansible.plugins.action import ActionBase

from ..module_utils._host.errors import BerthError
from ..modules._select_containers import ARGUMENT_SPEC
from ..plugin_utils._inventory.route import group_of
from ..plugin_utils._inventory.selection import EVERY, confirm, match, parse_patterns
from ..plugin_utils._limit import limit_terms


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self.validate_argument_spec(ARGUMENT_SPEC)[1]
        try:
            step = self._confirm if arguments["confirm"] else self._match
            return {"changed": False, **step(arguments, task_vars)}
        except BerthError as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _match(self, arguments: Mapping[str, Any], task_vars: Any) -> dict[str, Any]:
        host, names = task_vars["inventory_hostname"], list(arguments["names"])
        patterns = parse_patterns(arguments["patterns"], arguments["variable"])
        excluded = [term[1:] for term in limit_terms() if term.startswith("!")]
        found: dict[str, Any] = {}
        if arguments["on_host"] and (patterns != [EVERY] or excluded):
            options = {"lxc_path": arguments["lxc_path"]} if arguments["lxc_path"] else {}
            found = self._execute_module("berth.containers.lxc_container_info", options, task_vars=task_vars)
            if found.get("failed"):
                return dict(found)
            names += [container["name"] for container in found["containers"]]
        aliases = {f"{name}.{host}": name for name in names}
        for alias in {*patterns, *excluded} & set(task_vars["groups"].get(group_of(host), ())):
            if task_vars["hostvars"][alias].get("lxc_container_host") == host:
                aliases[alias] = str(task_vars["hostvars"][alias]["ansible_lxc_name"])
        selection = match(patterns, names, aliases, excluded)
        discovered = {key: found[key] for key in ("ansible_facts",) if key in found}
        return {**selection, **{key: arguments[key] for key in ("variable", "among", "strict")}, **discovered}

    def _confirm(self, arguments: Mapping[str, Any], task_vars: Any) -> dict[str, Any]:
        own = task_vars[arguments["confirm"]]
        if not own["unmatched"]:
            return {}
        everyone = [
            task_vars["hostvars"][host].get(arguments["confirm"]) for host in task_vars["ansible_play_hosts_all"]
        ]
        return {"warnings": confirm(own, everyone)}
