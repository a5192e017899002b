# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: rollout_outcome
short_description: Enter an event in a host's record of a rolling switch
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - Keeps the fact C(cgroup_driver_outcome) of the role P(berth.containers.cgroup_driver#role).
positional: event
options:
  _input:
    description: The record so far. For V(opened) it needs only C(host).
    type: dict
    required: true
  event:
    description: What happened. V(noted) adds the problems of a step that stops nothing.
    type: str
    choices: [opened, planned, started, switched, put_back, noted, failed]
    required: true
  result:
    description: For V(noted) and V(failed), the step's registered result.
    type: dict
  results:
    description: For V(planned), V(switched) and V(put_back), the input of P(berth.containers.rollout_turn#filter).
    type: dict
  turn:
    description: For V(planned), V(switched) and V(failed), from P(berth.containers.rollout_turn#filter).
    type: dict
  check_mode:
    description: For V(planned), whether the play runs in check mode.
    type: bool
  task:
    description: For V(failed), the name of the task, which then opens the message.
    type: str
"""

EXAMPLES = r"""
- name: Record a failure
  ansible.builtin.set_fact:
    outcome: "{{ outcome | berth.containers.rollout_outcome('failed', result=ansible_failed_result) }}"
"""

RETURN = r"""
_value:
  description: The new record.
  type: dict
"""

from typing import Any, Callable

from ..module_utils._host.errors import unknown
from ..plugin_utils._filters import filter_errors
from ..plugin_utils._rollout.outcome import EVENTS, Outcome


def rollout_outcome(outcome: Outcome, event: str, **details: Any) -> Outcome:
    with filter_errors():
        if event not in EVENTS:
            raise unknown("event", event, EVENTS)
        return EVENTS[event](outcome, **details)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rollout_outcome": rollout_outcome}
