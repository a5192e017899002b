"""Runs the steps of a plan."""

from __future__ import annotations

import time
from contextlib import suppress

from .._host import systemd
from .._host.bridges import dnsmasq_arguments
from .._host.commands import output_of
from .._host.errors import BerthError, describe
from .._host.files import list_directory, read_text, remove
from .._host.paths import exists
from .._lxc.network_service.service import reconcile
from .._network.steps import Write
from .lxc_net import UNIT, dhcp_in_force
from .model import HostStep, Plan, Reconcile, SwitchLxcNet, actions_of


def apply_plan(plan: Plan) -> None:
    """Stops at the first step that fails; the error's details list the steps that were completed."""
    for count, step in enumerate(plan.steps):
        try:
            _run_step(step, plan.warnings)
        except (BerthError, OSError) as error:
            done = actions_of(plan.steps[:count])
            raise BerthError(f"could not {step.summary}: {describe(error)}", changed=bool(done), actions=done) from None


def _run_step(step: HostStep, warnings: list[str]) -> None:
    if isinstance(step, SwitchLxcNet):
        _switch_lxc_net(step)
    elif isinstance(step, Reconcile):
        failures = list(reconcile(report=lambda _summary: None, warn=warnings.append))
        if failures:
            raise BerthError("; ".join(failures))
    else:
        step.run()


def start_session(uid: int) -> None:
    """Enables lingering for a user, and starts the user's systemd."""
    output_of(["loginctl", "enable-linger", str(uid)])
    systemd.start(f"user@{uid}.service")


def take_down(bridge: str, unit: str, unit_file: str, leases: str) -> None:
    """Stops an additional bridge's unit, and deletes the bridge and its files."""
    if list_directory(f"/sys/class/net/{bridge}/brif"):
        raise BerthError("a container has just started on the bridge")
    if exists(unit_file):
        systemd.systemctl("disable", "--now", unit)
    if exists(f"/sys/class/net/{bridge}/bridge"):
        output_of(["ip", "link", "delete", "dev", bridge])
    remove(unit_file)
    remove(leases)
    systemd.systemctl("daemon-reload")


def _switch_lxc_net(step: SwitchLxcNet) -> None:
    # lxc-net reads its settings to know what to take down, so it must stop before they change.
    systemd.systemctl("stop", UNIT)
    since = time.time()
    try:
        step.settings.run()
        systemd.start(UNIT)
        if not dhcp_in_force(step.variables, dnsmasq_arguments()):
            raise BerthError("dnsmasq did not start")
    except (BerthError, OSError) as error:
        cause = describe(error) if isinstance(error, OSError) else systemd.log_tail(UNIT, since, count=12) or error
        raise BerthError(
            f"lxc-net did not bring up {step.variables['LXC_BRIDGE']}, and {_restore_lxc_net(step)}: {cause}"
        ) from None


def _restore_lxc_net(step: SwitchLxcNet) -> str:
    """Restores lxc-net's old settings, and returns the outcome as part of a sentence."""
    path, old = step.settings.path, step.settings.before
    try:
        with suppress(BerthError):
            systemd.systemctl("stop", UNIT)
        if (read_text(path) or "") != old:  # on a full disk the file was never replaced, and cannot be written
            Write(path, step.settings.after, old).run()
        if step.was_up:
            systemd.start(UNIT)
    except (BerthError, OSError) as error:
        return f"is down, because restoring its old settings failed too ({describe(error)})"
    return "has its old settings again"
