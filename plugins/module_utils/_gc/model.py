"""A container as the garbage collector sees it, for any engine."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Mapping

from .._runtimes.workloads import NAME_LABELS, POD_UID

DOCKER, KUBERNETES = "docker", "kubernetes"
GONE = "something else removed the container during the run"
RESTARTED = "the container was started again during the run"


@dataclass(frozen=True)
class Container:
    engine: str
    id: str
    name: str
    state: str
    remove: Callable[[], str]  # returns "", or the reason if the container is needed or already gone
    image: str = ""
    created: float = 0  # seconds since the epoch; 0 if the event has not happened
    started: float = 0
    finished: float = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    restart_policy: str = ""
    manager: str = ""  # Compose, Swarm and the like
    uses: frozenset[str] = frozenset()  # names or ids of containers whose volumes or namespaces it uses
    anonymous_volumes: frozenset[str] = frozenset()

    @property
    def names(self) -> tuple[str, ...]:
        """The names that `exclude` is matched against."""
        of_pod = (self.labels.get(key, "") for key in (*NAME_LABELS[1:], POD_UID))
        return tuple(filter(None, (self.name, self.id, self.id[:12], *of_pod)))


def name_in_pod(labels: Mapping[str, str]) -> str:
    """NAMESPACE/POD/CONTAINER; empty unless kubelet's labels are complete."""
    parts = [labels.get(key, "") for key in NAME_LABELS]
    return "/".join(parts) if all(parts) and labels.get(POD_UID) else ""
