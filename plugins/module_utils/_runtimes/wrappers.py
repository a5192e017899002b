"""Shell scripts that a unit runs to start a daemon, and the flags that they pass."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Callable, Sequence

from .._changes.tree import Tree
from .._formats.command_line import Traced, expand, plain, trace
from .._formats.shell import simple_commands
from .._host import paths
from .._host.errors import BerthError

_SHELLS = ("sh", "ash", "bash", "dash", "ksh", "zsh")
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}", re.ASCII)
_ALL_ARGUMENTS = ("$@", "${@}", "$*")
# The flags that affect the driver. Other flags may have values that only the running script knows.
_READ_HERE = re.compile(r"config|cgroup|exec-opt|runtime|feature-gates|address|healthz|enforce")


@dataclass(frozen=True)
class Wrapper:
    name: str  # for messages
    text: str
    arguments: Sequence[Traced]

    def command(self, starts: Callable[[list[str]], bool], lookup: Callable[[str], Traced]) -> list[Traced] | None:
        """The script's one command that `starts` the daemon, with the unit's variables; None if there is none."""
        commands = simple_commands(self.text)
        found = [words for words in commands if starts(words)]
        if len(found) > 1:
            raise self.unclear("several commands in the script start the daemon")
        # Such a script may have changed any variable, and its own arguments.
        stateful = any(words[0] in (".", "source", "eval", "shift") or "--" in words[1:2] for words in commands)
        return [part for word in found[0] for part in self._expand(word, lookup, stateful)] if found else None

    def unclear(self, cause: str) -> BerthError:
        return BerthError(
            f"cannot determine with which flags {self.name} starts the daemon, because {cause}; "
            "put the command and its flags in the unit, or set the driver by hand"
        )

    def _expand(self, word: str, lookup: Callable[[str], Traced], stateful: bool) -> Sequence[Traced]:
        flag, equals, _value = word.partition("=")
        if "$" not in word:
            return [trace(word)]
        if equals and re.fullmatch(r"--[\w-]+", flag) and not _READ_HERE.search(flag):
            return []
        if word in _ALL_ARGUMENTS and not stateful:
            return self.arguments
        variable = _VARIABLE.fullmatch(word)
        name = (variable.group(1) or variable.group(2)) if variable else ""
        if stateful or not name or name.isdigit() or re.search(rf"(?<![\w${{]){name}\b", self.text):
            shown = flag if variable or flag.startswith("--") else "an argument"  # a value may be secret
            raise self.unclear(f"the script computes {shown} at run time")
        return expand([trace(f"${name}")], lookup)


def find_wrapper(tree: Tree, unit: str, command: Sequence[Traced]) -> Wrapper | None:
    """The script that a command runs: a file, or the text after `sh -c`."""
    words = [plain(word) for word in command]
    for at, word in enumerate(words):
        if os.path.basename(word) in _SHELLS:
            operand = next((later for later in range(at + 1, len(words)) if not _is_option(words, later)), None)
            if operand is None:
                return None
            if any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in words[at + 1 : operand]):
                return Wrapper(f"the shell command in {unit}", words[operand], command[operand + 2 :])
            return Wrapper(words[operand], tree.read(words[operand]) or "", command[operand + 1 :])
        if _is_script(tree, word):
            return Wrapper(word, tree.read(word) or "", command[at + 1 :])
        if word.startswith("--"):  # what follows are arguments
            return None
    return None


def _is_option(words: Sequence[str], at: int) -> bool:
    return words[at].startswith(("-", "+")) or bool(re.fullmatch(r"[-+][a-z]*o", words[at - 1]))


def _is_script(tree: Tree, path: str) -> bool:
    if not (path.startswith("/") and paths.is_file(tree.real(path))):
        return False
    with open(paths.encode(tree.real(path)), "rb") as file:
        return file.read(2) == b"#!"
