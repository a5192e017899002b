"""The general transaction, with stages that only note what happens to them."""

import json

import pytest
from ansible_collections.berth.containers.plugins.module_utils._changes.journal import Journal
from ansible_collections.berth.containers.plugins.module_utils._changes.transaction import Stage, Transaction
from ansible_collections.berth.containers.plugins.module_utils._changes.tree import Edit, Tree
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError

EDITS = [Edit("/etc/new/a.conf", None, "new\n", ())]


class Record(Journal):
    directory = "/state"


class Change:
    def __init__(self, root, failing=()):
        self.root, self.tree, self.failing, self.log = root, Tree(str(root)), failing, []
        self.transaction = Transaction(self.tree, Record.load(self.tree) or Record.begin({}))
        self.stages = [self.transaction.write_stage(EDITS), self.stage("a", "b"), self.stage("b"), self.stage("c")]

    def stage(self, name, *along):
        def step(verb):
            assert name in Record.load(self.tree).restarted
            self.log.append(f"{verb} {name}")
            if self.log[-1] in self.failing:
                raise BerthError(f"cannot {self.log[-1]}")

        return Stage(name, lambda: step("do"), lambda: step("verify"), lambda: step("undo"), along)

    def start(self):
        self.transaction.prepare(EDITS)
        self.transaction.apply(self.stages)


def test_each_stage_is_journalled_before_it_runs_and_verified_before_the_next(tmp_path):
    change = Change(tmp_path)
    change.start()
    change.transaction.commit()
    assert change.log == ["do a", "verify a", "do b", "verify b", "do c", "verify c"]
    assert ((tmp_path / "etc/new/a.conf").read_text(), Record.load(change.tree)) == ("new\n", None)


@pytest.mark.parametrize(("failing", "undone"), [("do a", "ab"), ("verify b", "ab"), ("do c", "abc")])
def test_a_later_run_verifies_and_undoes_what_has_begun(tmp_path, failing, undone):
    with pytest.raises(BerthError, match=failing):
        Change(tmp_path, [failing]).start()
    later = Change(tmp_path)
    later.transaction.verify(later.stages)
    later.transaction.undo(later.stages)
    assert later.log == [f"{verb} {name}" for verb in ("verify", "undo") for name in undone]
    assert ((tmp_path / "etc").exists(), Record.load(later.tree)) == (False, None)


def test_an_undo_that_fails_goes_on_and_keeps_the_journal(tmp_path):
    change = Change(tmp_path, ["undo a"])
    change.start()
    with pytest.raises(BerthError, match="cannot undo a"):
        change.transaction.undo(change.stages)
    assert (change.log[-1], Record.load(change.tree).undoing) == ("undo c", True)


def amend(path, edit):
    data = json.loads(path.read_text())
    edit(data)
    path.write_text(json.dumps(data))


def test_unknown_keys_are_written_back(tmp_path):
    def add_keys(data):
        data["later"] = [1]
        data["files"]["/etc/new/a.conf"]["owner"] = 7

    Change(tmp_path).transaction.prepare(EDITS)
    paths = [tmp_path / "state/journal.json", *tmp_path.glob("state/backups/*/manifest.json")]
    for path in paths:
        amend(path, add_keys)
    Change(tmp_path).start()
    for path in paths:
        data = json.loads(path.read_text())
        saved = data["files"]["/etc/new/a.conf"]
        assert (data["later"], saved["owner"], len(saved["written"])) == ([1], 7, 2)


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"restarted": "a"}, "restarted cannot be 'a'"),
        ({"services": {"a": "yes"}}, "services cannot be"),
        ({"files": {"/a": {"written": [], "directories": []}}}, "existed is missing"),
    ],
)
def test_a_journal_of_other_types_is_damaged(tmp_path, wrong, said):
    Change(tmp_path).transaction.prepare(EDITS)
    amend(tmp_path / "state/journal.json", lambda data: data.update(wrong))
    with pytest.raises(BerthError, match=rf"is damaged \({said}"):
        Record.load(Tree(str(tmp_path)))
