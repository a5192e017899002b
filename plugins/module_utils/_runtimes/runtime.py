"""The protocol that every runtime follows, and kubelet with them: read, edit, ask, faults, validate, describe."""

from __future__ import annotations

from typing import Any, ClassVar, Collection, Iterator, TypeVar

from .._changes.tree import Tree
from .._host.commands import run
from .._host.errors import BerthError
from .._host.findings import Finding
from .config import Config
from .installation import Installation, parse_release
from .launch import Launch, read_launch
from .workloads import Client, Workload

R = TypeVar("R", bound="Runtime")


class Runtime:
    """One program on one host or image. A subclass gives `read` and `ask`; the other hooks have defaults."""

    name: ClassVar[str]  # in options and results
    program: ClassVar[str]
    traces: ClassVar[tuple[str, ...]]  # files which show that it is installed

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.service = installation.services[self.name]
        self.config = Config(installation.tree, Launch(self.program, self.service.unit))
        self.live: str | None = None  # the driver in force
        self.live_handlers: dict[str, str | None] = {}
        self.answer: str | None = None  # the driver that it tells kubelet to use
        self.probe_error = ""  # why a running daemon gave no answer
        self.client: Client | None = None
        self.workloads: list[Workload] = []

    @classmethod
    def unit(cls, tree: Tree) -> str:
        return f"{cls.name}.service"

    @classmethod
    def find(cls: type[R], installation: Installation) -> R | None:
        """Reads its files; None if it is not installed. Files that cannot be used give a config with a refusal."""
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
        """Parses its files. Raises BerthError if they cannot be used."""
        raise NotImplementedError

    def edit(self, driver: str, excluded: Collection[str]) -> list[str]:
        """Puts the smallest edits into the tree, and returns warnings. `find` it again to see their effect."""
        return self.config.edit(driver, excluded)

    def ask(self, timeout: float) -> None:
        """Fills in what its running daemon says. Raises BerthError if that gives no answer."""
        raise NotImplementedError

    def faults(self) -> Iterator[Finding]:
        """What is wrong with it, if it has a driver and its files could be read."""
        if self.configured and self.live and self.configured != self.live:
            reason = f"{self.name} is configured for {self.configured} but runs with {self.live}: it needs a restart"
            yield Finding("restart_due", self.name, reason)

    def validate(self) -> str:
        """Why its program would reject the present files; empty if it would not, or cannot be asked."""
        return ""

    def describe(self) -> dict[str, Any]:
        """Its entry in the result."""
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
        """The driver that it would start with."""
        return None if self.config.not_applicable else self.config.driver

    @property
    def tells_kubelet(self) -> bool:
        """Whether it answers kubelet's question for the driver."""
        return bool(self.answer)

    @property
    def failure(self) -> str:
        """How its unit fails, if it should run."""
        return self.service.failure

    @property
    def can_run_pods(self) -> bool:
        """Whether any kubelet could use it, as it is installed."""
        return not self.config.not_applicable

    def deviation(self, config: Config) -> str:
        """How its running daemon differs from this config; empty if it does not."""
        return "" if config.driver in (None, self.live) else f"{self.name} runs with {self.live} all the same"

    def drivers_of(self, pod: Workload, excluded: Collection[str]) -> set[str | None]:
        """The driver with which it made this pod's cgroup; none if a switch does not govern that."""
        return {pod.placement.runtime_driver if pod.placement else self.live}

    def release(self) -> tuple[int, ...] | None:
        """Its program's version, asked once. None in an image."""
        releases, binary = self.installation.releases, self.config.launch.binary
        if self.name not in releases and binary and not self.installation.offline:
            releases[self.name] = parse_release(run([binary, "--version"]).stdout)
        return releases.get(self.name)
