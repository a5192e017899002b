"""Reads the parts of `lxc_container_list` that drift is judged by. Other keys may need facts, or hold secrets."""

from __future__ import annotations

from typing import Any, Mapping

from .entries import Resolve, as_items, as_mapping

_KEYS = """name state profile lxc_path ephemeral clone_name template template_options image clone_from config
    container_config network network_profile mounts devices ports""".split()  # noqa: SIM905
_ALIASES = {"nic_opts": "network", "options": "template_options"}


def compared_list(variables: Mapping[str, Any], resolve: Resolve) -> dict[str, Any]:
    """The option `listed` of _lxc_status and audit_info. Empty for a host without a list."""

    def mapping(name: str) -> Mapping[str, Any]:
        return as_mapping(variables.get(name), resolve, name)

    def layer(given: object, what: str) -> dict[str, Any]:
        options = {_ALIASES.get(key, key): value for key, value in as_mapping(given, resolve, what).items()}
        compared = dict(resolve({key: value for key, value in options.items() if key in _KEYS}))
        # It matters only that there is a backup: a restored container has nothing from a template.
        return {**compared, "restore_from": "/backup"} if options.get("restore_from") else compared

    entries = as_items(variables.get("lxc_container_list"), resolve)
    if not entries:
        return {}
    profiles = mapping("lxc_container_profiles")
    return {
        "containers": [
            layer(entry, f"entry {number} of lxc_container_list") for number, entry in enumerate(entries, 1)
        ],
        "defaults": layer(variables.get("lxc_container_defaults"), "lxc_container_defaults"),
        "profile_definitions": {name: layer(profile, f"the profile {name!r}") for name, profile in profiles.items()},
        "network_profile_definitions": resolve(mapping("lxc_container_network_profiles")),
    }
