"""The request for an LXC host, the host's facts, and the steps of a plan."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass, field
from typing import Any, Mapping, Union

from .._formats.lxc_config import LxcConfig
from .._lxc.network_service.install import Installed
from .._network.conntrack import Flow
from .._network.firewall import Firewalls
from .._network.settings import Settings
from .._network.steps import Step, Write

Address = Union[ipaddress.IPv4Interface, ipaddress.IPv6Interface]


@dataclass(frozen=True)
class BridgeRequest:
    """An option that was not given is None."""

    bridge: str | None = None
    subnet: str | None = None
    dhcp_range: str | None = None
    domain: str | None = None


@dataclass(frozen=True)
class Request:
    bridge: BridgeRequest = BridgeRequest()
    networks: Mapping[str, Any] = field(default_factory=dict)
    firewall: str | None = None
    resolve_names: bool | None = None
    routed: bool | None = None
    lxcfs: bool | None = None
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

    variables: Mapping[str, str]  # as lxc-net's script reads them
    up: bool = False
    dnsmasq: tuple[str, ...] = ()  # the command line of its running dnsmasq


@dataclass(frozen=True)
class User:
    name: str
    uid: int
    lingers: bool = False
    private_directories: Mapping[str, str] = field(default_factory=dict)  # above the user's containers -> ACL


@dataclass(frozen=True)
class KernelLimit:
    value: int
    writable: bool = True


@dataclass(frozen=True)
class Facts:
    lxc_installed: bool
    lxc_net: LxcNet
    files: Mapping[str, str] = field(default_factory=dict)  # the existing files that a plan may edit
    disabled_units: frozenset[str] = frozenset()
    masked_units: frozenset[str] = frozenset()
    stopped_units: frozenset[str] = frozenset()  # installed, and inactive or failed
    in_container: bool = False
    links: tuple[str, ...] = ()
    addresses: Mapping[str, tuple[Address, ...]] = field(default_factory=dict)  # by interface
    bridges: Mapping[str, int] = field(default_factory=dict)  # -> the number of attached interfaces
    routes: tuple[Route, ...] = ()
    peers: Mapping[ipaddress.IPv4Address, str] = field(default_factory=dict)  # addresses in use -> their role
    flows: tuple[Flow, ...] | None = ()  # read only if a bridge may be closed; None if the kernel does not tell
    dns_servers: tuple[str, ...] = ()  # the programs on port 53 of all addresses
    forwards: bool = True
    has_ipv6: bool = True  # whether a new interface has IPv6
    advertised_links: tuple[str, ...] = ()  # interfaces that lose their IPv6 default route if forwarding is on
    settings: Settings = field(default_factory=Settings)
    dnsmasqs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # additional bridge -> command line
    firewalls: Firewalls | None = None  # None for a non-root user, who cannot read them
    service: Installed = field(default_factory=Installed)
    wanted_service: Installed = field(default_factory=Installed)
    default_config: LxcConfig = field(default_factory=lambda: LxcConfig.parse(""))
    container_configs: Mapping[str, LxcConfig] = field(default_factory=dict)  # read only if a bridge may move
    users: tuple[User, ...] = ()  # the requested users that exist
    kernel_limits: Mapping[str, KernelLimit] = field(default_factory=dict)

    def text(self, path: str) -> str:
        return self.files.get(path, "")


@dataclass(frozen=True)
class Reconcile:
    """Updates the network now, as the service would a moment later. With no predicted actions, this is only a check."""

    actions: tuple[str, ...]
    summary: str = "set up the containers' network"


@dataclass(frozen=True)
class SwitchLxcNet:
    """Stops lxc-net, writes its settings and starts it. A failure restores the old settings."""

    summary: str
    settings: Write
    variables: Mapping[str, str]
    was_up: bool


HostStep = Union[Step, Reconcile, SwitchLxcNet]


@dataclass
class Plan:
    bridge: str = ""  # the bridge that containers use
    lxc_net: Mapping[str, str] = field(default_factory=dict)  # lxc-net's variables after the plan has run
    steps: list[HostStep] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def write(self, path: str, before: str, after: str) -> None:
        if before != after:
            self.steps.append(Write(path, before, after))

    @property
    def actions(self) -> list[str]:
        return actions_of(self.steps)

    @property
    def restarts_lxc_net(self) -> bool:
        return any(isinstance(step, SwitchLxcNet) for step in self.steps)


def actions_of(steps: list[HostStep]) -> list[str]:
    return [each for step in steps for each in (step.actions if isinstance(step, Reconcile) else [step.summary])]


def with_lines(text: str, lines: list[str]) -> str:
    """The text with lines added at its end."""
    separator = "\n" if lines and text and not text.endswith("\n") else ""
    return text + separator + "".join(f"{line}\n" for line in lines)
