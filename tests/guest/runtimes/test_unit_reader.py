"""The readers of units, environment files and command lines, against real systemd."""

import json

import lab
import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from support import unit_samples
from support.fuzzing import tally

SAY = '#!/bin/sh\nfor word do printf "%s\\0" "$word"; done > "/run/fuzz/$UNIT.out"\n'
ASK = """
import json, os, subprocess, sys
from pathlib import Path
cases = json.load(sys.stdin)
for number, (unit, environment) in enumerate(cases):
    Path(f"/run/systemd/system/fuzz-{number}.service").write_bytes(os.fsencode(unit))
    Path(f"/run/fuzz/fuzz-{number}.env").write_bytes(os.fsencode(environment))
subprocess.run(["systemctl", "daemon-reload"], check=True)
for number in range(len(cases)):
    subprocess.run(["systemctl", "start", f"fuzz-{number}"], capture_output=True)
    said = Path(f"/run/fuzz/fuzz-{number}.out")
    print(json.dumps(os.fsdecode(said.read_bytes()).split("\\0")[:-1] if said.exists() else None))
"""


@pytest.mark.matrix
def test_fuzz_the_arguments_are_those_that_systemd_gives(tmp_path):
    cases = unit_samples.cases(200)
    with lab.running("unit-reader", "docker-bookworm") as guest:
        guest.write("/usr/local/bin/say", SAY, 0o755)
        guest.write("/run/systemd/system/fuzz-.service.d/a.conf", "[Service]\nEnvironment=UNIT=%N\n")
        guest.write("/run/fuzz/ask.py", ASK)
        answers = guest.sh("python3 -X utf8 /run/fuzz/ask.py", stdin=json.dumps(cases), timeout=3600)

    def units_and_environment_files(pair):
        number, (case, theirs) = pair
        try:
            ours = unit_samples.read_arguments(tmp_path, *case, f"fuzz-{number}")
        except BerthError:
            return "refused" if theirs is None else "refused alone"
        assert ours == theirs
        return "agreed"

    tally(units_and_environment_files, enumerate(zip(cases, map(json.loads, answers.split("\n")), strict=True)))
