# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: rollout_settings
short_description: Check the variables that steer a rolling switch
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - Refuses a bad value by its variable's name, and turns durations into seconds and a percentage into a number.
  - It is a part of the role P(berth.containers.cgroup_driver#role), as are the other C(rollout_) filters.
positional: host_count, playbook_dir, mode
options:
  _input:
    description: The role's variables, by name.
    type: dict
    required: true
  host_count:
    description: The number of hosts in the play, of which a percentage is taken.
    type: int
    required: true
  playbook_dir:
    description: Where a task file is looked for if the current folder lacks it.
    type: str
    required: true
  mode:
    description: For a roll of the cgroup mode, C(mode) and C(force) as M(berth.containers.cgroup_mode) takes them.
    type: dict
"""

EXAMPLES = r"""
- name: Check the variables
  ansible.builtin.set_fact:
    settings: "{{ variables | berth.containers.rollout_settings(ansible_play_hosts_all | length, playbook_dir) }}"
"""

RETURN = r"""
_value:
  description:
    - The settings for P(berth.containers.rollout_turn#filter) and P(berth.containers.rollout_progress#filter), among
      them C(batch_size), C(drain_seconds), C(ready_seconds), and C(live), which is false for a machine image.
  type: dict
"""

from typing import Any, Callable, Mapping

from ..plugin_utils._filters import filter_errors
from ..plugin_utils._rollout.settings import Settings, parse_settings


def rollout_settings(
    variables: Mapping[str, Any], host_count: int, playbook_dir: str, mode: Mapping[str, Any] | None = None
) -> Settings:
    with filter_errors():
        return parse_settings(variables, host_count, playbook_dir, mode)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rollout_settings": rollout_settings}
