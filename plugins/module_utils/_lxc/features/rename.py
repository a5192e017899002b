"""The `renamed_from` option: gives an existing container this name, unless that would break something else."""

from __future__ import annotations

from dataclasses import dataclass, replace
from os.path import basename
from typing import Any, Mapping

from ..._formats.lxc_config import LxcConfig
from ..._host.guard import Need, Scope
from ..errors import ContainerError
from ..hold import hold_of
from ..host_facts import HostFacts
from ..model import STOPPED, Actual, Settings, Wanted
from ..plan_facts import RemovalFacts
from ..relocation import renamed
from ..steps import Step
from ..storage.kinds import storage_of
from ..units import Unit, unit_text
from ..values import container_name
from .base import Feature
from .ephemeral import is_ephemeral


@dataclass(frozen=True)
class Suspend(Step):
    """The stop before a rename. It is no action of its own in the result."""

    container: Actual
    timeout: float


class Resume(Step):
    """The start after a rename that is to leave the container in its state."""

    replans = True


@dataclass(frozen=True)
class Rename(Step):
    action = "renamed"
    replans = True
    old: Actual
    unit: Unit  # under the new name, from a run that was killed
    new: Settings
    resumes: bool  # the container is to run again

    def other_container(self) -> str:
        return self.old.location.name


class RenamedFrom(Feature[str]):
    """Observed as the container with the old name and its `RemovalFacts`, or None if there is no such container."""

    options = {"renamed_from": {"type": "str"}}

    def parse(self, options: Mapping[str, Any]) -> str:
        return container_name(options["renamed_from"], option="renamed_from") if "renamed_from" in options else ""

    def other_names(self, wanted: Wanted) -> list[str]:
        return [self.wanted(wanted)] if self.wanted(wanted) else []


RENAMED_FROM = RenamedFrom()


def plan_rename(
    wanted: Wanted, actual: Actual, old: Actual, config: LxcConfig, facts: RemovalFacts, host: HostFacts
) -> tuple[list[Step], Actual]:
    """The steps, and the container after the steps. `config` and `facts` belong to the old container."""
    name, directory = old.location.name, wanted.location.directory
    if actual.files or actual.up:
        raise ContainerError(f"renamed_from: {name} exists too; remove one of the two containers, or omit renamed_from")
    # A run that was killed may have written the new paths already.
    before = renamed(config, directory, old.location.directory)
    if reason := _refusal(old, before, facts):
        raise ContainerError(f"renamed_from: {name} cannot be renamed: {reason}")

    storage, record = storage_of(before), old.record.restarted()
    if storage.is_volume and basename(storage.path) == name:  # the volume's name will no longer identify its container
        record = replace(record, storage=storage.path)
    unit = old.unit if old.unit != Unit() else actual.unit
    text = unit.text and unit_text(wanted.location, record.policy, user=bool(host.uid), unified=host.cgroups.unified)
    after = Settings(renamed(before, old.location.directory, directory), unit._replace(text=text), record)
    resumes = old.lasting_state != STOPPED and wanted.state != "stopped"
    steps = [Suspend(old, wanted.stop_timeout), Rename(replace(old, config=before), actual.unit, after, resumes)]
    state = old.lasting_state if wanted.state in ("present", "clone") else STOPPED
    if state != STOPPED:  # no later step would start the container
        steps.append(Resume())
    return steps, Actual(wanted.location, after.config, record, state, files=old.files, unit=after.unit)


def _refusal(old: Actual, config: LxcConfig, facts: RemovalFacts) -> str:
    if old.new or "partial" in old.files:
        return "the container is incomplete"
    if hold_of(config):
        return f"the container is held: {hold_of(config)}"
    if is_ephemeral(config) and old.up:
        return "the container is ephemeral, so the stop would delete it"
    if "snaps" in old.files and facts.has_snapshots:
        return "the container has snapshots from lxc-snapshot, which contain its name"
    needs = (Need(user.place, f"the container {user.location.name} uses {user.place.real}") for user in facts.users)
    return Scope((facts.directory,), tuple(needs)).refusal(facts.mounts)
