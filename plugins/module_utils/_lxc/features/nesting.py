"""The `nesting` option: Docker or LXC inside a container, which keeps its capabilities, seccomp and device rules."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Optional

from ..._formats.lxc_config import Line, LxcConfig
from ..._host.errors import BerthError
from ..._host.files import read_text
from ..host_facts import HostFacts
from ..model import Actual, Settings, Wanted
from ..plan_facts import Facts
from ..record import Record
from .base import Feature, Part, own_settings
from .raw_config import RAW_CONFIG, refuse_replaced

_PROFILE, _ALLOW, _ENTRY = "lxc.apparmor.profile", "lxc.apparmor.allow_nesting", "lxc.mount.entry"
_SWITCH = "/sys/module/apparmor/parameters/enabled"
_STATIC_PROFILE = "lxc-container-default-with-nesting"
# In a user namespace the kernel mounts proc and sysfs only beside a copy that nothing covers. allow_nesting adds these.
_UNCOVERED = ("proc dev/.lxc/proc proc create=dir,optional 0 0", "sys dev/.lxc/sys sysfs create=dir,optional 0 0")
# Docker starts nothing if it sees AppArmor and cannot load a profile. Its containers stay under the outer profile.
_HIDE_APPARMOR = f"/dev/null {_SWITCH[1:]} none bind,optional 0 0"


class Nesting(Feature[Optional[bool]]):
    options = {"nesting": {"type": "bool"}}

    def check_options(self, wanted: Wanted) -> None:
        if self.wanted(wanted) is not None and _ALLOW in RAW_CONFIG.wanted(wanted):
            raise BerthError(f"nesting and container_config both set {_ALLOW}; set only one")
        if self.wanted(wanted):
            refuse_replaced(wanted, "nesting", _ENTRY)

    def observe(self, wanted: Wanted, record: Record) -> bool:
        """Whether the host runs AppArmor."""
        return bool(self.wanted(wanted)) and (read_text(_SWITCH) or "").startswith("Y")

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        nesting = self.wanted(wanted)
        if nesting is None:
            return settings
        if nesting:
            return _allowing(settings, facts.host, apparmor=self.observed(facts))
        return settings.with_config(_forbidding(settings.config))

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        return {"nesting": actual.config is not None and nests(actual.config)}

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        entries = [(_ENTRY, value) for value in (*_UNCOVERED, _HIDE_APPARMOR)]
        if nests(config):
            yield Part({"nesting": True}, [*own_settings(config, _ALLOW), *entries])


NESTING = Nesting()


def nests(config: LxcConfig) -> bool:
    allowed = config.get(_ALLOW) == "1" or config.get(_PROFILE) == _STATIC_PROFILE
    return allowed or _UNCOVERED[0] in config.values(_ENTRY)


def _allowing(settings: Settings, host: HostFacts, *, apparmor: bool) -> Settings:
    config, profile = settings.config, settings.config.get(_PROFILE)
    stock = not profile or profile.startswith("lxc-container-default")
    if apparmor and not stock and profile not in ("generated", "unconfined", "unchanged"):
        raise BerthError(
            f"nesting would have to replace the container's own AppArmor profile, {profile}; allow nesting in that "
            f"profile, or set {_PROFILE} to generated in container_config"
        )
    if apparmor and stock:
        config = config.assign(_PROFILE, [_STATIC_PROFILE if host.uid else "generated"])
    if apparmor and stock and host.uid:
        settings = settings.with_warnings(
            f"a non-root user cannot load an AppArmor profile, and {_STATIC_PROFILE} allows nested LXC, not Docker"
        )
    # An LXC that is built without AppArmor rejects these keys.
    if config.get(_PROFILE) == "generated" or config.get(_ALLOW):
        config, entries = config.assign(_ALLOW, ["1"]), []
    else:
        entries = list(_UNCOVERED)
    if apparmor and (host.uid or not config.values("lxc.idmap") or config.get(_PROFILE) != "generated"):
        entries.append(_HIDE_APPARMOR)
    return settings.with_config(config.add(_ENTRY, [each for each in entries if each not in config.values(_ENTRY)]))


def _forbidding(config: LxcConfig) -> LxcConfig:
    def allows(line: Line) -> bool:
        if line.key == "lxc.include":
            return line.value.endswith("/lxc/config/nesting.conf")
        return line.value in {_ENTRY: (*_UNCOVERED, _HIDE_APPARMOR), _PROFILE: (_STATIC_PROFILE,)}.get(line.key, ())

    config = config.without(allows)
    config = config.assign(_ALLOW, ["0"]) if config.get(_ALLOW) == "1" else config
    if nests(config):
        raise BerthError("nesting: false cannot be applied, because a file that the config includes allows nesting")
    return config
