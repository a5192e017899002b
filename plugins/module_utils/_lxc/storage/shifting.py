"""Shifts the ids of a tree from one id map to another. Every conversion, restore, move and creation does it here.

One tar reads the tree in a user namespace with the old map, and another writes a copy in a namespace with the new map,
so the kernel translates owners, ACLs and file capabilities. The copy's entries then replace the tree's. The top of the
tree stays the same directory, as it may be a mount point, a subvolume or the root of a volume.
"""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from shlex import join
from typing import Iterator, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.commands import search_path
from ..._host.errors import afterwards
from ..._host.guardian import on_death
from ..._host.mounts import read_mounts
from ..._host.paths import encode, is_within, real_path
from ..errors import ContainerError
from ..ids import IdMap
from ..location import Location
from .base import Storage
from .copying import SELINUX_LABEL, TAR_CREATE, TAR_EXTRACT, Copier
from .room import MEGABYTE, Room
from .scan import Scan, scan
from .views import IN_NAMESPACE, TOP, mount_script, view

_WORK = ".berth-shift"
_NAMED_LOSSES = 5
_CREATE = join([*TAR_CREATE, f"--xattrs-exclude={SELINUX_LABEL}", "--file=-"])
_EXTRACT = join([*TAR_EXTRACT, "--file=-"])
# `entries` lists the top of a tree without the work directory and without the file system's own lost+found.
# A container can rename a work directory that lies within its tree, but cannot create one that belongs to root.
_COMMON = f"""\
set -e
tree=$1 work=$2; shift 2
entries() {{
  top=$1; shift
  find "$top/" -mindepth 1 -maxdepth 1 ! -name {_WORK} ! \\( -name lost+found -type d -uid 0 -empty \\) "$@"
}}
move() {{ entries "$1" -exec mv --target-directory="$2" -- {{}} +; }}
is_ours() {{ [ "$(stat -c %u:%f "$work" 2>/dev/null)" = 0:41c0 ]; }}
"""
# The arguments: the owner of the copy, the two namespaces, and the options that exclude paths.
_COPY = f"""\
owner=$1 old=$2 new=$3; shift 3
as() {{ ns=$1; shift; if [ -n "$ns" ]; then nsenter --user="$ns" -- "$@"; else "$@"; fi; }}
chown "$owner" "$work/new"
(cd "$tree" && as "$old" {_CREATE} --anchored --no-wildcards "$@" . || echo "tar did not read all files" >&2) |
  (cd "$work/new" && as "$new" {_EXTRACT})
"""
# The name of the directory with the old entries says how far a swap got: `leaving` has some, and `old` has all.
_SWAP = f"""\
{_CREATE} --no-recursion -C "$tree" . > "$work/old.tar"
{_CREATE} --no-recursion -C "$work/new" . > "$work/new.tar"
sync --file-system "$work"
mkdir "$work/leaving"
move "$tree" "$work/leaving"
mv "$work/leaving" "$work/old"
move "$work/new" "$tree"
{_EXTRACT} -C "$tree" < "$work/new.tar"
sync --file-system "$work"
"""
_UNDO = f"""\
is_ours || {{ echo "$work, which has the old files, was removed or replaced" >&2; exit 1; }}
if [ -d "$work/old" ]; then
  entries "$tree" -exec rm -rf --one-file-system -- {{}} +
  mv "$work/old" "$work/leaving"
fi
if [ -d "$work/leaving" ]; then
  move "$work/leaving" "$tree"
  {_EXTRACT} -C "$tree" < "$work/old.tar"
  sync --file-system "$work"
fi
"""
_DISCARD = '! is_ours || rm -rf --one-file-system -- "$work"\n'
# A default ACL of the parent would pass on to every file of the copy.
_PREPARE = """\
import os, sys
work = sys.argv[1]
os.mkdir(work, 0o700)
for name in os.listxattr(work):
    if name.startswith("system.posix_acl_"):
        os.removexattr(work, name)
os.chmod(work, 0o700)
os.mkdir(work + "/new")
"""


class Tree(NamedTuple):
    """A rootfs or the source of a mount, and the id maps that it goes from and to."""

    storage: Storage
    old: IdMap
    new: IdMap
    own_dev: bool = False  # it is a rootfs, over whose dev/ LXC mounts a /dev of its own
    name: str = ""  # for messages, if not the storage's path


def rootfs_tree(storage: Storage, old: LxcConfig, new: LxcConfig) -> Tree:
    return Tree(storage, IdMap.of(old), IdMap.of(new), own_dev=new.get("lxc.autodev") != "0")


class Site(NamedTuple):
    """Where a tree is shifted. Each of its commands can be repeated, and a guardian can run them."""

    storage: Storage
    work: str  # the directory with the copy, and later with the old entries; empty for one in the top of a volume

    @classmethod
    def of(cls, storage: Storage) -> Site:
        """The work directory lies beside the tree, out of the container's sight, if a rename can get there."""
        if not storage.directory:
            return cls(storage, "")
        top = real_path(storage.directory)
        own, above = os.stat(encode(top)), os.stat(encode(os.path.dirname(top)))
        is_top = own.st_dev != above.st_dev or any(mount.point == top for mount in read_mounts(os.getpid()))
        return cls(storage, f"{top}/{_WORK}" if is_top else f"{os.path.dirname(top)}/{_WORK}-{own.st_ino}")

    @property
    def swap(self) -> list[str]:
        """Puts the copy in place, and keeps the old entries."""
        return self.command(_SWAP)

    @property
    def undo(self) -> list[str]:
        """Puts the old entries back, however far the swap got."""
        return self.command(_UNDO)

    @property
    def discard(self) -> list[str]:
        """Deletes the work directory."""
        return self.command(_DISCARD)

    def command(self, script: str, *arguments: str) -> list[str]:
        if self.work:
            return ["sh", "-c", _COMMON + script, "sh", real_path(self.storage.directory), self.work, *arguments]
        mounted = f"{mount_script({'tree': self.storage}, writable=['tree'])} || exit\n{_COMMON}{script}"
        return [*IN_NAMESPACE, mounted, "sh", f"{TOP}/tree", f"{TOP}/tree/{_WORK}", *arguments]


def shift(tree: Tree, copier: Copier) -> None:
    """Shifts a tree that nothing uses, and that is worthless after a failure: a new container's, or a restored one.

    A tree in which nothing belongs to the old map has the host's own ids, and stays as it is.
    """
    if tree.old == tree.new:
        return
    site = Site.of(tree.storage)
    copier.must(*site.discard, purpose="delete what an interrupted shift left")
    found = check(tree, copier, may_be_the_hosts=True)
    if found.has_own_files:
        guardian = on_death(copier.when_unlocked(*site.discard))
        with guardian, afterwards(lambda: copier.must(*site.discard, purpose="delete the files with the old ids")):
            copy(tree, site, found, copier)
            copier.must(*site.swap, purpose=f"put the shifted files in {_name(tree)}")


def check(tree: Tree, copier: Copier, *, may_be_the_hosts: bool = False) -> Scan:
    """Raises if the tree cannot be shifted without a loss, or if its copy does not fit. Changes nothing."""
    with _seen(tree.storage, copier) as top:
        for mount in read_mounts(os.getpid()):
            if mount.point != top and is_within(mount.point, top):
                raise ContainerError(f"the ids of {_name(tree)} cannot be shifted: unmount {mount.point} first")
        found = scan(top, tree.old, tree.new, own_dev=tree.own_dev)
        if may_be_the_hosts and not found.has_own_files:
            return found
        if found.losses:
            raise ContainerError(_refusal(tree, found))
        if tree.storage.directory:
            Room.at(top).check(found.size)
        else:
            _check_volume(tree, top, found.size)
    return found


def check_original(tree: Tree, copier: Copier) -> None:
    """Raises if `shift` would refuse a copy of this tree, which has no links to the outside and no subvolumes."""
    with view({"tree": tree.storage}, copier) as inside:
        found = scan(f"{inside.top}/tree", tree.old, tree.new, own_dev=tree.own_dev, in_place=False)
    if found.has_own_files and found.losses:
        raise ContainerError(_refusal(tree, found))


def check_all(trees: Sequence[Tree], copier: Copier) -> list[Scan]:
    """As `check`, for trees whose copies exist at the same time."""
    scans = [check(tree, copier) for tree in trees]
    rooms = [(Room.at(tree.storage.directory), each.size) for tree, each in zip(trees, scans) if tree.storage.directory]
    for room, _size in rooms:
        room.check(sum(size for other, size in rooms if other.disk == room.disk))
    return scans


def give_directory(location: Location, id_map: IdMap) -> None:
    """As LXC does: only the container's root can enter the container's directory."""
    os.chown(encode(location.directory), id_map.on_host("u", 0) or 0, id_map.on_host("g", 0) or 0)


def copy(tree: Tree, site: Site, found: Scan, copier: Copier) -> None:
    """Writes the shifted copy into a new work directory. `found` is from `check`, of the tree at rest."""
    owner = f"+{tree.new.on_host('u', 0)}:+{tree.new.on_host('g', 0)}"
    excluded = [f"--exclude=./{path}" for path in (_WORK, *found.skipped)]
    purpose = f"shift the ids of {_name(tree)}"
    _create_work(site, copier, purpose)
    with ExitStack() as held:
        namespaces = [held.enter_context(user_namespace(each)) if each else "" for each in (tree.old, tree.new)]
        writer = copier.writing_to(*tree.storage.grows_in)
        writer.must(*site.command(_COPY, owner, *namespaces, *excluded), purpose=purpose)


def move_in(directory: str, site: Site, copier: Copier) -> None:
    """In place of a shifted copy, gives a new work directory these files for the swap."""
    purpose = f"move the new files to {site.storage.path}"
    _create_work(site, copier, purpose)
    writer = copier.writing_to(*site.storage.grows_in)
    writer.must(*site.command('mv --no-target-directory -- "$1" "$work/new"', directory), purpose=purpose)


def _create_work(site: Site, copier: Copier, purpose: str) -> None:
    copier.must(*site.command('"$1" -IS -c "$2" "$work"', sys.executable, _PREPARE), purpose=purpose)


@contextmanager
def _seen(storage: Storage, copier: Copier) -> Iterator[str]:
    if storage.directory:
        yield real_path(storage.directory)
    else:
        with view({"tree": storage}, copier) as inside:
            yield f"{inside.top}/tree"


@contextmanager
def user_namespace(id_map: IdMap) -> Iterator[str]:
    """The path of a user namespace with this map. lxc-usernsexec refuses a range that /etc/subuid does not grant."""
    argv, pipe = ["unshare", "--user", "sh", "-c", "echo && read _"], subprocess.PIPE
    with subprocess.Popen(  # pylint: disable=ansible-bad-function  # run_command would wait for its end
        argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env={"PATH": search_path()}, start_new_session=True
    ) as holder:
        if not (holder.stdout and holder.stdout.readline()):
            raise ContainerError("could not create a user namespace; check the sysctl user.max_user_namespaces")
        for kind in "ug":
            rows = "".join(f"{row.inside} {row.first} {row.length}\n" for row in id_map.extents if row.kind == kind)
            try:
                with open(f"/proc/{holder.pid}/{kind}id_map", "wb", buffering=0) as file:
                    file.write(encode(rows))
            except OSError as error:
                raise ContainerError(
                    f"the kernel refuses the {kind}id map {', '.join(rows.splitlines())}: {error.strerror}; this host "
                    "may itself be a container that lacks these ids"
                ) from None
        yield f"/proc/{holder.pid}/ns/user"


def _check_volume(tree: Tree, top: str, size: int) -> None:
    room = os.statvfs(encode(top))
    free, needed = room.f_bavail * room.f_frsize, size + size // 20
    if free < needed:
        raise ContainerError(
            f"shifting the ids of {_name(tree)} needs {-(-needed // MEGABYTE)} MB for a copy within that volume, where "
            f"{free // MEGABYTE} MB are free; enlarge the volume"
        )


def _refusal(tree: Tree, found: Scan) -> str:
    named = [f"/{path} {problem}" for path, problem in sorted(found.losses.items())[:_NAMED_LOSSES]]
    more = len(found.losses) - len(named)
    listed = "; ".join([*named, *([f"and {more} more"] if more else [])])
    return f"the ids of {_name(tree)} cannot be shifted without a loss: {listed}. Change or delete these files"


def _name(tree: Tree) -> str:
    return tree.name or tree.storage.path
