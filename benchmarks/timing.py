"""What the benchmarks share: whole playbook runs, taken in turns, and ratios beside their targets."""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

PING = {"ansible.builtin.ping": None}


def rounds(usual):
    return int(os.environ.get("BERTH_BENCH_ROUNDS", usual))


def time_playbook(guest, playbook, *, changed=None, **settings):
    """Seconds. A run that fails, or does not change what it should, ends the benchmark."""
    began = time.monotonic()
    done = guest.playbook(playbook, **settings)
    taken = time.monotonic() - began
    if done.returncode or (changed is not None and f"changed={int(changed)} " not in done.stdout):
        sys.exit(done.stdout)
    return taken


def time_task(guest, task, *, changed=False, **settings):
    """As `time_playbook`, for a playbook of this one task."""
    with tempfile.TemporaryDirectory() as scratch:
        playbook = Path(scratch, "play.json")
        playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
        return time_playbook(guest, playbook, changed=changed, **settings)


def in_turns(title, count, measure, subjects):
    """Measures each subject once a round, so that a slow minute costs all alike. Prints and returns the medians."""
    taken = [{label: measure(subject) for label, subject in subjects.items()} for _turn in range(rounds(count))]
    print(f"{title} (median of {len(taken)})")
    medians = {}
    for label in subjects:
        seconds = [each[label] for each in taken]
        medians[label] = statistics.median(seconds)
        print(f"  {label:26} {medians[label]:7.2f} s  ({min(seconds):.2f} to {max(seconds):.2f})", flush=True)
    return medians


def judge(label, value, *, at_most=None, at_least=None):
    met, target = (value <= at_most, f"at most {at_most}") if at_most else (value >= at_least, f"at least {at_least}")
    print(f"  {label:26} {value:7.2f}    ({target}: {'met' if met else 'MISSED'})", flush=True)
