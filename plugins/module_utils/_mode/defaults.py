"""Edits the files from which the Red Hat family generates the boot entries of future kernels. Pure."""

from __future__ import annotations

import re

from .._host.errors import BerthError
from .arguments import Choice

GRUB_DEFAULTS = "/etc/default/grub"
KERNEL_CMDLINE = "/etc/kernel/cmdline"
_VARIABLE = "GRUB_CMDLINE_LINUX"
_MENTION = re.compile(rf"^[^#\n]*\b{_VARIABLE}(?:_DEFAULT)?\+?=")
_ASSIGNMENT = re.compile(
    rf"""(?P<head>[ \t]*(?:export[ \t]+)?(?P<name>{_VARIABLE}(?:_DEFAULT)?)=)
    (?P<value>"(?:[^"\\`]|\\.)*"|'[^']*'|[\w=.,:/-]*)(?P<tail>(?:[ \t]+\#.*)?\s*)""",
    re.VERBOSE,
)


def edited_grub_defaults(text: str, choice: Choice) -> str:
    """Removes the old arguments from both variables, and adds the new to the last GRUB_CMDLINE_LINUX assignment."""
    lines = text.splitlines(keepends=True)
    found = {}
    for at, line in enumerate(lines):
        if match := _ASSIGNMENT.fullmatch(line):
            found[at] = match
        elif _MENTION.match(line):
            raise BerthError(f'{GRUB_DEFAULTS}, line {at + 1} cannot be edited safely; write it as one NAME="..." line')
    last = max((at for at, match in found.items() if match["name"] == _VARIABLE), default=None)
    for at, match in found.items():
        quote = match["value"][0] if match["value"].startswith(("'", '"')) else ""
        old = match["value"][1:-1] if quote else match["value"]
        new = choice.applied_to(old) if at == last else choice.removed_from(old)
        if new != old:
            lines[at] = "{0}{1}{2}{1}{3}".format(match["head"], quote or '"', new, match["tail"])
    if last is None:
        lines += ["\n" if text and not text.endswith("\n") else "", f'{_VARIABLE}="{" ".join(choice.words)}"\n']
    return "".join(lines)


def edited_kernel_cmdline(text: str, choice: Choice) -> str:
    """A file without arguments stays empty: with only our arguments, a future kernel would not find its root."""
    lines = re.split(r"(\r?\n)", text)
    places = [at for at, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")]
    for at in places:
        lines[at] = choice.applied_to(lines[at]) if at == places[-1] else choice.removed_from(lines[at])
    return "".join(lines)
