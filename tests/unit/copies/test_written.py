"""Which files a pass of a move sends whatever their sizes and times."""

import subprocess
import time

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.copying import list_written

FILES = ("app/current/lib/code", "app/next/lib/code", "etc/line\nbreak", "var/log/old")


@pytest.mark.parametrize(
    ("change", "listed"),
    [
        ("true", []),
        ("echo x | tee -a etc/line*", ["etc/line\nbreak"]),
        ("touch var/log/new", ["var/log/new"]),
        ("mv app/current app/x; mv app/next app/current", ["app/current/lib/code", "app/x/lib/code"]),
        ("mv app/current app/x; mv app/x app/current", ["app/current/lib/code"]),
        ("mv app/next var/log/-n; touch var/log/-n/new", ["var/log/-n/lib/code", "var/log/-n/new"]),
        ("mv etc moved", ["moved/line\nbreak"]),
    ],
)
def test_written_files_and_those_below_a_renamed_directory_are_listed(tmp_path, change, listed):
    tree, names = tmp_path / "tree", tmp_path / "names"
    for name in FILES:
        (tree / name).parent.mkdir(parents=True)
        (tree / name).write_text("x")
    time.sleep(0.03)  # the times of files advance in ticks
    since = time.time()
    time.sleep(0.03)
    subprocess.run(change, shell=True, cwd=tree, check=True)
    subprocess.run(list_written(str(tree), since, str(names)), check=True)
    assert sorted(set(names.read_text().split("\0")[:-1])) == [f"./{name}" for name in listed]
