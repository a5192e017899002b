"""What is checked before a switch changes anything."""

from __future__ import annotations

from .._formats.command_line import plain
from .._host import systemd
from .._host.commands import run
from .._host.errors import BerthError
from .._runtimes.clients.cri import Cri
from .._runtimes.clients.docker_api import Docker
from .._runtimes.config import SYSTEMD
from .._runtimes.containerd.config import ContainerdConfig
from .._runtimes.docker.config import DockerConfig, is_slice
from .._runtimes.findings import listed
from .._runtimes.installation import parse_release
from .._runtimes.node import Node
from .._runtimes.workloads import CONTAINER, Workload
from .plan import Plan, Request, refuse_disruption


def check_host(node: Node, request: Request) -> None:
    tree, kubelet = node.installation.tree, node.components.get("kubelet")
    if node.installation.offline and kubelet and kubelet.service.pid:
        raise BerthError("offline is for machine images, and kubelet is running here; stop it, or drop offline")
    if request.driver != SYSTEMD:
        return
    if node.installation.offline:
        has_systemd = any(map(tree.exists, ("/usr/lib/systemd/systemd", "/lib/systemd/systemd")))
        if tree.exists("/sbin/init") and not has_systemd:
            raise BerthError("the systemd driver needs systemd, and this image boots another init; use cgroupfs")
    elif not systemd.is_running():
        raise BerthError(
            "the systemd driver needs systemd, which does not run on this host; use cgroupfs, or offline for an image"
        )


def check_plan(node: Node, request: Request, plan: Plan) -> None:
    docker = node.components.get("docker")
    if docker and isinstance(docker.client, Docker) and "docker" in plan.restarts and request.driver == SYSTEMD:
        _refuse_foreign_parents(docker.client)
    if docker and "docker" in plan.restarts and node.runtime_name != "docker":
        _refuse_foreign_pods(docker.workloads)
    if node.installation.offline or not request.restart_services:
        return
    refuse_disruption(plan.disturbed, request)
    for name in plan.restarts:
        service = node.service(name)
        if service.pid and not service.managed:
            raise BerthError(
                f"{name} (process {service.pid}) does not run as {service.unit}, so it cannot be restarted; "
                "set restart_services to false and restart it yourself"
            )
        if service.pid and name in node.components:
            if node.components[name].silence:  # so what it runs is unknown
                raise BerthError(f"the switch would restart {name}, and {node.components[name].silence}")
            _refuse_unloadable(node, name)
    cri = node.runtime.client if node.runtime and plan.pods else None
    if isinstance(cri, Cri) and not cri.network_ready():
        stuck = [pod.name for pod in plan.pods if pod.running and not cri.on_host_network(pod.id)]
        if stuck:
            raise BerthError(f"the CNI plugin is not ready, so these pods could be only half removed: {listed(stuck)}")


def _refuse_foreign_parents(docker: Docker) -> None:
    rejected = []
    for item in docker.containers(stopped_too=True):
        details = None if "io.kubernetes.docker.type" in (item.get("Labels") or {}) else docker.inspect(item["Id"])
        if details and not is_slice(details["HostConfig"].get("CgroupParent") or ""):
            rejected.append(f"{details['Name'].lstrip('/')} ({details['HostConfig']['CgroupParent']})")
    if rejected:
        raise BerthError(
            f"the systemd driver would reject the cgroup-parent of these containers: {listed(rejected)}. "
            "Remove them, or recreate them with a parent that ends in .slice"
        )


def _refuse_foreign_pods(workloads: list[Workload]) -> None:
    pods = [item.name for item in workloads if item.kind != CONTAINER]
    if pods:
        raise BerthError(
            f"Docker runs pods of a kubelet that cannot be switched with it, such as that of k3s: {listed(pods)}. "
            "Switch both by hand, or remove these pods if they are left over"
        )


def _refuse_unloadable(node: Node, name: str) -> None:
    """A daemon whose files broke after it read them would not come back, not even by a rollback."""
    component = node.components[name]
    config, binary, reason = component.config, component.config.launch.binary, component.config.refusal
    if config.launch.missing:
        reason = f"{config.launch.missing[0]} is missing"
    elif binary and isinstance(config, ContainerdConfig):
        done = run([binary, "--config", config.path, "config", "dump"])
        reason = done.stderr.strip()[-500:] if done.rc else ""
    elif binary and isinstance(config, DockerConfig):
        if (parse_release(run([binary, "--version"]).stdout) or ()) >= (23,):
            done = run([binary, "--validate", *map(plain, config.launch.words)])
            reason = done.stderr.strip()[-500:] if done.rc else ""
        elif config.needs_docker_23:
            reason = f"before version 23 it cannot read {config.path}, which is empty or has a byte order mark"
    if reason:
        raise BerthError(f"{name} would not start again, whatever its driver: {reason}")
