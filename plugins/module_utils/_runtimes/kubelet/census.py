"""Lists the pods and containers that exist according to kubelet and its runtime."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..._host import paths
from ..._host.errors import BerthError, describe
from ..._host.files import list_directory
from ..._host.processes import Process, find_daemons, live_process
from ..clients import grpc
from ..clients.cri import SOCKETS, Cri, running_runtimes
from ..clients.docker_api import ENDED, Docker, running_docker
from ..containerd.handlers import default_driver

if TYPE_CHECKING:
    from .config import KubeletConfig


@dataclass
class PodCensus:
    kubelet: Process
    config: KubeletConfig
    pods_directory: str
    pod_names: dict[str, str] = field(default_factory=dict)  # by UID, of each pod that has a sandbox
    ready_pods: set[str] = field(default_factory=set)
    unfinished: set[str] = field(default_factory=set)  # ids of containers and sandboxes that have not ended
    running_sandboxes: set[str] = field(default_factory=set)
    driver: str | None = None  # only if kubelet and its runtime are known to agree on it
    clients: list[Cri] = field(default_factory=list)  # the CRI runtimes that answered

    def has_pod(self, uid: str) -> bool:
        """Whether the pod exists. kubelet keeps a pod's directory until the pod and its mounts are gone."""
        return uid in self.pod_names or paths.is_directory(f"{self.pods_directory}/{uid}")

    def is_current(self) -> bool:
        now = live_process(self.kubelet.pid)
        return now is not None and now.started == self.kubelet.started


def take_census() -> PodCensus:
    """Queries kubelet's runtime. Raises BerthError if the answer would be a guess."""
    pid = find_daemons(["kubelet"]).get("kubelet")
    kubelet = live_process(pid) if pid else None
    if not kubelet:
        raise BerthError("kubelet is not running, so the existing pods cannot be determined")
    from .running import config_of  # a late import, compiled only where kubelet runs

    try:
        config = config_of(kubelet.pid)
        root = config.launch.path("root-dir") or "/var/lib/kubelet"
        census = PodCensus(kubelet, config, config.tree.real(f"{root}/pods"))
    except OSError as error:
        raise BerthError(f"kubelet's settings cannot be read: {describe(error)}") from None
    drivers = _ask_runtimes(census)
    if not drivers:
        raise BerthError("kubelet's container runtime is not running, so it cannot confirm that a pod is gone")
    known = list_directory(census.pods_directory)
    if not paths.is_directory(census.pods_directory) or (census.ready_pods and census.ready_pods.isdisjoint(known)):
        raise BerthError(f"{census.pods_directory} does not contain the pods that are running")
    driver = kubelets_driver(census)
    census.driver = driver if drivers == {driver} else None
    return census


def kubelets_driver(census: PodCensus) -> str | None:
    """The driver of the running kubelet, whose files may have been written again since it started."""
    from ..placement import placements, started_at
    from .running import live_driver

    pid, config, places = census.kubelet.pid, census.config, placements()
    sandboxes = [places[each] for each in census.running_sandboxes if each in places]
    newest = max(sandboxes, key=lambda place: started_at(place.pid), default=None)
    return live_driver(pid, newest, lambda: config.driver if config.unchanged_since(started_at(pid)) else None)


def _ask_runtimes(census: PodCensus) -> set[str | None]:
    """Fills the census, and returns the cgroup drivers of the runtimes that may be kubelet's."""
    endpoint = census.config.setting("containerRuntimeEndpoint")
    docker = running_docker()
    if census.config.launch.value("container-runtime") == "docker" or "docker" in endpoint:
        return {_ask_docker(census, docker)} if docker else set()
    if endpoint:
        return {_ask_cri(census, Cri(endpoint))}
    # The default was Docker up to kubelet 1.23, and is containerd now. Only the runtime in use has pods.
    drivers = set()
    for cri in running_runtimes(names=SOCKETS).values():
        try:
            drivers.add(_ask_cri(census, cri))
        except grpc.RpcError as error:
            if error.code != grpc.UNIMPLEMENTED:
                raise
    if docker and not census.ready_pods:
        of_docker = _ask_docker(census, docker)
        return {of_docker} if census.ready_pods else {of_docker, *drivers}
    return drivers


def _ask_cri(census: PodCensus, cri: Cri) -> str | None:
    census.unfinished.update(container.id for container in cri.containers() if container.state != "exited")
    for sandbox in cri.sandboxes():
        census.pod_names[sandbox.uid] = sandbox.name
        if sandbox.ready:
            census.ready_pods.add(sandbox.uid)
            census.unfinished.add(sandbox.id)
            census.running_sandboxes.add(sandbox.id)
    census.clients.append(cri)
    return cri.cgroup_driver() or default_driver(cri.status())


def _ask_docker(census: PodCensus, docker: Docker) -> str | None:
    for container in docker.containers(stopped_too=True):
        labels = container.get("Labels") or {}
        uid = labels.get("io.kubernetes.pod.uid")
        if container["State"] not in ENDED:
            census.unfinished.add(container["Id"])
        if uid:
            census.pod_names[uid] = labels.get("io.kubernetes.pod.name", uid)
            if container["State"] == "running":
                census.ready_pods.add(uid)
                if labels.get("io.kubernetes.docker.type") == "podsandbox":
                    census.running_sandboxes.add(container["Id"])
    return docker.info().get("CgroupDriver")
