"""Reads what a new unprivileged container depends on."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

from ..._host.commands import run
from ..._host.files import read_text
from ..._host.paths import encode, real_path, status
from ..ids import IDS_PER_CONTAINER, ISOLATED, IdMap
from ..model import Wanted
from ..plan_facts import IdFacts, Parent
from ..storage.compression import reading
from .host import Host

_OVERLAY_SWITCH = "/sys/module/overlay/parameters/permit_mounts_in_userns"


def observe_id_facts(wanted: Wanted, host: Host) -> IdFacts:
    source, kernel = wanted.source, os.uname()
    directory = source.storage.directory
    system = status(f"{directory}/etc/passwd") or status(f"{directory}/bin") if directory else None
    may_be_overlay = source.snapshot or source.storage.kind == "overlay"
    lxc = run(["lxc-start", "--version"]).stdout if may_be_overlay and not host.lxc_missing else ""
    has_userxattr = supports_userxattr(kernel.release, lxc)
    # Without the option, Ubuntu's kernels allow the mount, and Debian's have a switch.
    is_patched = "Ubuntu" in kernel.version or read_text(_OVERLAY_SWITCH) == "Y\n"
    inputs = (source.image, source.template, *(word.split("=", 1)[-1] for word in source.template_options))
    return IdFacts(
        isolated=_reserve(wanted, host) if source.idmap == ISOLATED and not source.is_copy else IdMap(),
        has_user_namespaces=read_text("/proc/sys/user/max_user_namespaces") not in (None, "0\n"),
        overlay_has_userxattr=has_userxattr,
        mounts_overlays=has_userxattr or is_patched,
        parents=_parents(wanted.location.directory, *filter(None, [directory])),
        system_owner=system.st_uid if system else None,
        template_takes_map=takes_id_map(_template_text(source.template, host)),
        has_private_input=any(_is_private(path) for path in inputs if path.startswith("/")),
        image_map=map_of_image(_first_member(source.image)) if source.image else IdMap(),
    )


def supports_userxattr(kernel: str, lxc: str) -> bool:
    """Whether an overlay can have this option. An LXC from before July 2022 fails on every option of an overlay."""
    kernel_numbers, lxc_numbers = ([*map(int, re.findall(r"\d+", version))] for version in (kernel, lxc))
    return kernel_numbers >= [5, 11] and (not lxc or lxc_numbers >= [5, 0, 1])


def takes_id_map(script: str) -> bool:
    """Whether a template works in a user namespace. Most refuse to, and of an unknown template that must be assumed."""
    makes_devices = re.search(r"^\s*mknod\s", script, re.MULTILINE)  # as the busybox template of LXC 4 does for root
    return "LXC_MAPPED_UID" in script and "used for unprivileged" not in script and not makes_devices


def map_of_image(member: str) -> IdMap:
    """From tar's line for the first member, which belongs to the system's root."""
    owner = re.match(r"\S+ +(\d+)/(\d+) ", member)
    uid, gid = map(int, owner.groups()) if owner else (0, 0)
    return IdMap.starting_at(uid, gid) if uid >= IDS_PER_CONTAINER else IdMap()


def _first_member(image: str) -> str:
    """Empty for an image that is missing or damaged, which the plan or the unpacking reports."""
    if not os.path.isfile(encode(image)):
        return ""
    return run(["sh", "-c", 'tar --numeric-owner -tv "$@" | head -n 1', "sh", *reading(image)]).stdout


def _is_private(path: str) -> bool:
    found = status(real_path(path))
    if not found:
        return False
    above = _parents(path, os.path.join(os.path.dirname(path), "_"))  # also those of a symlink itself
    return not (found.st_mode & stat.S_IROTH and all(each.mode & stat.S_IXOTH for each in above))


def _template_text(template: str, host: Host) -> str:
    path = template if template.startswith("/") else f"{host.shared_directory}/templates/lxc-{template}"
    with suppress(OSError):  # the plan reports a template that is missing
        return read_text(path) or ""
    return ""


def _reserve(wanted: Wanted, host: Host) -> IdMap:
    from .isolation import reserve_isolated  # compiled only for this

    return reserve_isolated(wanted.location, host)


def _parents(*paths: str) -> tuple[Parent, ...]:
    """The directories above these paths that exist."""
    found = {}
    for path in map(real_path, paths):
        while path != "/":
            path = os.path.dirname(path)
            if each := status(path):
                found[path] = Parent(path, each.st_mode, each.st_uid, each.st_gid, _has_acl(path))
    return tuple(found.values())


def _has_acl(path: str) -> bool:
    with suppress(OSError):  # not every file system has attributes
        return "system.posix_acl_access" in os.listxattr(encode(path))
    return False
