"""Plans the option `renamed_from`, and refuses a new name that would break anything else."""

from __future__ import annotations

from dataclasses import replace
from os.path import basename

from ..._host.guard import Need, Scope
from ..errors import ContainerError
from ..features.ephemeral import is_ephemeral
from ..hold import hold_of
from ..host_facts import HostFacts
from ..model import STOPPED, Actual, RemovalFacts, Settings, Wanted
from ..relocation import renamed
from ..steps import Rename, Resume, Step, Suspend
from ..storage.kinds import storage_of
from ..units import Unit, unit_text
from .settings import readable_config
from .sharing import refuse_rivals


def plan_rename(
    wanted: Wanted, actual: Actual, old: Actual, facts: RemovalFacts, host: HostFacts
) -> tuple[list[Step], Actual]:
    """The steps, and the container after them."""
    name, folder = old.location.name, wanted.location.directory
    if actual.files or actual.up:
        raise ContainerError(f"renamed_from: {name} exists too; remove one of the two, or take renamed_from away")
    # A run that was killed may have written the new paths already.
    before = renamed(readable_config(wanted, old), folder, old.location.directory)
    uses = [f"the container {user.location.name} uses {user.place.real}" for user in facts.users]
    in_folder = Scope((facts.folder,), tuple(Need(user.place, text) for user, text in zip(facts.users, uses)))
    obstacles: dict[str, object] = {
        "it is half made": old.new or "partial" in old.files,
        f"it is held: {hold_of(before)}": hold_of(before),
        "it is ephemeral, so the stop would delete it": is_ephemeral(before) and old.up,
        "lxc-snapshot has snapshots of it, which hold its name": "snaps" in old.files and facts.has_snapshots,
        in_folder.refusal(facts.mounts): in_folder.refusal(facts.mounts),
    }
    for obstacle in (text for text, holds in obstacles.items() if holds):
        raise ContainerError(f"renamed_from: {name} cannot be renamed: {obstacle}")
    refuse_rivals(old.rivals)

    storage, record = storage_of(before), old.record.restarted()
    if storage.is_volume and basename(storage.path) == name:  # its name no longer shows whose it is
        record = replace(record, storage=storage.path)
    unit = old.unit if old.unit != Unit() else actual.unit
    text = unit.text and unit_text(wanted.location, record.policy, user=bool(host.uid), unified=host.cgroups.unified)
    after = Settings(renamed(before, old.location.directory, folder), unit._replace(text=text), record)
    resumes = old.lasting_state != STOPPED and wanted.state != "stopped"
    steps = [Suspend(old, wanted.stop_timeout), Rename(replace(old, config=before), actual.unit, after, resumes)]
    state = old.lasting_state if wanted.state in ("present", "clone") else STOPPED
    if state != STOPPED:  # no later step would start it
        steps.append(Resume())
    return steps, Actual(wanted.location, after.config, record, state, files=old.files, unit=after.unit)
