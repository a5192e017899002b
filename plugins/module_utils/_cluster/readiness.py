"""Waits until a node whose kubelet was restarted is working again."""

from __future__ import annotations

from functools import partial
from typing import Callable, Mapping, TypeVar

from .._host.errors import BerthError
from .._host.waiting import wait_until
from .info import read_node
from .kubectl import Kubectl, KubectlError
from .model import Pod

T = TypeVar("T")


def wait_for_node(kubectl: Kubectl, name: str, replaced_containers: Mapping[str, str], *, timeout: float) -> None:
    """Wait for the API server, kubelet's heartbeat, the Ready condition and the pods, for up to `timeout` each."""
    node = _wait("the API server to know the node", lambda: read_node(kubectl, name), timeout)
    if node.control_plane:
        _wait("the API server to be ready", lambda: kubectl.run("get", "--raw=/readyz"), timeout)
    # A node stays Ready for most of a minute after its kubelet has gone, so Ready alone proves nothing.
    last = _wait(f"the lease of {name}", lambda: _lease(kubectl, name), timeout)
    _wait(f"a new heartbeat of {name}", lambda: _lease(kubectl, name) not in ("", last), timeout)
    _wait(f"{name} to be Ready", lambda: _is_ready(kubectl, name), timeout)
    for pod, container_id in replaced_containers.items():
        _wait(f"the pod {pod} to be ready again", partial(_is_replaced, kubectl, pod, container_id), timeout)


def _wait(what: str, probe: Callable[[], T | None], timeout: float) -> T:
    """Return the first truthy result. An error counts as "not yet", because the API server may itself be restarting."""
    last_error = ""

    def ask() -> T | None:
        nonlocal last_error
        last_error = ""
        try:
            return probe()
        except KubectlError as error:
            last_error = f": {error}"
            return None

    answer = wait_until(ask, timeout=timeout, longest_pause=3)
    if not answer:
        raise BerthError(f"waited {timeout:g} s for {what}{last_error}")
    return answer


def _lease(kubectl: Kubectl, name: str) -> str:
    """Return when kubelet last renewed the node's lease; empty if there is no lease."""
    lease = kubectl.get(f"lease/{name}", "--namespace=kube-node-lease")
    return str(lease["spec"].get("renewTime", "never")) if lease else ""


def _is_ready(kubectl: Kubectl, name: str) -> bool:
    node = read_node(kubectl, name)
    return node is not None and node.ready


def _is_replaced(kubectl: Kubectl, pod: str, old_container_id: str) -> bool:
    namespace, _slash, name = pod.rpartition("/")
    item = kubectl.get(f"pod/{name}", f"--namespace={namespace}")
    return bool(item) and Pod.parse(item).is_ready_after(old_container_id)
