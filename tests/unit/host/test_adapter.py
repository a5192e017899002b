"""A module's errors name the variables that a playbook or role declares in the task's environment."""

import json
import subprocess
import sys

import pytest
from support.controller import ROOT

MODULE = """
from ansible_collections.berth.containers.plugins.module_utils._host.adapter import Module
Module({
    "dest": {"type": "str", "required": True},
    "keep": {"type": "int", "aliases": ["count"]},
    "entries": {"type": "list", "elements": "dict"},
}).exit_json(msg="accepted")
"""
PREFIXED = {"BERTH_VARIABLE_PREFIX": "my_"}
MAPPED = {"BERTH_VARIABLE_entries": "my_list", "BERTH_VARIABLE_MAPPING": "my_defaults"}


@pytest.mark.parametrize(
    ("environment", "options", "start"),
    [
        ({}, {"dest": "/a", "keep": "x"}, "argument 'keep' is of type"),
        (PREFIXED, {"dest": "/a", "count": "3"}, "accepted"),
        (PREFIXED, {"dest": "/a", "count": "x"}, "my_keep: argument 'keep' is of type"),
        (PREFIXED, {}, "my_dest: missing required arguments: dest"),
        (PREFIXED, {"dest": ["/a"]}, "my_dest must be text, not a list"),
        (MAPPED, {"dest": "/a", "keep": "x"}, "my_defaults: argument 'keep' is of type"),
        (MAPPED, {"dest": "/a", "entries": [1]}, "my_list: Elements value for option 'entries'"),
        (MAPPED, {"dest": "/a", "kep": 1}, "my_defaults: unknown key 'kep'. Did you mean 'keep'? Known: dest, keep"),
    ],
)
def test_a_refused_option(environment, options, start):
    done = subprocess.run(
        [sys.executable, "-c", MODULE],
        input=json.dumps({"ANSIBLE_MODULE_ARGS": {**options, "_ansible_no_log": True}}),
        env={"PYTHONPATH": str(ROOT / ".collections"), **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    assert json.loads(done.stdout)["msg"].startswith(start)
