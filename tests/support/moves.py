"""Runs the playbook move between two guests."""

import json
import signal

from . import released

# A callback plugin that kills the controller, or has a script run, before a task.
_INTERRUPTER = """
import os, signal, subprocess
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0

    def v2_playbook_on_task_start(self, task, is_conditional):
        if task.name == os.environ["BEFORE_TASK"] and not os.environ["RUN_SCRIPT"]:
            os.kill(os.getpid(), signal.SIGKILL)
        elif task.name == os.environ["BEFORE_TASK"]:
            subprocess.run(os.environ["RUN_SCRIPT"], shell=True, check=True)
"""
SECOND_PASS = "Copy the files that changed meanwhile"
STOP = "Stop the container, and copy the last changes"
START = "Start and verify the container on the target"
ABORT = "Remove the copy from the target"
FINISH = "Retire the container on the source"


class Mover:
    """The target is `other` in the inventory."""

    def __init__(self, source, target, directory):
        self.source, self.target, self._directory = source, target, directory
        other = {"ansible_host": target.name, **target.host_vars}
        (directory / "other.json").write_text(json.dumps({"all": {"hosts": {"other": other}}}))
        (directory / "callbacks").mkdir()
        (directory / "callbacks/interrupter.py").write_text(_INTERRUPTER)

    def __call__(self, *options, status="moved", before="", script="", **variables):
        """Returns what the playbook has published, which must have this status."""
        done = self._run(options, before, script, variables)
        assert "\tRUN: " in done.stdout, done.stdout
        published = json.loads(done.stdout.partition("\tRUN: ")[2])["berth_move"][self.source.name]
        assert (published["status"], done.returncode) == (status, 2 * (status == "failed")), done.stdout
        assert released.lost_stats("move", published) == set()
        return published

    def killed(self, before, **variables):
        done = self._run((), before, "", variables)
        assert done.returncode == -signal.SIGKILL, done.stdout

    def refusal(self, **options):
        """Why the checks on the two hosts refuse the move; empty if they pass. Much faster than the playbook."""
        common = {"container": "a", "to": "other", **options}
        offer = self.source.module("_lxc_move", {"step": "offer", **common}, check=True)
        if offer.get("failed"):
            return offer["msg"]
        prepare = {"step": "prepare", "parcel": offer["parcel"], **common}
        return self.target.module("_lxc_move", prepare, check=True).get("msg", "")

    def _run(self, options, before, script, variables):
        given = {"container": "a", "from": self.source.name, "to": "other", "stop_timeout": 0, **variables}
        extra = json.dumps({"ansible_become": False, **{f"berth_move_{name}": value for name, value in given.items()}})
        env = {"ANSIBLE_CALLBACK_PLUGINS": str(self._directory / "callbacks"), "BEFORE_TASK": before}
        options = ("-i", str(self._directory / "other.json"), "-e", extra, *options)
        env = {**env, "RUN_SCRIPT": script, **released.SHOW_STATS}
        return self.source.playbook("berth.containers.move", *options, env=env)
