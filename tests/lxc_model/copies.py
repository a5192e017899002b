"""The model test with snapshots, backups, restores and renames as well.

The world also has `call(module, options, check, kill_at)`, and `look()` also gives:

    names     `snapshots`: the markers in each, by its name; `held`: a restore was cut short
    fresh     the markers that it has just written
    backups   the markers in each, by its path
"""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from .machine import DATA, NAMES, Host, names, orders, outcome

DEST = f"{DATA}/nightly"
labels = st.sampled_from(["s1", "s2"])
picks = st.integers(0, 11)
states = st.sampled_from(["started", "stopped", "present"])


def moments(last):
    """No kill, or one after so many programs."""
    return st.one_of(st.none(), st.sampled_from(range(1, last + 1)))


def pick(choices, number):
    return choices[number % len(choices)]


class HostWithCopies(Host):
    """No rule has a precondition: Hypothesis gives up if a draw depends on where in its work a kill has struck."""

    @initialize(state=st.sampled_from(["started", "stopped"]))
    def populate(self, state):
        super().populate(state)
        self.take_snapshot("a", "s1", None)
        self.back_up("a", 2, None)

    def snapshots(self):
        return [(name, label) for name, found in sorted(self.view["names"].items()) for label in found["snapshots"]]

    def a_free_name(self, order):
        return next((name for name in order if name not in self.view["names"]), order[0])

    @rule(name=names, label=labels, moment=moments(28))
    def take_snapshot(self, name, label, moment):
        before = self.view["names"].get(name)
        done = self.call("lxc_snapshot", name, {"name": label}, moment, kind="snapshots")
        taken = self.view["names"][name]["snapshots"].get(label) if before else None
        assert taken is not None or not done, "the snapshot is missing"
        if taken is not None and label not in before["snapshots"]:
            assert set(taken) == set(before["markers"]), "the snapshot has other files than the container had"

    @rule(number=picks, moment=moments(3))
    def remove_snapshots(self, number, moment):
        if not self.snapshots():
            self.take_snapshot(pick(NAMES, number), "s1", moment)
            return
        name, _label = pick(self.snapshots(), number)
        doomed = {marker for markers in self.view["names"][name]["snapshots"].values() for marker in markers}
        options = {"name": "*", "state": "absent"}
        if self.call("lxc_snapshot", name, options, moment, kind="removed snapshots", doomed=doomed):
            assert not self.view["names"][name]["snapshots"]

    @rule(number=picks, moment=moments(48))
    def restore_snapshot(self, number, moment):
        if not self.snapshots():
            self.take_snapshot(pick(NAMES, number), "s1", None)
            return
        name, label = pick(self.snapshots(), number)
        before = self.view["names"][name]
        saved = set(before["snapshots"][label])
        old_states = (markers for each, markers in before["snapshots"].items() if each.startswith("before-restore"))
        doomed = set(before["markers"] if before["held"] else ()).union(*old_states)
        options = {"name": label, "state": "restored", "stop_timeout": 0}
        done = self.call("lxc_snapshot", name, options, moment, kind="restored snapshots", doomed=doomed)
        now = self.view["names"][name]
        assert before["held"] or set(before["markers"]) <= set(self.view["markers"]), "its old state is gone"
        has = set(now["markers"]) - set(self.view["fresh"])
        if now["held"]:
            assert now["state"] == "stopped", "it runs on half a restore"
        else:
            assert has == saved or (not done and has == set(before["markers"])), "it is neither old nor restored"

    @rule(name=names, keep=st.integers(1, 2), moment=moments(36))
    def back_up(self, name, keep, moment):
        """The data model judges retention exactly. Here a backup may go if enough with the same ancestry stay."""
        before = self.view
        files = set(before["names"].get(name, {}).get("markers", ()))
        related = {path for path, markers in before["backups"].items() if files & set(markers)}
        doomed = {marker for path in related for marker in before["backups"][path]} - files
        done = self.call("lxc_backup", name, {"dest": DEST, "keep_last": keep}, moment, kind="backups", doomed=doomed)
        new = [markers for path, markers in self.view["backups"].items() if path not in before["backups"]]
        pruned = set(before["backups"]) - set(self.view["backups"])
        assert not pruned or (new and pruned <= related and len(related - pruned) + 1 >= keep), f"{pruned} were pruned"
        assert not done or len(new) == 1
        for markers in new:
            assert set(markers) == set(before["names"][name]["markers"]), "the backup has other files"

    @rule(order=orders, number=picks, state=states, moment=moments(14))
    def make_from_a_copy(self, order, number, state, moment):
        before, name = self.view, self.a_free_name(order)
        sources = [({"restore_from": path}, markers) for path, markers in before["backups"].items()]
        for other, label in self.snapshots():
            sources.append(({"clone_from": f"{other}/{label}"}, before["names"][other]["snapshots"][label]))
        source, markers = pick(sources or [({"restore_from": DEST}, ())], number)
        self.converge({"name": name, "state": state, **source}, moment, kind="restores and clones")
        if name not in before["names"] and self.view["names"].get(name, {}).get("whole"):
            assert set(self.view["names"][name]["markers"]) - set(self.view["fresh"]) == set(markers)

    @rule(order=orders, state=states, moment=moments(9))
    def rename(self, order, state, moment):
        before, new = self.view["names"], self.a_free_name(order)
        old = next(name for name in order if name != new)
        self.converge({"name": new, "renamed_from": old, "state": state}, moment, kind="renames")
        if old in before and new not in before:
            (now,) = (self.view["names"][name] for name in (old, new) if name in self.view["names"])
            assert (now["rootfs"], now["snapshots"]) == (before[old]["rootfs"], before[old]["snapshots"])
            assert now["state"] != "stopped" or "stopped" in (state, before[old]["state"]), f"{old} was left stopped"

    def converge(self, entry, moment, *, kind):
        self.counts[f"of the tasks, {kind}"] += 1
        if moment:
            self.killed_task([entry], moment)
        else:
            self.task([entry])

    def call(self, module, name, options, moment, *, kind, doomed=()):
        """Whether it ran to its end and succeeded. Either way the container is in its state, or is held."""
        before, options = self.view, {"containers": [name], **options}
        predicted = None if moment else self.world.call(module, options, True, None)
        result = self.world.call(module, options, False, moment)
        done = bool(result) and not result.get("failed")
        self.check([], kind if done else f"{'refused' if result else 'killed'} {kind}", doomed)
        if predicted:
            assert (outcome(predicted), predicted["changed"]) == (outcome(result), result["changed"]), result
        for other, was in before["names"].items():
            now = self.view["names"][other]
            kept = set(was["snapshots"]) & set(now["snapshots"])
            assert all(now["snapshots"][each] == was["snapshots"][each] for each in kept), "a snapshot has changed"
            assert now["state"] == was["state"] or now["held"] or was["held"], f"{other} is now {now['state']}"
        return done
