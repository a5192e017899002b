"""The passes over a tree that changes, on real files."""

import os
import random
import resource
import shutil
import subprocess
import time
from contextlib import suppress

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.errors import ContainerError
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.copying import Copier
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.ledger import Ledger
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.mirror import Mirror

TICK = 0.02  # the times of files advance in ticks


class Trees:
    """A source and its mirror. It also stands for the room, and so can interfere in the middle of a pass."""

    def __init__(self, top, *, has_host_times=True):
        self.source, self.target, self.scratch = top / "source", top / "target", top / "scratch"
        self.source.mkdir()
        self.ledger = Ledger()
        self.meanwhile, self.written = lambda: None, 0
        paths = map(str, (self.source, self.target, self.scratch))
        self.mirror = Mirror(*paths, self, label="/r", has_host_times=has_host_times)

    def next_run(self, *excluded):
        """The first pass of a later run, over the copy and the ledger of the run before."""
        shutil.rmtree(self.scratch)
        self.ledger = Ledger(self.ledger.dump())
        time.sleep(2 * TICK)
        self.ledger.settled_before = time.time() - TICK
        paths = map(str, (self.source, self.target, self.scratch))
        self.mirror = Mirror(*paths, self, label="/r", has_host_times=True, excluded=excluded, ledger=self.ledger)
        self.update(wait=0)

    def watch(self, size):
        self.written += size
        self.meanwhile()

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.source, check=True)

    def update(self, *, wait=2 * TICK, clock_ahead=0, timeout=600):
        time.sleep(wait)
        self.written = 0
        return self.mirror.update(time.time() - TICK + clock_ahead, timeout)

    def are_equal(self):
        assert listing(self.target) == listing(self.source)
        return True


def listing(top):
    found, first_names = {}, {}
    below = (os.path.join(parent, name) for parent, folders, files in os.walk(top) for name in folders + files)
    for path in sorted([str(top), *below]):
        status, name, content = os.lstat(path), os.path.relpath(path, top), None
        if os.path.islink(path):
            content = os.readlink(path)
        elif os.path.isfile(path):
            with open(path, "rb") as file:
                content = file.read()
        found[name] = (status.st_mode, status.st_mtime_ns, content, first_names.setdefault(status.st_ino, name))
    return found


RELEASES = "mkdir -p a/lib b/lib; echo 1 > a/lib/f; echo 2 > b/lib/f; touch -r a/lib/f b/lib/f; ln a/lib/f linked"
SWAP = "mv a x; mv b a; mv x b"


@pytest.mark.parametrize(
    ("change", "written"),
    [
        ("true", 0),
        ("touch new a/new a/lib/new", 0),
        ("chmod 700 a", 0),
        (SWAP, 2),
        (f"{SWAP}; {SWAP}", 0),
        ("echo 3 > b/lib/f; touch -r a/lib/f b/lib/f", 2),
        ("echo 3 > linked", 2),
        ("ln b/lib/f second", 2),
        ("rm linked; cp -p a/lib/f linked", 4),
        ("rm -r b; ln -s /etc b", 0),
        ("rm linked; mkdir linked; mkfifo linked/pipe", 2),
        ("truncate -s 64M b/lib/f; truncate -s 2 b/lib/f", 2),
    ],
)
def test_a_pass_writes_only_what_changed(tmp_path, change, written):
    trees = Trees(tmp_path)
    trees.sh(RELEASES)
    trees.update()
    trees.sh(change)
    trees.update()
    assert (trees.are_equal(), trees.written) == (True, written)


def test_holes_are_not_written(tmp_path):
    trees = Trees(tmp_path)
    trees.sh("truncate -s 20G sparse; echo middle >> sparse; truncate -s 40G sparse")
    trees.update()
    with open(trees.target / "sparse", "rb") as copy:
        assert (os.pread(copy.fileno(), 7, 20 << 30), copy.seek(0, os.SEEK_END)) == (b"middle\n", 40 << 30)
    assert trees.written <= 4 << 20


def test_a_source_with_another_clock_is_compared(tmp_path):
    trees = Trees(tmp_path, has_host_times=False)
    trees.sh(RELEASES)
    trees.update(clock_ahead=3600)
    trees.sh("echo longer > b/lib/f; rm linked; touch new")
    trees.update()
    assert trees.are_equal()


def test_a_clock_that_is_set_back_hides_no_write(tmp_path, monkeypatch):
    trees, real = Trees(tmp_path), time.time
    trees.sh(RELEASES)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: real() + 3600)
        trees.update()
    trees.sh("echo 3 > b/lib/f")
    trees.update()
    assert trees.are_equal()


def test_replaced_copies_are_deleted(tmp_path):
    trees = Trees(tmp_path)
    trees.sh(RELEASES)
    trees.update()
    trees.sh("rm -r b; echo 3 > linked")
    trees.update()
    trees.mirror.tidy(Copier(600))
    assert [path.read_text() for path in trees.scratch.glob("*/*")] == ["3\n"]


def test_depth_is_limited_only_by_the_length_of_a_path(tmp_path):
    trees, limits = Trees(tmp_path), resource.getrlimit(resource.RLIMIT_NOFILE)
    deep = "/".join("d" * 1200)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
        trees.sh(f"mkdir -p {deep}; echo deep > {deep}/f")
        trees.update()
        assert (trees.target / deep / "f").read_text() == "deep\n"
        trees.sh(f"mkdir -p e/{deep}; mv d e/{deep}")
        with pytest.raises(ContainerError, match=r"could not copy '/r/e/d/.*File name too long"):
            trees.update()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        trees.sh("rm -r ../source ../target ../scratch")


def test_a_pass_has_a_time_out(tmp_path):
    with pytest.raises(ContainerError, match="did not finish within 0 s"):
        Trees(tmp_path).update(timeout=0)


def interfere(top, outside, draw):
    """One random change. Every file has the same size and time."""

    def pick():
        path = top
        for _level in range(draw.randint(1, 3)):
            path /= draw.choice("abc")
            if path.is_symlink() or not path.is_dir():
                break
        return path

    def write(path):
        if not path.is_symlink():
            path.write_text(f"{draw.random():.9f}")
            os.utime(path, (1, 1))

    def swap(one, other):
        one.rename(top / "aside")
        with suppress(OSError):
            other.rename(one)
        (top / "aside").rename(other)

    one, other = pick(), pick()
    changes = [
        *[one.mkdir, lambda: write(one), lambda: swap(one, other)] * 4,
        one.unlink,
        lambda: shutil.rmtree(one),
        lambda: one.symlink_to(outside),
        lambda: os.link(one, other, follow_symlinks=False),
    ]
    with suppress(OSError):
        draw.choice(changes)()


@pytest.mark.parametrize("seed", range(25))
def test_whatever_happens_during_the_passes_the_pass_at_rest_gives_an_equal_tree(tmp_path, seed):
    trees, draw, outside = Trees(tmp_path), random.Random(seed), tmp_path / "outside"
    outside.mkdir()
    (outside / "a").write_text("the host's")
    untouched = listing(outside)
    for _change in range(60):
        interfere(trees.source, outside, draw)
    trees.meanwhile = lambda: draw.random() < 0.4 and interfere(trees.source, outside, draw)
    for _pass in range(3):
        trees.update(wait=draw.choice([0, 2 * TICK]))
        assert b"the host's" not in [entry[2] for entry in listing(trees.target).values()]
    trees.meanwhile = lambda: None
    trees.update(wait=0)
    assert (trees.are_equal(), listing(outside)) == (True, untouched)


@pytest.mark.parametrize(
    "change",
    [
        "touch -r a/lib/g t; echo 9 > a/lib/g; touch -r t a/lib/g; rm t",
        "mv a c; mv b a; mv c b",
        "rm -r a",
        "rm -r b; echo file > b",
        "rm a/lib/g; mkdir a/lib/g",
        "rm -r b; ln -s a b",
        "ln b/lib/f again",
        "rm linked",
        "chmod 700 a",
        "echo tampered > ../target/a/lib/g; rm ../target/b/lib/f; touch ../target/stray",
        # A volume that is rolled back has files with change times from before the last run.
        "mv a ../newer; mv ../older a",
    ],
)
def test_a_later_run_brings_the_copy_up_to_date(tmp_path, change):
    trees = Trees(tmp_path)
    trees.sh(
        f"{RELEASES}; echo 3 > a/lib/g; cp -a a ../older; echo 4 > ../older/lib/g; touch -r a/lib/g ../older/lib/g"
    )
    trees.next_run()
    trees.sh(change)
    trees.next_run()
    assert trees.are_equal()


def test_later_runs_leave_the_copy_of_an_unchanged_tree_untouched(tmp_path):
    trees = Trees(tmp_path)
    trees.sh("mkdir a; echo 1 > a/f; ln -s f a/link")
    trees.next_run()
    before = [path.lstat().st_ctime_ns for path in trees.target.rglob("*")]
    trees.next_run()
    trees.next_run()
    assert (trees.written, [path.lstat().st_ctime_ns for path in trees.target.rglob("*")]) == (0, before)


def test_a_later_run_follows_a_change_of_the_excluded_paths(tmp_path):
    trees = Trees(tmp_path)
    trees.sh("mkdir -p a/sub; echo 1 > a/sub/f; echo 2 > file; echo 3 > other")
    trees.next_run()
    trees.next_run("a", "file")
    assert set(listing(trees.target)) == {".", "a", "other"}
    trees.next_run()
    assert trees.are_equal()
