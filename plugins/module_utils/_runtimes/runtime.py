"""The base classes of every runtime and of kubelet: read, ask, faults, validate, describe."""

from __future__ import annotations

from typing import Any, ClassVar, Collection, Iterator, TypeVar

from .._changes.tree import Tree
from .._host.commands import run
from .._host.errors import BerthError
from .._host.findings import Finding
from .._host.waiting import wait_until
from .clients import grpc
from .clients.cri import Cri
from .config import Config
from .installation import Installation, parse_release
from .launch import Launch, read_launch
from .placement import placed
from .workloads import Client, Workload

R = TypeVar("R", bound="Runtime")
_STARTUP = 15  # seconds for which a daemon that has just started may refuse to answer


class Runtime:
    """One program on one host or image. A subclass implements `read` and `ask`; the other hooks have defaults."""

    name: ClassVar[str]  # in options and results
    program: ClassVar[str]
    traces: ClassVar[tuple[str, ...]]  # files which show that the program is installed

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.service = installation.services[self.name]
        self.config = Config(installation.tree, Launch(self.program, self.service.unit))
        self.live: str | None = None  # the driver that the daemon is using
        self.live_handlers: dict[str, str | None] = {}
        self.answer: str | None = None  # the driver that the runtime reports to kubelet
        self.probe_error = ""  # why a running daemon gave no answer
        self.client: Client | None = None
        self.workloads: list[Workload] = []

    @classmethod
    def unit(cls, tree: Tree) -> str:
        return f"{cls.name}.service"

    @classmethod
    def find(cls: type[R], installation: Installation) -> R | None:
        """Reads the config; None if the program is not installed. Unusable files give a config with a refusal."""
        found, tree = cls(installation), installation.tree
        running = installation.command_lines.get(cls.name)
        try:
            launch = found.config.launch = read_launch(tree, cls.program, found.service.unit, running or ())
            installation.refuse_generated(cls.name, launch)
            if not (launch.binary or launch.files or running is not None or any(map(tree.exists, cls.traces))):
                return None
            found.config = found.read(launch)
        except BerthError as error:
            found.config.refusal, found.config.source = str(error), "unknown"
        return found

    def read(self, launch: Launch) -> Config:
        """Parses the config files. Raises BerthError if they cannot be used."""
        raise NotImplementedError

    def ask(self, timeout: float) -> None:
        """Queries the running daemon, and fills in its answers. Raises BerthError if the daemon does not answer."""
        raise NotImplementedError

    def faults(self) -> Iterator[Finding]:
        """The runtime's findings. Called only if the runtime has a driver and its config could be read."""
        if self.configured and self.live and self.configured != self.live:
            reason = f"{self.name} is configured for {self.configured} but runs with {self.live}: it needs a restart"
            yield Finding("restart_due", self.name, reason)

    def validate(self) -> str:
        """Why the program would reject the current files; empty if it accepts them or cannot be asked."""
        return ""

    def describe(self) -> dict[str, Any]:
        """The runtime's entry in `components`."""
        return {
            "configured": self.configured,
            "live": self.live,
            "source": self.config.source,
            "running": bool(self.service.pid),
            "not_applicable": self.config.not_applicable or None,
            "refused": self.config.refusal or None,
        }

    @property
    def configured(self) -> str | None:
        """The driver that the daemon would start with."""
        return None if self.config.not_applicable else self.config.driver

    @property
    def reports_driver(self) -> bool:
        """Whether the runtime reports its driver to kubelet over CRI."""
        return bool(self.answer)

    @property
    def failure(self) -> str:
        """How the unit fails, if the daemon should be running."""
        return self.service.failure

    @property
    def can_run_pods(self) -> bool:
        """Whether any kubelet could use the runtime as installed."""
        return not self.config.not_applicable

    def deviation(self, config: Config) -> str:
        """How the running daemon differs from this config; empty if they agree."""
        return "" if config.driver in (None, self.live) else f"{self.name} still runs with {self.live}"

    def drivers_of(self, pod: Workload, excluded: Collection[str]) -> set[str | None]:
        """The driver with which the runtime created this pod's cgroup; empty if a switch does not affect the pod."""
        return {pod.placement.runtime_driver if pod.placement else self.live}

    def release(self) -> tuple[int, ...] | None:
        """The program's version, queried once. None in an image."""
        releases, binary = self.installation.releases, self.config.launch.binary
        if self.name not in releases and binary and not self.installation.offline:
            releases[self.name] = parse_release(run([binary, "--version"]).stdout)
        return releases.get(self.name)


class CriRuntime(Runtime):
    def ask(self, timeout: float) -> None:
        if self.config.refusal or self.config.not_applicable:
            return
        cri = Cri(self.config.socket, timeout=timeout)
        status = self.ask_status(cri)
        if status is None:
            return
        self.client = cri
        self.live = self.answer = cri.cgroup_driver()
        self.read_status(cri, status)
        self.workloads = placed(cri.workloads())

    def ask_status(self, cri: Cri) -> dict[str, Any] | None:
        """The runtime's CRI status, after waiting for its start. None if the runtime is known to serve no CRI."""
        try:
            return cri.status()
        except grpc.RpcError as error:
            # A retry would wait just as long for a runtime that hangs.
            if error.code in (grpc.DEADLINE_EXCEEDED, grpc.UNIMPLEMENTED):
                raise
        wait_until(lambda: _has_started(cri), timeout=_STARTUP)
        return cri.status()

    def read_status(self, cri: Cri, status: dict[str, Any]) -> None:
        """Reads the fields of the status that are specific to this runtime."""


def _has_started(cri: Cri) -> bool:
    try:
        cri.status()
    except grpc.RpcError as error:
        return error.code == grpc.UNIMPLEMENTED
    return True
