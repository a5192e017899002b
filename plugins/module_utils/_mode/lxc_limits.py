"""Adds LXC containers' limits under the keys of the other cgroup version. The old keys stay, and LXC ignores them."""

from __future__ import annotations

import os
from typing import Iterable, Iterator

from .._cgroups.limit_files import V2_FILES, CgroupSupport
from .._changes.tree import Tree
from .._formats.lxc_config import LxcConfig
from .._host.errors import BerthError, describe
from .._host.findings import Finding
from .._lxc.features.limit_keys import configured_limits, limit_files
from .._readiness.guests import ConfigReader

_V1_CONTROLLERS = {"io": "blkio"}


def draft_limits(tree: Tree, directories: Iterable[str], *, to_v2: bool, overwrite: bool) -> Iterator[Finding]:
    """Edits each container's config in the tree, and yields what cannot be carried over."""
    reader = ConfigReader(tree)
    for directory in directories:
        name, path = os.path.basename(directory), f"{directory}/config"
        try:
            config = reader.read(path)
            for key, value in translated(config, to_v2=to_v2, overwrite=overwrite).items():
                old, config = config.get(key), config.assign(key, [value])
                tree.put(path, config.text, [(key, old or None, value)])
        except (BerthError, OSError) as error:
            reason = f"its limits cannot be carried over: {describe(error)}"
            yield Finding("limit_lost", name, reason, "fix the container's config")
            continue
        if lost := [] if to_v2 else only_on_v2(config):  # the readiness check covers the other direction
            fix = "add equivalent lxc.cgroup.* keys, or remove these keys"
            yield Finding("limit_lost", name, f"cgroup v1 ignores {', '.join(lost)}", fix)


def translated(config: LxcConfig, *, to_v2: bool, overwrite: bool = True) -> dict[str, str]:
    """The keys to set so that the current limits still apply after the change. Pure.

    Without `overwrite`, a limit that is set under both versions' keys keeps both. Use that if the old mode is unknown.
    """
    every = frozenset(V2_FILES)
    limits = configured_limits(config, CgroupSupport(not to_v2, every, ""))
    for name, value in limits.items():
        if isinstance(value, str) and name != "cpuset":
            raise BerthError(f"its {name} limit {value!r} is not a positive number")
    target = CgroupSupport(to_v2, every, str(limits.get("cpuset", "")))
    there = configured_limits(config, target)
    differing = {name: value for name, value in limits.items() if there.get(name) != value}
    differing = {name: value for name, value in differing.items() if overwrite or name not in there}
    if "cpu_weight" in differing:  # v1's shares span more than v2's weights
        differing["cpu_weight"] = min(max(int(differing["cpu_weight"]), 1), 10000)
    keys = {target.prefix + file: value for file, value in limit_files(differing, config, target).items()}
    return {key: value for key, value in keys.items() if value is not None and config.get(key) != value}


def only_on_v2(config: LxcConfig) -> list[str]:
    """The config's lxc.cgroup2.* keys that are no basic limit and have no lxc.cgroup.* equivalent. Pure."""
    plain = {f"lxc.cgroup2.{files[0]}" for files in V2_FILES.values()}
    keys = {key for key, _value in config.entries if key.startswith("lxc.cgroup") and config.get(key)}

    def has_counterpart(key: str) -> bool:
        controller, twin = key.split(".")[2], key.replace("cgroup2", "cgroup", 1)
        if controller == "devices":
            return set(config.values(key)) <= set(config.values(twin))
        if controller in _V1_CONTROLLERS:
            return any(each.startswith(f"lxc.cgroup.{_V1_CONTROLLERS[controller]}.") for each in keys)
        return twin in keys

    return sorted(key for key in keys - plain if key.startswith("lxc.cgroup2.") and not has_counterpart(key))
