"""The options of lxc_backup that each container may have its own value of."""

from __future__ import annotations

from typing import Any

from ..storage.stores import STORE_OPTIONS, WRITING_OPTIONS

BACKUP_OPTIONS: dict[str, dict[str, Any]] = {
    **STORE_OPTIONS,
    **WRITING_OPTIONS,
    "exclude": {"type": "list", "elements": "str"},
    "before_command": {"type": "str"},
    "min_interval": {"type": "raw", "default": 0},
    "keep_last": {"type": "int"},
    "keep_daily": {"type": "int"},
    "keep_weekly": {"type": "int"},
    "keep_monthly": {"type": "int"},
    "verify": {"type": "str", "choices": ["read", "boot"], "default": "read"},
    "verify_command": {"type": "str"},
    "verify_timeout": {"type": "raw", "default": "2m"},
    "mounts": {"type": "bool"},
    "work_dir": {"type": "path"},
    "max_freeze": {"type": "raw", "default": "5s"},
    "timeout": {"type": "raw", "default": "6h"},
}
