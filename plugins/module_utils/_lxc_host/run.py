"""The whole of lxc_host_settings: plans every part, then applies them."""

from __future__ import annotations

import os
from typing import Any, Mapping

from .._host import systemd
from .._host.commands import which
from .._host.errors import BerthError, describe
from .._host.files import read_text
from .._host.locks import locked
from .._lxc.observe.host import Host
from .bridge import plan_bridge
from .changes import Changes
from .kernel import plan_kernel_limits
from .lxc_net import Request
from .users import plan_users


def set_up_host(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    if not systemd.is_running():
        raise BerthError("this host does not run systemd, which is needed to start lxc-net")
    if check_mode:
        return _converge(params, check_mode=True)
    if os.geteuid():
        raise BerthError("setting up an LXC host needs root; run with become: true")
    with locked("/run/berth/lxc-host.lock", what="the host's LXC set-up", timeout=300):
        return _converge(params, check_mode=False)


def _converge(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    host, changes = Host(), Changes()
    request = Request(params["bridge"], params["subnet"], params["dhcp_range"], params["domain"])
    bridge = plan_bridge(changes, request, host, params["settings_file"])
    plan_users(changes, params["unprivileged_users"], bridge, installed=not host.lxc_missing, predicting=check_mode)
    plan_kernel_limits(changes)
    done: list[str] = []
    for change in changes.planned:
        try:
            if not check_mode:
                change.apply()
        except (BerthError, OSError) as error:
            raise BerthError(
                f"could not {change.summary}: {describe(error)}", changed=bool(done), actions=done
            ) from None
        done.append(change.summary)
    return {
        "changed": bool(done),
        "actions": done,
        "bridge": bridge,
        "lxc_installed": not host.lxc_missing,
        "apparmor": (read_text("/sys/module/apparmor/parameters/enabled") or "").startswith("Y"),
        "busybox": which("busybox") is not None,
        "warnings": changes.warnings,
        "diff": [
            {"before_header": change.path, "after_header": change.path, "before": change.before, "after": change.after}
            for change in changes.planned
            if change.before != change.after
        ],
    }
