"""Plans the whole setup of an LXC host. Pure, as is everything that it calls."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from .._host.errors import BerthError
from .._lxc.network_service.install import Installed, plan_install
from .._network.findings import blocked, without_nat
from .._network.firewall import plan_firewalls
from .._network.settings import FILE, Bridge, Settings, bridges_of
from .._network.steps import Command
from .bridge import plan_bridge
from .kernel import plan_kernel_limits
from .lxc_net import NAMES_FILE
from .lxcfs import plan_lxcfs
from .model import Facts, Plan, Reconcile, Request
from .networks import check_bridges, merged_networks, plan_removals, plan_units
from .routed import plan_routed, with_routed
from .users import plan_users

BOOT_UNIT = "lxc.service"
_USUAL_FILES = ("/etc/default/lxc-net", "/etc/sysconfig/lxc-net")


def plan_host(request: Request, facts: Facts) -> Plan:
    plan = Plan()
    plan_bridge(plan, request, facts)
    _plan_network(plan, request, facts)
    _plan_autostart(plan, facts)
    plan_lxcfs(plan, request, facts)
    plan_users(plan, request, facts)
    plan_kernel_limits(plan, facts)
    return plan


def _plan_network(plan: Plan, request: Request, facts: Facts) -> None:
    """Plans the network apart from lxc-net: the stored settings, the additional bridges and the network service."""
    had = facts.settings
    settings = replace(
        had,
        firewall=request.firewall or had.firewall,
        resolve_names=had.resolve_names if request.resolve_names is None else request.resolve_names,
        networks=merged_networks(request.networks, had.networks),
        lxc_net_file="" if request.settings_file in _USUAL_FILES else request.settings_file,
    )
    settings = with_routed(settings, request, bridges_of(settings, plan.lxc_net))
    bridges = bridges_of(settings, plan.lxc_net)
    check_bridges(bridges, facts)
    if request.resolve_names and not any(bridge.domain for bridge in bridges):
        raise BerthError(
            "resolve_names needs a domain for the names, such as lxc_host_domain: lxc", option="resolve_names"
        )
    plan_removals(plan, settings.networks, facts)
    if settings != had:
        plan.write(FILE, facts.text(FILE), settings.text)
    if not facts.lxc_installed:
        return

    repairs = plan_routed(plan, request, bridges_of(had, plan.lxc_net), bridges, facts)
    repairs += _repairs(plan, settings, bridges, facts)
    if repairs or _needs_service(plan, settings, bridges, facts):
        plan.steps += plan_install(facts.wanted_service, facts.service)
        plan.steps.append(Reconcile(tuple(repairs)))
    for bridge in (bridge for bridge in bridges if not bridge.of_lxc_net):
        plan_units(plan, bridge, settings.networks[bridge.name], facts)


def _repairs(plan: Plan, settings: Settings, bridges: Sequence[Bridge], facts: Facts) -> list[str]:
    """The changes that the service will make to the firewalls. With `firewall: none`, warns about problems instead."""
    if facts.firewalls is None:
        return []
    rulesets = facts.firewalls.rulesets
    # lxc-net adds its NAT rule when it starts.
    kept = facts.lxc_net.up and not plan.restarts_lxc_net
    lost_nat = list(without_nat([bridge for bridge in bridges if bridge.of_lxc_net and kept], rulesets))
    if settings.firewall == "none":
        for finding in (*blocked(bridges, rulesets), *lost_nat):
            plan.warnings.append(f"{finding.reason}; with firewall: none, you must add the rules")
        return []
    steps = plan_firewalls(bridges, facts.firewalls)
    return [*(step.summary for step in steps), *(f"restore the NAT of {finding.subject}" for finding in lost_nat)]


def _needs_service(plan: Plan, settings: Settings, bridges: Sequence[Bridge], facts: Facts) -> bool:
    serves_names = settings.resolve_names or plan.lxc_net["LXC_DHCP_CONFILE"] == NAMES_FILE
    has_rules = any(settings.firewall == "auto" or not bridge.routed for bridge in bridges)
    return facts.service != Installed() or serves_names or bool(settings.networks) or has_rules


def _plan_autostart(plan: Plan, facts: Facts) -> None:
    """Enables lxc.service. Never starts or stops the unit, because that would start or stop containers."""
    wakes_lxc_net = facts.lxc_net.variables["USE_LXC_BRIDGE"] == "true" and plan.lxc_net["USE_LXC_BRIDGE"] != "true"
    if BOOT_UNIT in facts.masked_units:
        plan.warnings.append(f"{BOOT_UNIT} is masked, so autostart starts nothing at boot; 'systemctl unmask lxc'")
    elif BOOT_UNIT in facts.disabled_units and wakes_lxc_net:
        plan.warnings.append(
            f"{BOOT_UNIT} is disabled, so autostart starts nothing at boot. Enabling it would also start lxc-net, "
            'which this host does not use: set USE_LXC_BRIDGE="false" in its settings, then run again'
        )
    elif BOOT_UNIT in facts.disabled_units:
        plan.steps.append(Command("start containers at boot", ("systemctl", "enable", BOOT_UNIT)))
