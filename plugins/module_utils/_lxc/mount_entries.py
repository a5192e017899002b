"""A config's mounts, read as LXC reads them: from its lines, its includes and its fstab."""

from __future__ import annotations

import posixpath
import re
from typing import Iterable, NamedTuple

from .._formats.lxc_config import LxcConfig
from .._host.mounts import unescape
from .._host.paths import is_within
from .location import Location
from .storage.kinds import storage_of

KEY = "lxc.mount.entry"
SHIFTED = "idmap=container"  # the option of an idmapped mount
_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64")
# What LXC's templates and the distributions' includes bind to the same path in a container.
_STOCK_BINDS = re.compile(
    r"/dev/(console|full|null|ram0|u?random|tty[01]?|zero)|/proc/sys/fs/binfmt_misc"
    r"|/sys/(fs/fuse/connections|fs/pstore|kernel/security|kernel/debug|firmware/efi/efivars)"
)


class MountEntry(NamedTuple):
    text: str
    source: str
    target: str  # as it is written
    options: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> MountEntry:
        source, target, _kind, options = (*map(unescape, text.split()), "", "", "", "")[:4]
        return cls(text, source, target, tuple(filter(None, options.split(","))))

    @property
    def is_bind(self) -> bool:
        return "bind" in self.options or "rbind" in self.options

    @property
    def is_shifted(self) -> bool:
        """Whether the container sees the source's owners under the numbers that they have on the host."""
        return SHIFTED in self.options

    @property
    def lends_libraries(self) -> bool:
        """Whether the mount only provides the host's libraries, as in the busybox template."""
        return self.is_bind and self.source in _LIBRARIES and "ro" in self.options

    @property
    def is_device(self) -> bool:
        """Decided from the config alone."""
        return self.is_bind and self.source.startswith("/dev/") and not ("create=dir" in self.options or self._hides)

    @property
    def shares_the_host(self) -> bool:
        """Whether the mount brings in files or a device from outside the container, other than a template's."""
        is_stock = _STOCK_BINDS.fullmatch(self.source) and self.source == f"/{self.target.lstrip('/')}"
        is_overlay = any(option.startswith("lowerdir=") for option in self.options)
        is_outside = self.source.startswith("/") or ":" in self.source or is_overlay
        return is_outside and not (is_stock or self.lends_libraries or self._hides)

    @property
    def _hides(self) -> bool:
        """/dev/null mounted over a kernel file only hides the file."""
        return self.source.startswith("/dev/") and self.target.lstrip("/").startswith(("proc/", "sys/"))

    def inside(self, config: LxcConfig, location: Location) -> str:
        """The target as the container sees it. Empty for an absolute path outside the rootfs, which LXC ignores."""
        target = posixpath.normpath(self.target) if self.target else ""
        if not target.startswith("/"):
            return target and posixpath.normpath(f"/{target}")
        roots = (posixpath.normpath(root) for root in (location.file("rootfs"), storage_of(config).directory) if root)
        return next((target[len(root) :] or "/" for root in roots if is_within(target, root)), "")


def all_mounts(config: LxcConfig) -> list[MountEntry]:
    """The mounts in the order that LXC mounts them."""
    fstab = [value for _key, value in config.entries_in(config.get("lxc.mount.fstab"))]
    return [MountEntry.parse(text) for text in (*fstab, *config.values(KEY))]


def bound_sources(config: LxcConfig) -> list[str]:
    """The host paths that the config mounts into the container: bind sources, and the layers of overlays."""
    sources = []
    for mount in all_mounts(config):
        layers = (option.partition("=")[2] for option in mount.options if option.startswith(("lowerdir=", "upperdir=")))
        sources += [mount.source] if mount.is_bind else [path for value in layers for path in value.split(":")]
    return [source for source in sources if source.startswith("/")]


def binds_by_target(config: LxcConfig, location: Location) -> dict[str, str]:
    """The source of each bind mount from the host, by its path in the container."""
    binds = (mount for mount in all_mounts(config) if mount.is_bind and mount.source.startswith("/"))
    return {mount.inside(config, location): posixpath.normpath(mount.source) for mount in binds}


def join_paths(paths: Iterable[str]) -> str:
    return " ".join(map(escape, paths))


def split_paths(text: str) -> list[str]:
    return [*map(unescape, text.split(" "))]


def with_target(text: str, inside: str) -> str:
    """The entry with its target relative to the rootfs, which stays valid under any container name."""
    return re.sub(r"^(\S+\s+)\S+", lambda match: match.group(1) + escape(inside[1:]), text)


def without_option(text: str, option: str) -> str:
    def edited(match: re.Match[str]) -> str:
        return match.group(1) + ",".join(each for each in match.group(2).split(",") if each != option)

    return re.sub(r"^((?:\S+\s+){3})(\S+)", edited, text)


def escape(path: str) -> str:
    return re.sub(r"[ \t\\]", lambda match: f"\\{ord(match.group()):03o}", path)
