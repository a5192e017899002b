# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: _lxc_listed
short_description: "[INTERNAL] Read which containers lxc_container_list declares"
author: The berth.containers maintainers (!UNKNOWN)
description:
  - A part of the playbooks C(backup), C(restore) and C(update). Do not use it elsewhere; any release may change it.
  - With the term V(wait_for), each container has its C(name), C(lxc_path) and C(wait_for).
  - A filter would have Ansible resolve every template in the list, and those may need facts or secrets.
"""

EXAMPLES = r"""
- name: Show the listed containers
  ansible.builtin.debug:
    msg: "{{ query('berth.containers._lxc_listed') }}"
"""

RETURN = r"""
_raw:
  description: The C(name), C(lxc_path) and C(backup) of each container that is to exist, and whether it is C(optional).
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._host.errors import BerthError, describe
from ..plugin_utils._inventory.entries import listed_containers, listed_waits

_LISTS = ("lxc_container_list", "lxc_container_defaults", "lxc_container_profiles")


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[dict[str, Any]]:
        entries, defaults, profiles = map(variables.get, _LISTS)
        read = listed_waits if "wait_for" in terms else listed_containers
        try:
            return read(entries, defaults, profiles, self._templar.template)
        except BerthError as error:
            raise AnsibleLookupError(describe(error)) from None
