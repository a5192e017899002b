# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: _rollout
short_description: "[INTERNAL] Decide the steps of a rolling switch"
author: The berth.containers maintainers (!UNKNOWN)
description:
  - A part of the role C(cgroup_driver). Do not use it elsewhere; any release may change it.
positional: operation
options:
  _input:
    description: The first argument of the operation.
    type: raw
    required: true
  operation:
    description: The function in C(plugin_utils/_rollout), which gets all further arguments.
    type: str
    choices: [settings, turn, progress, opened, planned, refused, started, switched, put_back, noted, failed]
    required: true
"""

EXAMPLES = r"""
- name: Show the batches
  ansible.builtin.debug:
    msg: "{{ (outcomes | berth.containers._rollout('progress', settings)).batches }}"
"""

RETURN = r"""
_value:
  description: The result of the operation.
  type: raw
"""

from typing import Any, Callable

from ..plugin_utils._filters import dispatcher
from ..plugin_utils._rollout import outcome, progress, settings, turn

OPERATIONS: dict[str, Callable[..., Any]] = {
    "settings": settings.parse_settings,
    "turn": turn.plan_turn,
    "progress": progress.read_progress,
    "opened": outcome.opened,
    "planned": outcome.planned,
    "refused": outcome.refused,
    "started": outcome.started,
    "switched": outcome.switched,
    "put_back": outcome.put_back,
    "noted": outcome.noted,
    "failed": outcome.failed,
}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_rollout": dispatcher(OPERATIONS)}
