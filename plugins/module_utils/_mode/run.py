"""One run of cgroup_mode, from the request to the result."""

from __future__ import annotations

import os
import re
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, ContextManager

from .._changes.journal import FORMAT, Manifest
from .._changes.transaction import Stage, Transaction
from .._changes.tree import Edit, Tree
from .._driver.diagnosis import report
from .._host import stored
from .._host.errors import BerthError, describe, option_name
from .._host.files import make_directories, read_text
from .._host.locks import locked
from .._readiness.guests import guest_locations
from .._readiness.model import describe_finding
from .._readiness.versions import find_systemd, systemd_version
from .._runtimes.node import ObservedNode
from .._runtimes.observation import observe
from .arguments import Choice
from .census import read_limits, take_census
from .drivers import draft_drivers, drivers_left
from .loaders import GRUB_CONFIG, Loader, find_loader
from .lxc_limits import draft_limits
from .model import HYBRID, STATE, V1, V2, Expectation, ModeJournal, Request, boot_id, disruption_refusal
from .obstacles import find_obstacles, refuse_or_warn, require_support
from .verify import Verification


@dataclass
class Plan:
    """The edits are in the node's tree."""

    node: ObservedNode
    loader: Loader
    expected: Expectation  # saved only for a prepared reboot
    edits_loader: bool
    reboot_required: bool = False
    unverified: bool = False
    disrupted: list[dict[str, Any]] = field(default_factory=list)
    findings: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def edits(self) -> list[Edit]:
        return list(self.node.installation.tree.edits.values())


def set_mode(request: Request, *, check_mode: bool) -> dict[str, Any]:
    tree = Tree(request.root)
    if tree.root and request.state != "configured":
        raise BerthError(f"state: {request.state} is for a running host, and root names an image")
    if os.geteuid() and not tree.root:
        raise BerthError("only root can read and edit the boot loader; run with become: true")
    if not request.driver and (request.components is not None or request.exclude_handlers):
        raise BerthError(
            "components and exclude_handlers say where to set the driver; give driver too", option="components"
        )
    if request.state in ("configured", "prepared") and (check_mode or not ModeJournal.load(tree)):
        plan = _plan(request)
        if check_mode and plan.edits_loader:  # a rolling switch runs in check mode before it drains a node
            plan.loader.rehearse(force=request.force)
        result = _result(plan, request, interrupted=ModeJournal.load(tree) is not None)
        if check_mode or not (result["changed"] or (request.state == "prepared" and plan.reboot_required)):
            return result
        with _lock(tree, request):
            if not ModeJournal.load(tree):  # the transaction notices a file that has changed since the plan
                return _carry_out(plan, request)
    with nullcontext() if check_mode else _lock(tree, request):
        return _finish(tree, request, check_mode=check_mode)


def _lock(tree: Tree, request: Request) -> ContextManager[int]:
    make_directories(os.path.dirname(tree.real(STATE)))
    return locked(tree.real(f"{STATE}/lock"), what="the cgroup mode", timeout=request.timeout)


def _finish(tree: Tree, request: Request, *, check_mode: bool) -> dict[str, Any]:
    """Continues a change that an earlier run began."""
    warnings: list[str] = []
    interrupted = None if check_mode else ModeJournal.load(tree)
    if interrupted:
        warnings = interrupted.restore(tree)
        interrupted.close(tree)
    if request.state in ("configured", "prepared"):
        result = _carry_out(_plan(request), request)
        return {**result, "changed": True, "warnings": warnings + result["warnings"]}
    expected = Expectation.load()
    # After a revert, the requested mode is the mode that was left.
    if expected is None or request.mode not in (expected.mode, expected.previous):
        raise BerthError(f"this host was not prepared for cgroup {request.mode}; use state: prepared before the reboot")
    if request.state == "verified":
        return Verification(expected, request).run(check_mode=check_mode)
    return _revert(tree, expected, request, check_mode=check_mode)


def _observe(request: Request, unstated: str | None = None) -> tuple[ObservedNode, Loader]:
    node = observe(request.root, driver=request.driver, timeout=request.timeout)
    tree, live = node.installation.tree, node.installation.cgroup_mode
    program = find_systemd(tree) if node.installation.has_systemd else None
    release = re.match("[0-9]+", (program and systemd_version(tree, program)) or "")
    choice = Choice(request.mode, int(release[0]) if release else 0)
    running_line = "" if tree.root else read_text("/proc/cmdline") or ""
    stated = choice.stated_by(running_line)
    if stated is None or (stated, live) == (HYBRID, V1):  # this boot shows systemd's built-in default
        unstated = live
    return node, find_loader(tree, replace(choice, unstated=unstated), running_line)


def _plan(request: Request) -> Plan:
    node, loader = _observe(request)
    tree, live = node.installation.tree, node.installation.cgroup_mode
    expected = Expectation(request.mode, previous=live or "", boot_id=boot_id())
    plan = Plan(node, loader, expected, not loader.is_set(), reboot_required=live not in (None, request.mode))
    if live == request.mode and not loader.lines():
        plan.edits_loader = False
        plan.warnings.append(f"the host runs cgroup {live}; its boot loader is not supported")
    if plan.edits_loader or plan.reboot_required:
        require_support(node.installation, loader.choice)
    if plan.edits_loader:
        loader.draft()
    earlier = Expectation.load() if request.state == "prepared" and not plan.reboot_required else None
    plan.unverified = bool(earlier and not earlier.verified and earlier.mode == live and earlier.boot_id != boot_id())
    if request.state == "prepared" and (plan.reboot_required or plan.unverified):
        plan.disrupted = take_census(node, expected)
        reason = disruption_refusal(plan.disrupted, pods_too=False, permission=option_name("allow_disruption"))
        if reason and not request.allow_disruption:
            raise BerthError(reason)
    if plan.reboot_required or tree.root:
        _draft_related_changes(plan, request)
    else:
        plan.warnings += drivers_left(node, request)
    return plan


def _draft_related_changes(plan: Plan, request: Request) -> None:
    """Drafts what must change with the mode, and refuses if the system is not ready."""
    tree, live = plan.node.installation.tree, plan.node.installation.cgroup_mode
    previous = live or plan.loader.configured()  # unknown for an image that leaves the choice to systemd
    changes_version = previous is None or (request.mode == V2) != (previous == V2)
    plan.warnings += draft_drivers(plan.node, request, changes_version=changes_version)
    if changes_version:
        directories = dict.fromkeys([*(each.directory for each in guest_locations(tree, None)), *plan.expected.guests])
        plan.findings = find_obstacles(tree, request.mode, request.driver)
        lost = draft_limits(tree, directories, to_v2=request.mode == V2, overwrite=previous is not None)
        plan.findings += [describe_finding(each) for each in lost]
    try:
        plan.warnings += refuse_or_warn(plan.findings, request.mode, force=request.force, image=bool(tree.root))
    except BerthError as error:
        raise BerthError(describe(error), findings=plan.findings) from None


def _result(plan: Plan, request: Request, *, interrupted: bool = False) -> dict[str, Any]:
    drivers, loader = report(plan.node), plan.loader
    diff = [edit.diff() for edit in plan.edits]
    if plan.edits_loader and not diff:
        diff = [dict(zip(("before", "after"), (f"{words}\n" for words in loader.change())))]
    return {
        "changed": bool(plan.edits_loader or plan.edits or interrupted),
        "configured": request.mode if plan.edits_loader else loader.configured(),
        "live": plan.node.installation.cgroup_mode,
        "boot_loader": loader.name,
        "reboot_required": plan.reboot_required,
        "unverified": plan.unverified or (plan.reboot_required and request.state == "prepared"),
        "files": [edit.path for edit in plan.edits],
        "backup": None,
        "findings": plan.findings,
        "disrupted": plan.disrupted,
        "components": drivers["components"],
        "problems": drivers["problems"],
        "warnings": plan.warnings + loader.warnings,
        "diff": diff,
    }


def _carry_out(plan: Plan, request: Request) -> dict[str, Any]:
    result, tree, loader = _result(plan, request), plan.node.installation.tree, plan.loader
    journal = ModeJournal.begin({"mode": request.mode})
    transaction = Transaction(tree, journal)
    generated = None if tree.root else tree.resolve(GRUB_CONFIG)
    edits = [edit for edit in plan.edits if edit.path != generated]

    def install() -> None:
        last = loader.install(force=request.force)
        transaction.prepare(last)
        transaction.apply([transaction.write_stage(last)])

    saves_expectation = request.state == "prepared" and plan.reboot_required
    stages = [
        transaction.write_stage(edits),
        Stage(do=install, undo=loader.uninstall) if plan.edits_loader else Stage(),
        Stage(do=lambda: _expectation(plan, request, journal).save()) if saves_expectation else Stage(),
    ]
    try:
        transaction.prepare(edits)
        transaction.apply(stages)
        transaction.commit()
    except (BerthError, OSError) as error:
        try:
            transaction.undo(stages)
        except BerthError as failure:
            outcome = f"The rollback failed too: {failure}. Do not reboot; the originals are in {journal.backup}"
            raise BerthError(f"{describe(error)}. {outcome}", changed=True) from None
        raise BerthError(f"{describe(error)}. Nothing was changed", warnings=transaction.warnings) from None
    backup = tree.root + journal.backup if journal.files else None
    return {**result, "backup": backup, "warnings": plan.warnings + loader.warnings}


def _expectation(plan: Plan, request: Request, journal: ModeJournal) -> Expectation:
    node, earlier = plan.node, Expectation.load()
    # The edits of an earlier run that did not get to its reboot are part of this change.
    backups = earlier.backups if earlier and (earlier.boot_id, earlier.mode) == (boot_id(), request.mode) else []
    running = [name for name, service in node.installation.services.items() if service.pid and service.managed]
    return replace(
        plan.expected,
        backups=[*backups, journal.backup] if journal.files else backups,
        services=sorted(running, key=lambda name: name == "kubelet"),
        limits=[words for words, finding in read_limits() if finding["verdict"] in ("enforced", "will_revert")],
        consistent=report(node)["consistent"],
    )


def _revert(tree: Tree, expected: Expectation, request: Request, *, check_mode: bool) -> dict[str, Any]:
    """Restores the files, and expects the earlier mode of the next boot."""
    if expected.mode != request.mode:  # already reverted
        due = expected.boot_id == boot_id()
        return {
            "changed": False,
            "configured": expected.mode,
            "reboot_required": due,
            "unverified": not expected.verified,
        }
    journals = [_saved(tree, backup) for backup in reversed(expected.backups)]
    files = list(dict.fromkeys(path for journal in journals for path in journal.files))
    result = {"changed": True, "configured": expected.previous, "reboot_required": True, "unverified": True}
    if check_mode:
        return {**result, "files": files}
    warnings = [warning for journal in journals for warning in journal.restore(tree)]
    # No backup covers grubby's entries, or a grub.cfg that was regenerated for a new kernel since.
    back = Request(expected.previous, force=True, timeout=request.timeout)
    node, loader = _observe(back, unstated=expected.previous)
    if not loader.is_set():
        loader.draft()
        warnings += _carry_out(Plan(node, loader, expected, edits_loader=True), back)["warnings"]
    replace(expected, mode=back.mode, previous=expected.mode, boot_id=boot_id(), backups=[], verified=False).save()
    return {**result, "files": files, "warnings": warnings}


def _saved(tree: Tree, backup: str) -> ModeJournal:
    path = f"{backup}/manifest.json"
    try:
        manifest = stored.load(Manifest, read_text(tree.real(path)) or "", path=path, newest=FORMAT)
    except stored.Damaged as error:
        raise BerthError(f"{path} is missing or damaged ({error}); set the earlier mode instead") from None
    return ModeJournal(manifest.goal, 0, backup, manifest.files)
