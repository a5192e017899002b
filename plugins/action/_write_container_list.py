# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documented in plugins/modules/_write_container_list.py."""

from __future__ import annotations

import json
from fnmatch import fnmatchcase
from typing import Any, Mapping

from ansible.plugins.action import ActionBase

from ..module_utils._host.errors import BerthError, describe
from ..module_utils._host.files import read_text
from ..modules._write_container_list import ARGUMENT_SPEC
from ..plugin_utils._inventory.list_file import create_file, list_path, list_text


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self.validate_argument_spec(ARGUMENT_SPEC)[1]
        try:
            return self._write(arguments, task_vars)
        except BerthError as error:
            return {"changed": False, "failed": True, "msg": describe(error)}
        except OSError as error:
            message = f"the list cannot be written on the controller: {describe(error)}; set berth_adopt_dir"
            return {"changed": False, "failed": True, "msg": message}

    def _write(self, arguments: Mapping[str, Any], task_vars: Any) -> dict[str, Any]:
        # Through JSON, because YAML cannot write Ansible's subclasses of str.
        found = json.loads(json.dumps(task_vars[arguments["registered"]]["containers"]))
        chosen = [each for each in found if any(fnmatchcase(each["name"], glob) for glob in arguments["containers"])]
        adopted = [each for each in chosen if each["definition"]]
        path, text = list_path(arguments["directory"], task_vars["inventory_hostname"]), list_text(adopted)
        old = read_text(path)
        is_due = bool(adopted) and old is None
        if is_due and not self._task.check_mode:
            create_file(path, text)
        result = {
            "changed": is_due,
            "file": path,
            "differs": bool(adopted) and old not in (None, text),
            "containers": [each["name"] for each in adopted],
            "skipped_containers": [f"{each['name']}: {each['notes'][0]}" for each in chosen if not each["definition"]],
            "notes": [f"{each['name']}: {note}" for each in adopted for note in each["notes"]],
        }
        if is_due and self._task.diff:
            result["diff"] = {"after_header": path, "before": "", "after": list_text(adopted, secrets=False)}
        if is_due and task_vars.get("lxc_container_list"):
            result["warnings"] = [f"the host has an lxc_container_list already; merge that list into {path}"]
        return result
