"""Deletes a container, or what is left of one whose creation was cut short."""

from __future__ import annotations

import os
from contextlib import suppress

from ..._host.commands import output_of, run
from ..._host.files import list_directory, remove, write_atomically
from ..._host.mounts import mount_points
from ..._host.paths import is_within
from ..._host.waiting import wait_until
from ..cli import lxc, parse_error
from ..location import Location
from ..observe.containers import Actual, dependents_of, observe_one
from ..observe.host import Host
from ..observe.instances import find_instance
from ..plan.removal import spared_storage
from ..record import FILE, ContainerError, Record
from ..units import Unit
from .lifecycle import install_unit, stop

_TIMEOUT = 1800
_SUBVOLUME_INODE = 256


def destroy(location: Location, host: Host, *, lock: int) -> None:
    """For a container that check_removable has passed."""
    actual = observe_one(location, host)
    if actual.unit_state.busy:  # its config is gone, or it came back after the plan
        stop(location, host, timeout=0)
    install_unit(location, actual.unit, Unit())
    if actual.config is not None:
        _destroy_storage(actual, lock)
        _remove_folder(actual, host)
    elif actual.files <= {FILE}:
        _remove_folder(actual, host)


def discard(location: Location, record: Record, host: Host, *, lock: int) -> None:
    """For a container whose record proves that its creation never ended."""
    # The shell that gives a clone its identity outlives a killed run for a moment.
    if not wait_until(lambda: find_instance(location) is None, timeout=30):
        raise ContainerError("its creation never ended, yet someone has started it; stop it to have it made anew")
    if record.storage.startswith("/dev/") and os.path.exists(record.storage):
        _remove_volume(record.storage)
    config = host.read_config(location.file("config"))
    if config and config.get("lxc.rootfs.path") and not parse_error(config):
        with suppress(ContainerError):  # the storage may be only partly there
            _destroy_storage(Actual(location, config, record), lock)
    if os.path.isdir(record.storage):
        _remove_tree(record.storage, host)
    _remove_folder(Actual(location, config, record), host)


def _destroy_storage(actual: Actual, lock: int) -> None:
    location, config = actual.location, actual.config
    if config is None or not config.get("lxc.rootfs.path"):
        return
    # lxc-destroy leaves an ephemeral container to a monitor that no longer runs.
    safe = config.replace("lxc.ephemeral", ())
    if spared_storage(actual, config):
        safe = safe.assign("lxc.rootfs.managed", ["0"])
    if safe.lines != config.lines:
        write_atomically(location.file("config"), safe.text)
    if not dependents_of(location):  # a clone that was deleted by other means stays on LXC's list
        remove(location.file("lxc_snapshots"))
    lxc("lxc-destroy", location, timeout=_TIMEOUT, keep_open=[lock])


def _remove_folder(actual: Actual, host: Host) -> None:
    """LXC leaves the folder of an unmanaged or half-made container. The record goes last, as it is the proof."""
    location = actual.location
    rootfs = actual.config.get("lxc.rootfs.path") if actual.config else ""
    if (
        actual.config
        and actual.config.get("lxc.rootfs.managed") == "0"
        and location.contains(rootfs.rpartition(":")[2])
    ):
        remove(location.file("config"))
        remove(location.file(FILE))
        return
    for name in sorted(list_directory(location.directory), key=lambda name: (name == FILE, name == "config")):
        _remove_tree(location.file(name), host)
    with suppress(FileNotFoundError):
        (os.unlink if os.path.islink(location.directory) else os.rmdir)(location.directory)


def _remove_tree(path: str, host: Host) -> None:
    if os.path.islink(path) or not os.path.isdir(path):
        remove(path)
        return
    for point in mount_points(os.getpid()):
        if is_within(point, os.path.realpath(path)):
            raise ContainerError(f"something is mounted on {point}; unmount it, so that {path} can be deleted")
    if os.stat(path).st_ino == _SUBVOLUME_INODE and os.stat(path).st_dev != os.stat(os.path.dirname(path)).st_dev:
        output_of(["btrfs", "subvolume", "delete", path], timeout=_TIMEOUT)
    else:
        output_of([*as_owner_of_ids(host), "rm", "-rf", "--one-file-system", "--", path], timeout=_TIMEOUT)


def _remove_volume(volume: str) -> None:
    # The killed template's mount of it takes a moment to go.
    if not wait_until(lambda: run(["lvremove", "--force", volume]).rc == 0, timeout=30):
        output_of(["lvremove", "--force", volume])


def as_owner_of_ids(host: Host) -> list[str]:
    """Words that give an ordinary user's command power over its subordinate ids, each under its own number."""
    if not host.uid:
        return []
    maps = [f"u:0:{host.uid}:1", f"g:0:{os.getegid()}:1"]
    maps += [f"{kind}:{first}:{first}:{length}" for kind, _zero, first, length in map(str.split, host.id_map)]
    return ["lxc-usernsexec", *(word for mapping in maps for word in ("-m", mapping)), "--"]
