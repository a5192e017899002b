"""The whole of lxc_host_settings: observe, plan, apply."""

from __future__ import annotations

import os
from typing import Any, Mapping

from .._host import systemd
from .._host.commands import which
from .._host.errors import BerthError
from .._host.files import read_text
from .._host.locks import locked
from .apply import apply_plan
from .model import BridgeRequest, Plan, Request, SwitchLxcNet, Write
from .observe import observe
from .plan import plan_host


def set_up_host(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    request = Request(
        bridge=BridgeRequest(params["bridge"], params["subnet"], params["dhcp_range"], params["domain"]),
        users=tuple(dict.fromkeys(params["unprivileged_users"])),
        settings_file=params["settings_file"],
        check_mode=check_mode,
    )
    if not systemd.is_running():
        raise BerthError("this host does not run systemd, which is needed to start lxc-net")
    if check_mode:
        return _converge(request)
    if os.geteuid():
        raise BerthError("setting up an LXC host needs root; run with become: true")
    with locked("/run/berth/lxc-host.lock", what="the host's LXC set-up", timeout=300):
        return _converge(request)


def _converge(request: Request) -> dict[str, Any]:
    facts = observe(request)
    plan = plan_host(request, facts)
    if not request.check_mode:
        apply_plan(plan)
    return {
        "changed": bool(plan.steps),
        "actions": plan.actions,
        "bridge": plan.bridge,
        "lxc_installed": facts.lxc_installed,
        "apparmor": (read_text("/sys/module/apparmor/parameters/enabled") or "").startswith("Y"),
        "busybox": which("busybox") is not None,
        "warnings": plan.warnings,
        "diff": _diff(plan),
    }


def _diff(plan: Plan) -> list[dict[str, str]]:
    steps = (step.settings if isinstance(step, SwitchLxcNet) else step for step in plan.steps)
    return [
        {"before_header": step.path, "after_header": step.path, "before": step.before, "after": step.after}
        for step in steps
        if isinstance(step, Write) and step.before != step.after
    ]
