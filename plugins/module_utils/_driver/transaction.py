"""Carries out a plan, or undoes it. Each step is in the journal before it is taken."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import partial
from typing import Callable

from .._changes.journal import Journal
from .._changes.tree import Edit
from .._host import files
from .._host.errors import BerthError, describe
from .._runtimes.clients.cri import Cri
from .._runtimes.clients.docker_api import Docker
from .._runtimes.containerd.config import ContainerdConfig
from .._runtimes.findings import listed
from .._runtimes.node import CRI_DOCKER, Node
from .._runtimes.observation import observe
from .._runtimes.workloads import LONGEST_GRACE, STATIC_POD, Workload, remove_pods, revive_containers
from . import services
from .plan import RESTART_ORDER, Plan, Request, refuse_disruption, stale_pods


class Transaction:
    def __init__(self, node: Node, request: Request, journal: Journal) -> None:
        self.node, self.request, self.journal = node, request, journal
        self.tree = node.installation.tree
        self.restarted: list[str] = []
        self.warnings: list[str] = []

    def prepare(self, plan: Plan) -> None:
        """Touches only the backups and the journal."""
        journal = self.journal
        for edit in plan.edits:
            self._require_unchanged(edit)
        journal.back_up(self.tree, plan.edits)
        for name in plan.restarts:
            journal.services.setdefault(name, bool(self.node.service(name).pid))
        journal.containers += [c.id for c in plan.containers if not c.orchestrated and c.id not in journal.containers]
        journal.save(self.tree)
        journal.drop_old_backups(self.tree)

    def apply(self, plan: Plan) -> None:
        journal = self.journal
        if "kubelet" in plan.restarts:
            self._control("stop", "kubelet")
        if plan.pods or "kubelet" in plan.restarts:
            self._remove_pods(self._pods_in_the_way(plan))
        for edit in plan.edits:
            os.makedirs(os.path.dirname(self.tree.real(edit.path)), exist_ok=True)
            self._require_unchanged(edit)
            files.write_atomically(self.tree.real(edit.path), edit.after, mode=edit.mode)
        self._reload_units(plan.restarts)
        for name in plan.restarts:
            if name != "kubelet":
                self._restart(name)
        self._revive_containers()
        if plan.restarts[-1:] == ["kubelet"]:
            if self.node.runtime and not self.node.runtime.client:  # only now can it list its pods
                self._remove_pods(self._pods_in_the_way(plan))
            self._restart("kubelet")
        elif journal.services.get("kubelet"):  # an interrupted run started it, and did not see the outcome
            self._await("kubelet", journal.started)
        journal.close(self.tree)

    def undo(self) -> None:
        """Every step is tried. If one fails the journal stays, so that the next run tries again."""
        journal, failures = self.journal, []
        journal.undoing = True
        with suppress(OSError):  # a full disk may be the very reason for the rollback
            journal.save(self.tree)
        steps: list[Callable[[], object]] = []
        if "kubelet" in journal.restarted:
            steps.append(partial(self._control, "stop", "kubelet"))
        steps.append(lambda: self.warnings.extend(journal.restore(self.tree)))
        steps.append(partial(self._reload_units, list(journal.services)))
        if "kubelet" in journal.restarted:
            steps.append(lambda: self._remove_pods(pods_made_since(self._look(), journal)))
        steps += [partial(self._put_back, name) for name in RESTART_ORDER[:-1] if name in journal.restarted]
        steps.append(self._revive_containers)
        if "kubelet" in journal.services:
            steps.append(partial(self._put_back, "kubelet"))
        for step in steps:
            try:
                step()
            except Exception as error:
                failures.append(describe(error))
        if failures:
            raise BerthError("; ".join(failures))
        journal.close(self.tree)

    def _require_unchanged(self, edit: Edit) -> None:
        """The lock keeps out other runs, but not an editor."""
        if files.read_text(self.tree.real(edit.path)) != edit.before:
            raise BerthError(f"{edit.path} was changed by something else during the switch, and is left so; run again")

    def _look(self) -> Node:
        return observe(
            driver=self.request.driver, releases=self.node.installation.releases, timeout=self.request.timeout
        )

    def _pods_in_the_way(self, plan: Plan) -> list[Workload]:
        """Looked up again: kubelet went on working until it was stopped."""
        now = self._look()
        now.components["kubelet"].live = self.node.components["kubelet"].live
        if now.runtime and now.runtime.silence and self.node.runtime and self.node.runtime.client:
            raise BerthError(now.runtime.silence)
        everything = now.runtime_name == "docker" and "docker" in plan.restarts
        pods = now.pods if everything else stale_pods(now, self.request)
        refuse_disruption(pods, self.request)
        return pods

    def _remove_pods(self, pods: list[Workload]) -> None:
        if not pods:
            return
        journal, runtime = self.journal, self._look().runtime
        running = [pod for pod in pods if pod.running and not journal.undoing]
        journal.static_pods = sorted({*journal.static_pods, *(pod.name for pod in running if pod.kind == STATIC_POD)})
        journal.removed_pods = sorted({*journal.removed_pods, *(pod.name for pod in running)})
        if running:
            journal.save(self.tree)
        remove_pods(self._patient(runtime.client if runtime else None), pods)

    def _patient(self, client: Cri | Docker | None) -> Cri | Docker:
        """The same client, with time for containers to stop."""
        if client is None:
            raise BerthError("the runtime has stopped answering")
        timeout = self.request.timeout + LONGEST_GRACE
        return (
            Cri(client.path, timeout=timeout)
            if isinstance(client, Cri)
            else Docker(client.path, client.pid, timeout=timeout)
        )

    def _reload_units(self, names: list[str]) -> None:
        services.reload_units([self.node.service(name).unit for name in names], self.request.timeout)

    def _control(self, verb: str, name: str) -> None:
        services.control(verb, self.node.service(name).unit, self.request.timeout)

    def _restart(self, name: str) -> None:
        if name not in self.journal.restarted:
            self.journal.restarted.append(name)
            self._note_bound_services()
            self.journal.save(self.tree)
        # systemd has already restarted one that is bound to another.
        carried = self.node.service(name).bound_to & {self.node.service(done).unit for done in self.restarted}
        since = time.time()
        self._control("start" if carried else "restart", name)
        self.restarted.append(name)
        self._await(name, since)

    def _note_bound_services(self) -> None:
        """systemd stops them with the one they are bound to, and leaves them down if that one fails."""
        begun = self.journal.restarted
        for name in RESTART_ORDER[:-1]:  # kubelet has been stopped already
            units = {self.node.service(other).unit for other in begun}
            if self.journal.services.get(name) and name not in begun and self.node.service(name).bound_to & units:
                begun.append(name)

    def _put_back(self, name: str) -> None:
        """A service that did not work before the switch need not work after the rollback."""
        since = time.time()
        try:
            if name == "kubelet":
                self._control("start", name)
            elif name == CRI_DOCKER or not _runs_as_configured(self._look(), name):
                self._control("restart", name)
            else:
                return
            self.restarted += [] if name in self.restarted else [name]
            if self.journal.services[name]:
                self._await(name, since)
        except BerthError:
            if self.journal.services[name]:
                raise

    def _await(self, name: str, since: float) -> None:
        if name == CRI_DOCKER:
            return  # systemd has waited for it, and kubelet's health depends on it
        node, undoing = self.node, self.journal.undoing
        health = services.KubeletHealth(node.components[name].config)

        def complaint() -> str:
            nonlocal node
            unwell = health.complaint() if name == "kubelet" else ""
            if unwell:
                return unwell
            node = self._look()
            return _silence(node, name) or (self._pod_complaint(node) if name == "kubelet" and not undoing else "")

        services.await_health(node.service(name).unit, complaint, timeout=self.request.timeout, since=since)
        if name != "kubelet" and _deviation(node, name):
            raise BerthError(_deviation(node, name))

    def _pod_complaint(self, node: Node) -> str:
        driver, live = node.configured("kubelet"), node.components["kubelet"].live
        if live != driver:
            return f"kubelet runs with {live or 'an unknown driver'} and not with {driver}"
        running = [pod for pod in node.pods if pod.running]
        astray = [pod.name for pod in running if node.drivers_of(pod, self.request.exclude_handlers) != {driver}]
        missing = set(self.journal.static_pods) - {pod.name for pod in running}
        if astray:
            return f"these pods do not sit in the cgroups of {driver}: {listed(astray)}"
        return f"these static pods have not come back: {listed(sorted(missing))}" if missing else ""

    def _revive_containers(self) -> None:
        if not self.journal.containers:
            return
        docker = self._look().components["docker"]
        client = self._patient(docker.client)
        if not isinstance(client, Docker):
            raise BerthError("Docker has stopped answering")
        failures = revive_containers(client, self.journal.containers, docker.live)
        if failures and not self.journal.undoing:
            raise BerthError(f"a container did not start again: {failures[0]}")
        self.warnings += [f"a container did not start again: {failure}" for failure in failures]


def pods_made_since(node: Node, journal: Journal) -> list[Workload]:
    return [pod for pod in node.pods if pod.created_at >= int(journal.started)]


def _runs_as_configured(node: Node, name: str) -> bool:
    return not (_silence(node, name) or _deviation(node, name))


def _silence(node: Node, name: str) -> str:
    component = node.components[name]
    return component.silence if component.service.pid else f"{name} does not run"


def _deviation(node: Node, name: str) -> str:
    """How a runtime that answers differs from its files."""
    component = node.components[name]
    config, live = component.config, component.live_handlers
    if not isinstance(config, ContainerdConfig):
        return "" if config.driver in (None, component.live) else f"{name} runs with {component.live} all the same"
    wrong = [handler for handler, driver in config.handlers.items() if live.get(handler) != driver]
    if not wrong or config.faults:  # only a rollback leaves faults, and then CRI cannot be expected
        return ""
    return f"containerd does not serve the handler {listed(wrong)} as its files say; its log may tell why"
