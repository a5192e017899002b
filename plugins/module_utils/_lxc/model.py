"""The inputs of a plan: what the task wants, the container's current state, and the facts about the host."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, Mapping, NamedTuple

from .._formats.lxc_config import LxcConfig
from .._host.usage import Layers
from .location import Instance, Location
from .record import READY, Record
from .units import Unit, UnitState

if TYPE_CHECKING:
    from .repository import Repository

ABSENT, STOPPED, RUNNING, FROZEN = "absent", "stopped", "running", "frozen"
SNAPSHOTS_DIRECTORY = "berth-snapshots"  # in the container's own
CONVERSION_DIRECTORY = "berth-convert"  # there too, until a conversion has ended


class How(Enum):
    """The ways in which a container is copied."""

    CLONE = "clone"  # of a container or of its snapshot
    RESTORE = "restore"  # of a backup or an archive, under the original name
    RESTORE_AS = "restore under another name"
    REVERT = "restore of a snapshot"  # over the container itself
    MOVE = "move"


# The copies that get a setting from their source. In any other copy, the setting is the destination's own: the
# default for a new container, and today's value when a snapshot is restored.
WITH_STATE = frozenset(How) - {How.CLONE}  # it describes the container's files, but a clone starts afresh
WITH_IDENTITY = WITH_STATE - {How.RESTORE_AS}  # only one container may have it
NOT_REVERTED = WITH_IDENTITY - {How.REVERT}  # the same, but a snapshot does not take it back in time
NEVER: frozenset[How] = frozenset()


class StorageRequest(NamedTuple):
    """The storage that a new container is to get."""

    kind: str = ""  # LXC's choice if empty
    directory: str = ""
    size: str = ""  # only if the task gives one
    file_system: str = ""  # ext4 if empty
    volume_group: str = ""  # lxc if empty
    volume_name: str = ""
    thin_pool: str = ""
    zfs_root: str = ""


class Source(NamedTuple):
    """What a new container is created from."""

    template: str = ""
    template_options: tuple[str, ...] = ()
    image: str = ""
    clone_from: str = ""
    clone_snapshot: str = ""  # a snapshot of `clone_from`, to copy instead of the container
    restore_from: str = ""  # a path; or the place of `repository`, or the address of a backup there
    repository: Repository | None = None
    snapshot: bool = False
    snapshot_option: str = "snapshot"  # its name in the task
    base_config: str = ""  # a path; LXC's default.conf if empty
    storage: StorageRequest = StorageRequest()
    unprivileged: bool | None = None
    idmap: str = ""  # shared or isolated, if the task says
    log_level: str = ""  # no log if empty
    timeout: float = 1800
    unused: tuple[str, ...] = ()  # warnings about options that have no effect on such a container

    @property
    def is_copy(self) -> bool:
        return bool(self.clone_from or self.restore_from)

    @property
    def full_copy_fix(self) -> str:
        """What to change in a task whose snapshot or overlay is refused."""
        is_overlay = self.storage.kind == "overlay"
        return "use another backing_store" if is_overlay else f"omit {self.snapshot_option} for a full copy"

    @property
    def is_saved(self) -> bool:
        """Whether the source is a backup, an archive or a snapshot."""
        return bool(self.restore_from or self.clone_snapshot)

    @property
    def _repository_files(self) -> tuple[str, ...]:
        return (self.repository.directory, self.repository.password_file) if self.repository else ()

    @property
    def files(self) -> list[str]:
        """The paths on the host that the creation reads."""
        named = (
            self.image,
            self.base_config,
            self.restore_from,
            self.template,
            *self._repository_files,
            *self.template_options,
        )
        return [path for path in named if path.startswith("/")]


class WaitFor(NamedTuple):
    address: str | None = None  # "ipv4", "ipv6" or "" for none; None leaves it to the default
    port: int = 0
    command: str = ""
    timeout: float = 120


@dataclass(frozen=True)
class Wanted:
    """One container's options, merged and checked."""

    location: Location
    features: Mapping[str, Any]  # what each feature parsed from its options; see `Feature.wanted`
    state: str = "started"
    source: Source = Source()  # noqa: RUF009  # a tuple
    names_state: bool = True
    migrate_config: bool = False
    defer_restart: bool = False
    stop_timeout: float = 60
    wait_for: WaitFor = WaitFor()  # noqa: RUF009
    command: str = ""
    command_timeout: float = 1800
    archive: str = ""  # the file to write
    clone: Wanted | None = None  # the copy that clone_name asks for
    warnings: tuple[str, ...] = ()  # about the options themselves
    inherited: frozenset[str] = frozenset()  # the options that the task gives to all its `containers`

    @property
    def name(self) -> str:
        return self.location.name


class Conflict(NamedTuple):
    """A container or process that runs on storage which a stopped container shares."""

    who: str
    container: Location | None
    clash: str  # how the two share the storage; see `Layers.clash`
    is_itself: bool = False  # the same container, started under another path or before its directory moved


@dataclass(frozen=True)
class Actual:
    """One container as it was observed."""

    location: Location
    config: LxcConfig | None = None
    record: Record = field(default_factory=Record)
    state: str = ABSENT
    instance: Instance | None = None
    interfaces: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    files: frozenset[str] = frozenset()  # the file names in the container's directory
    unit: Unit = Unit()  # noqa: RUF009  # a tuple
    unit_state: UnitState = UnitState()  # noqa: RUF009
    live_limits: Mapping[str, str] = field(default_factory=dict)
    started_with: LxcConfig | None = None  # its config at the start, if a change since then waits for a restart
    layers: Layers = Layers()  # noqa: RUF009  # like `conflicts`, read only while the container is stopped
    conflicts: tuple[Conflict, ...] = ()

    @property
    def up(self) -> bool:
        return self.state in (RUNNING, FROZEN)

    @property
    def new(self) -> bool:
        """Whether the container's first setup has not finished yet."""
        return self.record.phase != READY

    @property
    def restart_pending(self) -> bool:
        """Whether the container is stopped, and its unit is about to start it again."""
        return not self.up and self.unit_state.busy

    @property
    def lasting_state(self) -> str:
        """The state to go back to after a stop for some work."""
        return RUNNING if self.restart_pending else self.state

    @property
    def restart_due(self) -> bool:
        """Whether a change waits for a restart."""
        return self.started_with is not None

    @property
    def gave_up(self) -> bool:
        return not self.up and self.record.policy.name != "never" and self.unit_state.active == "failed"

    def describe(self) -> dict[str, Any]:
        """The keys that both modules return for a container."""
        return {
            "name": self.location.name,
            "lxc_path": self.location.lxc_path,
            "state": self.state,
            "init_pid": (self.instance.init if self.instance else 0) or -1,
            "interfaces": list(self.interfaces),
            "ips": list(self.addresses),
            "restart_required": self.restart_due,
        }


class HostFile(NamedTuple):
    """An include or a hook that a backup holds from outside its container's directory."""

    path: str
    text: str
    mode: int
    uid: int
    gid: int


class Saved(NamedTuple):
    """What a new container is copied from: a backup, an archive, a snapshot or a stopped container."""

    path: str
    directory: str  # the container's directory at that time
    config: LxcConfig
    record: Record | None  # an archive has none
    autostart: bool = False
    files: tuple[str, ...] = ()  # the names in that directory
    mounts: tuple[str, ...] = ()  # the sources that it holds
    members: Mapping[str, str] = {}  # each source -> where a backup has its files, if it says; "" for nowhere
    rootfs: str = ""  # unless it is in a tarball
    below: tuple[str, ...] = ()  # the disks that the host has mounted in a container's rootfs, as relative paths
    host_files: tuple[HostFile, ...] = ()  # those that this host lacks
    warnings: tuple[str, ...] = ()
    repository: Repository | None = None  # if `path` is the address of a backup there

    @property
    def is_live(self) -> bool:
        """Whether it is a container, and not something that was saved of a container."""
        return self.path == self.directory


class Copying(NamedTuple):
    """One copy of a container, as `Feature.carry` sees it."""

    how: How
    directory: str  # the source's
    config: LxcConfig  # the source's
    record: Record | None  # the source's; an archive has none
    destination: Actual  # before the copy; of a new container, only what is already decided
    wanted: Wanted | None = None  # if a task creates the copy


class Carried(NamedTuple):
    """What a copy starts with."""

    config: LxcConfig
    record: Record
    options: Mapping[str, Any] = {}  # their effect depends on the host, so the target of a move applies them again
    warnings: tuple[str, ...] = ()

    def with_options(self, **options: Any) -> Carried:
        return self._replace(options={**self.options, **options})


class Refill(NamedTuple):
    """The source of a new container's mount, and where its files come from."""

    source: str
    number: int | None  # of mounts/N/ in the backup or the snapshot; None for the original's own source
    path: str  # relative to mounts/N/, or the original's source
    below: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    """The planned contents of a container's config, unit and record."""

    config: LxcConfig
    unit: Unit
    record: Record
    warnings: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # on the host; a role may provide them before a real run gets here

    def with_config(self, config: LxcConfig) -> Settings:
        return self if config is self.config else replace(self, config=config)

    def with_record(self, **fields: Any) -> Settings:
        return replace(self, record=replace(self.record, **fields))

    def with_warnings(self, *warnings: str) -> Settings:
        return replace(self, warnings=(*self.warnings, *warnings)) if warnings else self

    def with_missing(self, *missing: str) -> Settings:
        return replace(self, missing=(*self.missing, *missing)) if missing else self
