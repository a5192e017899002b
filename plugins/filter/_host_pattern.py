# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: _host_pattern
short_description: "[INTERNAL] Refuse a host pattern that matches nothing in the inventory"
author: The berth.containers maintainers (!UNKNOWN)
description:
  - A part of the collection's playbooks. Do not use it elsewhere; any release may change it.
  - Ansible runs a play for a misspelt group on no host, and exits with 0. This filter raises an error instead.
  - A group that exists and is empty is accepted, as it may be in one slice of an AWX job. So is an exclusion of a name
    that does not exist, and a list in which only some names exist; Ansible warns about the missing names.
  - The filter also refuses a C(--limit) that leaves the play no host, unless the run has other plays.
  - V(all) stands for the hosts that are not containers.
positional: groups
options:
  _input:
    description: A pattern or a list of patterns, which may be written as text.
    type: raw
    required: true
  groups:
    description: Ansible's variable C(groups).
    type: dict
    required: true
  named:
    description: False for a playbook's default, which an inventory need not have.
    type: bool
    default: true
  variable:
    description: The variable that holds the pattern, for messages.
    type: str
    default: berth_hosts
  containers:
    description:
      - The variable with which the playbook selects containers. If given, a C(--limit) that names a container without
        its LXC host is refused.
    type: str
"""

EXAMPLES = r"""
- name: Work on the hosts that were asked for
  hosts: "{{ berth_hosts | default('all') | berth.containers._host_pattern(groups) }}"
  tasks:
    - name: Check that the hosts answer
      ansible.builtin.ping:
"""

RETURN = r"""
_value:
  description: The parts of the pattern.
  type: list
  elements: str
"""

from typing import Any, Callable, Mapping, Sequence

from ..plugin_utils._filters import filter_errors
from ..plugin_utils._limit import limit_terms, runs_alone
from ..plugin_utils._patterns import (
    check_limit,
    check_limited_containers,
    check_pattern,
    split_pattern,
    without_containers,
)


def host_pattern(
    pattern: object,
    groups: Mapping[str, Sequence[str]],
    named: bool = True,
    variable: str = "berth_hosts",
    containers: str = "",
) -> list[str]:
    with filter_errors():
        terms = split_pattern(pattern)
        if named:
            check_pattern(terms, groups)
        terms, limit = without_containers(terms, groups), limit_terms()
        if limit and containers:
            check_limited_containers(terms, limit, groups, containers)
        if limit and runs_alone():
            check_limit(terms, limit, groups, variable)
        return terms


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_host_pattern": host_pattern}
