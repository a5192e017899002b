"""What the collection remembers of a container: berth.json, beside its config and outside its rootfs."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace

from .._host.errors import BerthError
from .._host.files import read_text, write_atomically
from .location import Location

FORMAT = 1
FILE = "berth.json"
CREATING, CONFIGURING, READY = "creating", "configuring", "ready"


class ContainerError(BerthError):
    """A fault of one container, not of the task's input: the other containers go on."""


@dataclass(frozen=True)
class Policy:
    name: str = "never"
    retries: int = 5
    window: float = 600
    delay: float = 1
    stop_timeout: float = 60


@dataclass(frozen=True)
class Record:
    created: bool = False  # by this collection
    phase: str = READY
    storage: str = ""  # outside the container's folder and made for it: a directory or a logical volume
    bootstrap: str = ""  # the digest of the bootstrap that succeeded
    protected: bool = False
    policy: Policy = Policy()
    guest_network: str = ""  # the static addresses that the guest was set up for
    # While a restart is due: the running instance, and the config that it was started with.
    stale_instance: str = ""
    loaded_config: str = ""

    def restarted(self) -> Record:
        return replace(self, stale_instance="", loaded_config="")


_USUAL = Record()


def read_record(location: Location) -> Record:
    path = location.file(FILE)
    text = read_text(path)
    if text is None:
        return Record()
    try:
        fields = json.loads(text)
        version = fields.pop("format")
        if version != FORMAT:
            raise ContainerError(
                f"{path} has format {version}, and this release reads {FORMAT}; upgrade the collection"
            )
        record = Record(**{**fields, "policy": Policy(**fields.get("policy", {}))})
        _check_kinds(record, _USUAL)
        if record.phase not in (CREATING, CONFIGURING, READY):
            raise ValueError(f"there is no phase {record.phase!r}")
        return record
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ContainerError(
            f"{path} is damaged ({error}); restore it, or remove it to treat the container as made by someone else"
        ) from None


def _check_kinds(found: Record | Policy, usual: Record | Policy) -> None:
    for key, default in vars(usual).items():
        value = getattr(found, key)
        if isinstance(default, Policy):
            _check_kinds(value, default)
        elif not isinstance(value, {int: (int, float)}.get(type(default), type(default))):
            raise ValueError(f"{key} cannot be {value!r}")


def write_record(location: Location, record: Record) -> None:
    text = json.dumps({"format": FORMAT, **asdict(record)}, indent=2) + "\n"
    write_atomically(location.file(FILE), text, mode=0o600)
