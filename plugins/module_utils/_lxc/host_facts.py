"""What a plan knows about the host."""

from __future__ import annotations

from typing import NamedTuple

from .._cgroups.limit_files import CgroupSupport
from .ids import HostIds
from .location import Location


class HostFacts(NamedTuple):
    """The facts that are the same for every container of a task."""

    uid: int
    gid: int
    predicting: bool  # check mode, where a role may not have installed LXC yet
    lxc_missing: str  # why LXC cannot be used; empty if it can
    default_path: str  # a real path
    has_systemd: bool
    cgroups: CgroupSupport
    ids: HostIds
    links: tuple[str, ...]
    bridges: tuple[str, ...]
    boot_groups: tuple[str, ...] = ("onboot", "")  # what lxc.service starts: "" is no group, and "*" any
    disks: tuple[str, ...] = ()  # the mount points in /etc/fstab and in the administrator's mount units

    @property
    def switches(self) -> tuple[str, ...]:
        """What a veth can be plugged into. Open vSwitch's bridges look like any other link."""
        return self.links if "ovs-system" in self.links else self.bridges

    def in_default_path(self, location: Location) -> bool:
        """Whether LXC's own units look for the container."""
        return not self.uid and location.real_lxc_path == self.default_path
