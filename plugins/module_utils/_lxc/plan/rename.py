"""Plans the option `renamed_from`, and refuses a new name that would break anything else."""

from __future__ import annotations

from dataclasses import replace
from os.path import basename

from ..._host.guard import Need, Scope
from ..errors import ContainerError
from ..features.ephemeral import is_ephemeral
from ..hold import hold_of
from ..host_facts import HostFacts
from ..model import RUNNING, STOPPED, Actual, RemovalFacts, Settings, Wanted
from ..relocation import renamed
from ..steps import Rename, Start, Stop
from ..storage.kinds import storage_of
from ..units import Unit, unit_text
from .settings import readable_config
from .sharing import refuse_rivals


def plan_rename(
    wanted: Wanted, actual: Actual, old: Actual, facts: RemovalFacts, host: HostFacts
) -> tuple[Rename, Actual]:
    """The step, and the container after it."""
    name, folder = old.location.name, wanted.location.directory
    if actual.files or actual.up:
        raise ContainerError(f"renamed_from: {name} exists too; remove one of the two, or take renamed_from away")
    # A run that was killed may have written the new paths already.
    before = renamed(readable_config(wanted, old), folder, old.location.directory)
    uses = [f"the container {user.location.name} uses {user.place.real}" for user in facts.users]
    in_folder = Scope((facts.folder,), tuple(Need(user.place, text) for user, text in zip(facts.users, uses)))
    obstacles = {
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
    resumes = (old.up or old.restart_pending) and wanted.state != "stopped"
    resume = Start(after.config, wanted.wait_for.timeout, awaits_static_addresses=False) if resumes else None
    runs = resumes and wanted.state in ("present", "clone")
    start = resume if runs else None
    step = Rename(replace(old, config=before), actual.unit, after, Stop(wanted.stop_timeout), start, resume)
    state = RUNNING if runs else STOPPED
    return step, Actual(wanted.location, after.config, record, state, files=old.files, unit=after.unit)
