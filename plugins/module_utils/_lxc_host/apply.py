"""Carries out the steps of a plan."""

from __future__ import annotations

import os
from contextlib import suppress

from .._host import systemd
from .._host.bridges import dnsmasq_arguments
from .._host.commands import output_of, run
from .._host.errors import BerthError, describe
from .._host.files import make_directories, read_text, write_atomically
from .lxc_net import UNIT, dhcp_in_force
from .model import Command, Plan, SetKernelValue, StartSession, Step, SwitchLxcNet, Write


def apply_plan(plan: Plan) -> None:
    """Stops at the first step that fails; the error's details name those that were done."""
    for count, step in enumerate(plan.steps):
        try:
            _run_step(step)
        except (BerthError, OSError) as error:
            done = plan.actions[:count]
            raise BerthError(f"could not {step.summary}: {describe(error)}", changed=bool(done), actions=done) from None


def _run_step(step: Step) -> None:
    if isinstance(step, Write):
        _write(step.path, step.after)
    elif isinstance(step, Command):
        output_of(step.argv, timeout=120)
    elif isinstance(step, SetKernelValue):
        with open(step.path, "w", encoding="ascii") as file:
            file.write(step.value)
    elif isinstance(step, StartSession):
        output_of(["loginctl", "enable-linger", str(step.uid)])
        systemd.start(f"user@{step.uid}.service")
    else:
        _switch_lxc_net(step)


def _write(path: str, text: str) -> None:
    make_directories(os.path.dirname(path), mode=0o755)
    write_atomically(path, text)


def _switch_lxc_net(step: SwitchLxcNet) -> None:
    # It finds what to take down in its settings, so it must stop before they change.
    systemd.systemctl("stop", UNIT)
    try:
        _write(step.settings.path, step.settings.after)
        systemd.start(UNIT)
        if not dhcp_in_force(step.variables, dnsmasq_arguments()):
            raise BerthError("it ran no dnsmasq")
    except (BerthError, OSError) as error:
        cause = describe(error) if isinstance(error, OSError) else _last_log() or error
        raise BerthError(
            f"lxc-net did not bring up {step.variables['LXC_BRIDGE']}, and {_restore_lxc_net(step)}: {cause}"
        ) from None


def _last_log() -> str:
    with suppress(BerthError):
        return run(["journalctl", f"--unit={UNIT}", "--lines=12", "--output=cat", "--no-pager"]).stdout.strip()
    return ""


def _restore_lxc_net(step: SwitchLxcNet) -> str:
    """Puts the old settings back, and says how that went."""
    path, old = step.settings.path, step.settings.before
    try:
        with suppress(BerthError):
            systemd.systemctl("stop", UNIT)
        if (read_text(path) or "") != old:  # on a full disk it was never replaced, and cannot be written
            _write(path, old)
        if step.was_up:
            systemd.start(UNIT)
    except (BerthError, OSError) as error:
        return f"is down, as going back to its old settings failed too ({describe(error)})"
    return "has its old settings again"
