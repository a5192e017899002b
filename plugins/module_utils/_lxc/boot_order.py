"""The script that starts containers in order at boot, whether lxc.service or a unit of their own would start them.

LXC sorts only within a group and knows no unit, and the units all wait for lxc.service. So the script runs as the first
part of lxc.service, and leaves the rest of it nothing to do.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from .._host import stored
from .._host.files import read_text
from .._host.paths import in_home, is_link

FORMAT = 1
_MARK = "# Written by berth.containers, format "
_SCRIPT = r"""# Starts the containers that are due at this boot, by lxc.start.order and lxc.start.delay.
manager=$1

# Prints: order, delay, unit, folder.
describe() {
  for key in order delay; do
    value=$(lxc-info -P "${2%/*}" -n "${2##*/}" -H -c lxc.start.$key)
    printf '%s ' "${value:-0}"
  done
  printf '%s %s\n' "$1" "$2"
}

listed() (
  LXC_AUTO=true BOOTGROUPS=onboot, OPTIONS=
  for file in /etc/default/lxc /etc/sysconfig/lxc; do [ ! -f $file ] || . $file >&2; done
  [ "$LXC_AUTO" != true ] || lxc-autostart --list $OPTIONS ${BOOTGROUPS:+-g $BOOTGROUPS}
)

due() {
  lxc_path=$(lxc-config lxc.lxcpath)
  [ "$manager" = --user ] || listed | while read -r line; do describe - "$lxc_path/${line% *}"; done
  systemctl "$manager" list-jobs --no-legend --full 'berth-lxc-*' 'lxc@*' | while read -r _ unit job _; do
    case "$job $unit" in
      "start lxc@"*) name=${unit#lxc@}; describe "$unit" "$lxc_path/${name%.service}" ;;
      start*) describe "$unit" "$(systemctl "$manager" show -p ExecStart "$unit" |
        sed -n 's/\$\$/$/g; s/.* --logfile=\(.*\)\/berth.log --logpriority.*/\1/p')" ;;
    esac
  done
}

start() {
  if [ "$1" = - ]; then
    lxc-start -P "${2%/*}" -n "${2##*/}"
    return
  fi
  # Its job waits for this script, so it is told not to.
  systemctl "$manager" start --job-mode=ignore-dependencies "$1" || return
  for _ in $(seq 60); do
    lxc-wait -P "${2%/*}" -n "${2##*/}" -s RUNNING -t 1 && return
    systemctl "$manager" is-active --quiet "$1" || break
  done
  return 1
}

due | sort -s -n -k 1,1 | while read -r _ delay unit folder; do
  echo "starting $folder"
  if start "$unit" "$folder" </dev/null; then sleep "$delay"; else echo "$folder did not start" >&2; fi
done
"""
_USER_UNIT = """\
[Unit]
Description=Start LXC containers in order

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh %h/.config/lxc/berth-start-order --user
"""


class BootOrder(NamedTuple):
    installed: bool = False
    runs: bool = True  # whether the script runs at boot, once installed


def boot_files() -> dict[str, str]:
    """The text of each file, the script first."""
    if os.geteuid():
        name, units = "berth-start-order.service", in_home(".config/systemd/user")
        files = {
            in_home(".config/lxc/berth-start-order"): _SCRIPT,
            f"{units}/{name}": _USER_UNIT,
            f"{units}/berth-lxc-.service.d/start-order.conf": f"[Unit]\nWants={name}\nAfter={name}\n",
        }
    else:
        drop_in = "[Service]\nExecStartPre=-/bin/sh /etc/lxc/berth-start-order --system\n"
        files = {
            "/etc/lxc/berth-start-order": _SCRIPT,
            "/etc/systemd/system/lxc.service.d/berth-start-order.conf": drop_in,
        }
    return {path: f"{_MARK}{FORMAT}.\n{text}" for path, text in files.items()}


def read_boot_order() -> BootOrder:
    """A file that a later release has written counts as installed, and so stays."""
    runs = bool(os.geteuid()) or is_link("/etc/systemd/system/multi-user.target.wants/lxc.service")
    found = {path: read_text(path) or "" for path in boot_files()}
    try:
        for path, text in found.items():
            stored.header_format(text, _MARK, path=path, newest=FORMAT)
    except stored.NewerFormat:
        return BootOrder(installed=True, runs=runs)
    return BootOrder(installed=found == boot_files(), runs=runs)
