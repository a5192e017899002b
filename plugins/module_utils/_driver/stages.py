"""The stages of a switch, each with its verification and its undo."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import partial

from .._changes import units
from .._changes.transaction import Stage, Transaction
from .._host.errors import BerthError
from .._host.processes import Process
from .._host.waiting import wait_until
from .._host.wording import listed
from .._runtimes.clients.cri import Cri
from .._runtimes.clients.docker_api import Docker, socket_of
from .._runtimes.installation import CRI_DOCKER
from .._runtimes.launch import unit_files
from .._runtimes.node import ObservedNode
from .._runtimes.observation import observe
from .._runtimes.workloads import MAX_GRACE, STATIC_POD, Workload
from . import containers
from .health import await_service, service_error
from .model import RESTART_ORDER, DriverJournal, Plan, Request
from .plan import pods_created_since, stale_pods
from .pods import remove_pods
from .refusals import refuse_disruption
from .shims import kill_shims, unlisted_shims

_NO_RESTART = {"Name": "no"}


class Switch:
    """A plan as a transaction. With an empty plan it can still undo what the journal records."""

    def __init__(self, node: ObservedNode, request: Request, journal: DriverJournal, plan: Plan) -> None:
        self.node, self.request, self.journal, self.plan = node, request, journal, plan
        self.tree = node.installation.tree
        self.transaction = Transaction(self.tree, journal)
        self.left_down: list[str] = []  # errors for units and containers that did not start again
        self.restarted: list[str] = []
        self._started_at: dict[str, float] = {}

    @property
    def warnings(self) -> list[str]:
        return self.transaction.warnings + self.left_down

    def prepare(self) -> None:
        """Records what must run afterwards, and backs up the files."""
        journal, plan = self.journal, self.plan
        for name in plan.restarts:
            journal.services.setdefault(name, bool(self.node.service(name).pid))
        ours = [each for each in plan.containers if not each.orchestrated and each.id not in journal.containers]
        journal.containers += [each.id for each in ours]
        journal.paused += tuple(each.id for each in ours if each.paused)
        dependants = units.active_dependants([self.node.service(name).unit for name in plan.restarts])
        journal.dependants = tuple(dict.fromkeys([*journal.dependants, *dependants]))
        self.transaction.prepare(plan.edits)

    def apply(self) -> None:
        self.transaction.apply(self._stages())
        self.transaction.commit()

    def undo(self) -> None:
        self.transaction.undo(self._stages())

    def _stages(self) -> list[Stage]:
        plan, journal, runtime = self.plan, self.journal, self.node.runtime
        kubelet, began = "kubelet" in plan.restarts, "kubelet" in journal.restarted
        stop_kubelet = partial(self._control, "stop", "kubelet")
        return [
            self.transaction.trial_stage(plan.edits),
            Stage(do=stop_kubelet if kubelet else None, undo=stop_kubelet if began else None),
            Stage(
                do=self._remove_old_pods if kubelet or plan.pods else None,
                undo=self._remove_new_pods if began else None,
            ),
            self.transaction.write_stage(plan.edits),
            Stage(do=partial(self._reload, plan.restarts), undo=partial(self._reload, list(journal.services))),
            Stage(do=self._suspend_policies, undo=self._suspend_policies_again),
            *map(self._restart_stage, RESTART_ORDER[:-1]),
            Stage(do=self._restart_containers, undo=self._restart_containers),
            Stage(do=self._restore_policies, undo=self._restore_policies),
            # A runtime that served no CRI can list its pods only now.
            Stage(do=self._remove_old_pods if kubelet and runtime and not runtime.client else None),
            Stage(
                "kubelet",
                do=partial(self._restart, "kubelet") if kubelet else None,
                # An interrupted run may have started kubelet without verifying it.
                verify=partial(self._verify, "kubelet") if kubelet or journal.services.get("kubelet") else None,
            ),
            # kubelet was stopped first, so it is restored even if its restart never began.
            Stage(undo=partial(self._restore_service, "kubelet") if "kubelet" in journal.services else None),
            Stage(do=self._start_dependants, undo=self._start_dependants),
        ]

    def _restart_stage(self, name: str) -> Stage:
        undo = partial(self._restore_service, name)
        if name not in self.plan.restarts:
            return Stage(name, undo=undo)
        return Stage(name, partial(self._restart, name), partial(self._verify, name), undo, self._bound_to(name))

    def _bound_to(self, name: str) -> list[str]:
        """The running services that systemd stops along with this service, and leaves stopped if it fails."""
        found = [name]
        for other in RESTART_ORDER[:-1]:  # kubelet has been stopped already
            dependencies = {self.node.service(each).unit for each in found}
            if self.journal.services.get(other) and self.node.service(other).bound_to & dependencies:
                found.append(other)
        return found[1:]

    def _observe(self) -> ObservedNode:
        return observe(driver=self.request.driver, earlier=self.node.installation, timeout=self.request.timeout)

    def _remove_old_pods(self) -> None:
        """Lists the pods again first, because kubelet kept working until it was stopped."""
        now, before = self._observe(), self.node
        if now.kubelet and before.kubelet:
            now.kubelet.live = before.kubelet.live
        if now.runtime and now.runtime.probe_error and before.runtime and before.runtime.client:
            raise BerthError(now.runtime.probe_error)
        everything = now.runtime_name == "docker" and "docker" in self.plan.restarts
        pods = now.pods if everything else stale_pods(now, self.request)
        refuse_disruption(pods, self.request)
        journal, running = self.journal, [pod for pod in pods if pod.running]
        journal.static_pods = sorted({*journal.static_pods, *(pod.name for pod in running if pod.kind == STATIC_POD)})
        journal.removed_pods = sorted({*journal.removed_pods, *(pod.name for pod in running)})
        if running:
            journal.save(self.tree)
        self._remove_pods(now, pods)

    def _remove_new_pods(self) -> None:
        now = self._observe()
        self._remove_pods(now, pods_created_since(now, self.journal.started))
        client = now.runtime.client if now.runtime and not now.runtime.probe_error else None
        if now.runtime_name == "containerd" and isinstance(client, Cri):
            self._end_incomplete_pods(client)
            now = self._observe()  # containerd may have completed a sandbox meanwhile
            self._remove_pods(now, pods_created_since(now, self.journal.started))

    def _end_incomplete_pods(self, cri: Cri) -> None:
        """Lets containerd finish or abandon the sandboxes that it was creating, and kills what it leaves behind."""

        def unlisted() -> list[Process]:
            known = {*(each.id for each in cri.sandboxes()), *(each.id for each in cri.containers())}
            return unlisted_shims(cri.path, known, self.journal.started)

        if not wait_until(lambda: not unlisted(), timeout=MAX_GRACE):
            kill_shims(unlisted())

    def _remove_pods(self, now: ObservedNode, pods: list[Workload]) -> None:
        if pods and now.runtime and now.runtime.client:
            remove_pods(now.runtime.client.with_timeout(self.request.timeout + MAX_GRACE), pods)

    def _docker(self) -> Docker:
        """A client of the currently running daemon, with a timeout long enough for containers to stop."""
        docker = self._observe().runtimes["docker"]
        if not docker.client or docker.probe_error:
            raise BerthError("Docker has stopped answering")
        pid = docker.service.pid
        return Docker(socket_of(pid), pid, timeout=self.request.timeout + MAX_GRACE)

    def _suspend_policies(self) -> None:
        """Suspends the restart policy of each stopped container that Docker would start when the daemon starts."""
        if "docker" not in self.plan.restarts or not self.node.runtimes["docker"].client:
            return
        docker, journal = self._docker(), self.journal
        found = containers.policies_to_suspend(docker)
        # A container that an interrupted run stopped must run again.
        policies = {key: policy for key, policy in found.items() if key not in journal.containers}
        if policies:
            journal.policies = {**policies, **(journal.policies or {})}
            journal.save(self.tree)
            containers.set_policies(docker, dict.fromkeys(policies, _NO_RESTART))

    def _suspend_policies_again(self) -> None:
        """Suspends the policies that were restored before a later stage failed. If Docker is down, none was."""
        if self.journal.policies:
            with suppress(BerthError):
                containers.set_policies(self._docker(), dict.fromkeys(self.journal.policies, _NO_RESTART))

    def _restore_policies(self) -> None:
        if self.journal.policies:
            containers.set_policies(self._docker(), self.journal.policies)

    def _restart_containers(self) -> None:
        journal = self.journal
        if not journal.containers:
            return
        docker = self._docker()
        failures = containers.restart_containers(docker, journal.containers, docker.info().get("CgroupDriver"))
        if failures and not journal.undoing:
            raise BerthError(f"a container did not start again: {failures[0]}")
        self.left_down += [f"a container did not start again: {failure}" for failure in failures]
        containers.pause_again(docker, journal.paused)

    def _start_dependants(self) -> None:
        failures = units.start_again(self.journal.dependants, self.request.timeout)
        self.left_down += [f"a unit that was active before the switch is down: {failure}" for failure in failures]

    def _reload(self, names: list[str]) -> None:
        affected = [self.node.service(name).unit for name in names]
        on_disk = self.tree.as_stored()
        units.reload_if_stale({unit: unit_files(on_disk, unit) for unit in affected}, self.request.timeout)

    def _control(self, verb: str, name: str) -> None:
        self._started_at[name] = time.time()
        units.control(verb, self.node.service(name).unit, self.request.timeout)

    def _restart(self, name: str) -> None:
        # systemd has already restarted a unit that is bound to a restarted unit.
        carried = self.node.service(name).bound_to & {self.node.service(done).unit for done in self.restarted}
        self._control("start" if carried else "restart", name)
        self.restarted.append(name)

    def _restore_service(self, name: str) -> None:
        """Restarts a service with its old files. A service that was not running before the switch may fail."""
        try:
            if name == "kubelet":
                self._control("start", name)
            elif name == CRI_DOCKER or not _runs_as_configured(self._observe(), name):
                self._control("restart", name)
            else:
                return
            if name not in self.restarted:
                self.restarted.append(name)
            if self.journal.services[name]:
                self._verify(name)
        except BerthError:
            if self.journal.services[name]:
                raise

    def _verify(self, name: str) -> None:
        """Waits until the service answers and runs with its configured driver."""
        if name == CRI_DOCKER:
            return  # systemd has waited for it, and kubelet's health depends on it
        node, kubelet = self.node, name == "kubelet"

        def fault() -> str:
            nonlocal node
            node = self._observe()
            return service_error(node, name) or (self._pod_error(node) if kubelet and not self.journal.undoing else "")

        since = self._started_at.get(name, self.journal.started)
        await_service(node, name, fault, timeout=self.request.timeout, since=since)
        if not kubelet and _deviation(node, name):
            raise BerthError(_deviation(node, name))

    def _pod_error(self, node: ObservedNode) -> str:
        """What is still wrong with kubelet's pods; empty if nothing is."""
        kubelet = node.components["kubelet"]
        driver, excluded = kubelet.configured, self.request.exclude_handlers
        if kubelet.live != driver:
            return f"kubelet runs with {kubelet.live or 'an unknown driver'} and not with {driver}"
        running = [pod for pod in node.pods if pod.running]
        misplaced = [pod.name for pod in running if kubelet.drivers_of(pod, excluded) != {driver}]
        missing = set(self.journal.static_pods) - {pod.name for pod in running}
        if misplaced:
            return f"these pods are not in the cgroups of {driver}: {listed(misplaced)}"
        return f"these static pods have not come back: {listed(sorted(missing))}" if missing else ""


def _runs_as_configured(node: ObservedNode, name: str) -> bool:
    """Whether the service is known to use its configured driver. containerd with CRI disabled cannot be asked."""
    return not (service_error(node, name) or _deviation(node, name) or node.components[name].config.cri_disabled)


def _deviation(node: ObservedNode, name: str) -> str:
    component = node.components[name]
    return component.deviation(component.config)
