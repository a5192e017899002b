"""containerd, which has a driver for each CRI handler."""

from __future__ import annotations

from typing import Any, Collection, Iterator

from ..._host.commands import run
from ..._host.findings import Finding
from ..._host.wording import listed
from ..clients import grpc
from ..clients.cri import Cri
from ..config import Config
from ..installation import parse_release
from ..launch import Launch
from ..placement import started_at
from ..runtime import CriRuntime
from ..workloads import Workload
from .config import CONFIG_TOML, ContainerdConfig
from .handlers import live_handlers

EKS_CONFIG = "/etc/eks/containerd/containerd-config.toml"
# Go leaves the names of modules and plugins in a program. The server plugins came with 2.3.
_MODULES = {
    b"io.containerd.server.v1.grpc": (2, 3),
    b"github.com/containerd/containerd/v2/": (2, 0),
    b"github.com/containerd/containerd/": (1, 7),
}


class Containerd(CriRuntime):
    name = program = "containerd"
    traces = (CONFIG_TOML, EKS_CONFIG)
    _rules: tuple[int, ...] = ()  # the release whose rules were used to read the config

    def read(self, launch: Launch) -> Config:
        config = ContainerdConfig(self.installation.tree, launch, self.release())
        self._rules = config.release
        return config

    def release(self) -> tuple[int, ...] | None:
        """In an image, the oldest release that the binary can be."""
        installation, binary = self.installation, self.config.launch.binary
        if installation.offline and binary and self.name not in installation.releases:
            installation.releases[self.name] = _MODULES.get(installation.tree.contains(binary, *_MODULES) or b"")
        return super().release()

    def ask_status(self, cri: Cri) -> dict[str, Any] | None:
        try:
            return super().ask_status(cri)
        except grpc.RpcError as error:
            if error.code != grpc.UNIMPLEMENTED:
                raise
        if not self.config.faults and self._has_read_its_files():
            self.config.not_applicable = "containerd's CRI plugin did not load; `journalctl -u containerd` says why"
        return None

    def read_status(self, cri: Cri, status: dict[str, Any]) -> None:
        release = parse_release(cri.version()[1]) or self._rules
        if release >= (1, 5):
            self.live_handlers = live_handlers(status, release)
        elif self._has_read_its_files():  # such a daemon hides its handlers' options
            self.live_handlers = dict(self.config.handlers)
        self.live = self.live_handlers.get(self.config.main_handler)

    def faults(self) -> Iterator[Finding]:
        config, name = self.config, self.name
        yield from super().faults()
        yield from (Finding("cri_broken", name, fault) for fault in config.faults)
        if self.service.pid and not (self.live or self.probe_error or config.faults):
            reason = "containerd does not serve CRI as its files now describe: it needs a restart"
            yield Finding("restart_due", name, reason)
        differing = [handler for handler, driver in config.handlers.items() if driver != config.driver]
        if differing:
            reason = f"{self._settings_of(differing)}, but {config.main_handler} to {config.driver}"
            yield Finding("handler_mismatch", name, reason, count=len(differing))
        # If the main handler needs a restart too, that was reported above.
        due = [
            handler
            for handler, driver in config.handlers.items()
            if self.live and driver == config.driver == self.live != self.live_handlers.get(handler)
        ]
        if due:
            reason = f"{self._settings_of(due)}, which is not in effect: containerd needs a restart"
            yield Finding("restart_due", name, reason, count=len(due))

    def validate(self) -> str:
        binary = self.config.launch.binary
        done = run([binary, "--config", self.config.path, "config", "dump"]) if binary else None
        return done.stderr.strip()[-500:] if done and done.rc else ""

    def describe(self) -> dict[str, Any]:
        if self.config.refusal or self.config.not_applicable:
            return super().describe()
        handlers = {
            handler: {"configured": driver, "live": self.live_handlers.get(handler)}
            for handler, driver in self.config.handlers.items()
        }
        return {**super().describe(), "handlers": handlers}

    @property
    def reports_driver(self) -> bool:
        return bool(self.answer) or self._rules >= (2,)

    def deviation(self, config: Config) -> str:
        wrong = [handler for handler, driver in config.handlers.items() if self.live_handlers.get(handler) != driver]
        # With faults, or with CRI disabled, no handler can be expected to work: for example after a rollback.
        if not wrong or config.faults or config.cri_disabled:
            return ""
        return f"containerd does not serve the handler {listed(wrong)} as configured; see its log for the cause"

    def drivers_of(self, pod: Workload, excluded: Collection[str]) -> set[str | None]:
        handler = pod.handler or self.config.default_handler
        if handler in excluded or handler not in self.config.handlers:
            return set()
        return {pod.placement.runtime_driver if pod.placement else self.live_handlers.get(handler)}

    def _settings_of(self, handlers: list[str]) -> str:
        drivers = " or ".join(sorted({str(self.config.handlers[handler]) for handler in handlers}))
        subject = f"handler {handlers[0]} is" if len(handlers) == 1 else f"handlers {listed(handlers)} are"
        return f"containerd's {subject} set to {drivers}"

    def _has_read_its_files(self) -> bool:
        return self.config.unchanged_since(started_at(self.service.pid))
