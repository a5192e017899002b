"""What every kind of storage says about itself, and can do."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ..._host.paths import exists
from ..model import StorageRequest

if TYPE_CHECKING:
    from .copying import Copier

VOLUME_LINK = "volume"  # in the directory of a snapshot: a symlink whose text names the volume with its files


class NativeSnapshot(NamedTuple):
    """A snapshot that the storage takes itself, in an instant."""

    method: str
    argv: tuple[str, ...]  # the command that takes it
    layer: Storage  # where its files then are


class Storage:
    """The value of lxc.rootfs.path. On its own it stands for a kind that this collection does not know."""

    names: tuple[str, ...] = ()  # before the colon in lxc.rootfs.path; the first is what LXC's tools are told
    tool = ""  # the program that LXC needs for it
    sized = False  # it takes fs_size and fs_type
    mounted_on_host = False  # the host keeps it mounted, and lxc-destroy unmounts it
    is_volume = False  # LXC names a new volume after the container
    has_snapshots = True  # lxc_snapshot, lxc_backup and the playbook move take it

    def __init__(self, path: str, options: str = "", below: tuple[str, ...] = ()) -> None:
        self.path = path  # what follows the kind
        self.options = options  # lxc.rootfs.options
        self.below = below  # the file systems within its directory that belong to it, as relative paths

    @property
    def text(self) -> str:
        """As lxc.rootfs.path spells it."""
        return ":".join((*self.names[:1], self.path))

    @property
    def mount_options(self) -> list[str]:
        """The arguments with which mount shows its files; none if this collection cannot mount it."""
        return []

    @property
    def directory(self) -> str:
        """Where the host sees the container's files; empty if only a mount shows them."""
        return ""

    @property
    def uses(self) -> list[str]:
        """The paths of the host without which it cannot be mounted."""
        return [part for part in self.path.split(":") if part.startswith("/")]

    @property
    def grows_in(self) -> list[str]:
        """The paths of the host whose file systems take what is written to it. A volume has room of its own."""
        return []

    @property
    def lower_layers(self) -> list[str]:
        """The directories that show through it, and that must not change while it is mounted."""
        return []

    @property
    def owns(self) -> str:
        """What lxc-destroy deletes: a path, or the name of a volume."""
        return self.path.rpartition(":")[2]

    def was_created_for(self, name: str, recorded: str) -> bool:
        """Whether storage outside the directory of this container is its own. `recorded` is `Record.storage`."""
        return self.owns == recorded or (self.is_volume and self.owns.rpartition("/")[2] == name)

    def exists(self) -> bool:
        return exists(self.path)

    def nested_volumes(self) -> list[str]:
        """The other volumes that lxc-destroy would delete with it."""
        return []

    def prepare_new(self) -> None:
        """Lets storage that LXC has just created keep all the attributes of the files that are copied to it."""

    @property
    def layer(self) -> Storage:
        """The part of it that the container writes to."""
        return self

    def with_layer(self, layer: Storage) -> Storage:
        """The rootfs that a copy of that part makes."""
        return layer

    def snapshot(self, workspace: str, copier: Copier) -> NativeSnapshot | None:
        """Prepares a snapshot that belongs to the directory `workspace`. None if the files must be copied."""
        return None

    @classmethod
    def discard(cls) -> str:
        """Shell text that deletes such a snapshot of the directory "$0", if there is one. A guardian can run it."""
        return ""

    @classmethod
    def new_volume(cls, request: StorageRequest) -> str:
        """The device that lxc-create will create, if any."""
        return ""

    @classmethod
    def create_options(cls, request: StorageRequest) -> list[str]:
        """The arguments with which lxc-create creates this kind of storage."""
        options = [f"--bdev={name}" for name in cls.names[:1]]
        if cls.sized:
            options += [f"--fstype={request.file_system or 'ext4'}", f"--fssize={request.size or '5G'}"]
        return options

    @classmethod
    def snapshot_options(cls, request: StorageRequest) -> list[str]:
        """The arguments with which lxc-copy creates a snapshot of this kind."""
        options = [f"--backingstorage={name}" for name in cls.names[:1]]
        return [*options, f"--fssize={request.size}"] if request.size else options

    def request_like(self, request: StorageRequest) -> StorageRequest:
        """The storage for a full clone. It is like this storage, as far as the task does not ask for something else."""
        if request.kind not in ("", *self.names):
            return request
        given = {name: value for name, value in request._asdict().items() if value}
        own = self.as_request()
        if given.get("volume_group", own.volume_group) != own.volume_group:  # the pool is in the source's group
            own = own._replace(thin_pool="")
        return own._replace(**given)

    def as_request(self) -> StorageRequest:
        """What creates empty storage of this kind and size. Kinds that cannot be created empty give a directory."""
        return StorageRequest()
