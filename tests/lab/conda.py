"""Installs packages from conda-forge. As a script: python -m lab.conda FOLDER PACKAGE..."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path


def install(folder: Path, *packages: str, dependencies: bool = True) -> None:
    """Each package is a name and a version, such as python=3.8."""
    import rattler  # slow to load, and seldom needed

    async def work() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
        named = {package.partition("=")[0] for package in packages}
        wanted = [record for record in records if dependencies or record.name.normalized in named]
        await rattler.install(wanted, folder.absolute(), show_progress=False)

    asyncio.run(work())


if __name__ == "__main__":
    install(Path(sys.argv[1]), *sys.argv[2:])
