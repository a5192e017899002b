"""Reads whether this host grants the ids that a config maps."""

from __future__ import annotations

from ..._formats.lxc_config import LxcConfig
from ..._host.files import read_text
from ..._host.quantities import is_number
from .host import subordinate_ranges


def missing_ids(config: LxcConfig) -> list[str]:
    """What root lacks in /etc/subuid and /etc/subgid to start a container whose files have these ids."""
    missing = []
    for row in map(str.split, config.values("lxc.idmap")):
        if len(row) == 4 and row[0] in ("u", "g") and all(map(is_number, row[1:])):
            path, first, length = f"/etc/sub{row[0]}id", int(row[2]), int(row[3])
            reached = first or 1  # root may map its own id
            for owner, start, count in sorted(subordinate_ranges(read_text(path) or ""), key=lambda each: each[1]):
                if owner in ("root", "0") and start <= reached:
                    reached = max(reached, start + count)
            if reached < first + length:
                missing.append(
                    f"the container's files have ids that this host does not grant; add root:{first}:{length} to {path}"
                )
    return missing
