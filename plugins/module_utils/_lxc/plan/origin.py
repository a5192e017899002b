"""Warns where the options that apply only at creation do not have the expected effect."""

from __future__ import annotations

import posixpath
import re
from typing import Iterator

from ..._formats.lxc_config import LxcConfig
from ..features.mounts import MOUNTS
from ..model import Actual, Saved, Wanted
from ..mount_entries import all_mounts
from ..storage.kinds import storage_of

_TEMPLATE = re.compile(r"^# Template used to create this container: (.+?)\s*$", re.MULTILINE)


def creation_warnings(wanted: Wanted, base: LxcConfig, saved: Saved | None) -> Iterator[str]:
    source = wanted.source
    yield from source.unused
    for path in saved.mounts_left_out if saved else ():
        yield f"the backup does not contain the mount source {path}, so the files on this host are used unchanged"
    original = source.clone_from or (posixpath.basename(saved.directory) if saved else wanted.name)
    for mount in all_mounts(base) if original != wanted.name else ():
        inside = mount.inside(base, wanted.location)
        private = not mount.source.startswith(("/dev/", "/sys/", "/proc/")) and mount.source.startswith("/")
        if mount.is_bind and private and "ro" not in mount.options and inside not in MOUNTS.wanted(wanted):
            yield (
                f"the container shares the writable mount of {mount.source} with {original}; name "
                f"{inside or mount.target} in mounts to keep, replace or remove the mount"
            )


def source_differences(wanted: Wanted, actual: Actual) -> Iterator[str]:
    """The known differences between an existing container and the container that the task would create."""
    source, config = wanted.source, actual.config
    if config is None or actual.new:
        return
    storage, created_by = storage_of(config), _TEMPLATE.search(config.text) if source.template else None
    differences = []
    if created_by and _template_name(created_by.group(1)) != _template_name(source.template):
        differences.append(("template", f"was created by {_template_name(created_by.group(1))}"))
    if source.storage.kind and storage.names and source.storage.kind not in storage.names and not source.snapshot:
        differences.append(("backing_store", f"is on {storage.names[0]}"))
    if source.storage.directory not in ("", posixpath.normpath(storage.path or "/")):
        differences.append(("directory", f"has its rootfs in {storage.path}"))
    if source.unprivileged not in (None, bool(config.values("lxc.idmap"))):
        differences.append(("unprivileged", f"is {'privileged' if source.unprivileged else 'unprivileged'}"))
    for option, fact in differences:
        yield f"{option} applies only at creation, and this container {fact}; the container is unchanged"


def _template_name(template: str) -> str:
    name = re.sub("^lxc-", "", posixpath.basename(template))
    return "an image" if name == "berth-template" else name
