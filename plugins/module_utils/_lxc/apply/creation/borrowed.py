"""Moves a new rootfs into a directory that was there before it, over none of the files in that."""

from __future__ import annotations

from typing import Iterator

from ...._host.commands import output_of
from ...._host.files import list_directory
from ...._host.paths import is_directory, is_link, status
from ...._host.wording import some
from ...cli import userns_prefix
from ...errors import ContainerError
from ...host_facts import HostFacts


def move_in(staging: str, directory: str, host: HostFacts, *, timeout: float) -> None:
    clashes = list(_clashes(staging, directory))
    if clashes:
        raise ContainerError(
            f"the new rootfs would overwrite {some(clashes)}; move these away, or name an empty directory"
        )
    prefix = userns_prefix(host)
    output_of([*prefix, "cp", "--archive", "--link", "--", f"{staging}/.", directory], timeout=timeout)
    output_of([*prefix, "rm", "-rf", "--one-file-system", "--", staging], timeout=timeout)


def _clashes(new: str, old: str) -> Iterator[str]:
    for name in list_directory(old):
        pair = f"{new}/{name}", f"{old}/{name}"
        if status(pair[0], follow_links=False):
            both_directories = all(is_directory(path) and not is_link(path) for path in pair)
            yield from _clashes(*pair) if both_directories else [pair[1]]
