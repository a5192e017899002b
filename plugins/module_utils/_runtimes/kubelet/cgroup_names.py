"""The cgroups that kubelet's settings name. cgroupfs uses a name as written; systemd maps it by two rules."""

from __future__ import annotations

from typing import Callable

Settings = Callable[[str], str]

# setting -> the word in enforceNodeAllocatable without which kubelet does not use it
_RESERVED = {"kubeReservedCgroup": "kube-reserved", "systemReservedCgroup": "system-reserved"}


def errors_under_systemd(setting: Settings) -> list[str]:
    """An error, with its fix, for each cgroup name with which kubelet exits under the systemd driver."""
    errors, root = [], setting("cgroupRoot")
    if root.strip("/") and (root.endswith("/") or any(part.endswith(".slice") for part in root.split("/"))):
        parts = _slice_parts(root) if root.rstrip("/").endswith(".slice") else root.replace(".slice", "").split("/")
        errors.append(
            f"kubelet cannot start with cgroupRoot {root} under the systemd driver, which adds .slice to each part; "
            f"write /{'/'.join(filter(None, parts))}"
        )
    for key, word in _RESERVED.items():
        if setting(key).rstrip("/").endswith((".service", ".scope")) and word in setting("enforceNodeAllocatable"):
            errors.append(
                f"kubelet cannot start with {key} {setting(key)} under the systemd driver, which expects a "
                "slice; name a slice"
            )
    return errors


def warnings_of_a_switch(setting: Settings, driver: str) -> list[str]:
    """A warning for each name that means another cgroup under the other driver."""
    warnings = []
    for key in ("cgroupRoot", *_RESERVED):
        written = setting(key).strip("/")
        as_slice = _slice_path(written.split("/")) if key == "cgroupRoot" else reserved_slice(written)
        if written and as_slice != f"/{written}":
            meant = as_slice if driver == "systemd" else f"/{written}"
            warnings.append(
                f"kubelet's {key} {setting(key)} is left unchanged, but names another cgroup under {driver}: "
                f"{meant}. Make sure that cgroup exists"
            )
    return warnings


def reserved_slice(name: str) -> str:
    """The path of a reserved cgroup under the systemd driver."""
    return _slice_path(_slice_parts(name))


def _slice_parts(name: str) -> list[str]:
    """Reads the last component as the name of a slice: /a.slice/a-b.slice gives a and b."""
    leaf = name.rstrip("/").rpartition("/")[2]
    return [part.replace("_", "-") for part in (leaf[: -len(".slice")] if leaf.endswith(".slice") else leaf).split("-")]


def _slice_path(parts: list[str]) -> str:
    escaped = [part.replace("-", "_") for part in parts]
    return "".join(f"/{'-'.join(escaped[: depth + 1])}.slice" for depth in range(len(escaped)))
