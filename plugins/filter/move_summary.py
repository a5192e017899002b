# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: move_summary
short_description: Summarise the move of a container
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - The playbook C(berth.containers.move) ends with this.
positional: container, to, check_mode
options:
  _input:
    description: The registered results of a move, by step. One with a C(msg) has failed.
    type: dict
    required: true
  container:
    description: The container's name.
    type: str
    required: true
  to:
    description: The target host.
    type: str
    required: true
  check_mode:
    description: Whether it ran in check mode.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Show the summary
  ansible.builtin.debug:
    msg: "{{ (steps | berth.containers.move_summary('db', 'lxc2', ansible_check_mode)).lines }}"
"""

RETURN = r"""
_value:
  description: The summary.
  type: dict
  contains:
    published:
      description: The host's entry in C(berth_move).
      type: dict
    lines:
      description: The text for a person to read.
      type: list
      elements: str
"""

from typing import Any, Callable

from ..plugin_utils._summaries.move import summarise as move_summary


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"move_summary": move_summary}
