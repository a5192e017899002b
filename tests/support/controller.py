"""Ansible's programs, run in a folder as a user runs them."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run_ansible(folder, program, *words, programs=None):
    """With Ansible's default output."""
    env = {name: value for name, value in os.environ.items() if name != "ANSIBLE_CONFIG"}
    return subprocess.run(
        [(programs or Path(sys.executable).parent) / program, *words],
        env={**env, "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".collections"), "ANSIBLE_NOCOLOR": "1"},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def tasks_that_print(text, output):
    """The names of the tasks whose output has the text. Ansible's own report of one failure may quote it twice."""
    tasks = re.findall(r"^TASK \[(?:\S+ : )?(.*?)\] \*+$(.*?)(?=^TASK |^PLAY |\Z)", output, re.MULTILINE | re.DOTALL)
    return [name for name, printed in tasks if text in " ".join(printed.split())]
