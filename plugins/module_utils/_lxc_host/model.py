"""What a task asks of an LXC host, what the host has, and the steps between the two."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass, field
from typing import Mapping, Union

from .._formats.lxc_config import LxcConfig


@dataclass(frozen=True)
class BridgeRequest:
    """None for what was not asked."""

    bridge: str | None = None
    subnet: str | None = None
    dhcp_range: str | None = None
    domain: str | None = None


@dataclass(frozen=True)
class Request:
    bridge: BridgeRequest = BridgeRequest()
    users: tuple[str, ...] = ()
    settings_file: str = "/etc/default/lxc-net"
    check_mode: bool = False


@dataclass(frozen=True)
class Route:
    link: str
    network: ipaddress.IPv4Network
    has_gateway: bool = False


@dataclass(frozen=True)
class LxcNet:
    """LXC's service for a bridge with NAT and DHCP."""

    variables: Mapping[str, str]  # as its script gets them
    up: bool = False
    dnsmasq: tuple[str, ...] = ()  # the command line of the one that it runs


@dataclass(frozen=True)
class User:
    name: str
    uid: int
    lingers: bool = False
    private_folders: Mapping[str, str] = field(default_factory=dict)  # on the way to its containers -> their ACLs


@dataclass(frozen=True)
class KernelLimit:
    value: int
    writable: bool = True


@dataclass(frozen=True)
class Facts:
    lxc_installed: bool
    lxc_net: LxcNet
    files: Mapping[str, str] = field(default_factory=dict)  # those that a plan may edit, if they exist
    disabled_units: frozenset[str] = frozenset()
    links: tuple[str, ...] = ()
    bridges: Mapping[str, int] = field(default_factory=dict)  # -> how many links are on it
    routes: tuple[Route, ...] = ()
    default_config: LxcConfig = field(default_factory=lambda: LxcConfig.parse(""))
    container_configs: Mapping[str, LxcConfig] = field(default_factory=dict)  # read only if a bridge may move
    users: tuple[User, ...] = ()  # those of the request that exist
    kernel_limits: Mapping[str, KernelLimit] = field(default_factory=dict)

    def text(self, path: str) -> str:
        return self.files.get(path, "")


@dataclass(frozen=True)
class Write:
    path: str
    before: str
    after: str

    @property
    def summary(self) -> str:
        return f"write {self.path}"


@dataclass(frozen=True)
class Command:
    summary: str
    argv: tuple[str, ...]


@dataclass(frozen=True)
class SetKernelValue:
    summary: str
    path: str
    value: str


@dataclass(frozen=True)
class StartSession:
    """Lets a user's systemd linger, and starts it."""

    summary: str
    uid: int


@dataclass(frozen=True)
class SwitchLxcNet:
    """Stops lxc-net, writes its settings and starts it. A failure puts the old ones back."""

    summary: str
    settings: Write
    variables: Mapping[str, str]
    was_up: bool


Step = Union[Write, Command, SetKernelValue, StartSession, SwitchLxcNet]


@dataclass
class Plan:
    bridge: str = ""  # the one that containers use
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def write(self, path: str, before: str, after: str) -> None:
        if before != after:
            self.steps.append(Write(path, before, after))

    @property
    def actions(self) -> list[str]:
        return [step.summary for step in self.steps]


def with_lines(text: str, lines: list[str]) -> str:
    """The text with lines added at its end."""
    separator = "\n" if lines and text and not text.endswith("\n") else ""
    return text + separator + "".join(f"{line}\n" for line in lines)
