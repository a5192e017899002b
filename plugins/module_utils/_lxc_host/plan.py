"""Plans the whole set-up of a host. Pure, as is all that it calls."""

from __future__ import annotations

from .bridge import plan_bridge
from .kernel import plan_kernel_limits
from .model import Facts, Plan, Request
from .users import plan_users


def plan_host(request: Request, facts: Facts) -> Plan:
    plan = Plan()
    plan_bridge(plan, request, facts)
    plan_users(plan, request, facts)
    plan_kernel_limits(plan, facts)
    return plan
