"""The limits of running Docker containers and of the containers of pods."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from functools import partial
from typing import Any, Callable, Collection, Iterator, Mapping

from .._host.errors import BerthError
from .._host.processes import cgroups_of, process
from .._runtimes.clients import grpc
from .._runtimes.clients.cri import Cri, running_runtimes
from .._runtimes.clients.docker_api import running_docker
from .judge import set_property
from .kernel import Kernel
from .model import Finding, Subject, Unit, Value, plain

_POD_CGROUP = re.compile(r"[^/:]*pod[0-9a-f][0-9a-f_-]{31,35}(\.slice)?")
_PERIOD = 100_000
_TIMEOUT = 20


@dataclass(frozen=True)
class Running:
    kind: str
    owner: str
    id: str
    pid: int
    intended: Mapping[str, Value]
    parent: str  # the cgroup that its runtime was asked to put it under
    setter: Callable[[str, Value], str]


def running_containers(kinds: Collection[str]) -> Iterator[Running | Finding]:
    """The containers that run. Docker is asked whatever the kinds, as it may run pods too."""
    docker = running_docker(timeout=_TIMEOUT)
    try:
        if docker:
            yield from map(from_docker, filter(None, (docker.inspect(each["Id"]) for each in docker.containers())))
    except BerthError as error:
        yield _no_answer("docker" if "docker" in kinds else "kubernetes", "docker", error)
    for name, cri in running_runtimes(timeout=_TIMEOUT).items() if "kubernetes" in kinds else ():
        try:
            yield from _ask_cri(cri) if name != "cri-dockerd" else ()
        except grpc.RpcError as error:
            if error.code != grpc.UNIMPLEMENTED:
                yield _no_answer("kubernetes", name, error)


def from_docker(details: Mapping[str, Any]) -> Running:
    given, labels = details["HostConfig"], details["Config"].get("Labels") or {}
    cpus = (given.get("NanoCpus") or 0) / 1e9 or (given.get("CpuQuota") or 0) / (given.get("CpuPeriod") or _PERIOD)
    intended = _given(
        memory=given.get("Memory"), cpus=cpus, cpuset=given.get("CpusetCpus"), pids=given.get("PidsLimit")
    )
    place = details["Id"], details["State"]["Pid"], intended, given.get("CgroupParent") or ""
    if "io.kubernetes.pod.uid" in labels:
        return Running("kubernetes", _pod_owner(labels), *place, _pod_setter)
    name = details["Name"].lstrip("/")
    return Running("docker", name, *place, partial(_docker_setter, name, given))


def from_cri(container_id: str, labels: Mapping[str, str], info: Mapping[str, Any]) -> Running:
    linux = (info.get("runtimeSpec") or {}).get("linux") or {}
    resources = linux.get("resources") or {}
    cpu, high = resources.get("cpu") or {}, (resources.get("unified") or {}).get("memory.high", "")
    intended = _given(
        memory=(resources.get("memory") or {}).get("limit"),
        memory_high=int(high) if high.isdigit() else None,
        cpus=(cpu.get("quota") or 0) / (cpu.get("period") or _PERIOD),
        cpuset=cpu.get("cpus"),
        pids=(resources.get("pids") or {}).get("limit"),
    )
    parent = linux.get("cgroupsPath", "")
    return Running("kubernetes", _pod_owner(labels), container_id, info.get("pid", 0), intended, parent, _pod_setter)


def examine(container: Running, units: Mapping[str, Unit], kernel: Kernel) -> Iterator[Subject | Finding]:
    cgroups = cgroups_of(container.pid)
    # An init inside may have moved below the cgroup that holds the limits.
    matches = {key: re.match(rf".*?{re.escape(container.id)}[^/]*", path) for key, path in cgroups.items()}
    own = {key: match.group() for key, match in matches.items() if match}
    live = kernel.limits_of(own)
    state = process(container.pid)
    if state is None or state.state == "Z":
        return
    tracking = kernel.tracking.controllers if kernel.tracking else next(iter(own), "")
    if not own:
        reason = f"its process is in {cgroups.get(tracking)}, which is not the container's own cgroup"
        cure = "restart the container; under a runtime with a kernel of its own, check the limits in there"
        yield Finding(container.kind, container.owner, "all", "outside_cgroup", reason, cure)
        return
    path = own.get(tracking, "")
    yield from misplaced(container, path) if path else ()
    unit = units.get(path)
    yield Subject(container.kind, container.owner, container.intended, live, partial(_setter, container, unit), unit)


def misplaced(container: Running, path: str) -> Iterator[Finding]:
    pod = _POD_CGROUP.search(container.parent) if container.kind == "kubernetes" else None
    if pod and pod.group() not in path.split("/"):
        reason = "it runs outside its pod's cgroup, so the limits of the pod and of the node miss it"
        cure = "give kubelet and its runtime one cgroup driver, with the playbook berth.containers.switch_cgroup_driver"
        yield Finding("kubernetes", container.owner, "placement", "outside_pod", reason, cure, pod.group(), None, path)


def _ask_cri(cri: Cri) -> Iterator[Running | Finding]:
    for container in cri.containers():
        status = cri.container_status(container.id) if container.state == "running" else None
        if status and status.state == "running":
            found = from_cri(container.id, container.labels, status.info)
            if found.pid and "runtimeSpec" in status.info:
                yield found
            else:
                reason = "its runtime does not tell the container's process and limits"
                yield Finding(
                    "kubernetes", found.owner, "all", "limits_untold", reason, f"crictl inspect {container.id}"
                )


def _no_answer(kind: str, service: str, error: BerthError) -> Finding:
    return Finding(
        kind, service, "all", "daemon_silent", str(error), f"see why it does not answer: journalctl -u {service}"
    )


def _given(**limits: Value | None) -> dict[str, Value]:
    """The limits that are set. Runtimes write "no limit" as 0, -1, "" or null."""
    return {name: value for name, value in limits.items() if value and (isinstance(value, str) or value > 0)}


def _pod_owner(labels: Mapping[str, str]) -> str:
    return "/".join(labels.get(f"io.kubernetes.{key}", "?") for key in ("pod.namespace", "pod.name", "container.name"))


def _setter(container: Running, unit: Unit | None, limit: str, value: Value) -> str:
    """How to set the limit. Neither Docker nor a pod has a setting for memory_high."""
    if limit != "memory_high":
        return container.setter(limit, value)
    return set_property(unit.name, limit, value) if unit else container.setter("memory", value)


def _docker_setter(name: str, given: Mapping[str, Any], limit: str, value: Value) -> str:
    flag = {"memory": "memory", "cpus": "cpus", "cpuset": "cpuset-cpus", "pids": "pids-limit"}[limit]
    flags = [f"--{flag}={plain(value)}"]
    if limit == "memory":  # Docker refuses a memory limit above the total with swap, or without one
        total = given.get("MemorySwap") or 0
        flags.append(f"--memory-swap={total if total < 0 or total >= int(value) else 2 * int(value)}")
    if limit == "cpus" and (given.get("CpuQuota") or given.get("CpuPeriod")):  # --cpus conflicts with these
        flags = [f"--cpu-quota={round(float(value) * (given.get('CpuPeriod') or _PERIOD))}"]
    return shlex.join(["docker", "update", *flags, name])


def _pod_setter(limit: str, value: Value) -> str:
    setting = {
        "memory": "resources.limits.memory in the pod's spec",
        "cpus": "resources.limits.cpu in the pod's spec",
        "pids": "kubelet's podPidsLimit",
    }.get(limit)
    if setting is None:
        return "recreate the pod; CPUs are pinned by kubelet's cpuManagerPolicy: static"
    return f"recreate the pod, with {setting} at {plain(value)}"
