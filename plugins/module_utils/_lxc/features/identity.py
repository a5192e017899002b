"""What makes a container one particular container: its name, its directory, its storage and its history."""

from __future__ import annotations

from typing import Any, Mapping

from ..errors import ContainerError
from ..model import NEVER, WITH_IDENTITY, WITH_STATE, Carried, Copying, How
from ..relocation import renamed
from ..storage.kinds import storage_of
from .base import Feature


class Identity(Feature[None]):
    options = {}
    carried_fields = {
        "created": WITH_STATE,
        "cloned_from": WITH_IDENTITY,
        "unknown": WITH_IDENTITY,
        "phase": NEVER,
        "storage": NEVER,
        "stale_instance": NEVER,
        "loaded_config": NEVER,
    }
    carried_keys = {
        r"lxc\.rootfs\.(path|managed)": NEVER,
        r"lxc\.rootfs\.options": set(How) - {How.REVERT},
        r"lxc\.(log\.file|console\.logfile|cgroup\.dir\.(container|monitor).*)": WITH_IDENTITY,
    }

    def parse(self, options: Mapping[str, Any]) -> None:
        return None

    def carry(self, carried: Carried, copying: Copying) -> Carried:
        """Points the paths in the source's directory at the copy's directory, and sets the host name."""
        location, current = copying.destination.location, copying.destination.config
        if copying.how is How.REVERT and current:
            then, now = storage_of(copying.config), storage_of(current)
            if then.with_layer(now.layer).text != now.text:
                raise ContainerError(
                    f"the snapshot is of the storage {then.text}, whose lower layers {now.text} does not have"
                )
        config = renamed(carried.config, copying.directory, location.directory)
        if copying.how not in WITH_IDENTITY:
            config = config.assign("lxc.uts.name", [location.name])
        return carried._replace(config=config)


IDENTITY = Identity()
