# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: _lxc_list
short_description: "[INTERNAL] Read the variables of the role lxc_container"
author: The berth.containers maintainers (!UNKNOWN)
description:
  - A part of the role C(lxc_container). Do not use it elsewhere; any release may change it.
positional: operation
options:
  _input:
    description: C(lxc_container_list), its defaults or profiles.
    type: raw
    required: true
  operation:
    description: The function in C(plugin_utils/_inventory/entries.py), which gets all further arguments.
    type: str
    choices: [entries, defaults, profiles]
    required: true
"""

EXAMPLES = r"""
- name: Show the entries of the web servers
  ansible.builtin.debug:
    msg: "{{ lxc_container_list | berth.containers._lxc_list('entries', ['web*']) }}"
"""

RETURN = r"""
_value:
  description: The result of the operation.
  type: raw
"""

from typing import Any, Callable

from ..plugin_utils._filters import dispatcher
from ..plugin_utils._inventory.entries import module_defaults, module_entries, module_profiles

OPERATIONS: dict[str, Callable[..., Any]] = {
    "entries": module_entries,
    "defaults": module_defaults,
    "profiles": module_profiles,
}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_lxc_list": dispatcher(OPERATIONS)}
