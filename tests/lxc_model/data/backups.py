"""The steps that back a container up."""

from .layout import DEST, NAS, host_in
from .retention import is_plain, reason_to_keep
from .site import check_copy
from .tasks import Tasks, succeeded


class Backups(Tasks):
    def back_up(self, at, keep=None, mounts=None, min_interval=0, kill=None):
        found, keep = self.found[at], keep or {}
        options = {"dest": DEST, "min_interval": min_interval, **keep, **({} if mounts is None else {"mounts": mounts})}
        can_work = self.views[host_in(at)]["disks"][NAS]
        result = self._run(at, "lxc_backup", options, kill, must_succeed=can_work and self.is_healthy(at))
        history = self.history(at)
        self.check(at, backs_up=True)
        new, pruned = self.note_backups(at)
        for backup in new:
            named = result["backups"][0]["mounts_left_out"] if result else None
            holds = () if mounts is False else ("db", "data")
            check_copy("backup", self.packed[backup.path], found, holds=holds, named=named)
        if succeeded(result) and not new:
            young = (each for each in history if each.counts(self.now) and self.now - each.date < min_interval)
            assert any(young), f"an old or bad backup was taken for a fresh one: {result}"
        self._check_pruned(at, pruned, keep if new else {})
        must_prune = succeeded(result) and new and "keep_last" in keep and not self.clock_was_wrong
        if must_prune and is_plain([*history, *new]):
            assert len(self.history(at)) <= keep["keep_last"], f"too little was pruned: {result}"
        return result

    def back_up_without(self, at, point):
        """A disk that fstab does not have is known from the backup before."""
        host = self.host_of(at)
        host.declare([point])
        if succeeded(self.back_up(at)):
            host.unplug(point)
            self.check()
            self.write_markers()
            result = self.back_up(at, {"keep_last": 1})
            assert not succeeded(result), f"{point} is not mounted, and the backup succeeded"
            host.plug(point)
        host.declare()
        self.check()

    def _check_pruned(self, at, pruned, keep):
        mounts = [each for each in self.found[at]["mounts"] if each != "cache"]
        for backup in pruned:
            assert backup in self.containers[at].owns, f"{backup.path} was pruned, and is another container's"
            reason = "" if backup.damaged else reason_to_keep(backup, self.history(at), keep, mounts, self.now)
            assert not reason, f"{backup.path} was pruned, though {reason}"
            maker = f"{backup.host}/{backup.name}"
            if maker != at and maker in self.found and self.containers[maker].in_order:
                assert backup not in self.containers[maker].owns, f"{backup.path} was pruned, and {maker} lives on"
        self.counts["pruned backups"] += len(pruned)
