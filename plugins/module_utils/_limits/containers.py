"""The limits of running Docker containers and of the containers of pods."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Callable, Collection, Iterator, Mapping

from .._cgroups.limit_files import PERIOD
from .._host.errors import BerthError
from .._host.processes import cgroups_of, live_process
from .._runtimes.clients import grpc
from .._runtimes.clients.cri import Cri, running_runtimes
from .._runtimes.clients.docker_api import running_docker
from .._runtimes.workloads import NAME_LABELS
from .kernel import Cgroups, Kernel, parse_value
from .model import UNLIMITED, LimitFinding, Subject, UnitLimits, Value, plain

_POD_CGROUP = re.compile(r"[^/:]*pod[0-9a-f][0-9a-f_-]{31,35}(\.slice)?")
_DOCKER_FLAGS = {"cpus": "cpus", "cpuset": "cpuset-cpus", "pids": "pids-limit"}
_POD_SETTINGS = {
    "memory": "resources.limits.memory in the pod's spec",
    "cpus": "resources.limits.cpu in the pod's spec",
    "pids": "kubelet's podPidsLimit",
}
_TIMEOUT = 20


@dataclass(frozen=True)
class Running:
    kind: str
    owner: str
    id: str
    pid: int
    intended: Mapping[str, Value]
    parent: str  # the cgroup that was requested as the container's parent
    update: Callable[[str, Value], str] | None = None  # the runtime's command that changes a limit


def running_containers(kinds: Collection[str]) -> Iterator[Running | LimitFinding]:
    """The running containers. Docker is queried for every kind, because Docker may also run pods."""
    docker = running_docker(timeout=_TIMEOUT)
    try:
        if docker:
            yield from map(from_docker, docker.inspect_each(docker.containers()))
    except BerthError as error:
        yield _no_answer("docker" if "docker" in kinds else "kubernetes", "docker", error)
    if "kubernetes" not in kinds:
        return
    for name, cri in running_runtimes(timeout=_TIMEOUT).items():
        try:
            yield from _ask_cri(cri)
        except grpc.RpcError as error:
            if error.code != grpc.UNIMPLEMENTED:
                yield _no_answer("kubernetes", name, error)


def from_docker(details: Mapping[str, Any]) -> Running:
    given, labels = details["HostConfig"], details["Config"].get("Labels") or {}
    cpus = (given.get("NanoCpus") or 0) / 1e9 or (given.get("CpuQuota") or 0) / (given.get("CpuPeriod") or PERIOD)
    intended = {
        **_memory_and_swap(given.get("Memory"), given.get("MemorySwap")),
        **_given(cpus=cpus, cpuset=given.get("CpusetCpus"), pids=given.get("PidsLimit")),
    }
    place = details["Id"], details["State"]["Pid"], intended, given.get("CgroupParent") or ""
    if "io.kubernetes.pod.uid" in labels:
        return Running("kubernetes", _pod_owner(labels), *place)
    name = details["Name"].lstrip("/")
    return Running("docker", name, *place, partial(_docker_update, name, given))


def from_cri(container_id: str, labels: Mapping[str, str], info: Mapping[str, Any]) -> Running:
    linux = (info.get("runtimeSpec") or {}).get("linux") or {}
    resources = linux.get("resources") or {}
    memory, cpu, files = (resources.get(key) or {} for key in ("memory", "cpu", "unified"))
    intended = {
        **_memory_and_swap(memory.get("limit"), memory.get("swap")),
        **_given(
            cpus=(cpu.get("quota") or 0) / (cpu.get("period") or PERIOD),
            cpuset=cpu.get("cpus"),
            pids=(resources.get("pids") or {}).get("limit"),
        ),
    }
    for limit, file in (("memory_high", "memory.high"), ("swap", "memory.swap.max")):
        if file in files:  # this file is written last, so it overrides
            intended[limit] = parse_value(limit, files[file])
    intended = {limit: value for limit, value in intended.items() if value != UNLIMITED}
    parent = linux.get("cgroupsPath", "")
    return Running("kubernetes", _pod_owner(labels), container_id, info.get("pid", 0), intended, parent)


def examine(container: Running, units: Mapping[str, UnitLimits], kernel: Kernel) -> Iterator[Subject | LimitFinding]:
    cgroups = cgroups_of(container.pid)
    # An init inside may have moved below the cgroup that holds the limits.
    matches = {key: re.match(rf".*?{re.escape(container.id)}[^/]*", path) for key, path in cgroups.items()}
    own = {key: match.group() for key, match in matches.items() if match}
    live = kernel.parse(kernel.read(own))
    if not live_process(container.pid):
        return
    tracking = kernel.tracking.controllers if kernel.tracking else next(iter(own), "")
    if not own:
        reason = f"the process is in {cgroups.get(tracking)}, which is not the container's own cgroup"
        cure = "restart the container; if the runtime has its own kernel, check the limits inside the container"
        yield LimitFinding("outside_cgroup", container.owner, reason, cure, kind=container.kind)
        return
    path = own.get(tracking, "")
    if path:
        yield from misplaced(container, path)
    setter = partial(_setter, container, kernel, own)
    yield Subject(container.kind, container.owner, container.intended, live, setter, units.get(path), cgroups=own)


def misplaced(container: Running, path: str) -> Iterator[LimitFinding]:
    pod = _POD_CGROUP.search(container.parent) if container.kind == "kubernetes" else None
    if pod and pod.group() not in path.split("/"):
        reason = "the container runs outside its pod's cgroup, so the pod's and the node's limits do not apply"
        cure = "give kubelet and its runtime one cgroup driver, with the playbook berth.containers.switch_cgroup_driver"
        finding = LimitFinding("outside_pod", container.owner, reason, cure, kind="kubernetes", limit="placement")
        yield replace(finding, intended=pod.group(), kernel=path)


def _ask_cri(cri: Cri) -> Iterator[Running | LimitFinding]:
    for container in cri.containers():
        status = cri.container_status(container.id) if container.state == "running" else None
        if status and status.state == "running":
            found = from_cri(container.id, container.labels, status.info)
            if found.pid and "runtimeSpec" in status.info:
                yield found
            else:
                reason = "the runtime does not report the container's process and limits"
                cure = f"crictl inspect {container.id}"
                yield LimitFinding("limits_untold", found.owner, reason, cure, kind="kubernetes")


def _no_answer(kind: str, service: str, error: BerthError) -> LimitFinding:
    cure = f"see why the daemon does not answer: journalctl -u {service}"
    return LimitFinding("daemon_silent", service, str(error), cure, kind=kind)


def _given(**limits: Value | None) -> dict[str, Value]:
    """The limits that are set. Runtimes write "no limit" as 0, -1, "" or null."""
    return {name: value for name, value in limits.items() if value and (isinstance(value, str) or value > 0)}


def _pod_owner(labels: Mapping[str, str]) -> str:
    return "/".join(labels.get(key, "?") for key in NAME_LABELS)


def _memory_and_swap(memory: int | None, total: int | None) -> dict[str, Value]:
    """Runtimes give swap as the total with memory. Equal values mean no swap."""
    if not memory or memory < 0:
        return {}
    return {"memory": memory, "swap": total - memory} if total and total >= memory else {"memory": memory}


def _setter(container: Running, kernel: Kernel, cgroups: Cgroups, limit: str, value: Value) -> str:
    """The command that sets the limit, or removes it if the owner has no setting for that limit."""
    if command := container.update and container.update(limit, value):
        return command
    if limit in container.intended:
        total = {"swap": container.intended["swap"]} if limit == "memory" and "swap" in container.intended else {}
        return kernel.shell_writes(cgroups, {limit: value, **({} if kernel.unified else total)})
    if container.kind == "kubernetes" and limit in _POD_SETTINGS:
        return f"recreate the pod, with {_POD_SETTINGS[limit]} at {plain(value)}"
    return kernel.shell_writes(cgroups, {limit: UNLIMITED})


def _docker_update(name: str, given: Mapping[str, Any], limit: str, value: Value) -> str:
    """Empty if Docker has no setting for the limit."""
    limits = {**_memory_and_swap(given.get("Memory"), given.get("MemorySwap")), limit: value}
    if limit in ("memory", "swap") and "memory" in limits:  # Docker takes them together, and -1 for any swap
        total = int(limits["memory"]) + int(limits["swap"]) if "swap" in limits else -1
        flags = [f"--memory={limits['memory']}", f"--memory-swap={total}"]
    elif limit == "cpus" and (given.get("CpuQuota") or given.get("CpuPeriod")):  # --cpus conflicts with these
        flags = [f"--cpu-quota={round(float(value) * (given.get('CpuPeriod') or PERIOD))}"]
    elif limit in _DOCKER_FLAGS:
        flags = [f"--{_DOCKER_FLAGS[limit]}={plain(value)}"]
    else:
        return ""
    return shlex.join(["docker", "update", *flags, name])
