"""The `ephemeral` option: a container that LXC deletes when it stops."""

from __future__ import annotations

from typing import Any, Mapping, Optional

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..model import Actual, Facts, Settings, Wanted
from .base import Feature


def is_ephemeral(config: LxcConfig) -> bool:
    return config.get("lxc.ephemeral") == "1"


class Ephemeral(Feature[Optional[bool]]):
    options = {"ephemeral": {"type": "bool"}}

    def parse(self, options: Mapping[str, Any]) -> bool | None:
        return options.get("ephemeral")

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        ephemeral, config = self.wanted(wanted), settings.config
        if actual.new and ephemeral:
            return settings.with_config(config.assign("lxc.ephemeral", ["1"]))
        if ephemeral is not None and ephemeral != is_ephemeral(config):
            return settings.with_warnings(
                "ephemeral counts only at creation, and this container exists; it stays as it is"
            )
        return settings

    def check_settings(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> None:
        ephemeral = is_ephemeral(settings.config)
        if actual.up and actual.config and ephemeral != is_ephemeral(actual.config):
            raise BerthError(
                "lxc.ephemeral cannot change while it runs: LXC goes by the value that it was started with"
            )
        if ephemeral and (settings.record.protected or settings.unit.text):
            raise BerthError("an ephemeral container is deleted when it stops, so it cannot be protected or restarted")


EPHEMERAL = Ephemeral()
