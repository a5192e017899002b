# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: backup_summary
short_description: Summarise the backups of a host
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - The playbook C(berth.containers.backup) ends with this.
options:
  _input:
    description: The registered result of M(berth.containers.lxc_backup).
    type: dict
    required: true
  check_mode:
    description: Whether it ran in check mode.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Show the summary
  ansible.builtin.debug:
    msg: "{{ (nightly | berth.containers.backup_summary(check_mode=ansible_check_mode)).lines }}"
"""

RETURN = r"""
_value:
  description: The summary.
  type: dict
  contains:
    published:
      description: The host's entry in C(berth_backup).
      type: dict
    lines:
      description: The text for a person to read.
      type: list
      elements: str
"""

from typing import Any, Callable

from ..plugin_utils._summaries.backup import summarise as backup_summary


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"backup_summary": backup_summary}
