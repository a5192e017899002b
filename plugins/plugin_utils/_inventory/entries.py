"""Reads `lxc_container_list` on the controller: which containers it declares, and which ones a run selects."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence, TypeVar

from ansible.module_utils.common.validation import check_type_dict
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.vars import isidentifier

from ...module_utils._host.errors import BerthError, error_context
from ...module_utils._host.inputs import parse_list, parse_text
from ...module_utils._lxc.backups.policy import check_policy_keys, overridden
from ...module_utils._lxc.values import container_name

T = TypeVar("T")
Resolve = Callable[[Any], Any]  # resolves the templates in a value

_INVENTORY_KEYS = ("groups", "vars")
_POLICY = "backup"  # for the playbooks backup and restore, and not for lxc_container_ext
_RESERVED = ("name", "hostname", "groups", "groupname")  # add_host takes these for its own options


@dataclass(frozen=True)
class Declared:
    """The parts of an entry that the inventory needs."""

    name: str
    state: str
    lxc_path: str  # empty for the host's default
    groups: tuple[str, ...]
    vars: Mapping[str, Any]
    options: Mapping[str, Any]  # the entry over the defaults, with its templates unresolved


def _unresolved(value: Any) -> Any:
    return value


def declared_containers(
    entries: object, defaults: object = None, profiles: object = None, resolve: Resolve = _unresolved
) -> list[Declared]:
    """Resolves only the keys that the inventory needs: other keys may need facts, or hold secrets."""
    definitions = as_mapping(profiles, resolve, "lxc_container_profiles")

    def read(given: Mapping[str, Any], options: Mapping[str, Any]) -> Declared:
        return _declared(options, definitions, resolve, *groups_and_vars(given, resolve))

    return _read_entries(entries, defaults, resolve, read)


def listed_containers(
    entries: object, defaults: object = None, profiles: object = None, resolve: Resolve = _unresolved
) -> list[dict[str, Any]]:
    """The containers that are to exist, as the option `listed` of lxc_backup takes them. Resolves no other keys."""

    def describe(entry: _Listed) -> dict[str, Any]:
        ephemeral = _boolean(_option("ephemeral", entry.options, entry.definitions, resolve), "ephemeral")
        policy = _policy(entry.layers, resolve)
        return {"lxc_path": entry.lxc_path or None, "optional": ephemeral, **({_POLICY: policy} if policy else {})}

    return _describe_listed(entries, defaults, profiles, resolve, describe)


def listed_waits(
    entries: object, defaults: object = None, profiles: object = None, resolve: Resolve = _unresolved
) -> list[dict[str, Any]]:
    """The containers that are to exist, each with its `wait_for`. Resolves no other keys."""

    def describe(entry: _Listed) -> dict[str, Any]:
        wait: dict[str, Any] = {}
        for layer in entry.layers:
            own = as_mapping(resolve(layer.get("wait_for")), _unresolved, "wait_for")
            wait = {} if layer.get("wait_for", "") is None else {**wait, **own}  # null clears the lower layers
        wait = {key: value for key, value in wait.items() if value is not None}
        return {"lxc_path": entry.lxc_path, "wait_for": wait}

    return _describe_listed(entries, defaults, profiles, resolve, describe)


class _Listed(NamedTuple):
    lxc_path: str
    options: Mapping[str, Any]
    definitions: Mapping[str, Any]  # of the profiles
    layers: list[Mapping[str, Any]]  # the entry's profiles, the defaults and the entry, lowest first


def _describe_listed(
    entries: object, defaults: object, profiles: object, resolve: Resolve, describe: Callable[[_Listed], dict[str, Any]]
) -> list[dict[str, Any]]:
    """The name and the description of each container that is to exist."""
    definitions = as_mapping(profiles, resolve, "lxc_container_profiles")
    shared = as_mapping(defaults, resolve, "lxc_container_defaults")

    def read(given: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        found = _declared(options, definitions, resolve, (), {})
        layers = [*_profiles(options, definitions, resolve), shared, given]
        described = describe(_Listed(found.lxc_path, options, definitions, layers))
        return {} if found.state == "absent" else {"name": found.name, **described}

    return list(filter(None, _read_entries(entries, defaults, resolve, read)))


def _read_entries(
    entries: object, defaults: object, resolve: Resolve, read: Callable[[Mapping[str, Any], Mapping[str, Any]], T]
) -> list[T]:
    """Calls `read` with each entry, and with that entry over the defaults."""
    shared, found = as_mapping(defaults, resolve, "lxc_container_defaults"), []
    for position, entry in enumerate(as_items(entries, resolve), 1):
        with error_context(f"entry {position} of lxc_container_list"):
            given = as_mapping(entry, resolve, "the entry")
            found.append(read(given, {**shared, **given}))
    return found


def module_entries(entries: object, globs: Sequence[str] = ("*",), restart_pending: bool = False) -> list[Any]:
    """The selected entries as lxc_container_ext takes them. The module checks their options."""
    chosen = []
    for position, given in enumerate(as_items(entries, _unresolved), 1):
        try:
            entry = check_type_dict(given)
        except TypeError:
            raise BerthError(
                f"entry {position} of lxc_container_list must be a mapping, such as {{name: web}}"
            ) from None
        if any(fnmatchcase(str(entry.get("name")), glob) for glob in globs):
            with error_context(f"entry {position} of lxc_container_list"):
                groups_and_vars(entry)
                options = {key: value for key, value in _without_policy(entry).items() if key not in _INVENTORY_KEYS}
            chosen.append({**options, "on_change": "restart"} if restart_pending else _never_null_on_change(options))
    return chosen


def module_defaults(defaults: object) -> dict[str, Any]:
    """`lxc_container_defaults` over the role's own defaults for lxc_container_ext."""
    if not isinstance(defaults, Mapping):
        raise BerthError("lxc_container_defaults must be a mapping, such as {template: busybox}")
    with error_context("lxc_container_defaults"):
        return _never_null_on_change({"on_change": None, **_without_policy(defaults)})


def _never_null_on_change(layer: dict[str, Any]) -> dict[str, Any]:
    """Null gives the role's default: the module's default would restart containers."""
    return {**layer, "on_change": "defer"} if layer.get("on_change", "") is None else layer


def module_profiles(profiles: object) -> object:
    """`lxc_container_profiles` as lxc_container_ext takes them. The module refuses what is not a mapping."""
    if not isinstance(profiles, Mapping):
        return profiles
    definitions = {}
    for name, profile in profiles.items():
        with error_context(f"profile {name!r}"):
            definitions[name] = _without_policy(profile) if isinstance(profile, Mapping) else profile
    return definitions


def _without_policy(layer: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the keys of the backup policy, so that a mistake shows before the night."""
    check_policy_keys(_policy([layer], _unresolved))
    return {key: value for key, value in layer.items() if key != _POLICY}


def _policy(layers: Iterable[Mapping[str, Any]], resolve: Resolve) -> dict[str, Any]:
    """The backup policy of the layers, lowest first."""
    policy: dict[str, Any] = {}
    for layer in layers:
        policy = overridden(policy, as_mapping(resolve(layer.get(_POLICY)), _unresolved, _POLICY))
    return {key: value for key, value in policy.items() if value is not None}


def entries_by_name(entries: object) -> dict[str, Mapping[str, Any]]:
    return {str(entry.get("name")): entry for entry in as_items(entries, _unresolved) if isinstance(entry, Mapping)}


def _declared(
    options: Mapping[str, Any],
    profiles: Mapping[str, Any],
    resolve: Resolve,
    groups: tuple[str, ...],
    variables: Mapping[str, Any],
) -> Declared:
    if "name" not in options:
        raise BerthError("the entry has no name")
    name = container_name(as_text(resolve(options["name"]), "name"))
    lxc_path = _option("lxc_path", options, profiles, resolve)
    state = as_text(resolve(options.get("state")) or "started", "state")
    return Declared(name, state, as_text(lxc_path or "", "lxc_path"), groups, variables, options)


def _option(key: str, options: Mapping[str, Any], profiles: Mapping[str, Any], resolve: Resolve) -> Any:
    """The value of the highest layer that has the key. Null clears what a lower layer gave."""
    for layer in (options, *reversed(_profiles(options, profiles, resolve))):
        value = resolve(layer.get(key, ""))
        if value != "" and not (value is None and layer[key] is not None):  # a template that gives omit is no null
            return value
    return None


def _profiles(options: Mapping[str, Any], profiles: Mapping[str, Any], resolve: Resolve) -> list[Mapping[str, Any]]:
    names = as_items(options.get("profile"), resolve)
    return [as_mapping(profiles.get(resolve(name)), resolve, f"the profile {name!r}") for name in names]


def groups_and_vars(entry: Mapping[str, Any], resolve: Resolve = _unresolved) -> tuple[tuple[str, ...], dict[str, Any]]:
    groups = tuple(as_text(group, "groups") for group in parse_list(resolve(entry.get("groups"))))
    variables = as_mapping(entry.get("vars"), resolve, "vars")
    for key in variables:
        if not isidentifier(key) or key in _RESERVED:
            raise BerthError(f"vars: {key!r} cannot be the name of a host's variable; choose another")
    return groups, {key: resolve(value) for key, value in variables.items()}


def as_items(value: object, resolve: Resolve) -> list[Any]:
    """A list that is written out keeps the templates in its items."""
    return list(value) if isinstance(value, list) else parse_list(resolve(value))


def as_mapping(value: object, resolve: Resolve, what: str) -> Mapping[str, Any]:
    found = value if isinstance(value, Mapping) else resolve(value)
    if not isinstance(found, (Mapping, type(None))):
        raise BerthError(f"{what} must be a mapping")
    return found or {}


def _boolean(value: object, option: str) -> bool:
    try:
        return value is not None and boolean(value)
    except TypeError:
        raise BerthError(f"{option} must be true or false, not {value!r}") from None


def as_text(value: object, option: str) -> str:
    # The module warns about a number. parse_text would refuse Ansible's subclass of int.
    number = isinstance(value, int) and not isinstance(value, bool)
    return str(value) if number else parse_text(value, option=option, warnings=[])
