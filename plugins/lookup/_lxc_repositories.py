# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: _lxc_repositories
short_description: "[INTERNAL] Read which restic repositories a host's variables name"
author: The berth.containers maintainers (!UNKNOWN)
description:
  - A part of the playbooks and of the role C(lxc_host). Do not use it elsewhere; any release may change it.
options:
  _terms:
    description: With V(named), says only whether a backup or a restore names any repository, and resolves no secret.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Show whether the host needs restic
  ansible.builtin.debug:
    msg: "{{ lookup('berth.containers._lxc_repositories', 'named') }}"
"""

RETURN = r"""
_raw:
  description: The C(repository), key, C(secret_environment) and C(init) of each repository that backups go to.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils._host.errors import BerthError, describe
from ..plugin_utils._inventory.repositories import backup_repositories, names_a_repository


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[Any]:
        if "named" in terms:
            return [names_a_repository(variables, self._templar.template)]
        try:
            return backup_repositories(variables, self._templar.template)
        except BerthError as error:
            raise AnsibleLookupError(describe(error)) from None
