"""The settings of a config that are no drift: those of LXC's own files, and those that the entry's raw keys name."""

from __future__ import annotations

from typing import Iterable

from ..._formats.lxc_config import Entry, LxcConfig
from ..model import Wanted
from .raw_config import RAW_CONFIG

_STOCK_FILES = "/share/lxc/config/"


def accounted_for(config: LxcConfig, wanted: Wanted, baseline: Iterable[Entry]) -> set[Entry]:
    """`baseline` has the settings of default.conf, and of the file that the option `config` names."""
    found = {*baseline, *((key, value) for key, edit in RAW_CONFIG.wanted(wanted).items() for value in edit.values)}
    for key, path in config.entries:
        if key in ("lxc.include", "lxc.mount.fstab") and ((key, path) in found or _STOCK_FILES in path):
            found.update(config.entries_in(path))
    return found
