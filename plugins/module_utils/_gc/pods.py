"""Proof that a pod is deleted. Kubelet starts any container of a living pod that it finds no record of."""

from __future__ import annotations

import ctypes
import os
import re
import struct
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import Collection, Iterator, Sequence

from .._host.errors import BerthError, describe
from .._host.files import encode, list_directory, read_text
from .._runtimes.pod_census import Census, KubeletSettings
from .model import ENDED, POD_NAME, POD_UID, Container, name_in_pod

_STATIC_UID = re.compile("[0-9a-f]{32}")  # a hash of the manifest; the API server's have dashes
_NAME = re.compile(r"""\bname["']?\s*:\s*["']?([a-z0-9.-]+)""")


@dataclass(frozen=True)
class Pods:
    """One look at the node."""

    known: Collection[str]  # UIDs that have a directory, a ready sandbox or a container that has not ended
    manifest_names: Collection[str]
    records_since: float  # when kubelet's directory of pods was made

    def objection(self, container: Container) -> str:
        if not name_in_pod(container.labels):
            return "it looks like kubelet's, but its labels do not say of which pod"
        uid, pod = container.labels[POD_UID], container.labels[POD_NAME]
        if uid in self.known:
            return "its pod exists"
        # Kubelet calls a static pod NAME-NODE.
        if _STATIC_UID.fullmatch(uid) and any(pod.startswith(f"{name}-") for name in self.manifest_names):
            return "a static pod's manifest has its pod's name"
        if container.created < self.records_since:
            return "it is older than kubelet's directory of pods, so its pod may exist"
        if container.labels.get("io.kubernetes.docker.type") == "podsandbox":
            return "it is a sandbox, whose network only kubelet can release"
        return ""


def look(census: Census, containers: Sequence[Container]) -> Pods:
    """Raises BerthError wherever the answer would be a guess."""
    settings = KubeletSettings(census.kubelet)
    _ask_health(settings)
    if not census.ready_pods:
        raise BerthError("no pod is running, so nothing confirms that kubelet's directory of pods is the right one")
    unfinished = {each.labels.get(POD_UID, "") for each in containers if each.state not in ENDED}
    try:
        known = {*pod_directories(census), *census.ready_pods, *unfinished}
        return Pods(known, set(_manifest_names(census, settings)), birth_time(census.pods_directory))
    except OSError as error:
        raise BerthError(describe(error)) from None


def pod_directories(census: Census) -> list[str]:
    """Unlike a test for one name, a listing cannot mistake a failure for absence."""
    try:
        return os.listdir(census.pods_directory)
    except OSError as error:
        raise BerthError(f"kubelet's directory of pods cannot be read: {describe(error)}") from None


def birth_time(path: str) -> float:
    """Python has no statx. See statx(2) for the numbers."""
    at_cwd, wants_birth, birth_offset = -100, 0x800, 80
    answer = ctypes.create_string_buffer(256)
    statx = getattr(ctypes.CDLL(None), "statx", None)
    failed = statx is None or statx(at_cwd, encode(path), 0, wants_birth, answer)
    if failed or not struct.unpack_from("I", answer)[0] & wants_birth:
        raise BerthError(f"the file system does not tell when {path} was made, so it may have been wiped")
    seconds, nanoseconds = struct.unpack_from("qI", answer, birth_offset)
    return float(seconds + nanoseconds / 1e9)


def _ask_health(settings: KubeletSettings) -> None:
    port = settings.value("--healthz-port", "healthzPort") or "10248"
    address = settings.value("--healthz-bind-address", "healthzBindAddress") or "0.0.0.0"
    if port == "0":
        raise BerthError("kubelet's healthzPort is 0, so it cannot be asked whether it works")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    try:
        with closing(HTTPConnection(host, int(port), timeout=10)) as client:
            client.request("GET", "/healthz")
            status = client.getresponse().status
    except (OSError, ValueError, HTTPException) as error:
        raise BerthError(f"kubelet does not answer on {host}:{port}: {error}") from None
    if status != 200:
        raise BerthError(f"kubelet's /healthz answers {status}")


def _manifest_names(census: Census, settings: KubeletSettings) -> Iterator[str]:
    """Every `name` in them: one too many only keeps a container for kubelet to remove."""
    given = settings.value("--pod-manifest-path", "staticPodPath")
    if not given:
        return
    # In the config file, a relative path starts from that file.
    folder = os.path.dirname(settings.flags.get("--config", "/"))
    path = f"/proc/{census.kubelet.pid}/root{os.path.join(folder, given)}"
    for file in (path, *(f"{path}/{name}" for name in list_directory(path) if not name.startswith("."))):
        yield from _NAME.findall(read_text(file) or "") if os.path.isfile(file) else ()
