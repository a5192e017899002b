"""Nodes as data, for the tests of the cgroup driver that need no file and no daemon."""

from ansible_collections.berth.containers.plugins.module_utils._changes.tree import Tree
from ansible_collections.berth.containers.plugins.module_utils._runtimes.installation import Installation, Service
from ansible_collections.berth.containers.plugins.module_utils._runtimes.kubelet.runtime import Kubelet
from ansible_collections.berth.containers.plugins.module_utils._runtimes.node import ObservedNode
from ansible_collections.berth.containers.plugins.module_utils._runtimes.observation import RUNTIMES
from ansible_collections.berth.containers.plugins.module_utils._runtimes.workloads import (
    CONTAINER,
    POD,
    Placement,
    Workload,
)

KINDS = {kind.name: kind for kind in (*RUNTIMES, Kubelet)}
STOPPED, FAILED, BY_HAND = {"pid": 0, "managed": False}, {"pid": 0}, {"managed": False}
BOUND = {"bound_to": frozenset(["containerd.service"])}


def program(driver="cgroupfs", *, service=(), config=(), **observed):
    """One that runs under systemd, with the driver that its files give, unless the arguments say otherwise."""
    service = {"pid": 1, "managed": True, **dict(service)}
    live = driver if service["pid"] else None
    return {"service": service, "config": {"driver": driver, **dict(config)}, "observed": {"live": live, **observed}}


def pod(name, driver="cgroupfs", *, running=True, **fields):
    return Workload(POD, name, name, running, 0, placement=Placement(driver, driver, 2) if running else None, **fields)


def container(name, driver="cgroupfs", **fields):
    return Workload(CONTAINER, name, name, True, 0, placement=Placement(driver, driver, 2), **fields)


def node(*, root="/", offline=False, has_systemd=True, **programs):
    """Each further argument is a `program`, by its name. kubelet uses containerd unless it has a `runtime_name`."""
    programs = {name.replace("_", "-"): given for name, given in programs.items()}
    services = {
        name: Service(f"{name}.service", **programs.get(name, {}).get("service", {})) for name in (*KINDS, "cri-docker")
    }
    installation = Installation(Tree(str(root)), services, offline, has_systemd)
    found = {name: _component(kind(installation), programs[name]) for name, kind in KINDS.items() if name in programs}
    kubelet = found.pop("kubelet", None)
    if kubelet:
        kubelet.runtime = found.get(kubelet.runtime_name)
    return ObservedNode(installation, found, kubelet)


def _component(component, given):
    config, observed = given["config"], given["observed"]
    if component.name == "containerd":
        handlers = {"runc": config["driver"]}
        config = {"handlers": handlers, "default_handler": "runc", "main_handler": "runc", **config}
        live = dict.fromkeys(config["handlers"], observed["live"]) if observed["live"] else {}
        observed = {"live_handlers": live, **observed}
    if component.name == "kubelet":
        observed = {"runtime_name": "containerd", **observed}
    vars(component.config).update(config)
    vars(component).update(observed)
    return component
