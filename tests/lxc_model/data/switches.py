"""Each function switches a part of a guarantee off, in the process of one module run. The collection has no switch."""

import sys

from ansible_collections.berth.containers.plugins.module_utils._host import disks
from ansible_collections.berth.containers.plugins.module_utils._lxc import data
from ansible_collections.berth.containers.plugins.module_utils._lxc.backups import plan as backup_plan
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan import contents, copied_mounts
from ansible_collections.berth.containers.plugins.module_utils._lxc.snapshots import plan as snapshot_plan
from ansible_collections.berth.containers.plugins.module_utils._lxc.snapshots.apply import SnapshotWork
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.checks import Checker
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.ownership import Owner


def replace_everywhere(old, new):
    """Also in the modules that have imported the name."""
    for name, module in list(sys.modules.items()):
        if name.startswith("ansible_collections.berth."):
            for key in [key for key, value in vars(module).items() if value is old]:
                setattr(module, key, new)


def overlook_mounts():
    replace_everywhere(data._holds_data, lambda *_facts: False)


def overlook_disks_below():
    replace_everywhere(data._beneath, lambda *_facts: ((), ()))


def trust_mount_points():
    replace_everywhere(disks.missing_disk, lambda *_facts, **_options: "")


def prune_by_name():
    Owner.own = lambda _owner, backups: list(backups)


def prune_whatever_it_holds():
    replace_everywhere(backup_plan._spared, lambda *_facts: set())


def trust_damaged_backups():
    Checker.is_whole = lambda _checker, _path: True


def trust_every_date():
    def to_prune(old, new, keep, _is_whole):
        return [each for each in backup_plan._beyond_periods([new, *old], keep) if keep and each != new]

    replace_everywhere(backup_plan.to_prune, to_prune)


def start_on_any_source():
    replace_everywhere(copied_mounts._of_saved, lambda *_facts, **_options: copied_mounts._Fate())


def hide_files():
    replace_everywhere(contents._needs_seed, lambda *_facts: False)


def discard_the_old_state():
    restore = SnapshotWork._restore

    def restore_and_discard(work, step, job):
        restore(work, step, job)
        work._remove(step.old_state.name, job)

    SnapshotWork._restore = restore_and_discard


def keep_old_snapshots_silently():
    read = snapshot_plan.read_request
    replace_everywhere(read, lambda params: read({**params, "replace": bool(params["replace"])}))
