"""What the host must have before a container can be made, and the config that it starts from."""

from __future__ import annotations

import os
import re
from typing import Collection

from ..._formats.lxc_config import LxcConfig
from ..._formats.lxc_legacy import is_legacy
from ..._host.commands import which
from ..._host.errors import BerthError
from ..._host.files import list_directory
from ..observe.containers import observe_one
from ..observe.host import Host
from ..observe.neighbours import owner_of
from ..options.wanted import Wanted
from ..record import READY, ContainerError, Record

_STORE_TOOLS = {"lvm": "lvcreate", "btrfs": "btrfs", "zfs": "zfs"}
# What belongs to one container only. A clone that kept it would collide with its source.
_NOT_INHERITED = re.compile(
    r"lxc\.(net\.\d+\.(hwaddr|veth\.pair|ipv[46]\.(address|gateway))|start\.auto|ephemeral|rootfs\.managed"
    r"|log\.file|console\.logfile|cgroup\.dir\.(container|monitor).*)"
)


def missing_for_creation(wanted: Wanted, host: Host, *, pending: Collection[str], redone: Record | None) -> list[str]:
    """Raises for what no role could provide. `redone` is the record of a half-made container that goes first."""
    source = wanted.source
    if not (source.template or source.image or source.clone_from):
        raise BerthError("it does not exist, and the task gives no template, image or clone_from to make it from")
    own_storage = redone.storage if redone else ""
    if source.volume and os.path.exists(source.volume) and source.volume != own_storage:
        raise BerthError(f"the logical volume {source.volume} exists already; choose another lv_name")
    if wanted.ephemeral and os.path.exists(source.directory) and source.directory != own_storage:
        raise BerthError(f"an ephemeral container would delete {source.directory}, which was there before it")
    owner = owner_of(source.directory, wanted.location, host) if source.directory else None
    if owner:
        raise BerthError(f"directory {source.directory} overlaps the storage of the container {owner.name}")
    if source.unprivileged is False and host.uid:
        raise BerthError("an ordinary user's containers are always unprivileged; run as root for a privileged one")

    missing = [_missing_template(source.template, host)] if source.template else []
    for path in (source.image, source.base_config):
        missing += [f"the file {path} does not exist on the host"] * bool(path and not os.path.isfile(path))
    if source.clone_from and wanted.location.sibling(source.clone_from).key not in pending:
        missing.append(_missing_original(wanted, host))
    original = (
        host.read_config(wanted.location.sibling(source.clone_from).file("config")) if source.clone_from else None
    )
    if original and original.get("lxc.rootfs.path") and source.clone_from not in original.get("lxc.rootfs.path"):
        raise BerthError(f"LXC cannot clone {source.clone_from}: the path of its rootfs does not hold its name")
    tool = _STORE_TOOLS.get(source.store, "rsync" if source.clone_from and not source.snapshot else "")
    missing += [f"the program {tool} is not installed, and LXC needs it for this"] * bool(tool and not which(tool))
    if (
        (source.unprivileged or host.uid)
        and not base_config(wanted, host).values("lxc.idmap")
        and not source.clone_from
    ):
        missing.append(
            "this user has no range of 65536 ids in /etc/subuid and /etc/subgid; the role lxc_host adds one for root "
            "and for lxc_host_unprivileged_users"
        )
    if host.uid and host.cgroups.unified and not host.has_systemd:
        missing.append("this user has no systemd session to get a cgroup from; run: loginctl enable-linger USER")
    return list(filter(None, missing))


def base_config(wanted: Wanted, host: Host) -> LxcConfig:
    """What lxc-create or lxc-copy is given."""
    source = wanted.source
    if source.clone_from:
        original = host.read_config(wanted.location.sibling(source.clone_from).file("config")) or host.default_config
        return original.without(lambda line: _NOT_INHERITED.fullmatch(line.key))
    config = (host.read_config(source.base_config) if source.base_config else None) or host.default_config
    if any(is_legacy(line.key) for line in config.lines):
        raise BerthError(
            f"{source.base_config or 'default.conf'} has keys of LXC 2; translate it with lxc-update-config"
        )
    if source.unprivileged is False:
        return config.replace("lxc.idmap", ())
    if (source.unprivileged or host.uid) and not config.values("lxc.idmap"):
        return config.add("lxc.idmap", host.id_map)
    return config


def _missing_template(template: str, host: Host) -> str:
    folder = os.path.join(host.shared_directory, "templates")
    if template == "none" or os.access(template if template.startswith("/") else f"{folder}/lxc-{template}", os.X_OK):
        return ""
    known = [name[4:] for name in list_directory(folder) if name.startswith("lxc-")]
    return f"the template {template!r} does not exist; this host has: {', '.join(known) or 'none'}"


def _missing_original(wanted: Wanted, host: Host) -> str:
    original = observe_one(wanted.location.sibling(wanted.source.clone_from), host)
    name = original.location.name
    if original.config is None:
        return f"clone_from: there is no container {name!r} in {wanted.location.lxc_path}"
    if original.up or original.coming_back:
        raise ContainerError(f"clone_from: {name} is running, and a copy of it would not be consistent; stop it first")
    if original.record.phase != READY or "partial" in original.files or not original.config.get("lxc.rootfs.path"):
        raise ContainerError(f"clone_from: {name} is half made, or its config has no lxc.rootfs.path")
    if wanted.source.unprivileged not in (None, bool(original.config.values("lxc.idmap"))):
        raise BerthError(f"a clone is privileged or not as its source is; unprivileged differs from {name}")
    return ""
