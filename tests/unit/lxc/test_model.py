"""The model test on the pure planner, and that it notices when one of the guarantees is switched off."""

from collections import Counter

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan import builder, container, order, settings
from lxc_model.machine import explore
from lxc_model.simulated import SimulatedHost

_stop = builder.StepBuilder.stop
SWITCHES = {
    "the order": (order, "_order_copies", lambda *_facts: None, "were lost|predicted"),
    "the kernel's word": (container, "refuse_conflicts", lambda *_facts: None, "runs twice"),
    "the last check": (settings, "_check_options_applied", lambda *_facts: None, "has the mounts"),
    "the end of a pause": (builder.StepBuilder, "stop", lambda self, pause=False: _stop(self), "left stopped"),
}


def test_no_sequence_breaks_a_guarantee():
    counts = Counter()
    explore(SimulatedHost(), counts, runs=50, steps=25)
    assert min(counts[kind] for kind in ("tasks", "refused tasks", "killed tasks", "interferences")) > 20


@pytest.mark.parametrize(("owner", "name", "stand_in", "said"), SWITCHES.values(), ids=SWITCHES)
def test_it_fails_without(owner, name, stand_in, said, monkeypatch):
    monkeypatch.setattr(owner, name, stand_in)
    with pytest.raises(AssertionError, match=said):
        explore(SimulatedHost(), Counter(), runs=400, steps=25)
