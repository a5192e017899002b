"""The options `start_order` and `start_delay`, which are LXC's own keys."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Dict, Iterator, Mapping, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.quantities import parse_duration
from ..boot_order import BootOrder, read_boot_order
from ..host_facts import HostFacts
from ..model import Actual, Settings, Wanted
from ..plan_facts import Facts
from ..record import Record
from ..steps import Step
from .base import Feature, Part, own_settings
from .raw_config import RAW_CONFIG

_KEYS = {"start_order": "lxc.start.order", "start_delay": "lxc.start.delay"}
_LARGEST_ORDER = 10**9  # LXC compares two orders by subtracting them in 32 bits
_LONGEST_DELAY = 3600


class StartSlot(NamedTuple):
    order: int = 0
    delay: int = 0  # seconds to wait before the next container starts


class InstallBootOrder(Step):
    action = "set_up_boot_order"


class StartOrder(Feature[Dict[str, int]]):
    options = {"start_order": {"type": "int"}, "start_delay": {"type": "raw"}}

    def parse(self, options: Mapping[str, Any]) -> dict[str, int]:
        given = {name: options[name] for name in _KEYS if name in options}
        if isinstance(given.get("start_order"), bool) or abs(given.get("start_order", 0)) > _LARGEST_ORDER:
            raise BerthError(f"start_order must be a whole number from -{_LARGEST_ORDER} to {_LARGEST_ORDER}")
        if "start_delay" in given:
            delay = parse_duration(given["start_delay"], option="start_delay")
            if delay > _LONGEST_DELAY or delay != int(delay):
                raise BerthError(f"start_delay must be whole seconds, 1h at most, not {given['start_delay']!r}")
            given["start_delay"] = int(delay)
        return given

    def check_options(self, wanted: Wanted) -> None:
        for name in self.wanted(wanted):
            if _KEYS[name] in RAW_CONFIG.wanted(wanted):
                raise BerthError(f"{name} and container_config both set {_KEYS[name]}; set only one")

    def observe(self, wanted: Wanted, record: Record) -> BootOrder:
        return _boot_order()

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        for name, value in self.wanted(wanted).items():
            if _number(settings.config, _KEYS[name]) != value:
                settings = settings.with_config(settings.config.assign(_KEYS[name], [str(value)]))
        if self._needs_script(settings, wanted, facts) and not self.observed(facts).runs:
            return settings.with_warnings(
                "lxc.service is disabled, so start_order has no effect at boot; enable the unit"
            )
        return settings

    def prepare(self, settings: Settings, wanted: Wanted, facts: Facts) -> Sequence[Step]:
        due = self._needs_script(settings, wanted, facts) and not self.observed(facts).installed
        return [InstallBootOrder()] if due else []

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        return dict(zip(_KEYS, start_slot(actual.config) if actual.config else StartSlot()))

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        for name, value in self.describe(actual, host).items():
            if own := own_settings(config, _KEYS[name]):
                yield Part({name: value}, own)

    def _needs_script(self, settings: Settings, wanted: Wanted, facts: Facts) -> bool:
        """Raw keys that lxc.service already honours need no script. Their owner may rely on groups coming first."""
        by_unit = settings.unit.enabled or settings.unit.stock_enabled
        named = bool(self.wanted(wanted)) and settings.config.get("lxc.start.auto") == "1"
        return facts.host.has_systemd and (by_unit or named) and start_slot(settings.config) != StartSlot()


START_ORDER = StartOrder()
_boot_order = lru_cache(maxsize=None)(read_boot_order)


def start_slot(config: LxcConfig) -> StartSlot:
    return StartSlot(*(_number(config, key) for key in _KEYS.values()))


def _number(config: LxcConfig, key: str) -> int:
    text = config.get(key)
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,10}", text) else 0
