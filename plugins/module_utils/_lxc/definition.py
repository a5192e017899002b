"""The entry of `containers` that describes an existing container.

Each feature proposes its named options, and raw keys cover the other lines of the config. The planner then proves that
a task with the entry would change nothing. Raw keys replace a named option that fails this proof, and a raw key that
fails is left out.
"""

from __future__ import annotations

import re
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from .._formats.lxc_config import Entry, LxcConfig, accumulates
from .._host.errors import BerthError, describe
from .disk_checks import is_disk_check
from .errors import ContainerError
from .features.base import Part
from .features.network.feature import manages_network
from .features.registry import FEATURES
from .hold import released
from .host_facts import HostFacts
from .model import FROZEN, RUNNING, Actual, Wanted
from .options.layers import merge, merged_options
from .options.wanted import parse_containers
from .plan.origin import source_differences
from .plan.restart_need import find_restart_need
from .plan.settings import plan_settings, readable_config
from .plan_facts import Facts
from .record import Record
from .seeds import is_seed

RAW = "container_config"
_STATES = {RUNNING: "started", FROZEN: "frozen"}
_SECRET = re.compile(r"^lxc\.environment|(pass(word|wd|phrase)?|secret|token|key)=|://[^/\s]*@", re.IGNORECASE)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")

Observe = Callable[[Wanted, Record], Mapping[str, Any]]  # gives `Facts.features`


class Definition(NamedTuple):
    entry: dict[str, Any]
    notes: list[str]  # what the entry lacks, and why


def _observe_features(wanted: Wanted, record: Record) -> dict[str, Any]:
    return {feature.name: feature.observe(wanted, record) for feature in FEATURES}


def define(actual: Actual, host: HostFacts, observe: Observe = _observe_features) -> Definition:
    """Raises for a container that no task can manage as it is. `actual` must have its live limits."""
    location, config = actual.location, actual.config
    if config is None or actual.new or "partial" in actual.files:
        raise ContainerError("the container is incomplete, or has no config")
    head = {"name": location.name, "state": _STATES.get(actual.lasting_state, "stopped")}
    if location.real_lxc_path != host.default_path:
        head["lxc_path"] = location.lxc_path
    parts = [part for feature in FEATURES for part in feature.define(actual, config, host)]
    whole = _entry(head, parts, _raw_settings(config, parts))
    if not _try(whole, actual, host, observe):
        return Definition(whole, [])

    # Whatever a task does even with a bare entry is no fault of a part.
    unavoidable = _effects(head, actual, host, observe)
    named: list[Part] = []
    raw: list[Entry] = []

    def new_effect(entry: Mapping[str, Any]) -> str:
        return next((effect for effect in _try(entry, actual, host, observe) if effect not in unavoidable), "")

    left_out: dict[str, list[str]] = {}
    for part in parts:
        if not (effect := new_effect(_entry(head, [*named, part], []))):
            named.append(part)
        elif not part.covers:
            left_out.setdefault(effect, []).extend(part.options)
    rest = _raw_settings(config, named)
    for key in dict.fromkeys(key for key, _value in rest):
        more = [setting for setting in rest if setting in raw or setting[0] == key]
        if not (effect := new_effect(_entry(head, named, more))):
            raw = more
        else:
            is_secret = any(_SECRET.search(_line(*setting)) for setting in rest if setting[0] == key)
            left_out.setdefault("a task could not repeat its value" if is_secret else effect, []).append(key)
    notes = [f"left out {', '.join(keys)}: {effect}" for effect, keys in left_out.items()]
    return Definition(_entry(head, named, raw), [*notes, *(f"with any entry, {effect}" for effect in unavoidable)])


def without_secrets(definition: Definition) -> Definition:
    """The definition without the raw lines that may hold a secret."""
    lines = definition.entry.get(RAW, [])
    keys = [*dict.fromkeys(line.split()[0] for line in lines if _SECRET.search(line))]
    if not keys:
        return definition
    # All lines of such a key go: after an empty value, the remaining lines would replace the secret line.
    public = [line for line in lines if line.split()[0] not in keys]
    entry = {key: public if key == RAW else value for key, value in definition.entry.items() if public or key != RAW}
    return Definition(entry, [*definition.notes, f"left out {', '.join(keys)}: a value may be secret"])


def _entry(head: Mapping[str, Any], parts: Sequence[Part], raw: Sequence[Entry]) -> dict[str, Any]:
    entry = dict(head)
    for part in parts:
        entry = merge(entry, part.options)
    # As a list of lines, which only adds: a mapping would replace the lines of mounts and devices.
    return {**entry, RAW: [_line(key, value) for key, value in raw]} if raw else entry


def _line(key: str, value: str) -> str:
    if value != value.strip():  # container_config trims more kinds of space than LXC does
        return f'{key} = "{value}"'
    return LxcConfig.parse("").add(key, [value]).text.rstrip("\n")


def _raw_settings(config: LxcConfig, parts: Sequence[Part]) -> list[Entry]:
    """The config's own settings that are in force, without those of the parts and of the collection's hooks."""
    covered = {setting for part in parts for setting in part.covers}
    own = [(line.key, line.value) for line in released(config).lines if line.key]
    # Earlier lines of a key have no effect after an empty value, or if the key takes one value.
    first = {key: index for index, (key, value) in enumerate(own) if not (value and accumulates(key))}
    kept = (
        (key, value)
        for index, (key, value) in enumerate(own)
        if index >= first.get(key, 0) and (not value or value in config.values(key))
        if not ((key, value) in covered or is_seed(key, value) or is_disk_check(key, value))
    )
    return [*dict.fromkeys(kept)]


def _try(entry: Mapping[str, Any], actual: Actual, host: HostFacts, observe: Observe) -> list[str]:
    try:
        return _effects(entry, actual, host, observe)
    except BerthError as error:
        return [describe(error).replace(f"container {actual.location.name!r}: ", "", 1)]


def _effects(entry: Mapping[str, Any], actual: Actual, host: HostFacts, observe: Observe) -> list[str]:
    """What a task with this entry would change or warn of. Raises if the task would be refused."""
    if any(map(_NOT_UTF8.search, _texts(entry))):
        raise ContainerError("a value is not UTF-8, which Ansible cannot pass on")
    (wanted,) = parse_containers(merged_options({"containers": [entry]}), host.default_path)
    config, facts = readable_config(wanted, actual), Facts(host, features=observe(wanted, actual.record))
    settings = plan_settings(config, wanted, actual, facts)
    need = find_restart_need(config, settings, wanted, actual, facts)
    steps = [step for feature in FEATURES for step in feature.prepare(settings, wanted, facts)]
    lacks_address = actual.up and need.lost_addresses
    changes = {
        "rewrite the config": settings.config.lines != config.lines,
        "change the container's unit or record": (settings.unit, settings.record) != (actual.unit, actual.record),
        "set up the static addresses inside the container": need.guest_due
        or (lacks_address and manages_network(wanted)),
        "reset a limit of the running container": need.live_steps,
    }
    return [
        *wanted.warnings,
        *source_differences(wanted, actual, host),
        *settings.warnings,
        *(settings.missing if actual.up else ()),
        *(f"a task would {change}" for change, is_due in changes.items() if is_due),
        *(f"a task would take the action {step.action}" for step in steps),
    ]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
