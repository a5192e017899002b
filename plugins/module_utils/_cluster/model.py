"""Nodes and pods, from the API server's JSON."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

_CONTROL_PLANE_ROLES = ("control-plane", "master")
_CORDON = "node.kubernetes.io/unschedulable"


@dataclass(frozen=True)
class Node:
    name: str
    ready: bool
    cordoned: bool
    control_plane: bool

    @classmethod
    def parse(cls, item: Mapping[str, Any]) -> Node:
        labels = item["metadata"].get("labels", {})
        conditions = {each["type"]: each["status"] for each in item.get("status", {}).get("conditions", [])}
        return cls(
            name=item["metadata"]["name"],
            ready=conditions.get("Ready") == "True",
            cordoned=item.get("spec", {}).get("unschedulable", False),
            control_plane=any(
                f"node-role.kubernetes.io/{role}" in labels or labels.get("kubernetes.io/role") == role
                for role in _CONTROL_PLANE_ROLES
            ),
        )


@dataclass(frozen=True)
class Pod:
    name: str  # namespace/name
    controller: str  # its kind: Node for a static pod, empty for a bare one
    container_id: str  # of its first container; empty before that has started
    ready: bool  # whether that container is
    successors: str  # a glob on the pods that its controller may put on a cordoned node; empty if it would not

    @classmethod
    def parse(cls, item: Mapping[str, Any]) -> Pod:
        metadata = item["metadata"]
        controllers = (owner["kind"] for owner in metadata.get("ownerReferences", []) if owner.get("controller"))
        container = (item.get("status", {}).get("containerStatuses") or [{}])[0]
        controller = next(controllers, "")
        returns = controller and any(map(_tolerates_cordon, item.get("spec", {}).get("tolerations") or []))
        family = f"{metadata['generateName']}*" if metadata.get("generateName") else metadata["name"]
        return cls(
            name=f"{metadata['namespace']}/{metadata['name']}",
            controller=controller,
            container_id=container.get("containerID", ""),
            ready=container.get("ready", False),
            successors=f"{metadata['namespace']}/{family}" if returns else "",
        )

    @property
    def evictable(self) -> bool:
        return self.controller not in ("DaemonSet", "Node")

    def is_ready_after(self, old_container_id: str) -> bool:
        """Whether it is ready in a new container. The API server shows the old one as ready until kubelet reports."""
        return self.ready and self.container_id not in ("", old_container_id)


def _tolerates_cordon(toleration: Mapping[str, Any]) -> bool:
    """Whether the scheduler lets it past the taint of a cordoned node, which has no value."""
    key, any_value = toleration.get("key"), toleration.get("operator") == "Exists"
    if toleration.get("effect") not in (None, "", "NoSchedule"):
        return False
    return key == _CORDON and (any_value or not toleration.get("value")) if key else any_value
