"""The model test against real containers."""

import json
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
from lab.guest import CODE
from lxc_model import machine
from lxc_model.copies import HostWithCopies

pytestmark = pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)


class RealHost:
    def __init__(self, agent):
        self._agent = agent

    def __getattr__(self, method):
        return partial(self._ask, method)

    def _ask(self, *request):
        print(json.dumps(request), file=self._agent.stdin, flush=True)
        return json.loads(self._agent.stdout.readline())


@pytest.fixture
def world(host):
    host.write("/root/in_guest.py", Path(machine.__file__).with_name("in_guest.py").read_text())
    command = host.ssh(f"PYTHONPATH={CODE} python3 /root/in_guest.py")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        yield RealHost(agent)
        RealHost(agent).reset()


@pytest.mark.parametrize(
    ("runs", "seed"), [(2, 1), pytest.param(80, 2, marks=pytest.mark.matrix)], ids=["brief", "long"]
)
def test_no_sequence_breaks_a_guarantee(world, runs, seed):
    counts = Counter()
    machine.explore(world, counts, runs=runs, steps=25, seed=seed, machine=HostWithCopies)
    print(dict(counts))
    assert sum(count for kind, count in counts.items() if not kind.startswith("of the tasks")) >= runs * 25
