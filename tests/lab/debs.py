"""Single Debian packages for guests, which is far cheaper than another image."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from .guest import Guest
from .system import IMAGES, call, install_tools, locked, say


def deb(suite: str, package: str) -> Path:
    """The package's file, without its dependencies. It is downloaded on first use."""
    path = IMAGES / f"{package}-{suite}.deb"
    with locked(path.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=IMAGES) as work:
        if not path.exists():
            install_tools("build")
            say(f"downloading {package} of {suite} (once; it is kept in {IMAGES})")
            hook = f'--extract-hook=cp "$1"/var/cache/apt/archives/{package}_*.deb {work}/package.deb'
            options = ("--variant=extract", f"--include={package}", '--aptopt=Acquire::Check-Valid-Until "false"', hook)
            call("mmdebstrap", *options, suite, f"{work}/tree", *os.environ.get("BERTH_LAB_MIRROR", "").split())
            Path(work, "package.deb").rename(path)
    return path


def offer(guest: Guest, package: str) -> None:
    """Adds the package of the guest's release to the guest's apt repository."""
    path = deb(guest.sh(". /etc/os-release; echo $VERSION_CODENAME"), package)
    entry = call("apt-ftparchive", "packages", path.name, cwd=path.parent)
    guest.write(f"/srv/apt/{path.name}", path.read_bytes())
    guest.sh("cat >> /srv/apt/Packages", stdin=f"\n{entry}\n")


def install(guest: Guest, package: str) -> None:
    offer(guest, package)
    guest.sh(f"dpkg --force-unsafe-io --install /srv/apt/{package}-*.deb")
