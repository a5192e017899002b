"""Splits a shell script into simple commands. Nothing is run or expanded."""

from __future__ import annotations

import re
import shlex

_SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`]*`")
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]*)|(?P<redirection>\d*[<>]+&?[ \t]*[^\s;&|]*)|(?P<end>[\n;&|()])
    |(?P<word>(?:{_QUOTED}|[^\s;&|()<>'"\\])+)""",
    re.VERBOSE | re.DOTALL,
)
_COMMAND_PREFIX = re.compile(r"exec|then|else|do|\{|[A-Za-z_]\w*=.*", re.DOTALL)
COMPUTED = "$?"  # stands for the output of a command


def simple_commands(script: str) -> list[list[str]]:
    """The words of each command, unquoted, without redirections or leading keywords and assignments."""
    commands: list[list[str]] = [[]]
    for token in _TOKEN.finditer(_SUBSTITUTION.sub(COMPUTED, script.replace("\\\n", ""))):
        if token["end"]:
            commands.append([])
        elif token["word"]:
            word = "".join(shlex.split(token["word"]))
            if commands[-1] or not _COMMAND_PREFIX.fullmatch(word):
                commands[-1].append(word)
    return list(filter(None, commands))
