"""What makes a container one particular container: its name, its directory, its storage and its history."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import is_within, real_path
from ..errors import ContainerError
from ..host_facts import HostFacts
from ..model import NEVER, NOT_REVERTED, WITH_IDENTITY, WITH_STATE, Actual, Carried, Copying, How, Wanted
from ..relocation import renamed
from ..storage.kinds import storage_of
from ..storage.overlay import Overlay
from .base import Claim, ClaimKind, Feature, Part, own_settings


class DirectoryClaims(ClaimKind[str]):
    """The rootfs directories of new containers. plan/creation.py checks them against the storage that exists."""

    noun = "directory"

    def overlaps(self, one: str, other: str) -> bool:
        return is_within(one, other) or is_within(other, one)

    def lock_name(self, value: str) -> str:
        return real_path(value)


DIRECTORY = DirectoryClaims()


class Identity(Feature[None]):
    options = {}
    carried_fields = {
        "created": WITH_STATE,
        "cloned_from": WITH_IDENTITY,
        "id": NOT_REVERTED,
        "ancestor": NOT_REVERTED,
        "origins": NOT_REVERTED,
        "origin_without_id": NOT_REVERTED,
        "cloned_digest": WITH_IDENTITY,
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

    def carry(self, carried: Carried, copying: Copying) -> Carried:
        """Points the paths in the source's directory at the copy's directory, and sets the host name."""
        location, current = copying.destination.location, copying.destination.config
        if copying.how is How.REVERT and current:
            then, now = storage_of(copying.config), storage_of(current)
            if then.with_layer(now.layer).text != now.text:
                raise ContainerError(
                    f"the snapshot is of the storage {then.text}, whose lower layers {now.text} does not have"
                )
        config = renamed(carried.config, copying.directory, location.directory, shares_mounts=copying.how is How.CLONE)
        if copying.how not in WITH_IDENTITY:
            config = config.assign("lxc.uts.name", [location.name])
        record = carried.record
        if copying.how is How.RESTORE:  # the original may live on where the backup was made
            record = replace(record, origins=record.origins[:-1])
        if copying.how is How.RESTORE_AS and copying.record:
            record = replace(record, ancestor=copying.record.family)
        return carried._replace(config=config, record=record)

    def claims(self, actual: Actual, wanted: Wanted | None) -> list[Claim]:
        directory = wanted.source.storage.directory if wanted and actual.new else ""
        return [Claim(DIRECTORY, directory, named=True)] if directory else []

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        """A restore or a move chooses the storage anew, so no raw key may name the storage."""
        location, storage = actual.location, storage_of(config)
        keys = ["lxc.rootfs.path", "lxc.rootfs.managed"]
        keys += ["lxc.rootfs.options"] if isinstance(storage, Overlay) else []
        keys += ["lxc.uts.name"] if config.get("lxc.uts.name") == location.name else []
        yield Part({}, own_settings(config, *keys))
        is_inside = any(is_within(storage.path, path) for path in (location.directory, location.key))
        if "dir" in storage.names and not is_inside:
            yield Part({"backing_store": "dir", "directory": storage.path})


IDENTITY = Identity()
