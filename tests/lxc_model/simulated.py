"""A host in memory, on which the real planner's steps are carried out."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count

from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.usage import SAME, Layers, Use
from ansible_collections.berth.containers.plugins.module_utils._lxc import model, plan_facts, steps
from ansible_collections.berth.containers.plugins.module_utils._lxc.batch import report
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Instance
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.facts import may_delete
from ansible_collections.berth.containers.plugins.module_utils._lxc.outcome import Outcome
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.task import (
    leave_dependants,
    leave_if_failed,
    plan_task,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import CONFIGURING, CREATING, READY, Record
from support.lxc_plans import facts_of, location, place, wanted_of


class Killed(BaseException):
    pass


@dataclass(eq=False)
class Folder:
    name: str
    config: LxcConfig
    record: Record
    markers: set = field(default_factory=set)
    bound: bool = False

    def place(self, below=""):
        return place(f"/lxc/{self.name}{below}")


@dataclass
class Running:
    rootfs: Folder
    config: LxcConfig
    frozen: bool = False


class SimulatedHost:
    def reset(self):
        self.folders, self.links, self.running, self.archives = {}, {}, {}, {}
        self._numbers = count()

    def folder(self, name):
        return self.folders.get(self.links.get(name, name))

    def rootfs(self, folder):
        return self.folder(folder.config.get("lxc.rootfs.path").split("/")[2]) or folder

    def look(self):
        names = {}
        for name in (name for name in (*self.folders, *self.links) if self.folder(name)):
            folder, run = self.folder(name), self.running.get(name)
            whole, rootfs = folder.record.phase == READY, self.rootfs(folder)
            rootfs.markers |= {next(self._numbers)} if whole else set()
            mounts = map(str.split, (run or folder).config.values("lxc.mount.entry"))
            names[name] = {
                "markers": rootfs.markers,
                "state": "stopped" if not run else "frozen" if run.frozen else "running",
                "rootfs": id(rootfs),
                "mounts": {f"/{row[1]}": row[0] for row in mounts},
                "whole": whole,
            }
        pinned = [run.rootfs for name, run in self.running.items() if not self.folder(name)]
        pinned += [folder for folder in self.folders.values() if folder.bound]
        archives = {name: markers for name, (_rootfs, markers) in self.archives.items()}
        whole = (folder.markers for folder in self.folders.values() if folder.record.phase != CREATING)
        return deepcopy(
            {
                "names": names,
                "roots": [id(run.rootfs) for run in self.running.values()],
                "frozen": [id(run.rootfs) for run in self.running.values() if run.frozen],
                "pinned": set().union(*(folder.markers for folder in pinned)),
                "archives": archives,
                "markers": set().union(*archives.values(), *whole),
            }
        )

    def interfere(self, kind, name, other):
        folder = self.folders.get(name)
        free = other not in (*self.folders, *self.links, *self.running)
        if kind == "kill":
            self.running.pop(name, None)
        elif folder is None or folder.record.phase != READY:
            return
        elif kind in ("bind", "unbind"):
            folder.bound = kind == "bind"
        elif kind == "edit":
            folder.config = LxcConfig.parse(f"# mine\r\n{folder.config.text}lxc.tty.max=0")
        elif kind == "symlink" and free:
            self.links[other] = name
        elif free and not (kind == "mv" and self._is_named(folder)):
            text = folder.config.text if "unedited" in kind else folder.config.text.replace(f"/{name}/", f"/{other}/")
            copy = self.folders.pop(name) if kind == "mv" else replace(folder, markers={*folder.markers}, bound=False)
            copy.name, copy.config = other, LxcConfig.parse(text)
            self.folders[other] = copy

    def _is_named(self, folder):
        others = (each for each in self.folders.values() if each is not folder)
        return folder.name in self.links.values() or any(self.rootfs(each) is folder for each in others)

    def actual(self, name):
        folder, run = self.folder(name), self.running.get(name)
        actual = model.Actual(location(name))
        if folder:
            rootfs = self.rootfs(folder)
            others = [other for other, each in self.running.items() if each.rootfs is rootfs and not run]
            conflicts = [
                model.Conflict(each, location(each), SAME, self.folder(each) in (None, folder)) for each in others
            ]
            layers = Layers() if run else Layers(frozenset([id(rootfs)]))
            fields = {"config": folder.config, "record": folder.record, "layers": layers, "conflicts": tuple(conflicts)}
            actual = replace(actual, state="stopped", files=frozenset({"config"}), **fields)
        if run:
            state, instance = "frozen" if run.frozen else "running", Instance(location(name), 1, 2, str(id(run)))
            due = actual.record.stale_instance == instance.identity
            actual = replace(actual, state=state, instance=instance, started_with=run.config if due else None)
        return actual

    def observe(self, wanted):
        actual, folder = self.actual(wanted.name), self.folder(wanted.name)
        parts = {"archived": self.archives.get(wanted.name, [None])[0] if wanted.archive else None}
        links = [(link, target, below) for link, target in self.links.items() for below in ("", "/rootfs")]
        parts["places"] = [place(f"/lxc/{link}{below}", f"/lxc/{target}{below}") for link, target, below in links]
        if wanted.state != "absent" and (actual.state == "absent" or actual.record.phase == CREATING):
            source = wanted.source.clone_from
            parts.update(templates=("tiny",), original=self.actual(source) if source else None)
        if may_delete(wanted, actual) and folder:
            others = (name for name in (*self.folders, *self.links) if name != wanted.name and self.folder(name))
            users = [name for name in others if folder in (self.folder(name), self.rootfs(self.folder(name)))]
            live = [name for name, run in self.running.items() if run.rootfs is folder and name != wanted.name]
            use = Use(1, folder.place("/rootfs"), "uses it")
            parts["users"] = tuple(plan_facts.User(location(name), use.place, is_storage=True) for name in users)
            parts["live_users"] = tuple(plan_facts.LiveUser(name, location(name), use) for name in live)
            parts["live_users"] += (plan_facts.LiveUser("the host", None, use),) if folder.bound else ()
        facts = facts_of(wanted, actual, **parts)
        return actual, replace(facts, clone=self.observe(wanted.clone)) if wanted.clone else facts

    def run(self, entries, check, kill_at):
        self._steps_left, self._resumes = kill_at or -1, {}
        try:
            observed = [(wanted, *self.observe(wanted)) for wanted in wanted_of(*entries)]
            outcomes = {wanted.location.key: Outcome(wanted, actual) for wanted, actual, _facts in observed}
            order = plan_task([*outcomes.values()], {wanted.location.key: facts for wanted, _actual, facts in observed})
        except BerthError as error:
            return {"failed": True, "changed": False, "msg": str(error)}
        leave_dependants([*outcomes.values()], order)
        try:
            for key in sorted(outcomes, key=lambda key: sum(order.waits_for(key, other) for other in outcomes)):
                outcome = outcomes[key]
                outcome.copies = [outcomes[copy.location.key] for copy in order.copies[key]]
                if check:
                    outcome.actions = outcome.plan.actions
                elif outcome.plan.steps and not leave_if_failed(outcome, map(outcomes.get, order.relies_on[key])):
                    self._converge(outcome)
        except Killed:
            for name in self._resumes:
                self._start(name)
            return None
        return report([*outcomes.values()], lambda _outcome: ())

    def _converge(self, outcome, *, only_create=False):
        def plan():
            copies = [copy.wanted for copy in outcome.copies]
            outcome.plan = plan_container(outcome.wanted, *self.observe(outcome.wanted), copies=copies)
            return outcome.plan.steps

        try:
            left = plan()
            if outcome.plan.has(steps.Create):
                for step in (step for step in left if isinstance(step, (steps.Discard, steps.Create))):
                    self._take(step, outcome)
                left = plan()
            for step in () if only_create else left:
                self._take(step, outcome)
        except BerthError as error:
            outcome.fail(error)
        folder = self.folder(outcome.wanted.name)
        if folder and not (only_create or outcome.failure):
            folder.record = replace(folder.record, phase=READY)

    def _take(self, step, outcome):
        name = outcome.wanted.name
        folder = self.folder(name)
        self._may_be_killed()
        if isinstance(step, steps.Create):
            config = step.base.assign("lxc.rootfs.path", [f"dir:/lxc/{name}/rootfs"])
            source = self.folder(step.source.clone_from)
            self.links.pop(name, None)
            folder = self.folders[name] = Folder(name, config, step.record)
            self._may_be_killed()
            folder.markers = set(self.rootfs(source).markers) if source else set()
            folder.record = replace(step.record, phase=CONFIGURING)
        elif isinstance(step, steps.Destroy):
            self._resumes.pop(name, None)
            self.folders.pop(self.links.pop(name, name))
        elif isinstance(step, steps.Configure):
            folder.config, folder.record = step.new.config, step.new.record
        elif isinstance(step, steps.Clone):
            folder.record = replace(folder.record, phase=READY)
            copy = next((each for each in outcome.copies if each.wanted is step.copy), None)
            self._converge(copy or Outcome(step.copy, None), only_create=copy is not None)
        elif isinstance(step, steps.Archive):
            self.archives[name] = folder.config.get("lxc.rootfs.path"), set(self.rootfs(folder).markers)
        elif isinstance(step, (steps.Freeze, steps.Thaw)):
            self.running[name].frozen = isinstance(step, steps.Freeze)
        if isinstance(step, (steps.Stop, steps.Restart)):
            del self.running[name]
            self._resumes.update({name: True} if getattr(step, "resume", True) else {})
        if isinstance(step, (steps.Start, steps.Restart)):
            self._may_be_killed()
            self._start(name)
            self._resumes.pop(name, None)
            folder.record = replace(folder.record.restarted(), phase=READY)
        outcome.actions += filter(None, [step.action])

    def _start(self, name):
        self.running[name] = Running(self.rootfs(self.folder(name)), self.folder(name).config)

    def _may_be_killed(self):
        self._steps_left -= 1
        if self._steps_left == 0:
            raise Killed
