"""Reads the includes and hooks that a backup holds from outside its container's directory."""

from __future__ import annotations

import os
import re
from typing import Mapping, NamedTuple, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.files import read_text
from ..._host.paths import is_file, status
from ..configs import fstab_entries, parse_config
from ..model import HostFile
from ..relocation import FILE_KEYS


class HostFiles(NamedTuple):
    config: LxcConfig  # with the settings of the files that are to be restored
    missing: tuple[HostFile, ...]
    warnings: tuple[str, ...]


def observe_host_files(saved: Sequence[HostFile], config: LxcConfig) -> HostFiles:
    """A backup is not trusted with the host: only a file that the config names and that is missing is restored."""
    missing = [file for file in saved if status(file.path, follow_links=False) is None]
    config = _with_files(config, {file.path: file.text for file in missing})
    warnings = []
    for file in saved:
        if not is_named(file.path, config):
            warnings.append(f"the backup holds {file.path}, which its config does not name; the file is not restored")
        elif file not in missing and not (is_file(file.path) and read_text(file.path) == file.text):
            warnings.append(f"{file.path} differs from the copy in the backup's host-files/, and is left as it is")
    return HostFiles(config, tuple(file for file in missing if is_named(file.path, config)), tuple(warnings))


def is_named(path: str, config: LxcConfig) -> bool:
    word = re.compile(rf"(?<![\w/.-]){re.escape(path)}(?![\w/.-])")
    settings = [(key, value) for key, value in config.entries if FILE_KEYS.fullmatch(key)]
    return any(word.search(value) or (key == "lxc.include" and _includes(value, path)) for key, value in settings)


def _includes(value: str, path: str) -> bool:
    included = os.path.normpath(value)
    return included == path or (included == os.path.dirname(path) and path.endswith(".conf"))


def _with_files(config: LxcConfig, texts: Mapping[str, str]) -> LxcConfig:
    """The config as it reads once these files exist."""
    for value in (line.value for line in config.lines if line.key == "lxc.include"):
        entries = list(config.entries_in(value))
        for path in (path for path in texts if _includes(value, path)):
            others = {other: text for other, text in texts.items() if other != path}
            entries += _with_files(parse_config(texts[path]), others).entries
        config = config.with_includes({value: entries})
    fstab = config.get("lxc.mount.fstab")
    return config.with_includes({fstab: fstab_entries(texts[fstab])}) if fstab in texts else config
