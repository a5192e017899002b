"""Compares a container with its entry. Each difference is a finding, and together they are the container's drift."""

from __future__ import annotations

import re
from typing import Iterable, Iterator, Mapping

from ..._formats.lxc_config import Entry
from ..._host.findings import Finding
from ..features.baseline import accounted_for
from ..features.registry import FEATURES
from ..model import ABSENT, FROZEN, RUNNING, STOPPED, Actual, Wanted

_STATES = {"started": RUNNING, "restarted": RUNNING, "stopped": STOPPED, "frozen": FROZEN, "absent": ABSENT}
# These name another release from one month to the next.
_MOVING_RELEASES = ("current", "devel", "edge", "oldstable", "sid", "snapshot", "stable", "testing", "unstable")
_PROVISION = "run the playbook provision"


def state_drift(wanted: Wanted, actual: Actual, *, ephemeral: bool) -> Iterator[Finding]:
    state = _STATES.get(wanted.state, actual.state)
    if actual.state == ABSENT and wanted.state != "absent":
        if not (ephemeral and state == STOPPED):
            reason = f"the container is listed, but is not in {wanted.location.lxc_path}"
            yield Finding(
                "missing", wanted.name, reason, f"{_PROVISION} or restore, or take the container off the list"
            )
    elif state != actual.state:
        reason = f"the container is {actual.state}, and its entry says {wanted.state}"
        fix = f"{_PROVISION}, or change the entry's state"
        if state == RUNNING:
            yield Finding("not_running", wanted.name, reason, fix)
        else:
            yield Finding("other_state", wanted.name, reason, fix)


def settings_drift(
    wanted: Wanted, actual: Actual, baseline: Iterable[Entry], os_release: Mapping[str, str]
) -> Iterator[Finding]:
    """`baseline` is as for `accounted_for`. `os_release` has the variables of the container's file of that name."""
    config = actual.config
    if config is None or wanted.state == "absent":
        return
    accounted = accounted_for(config, wanted, baseline)
    for feature in FEATURES:
        yield from feature.drift(wanted, actual, config, accounted)
    named = named_release(wanted)
    if found := _other_release(named, os_release):
        reason = f"the container has the release {found}, and its entry names {named}"
        yield Finding("other_release", wanted.name, reason, "correct the entry, or raise its generation to rebuild")


def named_release(wanted: Wanted) -> str:
    """The release in the template's options; empty if there is none."""
    words = " ".join(wanted.source.template_options) if wanted.source.template else ""
    return "".join(re.findall(r"(?:^| )(?:--release[= ]|-r )(\S+)", words)[-1:])


def _other_release(named: str, os_release: Mapping[str, str]) -> str:
    """The container's release, if that is known to differ. A number such as 9 or 9-Stream covers 9.4."""
    if number := re.match(r"\d+(\.\d+)*", named):
        found = os_release.get("VERSION_ID", "")
        parts = zip(number.group().split("."), found.split("."))
        return found if any(ours != theirs for ours, theirs in parts) else ""
    found = os_release.get("VERSION_CODENAME", "")
    return found if named.lower() not in ("", found.lower(), *_MOVING_RELEASES) else ""
