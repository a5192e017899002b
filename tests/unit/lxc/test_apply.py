"""The runner, from a plan down to the commands, with LXC and the work inside the container stood in for."""

import os
import shutil
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host import guard
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc import steps
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply import container, downtime, handlers, undo
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply.context import Context
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply.runner import Job
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.model import Actual
from ansible_collections.berth.containers.plugins.module_utils._lxc.outcome import Outcome
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan_facts import ClaimFacts
from support.lxc_plans import facts_of, frozen, location, running, stopped, wanted_of

HOST = SimpleNamespace(predicting=False, has_systemd=False)
WORK = {steps.Configure: "configure", steps.Archive: "archive", steps.Clone: "clone", steps.Destroy: "destroy"}


class Lxc:
    """One container, and the commands that it gets. `failing` has the commands that fail, each once."""

    def __init__(self, monkeypatch, actual, failing=(), *, must_kill=False):
        self.actual, self.state, self.failing, self.must_kill = actual, actual.state, list(failing), must_kill
        self.commands, self.guardians, self.guarded_at_failure = [], [], None
        monkeypatch.setattr(downtime.lifecycle, "start", lambda *_, **__: self.do("start", "running"))
        monkeypatch.setattr(downtime.lifecycle, "stop", lambda *_, **__: self.do("stop", "stopped") or must_kill)
        monkeypatch.setattr(downtime, "on_death", self.guardian)
        monkeypatch.setattr(downtime, "observe_one", lambda *_: replace(actual, state=self.state))
        for module in (downtime, handlers):
            monkeypatch.setattr(module, "lxc", self.tool)
        for module in (container, handlers, undo):
            monkeypatch.setattr(module, "find_instance", lambda _location: None if self.state == "stopped" else 1)
        monkeypatch.setattr(handlers, "sole_use", lambda *_: nullcontext())
        monkeypatch.setattr(handlers, "run_for_result", lambda *_, **__: self.do("command"))
        monkeypatch.setattr(handlers.ReadinessWait, "until_ready", lambda *_: self.do("wait"))
        monkeypatch.setattr(undo, "_write_settings", lambda *_: self.do("old-config"))
        monkeypatch.setattr(undo, "claim_facts", lambda _host: ClaimFacts(()))
        monkeypatch.setattr(guard, "check", lambda _scope: self.do("guard"))
        for kind, name in WORK.items():
            stand_in = container.HANDLERS[kind]._replace(run=lambda *_, name=name: self.do(name))
            monkeypatch.setitem(container.HANDLERS, kind, stand_in)

    def do(self, command, state=None):
        if command in self.failing:
            self.failing.remove(command)
            self.commands.append(f"{command}!")
            self.guarded_at_failure = (
                list(self.guardians) if self.guarded_at_failure is None else self.guarded_at_failure
            )
            raise BerthError(f"{command} failed")
        self.commands.append(command)
        self.state = state or self.state

    def tool(self, name, _location):
        self.do(name[4:], "frozen" if name == "lxc-freeze" else "running")

    @contextmanager
    def guardian(self, script, keep_open):
        self.guardians.append(script)
        yield
        self.guardians.remove(script)

    def run(self, task):
        (wanted,) = wanted_of(task)
        outcome = Outcome(wanted, self.actual, plan_container(wanted, self.actual, facts_of(wanted, self.actual)))
        try:
            container.execute(Context(outcome, HOST, -1, container.HANDLERS), plan_again=False)
        except BerthError as error:
            outcome.fail(error)
        assert self.guardians == []
        return outcome


CHANGE = {"container_config": {"lxc.tty.max": "2"}}
WAITS = {**CHANGE, "wait_for": {"port": 80}}
REMOVAL = {"state": "absent", "archive": True, "archive_path": "/srv"}
CLONE = {"state": "present", "clone_name": "b"}
# The task, the container, and the commands; one that fails ends in "!".
ROWS = {
    "a restart": (CHANGE, running(), "configure stop start"),
    "new settings that do not start": (CHANGE, running(), "configure stop start! stop old-config start"),
    "new settings that fail the wait": (WAITS, running(), "configure stop start wait! stop old-config start"),
    "a frozen container is rolled back frozen": (
        {**CHANGE, "state": "frozen"},
        frozen(),
        "configure stop start! stop old-config start freeze",
    ),
    "a stopped container is rolled back stopped": (CHANGE, stopped(), "configure start! stop old-config"),
    "a command's failure is not that of the settings": (
        {**CHANGE, "container_command": "false"},
        running(),
        "configure stop start command!",
    ),
    "a failed start with the old settings is not tried again": ({"state": "restarted"}, running(), "stop start!"),
    "a failed command leaves the wanted state": (
        {"state": "stopped", "container_command": "false"},
        stopped(),
        "start command! stop",
    ),
    "a removal": (REMOVAL, running(), "stop archive guard destroy"),
    "a removal whose archive fails": (REMOVAL, running(), "stop archive! start"),
    "the same, frozen": (REMOVAL, frozen(), "stop archive! start freeze"),
    "a removal that the guard refuses": (REMOVAL, running(), "stop archive guard! start"),
    "a failed clone": (CLONE, running(), "stop clone! start"),
    "a failed clone of a frozen container": (CLONE, frozen(), "stop clone! start freeze"),
    "a failed clone, and a failed start": (CLONE, running(), "stop clone! start!"),
    "a failed clone of a container that is to stop": ({**CLONE, "state": "stopped"}, running(), "stop clone!"),
}


@pytest.mark.parametrize(("task", "actual", "commands"), ROWS.values(), ids=ROWS)
def test_commands(monkeypatch, task, actual, commands):
    failing = [command[:-1] for command in commands.split() if command.endswith("!")]
    lxc = Lxc(monkeypatch, actual, failing)
    outcome = lxc.run(task)
    assert " ".join(lxc.commands) == commands
    assert [outcome.failure.count(f"{command} failed") for command in failing] == [1] * len(failing)
    assert bool(outcome.failure) == bool(failing)


@pytest.mark.parametrize(("actual", "last_tool"), [(running(), "lxc-start"), (frozen(), "lxc-freeze")])
def test_a_guardian_stands_by_during_the_work(monkeypatch, actual, last_tool):
    lxc = Lxc(monkeypatch, actual, ["archive"])
    lxc.run(REMOVAL)
    assert [script.splitlines()[-1].split()[0] for script in lxc.guarded_at_failure] == [last_tool]


@pytest.mark.parametrize(("task", "failing", "stops"), [(CHANGE, [], 1), (WAITS, ["wait"], 2), (REMOVAL, [], 1)])
def test_every_stop_that_had_to_kill_warns(monkeypatch, task, failing, stops):
    outcome = Lxc(monkeypatch, running(), failing, must_kill=True).run(task)
    assert outcome.warnings == ["the container did not shut down within 60 s and was killed"] * stops


def test_check_mode_records_the_steps_and_runs_none():
    outcome = Outcome(wanted_of({})[0], running())
    Job(outcome, SimpleNamespace(predicting=True), -1, {}).run([steps.Stop(1), steps.Freeze()])
    assert outcome.actions == ["stopped", "frozen"]


def test_the_guardian_of_a_container_with_a_unit_starts_the_unit():
    script = downtime.resume_script(location(), "running", unit="a.service", stop_timeout=5)
    assert (script.splitlines()[-1].endswith("start a.service"), "lxc-start" in script) == (True, False)


@pytest.mark.parametrize("kind", [steps.Destroy, steps.Discard])
def test_a_destructive_step_passes_the_guard_first(kind, tmp_path):
    taken = []
    (tmp_path / "a").mkdir()
    step = kind(guard.Scope((guard.locate(str(tmp_path / "a"), []),)))
    stand_in = {kind: container.Handler(lambda step, _job: taken.append(step))}
    job = Job(Outcome(wanted_of({})[0], stopped()), HOST, -1, stand_in)
    job.run([step])
    (tmp_path / "a").rename(tmp_path / "old")
    (tmp_path / "a").mkdir()
    with pytest.raises(BerthError, match="was replaced"):
        job.run([step])
    assert taken == [step]


def test_a_directory_that_lxc_deletes_while_the_record_is_written_is_no_failure(tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/config").touch()
    context = Context(Outcome(wanted_of({})[0], Actual(Location("a", str(tmp_path)))), HOST, -1, {})
    context.update_record(bootstrap_due=False)
    assert os.listdir(tmp_path / "a") == ["config"]
    monkeypatch.setattr(os, "fsync", lambda _fd: shutil.rmtree(tmp_path / "a"))
    context.update_record(bootstrap_due=True)
    assert os.listdir(tmp_path) == []
