# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: provision_summary
short_description: Summarise what provisioning did on a host
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - The playbook C(berth.containers.provision) ends with this.
options:
  _input:
    description:
      - Any of the registered results C(host), from M(berth.containers.lxc_host_settings), C(containers), from
        M(berth.containers.lxc_container_ext), and C(failure), from a task that failed. C(installed) is true if
        packages were installed, and C(not_installed) tells of those that could not be.
    type: dict
    required: true
  check_mode:
    description: Whether the results are predictions.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Show the containers
  ansible.builtin.debug:
    msg: "{{ ({'containers': lxc_container_result} | berth.containers.provision_summary).lines }}"
"""

RETURN = r"""
_value:
  description: The summary.
  type: dict
  contains:
    published:
      description: The host's entry in C(berth_provision).
      type: dict
    lines:
      description: The text for a person to read.
      type: list
      elements: str
"""

from typing import Any, Callable

from ..plugin_utils._summaries.provision import summarise as provision_summary


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"provision_summary": provision_summary}
