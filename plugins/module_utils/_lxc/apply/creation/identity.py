"""Gives a copied rootfs an identity of its own."""

from __future__ import annotations

import os

from ..guest_network import TAKE_BACK
from ..scripts import IS_OWN

_HOST_NAME = r"""
if editable /etc/hostname; then
  read -r old < /etc/hostname || true
  echo "$name" > /etc/hostname
fi
old=${old%%.*}
case $old in ''|localhost|*[!A-Za-z0-9_-]*) ;; *)
  if editable /etc/hosts; then
    # Twice, as two matches cannot share the blank between them.
    rename="s/([[:space:]])$old([[:space:].]|\$)/\\1$name\\2/g"
    sed -i -E "$rename;$rename" /etc/hosts
  fi ;;
esac
"""
_SCRIPT = r"""
for file in /etc/machine-id /var/lib/dbus/machine-id; do
  if editable "$file" && [ ! -L "$file" ]; then echo "$machine_id" > "$file"; fi
done
had_keys=
for file in /etc/ssh/ssh_host_*_key; do
  if editable "$file"; then rm -f "$file" "$file.pub" "$file-cert.pub"; had_keys=1; fi
done
if [ -n "$had_keys" ] && command -v ssh-keygen >/dev/null; then ssh-keygen -A >/dev/null; fi
for kind in rsa ecdsa ed25519; do
  file=/etc/dropbear/dropbear_${kind}_host_key
  if editable "$file"; then rm -f "$file" "$file.pub"; dropbearkey -t $kind -f "$file" >/dev/null 2>&1 || true; fi
done
for file in /var/lib/dhcp/*.leases /var/lib/dhcpcd/duid /var/lib/systemd/random-seed; do
  if editable "$file"; then rm -f "$file"; fi
done
"""


def identity_script(name: str, old_name: str) -> str:
    """The shell text that does so, and takes back the set-up for the source's static addresses."""
    # Container names need no quoting.
    return f"{TAKE_BACK}\nname={name} old={old_name} machine_id={os.urandom(16).hex()}\n{_HOST_NAME}{_SCRIPT}"


def name_script(name: str, old_name: str) -> str:
    """The shell text that changes only its host name, and that only if it was the container's."""
    editable = 'editable() { [ -f "$1" ] && is_own "$1"; }'
    other = 'if editable /etc/hostname; then read -r own < /etc/hostname; [ "$own" = "$old" ] || exit 0; fi'
    return f"{IS_OWN}{editable}\nname={name} old={old_name}\n{other}\nset -e\n{_HOST_NAME}"
