"""Random tasks, interference and kills, and what must hold after each.

A world has three methods. `run(entries, check, kill_at)` gives the module's result, or None if the run was killed.
`interfere(kind, name, other)` does something behind the module's back, if it can be done. `look()` gives:

    names     for each folder with a config: `markers` in its rootfs, `state` under that name, `rootfs` (any token
              that is the same under every name), `mounts` (where, and from which folder), `whole`
    roots     the rootfs of each running container, and `frozen`, those that are frozen
    pinned    the markers of a rootfs that a mount of the host shows, or that runs under a name that is gone
    archives  for each name, the markers in its tarball
    markers   every marker that exists anywhere

Before it looks, it writes a new marker into each whole rootfs.
"""

from hypothesis import HealthCheck, Phase, settings
from hypothesis import seed as seeded
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

NAMES = ("a", "b", "c")
DATA = "/srv/test"
INTERFERENCE = ("mv", "cp", "cp unedited", "symlink", "bind", "unbind", "kill", "edit")
FINAL = {"started": "running", "restarted": "running", "stopped": "stopped", "frozen": "frozen"}
ARCHIVE = {"archive": True, "archive_path": f"{DATA}/backups", "archive_compression": "none"}

names = st.sampled_from(NAMES)
orders = st.permutations(NAMES)
states = st.sampled_from(["started", "started", "stopped", "absent", "restarted", "present", "frozen"])


def raw_mount(target):
    return {"container_config": {"lxc.mount.entry": f"{DATA}/two {target} none bind,create=dir 0 0"}}


def options_for(other):
    mount = {"mounts": {"/data": {"source": f"{DATA}/one"}}}
    choices = [{}, {"clone_from": other}, {"clone_name": other}, ARCHIVE, mount, {"mounts": {"/data": None}}]
    return st.sampled_from([*choices, raw_mount("data"), {**mount, **raw_mount("data")}, {**mount, **raw_mount("raw")}])


@st.composite
def tasks(draw):
    first, second, third = draw(orders)
    entries = [{"name": first, "state": draw(states), **draw(options_for(second))}]
    shape = draw(st.sampled_from(["one", "one", "two", "rename"]))
    if shape == "two":
        entries.append({"name": third, "state": draw(states), **draw(options_for(first))})
    if shape == "rename":
        entries = draw(st.permutations([{"name": first, "state": "absent"}, {"name": second, "clone_from": first}]))
    return [{"state": "started", **({} if "clone_from" in each else {"template": "tiny"}), **each} for each in entries]


def may_go(entries, view):
    """The markers that the task asks to delete."""
    doomed = set()
    for entry in entries:
        name, found = entry["name"], view["names"].get(entry["name"])
        if entry.get("archive"):
            doomed |= set(view["archives"].get(name, ()))
        copies = [each["name"] for each in entries if each.get("clone_from") == name and each["state"] != "absent"]
        copies += [entry["clone_name"]] if "clone_name" in entry else []
        saved = entry.get("archive") or copies
        if entry["state"] == "absent" and found and not saved:
            doomed |= set(found["markers"]) - set(view["pinned"])
    return doomed


def outcome(result):
    return bool(result.get("failed")), [(each["actions"], "failed" in each) for each in result.get("containers", ())]


class Host(RuleBasedStateMachine):
    def __init__(self, world, counts):
        super().__init__()
        self.world, self.counts = world, counts
        world.reset()
        self.view = world.look()

    @initialize(state=st.sampled_from(["started", "stopped"]))
    def populate(self, state):
        self.task(
            [{"name": "a", "template": "tiny", "state": "started"}, {"name": "b", "template": "tiny", "state": state}]
        )

    @rule(entries=tasks())
    def task(self, entries):
        before, predicted = self.view, self.world.run(entries, True, None)
        result = self.world.run(entries, False, None)
        self.check(entries, "refused tasks" if result.get("failed") else "tasks")
        assert outcome(predicted) == outcome(result), f"check mode predicted {predicted}, and the run gave {result}"
        for entry, returned in zip(entries, result.get("containers", ())):
            if "failed" not in returned:
                self.check_got(entry, before)
        if not result.get("failed") and not any(e["state"] == "restarted" or e.get("archive") for e in entries):
            again = self.world.run(entries, False, None)
            assert not again["changed"], f"a rerun gave {again}"

    @rule(entries=tasks(), moment=st.integers(1, 12))
    def killed_task(self, entries, moment):
        killed = self.world.run(entries, False, moment) is None
        self.check(entries, "killed tasks" if killed else "tasks")

    @rule(kind=st.sampled_from(INTERFERENCE), order=orders)
    def interference(self, kind, order):
        self.world.interfere(kind, *order[:2])
        self.check([], "interferences")

    def check(self, entries, kind, doomed=()):
        before, now = self.view, self.world.look()
        self.view = now
        self.counts[kind] += 1
        lost = set(before["markers"]) - may_go(entries, before) - set(doomed) - set(now["markers"])
        assert not lost, f"the markers {lost} were lost"
        assert len(now["roots"]) == len(set(now["roots"])), "a rootfs runs twice"
        asked = {
            now["names"][e["name"]]["rootfs"] for e in entries if e["state"] == "frozen" and e["name"] in now["names"]
        }
        assert set(now["frozen"]) <= set(before["frozen"]) | asked, "a container stays frozen"
        for name in (entry["name"] for entry in entries if entry["state"] not in ("stopped", "absent")):
            if before["names"].get(name, {}).get("state", "stopped") != "stopped":
                assert now["names"][name]["state"] != "stopped", f"{name} was left stopped"

    def check_got(self, entry, before):
        name, found = entry["name"], self.view["names"].get(entry["name"])
        if entry.get("archive") and name in before["names"] and before["names"][name]["whole"]:
            assert set(before["names"][name]["markers"]) <= set(self.view["archives"][name]), "the archive lacks files"
        if entry["state"] == "absent":
            assert found is None, f"{name} is still there"
            return
        assert found["state"] == FINAL.get(entry["state"], found["state"]), f"{name} is {found['state']}"
        assert entry.get("clone_name", name) in self.view["names"], "the clone is missing"
        wanted = [(target, mount and mount["source"]) for target, mount in entry.get("mounts", {}).items()]
        lines = (line.split() for line in entry.get("container_config", {}).values())
        for target, source in (*wanted, *((f"/{line[1]}", line[0]) for line in lines)):
            assert found["mounts"].get(target) == source, f"{name} has the mounts {found['mounts']}"


def explore(world, counts, *, runs, steps, seed=0, machine=Host):
    """Raises for the first run that breaks a rule, without shrinking it. `counts` is a Counter of the steps taken."""
    options = settings(
        max_examples=runs,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seeded(seed)(lambda: machine(world, counts)), settings=options, _min_steps=steps)
