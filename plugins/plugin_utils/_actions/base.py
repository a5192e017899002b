"""The action for modules that can run for a long time."""

from __future__ import annotations

import gc
from functools import partial
from typing import Any

from ansible.plugins.action import normal
from ansible.utils.display import Display

from ...module_utils._host.progress import VARIABLE
from .progress import Poller, Reporter, new_address, state_reader


class ProgressAction(normal.ActionModule):  # type: ignore[misc]
    """Runs the module as Ansible would, and shows the module's progress meanwhile."""

    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        task = self._task
        if task.no_log or task.async_val or task.check_mode:
            return self.run_module(task_vars)
        address, result = new_address(), {}
        task.environment = [*(task.environment or ()), {VARIABLE: address}]
        reporter = Reporter(partial(_show, task_vars["inventory_hostname"]), task.name or task.action)
        poller = Poller(state_reader(self._connection, address), reporter)
        poller.start()
        try:
            result = self.run_module(task_vars)
            return result
        finally:
            poller.stop(result.pop(VARIABLE, ()))

    def run_module(self, task_vars: Any) -> Any:
        # Ansible parses every file that it packs, and garbage collections that free nothing take a third of that time.
        gc.disable()
        try:
            return super().run(None, task_vars)
        finally:
            gc.enable()


def _show(host: str, line: str) -> None:
    # Not on standard output, which a callback such as json needs for itself.
    Display().display(f"[{host}] {line}", stderr=True)
