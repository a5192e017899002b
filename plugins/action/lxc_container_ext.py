# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs the module as Ansible would, and packs it faster."""

from __future__ import annotations

import gc
from typing import Any

from ansible.plugins.action import normal


class ActionModule(normal.ActionModule):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        # Ansible parses every file that it ships, and a third of that time goes to collections that free nothing.
        gc.disable()
        try:
            return super().run(tmp, task_vars)
        finally:
            gc.enable()
