"""Reads on the controller which restic repositories a host's variables name."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Mapping

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._lxc.backups.policy import overridden
from ...module_utils._lxc.repository import KEYS
from .entries import Resolve, listed_containers

_LISTS = ("lxc_container_list", "lxc_container_defaults", "lxc_container_profiles")


def backup_repositories(variables: Mapping[str, Any], resolve: Resolve) -> list[dict[str, Any]]:
    """Those of the playbook's variables and of the containers' policies, each once."""
    common = {key: resolve(variables.get(f"berth_backup_{key}")) for key in (*KEYS, "init")}
    entries, defaults, profiles = map(variables.get, _LISTS)
    policies = (each.get("backup", {}) for each in listed_containers(entries, defaults, profiles, resolve))
    found = []
    for options in (common, *(overridden(common, policy) for policy in policies)):
        repository = {key: options[key] for key in KEYS if options.get(key)}
        repository["init"] = boolean(options.get("init"), strict=False)
        if "repository" in repository and repository not in found:
            found.append(repository)
    return found


def names_a_repository(variables: Mapping[str, Any], resolve: Resolve) -> bool:
    """For backups or for a restore. A template that cannot be resolved yet is left to the task that needs it."""

    def shallow(value: Any) -> Any:
        with suppress(AnsibleError):
            return resolve(value) if isinstance(value, str) else value
        return None

    def has_repository(value: Any) -> bool:
        found = shallow(value)
        return isinstance(found, Mapping) and bool(found.get("repository"))

    entries, defaults, profiles = (shallow(variables.get(name)) for name in _LISTS)
    layers = [defaults, *(entries if isinstance(entries, list) else ())]
    layers += profiles.values() if isinstance(profiles, Mapping) else ()
    mappings = (layer for layer in map(shallow, layers) if isinstance(layer, Mapping))
    in_a_layer = any(has_repository(layer.get(key)) for layer in mappings for key in ("backup", "restore_from"))
    return in_a_layer or bool(shallow(variables.get("berth_backup_repository")))
