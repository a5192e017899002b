"""The steps that create a container from a backup or from a snapshot."""

from .layout import DEST, directories_of, host_in, name_in, outside, within
from .retention import newest
from .site import Container
from .tasks import Tasks, said, succeeded


class Restores(Tasks):
    def restore(self, at, backup=None, mounts="unnamed", state="started", kill=None):
        """`backup` is the number of a backup, oldest first; None names the directory."""
        every = list(self.backups.values())
        namesakes = [each for each in every if each.name == name_in(at)]
        choices = newest(namesakes, self.now) if backup is None else [every[backup]]
        named = self._entry_mounts(at, choices[-1].sources if choices else {}, mounts)
        may_see = [self._restored(at, each.rootfs, each.mounts, each.sources, named) for each in choices]
        self._expect_copy(at, [markers for sets in may_see for markers in sets])
        entry = {"restore_from": DEST if backup is None else choices[0].path, "state": state, "mounts": named}
        is_whole, before = not any(each.damaged for each in choices), self.views[host_in(at)]["sources"]
        is_simple = backup is not None and is_whole and self._needs_nothing(choices[0], mounts)
        result = self._converge(at, entry, kill, predictable=is_whole, must_succeed=is_simple and self._is_free(at))
        if at in self.found and self.found[at]["complete"]:
            for taken in (each for each in choices if each.rootfs == set(self.found[at]["rootfs"])):
                self._inherit(at, taken)
                self._check_kept_files_are_named(at, before, taken.mounts, result)
        return result

    def clone(self, at, original, label, mounts="unnamed", state="started", kill=None):
        """A mount that the snapshot does not hold may get the original's files of today."""
        snapshot = self.found[original]["snapshots"][label]
        sources, copied = snapshot["sources"], set(snapshot["mounts"])
        for directory in set(sources) - directories_of(copied):
            copied |= self.source(at, sources[directory])
        named = self._entry_mounts(at, sources, mounts)
        self._expect_copy(at, self._restored(at, snapshot["rootfs"], copied, sources, named))
        entry = {"clone_from": f"{name_in(original)}/{label}", "state": state, "mounts": named}
        return self._converge(at, entry, kill, must_succeed=mounts == "dropped" and self._is_free(at))

    def _entry_mounts(self, at, sources, how):
        """The entry leaves the mounts "unnamed", names their "old" sources or "new" sources, or has them "dropped"."""
        if how == "new":
            return self._new_mounts(at, dict.fromkeys(sources, 0))
        if how == "old":
            shared = {each for each, source in sources.items() if self.users(at, source) - {at}}
            return {f"/{each}": {"source": sources[each], "create": True} for each in sources if each not in shared}
        return {f"/{each}": None for each in sources if how == "dropped"}

    def _restored(self, at, rootfs, mounts, sources, named):
        """The data that a container from this copy may run on. A source that has files may keep them."""
        sets = [outside(rootfs, *sources)]
        for directory, old_source in sources.items():
            entry = named.get(f"/{directory}", {"source": old_source})
            if entry is None:
                options = [within(rootfs, directory)]
            else:
                options = [each for each in (within(mounts, directory), self.source(at, entry["source"])) if each]
                options += [set()] if directory == "cache" else []
                options = [] if self.users(at, entry["source"]) - {at} else options
            sets = [markers | option for markers in sets for option in options]
        return sets

    def _expect_copy(self, at, may_see):
        if at not in self.found:
            self.containers[at] = Container(next(self.numbers), may_see)
        elif not self.containers[at].in_order:
            self.containers[at].may_see += may_see

    @staticmethod
    def _needs_nothing(backup, how):
        return (
            how == "dropped"
            or not backup.sources
            or (how == "new" and directories_of(backup.mounts) == set(backup.sources))
        )

    def _inherit(self, at, backup):
        """Under its old name, a restored container is the container that was backed up."""
        if backup.name == name_in(at):
            self.containers[at].identity = backup.identity
            self.containers[at].owns |= {each for each in self.backups.values() if each.identity == backup.identity}

    def _check_kept_files_are_named(self, at, before, saved, result):
        """`before` has the host's sources as they were, and `saved` the markers of the backup's mounts."""
        if succeeded(result) and {"created", "restored"} & set(result["containers"][0]["actions"]):
            for directory, source in self.found[at]["mounts"].items():
                if before.get(source) and within(saved, directory) not in (set(), set(before[source])):
                    assert source in said(result), f"{source} keeps other files than the backup has, with no word"
