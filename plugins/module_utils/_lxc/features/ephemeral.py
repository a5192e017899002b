"""The `ephemeral` option: a container that LXC deletes when it stops."""

from __future__ import annotations

from typing import Iterator, Optional

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.paths import is_within
from ..host_facts import HostFacts
from ..location import Location
from ..model import NOT_REVERTED, Actual, Settings, Wanted
from ..plan_facts import Facts
from ..storage.kinds import storage_of
from .base import Feature, Part, own_settings


def is_ephemeral(config: LxcConfig) -> bool:
    return config.get("lxc.ephemeral") == "1"


def _is_borrowed(settings: Settings, location: Location) -> bool:
    """Whether the rootfs may have existed before the container. LXC deletes even an unmanaged rootfs."""
    storage = storage_of(settings.config)
    inside = any(is_within(storage.owns, path) for path in (location.directory, location.key))
    return bool(storage.owns) and not inside and not storage.was_created_for(location.name, settings.record.storage)


class Ephemeral(Feature[Optional[bool]]):
    options = {"ephemeral": {"type": "bool"}}
    carried_keys = {r"lxc\.ephemeral": NOT_REVERTED}

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        ephemeral, config = self.wanted(wanted), settings.config
        if actual.new and ephemeral:
            return settings.with_config(config.assign("lxc.ephemeral", ["1"]))
        if ephemeral is not None and ephemeral != is_ephemeral(config):
            return settings.with_warnings("ephemeral applies only at creation, so this existing container is unchanged")
        return settings

    def check_settings(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> None:
        ephemeral = is_ephemeral(settings.config)
        was_ephemeral = actual.config is not None and is_ephemeral(actual.config)
        if actual.up and actual.config and ephemeral != was_ephemeral:
            raise BerthError("lxc.ephemeral cannot change while the container runs: LXC uses the value from the start")
        if ephemeral and not was_ephemeral and _is_borrowed(settings, wanted.location):
            raise BerthError(
                f"an ephemeral container would delete {storage_of(settings.config).owns} when it stops, and that "
                "storage may have existed before the container; do not set lxc.ephemeral"
            )
        if ephemeral and (settings.record.protected or settings.unit.text):
            raise BerthError("an ephemeral container is deleted when it stops, so it cannot be protected or restarted")

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        if is_ephemeral(config):
            yield Part({"ephemeral": True}, own_settings(config, "lxc.ephemeral"))


EPHEMERAL = Ephemeral()
