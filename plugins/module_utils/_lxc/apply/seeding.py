"""Writes the script of a seed, and tidies up after the script has run. See seeds.py."""

from __future__ import annotations

from contextlib import suppress

from ..._formats.lxc_config import LxcConfig
from ..._host.commands import output_of
from ..._host.files import list_directory, remove, write_atomically
from ..cli import userns_prefix
from ..configs import read_config
from ..location import Location
from ..mount_entries import binds_by_target
from ..observe.contents import has_files
from ..seeds import OUTDATED, SCRIPT_PREFIX, SEEDING, seeds_of, with_seeds
from ..steps import PlantSeed
from .context import Context

# As a mount hook, it runs as the container's root, with the rootfs and the mounts in place on any kind of storage.
_SCRIPT = """\
# Written by berth.containers, format 1. Copies the files that a new mount hides into the mount's source, once.
set -e
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
hidden=${{LXC_ROOTFS_MOUNT:?}}/$1
source={source}
work=$source/{work}
if [ ! -d "$work/complete" ]; then
  [ ! -e "$work" ] || rm -rf "$work"
  files=$(cd "$source" && find . -path ./lost+found -prune -o ! -type d -print -quit)
  if [ -z "$files" ]; then
    unshare --mount --propagation slave sh -ec '
      cd "$1"
      umount --no-mtab --no-canonicalize --lazy "$0"
      [ -n "$(ls -A "$0")" ] || exit 0
      mkdir -m 700 {work}
      cp --archive --reflink=auto "$0" {work}/partial
      sync --file-system {work}
      mv {work}/partial {work}/complete' "$hidden" "$source" || {{ rm -rf "$work"; exit 1; }}
  fi
fi
if [ -d "$work/complete" ]; then
  cp --archive --link "$work/complete/." "$source"
  {chown}
  sync --file-system "$source"
fi
rm -f "$0"
[ ! -e "$work" ] || rm -rf "$work"
"""


def plant_seed(step: PlantSeed, context: Context) -> None:
    leftovers = (f"{step.seed.source}/{name}" for name in (SEEDING, OUTDATED))
    output_of([*userns_prefix(context.host.facts), "rm", "-rf", "--one-file-system", "--", *leftovers])
    chown = f'chown {step.owner} "$source"' if step.owner else ""
    script = _SCRIPT.format(work=SEEDING, chown=chown, source="$hidden" if step.is_shifted else "/$2")
    write_atomically(context.location.file(step.seed.script), script)


def clear_spent_seeds(location: Location) -> None:
    """Removes the hooks whose scripts have run, and the scripts whose mounts were taken back."""
    config = read_config(location.file("config"))
    if config is None:
        return
    seeds = seeds_of(config)
    scripts = {name for name in list_directory(location.directory) if name.startswith(SCRIPT_PREFIX)}
    due = [seed for seed in seeds if seed.script in scripts]
    if due != seeds:
        write_atomically(location.file("config"), with_seeds(config, due, location).text)
    for name in scripts - {seed.script for seed in due}:
        remove(location.file(name))


def mark_outdated(tried: LxcConfig, restored: LxcConfig, location: Location) -> None:
    """After a rollback the container writes to its rootfs again, so a later run must not trust the seeded copy."""
    for seed in seeds_of(tried):
        with suppress(PermissionError):  # a non-root user's source belongs to the container's root
            if seed.target not in binds_by_target(restored, location) and has_files(seed.source):
                write_atomically(f"{seed.source}/{OUTDATED}", "")
