# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: cleanup_summary
short_description: Summarise what a cleanup did on a host
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - The playbook C(berth.containers.cleanup) ends with this.
options:
  _input:
    description:
      - The registered results C(cgroups), from M(berth.containers.cgroup_cleanup), and C(containers), from
        M(berth.containers.container_gc), which may be left out; and C(kinds), as the first was given it.
    type: dict
    required: true
  check_mode:
    description: Whether they ran in check mode.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Show what was removed
  ansible.builtin.debug:
    msg: "{{ ({'cgroups': leaks} | berth.containers.cleanup_summary(check_mode=ansible_check_mode)).lines }}"
"""

RETURN = r"""
_value:
  description: The summary.
  type: dict
  contains:
    published:
      description: The host's entry in C(berth_cleanup).
      type: dict
    lines:
      description: The text for a person to read.
      type: list
      elements: str
"""

from typing import Any, Callable

from ..plugin_utils._summaries.cleanup import summarise as cleanup_summary


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"cleanup_summary": cleanup_summary}
