"""What `migrate_config` does with the keys of cgroup v1, which a host with v2 ignores and LXC 7 does not load."""

from __future__ import annotations

from typing import Collection, Iterator

from ..._cgroups.limit_files import V1_FILES, V2_FILES
from ..._formats.lxc_config import LxcConfig

_V1, _V2 = "lxc.cgroup.", "lxc.cgroup2."
_STILL_VALID = ("lxc.cgroup.dir", "lxc.cgroup.relative")
_V2_FILE = {file: V2_FILES[limit][0] for limit, files in V1_FILES.items() for file in files}


def without_v1_keys(config: LxcConfig, named: Collection[str]) -> LxcConfig:
    """Drops each line that has a v2 counterpart. The keys that the task has `named` stay."""
    return config.without(
        lambda line: _is_v1(line.key) and line.key not in named and _has_counterpart(line.key, line.value, config)
    )


def remaining_v1_keys(config: LxcConfig) -> Iterator[str]:
    """A warning for each file that still has such keys."""
    by_file: dict[str, list[str]] = {}
    for key, value in (entry for entry in config.entries if _is_v1(entry[0])):
        include = config.origin(key, value)
        # LXC's own includes have each device rule in both versions, and are replaced when LXC is upgraded.
        if not (include and _is_device_rule(key) and _has_counterpart(key, value, config)):
            by_file.setdefault(include, []).append(key)
    for include, keys in by_file.items():
        where = f"{include}, or a file that it includes," if include else "the config"
        fix = "included files are not edited" if include else "set the lxc.cgroup2.* counterparts, or remove the keys"
        yield f"migrate_config: {where} still has {', '.join(dict.fromkeys(keys))}, which LXC 7 does not load; {fix}"


def _is_v1(key: str) -> bool:
    return key.startswith(_V1) and not key.startswith(_STILL_VALID)


def _is_device_rule(key: str) -> bool:
    return key.startswith(f"{_V1}devices.")


def _has_counterpart(key: str, value: str, config: LxcConfig) -> bool:
    """A key that limits nothing needs no counterpart."""
    file = key[len(_V1) :]
    twin = _V2 + _V2_FILE.get(file, file)
    if _is_device_rule(key):
        return value in config.values(twin) if value else (twin, "") in config.entries
    return bool(config.get(twin)) or config.get(key) in ("", "-1", "max")
