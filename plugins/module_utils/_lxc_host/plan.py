"""Plans the whole setup of an LXC host. Pure, as is everything that it calls."""

from __future__ import annotations

from .._network.steps import Command
from .bridge import plan_bridge
from .kernel import plan_kernel_limits
from .model import Facts, Plan, Request
from .network import plan_network
from .users import plan_users

BOOT_UNIT = "lxc.service"


def plan_host(request: Request, facts: Facts) -> Plan:
    plan = Plan()
    plan_bridge(plan, request, facts)
    plan_network(plan, request, facts)
    _plan_autostart(plan, facts)
    plan_users(plan, request, facts)
    plan_kernel_limits(plan, facts)
    return plan


def _plan_autostart(plan: Plan, facts: Facts) -> None:
    """Enables lxc.service. Never starts or stops the unit, because that would start or stop containers."""
    wakes_lxc_net = facts.lxc_net.variables["USE_LXC_BRIDGE"] == "true" and plan.lxc_net["USE_LXC_BRIDGE"] != "true"
    if BOOT_UNIT in facts.masked_units:
        plan.warnings.append(f"{BOOT_UNIT} is masked, so autostart starts nothing at boot; 'systemctl unmask lxc'")
    elif BOOT_UNIT in facts.disabled_units and wakes_lxc_net:
        plan.warnings.append(
            f"{BOOT_UNIT} is disabled, so autostart starts nothing at boot. Enabling it would also start lxc-net, "
            "which this "
            'host does not use: set USE_LXC_BRIDGE="false" in its settings, then run again'
        )
    elif BOOT_UNIT in facts.disabled_units:
        plan.steps.append(Command("start containers at boot", ("systemctl", "enable", BOOT_UNIT)))
