"""What the files of one program say."""

from __future__ import annotations

import re
from typing import Collection

from .._changes.tree import Tree
from .._host import paths
from .launch import Launch

SYSTEMD, CGROUPFS = DRIVERS = ("systemd", "cgroupfs")
DEFAULT = "default"


class Config:
    """The driver that a program's files give. This class itself stands for files that could not be read."""

    def __init__(self, tree: Tree, launch: Launch) -> None:
        self.tree, self.launch = tree, launch
        self.driver: str | None = None  # None where the files do not settle it, or hold no valid value
        self.source = DEFAULT
        self.path = ""  # its main file
        self.socket = ""  # where it serves CRI
        self.handlers: dict[str, str | None] = {}  # of a runtime with a driver for each handler
        self.other_handlers: list[str] = []  # those that have no such driver
        self.default_handler = ""
        self.main_handler = ""  # the one whose driver counts as the runtime's
        self.inputs: list[str] = []  # the files and directories that the program reads as it starts
        self.invalid: list[str] = []  # settings of the driver that hold no valid value
        self.faults: list[str] = []  # what keeps pods from starting until a switch repairs it
        self.remarks: list[str] = []  # what is suspect, but does no harm by itself
        self.not_applicable = ""  # why it has no driver to switch
        self.cri_disabled = False  # by a setting that `enable_cri` can take out
        self.refusal = ""  # why its files must not be edited

    def set_driver(self, value: object, source: str) -> None:
        """Takes the value that decides, or notes that it is no driver."""
        self.driver, self.source = value if isinstance(value, str) and value in DRIVERS else None, source
        if self.driver is None:
            if isinstance(value, str):  # arguments that it has run into may be secret
                value = re.sub(r"(?s)(?<=\S)\s+\S.*", " ...", re.sub(r"(?s)^(-[^=]*=).*", r"\1...", value))
            self.invalid.append(f"{source} gives the driver {value!r}, which is neither systemd nor cgroupfs")

    def unchanged_since(self, moment: float) -> bool:
        found = (paths.status(self.tree.real(path)) for path in self.inputs)
        return all(status.st_ctime < moment for status in found if status)

    def drivers(self, excluded: Collection[str]) -> set[str | None]:
        """Every driver that it gives, but for those of the excluded handlers."""
        if not self.handlers:
            return {self.driver}
        return {driver for name, driver in self.handlers.items() if name not in excluded}

    def enable_cri(self) -> None:
        """Puts the edits into the tree that make it serve CRI. The object is out of date afterwards."""

    def edit(self, driver: str, excluded: Collection[str]) -> list[str]:
        """Puts the smallest edits into the tree, and returns warnings. The object is out of date afterwards."""
        return []


def gpu_warning(containers: str) -> str:
    return (
        f"under the systemd driver, {containers} can lose their GPUs at a daemon-reload; give them their GPUs through "
        "CDI, run `nvidia-ctk system create-dev-char-symlinks --create-all` at each boot, or keep the host on cgroupfs"
    )
