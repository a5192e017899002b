# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: switch_summary
short_description: Summarise a rolling switch
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - The role P(berth.containers.cgroup_driver#role) ends with this.
options:
  _input:
    description: The fact C(cgroup_driver_outcome) of one host or more.
    type: list
    elements: dict
    required: true
  broken:
    description: The hosts that stopped the roll.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Show the host's outcome
  ansible.builtin.debug:
    msg: "{{ ([cgroup_driver_outcome] | berth.containers.switch_summary).lines }}"
"""

RETURN = r"""
_value:
  description: The summary.
  type: dict
  contains:
    published:
      description: The outcomes, by host.
      type: dict
    lines:
      description: The text for a person to read.
      type: list
      elements: str
"""

from typing import Any, Callable

from ..plugin_utils._summaries.switch import summarise as switch_summary


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"switch_summary": switch_summary}
