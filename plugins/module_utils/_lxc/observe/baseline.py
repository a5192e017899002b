"""Reads the settings that a new container starts with."""

from __future__ import annotations

from ..._formats.lxc_config import Entry
from ..configs import read_config
from ..model import Wanted
from .host import Host


def read_baseline(wanted: Wanted, host: Host) -> tuple[Entry, ...]:
    """The settings of default.conf, and of the file that the option `config` names."""
    given = read_config(wanted.source.base_config) if wanted.source.base_config else None
    return (*host.default_config.entries, *(given.entries if given else ()))
