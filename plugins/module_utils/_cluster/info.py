"""Reads nodes and their pods. The entry of cluster_node_info."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .kubectl import Kubectl
from .model import ClusterNode, Pod


def describe_node(kubectl: Kubectl, name: str) -> dict[str, Any]:
    """Return the node and, for a control-plane node, its peers. For a worker, the nodes are not listed."""
    node = read_node(kubectl, name)
    nodes = map(ClusterNode.parse, kubectl.items("nodes") if node and node.control_plane else [])
    return {
        "changed": False,
        "node": asdict(node) if node else None,
        "peers": [asdict(other) for other in nodes if other.control_plane and other.name != name],
    }


def read_node(kubectl: Kubectl, name: str) -> ClusterNode | None:
    item = kubectl.get(f"node/{name}")
    return ClusterNode.parse(item) if item else None


def read_pods(kubectl: Kubectl, node: str) -> list[Pod]:
    items = kubectl.items("pods", "--all-namespaces", f"--field-selector=spec.nodeName={node}")
    return [Pod.parse(item) for item in items]
