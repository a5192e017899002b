"""Decides what a container's config, unit and record should hold. Pure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Mapping

from ..._formats.lxc_config import LxcConfig, in_force
from ..._formats.lxc_legacy import is_legacy, migrate
from ..._host.errors import BerthError
from ..features.limits import with_limits
from ..features.mounts import SourceState, with_mounts
from ..features.network.devices import missing_links, plan_nics
from ..features.network.nics import field_of, read_nics, write_nics
from ..features.raw_config import is_network_key, with_edits
from ..observe.containers import Actual, in_default_path
from ..observe.host import Host
from ..options.wanted import Wanted
from ..record import READY, ContainerError, Policy, Record
from ..units import Unit, unit_text


@dataclass(frozen=True)
class Settings:
    config: LxcConfig
    unit: Unit
    record: Record
    warnings: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # on the host; a role may provide them before a real run gets here


def plan_settings(wanted: Wanted, actual: Actual, host: Host, sources: Mapping[str, SourceState | None]) -> Settings:
    new = actual.record.phase != READY
    config, warnings, missing = _with_network(readable_config(wanted, actual), wanted, host, new=new)
    config = with_edits(with_mounts(config, wanted.mounts, sources), wanted.edits)
    if wanted.limits:
        config = with_limits(config, wanted.limits, host.cgroups)
    if actual.up and actual.config and is_ephemeral(config) != is_ephemeral(actual.config):
        raise BerthError("lxc.ephemeral cannot change while it runs: LXC goes by the value that it was started with")
    if new and wanted.ephemeral:
        config = config.assign("lxc.ephemeral", ["1"])
    elif wanted.ephemeral not in (None, is_ephemeral(config)):
        warnings.append("ephemeral counts only at creation, and this container exists; it stays as it is")
    warnings += _ignored_cgroup_keys(wanted, host)

    record = replace(
        actual.record,
        protected=actual.record.protected if wanted.protected is None else wanted.protected,
        policy=_policy(wanted, actual.record),
    )
    config, unit = _with_startup(config, wanted, actual, record.policy, host)
    if is_ephemeral(config) and (record.protected or unit.text):
        raise BerthError("an ephemeral container is deleted when it stops, so it cannot be protected or restarted")
    if unit.text and not host.has_systemd:
        missing.append(
            "restart_policy, and autostart outside the default lxc_path, need systemd"
            + (" for this user (loginctl enable-linger)" if host.uid else "")
        )
    return Settings(config, unit, record, tuple(warnings), tuple(missing))


def readable_config(wanted: Wanted, actual: Actual) -> LxcConfig:
    config = actual.config
    if config is None:
        raise ContainerError(f"it runs, but {actual.location.file('config')} is gone; restore it, or stop it by hand")
    old = [line.key for line in config.lines if is_legacy(line.key)]
    if old and not wanted.migrate_config:
        raise ContainerError(
            f"{actual.location.file('config')} has keys of LXC 2 ({', '.join(dict.fromkeys(old))}), "
            "which LXC no longer loads; set migrate_config: true to translate them"
        )
    return migrate(config) if old else config


def is_ephemeral(config: LxcConfig) -> bool:
    return config.get("lxc.ephemeral") == "1"


def runs_alike(one: LxcConfig, other: LxcConfig) -> bool:
    """Whether a restart from one config to the other would make no difference."""
    return one.lines == other.lines or _effect(one) == _effect(other)


def _effect(config: LxcConfig) -> object:
    lines: dict[str, list[str]] = {}
    for key, value in config.entries:
        if not (is_network_key(key) or key.startswith("lxc.start.") or key in ("lxc.group", "lxc.include")):
            lines.setdefault(key, []).append(value)
    settings = {key: in_force(key, values) for key, values in lines.items()}
    return {key: values for key, values in settings.items() if values}, read_nics(config)


def _with_network(
    config: LxcConfig, wanted: Wanted, host: Host, *, new: bool
) -> tuple[LxcConfig, list[str], list[str]]:
    if not (new or wanted.names_network):
        return config, [], []
    current = read_nics(config)
    edits = {key: edit for key, edit in wanted.edits.items() if is_network_key(key)}
    nics = plan_nics(
        current, wanted.network, edits, new=new, links=host.links, bridge=host.bridge, random_digit=host.random_digit
    )
    warnings = []
    if not wanted.names_network and all(field_of(nic, "type") == "empty" for nic in nics.values()):
        warnings.append("it gets no network: the host has no lxcbr*, br0 or sole bridge; name one in network")
    bridges = f"; this host's bridges: {', '.join(host.bridges) or 'none'}"
    return (
        write_nics(config, nics),
        warnings,
        [problem + bridges for problem in missing_links(nics, host.links, host.switches)],
    )


def _ignored_cgroup_keys(wanted: Wanted, host: Host) -> list[str]:
    keys = (key for key, edit in wanted.edits.items() if edit.values and key.startswith("lxc.cgroup"))
    controls = [key for key in keys if not key.startswith(("lxc.cgroup.dir", "lxc.cgroup.relative"))]
    return [
        f"{key} has no effect on this host, where LXC honours only {host.cgroups.prefix}*; limits works on both"
        for key in controls
        if not key.startswith(host.cgroups.prefix)
    ]


def _policy(wanted: Wanted, record: Record) -> Policy:
    if wanted.policy is None:
        return record.policy
    return Policy() if wanted.policy.name == "never" else wanted.policy


def _with_startup(
    config: LxcConfig, wanted: Wanted, actual: Actual, policy: Policy, host: Host
) -> tuple[LxcConfig, Unit]:
    """At most one of lxc.service, lxc@NAME.service and the container's own unit starts it at boot."""
    old, flagged = actual.unit, config.get("lxc.start.auto") == "1"
    autostart = wanted.autostart
    if autostart is None and actual.record.phase != READY and "lxc.start.auto" not in wanted.edits:
        autostart = False
    if autostart is None and wanted.policy is None:
        if old.text and "lxc.start.auto" in wanted.edits and flagged:
            raise BerthError("its restart_policy's unit starts it, so lxc.start.auto would too; use autostart instead")
        return config, old
    if autostart is None:
        autostart = flagged or old.enabled or old.stock_enabled

    if policy.name != "never" or (autostart and not in_default_path(wanted.location, host)):
        unit = Unit(unit_text(wanted.location, policy), enabled=autostart)
    else:
        unit = Unit(stock_enabled=autostart and old.stock_enabled)
    if autostart and unit == Unit():
        # lxc.service passes over a container that is in some group and not in this one.
        groups = " ".join(config.values("lxc.group")).split()
        config = config.assign("lxc.start.auto", ["1"])
        return (config.add("lxc.group", ["onboot"]) if groups and "onboot" not in groups else config), unit
    return (config.assign("lxc.start.auto", ["0"]) if flagged else config), unit
