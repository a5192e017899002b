"""The container guest: systemd-nspawn in a user namespace."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from .system import GUESTS, HOME, LabError, call, end_process, identity, locked, poll

ID_RANGE = 64 * 65536  # the guest's own ids, subordinate ids for a few users, and fifty isolated containers
FIRST_ID = 1048576


def boot(folder: Path, image: Path) -> str:
    """Starts the guest and returns the SSH settings that reach it."""
    root = folder / "root"
    root.mkdir(mode=0o755)
    call("tar", "-C", root, "--numeric-owner", "-xf", image / "root.tar")
    argv = [
        "systemd-nspawn", "--boot", f"--directory={root}", f"--machine=berth-{folder.name}", "--register=no",
        "--private-network", f"--private-users={_claim_ids(folder)}:{ID_RANGE}", "--private-users-ownership=map",
        "--capability=all", "--console=passive", "--link-journal=no", "--resolv-conf=off",
    ]  # fmt: skip
    cgroups = _own_cgroups(folder)
    if cgroups:
        argv.append("--keep-unit")

    def enter_cgroups() -> None:
        for cgroup in cgroups:
            cgroup.mkdir(exist_ok=True)
            (cgroup / "cgroup.procs").write_text("0")

    settings = {
        "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1",
        "SYSTEMD_NSPAWN_API_VFS_WRITABLE": "network",
        "SYSTEMD_SECCOMP": "0",
    }
    with (folder / "console.log").open("w") as log:
        launcher = subprocess.Popen(
            argv, env={**os.environ, **settings}, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            start_new_session=True, preexec_fn=enter_cgroups,
        )  # fmt: skip
    (folder / "launcher.pid").write_text(identity(launcher.pid) or "")
    init = poll(lambda: _init_of(launcher, folder), "the guest's init")
    (folder / "init.pid").write_text(identity(init) or "")
    sudo = "sudo " if "SUDO_UID" in os.environ else ""
    return f"ProxyCommand {sudo}nsenter -t {init} -U -m -n busybox nc 127.0.0.1 22"


def halt(folder: Path) -> None:
    end_process(folder / "init.pid")
    end_process(folder / "launcher.pid")
    for cgroup in _own_cgroups(folder):
        poll(lambda cgroup=cgroup: _remove_tree(cgroup), f"{cgroup} to empty")
    call("rm", "-rf", "--one-file-system", f"/run/systemd/nspawn/propagate/berth-{folder.name}")


def _claim_ids(folder: Path) -> int:
    """Guests with the same ids would share the kernel's per-user quotas."""
    with locked(HOME / "ids.lock"):
        taken = {int(claim.read_text()) for claim in GUESTS.glob("*/first-id")}
        first = next(first for first in range(FIRST_ID, 2**31, ID_RANGE) if first not in taken)
        (folder / "first-id").write_text(str(first))
    return first


def _own_cgroups(folder: Path) -> list[Path]:
    """Where systemd runs, nspawn asks it for a scope. Elsewhere the guest gets a cgroup with no controllers."""
    if Path("/run/systemd/system").is_dir():
        return []
    base = Path("/sys/fs/cgroup")
    mounts = [base] if (base / "cgroup.controllers").exists() else [base / "unified", base / "systemd"]
    return [mount / f"berth-lab-{folder.name}" for mount in mounts if mount.is_dir()]


def _init_of(launcher: subprocess.Popen[bytes], folder: Path) -> int | None:
    if launcher.poll() is not None:
        raise LabError(f"systemd-nspawn ended: {(folder / 'console.log').read_text()}")
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, _bracket, rest = stat.read_text().rpartition(")")
        except OSError:
            continue
        if name.endswith("(systemd") and int(rest.split()[1]) == launcher.pid:
            return int(stat.parent.name)
    return None


def _remove_tree(cgroup: Path) -> bool:
    try:
        for path, _folders, _files in os.walk(cgroup, topdown=False):
            os.rmdir(path)
    except OSError:
        return False
    return True
