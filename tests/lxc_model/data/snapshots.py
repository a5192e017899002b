"""The steps that take, remove and restore snapshots."""

from .layout import markers_of, outside, with_directory, within
from .site import check_copy
from .tasks import Tasks, old_states, said, succeeded, unless_refused


class Snapshots(Tasks):
    def take_snapshot(self, at, label, replace=None, kill=None):
        found = self.found[at]
        old = found["snapshots"].get(label)
        options = {"name": label, "replace": replace}
        result = self._run(at, "lxc_snapshot", options, kill, must_succeed=self.is_healthy(at))
        self.check(at, doomed=unless_refused(result, markers_of([old] if old and replace else [])))
        now = self.found[at]["snapshots"]
        assert all(now.get(each) == copy for each, copy in found["snapshots"].items() if each != label or not replace)
        if succeeded(result) and old and not replace:
            assert label in said(result), "an old snapshot was taken for a fresh one"
        elif succeeded(result):
            check_copy("snapshot", now[label], found, holds=["db"], named=result["containers"][0]["mounts_left_out"])
        elif now.get(label, old) != old:
            check_copy("snapshot", now[label], found, holds=["db"], named=None)
        return result

    def remove_snapshots(self, at, kill=None):
        doomed = markers_of(self.found[at]["snapshots"].values())
        result = self._run(at, "lxc_snapshot", {"name": "*", "state": "absent"}, kill, must_succeed=self.is_healthy(at))
        self.check(at, doomed=unless_refused(result, doomed))
        assert not (succeeded(result) and self.found[at]["snapshots"])
        return result

    def restore_snapshot(self, at, label, kill=None):
        """The label "before" takes the last restore back."""
        found, container = self.found[at], self.containers[at]
        if label == "before":
            label = max((each for each in found["snapshots"] if each.startswith(label)), default=label)
        old = container.may_see[0] if container.may_see else set()
        snapshot, today = found["snapshots"].get(label), [each for each in found["mounts"] if each != "db"]
        if snapshot:
            today += ["db"] if "db" in found["mounts"] and not snapshot["mounts"] else []
            wanted = outside(snapshot["rootfs"], *found["mounts"]) | within(old, *today)
            wanted |= set(snapshot["mounts"] if "db" in found["mounts"] else ())
            has_disk = any(point.endswith("/rootfs/disk") for point in self.disks_of(at))
            allowed = [wanted, *([with_directory(wanted, "disk", old)] if has_disk else [])]
            container.may_see += allowed
        # An interrupted restore has left a mix, and has saved the state before it.
        doomed = markers_of(old_states(found)) | set(found["rootfs"] + found["sees"] if found["held"] else ())
        options = {"name": label, "state": "restored", "stop_timeout": 0}
        result = self._run(at, "lxc_snapshot", options, kill, must_succeed=bool(snapshot) and self.is_healthy(at))
        self.check(at, doomed=doomed - old)
        if succeeded(result):
            sees = set(self.found[at]["sees"])
            assert sees in allowed, f"{at} is not as in the snapshot"
            kept = [*today, *([] if sees == wanted else ["disk"])]
            assert all(f"/{each}" in said(result) for each in kept), f"{kept} keep today's files, with no word"
            saved = self.found[at]["snapshots"][result["containers"][0]["old_state"]]
            assert outside(old, *today) <= markers_of([saved]), "the restore cannot be taken back"
        return result
