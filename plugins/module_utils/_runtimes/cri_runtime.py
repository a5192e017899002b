"""The base class of the runtimes that serve CRI."""

from __future__ import annotations

from typing import Any

from .._host.waiting import wait_until
from .clients import grpc
from .clients.cri import Cri
from .placement import placed
from .runtime import Runtime

_STARTUP = 15  # seconds for which a daemon that has just started may refuse to answer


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
