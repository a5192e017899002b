"""Finds the LXC hosts and their variables while Ansible is still reading its inventory."""

from __future__ import annotations

import os
from typing import Any, Mapping, Sequence

from ansible.inventory.helpers import get_group_vars, sort_groups
from ansible.inventory.manager import InventoryManager
from ansible.utils.vars import combine_vars
from ansible.vars.plugins import get_vars_from_inventory_sources


def matching_hosts(pattern: str, hosts: Mapping[str, Any], loader: Any) -> list[Any]:
    """The hosts that match. Only an InventoryManager reads patterns, and a plugin has none, so one is built here."""
    manager = InventoryManager(loader, parse=False)
    for name, host in hosts.items():
        for group in ("all", *(each.name for each in host.get_groups())):
            manager.add_host(name, manager.add_group(group))
    return [hosts[host.name] for host in manager.get_hosts(pattern) if host.name in hosts]


def host_variables(host: Any, all_group: Any, sources: Sequence[str], loader: Any) -> dict[str, Any]:
    """A host's variables in Ansible's order of precedence, with the group_vars and host_vars beside the sources."""
    paths = filter(os.path.exists, sources)  # a source may be a list of host names
    directories = list(dict.fromkeys(path if os.path.isdir(path) else os.path.dirname(path) for path in paths))
    groups = sort_groups([group for group in host.get_groups() if group.name != "all"])
    variables: dict[str, Any] = {}
    for layer in (
        all_group.get_vars(),
        get_group_vars(groups),
        get_vars_from_inventory_sources(loader, directories, [all_group], "all"),
        get_vars_from_inventory_sources(loader, directories, groups, "all"),
        host.get_vars(),
        get_vars_from_inventory_sources(loader, directories, [host], "all"),
    ):
        variables = combine_vars(variables, layer)
    return variables
