"""A hold: a failing pre-start hook that keeps everything from starting a container whose files must not run."""

from __future__ import annotations

import re
from shlex import join
from typing import NamedTuple
from urllib.parse import quote, unquote

from .._formats.lxc_config import LxcConfig

FILLING, REMOVING, RESTORING, MOVING, MOVED = "filling", "removing", "restoring", "moving", "moved"
LACKING, CONVERTING = "lacking", "converting"

_KEY = "lxc.hook.pre-start"
_FAILS = "/bin/false # held by berth.containers: "
_MARK = re.compile(r".* \[format 2: (\w+) ?(\S*)\]")
# The reason and the fix. {} is the hold's subject.
_TEXTS = {
    FILLING: ("its creation has not finished", "run its task again"),
    REMOVING: ("its removal was interrupted after it had been copied", "run the task again"),
    RESTORING: ("a snapshot restore was interrupted", "restore any snapshot, such as {}, the state before the restore"),
    LACKING: (
        "the data of the mount {} was not restored",
        "put the data in the source (or any file, to start without the data), or set the mount to null, and run the "
        "task again",
    ),
    CONVERTING: ("its conversion or rebuild has not finished", "run its task again"),
    MOVING: ("its move to {} has not finished", "run the playbook move again"),
    MOVED: ("it has moved to {}", "take it off this host's list, or remove it with state: absent"),
}
# Format 1 stored only these sentences.
_FORMAT_1 = {
    FILLING: "it is half made()",
    REMOVING: "its removal was cut short, after it had been copied()",
    RESTORING: "a restore was cut short; restore any snapshot, such as its old state (.*)",
    MOVING: "its move to (.*) has not ended; run the playbook move again",
    MOVED: "it has moved to (.*); take it off this host's list, or remove it with state: absent",
}


class Hold(NamedTuple):
    code: str  # empty for a hold that this release does not know
    subject: str = ""  # the snapshot from before a restore, a move's target, mounts, or an unknown hold's text

    def explain(self) -> tuple[str, str]:
        """The reason and the fix."""
        reason, fix = _TEXTS.get(self.code, ("{}", "upgrade berth.containers, or remove the hold from the config"))
        return reason.format(self.subject), fix.format(self.subject)

    def __str__(self) -> str:
        return "; ".join(self.explain())


def held(config: LxcConfig, code: str, subject: str = "") -> LxcConfig:
    """The config with this hold in place of any other. The sentence is for people; only the mark is read back."""
    mark = f"{code} {quote(subject, errors='surrogateescape')}".strip()
    return released(config).add(_KEY, [f"{_FAILS}{Hold(code, subject)} [format 2: {mark}]"])


def released(config: LxcConfig) -> LxcConfig:
    return config.without(lambda line: line.key == _KEY and line.value.startswith(_FAILS))


def release_command(path: str, code: str) -> str:
    """Shell text that does what `released` does to a config file. It fails if the config has no hold with this code."""
    line = f"{_FAILS}.*\\[format 2: {code}[] ]"
    return f"{join(['grep', '-qs', line, path])} && " + join(["sed", "-i", "--follow-symlinks", f"\\|{line}|d", path])


def hold_of(config: LxcConfig | None, *codes: str) -> Hold | None:
    """The config's hold, if it has one. With `codes`, only a hold that has one of them."""
    hooks = config.values(_KEY) if config else ()
    holds = (_parse(hook[len(_FAILS) :]) for hook in hooks if hook.startswith(_FAILS))
    return next((hold for hold in holds if hold.code in codes or not codes), None)


def _parse(text: str) -> Hold:
    mark = _MARK.fullmatch(text)
    if mark and mark.group(1) in _TEXTS:
        return Hold(mark.group(1), unquote(mark.group(2), errors="surrogateescape"))
    for code, sentence in _FORMAT_1.items():
        if found := re.fullmatch(sentence, text):
            return Hold(code, found.group(1))
    return Hold("", text)
