"""Deletes the conntrack entries of UDP flows that do not match the published ports.

NAT is decided by a flow's first packet. A client that sends continuously, such as a VPN or a logger, would keep the
decision made while the container was stopped, had another address, or still had the port.
"""

from __future__ import annotations

import ipaddress
import time
from typing import Collection, Sequence

from . import spans
from .conntrack import Flow, delete_flows, read_flows
from .rules import Publication
from .settings import Bridge

_ROUNDS, _PAUSE = 10, 0.05


def forget_flows(bridges: Sequence[Bridge], published: Sequence[Publication], own_addresses: Collection[str]) -> None:
    stale = [flow for flow in read_flows() if is_stale(flow, bridges, published, own_addresses)]
    # An answer that is under way recreates the flow from the container's side, through the bridge's NAT.
    ended = {(flow.client, flow.asked) for flow in stale if flow.asked != flow.served}
    for _round in range(_ROUNDS):
        if not stale:
            return
        delete_flows(stale)
        time.sleep(_PAUSE)
        stale = [flow for flow in read_flows() if flow.protocol == "udp" and (flow.served, flow.seen_as) in ended]


def is_stale(
    flow: Flow, bridges: Sequence[Bridge], published: Sequence[Publication], own_addresses: Collection[str]
) -> bool:
    """Whether a UDP flow misses its published port, or reaches a container without a port that admits the client.

    A flow that some rule still forwards, such as another program's, gets the same entry again with its next packet.
    """
    if flow.protocol != "udp":
        return False
    address, number = flow.asked
    for each in (each for each in published if each.port.protocol == "udp"):
        port = each.port
        if number in port.outer and address in ([port.address] if port.address else own_addresses):
            misses = flow.served != (each.address, port.inner[port.outer.index(number)])
            return misses or not (flow.client[0] in own_addresses or _surely_admitted(flow, each))
    server = ipaddress.IPv4Address(flow.served[0])
    return flow.asked != flow.served and any(server in bridge.address.network for bridge in bridges)


def _surely_admitted(flow: Flow, published: Publication) -> bool:
    """An entry does not tell on which interface its client arrived."""
    client = int(ipaddress.IPv4Address(flow.client[0]))
    gates = (gate for gate in published.gates if not gate.link and gate.address in ("", flow.asked[0]))
    return any(spans.holds(gate.sources, client) for gate in gates)
