"""Resource limits as the keys of an LXC config and the files of its cgroup, on v1 and v2."""

from __future__ import annotations

from typing import Dict, Mapping, Union

from ..._cgroups.limit_files import (
    MAX,
    PERIOD,
    V1_FILES,
    V1_MEMORY,
    V1_TOTAL,
    V2_FILES,
    CgroupSupport,
    cpus_of,
    normal,
    size_of,
    unlimited,
)
from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.quantities import is_number

Limits = Dict[str, Union[int, float, str]]


def limit_files(limits: Limits, config: LxcConfig, support: CgroupSupport) -> dict[str, str | None]:
    """Cgroup file -> its value, or None for no limit."""
    for name, value in limits.items():
        if value != MAX and name not in support.enforceable:
            raise BerthError(
                f"limits.{name} cannot be enforced here: the kernel offers this user no {support.files[name][-1]}"
                " (the controller is off, not mounted or not delegated)"
            )
    if limits.get("cpuset", MAX) != MAX and not cpus_of(str(limits["cpuset"])) <= cpus_of(support.cpus):
        raise BerthError(
            f"limits.cpuset {limits['cpuset']} names a CPU that this host lacks; the host has {support.cpus}"
        )
    if not support.unified and ("memory" in limits or "swap" in limits):
        # v1 limits memory and swap together, so a change of either moves the total.
        had = configured_limits(config, support)
        limits = {**{name: had[name] for name in ("memory", "swap") if name in had}, **limits}
        if limits.get("swap", MAX) != MAX and not isinstance(limits.get("memory"), int):
            raise BerthError("on cgroup v1 limits.swap needs limits.memory; set both, or remove both with max")
    files: dict[str, str | None] = {}
    for name in (name for name in support.files if name in limits):
        values = () if limits[name] == MAX else _kernel_values(name, limits, unified=support.unified)
        files.update(zip(support.files[name], values) if values else dict.fromkeys(support.files[name]))
    return files


def with_limits(config: LxcConfig, limits: Limits, support: CgroupSupport) -> LxcConfig:
    if not limits:
        return config
    files = limit_files(limits, config, support)
    other_prefix, other_files = ("lxc.cgroup.", V1_FILES) if support.unified else ("lxc.cgroup2.", V2_FILES)
    ignored = {other_prefix + file for name in limits for file in other_files[name]}
    config = config.without(lambda line: line.key in ignored)
    for file, value in files.items():
        key = support.prefix + file
        if value is None:
            config = config.replace(key, ())
            config = config.add(key, [unlimited(file, support)] if config.get(key) else [])  # set by an include
        elif normal(file, config.get(key)) != normal(file, value):
            config = config.assign(key, [value])
    keys = [line.key for line in config.lines if line.key in (f"lxc.cgroup.{V1_MEMORY}", f"lxc.cgroup.{V1_TOTAL}")]
    if files.get(V1_TOTAL) and keys[0].endswith(V1_TOTAL):  # the kernel refuses a total below the memory limit
        config = config.replace(keys[0], ()).add(keys[0], [config.get(keys[0])])
    return config


def live_writes(files: Mapping[str, str | None], live: Mapping[str, str], support: CgroupSupport) -> dict[str, str]:
    """What to write to a running container's cgroup, in an order that the kernel accepts."""
    wanted = {file: unlimited(file, support) if value is None else value for file, value in files.items()}
    writes = {
        file: value
        for file, value in wanted.items()
        # A file that is missing or empty limits nothing.
        if (live.get(file) or files[file] is not None) and normal(file, live.get(file, "")) != normal(file, value)
    }
    if V1_TOTAL in writes and size_of(writes[V1_TOTAL]) > size_of(live.get(V1_TOTAL, MAX)):
        return {V1_TOTAL: writes[V1_TOTAL], **writes}
    return writes


def configured_limits(config: LxcConfig, support: CgroupSupport) -> Limits:
    """The limits that a config sets, in the key family that this host honours."""
    limits: Limits = {}
    for name, files in support.files.items():
        text = config.get(support.prefix + files[-1])
        words = text.split()
        if not words or words[0] in (MAX, "-1"):
            continue
        if name in ("memory", "swap") and size_of(text) != float("inf"):
            # On v1 the swap file holds the sum of both.
            memory = None if support.unified else limits.get("memory")
            limits[name] = int(size_of(text)) - (memory if isinstance(memory, int) else 0)
        elif name == "cpuset" or not all(is_number(word) and int(word) for word in words):
            limits[name] = text
        elif name == "cpus":
            period = words[1] if words[1:] else "" if support.unified else config.get(support.prefix + files[0])
            limits[name] = int(words[0]) / (int(period) if is_number(period) and int(period) else PERIOD)
        else:
            limits[name] = round(int(words[0]) * 100 / 1024) if files[-1] == "cpu.shares" else int(words[0])
    return limits


def _kernel_values(name: str, limits: Limits, *, unified: bool) -> tuple[str, ...]:
    value = limits[name]
    if name == "cpus":
        quota = round(float(value) * PERIOD)
        return (f"{quota} {PERIOD}",) if unified else (str(PERIOD), str(quota))
    if name == "swap" and not unified:
        value = int(value) + int(limits["memory"])
    if name == "cpu_weight" and not unified:
        value = round(int(value) * 1024 / 100)
    return (str(value),)
