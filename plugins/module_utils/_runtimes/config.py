"""The cgroup driver settings in one program's config files."""

from __future__ import annotations

import re
from typing import Collection

from .._changes.tree import Tree
from .._host import paths
from .launch import Launch

SYSTEMD, CGROUPFS = DRIVERS = ("systemd", "cgroupfs")
DEFAULT = "default"


class Config:
    """The driver that a program's files set. The base class represents files that could not be read."""

    def __init__(self, tree: Tree, launch: Launch) -> None:
        self.tree, self.launch = tree, launch
        self.driver: str | None = None  # None if the files do not determine the driver, or have no valid value
        self.source = DEFAULT
        self.path = ""  # the main config file
        self.socket = ""  # the CRI socket
        self.handlers: dict[str, str | None] = {}  # handler -> driver, if each handler has its own
        self.other_handlers: list[str] = []  # the handlers that have no driver setting
        self.default_handler = ""
        self.main_handler = ""  # the handler whose driver counts as the runtime's
        self.inputs: list[str] = []  # the files and directories that the program reads at start
        self.invalid: list[str] = []  # driver settings with an invalid value
        self.faults: list[str] = []  # errors that stop pods from starting until a switch fixes them
        self.remarks: list[str] = []  # settings that are suspect but harmless
        self.not_applicable = ""  # why the program has no driver to switch
        self.cri_disabled = False  # by a setting that `enable_cri` can remove
        self.refusal = ""  # why the files must not be edited

    def set_driver(self, value: object, source: str) -> None:
        """Sets the driver from the setting that wins, or records that the value is invalid."""
        self.driver, self.source = value if isinstance(value, str) and value in DRIVERS else None, source
        if self.driver is None:
            if isinstance(value, str):  # the value may include later arguments, which may be secret
                value = re.sub(r"(?s)(?<=\S)\s+\S.*", " ...", re.sub(r"(?s)^(-[^=]*=).*", r"\1...", value))
            self.invalid.append(f"{source} sets the driver to {value!r}, which is neither systemd nor cgroupfs")

    def unchanged_since(self, moment: float) -> bool:
        found = (paths.status(self.tree.real(path)) for path in self.inputs)
        return all(status.st_ctime < moment for status in found if status)

    def drivers(self, excluded: Collection[str]) -> set[str | None]:
        """Every configured driver, except the drivers of the excluded handlers."""
        if not self.handlers:
            return {self.driver}
        return {driver for name, driver in self.handlers.items() if name not in excluded}

    def manual_steps(self, driver: str) -> list[str]:
        """What the user must change to give the driver to a program that is never edited."""
        return [f"set its driver to {driver}"]

    def enable_cri(self) -> None:
        """Adds the edits that enable CRI to the tree. This object is out of date afterwards."""

    def edit(self, driver: str, excluded: Collection[str]) -> list[str]:
        """Adds the smallest edits to the tree, and returns warnings. This object is out of date afterwards."""
        return []


def gpu_warning(containers: str) -> str:
    return (
        f"under the systemd driver, {containers} can lose their GPUs at a daemon-reload; assign the GPUs through "
        "CDI, run `nvidia-ctk system create-dev-char-symlinks --create-all` at each boot, or keep the host on cgroupfs"
    )
