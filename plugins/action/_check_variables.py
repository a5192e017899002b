# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Documented in plugins/modules/_check_variables.py."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._host.errors import BerthError
from ..modules._check_variables import ARGUMENT_SPEC
from ..plugin_utils._variables.mistakes import mistakes


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        reader = self.validate_argument_spec(ARGUMENT_SPEC)[1]["of"]
        try:
            found = list(mistakes(reader, task_vars, self._templar.template))
        except BerthError as error:
            found = [str(error)]
        return {"changed": False, "failed": True, "msg": ". ".join(found)} if found else {"changed": False}
