"""What the collection's action plugins have in common."""

from __future__ import annotations

import gc
from functools import partial
from typing import Any

from ansible.plugins.action import normal
from ansible.utils.display import Display

from ...module_utils._host.progress import VARIABLE
from .packing import quick_packing
from .progress import Follower, Reporter, asker, new_address


class Action(normal.ActionModule):  # type: ignore[misc]
    """Runs the module as Ansible would, and packs it faster."""

    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        gc.disable()  # Ansible parses its own module_utils, and collections that free nothing take a third of that
        try:
            with quick_packing():
                return self.perform(task_vars)
        finally:
            gc.enable()

    def perform(self, task_vars: Any) -> Any:
        return super().run(None, task_vars)


class LongAction(Action):
    """Also shows the progress of the module's work."""

    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        task = self._task
        if task.no_log or task.async_val or task.check_mode:
            return super().run(tmp, task_vars)
        address, result = new_address(), {}
        task.environment = [*(task.environment or ()), {VARIABLE: address}]
        reporter = Reporter(partial(_show, task_vars["inventory_hostname"]), task.name or task.action)
        follower = Follower(asker(self._connection, address), reporter)
        follower.start()
        try:
            result = super().run(tmp, task_vars)
            return result
        finally:
            follower.stop(result.pop(VARIABLE, ()))


def _show(host: str, line: str) -> None:
    # Not on standard output, which a callback such as json needs for itself.
    Display().display(f"[{host}] {line}", stderr=True)
