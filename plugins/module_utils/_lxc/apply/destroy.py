"""Deletes a container, or what is left of a container whose creation was interrupted."""

from __future__ import annotations

import os
from contextlib import suppress

from ..._host.commands import output_of, run
from ..._host.files import list_directory, read_text, remove, remove_directory, rename, write_atomically
from ..._host.paths import exists, file_id, is_directory, is_link
from ..._host.waiting import wait_until
from ..cli import lxc, parse_error, userns_prefix
from ..errors import ContainerError
from ..observe.containers import observe_one
from ..observe.digest import files_digest
from ..observe.instances import find_instance
from ..record import FILE
from ..steps import Destroy, Discard
from ..storage.copying import Copier
from ..storage.directory import SUBVOLUME_INODE
from ..storage.snapshots import snapshot_path
from ..units import Unit
from .context import Context
from .copies.kept import KeptCopy
from .copies.workspace import NAME, Workspace
from .lifecycle import install_unit, stop
from .logs import console_file
from .prepared import forget_prepared, keep_prepared, kept_names, restore_prepared

_TIMEOUT = 1800


def destroy(step: Destroy, context: Context) -> None:
    """Deletes the unit, the storage and the directory."""
    location = context.location
    actual = observe_one(location, context.host)
    if step.digest and actual.config and step.digest != files_digest(location, actual.config, context.host.facts):
        raise ContainerError(
            "the container wrote files as it shut down, which its clone lacks; remove the clone to have it cloned "
            "again, or take the clone out of the task to remove the container anyway"
        )
    context.downtime.end()
    if actual.unit_state.busy:  # its config is gone, or it came back after the plan
        stop(location, context.host, timeout=0)
    install_unit(location, actual.unit, Unit())
    _discard_old_states(step, context)
    KeptCopy(location.directory, Copier(_TIMEOUT, [context.lock])).discard()  # also where the directory stays
    _destroy_storage(step, context)
    remove(console_file(location))
    if step.scope.to_delete:
        forget_prepared(location)
        _remove_directory(step, context)


def discard(step: Discard, context: Context) -> None:
    """Deletes the storage and the directory, however little of them is there. Files from before the creation stay."""
    # The shell that gives a clone its identity outlives a killed run for a moment.
    if not wait_until(lambda: find_instance(context.location) is None, timeout=30):
        raise ContainerError(
            "the container's creation never finished, yet something has started it; stop it to have it created again"
        )
    keep_prepared(context.location, kept_names(context.location))
    if step.made_storage.startswith("/dev/") and exists(step.made_storage):
        _remove_volume(step.made_storage)
    if step.config and not parse_error(step.config):
        with suppress(ContainerError):
            _destroy_storage(step, context)
    if is_directory(step.made_storage):
        _remove_tree(step.made_storage, context)
    _remove_directory(step, context)
    restore_prepared(context.location)


def _discard_old_states(step: Destroy, context: Context) -> None:
    """A snapshot may be a volume or a subvolume, which the deletion of the directory would leave or fail on."""
    workspace = Workspace(context.location.file(NAME))
    for name in step.old_states:
        with workspace.discarded(Copier(_TIMEOUT, [context.lock])):
            rename(snapshot_path(context.location, name), workspace.path)


def _destroy_storage(step: Destroy, context: Context) -> None:
    location = context.location
    text = read_text(location.file("config"))
    if step.config is None or text is None:  # LXC has deleted an ephemeral container by now
        return
    if text != step.config.text:
        write_atomically(location.file("config"), step.config.text)
    remove(location.file("lxc_snapshots"))  # a clone that was deleted by other means stays on LXC's list
    lxc("lxc-destroy", location, timeout=_TIMEOUT, keep_open=[context.lock])


def _remove_directory(step: Destroy, context: Context) -> None:
    """Deletes what LXC leaves of an unmanaged or incomplete container. The record goes last, as it is the proof."""
    location = context.location
    names = ["config", FILE] if step.keeps_files else list_directory(location.directory)
    for name in sorted(names, key=lambda name: (name == FILE, name == "config")):
        _remove_tree(location.file(name), context)
    if not step.keeps_files:
        with suppress(FileNotFoundError):
            (remove if is_link(location.directory) else remove_directory)(location.directory)


def _remove_tree(path: str, context: Context) -> None:
    if is_link(path) or not is_directory(path):
        remove(path)
        return
    own, parent = file_id(path), file_id(os.path.dirname(path))
    if own and parent and own.inode == SUBVOLUME_INODE and own.device != parent.device:
        output_of(["btrfs", "subvolume", "delete", path], timeout=_TIMEOUT)
    else:
        output_of([*userns_prefix(context.host.facts), "rm", "-rf", "--one-file-system", "--", path], timeout=_TIMEOUT)


def _remove_volume(volume: str) -> None:
    # The killed template's mount of it takes a moment to go.
    if not wait_until(lambda: run(["lvremove", "--force", volume]).rc == 0, timeout=30):
        output_of(["lvremove", "--force", volume])
