# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: lxc_entries
short_description: Choose the entries of a container list for one run
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - Gives the entries as M(berth.containers.lxc_container_ext) takes them, without their C(groups) and C(vars).
options:
  _input:
    description: A list like C(lxc_container_list).
    type: raw
    required: true
  only:
    description: Names or globs. If any is given, only the entries that match are kept.
    type: raw
  restart_pending:
    description: Sets C(on_change) to V(restart) in each.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Show the entries of the web servers
  ansible.builtin.debug:
    msg: "{{ lxc_container_list | berth.containers.lxc_entries(only='web*') }}"
"""

RETURN = r"""
_value:
  description: The entries.
  type: list
  elements: dict
"""

from typing import Any, Callable

from ..plugin_utils._filters import filter_errors
from ..plugin_utils._inventory.entries import module_entries


def lxc_entries(entries: object, only: object = None, restart_pending: bool = False) -> list[Any]:
    with filter_errors():
        return module_entries(entries, only, restart_pending)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"lxc_entries": lxc_entries}
