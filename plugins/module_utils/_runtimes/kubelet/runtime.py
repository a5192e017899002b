"""kubelet, which is not a runtime but also has a cgroup driver, and so implements the same interface."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, Collection, Iterator, Mapping, Sequence

from ..._host.errors import BerthError
from ..._host.findings import Finding
from ..config import CGROUPFS, DEFAULT, SYSTEMD, Config
from ..installation import CRI_DOCKER, Installation
from ..launch import Launch, unit_files
from ..placement import PodProcess, pod_processes, started_at
from ..runtime import Runtime
from ..workloads import CONTAINER, Workload
from . import running
from .cgroup_names import errors_under_systemd
from .config import USUAL_FILES, KubeletConfig
from .foreign import sign_of_a_kubelet

_KNOWN = ("containerd", "crio", "docker")  # as they appear in the name of an endpoint
_SYMPTOMS = {
    (SYSTEMD, CGROUPFS): "pods run outside their own cgroup and are recreated again and again",
    (CGROUPFS, SYSTEMD): "no pod can start",
}


class Kubelet(Runtime):
    name = program = "kubelet"
    traces = USUAL_FILES
    settings: KubeletConfig | None = None  # None if the config could not be read
    runtime_name = ""  # or the endpoint of a runtime that is not known here
    runtime: Runtime | None = None
    expected_runtime: Runtime | None = None  # the runtime that kubelet will probably use once it is set up
    _waits_to_join = False
    follows_runtime = False  # the driver that the runtime reports overrides kubelet's setting
    has_cri_dockerd = False  # so this kubelet may use Docker, whatever can be read of its settings
    processes: Sequence[PodProcess] = ()

    @classmethod
    def find(cls, installation: Installation) -> Kubelet | None:
        """A distribution's own kubelet is found too, with a refusal: its driver is unknown, and must match."""
        found, tree = super().find(installation), installation.tree
        is_idle = found is None or (found.config.not_applicable and not found.service.pid)
        if is_idle and (sign := sign_of_a_kubelet(tree)):
            found = cls(installation)
            found.config.source = "unknown"
            found.config.refusal = (
                f"{sign}, but the settings of that kubelet cannot be found. Set the driver of kubelet and its runtime "
                "in the Kubernetes distribution's own options, or remove what is left of the distribution"
            )
        if found:
            shim = installation.services[CRI_DOCKER]
            found.has_cri_dockerd = bool(shim.pid or unit_files(tree, shim.unit))
        return found

    def read(self, launch: Launch) -> Config:
        self.settings = KubeletConfig(self.installation.tree, launch)
        return self.settings

    def choose_runtime(self, runtimes: Mapping[str, Runtime]) -> None:
        """Determines which installed runtime kubelet uses, or could use after the node has joined."""
        settings = self.settings
        if not settings:
            return
        name = _runtime_name(settings, runtimes)
        if not settings.not_applicable:
            self.runtime_name, self.runtime = name, runtimes.get(name)
            self._waits_to_join = _lacks_credentials(settings)
        elif name in runtimes and not runtimes[name].config.not_applicable:
            self.expected_runtime = runtimes[name]
        else:  # joining may still set an endpoint
            self.expected_runtime = next((each for each in runtimes.values() if each.can_run_pods), runtimes.get(name))

    def check_following(self, target: str | None) -> None:
        """Sets `follows_runtime` after the runtime was queried, unless both already have the target driver."""
        runtime, settings = self.runtime, self.settings
        if not (settings and runtime and runtime.reports_driver) or runtime.config.not_applicable:
            return
        if settings.driver and {runtime.config.driver, runtime.answer, target} <= {settings.driver, None}:
            return  # starting kubelet to learn its release is slow
        release, gate = self.release() or (), settings.feature_gate("KubeletCgroupDriverFromCRI")
        self.follows_runtime = release >= (1, 28) and (release >= (1, 31) if gate is None else gate)

    def ask(self, timeout: float) -> None:
        """Infers the live driver, from the strongest evidence first. kubelet's API would need credentials."""
        if not self.settings:
            return
        pid = self.service.pid
        places = [pod.placement for pod in sorted(self.pods, key=lambda pod: pod.created_at) if pod.placement]
        newest = places[-1] if places else None
        self.live = running.live_driver(pid, newest, self._driver_at_start) or (
            newest.parent_driver if newest else None
        )
        self.processes = pod_processes()

    def faults(self) -> Iterator[Finding]:
        yield from super().faults()
        yield from (Finding("invalid_cgroup", self.name, error) for error in self.cgroup_errors(self.configured))
        runtime, name = self.runtime, self.runtime_name
        if self.service.pid and not (self.live or self.failure or self.installation.offline):
            yield Finding("unknown_driver", self.name, "kubelet is running, but no pod, file or log shows its driver")
        if runtime is None and name not in _KNOWN:
            yield Finding("unknown_driver", self.name, f"kubelet uses the runtime at {name}, whose driver is unknown")
        elif runtime is None:
            yield Finding("no_runtime", self.name, f"kubelet uses {name}, which is not installed")
        elif runtime.config.not_applicable:
            yield Finding("cri_disabled", name, f"kubelet uses {name}, but {runtime.config.not_applicable}")
        else:
            yield from self._disagreements(runtime)

    def faults_before_joining(self) -> Iterator[Finding]:
        """Why a kubelet that is not set up yet would fail. Only warnings on a live host, where it can be fixed."""
        expected_runtime, in_image = self.expected_runtime, self.installation.offline
        if not (self.settings and self.settings.not_applicable):
            return
        if expected_runtime is None:
            reason = "kubelet will have no runtime when it joins: no runtime that serves CRI is installed"
            yield Finding("no_runtime" if in_image else "suspect_config", self.name, reason)
        elif expected_runtime.config.not_applicable:
            reason = (
                f"kubelet will use {expected_runtime.name} when it joins, but {expected_runtime.config.not_applicable}"
            )
            yield Finding("cri_disabled" if in_image else "suspect_config", expected_runtime.name, reason)

    def cgroup_errors(self, driver: str | None) -> list[str]:
        """The cgroup names that stop kubelet from starting under this driver, unless it already runs with them."""
        proven = self.live == SYSTEMD and not self.failure
        return errors_under_systemd(self.settings.setting) if self.settings and driver == SYSTEMD and not proven else []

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
    def failure(self) -> str:
        """How the unit fails. Until the node joins, kubelet exits repeatedly by design."""
        return "" if self.config.not_applicable or self._waits_to_join else super().failure

    @property
    def pods(self) -> list[Workload]:
        return [item for item in self.runtime.workloads if item.kind != CONTAINER] if self.runtime else []

    def drivers_of(self, pod: Workload, excluded: Collection[str]) -> set[str | None]:
        """kubelet's driver and the runtime's. A sandbox keeps both for life; for a dead sandbox they are inferred."""
        theirs = self.runtime.drivers_of(pod, excluded) if self.runtime else set()
        return {pod.placement.parent_driver if pod.placement else self.live, *theirs}

    def health_error(self) -> str:
        """Queries /healthz, if enabled. Empty if kubelet is healthy."""
        return running.health_error(self.settings) if self.settings and running.serves_health(self.settings) else ""

    def _disagreements(self, runtime: Runtime) -> Iterator[Finding]:
        name, configured, live = runtime.name, (self.configured, runtime.configured), (self.live, runtime.live)
        if runtime.configured is None and runtime.config.source == DEFAULT and not runtime.config.faults:
            yield Finding("unknown_driver", name, f"kubelet uses {name}, whose default driver depends on the boot")
        pairs = {"is configured for": configured, "runs with": live}
        if configured == live:  # one cause, though the files and the daemons both show it
            pairs = {"is configured for and runs with": live}
        for verb, (ours, theirs) in pairs.items():
            if ours and theirs and ours != theirs:
                symptom = _SYMPTOMS.get((ours, theirs)) if name == "containerd" else None
                reason = f"kubelet {verb} {ours} but {name} {verb} {theirs}: {symptom or 'kubelet or its pods fail'}"
                count = sum(pod.running for pod in self.pods) if (ours, theirs) == live else 0
                reason += f" (running pods: {count})" if count else ""
                yield Finding("driver_mismatch", self.name, reason, count=max(count, 1))
        if runtime.answer and runtime.live and runtime.answer != runtime.live:
            reason = f"{name} runs with {runtime.live} but reports {runtime.answer} to kubelet"
            yield Finding("driver_mismatch", name, reason)

    def _driver_at_start(self) -> str | None:
        """The driver that kubelet started with, if none of its inputs has changed since."""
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
    return next((name for name in _KNOWN if name in os.path.basename(path)), endpoint)


def _defaults_to_docker(settings: KubeletConfig, runtimes: Mapping[str, Runtime]) -> bool:
    """Whether this kubelet talks to Docker when no endpoint is named, as it did until 1.23."""
    if settings.launch.binary:
        return bool(settings.tree.contains(settings.launch.binary, b"k8s.io/kubernetes/pkg/kubelet/dockershim"))
    return "containerd" not in runtimes or bool(runtimes["containerd"].config.not_applicable)


def _lacks_credentials(settings: KubeletConfig) -> bool:
    """Whether kubelet is configured to join a cluster, but has no kubeconfig yet."""
    named = list(filter(None, map(settings.launch.path, ("kubeconfig", "bootstrap-kubeconfig"))))
    return bool(named) and not any(map(settings.tree.exists, named))
