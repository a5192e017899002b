"""What the collector knows of a container, whichever engine has it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Mapping

from .._runtimes.workloads import NAME_LABELS, POD_UID

DOCKER, KUBERNETES = "docker", "kubernetes"
GONE = "something else removed it meanwhile"
RESTARTED = "it was started again meanwhile"


@dataclass(frozen=True)
class Container:
    engine: str
    id: str
    name: str
    state: str
    remove: Callable[[], str]  # gives the reason if the container turns out to be needed or gone, else ""
    image: str = ""
    created: float = 0  # seconds since the epoch; 0 if it has not happened
    started: float = 0
    finished: float = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    restart_policy: str = ""
    manager: str = ""  # Compose, Swarm and the like
    borrows: frozenset[str] = frozenset()  # names or ids of containers whose volumes or namespaces it uses
    anonymous_volumes: frozenset[str] = frozenset()

    @property
    def names(self) -> tuple[str, ...]:
        """All that `exclude` is matched against."""
        of_pod = (self.labels.get(key, "") for key in (*NAME_LABELS[1:], POD_UID))
        return tuple(filter(None, (self.name, self.id, self.id[:12], *of_pod)))


def name_in_pod(labels: Mapping[str, str]) -> str:
    """NAMESPACE/POD/CONTAINER; empty unless kubelet's labels are complete."""
    parts = [labels.get(key, "") for key in NAME_LABELS]
    return "/".join(parts) if all(parts) and labels.get(POD_UID) else ""
