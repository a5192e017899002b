"""Which backups a task may prune or restore, from the manual alone. This shares no code with the collection."""

from dataclasses import dataclass

from .layout import directories_of

DAY = 86400


@dataclass(eq=False)
class Backup:
    path: str
    name: str
    host: str
    identity: int
    number: int  # the true order
    date: int  # by the host's clock, which may be wrong
    rootfs: set
    mounts: set  # the markers from the mounts that it holds
    sources: dict  # of all the container's mounts, by directory
    damaged: bool = False

    def counts(self, now):
        return not self.damaged and self.date <= now

    def follows(self, other):
        """After a jump of the clock the dates and the true order disagree, and either may be believed."""
        return self.number > other.number or self.date > other.date


def reason_to_keep(backup, remaining, keep, mounts, now):
    """`remaining` has the container's own backups after the task, and `mounts` the mounts that it wants backed up."""
    later = [each for each in remaining if each.counts(now) and each.follows(backup)]
    days = {each.date // DAY for each in later}
    if "keep_last" in keep:
        displaced = len(later) >= keep["keep_last"]
    else:
        displaced = "keep_daily" in keep and (backup.date // DAY in days or len(days) >= keep["keep_daily"])
    if not displaced:
        return "too few good backups follow it"
    held_later = directories_of(marker for each in later for marker in each.mounts)
    only_here = (directories_of(backup.mounts) & set(mounts)) - held_later
    return f"it has the last copy of the mounts {sorted(only_here)}" if only_here else ""


def is_plain(history):
    """Whether nothing in a container's backups, oldest first, gives a reason to keep more than the task asks for."""
    kinds = {(each.name, each.host, str(each.sources), frozenset(directories_of(each.mounts))) for each in history}
    return len(kinds) == 1 and history[-1].date - history[0].date < 365 * DAY and not any(e.damaged for e in history)


def newest(backups, now):
    """The backups that a restore may take from a directory."""
    trusted = [each for each in backups if each.date <= now] or backups
    return [each for each in trusted if not any(o.number > each.number and o.date > each.date for o in trusted)]
