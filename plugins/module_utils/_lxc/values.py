"""Checks of single values that end up in a config, a path or a command."""

from __future__ import annotations

import re

from .._host.errors import invalid
from .._host.quantities import is_number

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_LONGEST_NAME = 63
_LONGEST_INTERFACE = 15


def one_line(value: object, *, option: str) -> str:
    if isinstance(value, bool):
        return str(int(value))
    if not isinstance(value, (str, int, float)):
        raise invalid(option, f"must be text or a number, not {type(value).__name__}")
    if re.search(r"[\r\n\0]", str(value)):
        raise invalid(option, "contains a line break, which would begin another setting; write the value on one line")
    return str(value)


def container_name(name: str, *, option: str = "name") -> str:
    if "/" in name or name in (".", ".."):
        raise invalid(option, f"{name!r} is a path; give only the name, and set the directory as lxc_path")
    if name.startswith("-"):
        raise invalid(option, f"{name!r} begins with a dash, which LXC's tools would take for an option")
    if len(name) > _LONGEST_NAME:
        raise invalid(option, f"is too long: it has {len(name)} characters, and the limit is {_LONGEST_NAME}")
    if not _NAME.fullmatch(name):
        raise invalid(option, f"{name!r} may contain only letters, digits, '_', '.' and '-', with no leading dot")
    return name


def interface_name(name: str, *, option: str) -> str:
    if len(name.encode()) > _LONGEST_INTERFACE:
        raise invalid(option, f"{name!r} is over {_LONGEST_INTERFACE} bytes, and the kernel would truncate it")
    if not re.fullmatch(r"\w[\w.@+-]*", name):
        raise invalid(option, f"{name!r} is not an interface name")
    return name


def absolute_path(path: object, *, option: str) -> str:
    text = one_line(path, option=option)
    if not text.startswith("/") or ".." in text.split("/"):
        raise invalid(option, f"{text!r} must be an absolute path without '..'")
    return "/" + "/".join(part for part in text.split("/") if part not in ("", "."))


def flag(value: object, *, option: str) -> bool:
    text = str(value).lower()
    if text not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise invalid(option, f"must be true or false, not {value!r}")
    return text in ("true", "yes", "on", "1")


def whole_number(value: object, *, option: str, lowest: int = 0, highest: int = 2**32 - 2) -> int:
    if not is_number(str(value)) or not lowest <= int(str(value)) <= highest:
        raise invalid(option, f"must be a whole number from {lowest} to {highest}, not {value!r}")
    return int(str(value))


def script_text(text: str, *, option: str) -> str:
    if "\0" in text:
        raise invalid(option, "contains a NUL byte; it must be a script, not a binary")
    # A shell takes a BOM and carriage returns for part of a command, and says only "not found".
    if text.startswith("\ufeff") or text.partition("\n")[0].endswith("\r"):
        raise invalid(option, "has a BOM or Windows line endings, which a shell cannot run; save it as UTF-8 with LF")
    return text
