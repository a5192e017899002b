"""Builds the shell text that runs inside a container. It travels on standard input, so it is in no process list."""

from __future__ import annotations

import os
from shlex import quote
from typing import Mapping

# A path that is bound in from the host is not the container's to edit, also where a symlink leads to it.
IS_OWN = """\
is_own() {
  set -- "$(readlink -f "$1" 2>/dev/null || echo "$1")"
  while read -r _ _ _ _ point _; do
    case $1/ in "$point"/*) return 1 ;; esac
  done < /proc/self/mountinfo
}
"""


def token() -> str:
    return f"berth-{os.urandom(8).hex()}"


def run_as_file(script: str, environment: Mapping[str, str], *, shell: str = "/bin/sh") -> str:
    """Runs a user's script from a file, so that its standard input is its own. `shell` is shell text."""
    first = script.partition("\n")[0]
    # Naming the interpreter, as the kernel would, also works where /run is mounted noexec.
    interpreter = " ".join(map(quote, first[2:].strip().split(None, 1))) if first.startswith("#!") else ""
    mark = token()
    exports = "".join(f"export {name}={quote(value)}\n" for name, value in environment.items())
    body = script if script.endswith("\n") else script + "\n"
    return f"""\
for berth_dir in /run /dev /tmp; do [ -d $berth_dir ] && [ -w $berth_dir ] && break; done
set -- $berth_dir/.{mark}
trap "rm -f $1" EXIT
(umask 077; set -C; cat > "$1") <<'{mark}'
{body}{mark}
(
{exports}exec {interpreter or shell} "$1"
)
"""


def with_exit_status(script: str, mark: str) -> str:
    """Has the script print its status: LXC's tools mix it up with their own, and older ones give 0 for a kill."""
    return f"""\
{{
export HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
umask 022
cd /
(
{script}
) </dev/null
printf '\\n{mark} %s\\n' $?
exit 0
}}
"""
