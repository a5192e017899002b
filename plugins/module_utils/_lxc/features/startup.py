"""The options `autostart` and `restart_policy`: what starts a container when no task does."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Iterator, Mapping, NamedTuple

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.findings import Finding
from ..._host.quantities import parse_duration
from ..host_facts import HostFacts
from ..model import NOT_REVERTED, Actual, Carried, Copying, How, Settings, Wanted
from ..plan_facts import Facts
from ..record import Policy
from ..units import Unit, unit_text
from ..values import whole_number
from .base import Feature, Part, own_settings
from .raw_config import RAW_CONFIG

_FLAG = "lxc.start.auto"


class StartupOptions(NamedTuple):
    autostart: bool | None
    policy: Policy | None


class Startup(Feature[StartupOptions]):
    options = {
        "autostart": {"type": "bool"},
        "restart_policy": {
            "type": "dict",
            "options": {
                "name": {"type": "str", "choices": ["never", "on-failure", "always"]},
                "retries": {"type": "int"},
                "window": {"type": "raw"},
                "delay": {"type": "raw"},
            },
        },
    }
    carried_fields = {"policy": NOT_REVERTED}
    carried_keys = {r"lxc\.start\.auto": NOT_REVERTED}

    def parse(self, options: Mapping[str, Any]) -> StartupOptions:
        return StartupOptions(options.get("autostart"), _policy(options) if "restart_policy" in options else None)

    def check_options(self, wanted: Wanted) -> None:
        if self.wanted(wanted).autostart is not None and _FLAG in RAW_CONFIG.wanted(wanted):
            raise BerthError("autostart and container_config both set lxc.start.auto; set only one")

    def carry(self, carried: Carried, copying: Copying) -> Carried:
        """Whether lxc.service starts a container also depends on its groups, so those stay with the flag."""
        current = copying.destination.config
        if copying.how is not How.REVERT or current is None or current.get(_FLAG) != "1":
            return carried
        if carried.config.values("lxc.group") == current.values("lxc.group"):
            return carried
        return carried._replace(config=carried.config.assign("lxc.group", current.values("lxc.group")))

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        """Ensures that at most one of lxc.service, lxc@NAME.service and the container's own unit starts it at boot."""
        (autostart, policy), set_raw = self.wanted(wanted), _FLAG in RAW_CONFIG.wanted(wanted)
        if autostart is None and actual.new and not set_raw:
            autostart = settings.config.get(_FLAG) == "1" and not wanted.source.clone_from  # an include may set it
            if autostart and not wanted.source.is_copy:
                # The flag stays where `config` or default.conf sets it. A unit is a leftover of an earlier container.
                settings, autostart = replace(settings, unit=Unit()), None
        if policy is not None:
            settings = settings.with_record(policy=replace(policy, unknown=settings.record.policy.unknown))
        # A container whose directory was copied by hand has the policy in its record, but no unit.
        if autostart is None and (policy or (settings.record.policy.name != "never" and not settings.unit.text)):
            autostart = _is_marked(settings.config, settings.unit)
        if autostart is not None:
            settings = _with_autostart(settings, wanted, facts.host, autostart=autostart)
        elif settings.unit.text and set_raw and settings.config.get(_FLAG) == "1":
            raise BerthError(
                "the unit of restart_policy starts the container, and lxc.start.auto would too; use autostart instead"
            )
        settings = settings.with_config(_with_boot_group(settings.config, wanted, actual, facts.host))
        if settings.unit.text and not facts.host.has_systemd:
            whose = " for this user (loginctl enable-linger)" if facts.host.uid else ""
            return settings.with_missing(
                f"restart_policy, and autostart outside the default lxc_path, need systemd{whose}"
            )
        return settings

    def diff_notes(self, actual: Actual) -> Iterator[str]:
        policy = actual.record.policy
        if actual.unit.enabled:
            yield "started at boot by its unit"
        if policy.name != "never":
            yield f"restart_policy: {policy.name}, {policy.retries} in {policy.window:g} s, after {policy.delay:g} s"

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        policy, restarts = actual.record.policy, actual.unit_state.restarts
        # systemd also counts the restart that it refused.
        count = max(restarts - 1, policy.retries) if actual.gave_up else restarts
        return {
            "autostart": _starts_at_boot(actual, host),
            "restart_policy": {"name": policy.name, "count": count, "gave_up": actual.gave_up},
        }

    def define(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Part]:
        policy, autostart, flags = actual.record.policy, _starts_at_boot(actual, host), own_settings(config, _FLAG)
        if autostart or flags:
            yield Part({"autostart": autostart}, flags)
        if policy.name != "never":
            unusual = {
                name: int(value) if value == int(value) else value
                for name in ("retries", "window", "delay", "stop_timeout")
                if (value := getattr(policy, name)) != getattr(Policy(), name)
            }
            timeout = {"stop_timeout": unusual.pop("stop_timeout")} if "stop_timeout" in unusual else {}
            yield Part({"restart_policy": {"name": policy.name, **unusual}, **timeout})

    def problems(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Finding]:
        name = actual.location.name
        if actual.gave_up:
            yield Finding("gave_up", name, "the restart policy gave up", "fix the crash and use state: restarted")
        elif not (actual.up or actual.restart_pending) and _starts_at_boot(actual, host):
            reason = "the container is set to start at boot, but is not running"
            yield Finding("autostart_down", name, reason, "start the container, or set autostart: false")
        if actual.up and not actual.restart_due and runs_outside_unit(actual.record.policy, actual):
            reason = "the container was started outside its unit, so the restart policy is not in effect"
            yield Finding("outside_unit", name, reason, "restart the container")


STARTUP = Startup()


def runs_outside_unit(policy: Policy, actual: Actual) -> bool:
    """Whether a running container lacks the unit that would put this policy in force."""
    return policy.name != "never" and not actual.unit_state.busy


def _policy(options: Mapping[str, Any]) -> Policy:
    given = options["restart_policy"]
    if "name" not in given:
        raise BerthError("restart_policy needs a name: never, on-failure or always")
    policy = Policy(
        name=given["name"],
        retries=whole_number(given.get("retries", 5), option="restart_policy.retries", highest=10000),
        window=parse_duration(given.get("window", "10m"), option="restart_policy.window"),
        delay=parse_duration(given.get("delay", 1), option="restart_policy.delay"),
        stop_timeout=parse_duration(options.get("stop_timeout", 60), option="stop_timeout"),
    )
    if policy.delay * (policy.retries + 1) >= policy.window:
        raise BerthError("restart_policy could never give up: the retries and their delays take longer than the window")
    return Policy() if policy.name == "never" else policy


def _is_marked(config: LxcConfig, unit: Unit) -> bool:
    return unit.enabled or unit.stock_enabled or config.get(_FLAG) == "1"


def _starts_at_boot(actual: Actual, host: HostFacts) -> bool:
    by_unit = actual.unit.enabled or actual.unit.stock_enabled
    return by_unit or (host.in_default_path(actual.location) and _is_listed(actual.config, host))


def _is_listed(config: LxcConfig | None, host: HostFacts) -> bool:
    """Whether lxc.service would start the container, which must be in one of the service's boot groups."""
    if config is None or config.get(_FLAG) != "1":
        return False
    return not {"*", *(_groups(config) or [""])}.isdisjoint(host.boot_groups)


def _groups(config: LxcConfig) -> set[str]:
    return set(" ".join(config.values("lxc.group")).split())


def _with_boot_group(config: LxcConfig, wanted: Wanted, actual: Actual, host: HostFacts) -> LxcConfig:
    """Keeps a container that starts at boot in a group that lxc.service starts."""
    before, meant = actual.config, STARTUP.wanted(wanted).autostart or actual.unit.enabled
    if config.get(_FLAG) != "1" or _is_listed(config, host) or not (meant or _is_listed(before, host)):
        return config
    config = config.add("lxc.group", [next(filter(None, host.boot_groups), "onboot")])
    if before and _groups(before) == _groups(config):
        # container_config has just removed this line. Added at another position, the line would count as a change.
        old, new = (each.replace("lxc.group", ()).lines for each in (before, config))
        return before if old == new else config
    return config


def _with_autostart(settings: Settings, wanted: Wanted, host: HostFacts, *, autostart: bool) -> Settings:
    config, policy = settings.config, settings.record.policy
    if policy.name != "never" or (autostart and not host.in_default_path(wanted.location)):
        text = unit_text(wanted.location, policy, user=bool(host.uid), unified=host.cgroups.unified)
        unit = Unit(text, enabled=autostart)
    else:
        unit = Unit(stock_enabled=autostart and settings.unit.stock_enabled)
    if autostart and unit == Unit():
        config = config.assign(_FLAG, ["1"])
    elif config.get(_FLAG) == "1":
        config = config.assign(_FLAG, ["0"])
    return replace(settings, config=config, unit=unit)
