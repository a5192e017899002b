# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a step of a move on its host, and relays the files that the step sends to the other host."""

from __future__ import annotations

import time
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure

from ..plugin_utils._actions.base import ProgressAction
from ..plugin_utils._actions.relay import command_for, hand_over, relay


class ActionModule(ProgressAction):
    def run_module(self, task_vars: Any) -> Any:
        if self._task.async_val:
            raise AnsibleActionFail("a step of a move cannot run with async: its files pass through the controller")
        began, arguments = time.time(), dict(self._task.args)
        receiver, permission = arguments.pop("receiver", None), arguments.pop("hand_over", None)
        try:
            # Not a task of its own: a controller that died between the two would leave the container down.
            if arguments.get("step") == "start" and not self._task.check_mode:
                if not isinstance(permission, list):
                    raise AnsibleActionFail("hand_over must be the value that the step stop returned")
                hand_over(permission)
            result = self._execute_module(module_args=arguments, task_vars=task_vars)
            for key in {"receiver", "hand_over"} & set(result):
                result[key] = command_for(self._connection, str(result[key]))
            for script in result.pop("senders", ()):
                if not isinstance(receiver, list):
                    raise AnsibleActionFail("receiver must be the value that the step prepare returned")
                relay(command_for(self._connection, script), receiver)
        except AnsibleConnectionFailure as error:  # a playbook can rescue a failure, but not an unreachable host
            return {"failed": True, "msg": f"no connection, or it was lost: {error}"}
        except AnsibleActionFail as error:  # as a result, so that Ansible adds no words to the message
            return {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return {**result, "began": began, "ended": time.time()}
