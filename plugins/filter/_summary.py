# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: _summary
short_description: "[INTERNAL] Summarise a playbook's run on a host"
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
    description: The playbook. Further arguments go to its function in C(plugin_utils/_summaries).
    type: str
    choices: [adopt, backup, cleanup, move, provision, restore, status, switch, update]
    required: true
"""

EXAMPLES = r"""
- name: Show the summary
  ansible.builtin.debug:
    msg: "{{ (nightly | berth.containers._summary('backup', check_mode=false)).lines }}"
"""

RETURN = r"""
_value:
  description: The C(lines) to print, and the host's C(published) entry.
  type: raw
"""

from typing import Any, Callable

from ..plugin_utils._filters import dispatcher
from ..plugin_utils._summaries import adopt, backup, cleanup, move, provision, restore, status, switch, update

OPERATIONS: dict[str, Callable[..., Any]] = {
    "adopt": adopt.summarise,
    "backup": backup.summarise,
    "cleanup": cleanup.summarise,
    "move": move.summarise,
    "provision": provision.summarise,
    "restore": restore.summarise,
    "status": status.summarise,
    "switch": switch.summarise,
    "update": update.summarise,
}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_summary": dispatcher(OPERATIONS)}
