# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: _gauges
short_description: "[INTERNAL] Turn a playbook's results into metrics"
author: The berth.containers maintainers (!UNKNOWN)
description:
  - A part of the collection's playbooks. Do not use it elsewhere; any release may change it.
positional: operation
options:
  _input:
    description: The registered results.
    type: raw
    required: true
  operation:
    description: The playbook.
    type: str
    choices: [backup, cleanup, status]
    required: true
"""

EXAMPLES = r"""
- name: Show the samples
  ansible.builtin.debug:
    msg: "{{ (nightly | berth.containers._gauges('backup')).samples }}"
"""

RETURN = r"""
_value:
  description: The option C(run) of the module C(_metrics).
  type: dict
"""

from typing import Any, Callable

from ..plugin_utils._filters import dispatcher
from ..plugin_utils._gauges import backup, cleanup, status


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_gauges": dispatcher({"backup": backup, "cleanup": cleanup, "status": status})}
