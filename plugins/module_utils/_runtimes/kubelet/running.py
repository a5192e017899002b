"""The settings and the health of a running kubelet."""

from __future__ import annotations

import re
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Callable

from ..._changes.tree import Tree
from ..._formats.command_line import trace
from ..._host import systemd
from ..._host.processes import command_line
from ..launch import Launch
from ..placement import started_at
from ..workloads import Placement
from .config import KubeletConfig


def config_of(pid: int) -> KubeletConfig:
    """Reads the process's flags, and the files that they name as the process sees them now."""
    launch = Launch("kubelet", "", words=[trace(word) for word in command_line(pid)[1:]], direct=True)
    return KubeletConfig(Tree.seen_by(pid), launch)


def live_driver(pid: int, newest_pod: Placement | None, from_files: Callable[[], str | None]) -> str | None:
    """The driver in use: from a pod that this process created, else from unchanged files, else from its log."""
    if newest_pod and started_at(newest_pod.pid) > started_at(pid):
        return newest_pod.parent_driver
    return from_files() or _logged_driver(pid)


def _logged_driver(pid: int) -> str | None:
    started = int(started_at(pid))
    lines = systemd.journal_lines(f"_PID={pid}", since=started - 1, until=started + 300)
    found = re.search(r'Node ?Config.*CgroupDriver"?:"?(systemd|cgroupfs)', "\n".join(lines))
    return found.group(1) if found else None


def serves_health(config: KubeletConfig) -> bool:
    return config.setting("healthzPort") != "0"


def health_error(config: KubeletConfig) -> str:
    """Queries /healthz, and returns the error; empty if kubelet is healthy."""
    port, address = config.setting("healthzPort") or "10248", config.setting("healthzBindAddress")
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    try:
        with closing(HTTPConnection(host, int(port), timeout=10)) as client:
            client.request("GET", "/healthz")
            status = client.getresponse().status
    except (OSError, ValueError, HTTPException) as error:
        return f"kubelet does not answer on {host}:{port}: {error}"
    return "" if status == 200 else f"kubelet's /healthz answers {status}"
