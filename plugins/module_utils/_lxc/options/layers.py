"""Merges the options of profiles, the task and an entry of `containers`."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Sequence

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..._host.errors import BerthError, check_known, error_context, option_name, unknown
from ..._host.inputs import null_paths, read_options
from ..features.network.options import canonical_network
from .source import SOURCES
from .wanted import CONTAINER_OPTIONS

SECRETS = ("secret_environment", "password_hash")

_CLEARED = "cleared"  # in a layer, the paths of the options that it sets to null
_RAW = "container_config"
_FREE_FORM = ("template_options", "container_config", "bootstrap.environment", "bootstrap.secret_environment")
_ALIASES = {alias: name for name, spec in CONTAINER_OPTIONS.items() for alias in spec.get("aliases", ())}
_SALT_KEYS = {
    key: replacement
    for keys, replacement in {
        "start": "state",
        "path": "lxc_path",
        "memory": "limits.memory",
        "cpu": "limits.cpus",
        "cpuset": "limits.cpuset",
        "cpushare": "limits.cpu_weight",
        "bridge": "network.eth0.link",
        "gateway": "network.eth0.gateway",
        "nic": "network_profile",
        "dnsservers": "bootstrap.nameservers",
        "searchdomains": "bootstrap.search_domains",
        "password password_encrypted": "bootstrap.password_hash",
        "bootstrap_delay": "wait_for",
        "force_install unconditional_install": "bootstrap.rerun",
        "seed seed_cmd install approve_key pub_key priv_key users": "bootstrap.script",
        "bootstrap_args bootstrap_shell bootstrap_url": "bootstrap.script",
    }.items()
    for key in keys.split()
}


def merged_options(params: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One mapping for each container. `container_config` becomes the list of its layers, lowest first.

    The key `warnings` has what was noticed about the way the values were written, and `inherited` has the options
    that neither an entry nor its own profiles set. `params` may have `nulls`, the paths of the options that the task
    itself sets to null: Ansible also fills in null for an omitted option.
    """
    profiles = {}
    for name, profile in (params.get("profile_definitions") or {}).items():
        with error_context(f"profile {name!r}"):
            profiles[str(name)] = _profile(profile)
    networks = {}
    for name, network in (params.get("network_profile_definitions") or {}).items():
        with error_context(f"network profile {name!r}"):
            networks[str(name)] = canonical_network(network)

    task = _layer({key: value for key, value in params.items() if key in CONTAINER_OPTIONS})
    task[_CLEARED] = [_path(path) for path in params.get("nulls", ())]
    entries: list[dict[str, Any]] = [{}] if params.get("containers") is None else params["containers"]
    merged = []
    for position, entry in enumerate(entries, 1):
        name = entry.get("name", task.get("name"))
        with error_context(
            f"entry {position} of {option_name('containers')}" if name is None else f"container {name!r}"
        ):
            merged.append(_stack(profiles, networks, task, _layer(entry)))
    return merged


def _stack(
    profiles: Mapping[str, dict[str, Any]], networks: Mapping[str, Any], task: dict[str, Any], entry: dict[str, Any]
) -> dict[str, Any]:
    names = entry.get("profile", () if ("profile",) in entry[_CLEARED] else task.get("profile", ()))
    check_known("profile", names, profiles)
    layers = [*(profiles[name] for name in names), task, entry]
    options: dict[str, Any] = {}
    for layer in layers:
        if any(source in layer for source in SOURCES):
            options = {key: value for key, value in options.items() if key not in SOURCES}
        for path in layer[_CLEARED]:
            options = _without(options, path)
        raw_layers = [*options.get(_RAW, ()), *([layer[_RAW]] if _RAW in layer else ())]
        options = {**merge(options, layer), _RAW: raw_layers}
    del options[_CLEARED]
    options = _without_overruled(options, layers)
    own = [entry, *(profiles[name] for name in entry.get("profile", ()))] if "name" in entry else layers
    options["inherited"] = [key for key in options if not any(key in layer for layer in own)]
    options["warnings"] = [warning for layer in layers for warning in layer["warnings"]]
    if "network_profile" in options:
        check_known("network profile", [options["network_profile"]], networks)
        options["network"] = merge(networks[options["network_profile"]], options.get("network", {}))
    return options


def _without_overruled(options: Mapping[str, Any], layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Drops an option that only refines a choice which a higher layer has replaced."""

    def level(*keys: str) -> int:
        return max((index for index, layer in enumerate(layers) if any(key in layer for key in keys)), default=-1)

    overruled = {
        "template_options": "template" not in options and level("template_options") < level(*SOURCES),
        "idmap": options.get("unprivileged") is False and level("idmap") < level("unprivileged"),
    }
    return {key: value for key, value in options.items() if not overruled.get(key)}


def merge(low: Mapping[str, Any], high: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(low)
    for key, value in high.items():
        both = isinstance(value, dict) and isinstance(low.get(key), dict)
        merged[key] = merge(low[key], value) if both else value
    return merged


def _without(options: Mapping[str, Any], path: Sequence[str]) -> dict[str, Any]:
    key, below = path[0], path[1:]
    if not below:
        return {name: value for name, value in options.items() if name != key}
    return {**options, key: _without(options[key], below)} if _is_group(key) and key in options else dict(options)


def _is_group(option: str) -> bool:
    """Whether the option has fixed sub-options. In any other mapping, null has a meaning of its own, and is kept."""
    return "options" in CONTAINER_OPTIONS.get(option, ())


def _path(path: Sequence[str]) -> tuple[str, ...]:
    return (_ALIASES.get(path[0], path[0]), *path[1:])


def _profile(given: object) -> dict[str, Any]:
    if not isinstance(given, (dict, type(None))):
        raise BerthError("must be a mapping of options")
    layer = _layer(given or {})
    misplaced: list[str] = [key for key in ("name", "state", "profile") if key in layer]
    misplaced += [f"bootstrap.{key}" for key in SECRETS if key in layer.get("bootstrap", ())]
    if misplaced:
        raise BerthError(
            f"a profile cannot set {', '.join(misplaced)}; set it in the task or in an entry of containers"
        )
    return layer


def _layer(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were set, under their canonical names and with their types validated."""
    layer: dict[str, Any] = {}
    for key, value in given.items():
        name = _ALIASES.get(key, key)
        if name in _SALT_KEYS:
            raise BerthError(f"{key!r} is Salt's option; use {_SALT_KEYS[name]} instead")
        if name not in CONTAINER_OPTIONS:
            raise unknown("key", key, CONTAINER_OPTIONS)
        if name in layer:
            raise BerthError(f"{name} is given twice, once by its alias")
        if value is not None:
            layer[name] = value
    warnings = [warning for path in _FREE_FORM for warning in _respelled(layer, path)]
    layer = {**_typed(read_options(CONTAINER_OPTIONS, layer, warnings)), "warnings": warnings}
    layer[_CLEARED] = [_path(path) for path in null_paths(given)]
    sources = [source for source in SOURCES if source in layer]
    if len(sources) > 1:
        raise BerthError(f"a container has one source, but {' and '.join(sources)} are both given")
    if "network" in layer:
        layer["network"] = canonical_network(layer["network"])
    return layer


def _respelled(layer: Mapping[str, Any], path: str) -> Iterator[str]:
    """Warns of each value in a free-form option that is passed on as text, and whose spelling YAML has lost."""
    given: Any = layer
    for key in path.split("."):
        given = given.get(key) if isinstance(given, dict) else None
    for key, values in given.items() if isinstance(given, dict) else [("", given)]:
        is_switch = path == "template_options" and key
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, float) or (isinstance(value, bool) and not is_switch):
                kind = "a boolean" if isinstance(value, bool) else "a number"
                shown = "" if "secret" in path else f", {str(value).lower()}"
                yield f"{path}{key and '.'}{key} was read by YAML as {kind}{shown}; quote it to keep its spelling"


def _typed(layer: dict[str, Any]) -> dict[str, Any]:
    spec = {name: CONTAINER_OPTIONS[name] for name in layer}
    groups = [name for name in layer if "options" in spec[name]]
    for name in groups:
        if not isinstance(layer[name], dict):
            raise BerthError(f"{name} must be a mapping with any of: {', '.join(spec[name]['options'])}")
        check_known(f"key of {name}", layer[name], spec[name]["options"])
        layer[name] = _without_nulls(layer[name])
    result = ArgumentSpecValidator(spec).validate(layer)
    if result.error_messages:
        raise BerthError("; ".join(result.error_messages))
    typed: dict[str, Any] = result.validated_parameters
    return {name: _without_nulls(value) if name in groups else value for name, value in typed.items()}


def _without_nulls(group: Mapping[str, Any]) -> dict[str, Any]:
    """Drops the null that Ansible fills in for each sub-option that was omitted."""
    return {key: value for key, value in group.items() if value is not None}
