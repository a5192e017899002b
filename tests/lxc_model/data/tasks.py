"""The steps that create, change and remove containers, and what the steps of all tasks share.

Each step says what it asks to delete, and which data the container may have afterwards. `kill` is the number of
programs after which the module is killed.
"""

from .layout import MOUNTS, SOURCES, host_in, markers_of, name_in, with_directory
from .site import Container, Site

FINAL = {"started": "running", "restarted": "running", "stopped": "stopped", "frozen": "frozen"}


def succeeded(result):
    return bool(result) and not result.get("failed")


def said(result):
    return " ".join([*result.get("warnings", ()), result.get("msg", "")])


def unless_refused(result, doomed):
    return () if result and result.get("failed") else doomed


def prediction(result):
    entries = result.get("containers", result.get("backups", ())) if result["changed"] else ()
    return bool(result.get("failed")), result["changed"], [(e.get("actions"), e.get("pruned")) for e in entries]


def old_states(found):
    return [copy for label, copy in found["snapshots"].items() if label.startswith("before-restore")]


class Tasks(Site):
    def create(self, at, mounts=None, state="started", kill=None):
        """`mounts` gives each directory the number of a place in SOURCES."""
        if at not in self.containers:
            self.containers[at] = Container(next(self.numbers), [set()])
        elif mounts and self.containers[at].in_order:
            state = "restarted"  # it may have run since its creation was killed; new mounts get its files at a start
        entry = {"template": "tiny", "state": state, "mounts": self._new_mounts(at, mounts or {})}
        entry["network"] = {"eth0": {"type": "empty"}}  # the hosts have no bridge
        return self._converge(at, entry, kill, must_succeed=self._is_free(at))

    def set_state(self, at, state, kill=None):
        return self._converge(at, {"state": state}, kill, must_succeed=self.is_healthy(at))

    def add_mount(self, at, directory, place=0, create=True, kill=None):
        """The container has files in that directory of its rootfs, and must go on seeing them."""
        mounts = self._new_mounts(at, {directory: place}, create=create)
        source = mounts[f"/{directory}"]["source"]
        if not create and not self.has_source(at, source):
            self.host_of(at).create_directory(source)
        must_succeed = create and self.is_healthy(at)
        self.containers[at].in_order = False  # after a kill, a stopped container may still be due to get the files
        return self._converge(at, {"state": "restarted", "mounts": mounts}, kill, must_succeed=must_succeed)

    def drop_mount(self, at, directory):
        found = self.found[at]
        self.containers[at].may_see.append(with_directory(found["sees"], directory, found["rootfs"]))
        entry = {"state": "restarted", "mounts": {f"/{directory}": None}}
        return self._converge(at, entry, None, must_succeed=self.is_healthy(at))

    def rename(self, at, to, kill=None):
        if at in self.containers:
            self.containers[to] = self.containers[at]
        return self._converge(to, {"renamed_from": name_in(at), "state": "present"}, kill, also=[at])

    def remove(self, at, kill=None):
        """The files of mounts and of disks are not the container's to delete."""
        found = self.found.get(at)
        doomed = {*found["rootfs"], *markers_of(old_states(found))} if found else set()
        if found:
            self.containers[at].in_order = False
        on_disks = self.views[host_in(at)]["on_disks"]
        return self._converge(at, {"state": "absent"}, kill, doomed=doomed - set(on_disks))

    def _run(self, at, module, options, kill, *, must_succeed=False, predictable=True):
        options = {"containers": [name_in(at)], **options}
        predicted = self.call(at, module, options, check=True) if predictable and not kill else None
        result = self.call(at, module, options, kill=kill)
        assert not (must_succeed and result and result.get("failed")), f"refused for no reason: {result}"
        if predicted and "a real run would refuse" not in said(predicted):
            assert prediction(predicted) == prediction(result), f"check mode gave {predicted}, and the run {result}"
        return result

    def _converge(self, at, entry, kill, *, also=(), doomed=(), **expected):
        options = {"containers": [{"name": name_in(at), "stop_timeout": 0, **entry}]}
        before, state = [self.found[each]["state"] for each in (at, *also) if each in self.found], entry["state"]
        result = self._run(at, "lxc_container_ext", options, kill, **expected)
        self.check(at, *also, doomed=unless_refused(result, doomed), restated=True)
        after = [self.found[each]["state"] for each in (at, *also) if each in self.found]
        assert "frozen" not in after or "frozen" in (*before, state), f"{at} stays frozen"
        if before and "stopped" not in before and state not in ("stopped", "absent"):
            assert "stopped" not in after, f"{at} was left stopped"
        if succeeded(result) and state == "absent":
            assert not after, f"{at} is still there"
        elif succeeded(result):
            assert self.found[at]["state"] == FINAL.get(state, self.found[at]["state"]), f"{at} is {after}"
        if succeeded(result) and state != "restarted":
            again = self.call(at, "lxc_container_ext", options)
            assert not again["changed"], f"a rerun gave {again}"
        return result

    def _is_free(self, at):
        """Whether nothing keeps a new container from getting this name."""
        return at not in {*self.found, *self.departed} and self.has_all_disks(at) and not self.disks_of(at)

    def _new_mounts(self, at, places, *, create=True):
        name = at.replace("/", "-")
        return {
            f"/{each}": {"source": f"{SOURCES[place]}/{name}-{each}-{self.task}", "create": create, **MOUNTS[each]}
            for each, place in places.items()
        }
