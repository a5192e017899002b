"""What a plan needs to know of the host. Each fact is read once, and only if it is asked for."""

from __future__ import annotations

import os
import pwd
from functools import cached_property

from ..._cgroups.hierarchies import Hierarchy, find_hierarchies
from ..._cgroups.limit_files import CgroupSupport, cgroup_support
from ..._formats.lxc_config import Entry, LxcConfig
from ..._host import systemd
from ..._host.bridges import fallback_bridge, host_bridges
from ..._host.commands import output_of, which
from ..._host.errors import BerthError
from ..._host.files import list_directory, read_text
from ..._host.quantities import is_number

IDS_PER_CONTAINER = 65536


def subordinate_ranges(text: str) -> list[tuple[str, int, int]]:
    """The owner, first id and length of each line of /etc/subuid or /etc/subgid."""
    rows = (line.split(":") for line in text.split("\n"))
    return [(row[0], int(row[1]), int(row[2])) for row in rows if len(row) == 3 and all(map(is_number, row[1:]))]


class Host:
    def __init__(self, *, predicting: bool = False) -> None:
        self.predicting = predicting  # check mode, where a role may not have installed LXC yet
        self.uid = os.geteuid()
        self._included: dict[str, tuple[Entry, ...]] = {}

    @cached_property
    def lxc_missing(self) -> str:
        """Why LXC cannot be used; empty if it can."""
        if which("lxc-start") and which("lxc-create"):
            return ""
        if which("lxd") or which("lxc") or which("incus") or os.path.exists("/snap/bin/lxc"):
            return "this host has only LXD or Incus, whose containers differ; classic LXC (lxc-start) is needed"
        return "LXC is not installed (there is no lxc-start); install it, for instance with the role lxc_host"

    @cached_property
    def default_path(self) -> str:
        return self._setting("lxc.lxcpath", "/var/lib/lxc").rstrip("/") or "/"

    @cached_property
    def default_config(self) -> LxcConfig:
        return self.parse(read_text(self._setting("lxc.default_config", "/etc/lxc/default.conf")) or "")

    @cached_property
    def shared_directory(self) -> str:
        program = os.path.realpath(which("lxc-create") or "/usr/bin/lxc-create")
        return os.path.join(os.path.dirname(os.path.dirname(program)), "share/lxc")

    @cached_property
    def links(self) -> list[str]:
        return list_directory("/sys/class/net")

    @cached_property
    def bridges(self) -> list[str]:
        return host_bridges()

    @cached_property
    def switches(self) -> list[str]:
        """What a veth can be plugged into. Open vSwitch's bridges look like any other link."""
        return self.links if "ovs-system" in self.links else self.bridges

    @cached_property
    def bridge(self) -> str | None:
        return "lxcbr0" if self.predicting and self.lxc_missing else fallback_bridge(self.bridges)

    @cached_property
    def hierarchies(self) -> list[Hierarchy]:
        return find_hierarchies()

    @cached_property
    def cgroups(self) -> CgroupSupport:
        return cgroup_support(self.hierarchies)

    @cached_property
    def has_systemd(self) -> bool:
        return os.path.exists(f"/run/user/{self.uid}/systemd/private") if self.uid else systemd.is_running()

    @cached_property
    def id_map(self) -> tuple[str, ...]:
        """lxc.idmap values from this user's subordinate ids; none if it has too few."""
        owners = (pwd.getpwuid(self.uid).pw_name, str(self.uid))
        lines = []
        for kind in "ug":
            ranges = subordinate_ranges(read_text(f"/etc/sub{kind}id") or "")
            firsts = [first for owner, first, length in ranges if owner in owners and length >= IDS_PER_CONTAINER]
            lines += [f"{kind} 0 {first} {IDS_PER_CONTAINER}" for first in firsts[:1]]
        return tuple(lines) if len(lines) == 2 else ()

    def random_digit(self) -> str:
        return os.urandom(1).hex()[0]

    def parse(self, text: str) -> LxcConfig:
        return LxcConfig.parse(text, self._include)

    def read_config(self, path: str) -> LxcConfig | None:
        text = read_text(path)
        return None if text is None else self.parse(text)

    def _include(self, path: str, parents: tuple[str, ...] = ()) -> tuple[Entry, ...]:
        if path in parents:
            raise BerthError(f"{path} includes itself, which would crash LXC; remove that lxc.include")
        if path not in self._included:
            # LXC takes a folder's files in the order that the file system lists them.
            names = [name for name in os.listdir(path) if name.endswith(".conf")] if os.path.isdir(path) else None
            texts = (read_text(file) or "" for file in ([path] if names is None else [f"{path}/{n}" for n in names]))
            configs = (LxcConfig.parse(text, lambda inner: self._include(inner, (*parents, path))) for text in texts)
            self._included[path] = tuple(entry for config in configs for entry in config.entries)
        return self._included[path]

    def _setting(self, key: str, default: str) -> str:
        return default if self.lxc_missing else output_of(["lxc-config", key]).strip()
