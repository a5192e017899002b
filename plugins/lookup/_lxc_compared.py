# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: _lxc_compared
short_description: "[INTERNAL] Read the parts of lxc_container_list that drift is judged by"
author: The berth.containers maintainers (!UNKNOWN)
description:
  - A part of the playbooks C(status) and C(audit). Do not use it elsewhere; any release may change it.
  - A filter would have Ansible resolve every template in the list, and those may need facts or secrets.
"""

EXAMPLES = r"""
- name: Show what the containers are compared with
  ansible.builtin.debug:
    msg: "{{ lookup('berth.containers._lxc_compared') }}"
"""

RETURN = r"""
_raw:
  description:
    - One mapping with the C(containers), their C(defaults) and the profiles; empty without a list.
    - If the list cannot be read, the mapping has only an C(error), so that the audit can go on.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._host.errors import BerthError
from ..plugin_utils._inventory.compared import compared_list


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[dict[str, Any]]:
        try:
            return [compared_list(variables, self._templar.template)]
        except (BerthError, AnsibleError) as error:
            return [{"error": f"lxc_container_list cannot be read: {error}"}]
