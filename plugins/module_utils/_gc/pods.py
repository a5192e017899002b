"""Proves that a pod is deleted. While a pod exists, kubelet reruns any container whose record is missing."""

from __future__ import annotations

import ctypes
import os
import re
import struct
from dataclasses import dataclass
from typing import Collection, Iterator, Sequence

from .._host.errors import BerthError, describe
from .._host.files import read_text
from .._host.paths import decode, encode, is_file
from .._runtimes.clients.docker_api import ENDED, POD_MEMBER
from .._runtimes.kubelet.census import PodCensus
from .._runtimes.kubelet.config import KubeletConfig
from .._runtimes.kubelet.running import health_error, serves_health
from .._runtimes.workloads import POD_NAME, POD_UID
from .model import Container, name_in_pod

_STATIC_UID = re.compile("[0-9a-f]{32}")  # a hash of the manifest; the API server's have dashes
_NAME = re.compile(r"""\bname["']?\s*:\s*["']?([a-z0-9.-]+)""")


@dataclass(frozen=True)
class Pods:
    """The pods on the node at one moment."""

    known: Collection[str]  # UIDs that have a directory, a ready sandbox or a container that has not ended
    manifest_names: Collection[str]
    records_since: float  # when kubelet's pods directory was created

    def keep_reason(self, container: Container) -> str:
        """Why the container's pod may still need it; empty if the pod is deleted."""
        if not name_in_pod(container.labels):
            return "the container looks like kubelet's, but its labels do not name a pod"
        uid, pod = container.labels[POD_UID], container.labels[POD_NAME]
        if uid in self.known:
            return "the pod exists"
        # Kubelet calls a static pod NAME-NODE.
        if _STATIC_UID.fullmatch(uid) and any(pod.startswith(f"{name}-") for name in self.manifest_names):
            return "a static pod's manifest has the pod's name"
        if container.created < self.records_since:
            return "the container is older than kubelet's pods directory, so its pod may exist"
        if container.labels.get(POD_MEMBER) == "podsandbox":
            return "the container is a sandbox, whose network only kubelet can release"
        return ""


def observe_pods(census: PodCensus, containers: Sequence[Container]) -> Pods:
    """Reads which pods exist. Raises BerthError if the answer would be a guess."""
    if not serves_health(census.config):
        raise BerthError("kubelet's healthzPort is 0, so kubelet's health cannot be checked")
    if reason := health_error(census.config):
        raise BerthError(reason)
    if not census.ready_pods:
        raise BerthError("no pod is running, so nothing confirms that kubelet's pods directory is the right one")
    unfinished = {each.labels.get(POD_UID, "") for each in containers if each.state not in ENDED}
    try:
        known = {*pod_directories(census), *census.ready_pods, *unfinished}
        return Pods(known, set(_manifest_names(census.config)), birth_time(census.pods_directory))
    except OSError as error:
        raise BerthError(describe(error)) from None


def pod_directories(census: PodCensus) -> list[str]:
    """The UIDs in kubelet's pods directory. A test for one name could mistake a failure for absence."""
    try:
        return [decode(name) for name in os.listdir(encode(census.pods_directory))]
    except OSError as error:
        raise BerthError(f"kubelet's pods directory cannot be read: {describe(error)}") from None


def birth_time(path: str) -> float:
    """When the file was created. Python has no statx; see statx(2) for the numbers."""
    at_cwd, wants_birth, birth_offset = -100, 0x800, 80
    answer = ctypes.create_string_buffer(256)
    statx = getattr(ctypes.CDLL(None), "statx", None)
    failed = statx is None or statx(at_cwd, encode(path), 0, wants_birth, answer)
    if failed or not struct.unpack_from("I", answer)[0] & wants_birth:
        raise BerthError(f"the file system does not record when {path} was created, so it may have been wiped")
    seconds, nanoseconds = struct.unpack_from("qI", answer, birth_offset)
    return float(seconds + nanoseconds / 1e9)


def _manifest_names(config: KubeletConfig) -> Iterator[str]:
    """Every `name` in the static pods' manifests. An extra name only leaves a container to kubelet."""
    given = config.setting("staticPodPath")
    if not given:
        return
    # In the config file, a relative path starts from that file.
    path = os.path.join(os.path.dirname(config.path or "/"), given)
    names = (name for name in config.tree.names(path) if not name.startswith("."))
    for file in map(config.tree.real, (path, *(f"{path}/{name}" for name in names))):
        if is_file(file):
            yield from _NAME.findall(read_text(file) or "")
