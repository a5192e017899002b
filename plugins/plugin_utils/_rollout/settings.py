"""The variables of the role cgroup_driver that control a rollout, validated and normalised."""

from __future__ import annotations

import math
import os
import re
from typing import Any, Mapping, TypedDict

import yaml
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._driver.model import EDITABLE
from ...module_utils._host.errors import BerthError, error_context, unknown
from ...module_utils._host.inputs import parse_list
from ...module_utils._host.quantities import parse_duration

PREFIX = "cgroup_driver_"
_KEYS_OF_A_PLAY = ("hosts", "import_playbook", "ansible.builtin.import_playbook")


class RolloutSettings(TypedDict):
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
    before_tasks: str  # an absolute path, or empty
    after_tasks: str
    # The options that every call of these modules gets.
    driver_options: dict[str, Any]
    kubectl_options: dict[str, str]
    mode_options: dict[str, Any]  # empty unless the rollout switches the cgroup mode


def parse_settings(
    variables: Mapping[str, Any], host_count: int, playbook_dir: str, mode: Mapping[str, Any] | None = None
) -> RolloutSettings:
    def given(name: str) -> Any:
        return variables.get(PREFIX + name)

    kubeadm = str(given("update_kubeadm_config")).lower()
    if kubeadm not in ("auto", "true", "false"):
        raise BerthError(f"cgroup_driver_update_kubeadm_config: {kubeadm!r} is not auto, true or false")
    components = _components(given("components"))
    drivers = {
        "driver": given("name"),
        "exclude_handlers": parse_list(given("exclude_handlers")),
        **({"components": components} if components else {}),
    }
    demands = {"require": parse_list(given("require")), "enable_cri": boolean(given("enable_cri") or False)}
    demands = {option: value for option, value in demands.items() if value}
    if mode and demands:
        raise BerthError(
            f"{PREFIX}{next(iter(demands))} is for a driver switch; switch the driver first, and unset it here"
        )
    image = {"offline": boolean(given("offline")), "root": given("root")}
    kubectl = {"kubeconfig": given("kubeconfig"), "context": given("kube_context")}
    live = not image["offline"] and not image["root"].strip("/")
    boot = {"state": "prepared" if live else "configured", "root": image["root"], "timeout": str(given("timeout"))}
    return {
        "batch_size": _batch_size(given("serial"), host_count),
        "drain_seconds": _seconds(given("drain_timeout"), "cgroup_driver_drain_timeout"),
        "ready_seconds": _seconds(given("ready_timeout"), "cgroup_driver_ready_timeout"),
        "update_kubeadm_config": kubeadm,
        "live": live,
        "drain": boolean(given("drain")),
        "reboot": boolean(given("reboot")),
        "allow_disruption": boolean(given("allow_disruption")),
        "switches_kubelet": "kubelet" in (components or EDITABLE),
        "node_name": str(given("node_name") or ""),
        "kubectl_host": given("kubectl_host"),
        "before_tasks": _hook(given("before_tasks"), "cgroup_driver_before_tasks", playbook_dir),
        "after_tasks": _hook(given("after_tasks"), "cgroup_driver_after_tasks", playbook_dir),
        "driver_options": {**drivers, **demands, **image, "timeout": str(given("timeout"))},
        "kubectl_options": {option: str(value) for option, value in kubectl.items() if value},
        "mode_options": {**drivers, **boot, **mode} if mode else {},
    }


def _components(value: object) -> list[str]:
    components = parse_list(value)
    if value is not None and not components:
        raise BerthError("cgroup_driver_components is empty; name at least one, or unset it to switch all components")
    with error_context("cgroup_driver_components"):
        for name in components:
            if name not in EDITABLE:
                raise unknown("component", name, EDITABLE)
    return components


def _hook(value: object, variable: str, playbook_dir: str) -> str:
    """Find a task file and read it now: Ansible would read it only in the middle of a host's turn."""
    if not value:
        return ""
    # The current directory first: the playbook's directory may be inside the collection.
    paths = [os.path.join(directory, os.path.expanduser(str(value))) for directory in (os.getcwd(), playbook_dir)]
    path = next(filter(os.path.isfile, paths), paths[0])
    try:
        with open(path, "rb") as file:
            if not file.peek().startswith(b"$ANSIBLE_VAULT") and not _are_tasks(yaml.compose(file)):
                raise BerthError(f"{variable}: {path} is not a list of tasks")
    except OSError as error:
        raise BerthError(f"{variable}: {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:  # its text would quote the line, which may hold a secret
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BerthError(f"{variable}: {path}, line {line}: {error.problem}") from None
    except yaml.YAMLError:
        raise BerthError(f"{variable}: {path} is not text in UTF-8") from None
    return path


def _are_tasks(document: yaml.Node | None) -> bool:
    """Whether the document is a list of tasks, and not a list of plays."""
    return isinstance(document, yaml.SequenceNode) and all(
        isinstance(item, yaml.MappingNode) and not any(key.value in _KEYS_OF_A_PLAY for key, _value in item.value)
        for item in document.value
    )


def _batch_size(serial: object, host_count: int) -> int:
    match = re.fullmatch("([1-9][0-9]*)(%?)", str(serial).strip())
    if not match:
        raise BerthError(f"cgroup_driver_serial: {serial!r} is not a number or a percentage, such as 2 or 10%")
    return max(1, int(match[1]) * host_count // 100) if match[2] else int(match[1])


def _seconds(value: object, variable: str) -> int:
    seconds = parse_duration(value, option=variable)
    if not seconds:
        raise BerthError(f"{variable}: must be more than 0")
    return math.ceil(seconds)
