"""The `limits` option: resource limits, applied without a restart."""

from __future__ import annotations

import re
from typing import Any, Iterator, Mapping, Sequence

from ..._cgroups.limit_files import (
    MAX,
    V1_FILES,
    V2_FILES,
    cpus_of,
)
from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.quantities import parse_size
from ..host_facts import HostFacts
from ..model import Actual, Settings, Wanted
from ..plan_facts import Facts
from ..steps import Limit, Step
from ..values import whole_number
from .base import Feature, Part, own_settings
from .limit_keys import Limits, configured_limits, limit_files, live_writes, with_limits
from .raw_config import RAW_CONFIG

_SMALLEST_MEMORY = 1024 * 1024


class ResourceLimits(Feature[Limits]):
    options = {"limits": {"type": "dict", "options": {name: {"type": "raw"} for name in V2_FILES}}}

    def parse(self, options: Mapping[str, Any]) -> Limits:
        given = options.get("limits", {})
        return {name: MAX if value == MAX else _parse(name, value, f"limits.{name}") for name, value in given.items()}

    def check_options(self, wanted: Wanted) -> None:
        raw = {key for key, edit in RAW_CONFIG.wanted(wanted).items() if edit.values}
        for name in self.wanted(wanted):
            keys = [f"lxc.cgroup.{file}" for file in V1_FILES[name]] + [
                f"lxc.cgroup2.{file}" for file in V2_FILES[name]
            ]
            if both := raw.intersection(keys):
                raise BerthError(f"limits.{name} and container_config both set {min(both)}; set only one")

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        return settings.with_config(with_limits(settings.config, self.wanted(wanted), facts.host.cgroups))

    def apply_live(
        self, running: LxcConfig, wanted: Wanted, actual: Actual, facts: Facts
    ) -> tuple[LxcConfig, Sequence[Step]]:
        limits, support = self.wanted(wanted), facts.host.cgroups
        writes = live_writes(limit_files(limits, actual.config or running, support), actual.live_limits, support)
        return with_limits(running, limits, support), [Limit(writes)] if writes else []

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        return {"limits": configured_limits(actual.config, host.cgroups) if actual.config else {}}

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        for name, value in configured_limits(config, host.cgroups).items():
            if own := own_settings(config, *(host.cgroups.prefix + file for file in host.cgroups.files[name])):
                is_size = name in ("memory", "swap") and isinstance(value, int)
                yield Part({"limits": {name: _with_unit(int(value)) if is_size else value}}, own)


LIMITS = ResourceLimits()


def _with_unit(size: int) -> int | str:
    units = (("G", 1024**3), ("M", 1024**2))
    return next((f"{size // factor}{unit}" for unit, factor in units if size and not size % factor), size)


def _parse(name: str, value: object, option: str) -> int | float | str:
    if name in ("memory", "swap"):
        size = parse_size(value, option=option)
        if size < _SMALLEST_MEMORY and (size or name == "memory"):
            hint = f"did you mean {value}M?" if str(value).isdigit() and size else "give at least 1M"
            raise BerthError(f"{option}: {value} is only {size} bytes; {hint}")
        return size
    if name == "cpus":
        if not re.fullmatch(r"[0-9]{0,6}\.?[0-9]{1,20}", str(value)) or float(str(value)) < 0.01:
            raise BerthError(f"{option} must be a number of CPUs, 0.01 or more, not {value!r}")
        return float(str(value))
    if name == "cpuset":
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value).replace(" ", "")
        if not cpus_of(text):
            raise BerthError(f"{option} must list CPUs, such as 0-3,8, not {value!r}")
        return text
    return whole_number(value, option=option, lowest=1, highest=10000 if name == "cpu_weight" else 4194304)
