"""Runs a wrapper of examples/awx as AWX does: through ansible-runner, with the defaults of its survey."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import ansible_runner
from lab.system import CHECKOUT


class Job(NamedTuple):
    rc: int
    stats: dict  # what the playbook has published
    recap: dict
    events: list


class Project:
    def __init__(self, directory):
        self.path = shutil.copytree(CHECKOUT / "examples/awx", directory / "project")
        self._directory = directory

    def launch(self, name, inventory, options="", **answers):
        survey = json.loads((self.path / f"surveys/{name}.json").read_text())["spec"]
        (self._directory / "hosts.json").write_text(json.dumps(inventory))
        programs = os.environ.get("BERTH_ANSIBLE_BIN", Path(sys.executable).parent)
        done = ansible_runner.run(
            private_data_dir=str(self._directory),
            playbook=f"{name}.yml",
            inventory=str(self._directory / "hosts.json"),
            extravars={**{each["variable"]: each["default"] for each in survey}, **answers},
            envvars={
                "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".collections"),
                "PATH": f"{programs}:{os.environ['PATH']}",
            },
            cmdline=options,
            suppress_env_files=True,
        )
        events = list(done.events)
        (recap,) = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
        return Job(done.rc, recap["artifact_data"][f"berth_{name}"], recap, events)
