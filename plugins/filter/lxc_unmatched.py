# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: lxc_unmatched
short_description: Find the globs that match no container
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - The role C(berth.containers.lxc_container) checks C(lxc_container_only) with this.
positional: names
options:
  _input:
    description: Names or globs, as a list or with commas between them.
    type: raw
    required: true
  names:
    description: The names of the containers.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Show that there is no database
  ansible.builtin.debug:
    msg: "{{ 'web*, db' | berth.containers.lxc_unmatched(['web1', 'web2']) }}"
"""

RETURN = r"""
_value:
  description: Those that match none.
  type: list
  elements: str
"""

from typing import Any, Callable, Iterable

from ..plugin_utils._filters import filter_errors
from ..plugin_utils._inventory.entries import unmatched


def lxc_unmatched(only: object, names: Iterable[object]) -> list[str]:
    with filter_errors():
        return unmatched(only, names)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"lxc_unmatched": lxc_unmatched}
