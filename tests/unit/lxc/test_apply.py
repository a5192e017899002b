"""The runner's own decisions, with the handlers stood in for."""

import os
import shutil

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host import guard
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc import steps
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply import container
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply.context import Context
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.outcome import Outcome
from support.lxc_plans import stopped, wanted_of


@pytest.mark.parametrize("kind", [steps.Destroy, steps.Discard])
def test_a_destructive_step_passes_the_guard_first(kind, tmp_path, monkeypatch):
    taken = []
    monkeypatch.setitem(container.HANDLERS, kind, lambda step, _context: taken.append(step))
    (tmp_path / "a").mkdir()
    step = kind(guard.Scope((guard.locate(str(tmp_path / "a"), []),)))
    run = container._Run(Outcome(wanted_of({})[0], stopped(), steps.Plan((step,))), None, -1)
    run.execute(plan_again=False)
    (tmp_path / "a").rename(tmp_path / "old")
    (tmp_path / "a").mkdir()
    with pytest.raises(BerthError, match="was replaced"):
        run.execute(plan_again=False)
    assert taken == [step]


def test_a_folder_that_lxc_deletes_while_the_record_is_written_is_no_failure(tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/config").touch()
    context = Context(None, None, -1, Location("a", str(tmp_path)))
    context.update_record(bootstrap_due=False)
    assert os.listdir(tmp_path / "a") == ["config"]
    monkeypatch.setattr(os, "fsync", lambda _fd: shutil.rmtree(tmp_path / "a"))
    context.update_record(bootstrap_due=True)
    assert os.listdir(tmp_path) == []
