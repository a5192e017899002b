"""The `ports` option. The ports are stored in the record, where the host's network service reads them."""

from __future__ import annotations

import ipaddress
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from os.path import basename
from typing import TYPE_CHECKING, Any, Collection, Iterable, Iterator, Mapping, Optional, Sequence, Tuple

from ..._formats.lxc_config import Entry, LxcConfig
from ..._host.errors import BerthError, error_context
from ..._host.findings import Finding
from ..._network.ports import Port, as_entry, parse_port, parse_stored_port
from ..host_facts import HostFacts
from ..model import NOT_REVERTED, WITH_STATE, Actual, Carried, Copying, How, Settings, Wanted
from ..plan_facts import ClaimFacts, Facts
from ..record import READY, Record
from .base import Claim, ClaimKind, Feature, Part, not_applied, unnamed
from .network.feature import manages_network
from .network.nics import Fields, field_of, read_nics
from .network.statics import static_addresses, static_nics

if TYPE_CHECKING:
    from ..._network.port_findings import PortUsers
    from ..._network.settings import Bridge

_MOST_ENTRIES = 1000  # each is two rules, which the kernel tries in turn
_BUCKET = 16  # port numbers


class PortClaims(ClaimKind[Port]):
    noun = "port"

    def overlaps(self, one: Port, other: Port) -> bool:
        return one.overlaps(other)

    def buckets(self, value: Port) -> Iterable[int]:
        return range(value.outer[0] // _BUCKET, value.outer[-1] // _BUCKET + 1)

    def observe(self) -> PortUsers:
        from ..._network.port_findings import read_port_users  # compiled only by a task that has a port

        return read_port_users()

    def check(self, value: Port, facts: ClaimFacts) -> Sequence[str]:
        if value.address and not value.on_loopback and value.address not in facts.host_addresses:
            raise BerthError(f"the port {value} names an address that this host does not have")
        if finding := next(facts.observed[self].findings("", [value]), None):
            raise BerthError(f"{finding.reason}; {finding.cure}")
        return ()


PORT = PortClaims()


class Ports(Feature[Optional[Tuple[Port, ...]]]):
    options = {"ports": {"type": "list", "elements": "raw"}}
    carried_fields = {"ports": NOT_REVERTED}

    def parse(self, options: Mapping[str, Any]) -> tuple[Port, ...] | None:
        if "ports" not in options:
            return None
        if len(options["ports"]) > _MOST_ENTRIES:
            raise BerthError(
                f"ports has {len(options['ports'])} entries, and a container may have {_MOST_ENTRIES}; "
                'write consecutive ports as a range, such as "10000-19999:10000-19999"'
            )
        ports = tuple(dict.fromkeys(map(parse_port, options["ports"])))
        earlier: list[Port] = []
        for second in sorted(ports, key=lambda port: port.outer.start):
            earlier = [port for port in earlier if port.outer.stop > second.outer.start]
            if first := next(filter(second.overlaps, earlier), None):
                raise BerthError(f"ports: {first} and {second} use the same host port")
            earlier.append(second)
        return ports

    def observe(self, wanted: Wanted, record: Record) -> Sequence[Bridge] | None:
        kept = self.wanted(wanted) is None and record.ports and (manages_network(wanted) or record.phase != READY)
        return _routed_bridges() if (self.wanted(wanted) or kept) and wanted.state != "absent" else None

    def carry(self, carried: Carried, copying: Copying) -> Carried:
        ports = copying.record.ports if copying.record else ()
        if ports and copying.how is How.MOVE:  # as an option, so that the target checks that they are free
            entries = list(map(as_entry, ports))
            return carried._replace(record=replace(carried.record, ports=())).with_options(ports=entries)
        omitted = copying.wanted is not None and self.wanted(copying.wanted) is None
        if ports and omitted and copying.how in WITH_STATE and not carried.record.ports:
            warning = (
                f"under another name the container does not get the ports of {basename(copying.directory)} "
                f"({', '.join(ports)}); set ports to give it its own"
            )
            return carried._replace(warnings=(*carried.warnings, warning))
        return carried

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        ports = self.wanted(wanted)
        if ports is None and actual.new and settings.record.ports:  # they may come from another host
            ports = tuple(map(parse_stored_port, settings.record.ports))
        if ports is None:
            return _check_kept(settings, actual, self.observed(facts), facts.host)
        if ports and wanted.state != "absent":
            settings = _check_reachable(ports, settings, self.observed(facts), facts.host)
        texts = tuple(port.stored for port in ports)
        return settings if set(texts) == set(settings.record.ports) else settings.with_record(ports=texts)

    def claims(self, actual: Actual, wanted: Wanted | None) -> Iterator[Claim]:
        """A stopped container keeps its ports."""
        for text in actual.record.ports:
            with suppress(BerthError):  # an entry that was damaged by hand must not block other containers
                yield Claim(PORT, parse_stored_port(text), named=bool(wanted and self.wanted(wanted)))

    def diff_notes(self, actual: Actual) -> Iterator[str]:
        if actual.record.ports:
            yield f"ports: {', '.join(actual.record.ports)}"

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        return {"ports": list(map(as_entry, actual.record.ports))}

    def drift(
        self, wanted: Wanted, actual: Actual, config: LxcConfig, accounted: Collection[Entry]
    ) -> Iterator[Finding]:
        named = [port.stored for port in self.wanted(wanted) or ()]
        yield from (unnamed("port", wanted, port) for port in actual.record.ports if port not in named)
        yield from (not_applied(wanted, f"the port {port}") for port in named if port not in actual.record.ports)

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        if actual.record.ports:
            yield Part(self.describe(actual, host))


PORTS = Ports()


@lru_cache(maxsize=None)
def _routed_bridges() -> Sequence[Bridge]:
    from ..._network.settings import read_network  # compiled only by a task that has a port

    return read_network()[1]


def _check_kept(settings: Settings, actual: Actual, bridges: Sequence[Bridge] | None, host: HostFacts) -> Settings:
    """Raises if a network change would make the container's existing ports unreachable."""
    ports = settings.record.ports
    if bridges is None or not (ports and actual.config) or read_nics(actual.config) == read_nics(settings.config):
        return settings
    with error_context(f"the container has the ports {', '.join(ports)}, which 'ports: []' removes"):
        return _check_reachable([*map(parse_stored_port, ports)], settings, bridges, host)


def _is_within(nic: Fields, bridge: Bridge) -> bool:
    """Whether this interface on the bridge gets an address to which the host routes."""
    statics = static_addresses(nic, "ipv4")
    for each in statics:
        with suppress(ValueError):  # in a config written by hand
            if ipaddress.IPv4Interface(each).ip in bridge.address.network:
                return True
    return not statics


def _unless_predicting(problem: str, settings: Settings, host: HostFacts) -> Settings:
    """Raises, except in check mode, where the role may not have created or changed the bridge yet."""
    if not host.predicting:
        raise BerthError(problem)
    return settings.with_missing(problem)


def _check_reachable(ports: Sequence[Port], settings: Settings, bridges: Sequence[Bridge], host: HostFacts) -> Settings:
    """Raises if the host cannot forward the ports to the container. Warns if replies would have no route back."""
    if host.uid or not host.has_systemd:
        raise BerthError("ports: only root can publish a port, on a host that runs systemd")
    nics = [nic for nic in read_nics(settings.config).values() if field_of(nic, "type") == "veth"]
    links = {field_of(nic, "link") for nic in nics}
    attached = [bridge for bridge in bridges if bridge.name in links]
    if not attached:
        names = ", ".join(bridge.name for bridge in bridges) or "none yet"
        problem = (
            f"ports need an interface on lxc-net's bridge or on one of lxc_host_networks (here: {names}); on any "
            "other bridge, clients connect to the container's own address"
        )
        return _unless_predicting(problem, settings, host)
    routed = [
        bridge
        for bridge in attached
        if any(field_of(nic, "link") == bridge.name and _is_within(nic, bridge) for nic in nics)
    ]
    if not routed:
        problem = f"ports need an address in {attached[0].address.network}, the subnet of {attached[0].name}"
        return _unless_predicting(problem, settings, host)
    public = [port for port in ports if not port.on_loopback]
    if public and not any(bridge.nat for bridge in routed):
        raise BerthError(f"ports: {routed[0].name} is isolated, so {public[0]} must begin with 127.0.0.1:")
    statics = [nic for nic in static_nics(settings.config) if nic.ipv4]
    if public and links <= {nic.link for nic in statics} and not any(nic.gateways for nic in statics):
        return settings.with_warnings(
            "the container has no gateway, so it cannot reply to outside clients on its ports"
        )
    return settings
