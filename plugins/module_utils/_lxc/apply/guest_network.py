"""Reads and writes the files with which a guest sets up its network."""

from __future__ import annotations

import glob
import ipaddress
import os
import re
from shlex import quote
from typing import Mapping, Sequence

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError, on_error
from ..._host.files import read_text
from ..._host.paths import decode, encode, is_file, is_link, read_link, real_path
from ..._host.processes import read_proc
from ..errors import ContainerError
from ..features.network.bridges import read_bridges
from ..features.network.guest_dns import RESOLV_CONF
from ..features.network.guest_files import (
    ENABLED,
    FILES,
    MARKED,
    OURS,
    PLACES,
    PROGRAMS,
    UNITS,
    Changes,
    Guest,
    dns_warnings,
    plan_changes,
)
from ..features.network.marks import UNMARK
from ..features.network.nics import field_of, interface_names, read_nics
from ..features.network.statics import Resolver, StaticNic, fingerprint, static_nics
from ..location import Location
from ..model import ABSENT, RUNNING, Actual
from ..observe.instances import addresses_of, find_instance
from ..outcome import Outcome
from ..steps import Rebuild, SetUpGuest
from ..storage.kinds import storage_of
from ..storage.overlay import Overlay
from .context import Context
from .inside import prepare
from .scripts import IS_OWN, token

_PURPOSE = "configure the static address inside the container"
_OF_RESOLVED = "/systemd/resolve/"
_READ = f"""\
printf '\\n%s start -\\n' $mark
for path in {" ".join(FILES)}; do
  if [ -f "$path" ] && is_own "$path"; then printf '\\n%s file %s\\n' $mark "$path"; cat "$path"; fi
done
for name in {" ".join(PROGRAMS)}; do
  if command -v $name >/dev/null; then printf '\\n%s program %s\\n' $mark $name; fi
done
for path in {" ".join(PLACES)}; do
  if [ -L $path -a ! -d $path ] || ! is_own $path; then printf '\\n%s foreign %s\\n' $mark $path; fi
done
for path in {" ".join(ENABLED)}; do
  name=${{path##*/}}
  if [ -L "$path" -a ! "{UNITS}/$name" -ef /dev/null ]; then printf '\\n%s service %s\\n' $mark "${{name%.*}}"; fi
done
case $(readlink {RESOLV_CONF}) in *{_OF_RESOLVED}*) printf '\\n%s resolved -\\n' $mark ;; esac
"""
# For a copy, which has none of its source's addresses. As shell text, this runs inside another script.
TAKE_BACK = f"""\
set -e
{IS_OWN}editable() {{ [ -f "$1" ] && is_own "$1"; }}
for file in {" ".join(OURS)}; do
  if editable "$file"; then rm -f "$file"; fi
done
for file in {" ".join(MARKED)}; do
  if editable "$file" && grep -q '^#berth[:+]' "$file"; then sed -i '{UNMARK}' "$file"; fi
done
"""
# A link to systemd-resolved's file is written only if that service is off, and then the link itself is replaced.
_WRITE = """\
put() {
  case $(readlink "$1") in */systemd/resolve/*) rm "$1" ;; esac
  [ ! -L "$1" ] || set -- "$(readlink -f "$1")" "$2"
  is_own "${1%/*}" || { echo "${1%/*} leads to a mount, which is not the container's own" >&2; exit 1; }
  mkdir -p "${1%/*}"
  rm -f "${1%/*}/.berth.tmp"
  [ ! -e "$1" ] || cp -p "$1" "${1%/*}/.berth.tmp"
  printf %s "$2" > "${1%/*}/.berth.tmp"
  mv -f "${1%/*}/.berth.tmp" "$1"
}
drop() {
  rm -f "$1"
  case ${1%/*} in *.network.d|*/resolved.conf.d) rmdir "${1%/*}" 2>/dev/null || true ;; esac
}
"""


def set_up_guest(step: SetUpGuest, context: Context) -> None:
    """Edits the guest's files, and records the addresses that the files now configure."""
    config, running = step.settings.config, find_instance(context.location) is not None
    source = context.outcome.wanted.source
    # A backup, and a system that `template: none` takes over, have the settings that their owner chose.
    new = context.actual.new and not source.restore_from and source.template != "none"
    new = new or context.outcome.plan.has(Rebuild)
    guest = read_inside(context.location, running=running)._replace(new=new)
    changes = _plan_edits(guest, config, context.outcome)
    with on_error(lambda: restore_guest(context), "Restoring the container's network files"):
        write_inside({path: after for path, (_before, after) in changes.items()}, context.location)
    record = step.settings.record
    due = {"stale_instance": record.stale_instance, "loaded_config": record.loaded_config} if running else {}
    context.update_record(guest_network=fingerprint(static_nics(config)), **due)


def fit_guest(location: Location, config: LxcConfig) -> None:
    """Edits the files of a stopped guest for the addresses of this config."""
    changes = _changes(read_inside(location, running=False), config)
    write_inside({path: after for path, (_before, after) in changes.items()}, location)


def restore_guest(context: Context) -> None:
    """Restores the old text of each guest file that this run has changed."""
    outcome = context.outcome
    write_inside({path: before for path, (before, _after) in outcome.guest_files.items()}, context.location)
    outcome.guest_files = {}
    context.update_record(guest_network=outcome.before.record.guest_network)


def predict_guest(outcome: Outcome) -> None:
    """For check mode: fills in the edits that a real run would make, without starting or thawing the container."""
    actual, settings = outcome.before, outcome.plan.settings
    if settings is None or actual.state == ABSENT or outcome.plan.has(Rebuild):
        return
    try:
        guest = read_inside(actual.location, running=True) if actual.state == RUNNING else read_outside(actual)
        if guest is None:
            outcome.warnings.append("check mode cannot read the guest's network files, so the diff omits their edits")
        else:
            _plan_edits(guest, settings.config, outcome)
    except (BerthError, OSError) as error:
        outcome.warnings.append(f"a real run may fail: {error}")


def _plan_edits(guest: Guest, config: LxcConfig, outcome: Outcome) -> Changes:
    """Notes the edits and their warnings in the outcome."""
    changes, statics = _changes(guest, config), static_nics(config)
    outcome.guest_files = changes
    if any(nic.ipv4 for nic in statics) and not outcome.before.record.guest_network:
        outcome.warnings += dns_warnings(guest, changes, _find_resolver(statics))
    return changes


def _changes(guest: Guest, config: LxcConfig) -> Changes:
    nics, statics = read_nics(config), static_nics(config)
    macs = {name: field_of(nics[index], "hwaddr") for index, name in interface_names(nics).items()}
    return plan_changes(guest, statics, macs, _find_resolver(statics))


def read_inside(location: Location, *, running: bool, purpose: str = _PURPOSE) -> Guest:
    mark = token()
    output = prepare(location, f"set -e\nmark={mark}\n{IS_OWN}{_READ}", running=running, purpose=purpose)
    parts = re.split(rf"\n{mark} (\w+) (.*)\n", output)
    rows = list(zip(parts[1::3], parts[2::3], parts[3::3]))
    if parts[1:2] != ["start"]:
        raise ContainerError(f"could not {purpose}: the network files are too long to read completely")
    programs, foreign, services, resolved = (
        frozenset(row[1] for row in rows if row[0] == kind) for kind in ("program", "foreign", "service", "resolved")
    )
    # An editor's swap file is not a setting, and a shell could not write it back.
    files = {path: text for kind, path, text in rows if kind == "file" and "\0" not in text}
    return Guest(files, programs, foreign, services, links_to_resolved=bool(resolved))


def read_outside(actual: Actual) -> Guest | None:
    """Reads a stopped guest's files from the host, if its rootfs is a directory. Follows no symlinks."""
    storage = storage_of(actual.config or LxcConfig.parse(""))
    layers = [
        real_path(each) for each in (storage.uses if isinstance(storage, Overlay) else [storage.directory]) if each
    ]
    if actual.up or os.geteuid() or not layers:
        return None
    found = _find(layers, [*FILES, *PLACES])
    links = {path: read_link(real) for path, real in found.items() if is_link(real)}
    files = {path: read_text(real) or "" for path, real in found.items() if path not in links and is_file(real)}
    programs = _find(layers, [f"{top}/*bin/{name}" for top in ("", "/usr") for name in PROGRAMS])
    units = _find(layers, [f"{UNITS}/*.service"])
    masked = {os.path.basename(path) for path, real in units.items() if is_link(real) and read_link(real) == os.devnull}
    enabled = {os.path.basename(path) for path, real in _find(layers, ENABLED).items() if is_link(real)} - masked
    return Guest(
        files,
        frozenset(map(os.path.basename, programs)),
        frozenset(links),
        frozenset(os.path.splitext(unit)[0] for unit in enabled),
        links_to_resolved=_OF_RESOLVED in links.get(RESOLV_CONF, ""),
    )


def _find(layers: Sequence[str], patterns: Sequence[str]) -> dict[str, str]:
    """The matching paths in the guest, each with its path on the host. None is below a symlink."""
    return {
        decode(path)[len(layer) :]: decode(path)
        for layer in layers
        for pattern in patterns
        for path in glob.glob(glob.escape(encode(layer)) + encode(pattern))
        if os.path.realpath(os.path.dirname(path)) == os.path.dirname(path)
    }


def write_inside(texts: Mapping[str, str | None], location: Location) -> None:
    lines = [
        f"drop {quote(path)}" if text is None else f"put {quote(path)} {quote(text)}" for path, text in texts.items()
    ]
    if lines:
        running = find_instance(location) is not None
        prepare(
            location,
            "\n".join(["set -e", IS_OWN, _WRITE, *lines]),
            running=running,
            purpose="edit the container's network files",
        )


def _find_resolver(statics: Sequence[StaticNic]) -> Resolver:
    """The DNS servers that DHCP would give: the host if it serves the container's subnet, or the host's servers."""
    bridges = read_bridges().by_name
    known = tuple(str(bridge.address.ip) for bridge in bridges.values())
    domains = {bridge.address.ip: bridge.domain for bridge in bridges.values()}
    own = [ipaddress.IPv4Address(address) for address in addresses_of(os.getpid()) if ":" not in address]
    sockets = read_proc(os.getpid(), "net/udp")
    # The interface with the gateway first: the server of an isolated bridge resolves no outside name.
    for nic in sorted(statics, key=lambda nic: not nic.gateways):
        near = [address for address in own if any(address in ipaddress.ip_interface(each).network for each in nic.ipv4)]
        if nic.ipv4 and nic.gateways and nic.link in bridges:  # a /32 reaches the bridge too
            near.append(bridges[nic.link].address.ip)
        for address in near:
            if any(f" {address.packed[::order].hex().upper()}:0035 " in sockets for order in (1, -1)):
                domain = domains.get(address, "")
                return Resolver((str(address),), domain, knows_containers=address in domains, bridge_addresses=known)
    for path in ("/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"):
        listed = re.findall(r"^nameserver[ \t]+([0-9a-fA-F.:]+)(?!\S)", read_text(path) or "", re.MULTILINE)
        reachable = [server for server in listed if not server.startswith("127.") and server != "::1"]
        if reachable:
            return Resolver(tuple(reachable), bridge_addresses=known)
    return Resolver()
