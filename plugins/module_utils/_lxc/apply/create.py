"""Makes a container from a template, an image or another container."""

from __future__ import annotations

import hashlib
import os
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from shlex import quote
from typing import Iterator

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.files import remove, write_atomically
from ..._host.paths import encode
from ..cli import as_file, lxc, parse_error
from ..location import Location
from ..observe.host import Host
from ..options.source import Source
from ..options.wanted import Wanted
from ..plan.creation import base_config
from ..record import CONFIGURING, CREATING, ContainerError, Record, write_record
from .destroy import discard
from .identity import identity_script
from .inside import prepare
from .locks import turn

# As a template, it is run with the rootfs mounted and the ids mapped, whatever the storage.
_IMAGE_TEMPLATE = """\
#!/bin/sh
for word; do case $word in --rootfs=*) rootfs=${{word#*=}} ;; esac; done
mkdir -p "$rootfs/dev" "$rootfs/proc" "$rootfs/sys" &&
exec tar --numeric-owner --xattrs --xattrs-include='*' --anchored --exclude='./dev/*' --exclude='dev/*' \\
  -xpf {image} -C "$rootfs"
"""
_cached_images: set[str] = set()


def create(wanted: Wanted, host: Host, *, lock: int) -> None:
    """The tools inherit `lock`: if this process is killed, the next run waits for them before it cleans up."""
    location, source = wanted.location, wanted.source
    base = base_config(wanted, host)
    problem = parse_error(base)
    if problem:
        raise ContainerError(f"LXC cannot load the config that it would start from: {problem}")
    borrowed = os.path.exists(source.directory)
    record = Record(created=True, phase=CREATING, storage=source.volume or ("" if borrowed else source.directory))
    os.makedirs(location.lxc_path, mode=0o755, exist_ok=True)
    with suppress(FileExistsError):
        os.mkdir(location.directory)
    # As LXC does: others must not reach the rootfs's setuid programs.
    os.chmod(location.directory, 0o770)
    write_record(location, record)
    try:
        if source.clone_from:
            _copy(location, source, base, host, lock)
        else:
            if borrowed:  # given as --dir, LXC would delete it when the template fails
                base = base.assign("lxc.rootfs.path", [source.directory]).assign("lxc.rootfs.managed", ["0"])
            _run_template(location, source, base, host, lock, borrowed=borrowed)
        if not source.template:
            script = identity_script(location.name, source.clone_from)
            prepare(location, script, running=False, purpose="give it a host name, machine id and host keys of its own")
    except (BerthError, OSError):
        discard(location, record, host, lock=lock)
        raise
    write_record(location, replace(record, phase=CONFIGURING))


def _run_template(
    location: Location, source: Source, base: LxcConfig, host: Host, lock: int, *, borrowed: bool
) -> None:
    template = location.file("berth-template") if source.image else source.template
    if source.image:
        write_atomically(template, _IMAGE_TEMPLATE.format(image=quote(source.image)), mode=0o755)
    words = [f"--template={template}", *source.store_options, *_log_options(location, source)]
    words += [f"--bdev={source.store}"] * bool(source.store)
    words += [f"--dir={source.directory}"] * bool(source.directory and not borrowed)
    with _image_cache(source), as_file(base.text) as fd:
        words += [f"--config=/proc/self/fd/{fd}", "--", *source.template_options]
        lxc("lxc-create", location, *words, timeout=source.timeout, keep_open=[fd, lock])
    if source.image:
        remove(template)
        config = _created_config(location, host)
        shared = ["common.conf", "userns.conf"] if config.values("lxc.idmap") else ["common.conf"]
        first = next(index for index, line in enumerate(config.lines) if line.key)
        config = config.add("lxc.include", [f"{host.shared_directory}/config/{name}" for name in shared], at=first)
        write_atomically(location.file("config"), config.assign("lxc.uts.name", [location.name]).text)


def _copy(location: Location, source: Source, base: LxcConfig, host: Host, lock: int) -> None:
    # lxc-copy and its stock hook edit the host name through the host's view of the rootfs, where a guest's symlink
    # leads to the host's own files. So both are turned off, and the name is set from inside.
    after_includes = max((index + 1 for index, line in enumerate(base.lines) if line.key == "lxc.include"), default=0)
    base = base.add("lxc.hook.clone", [""], at=after_includes)
    words = [f"--newname={location.name}", "--keepname", *_log_options(location, source)]
    words += ["--snapshot"] * source.snapshot
    words += [f"--backingstorage={source.store}"] * bool(
        source.store and (source.store, source.snapshot) != ("dir", True)
    )
    words += [f"--fssize={source.size}"] * bool(source.size)
    with as_file(base.text) as fd:
        words.append(f"--rcfile=/proc/self/fd/{fd}")
        lxc("lxc-copy", location.sibling(source.clone_from), *words, timeout=source.timeout, keep_open=[fd, lock])
    config = _created_config(location, host).without(lambda line: line.key == "lxc.hook.clone" and not line.value)
    write_atomically(location.file("config"), config.assign("lxc.uts.name", [location.name]).text)


def _created_config(location: Location, host: Host) -> LxcConfig:
    config = host.read_config(location.file("config"))
    if config is None or not config.get("lxc.rootfs.path"):
        raise ContainerError("LXC reported success but left no config with a rootfs")
    return config


def _log_options(location: Location, source: Source) -> list[str]:
    if not source.log_level:
        return []
    folder = os.path.expanduser("~") if os.geteuid() else "/var/log/lxc"
    return [f"--logfile={folder}/lxc-{location.name}.log", f"--logpriority={source.log_level}"]


@contextmanager
def _image_cache(source: Source) -> Iterator[None]:
    """Templates do not lock their caches, so the first container from each image is made alone."""
    key = hashlib.sha256(encode(repr((source.template, source.template_options)))).hexdigest()[:16]
    with ExitStack() as held:
        if source.template not in ("", "busybox", "local") and key not in _cached_images:
            held.enter_context(turn(f"image.{key}", what="the template's image cache", timeout=source.timeout))
        if key in _cached_images:
            held.close()
        yield
        _cached_images.add(key)
