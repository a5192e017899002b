"""Sets the cgroup driver in kubeadm's ConfigMap. The entry of kubeadm_cgroup_driver.

`kubeadm upgrade` and `kubeadm join` write each node's kubelet configuration from that ConfigMap.
"""

from __future__ import annotations

import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Collection, Iterable

from .._formats import kubelet_yaml
from .._formats.source_text import ParseError
from .kubectl import Kubectl, KubectlError

_KEY = "cgroupDriver"
_NAMESPACE = "--namespace=kube-system"


def update_config_map(
    kubectl: Kubectl, driver: str, *, switched_nodes: Collection[str], force: bool, check_mode: bool
) -> dict[str, Any]:
    try:
        name = config_map_name(kubectl.run("get", "configmaps", _NAMESPACE, "--output=name").split())
    except KubectlError as error:
        if force:
            raise
        return _not_updated(f"kubectl failed: {error}")
    if name is None:
        return {"changed": False, "problems": []}
    config_map = kubectl.get(name, _NAMESPACE)
    text = config_map.get("data", {}).get("kubelet", "")
    try:
        current = configured_driver(text)
        if current == driver:
            return {"changed": False, "problems": []}
        config_map["data"]["kubelet"] = kubelet_yaml.set_value(text, name, _KEY, driver)
    except ParseError:
        return _not_updated("its layout is not the one that kubeadm writes; edit it by hand")
    mismatched = [] if force else _nodes_with_other_driver(kubectl, driver, switched_nodes)
    if mismatched:
        return _not_updated(f"these nodes use another driver or do not answer: {', '.join(mismatched)}")
    # The object still has the resourceVersion that was read, so a concurrent edit is not lost.
    kubectl.run(
        "replace", "--filename=-", f"--dry-run={'server' if check_mode else 'none'}", stdin=json.dumps(config_map)
    )
    return {"changed": True, "problems": [], "diff": {"before": {_KEY: current}, "after": {_KEY: driver}}}


def config_map_name(names: Iterable[str]) -> str | None:
    """Pick the ConfigMap that kubeadm reads. Until 1.23 its name ended in the release, and old ConfigMaps were kept."""
    releases = {}
    for name in names:
        if name == "configmap/kubelet-config":
            return name
        match = re.fullmatch(r"configmap/kubelet-config-([0-9]+)\.([0-9]+)", name)
        if match:
            releases[int(match[1]), int(match[2])] = name
    return releases[max(releases)] if releases else None


def configured_driver(text: str) -> str:
    """Return the driver that kubeadm would give a node. Its default is systemd, unlike kubelet's."""
    entry = kubelet_yaml.parse(text, "kubelet-config").entries.get(_KEY)
    return entry.value if entry and entry.value else "systemd"


def _nodes_with_other_driver(kubectl: Kubectl, driver: str, switched_nodes: Collection[str]) -> list[str]:
    listed = kubectl.run("get", "nodes", "--selector=kubernetes.io/os!=windows", "--output=name").split()
    others = [name for name in (line.partition("/")[2] for line in listed) if name not in switched_nodes]
    with ThreadPoolExecutor(8) as pool:
        drivers = pool.map(partial(_live_driver, kubectl), others)
        return [name for name, theirs in zip(others, drivers) if theirs != driver]


def _live_driver(kubectl: Kubectl, node: str) -> str | None:
    try:
        answer = json.loads(kubectl.run("get", f"--raw=/api/v1/nodes/{node}/proxy/configz"))
        return str(answer["kubeletconfig"][_KEY])
    except (KubectlError, ValueError, KeyError):
        return None


def _not_updated(reason: str) -> dict[str, Any]:
    problem = f"kubeadm's kubelet-config ConfigMap was not updated, so `kubeadm upgrade` may undo the switch: {reason}"
    return {"changed": False, "problems": [problem], "warnings": [problem]}
