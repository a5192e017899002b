"""Nodes and pods, parsed from the API server's JSON."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

_CONTROL_PLANE_ROLES = ("control-plane", "master")
_CORDON = "node.kubernetes.io/unschedulable"


@dataclass(frozen=True)
class ClusterNode:
    name: str
    ready: bool
    cordoned: bool
    control_plane: bool

    @classmethod
    def parse(cls, item: Mapping[str, Any]) -> ClusterNode:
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
    controller: str  # the controller's kind: Node for a static pod, empty for a bare pod
    container_id: str  # of the first container; empty before it has started
    ready: bool  # whether the first container is ready
    successors: str  # a glob for the replacements that the controller may put on a cordoned node; empty if none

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
        """Whether the pod is ready in a new container. The old container shows as ready until kubelet reports."""
        return self.ready and self.container_id not in ("", old_container_id)


def _tolerates_cordon(toleration: Mapping[str, Any]) -> bool:
    """Whether this toleration matches the taint of a cordoned node, which has no value."""
    key, any_value = toleration.get("key"), toleration.get("operator") == "Exists"
    if toleration.get("effect") not in (None, "", "NoSchedule"):
        return False
    return key == _CORDON and (any_value or not toleration.get("value")) if key else any_value
