"""Plans the making of a container: what the host must have for it, and the config that it starts from."""

from __future__ import annotations

import re
from os.path import basename, dirname
from typing import Collection, Iterator

from ..._formats.lxc_config import LxcConfig
from ..._formats.lxc_legacy import is_legacy
from ..._host.errors import BerthError
from ..._host.usage import SAME
from ..errors import ContainerError
from ..features.ephemeral import EPHEMERAL
from ..features.raw_config import RAW_CONFIG, with_edits
from ..hold import hold_of
from ..host_facts import HostFacts
from ..location import Location
from ..model import Actual, CreationFacts, Source, Wanted
from ..mount_entries import KEY, MountEntry, with_target
from ..record import CREATING, Record
from ..steps import Create
from ..storage.kinds import kind_named
from .restore import is_same_machine, saved_config, saved_record, with_mount_places
from .sharing import refuse_rivals

# What belongs to one container only. A clone that kept it would collide with its source.
_NOT_INHERITED = re.compile(
    r"lxc\.(net\.\d+\.(hwaddr|veth\.pair|ipv[46]\.(address|gateway))|start\.auto|ephemeral|rootfs\.managed"
    r"|log\.file|console\.logfile|cgroup\.dir\.(container|monitor).*)"
)


def plan_creation(
    wanted: Wanted, actual: Actual, facts: CreationFacts, host: HostFacts, pending: Collection[str]
) -> tuple[Create, list[str]]:
    """The step, and what the host lacks for it. Raises for what no role could provide."""
    source, directory = wanted.source, wanted.source.storage.directory
    if not (source.template or source.image or source.clone_from or source.restore_from):
        raise BerthError("it does not exist, and the task gives no template, image or clone_from to make it from")
    volume = "" if facts.original else kind_named(source.storage.kind).new_volume(source.storage)
    # The storage of a half-made container goes before this step.
    existing = facts.existing - {actual.record.storage} if actual.record.phase == CREATING else facts.existing
    if volume in existing:
        raise BerthError(f"the logical volume {volume} exists already; choose another lv_name")
    if EPHEMERAL.wanted(wanted) and directory in existing:
        raise BerthError(f"an ephemeral container would delete {directory}, which was there before it")
    if facts.directory_owner:
        raise BerthError(f"directory {directory} overlaps the storage of the container {facts.directory_owner}")
    if facts.directory_is_rootfs and directory in existing and source.template != "none":
        raise BerthError(
            f"directory {directory} holds a system already (it has etc/passwd), which would be overwritten; "
            "name an empty one, or run that system as it is with template: none"
        )
    if source.restore_from and directory in existing:
        raise BerthError(f"directory {directory} exists, and a restore writes only to a new one; move it away")
    if (source.restore_from or source.clone_snapshot) and host.uid:
        raise BerthError("a container is made from a backup or a snapshot by root alone")
    if source.unprivileged is False and host.uid:
        raise BerthError("an ordinary user's containers are always unprivileged; run as root for a privileged one")
    missing = [*_missing_files(source, facts), *facts.lacking]
    if facts.original:
        missing += _check_original(source, facts.original, pending)
    base = _base_config(wanted, facts, host)
    missing += _missing_on_host(source, base, facts, host)
    staging = f"{directory}/.berth-{wanted.name}" if directory in existing else ""
    record = Record(created=True, phase=CREATING, storage=volume or staging or directory, cloned_from=source.clone_from)
    final = saved_record(wanted, facts.saved, record.storage) if facts.saved else None
    saved = with_mount_places(wanted, facts.saved, base) if facts.saved else None
    return Create(source, base, record, staging, saved, final), missing


def _base_config(wanted: Wanted, facts: CreationFacts, host: HostFacts) -> LxcConfig:
    """The files get their owners at creation, so the task's id map is in it from the start."""
    source, id_map = wanted.source, {k: edit for k, edit in RAW_CONFIG.wanted(wanted).items() if k == "lxc.idmap"}
    if facts.saved:
        saved, above = facts.saved, dirname(facts.saved.folder)
        config = _relative_mounts(saved.config, Location(basename(saved.folder), above, above))
        config = saved_config(wanted, saved, config if is_same_machine(wanted, saved) else _for_another(config))
        if with_edits(config, id_map).values("lxc.idmap") != config.values("lxc.idmap"):
            raise BerthError("its files keep their owners, so container_config cannot give it another lxc.idmap")
        return config
    if facts.original:
        config = _inherited(facts.original.config or facts.default_config, facts.original.location)
        if facts.original.config and with_edits(config, id_map).values("lxc.idmap") != config.values("lxc.idmap"):
            raise BerthError("a clone's files keep their owners, so container_config cannot give it another lxc.idmap")
        return config
    config = facts.given_config or facts.default_config
    if any(is_legacy(line.key) for line in config.lines):
        raise BerthError(
            f"{source.base_config or 'default.conf'} has keys of LXC 2; translate it with lxc-update-config"
        )
    if id_map:
        config = with_edits(config, id_map)
        if source.unprivileged not in (None, bool(config.values("lxc.idmap"))):
            raise BerthError("unprivileged and the lxc.idmap of container_config contradict each other; keep one")
    if source.unprivileged is False:
        return config.replace("lxc.idmap", ())
    if (source.unprivileged or host.uid) and not config.values("lxc.idmap"):
        return config.add("lxc.idmap", host.id_map)
    return config


def _inherited(config: LxcConfig, source: Location) -> LxcConfig:
    """The source's config, without what would collide with it or still point into it."""
    return _relative_mounts(_for_another(config), source)


def _for_another(config: LxcConfig) -> LxcConfig:
    return config.without(lambda line: _NOT_INHERITED.fullmatch(line.key))


def _relative_mounts(config: LxcConfig, source: Location) -> LxcConfig:
    lines = []
    for line in config.lines:
        mount = MountEntry.parse(line.value if line.key == KEY else "")
        inside = mount.target.startswith("/") and mount.inside(config, source)
        lines.append(line.changed(KEY, with_target(line.value, inside)) if inside else line)
    return config.with_lines(lines)


def _missing_files(source: Source, facts: CreationFacts) -> Iterator[str]:
    if source.template not in ("", "none", *facts.templates):
        yield f"the template {source.template!r} does not exist; this host has: {', '.join(facts.templates) or 'none'}"
    for path in (source.image, source.base_config):
        if path and path not in facts.existing:
            yield f"the file {path} does not exist on the host"


def _check_original(source: Source, original: Actual, pending: Collection[str]) -> list[str]:
    """Raises if the container cannot be cloned. Returns that it is missing, if so."""
    name, config = original.location.name, original.config
    rootfs = config.get("lxc.rootfs.path") if config else ""
    if original.location.key not in pending:
        refuse_rivals(rival for rival in original.rivals if rival.clash == SAME)
        if config is None:
            return [f"clone_from: there is no container {name!r} in {original.location.lxc_path}"]
        if original.up or original.restart_pending:
            raise ContainerError(
                f"clone_from: {name} is running, and a copy of it would not be consistent; stop it first"
            )
        if hold_of(config):
            raise ContainerError(f"clone_from: {name} is held: {hold_of(config)}")
        if original.new or "partial" in original.files or not rootfs:
            raise ContainerError(f"clone_from: {name} is half made, or its config has no lxc.rootfs.path")
    if config and not original.new and source.unprivileged not in (None, bool(config.values("lxc.idmap"))):
        raise BerthError(f"a clone is privileged or not as its source is; unprivileged differs from {name}")
    if rootfs and name not in rootfs:
        raise BerthError(f"LXC cannot clone {name}: the path of its rootfs does not hold its name")
    return []


def _missing_on_host(source: Source, base: LxcConfig, facts: CreationFacts, host: HostFacts) -> Iterator[str]:
    tool = kind_named(source.storage.kind).tool or ("rsync" if source.clone_from and not source.snapshot else "")
    if tool and tool not in facts.programs:
        yield f"the program {tool} is not installed, and LXC needs it for this"
    if (source.unprivileged or host.uid) and not base.values("lxc.idmap") and not source.clone_from:
        yield (
            "this user has no range of 65536 ids in /etc/subuid and /etc/subgid; the role lxc_host adds one for root "
            "and for lxc_host_unprivileged_users"
        )
    if host.uid and host.cgroups.unified and not host.has_systemd:
        yield "this user has no systemd session to get a cgroup from; run: loginctl enable-linger USER"
