"""Edits single lines in a guest's own files, and marks each edit so that the edit can be taken back."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from typing import Iterable, Sequence

# The same as `unmarked`, for sed.
UNMARK = "/^#berth+$/{N;d;};/^#berth:/{s/^#berth://;n;d;}"


def replaced(line: str, replacement: str) -> str:
    """The new line, with the old line above as a comment."""
    return f"#berth:{line}\n{replacement}"


def added(line: str) -> str:
    return f"#berth+\n{line}\n"


def unmarked(text: str) -> str:
    text = re.sub(r"^#berth\+\n.*\n", "", text, flags=re.MULTILINE)
    return re.sub(r"^#berth:(.*)\n.*", r"\1", text, flags=re.MULTILINE)


def matching(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]
