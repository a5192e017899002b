"""Gives a new guest its bridge's DNS server, if the guest would ignore the server that DHCP offers."""

from __future__ import annotations

import os
from dataclasses import replace

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError, describe
from ..._host.files import remove
from ..._host.paths import encode, is_link, real_path
from ..features.network.bridges import read_bridges
from ..features.network.guest_dns import RESOLV_CONF
from ..features.network.guest_files import ignores_leased_dns, with_leased_dns
from ..features.network.nics import field_of, read_nics
from ..features.network.statics import Resolver, static_nics
from ..model import STOPPED
from ..steps import Rebuild
from ..storage.kinds import storage_of
from .context import Context
from .guest_network import read_inside, read_outside, write_inside

_PURPOSE = "read the container's network files"


def set_up_dns(config: LxcConfig, context: Context) -> None:
    """For root, a rootfs in a directory is edited from the host, which saves a start of the container."""
    source, actual = context.outcome.wanted.source, replace(context.actual, config=config)
    if context.outcome.plan.has(Rebuild):  # which has stopped the container
        actual = replace(actual, state=STOPPED)
    links = [field_of(nic, "link") for nic in read_nics(config).values() if field_of(nic, "link")]
    # A backup and `template: none` have their owner's settings. The busybox template's udhcpc writes the file itself.
    if source.restore_from or source.template in ("none", "busybox") or not links:
        return
    if any(nic.ipv4 for nic in static_nics(config)):  # SetUpGuest follows
        return
    try:
        outside = read_outside(actual)
        resolver = _resolver(links) if outside is None or ignores_leased_dns(outside) else None
        if resolver is None:
            return
        guest = outside or read_inside(context.location, running=actual.up, purpose=_PURPOSE)
        text = with_leased_dns(guest._replace(new=True), resolver, is_clone=bool(source.clone_from))
        if text is None:
            return
        directory = storage_of(config).directory
        if outside and directory and not storage_of(config).lower_layers:
            _write_outside(real_path(directory) + RESOLV_CONF, text)
        else:
            write_inside({RESOLV_CONF: text}, context.location)
    except (BerthError, OSError) as error:
        context.outcome.warnings.append(
            f"names may not resolve in the container ({describe(error)}); check its {RESOLV_CONF}"
        )


def _resolver(links: list[str]) -> Resolver | None:
    """Prefers a bridge with NAT: the server of an isolated bridge resolves no outside name."""
    bridges = read_bridges().by_name
    own = sorted((bridges[link] for link in links if link in bridges), key=lambda bridge: not bridge.nat)
    if not own:
        return None
    known = tuple(str(bridge.address.ip) for bridge in bridges.values())
    return Resolver((str(own[0].address.ip),), own[0].domain, knows_containers=True, bridge_addresses=known)


def _write_outside(path: str, text: str) -> None:
    """Follows no symlink of the guest. The container is stopped, and a run that is killed here is repeated."""
    directory = os.path.dirname(path)
    if is_link(directory):
        raise BerthError("/etc is a symlink")
    owner = os.stat(encode(directory))
    remove(path)
    with open(encode(path), "xb") as file:
        os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
        os.fchmod(file.fileno(), 0o644)
        file.write(encode(text))
