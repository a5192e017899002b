"""The limits that kubelet is configured to set on the cgroups of the system and of its own daemons."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from .._host.errors import BerthError
from .._runtimes.kubelet.cgroup_names import reserved_slice
from .._runtimes.kubelet.config import KubeletConfig
from .model import Value

_RESERVATIONS = {"system-reserved": "systemReserved", "kube-reserved": "kubeReserved"}
_LIMITS = {"memory": "memory", "pid": "pids"}  # a reservation of CPU is a weight
_ENTRY = re.compile(r"""(?<![\w-])(memory|pid)["']?\s*[:=]\s*["']?([^\s"',}]*)""")
_QUANTITY = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?(?:[eE][0-9]{1,2})?)(?:([kMGTP])|([KMGTP])i)?")


def reservations(config: KubeletConfig) -> Iterator[tuple[str, dict[str, Value]]]:
    """The name of each cgroup on which kubelet enforces a reservation, and its limits."""
    listed = "".join(config.layers("enforceNodeAllocatable", "enforce-node-allocatable")[-1:])
    enforced = re.findall(r"[\w-]+", _without_comments(listed))
    for word, key in _RESERVATIONS.items():
        if word in enforced and (name := config.setting(f"{key}Cgroup")):
            if not (layers := config.layers(key, word)):
                raise BerthError(f"kubelet enforces {word}, but {key} is missing or is a YAML alias")
            yield name, parse_reservation(layers, key)


def parse_reservation(layers: Sequence[str], key: str) -> dict[str, Value]:
    """Reads a mapping as YAML, JSON or a flag writes it. A later layer overrides single entries."""
    entries = {name: text for layer in layers for name, text in _ENTRY.findall(_without_comments(layer))}
    amounts = {_LIMITS[name]: _quantity(text, f"{key}.{name}") for name, text in entries.items()}
    return {limit: amount for limit, amount in amounts.items() if amount}


def cgroup_paths(name: str) -> tuple[str, str]:
    """The cgroup that the name refers to under the cgroupfs driver, and under systemd."""
    return f"/{name.strip('/')}", reserved_slice(name)


def _quantity(text: str, setting: str) -> int:
    """Unlike this collection's sizes, Kubernetes' 1G is a power of ten."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise BerthError(f"kubelet's {setting} is {text!r}, which cannot be read as a quantity")
    number, decimal, binary = match.groups()
    power = " KMGTP".index((decimal or binary or " ").upper())
    return round(float(number) * float(1024 if binary else 1000) ** power)


def _without_comments(text: str) -> str:
    return re.sub(r"(?m)(^|\s)#.*", "", text)
