"""The variables of the role cgroup_driver that steer a roll, checked and in one spelling."""

from __future__ import annotations

import math
import re
from typing import Any, Mapping, TypedDict

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._host.errors import BerthError
from ...module_utils._host.inputs import parse_list
from ...module_utils._host.quantities import parse_duration


class Settings(TypedDict):
    batch_size: int
    drain_seconds: int
    ready_seconds: int
    update_kubeadm_config: str  # auto, true or false
    live: bool  # a running host, not an image
    drain: bool
    reboot: bool
    allow_disruption: bool
    switches_kubelet: bool
    node_name: str
    kubectl_host: str


def parse_settings(variables: Mapping[str, Any], host_count: int) -> Settings:
    """Check the variables, which are named without their prefix."""
    kubeadm = str(variables["update_kubeadm_config"]).lower()
    if kubeadm not in ("auto", "true", "false"):
        raise BerthError(f"cgroup_driver_update_kubeadm_config: {kubeadm!r} is not auto, true or false")
    return {
        "batch_size": _batch_size(variables["serial"], host_count),
        "drain_seconds": _seconds(variables, "drain_timeout"),
        "ready_seconds": _seconds(variables, "ready_timeout"),
        "update_kubeadm_config": kubeadm,
        "live": not boolean(variables["offline"]) and not variables["root"].strip("/"),
        "drain": boolean(variables["drain"]),
        "reboot": boolean(variables["reboot"]),
        "allow_disruption": boolean(variables["allow_disruption"]),
        "switches_kubelet": "kubelet" in (parse_list(variables["components"]) or ["kubelet"]),
        "node_name": str(variables["node_name"] or ""),
        "kubectl_host": variables["kubectl_host"],
    }


def _batch_size(serial: object, host_count: int) -> int:
    match = re.fullmatch("([1-9][0-9]*)(%?)", str(serial).strip())
    if not match:
        raise BerthError(f"cgroup_driver_serial: {serial!r} is not a number or a percentage, such as 2 or 10%")
    return max(1, int(match[1]) * host_count // 100) if match[2] else int(match[1])


def _seconds(variables: Mapping[str, Any], name: str) -> int:
    seconds = parse_duration(variables[name], option=f"cgroup_driver_{name}")
    if not seconds:
        raise BerthError(f"cgroup_driver_{name}: must be more than 0")
    return math.ceil(seconds)
