"""Plans what root and other users need to run unprivileged containers."""

from __future__ import annotations

from functools import partial

from .._host.errors import BerthError
from .._lxc.ids import IDS_PER_CONTAINER
from .._lxc.observe.ids import subordinate_ranges
from .._network.steps import Call, Command
from .apply import start_session
from .model import Facts, Plan, Request, User, with_lines

SUBUID, SUBGID, USERNET = "/etc/subuid", "/etc/subgid", "/etc/lxc/lxc-usernet"
_FIRST_SUBORDINATE_ID = 100000
_DEVICES_PER_USER = 64


def plan_users(plan: Plan, request: Request, facts: Facts) -> None:
    owners = {"root": 0, **{user.name: user.uid for user in facts.users}}
    for name in request.users:
        if name not in owners:
            if not request.check_mode:
                raise BerthError(
                    f"unprivileged_users: there is no user {name!r}; create it first", option="unprivileged_users"
                )
            plan.warnings.append(f"a real run would refuse: there is no user {name!r}")
    subuid = with_ranges(facts.text(SUBUID), owners)
    plan.write(SUBUID, facts.text(SUBUID), subuid)
    plan.write(SUBGID, facts.text(SUBGID), with_ranges(facts.text(SUBGID), owners))

    usernet = facts.text(USERNET)
    allowed = [line.split()[:3] for line in usernet.split("\n")]
    lacking = [user.name for user in facts.users if plan.bridge and [user.name, "veth", plan.bridge] not in allowed]
    lines = [f"{name} veth {plan.bridge} {_DEVICES_PER_USER}" for name in lacking]
    plan.write(USERNET, usernet, with_lines(usernet, lines))
    if facts.lxc_installed:
        for user in facts.users:
            _plan_session(plan, user, _first_id(subuid, user.name, user.uid))


def with_ranges(text: str, owners: dict[str, int]) -> str:
    """Gives each user without a range of subordinate ids a new range, above all existing ranges."""
    for name, uid in owners.items():
        if not _first_id(text, name, uid):
            first = max(
                [_FIRST_SUBORDINATE_ID, *(first + length for _owner, first, length in subordinate_ranges(text))]
            )
            text = with_lines(text, [f"{name}:{first}:{IDS_PER_CONTAINER}"])
    return text


def _first_id(text: str, name: str, uid: int) -> int:
    ranges = subordinate_ranges(text)
    return next((first for owner, first, size in ranges if owner in (name, str(uid)) and size >= IDS_PER_CONTAINER), 0)


def _plan_session(plan: Plan, user: User, root_inside: int) -> None:
    if not user.lingers:
        plan.steps.append(Call(f"keep the systemd session of {user.name} running", partial(start_session, user.uid)))
    # The container's root must be able to traverse the directories above its rootfs.
    entry = f"user:{root_inside}:--x"
    for directory, acl in user.private_directories.items():
        if entry not in acl:
            summary = f"let the containers of {user.name} pass through {directory}"
            plan.steps.append(Command(summary, ("setfacl", "--physical", f"--modify={entry}", "--", directory)))
