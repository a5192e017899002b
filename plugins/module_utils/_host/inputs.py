"""Reads options in the forms that users write: from YAML, from a survey, or with -e."""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress
from typing import Any, Iterable, Mapping

from .errors import bad_value, invalid, option_name

_KINDS = {bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "a mapping", str: "text"}


def read_options(
    spec: Mapping[str, Mapping[str, Any]], given: Mapping[str, Any], warnings: list[str], *, prefix: str = ""
) -> dict[str, Any]:
    """Parses each list and text option, before Ansible's validator would convert the value silently."""
    by_name = {name: option for own, option in spec.items() for name in (own, *option.get("aliases", ()))}
    options = dict(given)
    for name, value in given.items():
        option, where = by_name.get(name), f"{prefix}{name}"
        if option is None or value is None:
            continue
        if option["type"] == "list":
            items = parse_list(value)
            if option.get("elements") in ("str", "path"):
                items = [parse_text(item, option=where, warnings=warnings) for item in items]
            options[name] = items
        elif option["type"] in ("str", "path"):
            options[name] = parse_text(value, option=where, warnings=warnings, secret="no_log" in option)
        elif "options" in option and isinstance(value, dict):
            options[name] = read_options(option["options"], value, warnings, prefix=f"{where}.")
        elif "options" in option and not isinstance(value, str):  # Ansible reads text as JSON or as key=value
            raise invalid(where, f"must be a mapping with any of: {', '.join(option['options'])}")
    return options


def null_paths(options: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """The options that are null, and the null keys of the options that are mappings."""
    paths: list[tuple[str, ...]] = [(name,) for name, value in options.items() if value is None]
    mappings = {name: value for name, value in options.items() if isinstance(value, dict)}
    return paths + [(name, key) for name, mapping in mappings.items() for key in mapping if mapping[key] is None]


def parse_list(value: object) -> list[Any]:
    """The items of a list, of a list written as text, or of text with commas or line breaks between them."""
    if isinstance(value, str):
        value = _written_list(value.strip())
    items: list[Any] = []
    for item in value if isinstance(value, (list, tuple)) else [value]:
        if isinstance(item, str) and not item.lstrip().startswith("{"):
            # A comma within brackets belongs to a glob or an IPv6 address.
            items += filter(None, map(str.strip, re.findall(r"(?:\[[^][\s]*\]|[^,\r\n])+", item)))
        elif item is not None:
            items.append(item)
    return items


def parse_lines(value: object) -> Any:
    """As `parse_list`, for items that may hold commas. A mapping stays a mapping, also when it is written as JSON."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text.startswith(("[", "{")):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError):
                return read(text)
    return [line for line in re.split(r"\r?\n", re.sub(r"(?m)^[ \t]*- +", "", text)) if line.strip()]


def parse_text(value: object, *, option: str, warnings: list[str], secret: bool = False) -> str:
    """Accepts text, and a whole number with a warning. Refuses other values, because YAML has lost their spelling."""
    if isinstance(value, str):
        return value
    kind = _KINDS.get(type(value), type(value).__name__)
    if isinstance(value, (list, dict)):
        raise invalid(option, f"must be text, not {kind}; quote it, or for several lines begin it with |")
    read = f"was read by YAML as {kind}" + ("" if secret else f", {json.dumps(value, default=str)}")
    if type(value) is not int:
        raise invalid(option, f"{read}, which may not be what was written; quote it")
    warnings.append(f"{option_name(option)} {read}; quote it to be sure of its spelling")
    return str(value)


def check_globs(globs: Iterable[str], *, option: str) -> None:
    """Refuses a glob that no name can match: as an exclusion it would protect nothing."""
    for glob in globs:
        if glob.startswith("/"):
            raise bad_value(option, glob, "cannot be a name; give it without a path or a leading slash")
        if re.search(r"""[\s"';{}|]""", glob) or glob.count("[") != glob.count("]"):
            raise bad_value(option, glob, "cannot be a name; put commas between names, and ? for a space in a name")


def _written_list(text: str) -> object:
    """The list that the text spells in JSON, as Python does, or in YAML's brackets; otherwise the text."""
    if not (text.startswith("[") and text.endswith("]")):
        return re.sub(r"(?m)^[ \t]*- +", "", text)  # a survey's text area may hold YAML's dashes
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError):
            return read(text)
    if re.match(r"\[[^[]*\].", text):  # a glob such as [ab]*[0-9]
        return text
    return [item.strip().strip("\"'") for item in parse_list([text[1:-1]])]
