"""The world of machine.py and copies.py on a real guest."""

import os
import re
import subprocess
import tarfile
from functools import cache
from itertools import count
from pathlib import Path

from .agent import L, call, give, inits, is_held, kill, phase, serve, sh, state_of, steady

DATA = Path("/srv/test")
numbers = count()


def rootfs_of(name):
    found = re.search(r"^lxc.rootfs.path = dir:(.*)", (L / name / "config").read_text(), re.MULTILINE)
    return Path(found.group(1)) if found else L / name / "rootfs"


def markers_in(rootfs):
    return sorted(path.name for path in Path(rootfs).glob("home/marker*"))


@cache
def markers_packed(path, _written):
    listed = subprocess.run(["tar", "-tf", path], capture_output=True, text=True, check=True).stdout
    return re.findall(r"/home/(marker\d+)", listed)


def reset():
    for name in inits():
        kill(name)
    sh(f"umount {DATA}/view-*; rm -rf {L}/* {DATA}; mkdir -pm 777 {DATA}/one {DATA}/two")


def run(entries, check, kill_at):
    return call("lxc_container_ext", {"containers": entries}, check, kill_at)


def interfere(kind, name, other):
    folder, copy = L / name, L / other
    free = not os.path.lexists(copy) and other not in inits()
    edit = f"sed -i s,/lxc/{name}/,/lxc/{other}/, {copy}/config"
    if kind == "kill":
        sh(f"lxc-stop -k -n {name}")
        kill(name)
    elif kind == "unbind":
        sh(f"umount {DATA}/view-{name}")
    elif folder.is_symlink() or not (folder / "config").exists() or phase(name) != "ready":
        return
    elif kind == "bind":
        sh(f"view={DATA}/view-{name}; mkdir -p $view; mountpoint $view || mount --bind {folder}/rootfs $view")
    elif kind == "edit":
        sh(f"sed -i '1i # mine\\r' {folder}/config; printf 'lxc.pty.max=4' >> {folder}/config; echo >> {folder}/config")
    elif free and kind == "symlink":
        copy.symlink_to(folder)
    elif free and kind == "mv":
        others = (path for path in L.glob("*/config") if path.parent != folder)
        if not any(f"{folder}/" in path.read_text() for path in others):
            sh(f"mv {folder} {copy}; {edit}")
    elif free:
        sh(f"cp -a {folder} {copy}; {'' if 'unedited' in kind else edit}")


def look():
    fresh = []
    return steady(lambda running: look_once(running, fresh))


def look_once(running, fresh):
    names = {}
    frozen = {name for name, init in running.items() if state_of(init) == "frozen"}
    for name in (path.parent.name for path in L.glob("*/config")):
        rootfs, whole = rootfs_of(name), phase(name) == "ready"
        held = is_held(name)
        if whole and not held and (rootfs / "home").exists():
            fresh.append(f"marker{next(numbers)}")
            (rootfs / "home" / fresh[-1]).touch()
            give(rootfs / "home" / fresh[-1])
        if name in running:
            rows = map(str.split, Path(f"/proc/{running[name]}/mountinfo").read_text().splitlines())
            mounts = {row[4]: row[3][row[3].index(str(DATA)) :] for row in rows if str(DATA) in row[3]}
        else:
            rows = re.findall(r"^lxc.mount.entry = (\S+) (\S+)", (L / name / "config").read_text(), re.MULTILINE)
            mounts = {f"/{target}": source for source, target in rows}
        names[name] = {
            "markers": markers_in(rootfs),
            "state": "frozen" if name in frozen else "running" if name in running else "stopped",
            "rootfs": rootfs.stat().st_ino if rootfs.exists() else 0,
            "mounts": mounts,
            "whole": whole,
            "held": held,
            "snapshots": {
                path.name: markers_in(path / "rootfs") for path in sorted(L.glob(f"{name}/berth-snapshots/*"))
            },
        }
    for name, found in names.items():  # two names may share a rootfs, and so each other's new marker
        found["markers"] = markers_in(rootfs_of(name))
    pinned = [*DATA.glob("view-*"), *(f"/proc/{pid}/root" for name, pid in running.items() if name not in names)]
    archives = {}
    for path in DATA.glob("backups/*.tar"):
        with tarfile.open(path) as archive:
            archives[path.stem] = [os.path.basename(name) for name in archive.getnames() if "/marker" in name]
    whole = [
        marker for folder in L.iterdir() if phase(folder.name) != "creating" for marker in markers_in(folder / "rootfs")
    ]
    backups = {str(path): markers_packed(path, path.stat().st_mtime_ns) for path in sorted(DATA.glob("nightly/[!.]*"))}
    saved = [*archives.values(), *backups.values(), *(m for each in names.values() for m in each["snapshots"].values())]
    left = [*DATA.glob("backups/.berth*"), *DATA.glob("nightly/.*"), *L.glob("*/.berth-work")]
    assert not left, f"{left} was left"
    return {
        "names": names,
        "roots": [os.stat(f"/proc/{pid}/root").st_ino for pid in running.values()],
        "frozen": [os.stat(f"/proc/{running[name]}/root").st_ino for name in frozen],
        "pinned": [marker for rootfs in pinned for marker in markers_in(rootfs)],
        "archives": archives,
        "backups": backups,
        "fresh": fresh,
        "markers": whole + [marker for markers in saved for marker in markers],
    }


if __name__ == "__main__":
    serve(globals())
