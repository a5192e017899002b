"""The `exclusive` option: removes the ports, mounts and devices that the entry does not name."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Optional

from ..._formats.lxc_config import Entry
from ..model import Actual, Settings, Wanted
from ..mount_entries import KEY
from ..plan_facts import Facts
from .base import Feature
from .baseline import accounted_for
from .devices import DEVICES, DeviceNode
from .mounts import MOUNTS
from .ports import PORTS


class ExclusiveFacts(NamedTuple):
    baseline: tuple[Entry, ...] = ()  # see `accounted_for`
    nodes: Mapping[str, DeviceNode | None] = {}  # of the devices that the config binds


class Exclusive(Feature[Optional[bool]]):
    options = {"exclusive": {"type": "bool"}}

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        if not self.wanted(wanted):
            return settings
        observed = self.observed(facts)
        accounted = accounted_for(settings.config, wanted, observed.baseline)
        if PORTS.wanted(wanted) is None:
            settings = settings.with_record(ports=())
        settings = MOUNTS.without_unnamed(settings, wanted, accounted)
        return settings.with_config(DEVICES.without_unnamed(settings.config, wanted, accounted, observed.nodes))

    def unmet(self, final: Settings, own: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> str:
        """Included files and the fstab are never edited."""
        if not self.wanted(wanted):
            return ""
        config = final.config
        accounted = accounted_for(config, wanted, self.observed(facts).baseline)
        for entry in (*MOUNTS.unnamed(config, wanted, accounted), *DEVICES.unnamed(config, wanted, accounted)):
            return (
                f"exclusive cannot remove the mount of {entry.source}, which {config.origin(KEY, entry.text)} sets; "
                "remove the mount there, or name that file in container_config"
            )
        return ""


EXCLUSIVE = Exclusive()
