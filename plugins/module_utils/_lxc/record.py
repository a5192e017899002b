"""What the collection remembers of a container: berth.json, beside its config and outside its rootfs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from .._host import stored
from .._host.files import read_text, write_atomically
from .errors import ContainerError
from .location import Location

FORMAT = 1  # raising it updates the installed network service: see network_service/install.py
FILE = "berth.json"
CREATING, CONFIGURING, READY = "creating", "configuring", "ready"


@dataclass(frozen=True)
class Policy:
    name: str = "never"
    retries: int = 5
    window: float = 600
    delay: float = 1
    stop_timeout: float = 60
    unknown: dict[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Record:
    created: bool = False  # by this collection
    phase: str = READY
    storage: str = ""  # outside the container's folder and made for it: a directory or a logical volume
    cloned_from: str | None = stored.optional(None)  # empty if it is no clone; None if that is not known
    bootstrap: str = ""  # the digest of the bootstrap that succeeded
    bootstrap_due: bool = stored.optional(False)  # one was asked for, and has yet to succeed
    protected: bool = False
    policy: Policy = Policy()  # it is frozen
    guest_network: str = ""  # the static addresses that the guest was set up for
    # While a restart is due: the running instance, and the config that it was started with.
    stale_instance: str = ""
    loaded_config: str = ""
    ports: tuple[str, ...] = stored.optional(())
    unknown: dict[str, Any] = field(default_factory=dict)

    def restarted(self) -> Record:
        """The record with no restart due."""
        return replace(self, stale_instance="", loaded_config="")


def read_record(location: Location) -> Record:
    """The defaults if the container has none."""
    path = location.file(FILE)
    text = read_text(path)
    return Record() if text is None else parse_record(text, path)


def parse_record(text: str, path: str) -> Record:
    try:
        record = stored.load(Record, text, path=path, newest=FORMAT)
        if record.phase not in (CREATING, CONFIGURING, READY):
            raise stored.Damaged(f"there is no phase {record.phase!r}")
    except stored.NewerFormat as error:
        raise ContainerError(str(error)) from None
    except stored.Damaged as error:
        raise ContainerError(
            f"{path} is damaged ({error}); restore it, or remove it to treat the container as made by someone else"
        ) from None
    return record


def write_record(location: Location, record: Record) -> None:
    write_atomically(location.file(FILE), stored.dump(record, version=FORMAT), mode=0o600)
