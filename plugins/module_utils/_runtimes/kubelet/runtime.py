"""kubelet, which runs nothing itself but has a driver as the runtimes do, and follows their protocol."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any, Collection, Iterator, Mapping

from ..._host import systemd
from ..._host.errors import BerthError
from ..config import CGROUPFS, SYSTEMD, Config
from ..findings import Finding
from ..installation import CRI_DOCKER
from ..launch import Launch
from ..placement import started_at
from ..runtime import Runtime
from ..workloads import CONTAINER, Workload
from . import running
from .config import USUAL_FILES, KubeletConfig

_SYMPTOMS = {
    (SYSTEMD, CGROUPFS): "pods run outside their own cgroup and are recreated again and again",
    (CGROUPFS, SYSTEMD): "no pod can start",
}


class Kubelet(Runtime):
    name = program = "kubelet"
    traces = USUAL_FILES
    settings: KubeletConfig | None = None  # its config, if that could be read
    runtime_name = ""  # or the endpoint of a runtime that is not known here
    runtime: Runtime | None = None
    follows_runtime = False  # it takes the runtime's answer over its own setting

    def read(self, launch: Launch) -> Config:
        self.settings = KubeletConfig(self.installation.tree, launch)
        return self.settings

    def choose_runtime(self, runtimes: Mapping[str, Runtime]) -> None:
        """Works out which of the installed runtimes it uses."""
        if self.settings and not self.settings.not_applicable:
            self.runtime_name = _runtime_name(self.settings, runtimes)
            self.runtime = runtimes.get(self.runtime_name)
        if self.runtime:
            self.runtime.used_by_kubelet = True

    def check_following(self, target: str | None) -> None:
        """Sets `follows_runtime` once the runtime has been asked, unless both and the target driver are the same."""
        runtime, settings = self.runtime, self.settings
        if not (settings and runtime and runtime.tells_kubelet) or runtime.config.not_applicable:
            return
        if settings.driver and {runtime.config.driver, runtime.answer, target} <= {settings.driver, None}:
            return  # starting kubelet to learn its release is slow
        release, gate = self.release() or (), settings.feature_gate("KubeletCgroupDriverFromCRI")
        self.follows_runtime = release >= (1, 28) and (release >= (1, 31) if gate is None else gate)

    def ask(self, timeout: float) -> None:
        """Weighs the evidence of its driver, strongest first: kubelet tells nobody without credentials."""
        if not self.settings:
            return
        pid = self.service.pid
        places = [pod.placement for pod in sorted(self.pods, key=lambda pod: pod.created_at) if pod.placement]
        if places and started_at(places[-1].pid) > started_at(pid):
            self.live = places[-1].parent_driver
        else:
            self.live = self._driver_at_start() or _logged_driver(pid) or (places[-1].parent_driver if places else None)

    def faults(self, excluded: Collection[str]) -> Iterator[Finding]:
        yield from super().faults(excluded)
        runtime, name = self.runtime, self.runtime_name
        if runtime is None:
            return
        if runtime.config.not_applicable:
            yield Finding("cri_disabled", name, f"kubelet uses {name}, but {runtime.config.not_applicable}")
        pairs = {"is configured for": (self.configured, runtime.configured), "runs with": (self.live, runtime.live)}
        for verb, (ours, theirs) in pairs.items():
            if ours and theirs and ours != theirs:
                symptom = _SYMPTOMS.get((ours, theirs)) if name == "containerd" else None
                reason = f"kubelet {verb} {ours} but {name} {verb} {theirs}: {symptom or 'kubelet or its pods fail'}"
                yield Finding("driver_mismatch", self.name, reason)
        if runtime.answer and runtime.live and runtime.answer != runtime.live:
            reason = f"{name} runs with {runtime.live} but tells kubelet {runtime.answer}"
            yield Finding("driver_mismatch", name, reason)

    def describe(self) -> dict[str, Any]:
        entry, config = super().describe(), self.config
        if not self.runtime_name:
            return entry
        if self.follows_runtime and config.driver != self.configured:
            entry["source"] = f"{self.runtime_name}'s answer over CRI, which overrides {config.source}"
        return {
            **entry,
            "runtime": self.runtime_name,
            "in_cluster": bool(config.launch.value("kubeconfig")),
            "node_name": (config.launch.value("hostname-override") or os.uname().nodename).strip().lower(),
        }

    @property
    def configured(self) -> str | None:
        return self.runtime.config.driver if self.follows_runtime and self.runtime else super().configured

    @property
    def pods(self) -> list[Workload]:
        return [item for item in self.runtime.workloads if item.kind != CONTAINER] if self.runtime else []

    def drivers_of(self, pod: Workload, excluded: Collection[str]) -> set[str | None]:
        """Its own and its runtime's. A sandbox keeps them for life; for a dead one they are inferred."""
        theirs = self.runtime.drivers_of(pod, excluded) if self.runtime else set()
        return {pod.placement.parent_driver if pod.placement else self.live, *theirs}

    def health_error(self) -> str:
        """Asks /healthz, if it serves that. Empty if all is well."""
        return running.health_error(self.settings) if self.settings and running.serves_health(self.settings) else ""

    def _driver_at_start(self) -> str | None:
        """The driver that it was started with, if nothing that it consulted has changed since."""
        started, runtime = started_at(self.service.pid), self.runtime
        if runtime:
            answering = self.installation.services[CRI_DOCKER] if runtime.name == "docker" else runtime.service
            if runtime.answer and not 0 < started_at(answering.pid) <= started:
                return None
            if self.follows_runtime:
                return runtime.answer
        with suppress(BerthError):  # the files may have been broken since
            config = running.config_of(self.service.pid)
            if config.launch.values("cgroup-driver") or config.unchanged_since(started):
                return config.driver
        return None


def _runtime_name(settings: KubeletConfig, runtimes: Mapping[str, Runtime]) -> str:
    if settings.launch.value("container-runtime") == "docker":
        return "docker"
    endpoint = settings.setting("containerRuntimeEndpoint")
    if not endpoint:
        return "docker" if "docker" in runtimes and _defaults_to_docker(settings, runtimes) else "containerd"
    path = settings.tree.resolve(endpoint.replace("unix://", "", 1))
    for name, runtime in runtimes.items():
        if runtime.config.socket and settings.tree.resolve(runtime.config.socket) == path:
            return name
    return next((name for name in ("containerd", "crio", "docker") if name in os.path.basename(path)), endpoint)


def _defaults_to_docker(settings: KubeletConfig, runtimes: Mapping[str, Runtime]) -> bool:
    """Whether this kubelet talks to Docker when no endpoint is named, as it did until 1.23."""
    if settings.launch.binary:
        return bool(settings.tree.contains(settings.launch.binary, b"k8s.io/kubernetes/pkg/kubelet/dockershim"))
    return "containerd" not in runtimes or bool(runtimes["containerd"].config.not_applicable)


def _logged_driver(pid: int) -> str | None:
    started = int(started_at(pid))
    lines = systemd.journal_lines(f"_PID={pid}", since=started - 1, until=started + 300)
    found = re.search(r'Node ?Config.*CgroupDriver"?:"?(systemd|cgroupfs)', "\n".join(lines))
    return found.group(1) if found else None
