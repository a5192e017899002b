"""Where a search must stop: the cgroups inside a container belong to that container."""

from __future__ import annotations

import os
import re
from functools import cached_property

from .._host.processes import all_pids, cgroups_of, read_proc

_CONTAINER_NAMES = re.compile(
    r"lxc\.payload\..+|machine(\.slice)?|libpod_parent|k8s\.io|(.*[-:])?[0-9a-f]{64}(\.scope)?"
)


class Boundaries:
    def is_container(self, controllers: str, path: str) -> bool:
        leaf = path.rpartition("/")[2]
        if _CONTAINER_NAMES.fullmatch(leaf):
            return True
        # An init is directly in a slice only where a cgroup v1 controller is not delegated further down.
        return not leaf.endswith(".slice") and (controllers, path) in self._of_inits

    @cached_property
    def _of_inits(self) -> set[tuple[str, str]]:
        """The cgroups of containers' inits, which show a running container whatever its cgroup is called."""
        return {(key, without_init_scope(path)) for pid in inner_inits() for key, path in cgroups_of(pid).items()}


def inner_inits() -> set[int]:
    """The first process of each PID namespace directly below ours."""
    ours = namespace(os.getpid(), "pid")
    depth = len(_nested_pids(os.getpid()))
    return {pid for pid in all_pids() if namespace(pid, "pid") != ours and _nested_pids(pid)[depth:] == ["1"]}


def namespace(pid: int, name: str) -> str | None:
    try:
        return os.readlink(f"/proc/{pid}/ns/{name}")
    except OSError:
        return None


def without_init_scope(path: str) -> str:
    parent, _slash, leaf = path.rpartition("/")
    return (parent or "/") if leaf == "init.scope" else path


def _nested_pids(pid: int) -> list[str]:
    """The process's id in each PID namespace, from ours inwards."""
    return read_proc(pid, "status").partition("\nNSpid:")[2].partition("\n")[0].split()
