"""Creates the containers that are gone, as lxc_container_ext does with their entries and restore_from."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..._host.errors import BerthError, check_known
from ..._host.inputs import read_options
from ..options.wanted import CONTAINER_OPTIONS
from ..run import manage_containers
from ..selection import Selected
from .source import Source

_TASK_OPTIONS = {**CONTAINER_OPTIONS, "parallel": {"type": "int", "default": 8}}
_NOT_FROM_THE_ENTRY = ("restore_from", "renamed_from")


def create(wanted: Sequence[tuple[Selected, Source]], definitions: Mapping[str, Any], *, check_mode: bool) -> list[str]:
    """Notes each container's outcome in its entry, and returns the warnings."""
    declared: list[dict[str, Any]] = definitions.get("containers") or []
    containers = []
    for entry, source in wanted:
        name, lxc_path = entry.location.name, entry.location.lxc_path
        named = [each for each in declared if str(each.get("name")) == name]
        own = next((each for each in named if len(named) == 1 or each.get("lxc_path", lxc_path) == lxc_path), {})
        restore_from = source.store.restore_from(source.backup.path)
        given = {"create_timeout": source.options.timeout, **_without_source(own)}
        containers.append({**given, "name": name, "lxc_path": lxc_path, "restore_from": restore_from})
    profiles = {name: _without_source(each or {}) for name, each in (definitions.get("profiles") or {}).items()}
    params = {
        **_task_options(definitions.get("defaults") or {}),
        "containers": containers,
        "profile_definitions": profiles,
        "network_profile_definitions": definitions.get("network_profiles"),
    }
    result = manage_containers(params, check_mode=check_mode)
    for (entry, _source), outcome in zip(wanted, result["containers"]):
        entry.actions += outcome["actions"]
        entry.failure = outcome.get("msg", "")
        entry.details.update(state=outcome["state"], ips=outcome["ips"])
    return list(result["warnings"])


def _without_source(layer: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in layer.items() if key not in _NOT_FROM_THE_ENTRY}


def _task_options(defaults: Mapping[str, Any]) -> dict[str, Any]:
    """As the arguments of lxc_container_ext would be validated."""
    aliases = [alias for option in _TASK_OPTIONS.values() for alias in option.get("aliases", ())]
    check_known("key of lxc_container_defaults", defaults, [*_TASK_OPTIONS, *aliases])
    result = ArgumentSpecValidator(_TASK_OPTIONS).validate(read_options(_TASK_OPTIONS, _without_source(defaults), []))
    if result.error_messages:
        raise BerthError(f"lxc_container_defaults: {result.error_messages[0]}")
    return dict(result.validated_parameters)
