"""Finds the JVMs and Node.js processes in containers, and reads their versions from the files that they have mapped."""

from __future__ import annotations

import os
import re
from typing import Iterator, Mapping

from .._changes.tree import Tree
from .._host.paths import status
from .._host.processes import all_pids, read_proc
from .model import Program
from .versions import search_file

_CONTAINER = re.compile(r"/lxc\.payload[./]([^/\n]+)|/lxc/([^/\n]+)|(?<![0-9a-f])([0-9a-f]{64})(?![0-9a-f])")
_MAPPED = re.compile(r"(?m) (/.*/(libj9vm[0-9]*\.so|libjvm\.so|libnode\.so[.0-9]*|node|nodejs))( \(deleted\))?$")
_HEAP_FLAGS = re.compile(r"-Xmx[0-9]|-XX:MaxHeapSize=|--max[-_]old[-_]space[-_]size[=\0]")
_HEAP_VARIABLES = re.compile(r"(?:^|\0)(?:JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|_JAVA_OPTIONS|NODE_OPTIONS)=([^\0]*)")
_MIN_THREADS = 4  # both programs start more, and reading the maps of every process would be slow
_SEARCHED: dict[object, str | None] = {}


def running_programs(names: Mapping[str, str]) -> list[Program]:
    """Each program once for each container. `names` maps what a cgroup's path calls a container to its name."""
    return list(dict.fromkeys(program for pid in all_pids() for program in _program_of(pid, names)))


def java_version(text: str) -> str | None:
    """In the form of the later releases: 1.8.0_372-b07 is 8.0.372."""
    match = re.match(r"1\.([0-9]+)\.0(?:_([0-9]+))?|[0-9]+(?:\.[0-9]+){0,2}", text)
    if not match:
        return None
    return f"{match.group(1)}.0.{match.group(2) or 0}" if match.group(1) else match.group()


def _program_of(pid: int, names: Mapping[str, str]) -> Iterator[Program]:
    try:
        threads = status(f"/proc/{pid}/task")
    except ProcessLookupError:
        return
    container = (
        _CONTAINER.search(read_proc(pid, "cgroup")) if threads and threads.st_nlink - 2 >= _MIN_THREADS else None
    )
    mapped = _MAPPED.findall(read_proc(pid, "maps")) if container else []
    if not container or not mapped:
        return
    # OpenJ9 has a libjvm.so too, and a shared Node.js a small program beside its library.
    path, name, deleted = min(mapped, key=lambda found: found[1])
    family = "OpenJ9" if "j9" in name else "OpenJDK" if name == "libjvm.so" else "Node.js"
    version = None if deleted else _version(Tree.seen_by(pid), path, family)
    if version is None and name in ("node", "nodejs") and not deleted:
        return  # another program of that name
    if not read_proc(pid, "cgroup"):
        return  # the process has ended
    guest, container_id = container.group(1) or container.group(2), container.group(3)
    owner = names.get(guest, guest) if guest else names.get(container_id, container_id[:12])
    settings = " ".join([read_proc(pid, "cmdline"), *_HEAP_VARIABLES.findall(read_proc(pid, "environ"))])
    yield Program(owner, family, version, bool(_HEAP_FLAGS.search(settings)))


def _version(tree: Tree, path: str, family: str) -> str | None:
    try:
        if family == "Node.js":
            return _search(tree.real(path), rb"node\.js/v([0-9]+\.[0-9]+\.[0-9]+)")
        # Some builds have no file `release`, and OpenJ9's library does not contain the Java version.
        text = _search(tree.real(path), rb" JRE \(([0-9][^)\0]*)\)") if family == "OpenJDK" else None
        directory = os.path.dirname(path)
        while text is None and directory != "/":
            text = search_file(tree.real(f"{directory}/release"), rb'JAVA_VERSION="([^"]+)"')
            directory = os.path.dirname(directory)
    except OSError:
        return None
    return java_version(text or "")


def _search(path: str, pattern: bytes) -> str | None:
    """Searches a large file once, however many containers of one image have it."""
    found = status(path)
    key = found and (found.st_ino, found.st_size, found.st_mtime_ns)
    if key not in _SEARCHED:
        _SEARCHED[key] = search_file(path, pattern)
    return _SEARCHED[key]
