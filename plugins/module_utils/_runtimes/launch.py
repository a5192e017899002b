"""Reads the command with which systemd would start a daemon, and edits its flags."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Sequence

from .._changes.tree import Setting, Tree
from .._formats import env_file
from .._formats.command_line import (
    Traced,
    expand,
    flag_values,
    plain,
    resolve_specifiers,
    split_command,
    split_environment,
    trace,
)
from .._formats.source_text import splice
from .._formats.unit_file import Assignment, service_assignments
from .._host import paths, stored
from .._host.errors import BerthError
from .wrappers import find_wrapper

_UNIT_DIRECTORIES = (
    "/etc/systemd/system.control", "/run/systemd/transient", "/etc/systemd/system", "/run/systemd/system",
    "/run/systemd/generator", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
)  # fmt: skip
_PROGRAM_DIRECTORIES = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/opt/bin")
_VENDOR = ("/usr/", "/lib/", "/run/")
# A placeholder for a specifier such as the machine id. It is an error only in a value that is read.
UNRESOLVED = "\ue000"
_SPECIFIERS = {
    **dict.fromkeys("aAbBDfjJmMoPqsvwWyY", UNRESOLVED),
    "%": "%", "t": "/run", "E": "/etc", "S": "/var/lib", "C": "/var/cache", "L": "/var/log", "h": "/root", "u": "root",
    "U": "0", "g": "root", "G": "0", "i": "", "I": "", "T": "/tmp", "V": "/var/tmp",
}  # fmt: skip
_LAUNCHERS = ("chrt", "env", "ionice", "nice", "nohup", "numactl", "prlimit", "setsid", "stdbuf", "taskset")
_FORMAT = 1
_HEADER = "# berth.containers cgroup driver, format "


@dataclass
class Launch:
    program: str
    unit: str
    files: list[str] = field(default_factory=list)  # the unit and its drop-ins, in systemd's order
    assignments: list[Assignment] = field(default_factory=list)
    words: list[Traced] = field(default_factory=list)  # the arguments, expanded
    binary: str | None = None
    direct: bool = False  # ExecStart names the program itself, and not a script that starts it
    wrapper: str = ""  # the script that starts the program
    missing: list[str] = field(default_factory=list)  # environment files without which the unit fails

    @property
    def flags_known(self) -> bool:
        return bool(self.direct or self.wrapper or self.words)

    def values(self, *names: str) -> list[Traced]:
        return [self._known(value, f"--{names[0]}") for value in flag_values(self.words, *names)]

    def value(self, *names: str) -> str | None:
        values = self.values(*names)
        return plain(values[-1]) if values else None

    def path(self, *names: str) -> str | None:
        """The absolute path that a flag names."""
        value = self.value(*names)
        directory = "".join(path.lstrip("-") for path in self.paths("WorkingDirectory")[-1:])
        return os.path.normpath(os.path.join("/", directory, value)) if value else None

    def in_force(self, key: str) -> list[Assignment]:
        """The effective assignments to a key: an empty assignment resets the earlier ones."""
        kept: list[Assignment] = []
        for item in self.assignments:
            if item.key == key:
                kept = [*kept, item] if item.text else []
        return kept

    def paths(self, key: str) -> list[str]:
        return [plain(self._known(self.resolved(item.value), key)) for item in self.in_force(key)]

    def resolved(self, word: Traced) -> Traced:
        name, host = self.unit.rpartition(".")[0], os.uname().nodename
        own = {"n": self.unit, "N": name, "p": name, "H": host, "l": host.partition(".")[0]}
        return resolve_specifiers(word, {**_SPECIFIERS, **own, "d": f"/run/credentials/{self.unit}"})

    def _known(self, value: Traced, setting: str) -> Traced:
        if UNRESOLVED in plain(value):
            raise BerthError(
                f"{setting} in {self.unit} has a % specifier that cannot be resolved here; replace it with its value"
            )
        return value

    def variable(self, tree: Tree, name: str) -> Traced:
        """A variable's value. Environment files override Environment=, whatever their order in the unit."""
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            return []
        for pattern in reversed(self.paths("EnvironmentFile")):
            for path in reversed(tree.glob(pattern.lstrip("-"))):
                value = env_file.lookup(tree.read(path) or "", path, name)
                if value is not None:
                    return value
        words = [word for item in self.in_force("Environment") for word in split_environment(item.value)]
        values = [word[len(name) + 1 :] for word in words if plain(word).startswith(f"{name}=")]
        return self.resolved(values[-1]) if values else []


def read_launch(tree: Tree, program: str, unit: str, running: Sequence[str] = (), *, fragment: str = "") -> Launch:
    """Reads a unit. `running` is the daemon's command line, which is used if no unit shows the flags."""
    launch = Launch(program, unit, unit_files(tree, unit, fragment))
    for path in launch.files:
        launch.assignments += service_assignments(tree.read(path) or "", path)
    launch.missing = [path for path in launch.paths("EnvironmentFile") if path[:1] != "-" and not tree.glob(path)]
    command = _command(tree, launch)
    try:
        command = _unwrap(tree, launch, command)
    except BerthError:
        if not running:
            raise
    if running and launch.wrapper:  # the process has the flags that the script computed
        command = []
    names = [plain(word) for word in command]
    position = _position_of(program, names, tree)
    if position is None and not running:
        _refuse_ambiguous(launch, names, tree)
    launch.direct = position is not None and not launch.wrapper
    launch.words = [trace(word) for word in running[1:]] if position is None else command[position + 1 :]
    named = names[position] if position is not None else ""
    launch.binary = named if named.startswith("/") and paths.is_file(tree.real(named)) else find_program(tree, program)
    return launch


def find_program(tree: Tree, name: str) -> str | None:
    candidates = (f"{directory}/{name}" for directory in _PROGRAM_DIRECTORIES)
    return next((path for path in candidates if paths.is_file(tree.real(path))), None)


def _command(tree: Tree, launch: Launch) -> list[Traced]:
    """The path that ExecStart runs, and the arguments that it gets."""
    words = [launch.resolved(word) for item in launch.in_force("ExecStart")[-1:] for word in split_command(item.value)]
    if not words:
        return []
    first = plain(words[0])
    prefixes = first[: len(first) - len(first.lstrip("-@:+!"))]
    arguments = words[1:] if ":" in prefixes else expand(words[1:], lambda name: launch.variable(tree, name))
    return [words[0][len(prefixes) :], *arguments[1 if "@" in prefixes else 0 :]]  # with @ the first is argv[0]


def _unwrap(tree: Tree, launch: Launch, command: list[Traced]) -> list[Traced]:
    """The command with which a wrapper script starts the program, or `command` if there is no wrapper."""
    program, wrapper = launch.program, find_wrapper(tree, launch.unit, command)
    if wrapper is None:
        return command

    def starts(words: list[str]) -> bool:
        position = _position_of(program, words, tree)
        launched = position == 0 or (position is not None and os.path.basename(words[0]) in _LAUNCHERS)
        return launched and "--version" not in words

    # A script may have the program's name, or be a launcher that gets the program as an argument.
    named = _position_of(program, [plain(word) for word in command], tree) is not None
    launch.wrapper = wrapper.name
    inner = wrapper.command(starts, partial(launch.variable, tree))
    if inner is None and not named:
        raise wrapper.unclear(f"no command in the script is clearly {program}")
    if inner is None or (named and inner[1:] == list(wrapper.arguments)):
        launch.wrapper = ""
        return command
    return inner


def _position_of(program: str, command: list[str], tree: Tree) -> int | None:
    """The index of the program in a command. A flag's value or a directory with the same name is skipped."""
    for position in _positions_of_name(program, command):
        word = command[position]
        if position == 0:
            return 0
        if "/" in word:
            if paths.is_file(tree.real(word)) and paths.is_executable(tree.real(word)):
                return position
        elif os.path.basename(command[0]) in _LAUNCHERS or not re.fullmatch(r"--?\w[^=]*", command[position - 1]):
            return position
    return None


def _positions_of_name(program: str, command: list[str]) -> list[int]:
    return [at for at, word in enumerate(command) if re.fullmatch(rf"(/.*/|/)?{program}(-current|-ce)?", word)]


def _refuse_ambiguous(launch: Launch, command: list[str], tree: Tree) -> None:
    """Raises if a skipped word may be the program, whose flags could conflict with an edit of its config file."""
    for position in _positions_of_name(launch.program, command):
        is_data = "/" in command[position] and tree.exists(command[position])
        if not is_data and any(word.startswith("-") for word in command[position + 1 :]):
            raise BerthError(
                f"cannot determine whether {command[position]} in the ExecStart of {launch.unit} is the program that "
                "gets the flags after it; name an installed program by its full path"
            )
    if any(re.match(r"--(cgroup[-_]driver|exec-opt)|native\.cgroupdriver", word) for word in command):
        raise BerthError(
            f"{launch.unit} passes a driver flag to {command[0]}, which is not {launch.program} itself; "
            "start the program directly, or set the driver by hand"
        )


def describe_flag(flag: str, value: Traced) -> str:
    return f"{flag} in {value[0].path}" if value and value[0].path else f"{flag} on the command line"


def replace_values(tree: Tree, launch: Launch, flag: str, values: Sequence[Traced], new: str) -> None:
    """Replaces each value in the file that sets it: a unit, a drop-in or an environment file."""
    spans: dict[str, dict[tuple[int, int], str]] = {}
    for value in values:
        path, start = (value[0].path, value[0].offset) if value else ("", 0)
        if not path or value != trace(plain(value), path, start):
            origin = launch.wrapper or "a script, or in a form that cannot be edited safely"
            raise BerthError(f"{launch.program} gets {flag} from {origin}; set the flag to {new} by hand, or remove it")
        if re.search(r"^-|\S\s+\S", plain(value)):
            raise BerthError(f"the value of {flag} in {path} includes other arguments; correct the value and run again")
        spans.setdefault(path, {})[start, start + len(value)] = plain(value)
    for path, found in spans.items():
        text = tree.read(path) or ""
        for start, end in sorted(found, reverse=True):
            text = splice(text, start, end, new)
        _store(tree, launch, path, text, (flag, ", ".join(found.values()), new))


def append_flag(tree: Tree, launch: Launch, flag: str, value: str) -> None:
    if not launch.direct:
        starter = launch.wrapper or "something other than a systemd unit"
        raise BerthError(f"{starter} starts {launch.program}; add {flag}={value} to its command by hand")
    command = launch.in_force("ExecStart")[-1]
    text = splice(tree.read(command.path) or "", command.end, command.end, f" {flag}={value}")
    _store(tree, launch, command.path, text, (flag, None, value))


def unit_files(tree: Tree, unit: str, fragment: str = "") -> list[str]:
    found = (f"{directory}/{unit}" for directory in _UNIT_DIRECTORIES)
    fragment = fragment or next((path for path in found if tree.read(path) is not None), "")
    drop_ins: dict[str, str] = {}
    for subdirectory in (f"{unit}.d", "service.d") if fragment else (f"{unit}.d",):
        for directory in _UNIT_DIRECTORIES:
            for name in tree.names(f"{directory}/{subdirectory}"):
                if name.endswith(".conf") and not name.startswith("."):
                    drop_ins.setdefault(name, f"{directory}/{subdirectory}/{name}")
    return [*filter(None, [fragment]), *(drop_ins[name] for name in sorted(drop_ins))]


def _store(tree: Tree, launch: Launch, path: str, text: str, change: Setting) -> None:
    mode = 0o644
    if tree.resolve(path).startswith(_VENDOR) and path in launch.files:
        status = paths.status(tree.real(path))
        mode &= status.st_mode if status else mode  # the line that is repeated may hold a secret
        text, path = _override(tree.read(path) or "", text, path), _override_path(launch.unit, path)
        if tree.exists(path):
            raise BerthError(f"{path} exists but no longer sets {change[0]}; remove the file and run again")
    elif tree.resolve(path).startswith(_VENDOR) and not path.startswith("/usr/local/"):
        raise BerthError(
            f"{change[0]} is set in {path}, which a package or a boot script writes; remove the flag there"
        )
    stored.header_format(text, _HEADER, path=path, newest=_FORMAT)
    tree.put(path, text, [change], mode=mode)


def _override_path(unit: str, vendor_path: str) -> str:
    """The drop-in's path. It sorts directly after the vendor's file, so later drop-ins still take precedence."""
    name = os.path.basename(vendor_path)
    stem = f"{name[: -len('.conf')]}_" if name.endswith(".conf") else "00-"
    return f"/etc/systemd/system/{unit}.d/{stem}berth-cgroup-driver.conf"


def _override(before: str, after: str, path: str) -> str:
    lines = [f"{_HEADER}{_FORMAT}", f"# Overrides {path}", "[Service]"]
    repeated: set[str] = set()
    for old, new in zip(service_assignments(before, path), service_assignments(after, path)):
        words = split_environment(new.value) if new.key == "Environment" else []
        variables = {plain(word).partition("=")[0] for word in words}
        if old.text != new.text or variables & repeated:
            repeated |= variables
            if new.key == "ExecStart":
                lines.append("ExecStart=")
            lines += re.split(r"\r\n?|\n\r?", after[new.start : new.end])
    return "\n".join(lines) + "\n"
