"""Makes a guest keep its static addresses. Left alone, stock guests run DHCP and drop them."""

from __future__ import annotations

import ipaddress
import os
import re
from shlex import quote
from typing import Sequence

from ..._host.files import read_text
from ..._host.processes import read_proc
from ..features.network.statics import StaticNic, fingerprint, static_nics
from ..observe.instances import addresses_of, find_instance
from ..steps import SetUpGuest
from .context import Context
from .inside import prepare
from .scripts import IS_OWN

# Each edit is marked, so that a later run can take it back before it makes its own.
_UNDO = r"""set -e
handled=
editable() { [ -f "$1" ] && is_own "$1"; }
for file in /etc/systemd/network/05-berth-*.network /etc/systemd/network/*.network.d/berth.conf \
  /etc/NetworkManager/conf.d/90-berth-*.conf; do
  if editable "$file"; then rm -f "$file"; fi
done
ifupdown="/etc/network/interfaces /etc/network/interfaces.d/*"
udhcpc="/etc/udhcpc/default.script /usr/share/udhcpc/default.script"
for file in /etc/init.d/rcS $ifupdown $udhcpc; do
  if editable "$file" && grep -q '^#berth:' "$file"; then sed -i '/^#berth:/{s/^#berth://;n;d;}' "$file"; fi
done
has_networkd() { command -v networkctl >/dev/null && is_own /etc/systemd/network; }
override() {
  editable "$1" && grep -qE "$2" "$1" || return 0
  handled=1
  sed -i -E "/$2/{h;s/^/#berth:/;p;g;$3;}" "$1"
}
"""
_STATIC_IPV4 = r"""
if has_networkd; then
  mkdir -p /etc/systemd/network
  printf '%s\n' @networkd@ > /etc/systemd/network/05-berth-@name@.network
  handled=1
fi
if [ -d /etc/NetworkManager ] && is_own /etc/NetworkManager/conf.d; then
  mkdir -p /etc/NetworkManager/conf.d
  printf '%s\n' '[device-berth-@name@]' 'match-device=interface-name:@name@' managed=0 \
    > /etc/NetworkManager/conf.d/90-berth-@name@.conf
  handled=1
fi
for file in $ifupdown; do
  override "$file" '^[[:space:]]*iface[[:space:]]+@pattern@[[:space:]]+inet[[:space:]]+dhcp' 's/dhcp/manual/'
  if grep -qsE '^[[:space:]]*iface[[:space:]]+@pattern@[[:space:]]' "$file"; then handled=1; fi
done
[ @name@ != eth0 ] || override /etc/init.d/rcS '^\/bin\/udhcpc$' 's/.*/:/'
"""
# IPv4 stays the guest's own business, so its files are only added to.
_STATIC_IPV6_ONLY = r"""
if has_networkd; then
  for file in /etc/systemd/network/*.network 10-netplan-@name@.network; do
    [ -f "$file" ] || { [ -d /etc/netplan ] && [ "${file#10-netplan}" != "$file" ]; } || continue
    mkdir -p "/etc/systemd/network/${file##*/}.d"
    printf '%s\n' '[Network]' KeepConfiguration=static > "/etc/systemd/network/${file##*/}.d/berth.conf"
  done
  handled=1
fi
for file in $udhcpc; do override "$file" '^[[:space:]]*ip addr flush' 's/ip addr/ip -4 addr/'; done
"""
_NAMESERVERS = r"""
if [ ! -L /etc/resolv.conf ] && is_own /etc/resolv.conf && ! grep -qs '^nameserver' /etc/resolv.conf; then
  printf '\nnameserver %s' @servers@ >> /etc/resolv.conf; echo >> /etc/resolv.conf
fi
"""
_UNKNOWN_MANAGER = r"""
for program in netifd wickedd connmand dhcpcd; do
  if [ -z "$handled" ] && command -v $program >/dev/null; then
    echo "its network is run by $program, which would drop the address, and which this module cannot set up;" \
      "set the address inside the guest, or reserve it in the DHCP server for the container's MAC" >&2
    exit 1
  fi
done
"""


def set_up_guest(step: SetUpGuest, context: Context) -> None:
    """Edits the guest's files, and records the addresses that they are now fit for."""
    nics, running = static_nics(step.settings.config), find_instance(context.location) is not None
    script = setup_script(nics, _find_nameservers(nics))
    prepare(context.location, script, running=running, purpose="make it keep its static address")
    record = step.settings.record
    due = {"stale_instance": record.stale_instance, "loaded_config": record.loaded_config} if running else {}
    context.update_record(guest_network=fingerprint(nics), **due)


def setup_script(statics: Sequence[StaticNic], nameservers: Sequence[str]) -> str:
    """The shell text that takes back earlier edits, and makes those for these addresses."""
    parts = [IS_OWN, _UNDO]
    for static in statics:
        if not re.fullmatch(r"[\w.@+-]+", static.name):
            continue  # no shell or glob character can be in a name that a task gave
        text = _STATIC_IPV4 if static.ipv4 else _STATIC_IPV6_ONLY
        fills = {
            "name": static.name,
            "pattern": re.sub(r"([.+])", r"[\1]", static.name),
            "networkd": " ".join(map(quote, _networkd(static, nameservers))),
        }
        for word, value in fills.items():
            text = text.replace(f"@{word}@", value)
        parts.append(text)
    if nameservers and any(static.ipv4 for static in statics):
        parts.append(_NAMESERVERS.replace("@servers@", " ".join(map(quote, nameservers))))
    return "".join([*parts, _UNKNOWN_MANAGER if statics else ""])


def _find_nameservers(statics: Sequence[StaticNic]) -> list[str]:
    """What DHCP would have given: the host, if it answers on the container's subnet, or else the host's own servers."""
    subnets = [ipaddress.ip_network(value, strict=False) for static in statics for value in static.ipv4]
    sockets = read_proc(os.getpid(), "net/udp")
    for address in map(ipaddress.ip_address, addresses_of(os.getpid())):
        bound = {f" {address.packed[::order].hex().upper()}:0035 " for order in (1, -1)}
        if any(address in subnet for subnet in subnets) and any(text in sockets for text in bound):
            return [str(address)]
    for path in ("/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"):
        listed = re.findall(r"^nameserver[ \t]+([0-9a-fA-F.:]+)(?!\S)", read_text(path) or "", re.MULTILINE)
        reachable = [server for server in listed if not server.startswith("127.") and server != "::1"]
        if reachable:
            return reachable
    return []


def _networkd(static: StaticNic, nameservers: Sequence[str]) -> list[str]:
    lines = [
        "# Written by berth.containers from the container's LXC config.",
        "[Match]",
        f"Name={static.name}",
        "[Network]",
    ]
    # KeepConfiguration spares the routes that LXC made for a gateway of "auto" or "dev".
    lines += ["DHCP=no", "KeepConfiguration=yes"]
    lines += [f"Address={value}" for value in static.ipv4 + static.ipv6]
    lines += [f"DNS={server}" for server in nameservers]
    for gateway in static.gateways:
        lines += [] if gateway in ("auto", "dev") else ["[Route]", f"Gateway={gateway}", "GatewayOnLink=yes"]
    return lines
