"""The names that LXC gives its cgroups, from version 2 on."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Callable, Iterable, Mapping

from ..._host.commands import run, which
from ..._host.files import list_directory, read_text
from ..model import Match, Role

PIVOT = "lxc.pivot"  # where LXC puts a monitor that must leave its cgroup
_PREFIXES = {"lxc.monitor.": Role.MONITOR, "lxc.payload.": Role.PAYLOAD}
_OLD_PARENTS = {"lxc.monitor": Role.MONITOR, "lxc.payload": Role.PAYLOAD}  # LXC 3.0.4 to 3.2, and Proxmox
_OLD_PATTERN = "lxc/%n"
# Such a pattern also matches every sibling of LXC's cgroups, so it identifies nothing.
_LOOSE_PATTERN = re.compile(r"(.*\.slice/)?%n")
_UNIT_SUFFIXES = (".service", ".scope", ".slice", ".socket", ".mount", ".swap")
_RETRY = re.compile(r"(.+)-[1-9][0-9]{0,2}")
_UNDER_PATTERN = re.compile(r"(monitor|payload)(?:-[1-9][0-9]{0,2})?")
_SETTING = re.compile(r"^[ \t]*(lxc\.[\w.]+)[ \t]*=[ \t]*([\"']?)(.*?)\2[ \t\r]*$", re.MULTILINE)


def possible_owners(name: str) -> tuple[str, ...]:
    """The containers that a name may refer to: `web-1` is that container, or `web` on its first retry."""
    retry = _RETRY.fullmatch(name)
    return (name, retry.group(1)) if retry else (name,)


@dataclass
class Layout:
    pattern: str = ""  # lxc.cgroup.pattern
    declared: Mapping[str, Match] = field(default_factory=dict)  # lxc.cgroup.dir.monitor and .container, by path
    shared: frozenset[str] = frozenset()  # lxc.cgroup.dir and its parents, where an owner may have set limits
    has_lxc_3: bool = False  # or older. Those versions use the pattern lxc/%n unless another is set

    def __post_init__(self) -> None:
        patterns = [text.strip("/") for text in (self.pattern, _OLD_PATTERN) if "%n" in text]
        self._patterns = [
            re.compile(f"/({_pattern_regex(text)})$") for text in patterns if not _LOOSE_PATTERN.fullmatch(text)
        ]

    def recognise(self, parent: str, leaf: str, children: Callable[[], Iterable[str]]) -> Match | None:
        role = _PREFIXES.get(leaf[:12])
        if role and leaf[12:]:
            return Match(leaf, role, possible_owners(leaf[12:]))
        path = f"{parent.rstrip('/')}/{leaf}"
        if leaf == PIVOT or leaf in _OLD_PARENTS or path in self.shared:
            return None
        if path in self.declared:
            return self.declared[path]
        directory = parent.rpartition("/")[2]
        if directory in _OLD_PARENTS:
            return Match(f"{directory}/{leaf}", _OLD_PARENTS[directory], possible_owners(leaf), certain=False)
        return self._by_pattern(parent, path, leaf, children)

    def _by_pattern(self, parent: str, path: str, leaf: str, children: Callable[[], Iterable[str]]) -> Match | None:
        part = _UNDER_PATTERN.fullmatch(leaf)
        for pattern in self._patterns:
            if part and (above := pattern.search(parent)):
                return Match(f"{above.group(1)}/{leaf}", Role(part.group(1)), (above.group("name"),))
            if whole := pattern.search(path):
                inside = list(children())
                if any(name.startswith("lxc.") and name != PIVOT for name in inside) or inside == [PIVOT]:
                    return None  # a container's lxc.cgroup.dir
                if self._may_be_made_by_hand(whole.group(1), inside):
                    return None
                # LXC 3 ran the container in this directory; later versions create two subdirectories.
                role = Role.PARENT if any(map(_UNDER_PATTERN.fullmatch, inside)) else Role.PAYLOAD
                return Match(whole.group(1), role, possible_owners(whole.group("name")), certain=False)
        return None

    def _may_be_made_by_hand(self, name: str, inside: Iterable[str]) -> bool:
        """Whether nothing but the name `lxc/NAME` speaks for LXC. Proxmox runs a container in `lxc/NAME/ns`."""
        is_old_name = name.startswith("lxc/") and not self.pattern.strip("/").startswith("lxc/")
        has_parts = any(child == "ns" or _UNDER_PATTERN.fullmatch(child) for child in inside)
        return is_old_name and not (self.has_lxc_3 or has_parts)


def read_layout(global_config: str = "/etc/lxc/lxc.conf") -> Layout:
    """Reads the files as text, since a config that LXC cannot load may still have left cgroups."""
    system = _settings(global_config)
    lxc_path = system.get("lxc.lxcpath") or "/var/lib/lxc"
    declared = {}
    shared: set[str] = set()
    for name in list_directory(lxc_path):
        config = _settings(f"{lxc_path}/{name}/config")
        for key, role in (("lxc.cgroup.dir.monitor", Role.MONITOR), ("lxc.cgroup.dir.container", Role.PAYLOAD)):
            if path := config.get(key, "").strip("/"):
                declared[f"/{path}"] = Match(path, role, (name,), certain=False)
        parts = config.get("lxc.cgroup.dir", "").strip("/").split("/")
        shared.update("/" + "/".join(parts[: end + 1]) for end in range(len(parts)))
    return Layout(system.get("lxc.cgroup.pattern", ""), declared, frozenset(shared), _has_lxc_3())


def _has_lxc_3() -> bool:
    return bool(which("lxc-start") and re.match(r"[123]\.", run(["lxc-start", "--version"]).stdout))


def _settings(path: str) -> dict[str, str]:
    try:
        return {key: value for key, _quote, value in _SETTING.findall(read_text(path) or "")}
    except OSError:
        return {}


def _pattern_regex(pattern: str) -> str:
    first, *rest = map(re.escape, pattern.split("%n"))
    # system.slice/lxc-%n must not claim lxc-net.service.
    no_unit = "" if pattern == _OLD_PATTERN else "".join(f"(?<!{re.escape(suffix)})" for suffix in _UNIT_SUFFIXES)
    return f"{first}(?P<name>[^/]+){no_unit}" + "(?P=name)".join(rest)
