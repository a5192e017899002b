"""Brings a container back on the source if the controller dies between the stop and the start on the target.

The stop writes a ticket into a file in /run, and starts a guardian. Whatever works for the move locks that file and
adds a line. Once nothing has done so for a while, the guardian takes the move back. Before the target may start the
container, the source gets a durable mark. The guardian and the mark both need the ticket, and void it under the
container's lock, so only one of the two happens.
"""

from __future__ import annotations

import fcntl
from contextlib import contextmanager
from shlex import join, quote
from typing import Iterator, NamedTuple

from ..._host.files import remove, sync_directory
from ..._host.guardian import detach
from ..._host.paths import encode, exists
from ..apply.locks import container_lock_file, runtime_file
from ..hold import MOVING, release_command
from ..location import Location
from ..move_journal import FILE

MARK = "berth-move.handed-over"
_REFUSAL = "the source has taken the move back, because the controller was silent for too long or another run took over"
_WATCH = """\
idle=0
while sleep 1; {valid}; do
  seen=$size; size=$(wc -c < {lease})
  if flock --nonblock {lease} true && [ "$size" = "$seen" ]; then idle=$((idle + 1)); else idle=0; fi
  [ $idle -lt {patience} ] || exec {take_back}
done
"""
_TAKE_BACK = """\
{valid} && [ ! -e {mark} ] || exit
: > {lease}
{release} && rm -f {journal} || exit
{resume}
"""


class Lease(NamedTuple):
    location: Location
    ticket: str

    @contextmanager
    def taken(self, resume: str, patience: float) -> Iterator[None]:
        """Replaces any earlier lease, and holds this one during the block. The caller has the container's lock."""
        withdraw(self.location)
        with open(encode(_file(self.location)), "wb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            file.write(encode(f"{self.ticket}\n"))
            detach(self._guardian(resume, patience))
            yield

    def holding(self, script: str) -> str:
        """A script that holds the lease while it runs this script, however long that takes."""
        lease = _file(self.location)
        return join(
            ["flock", "--shared", "--close", lease, "sh", "-c", f"{self._require}; echo >> {quote(lease)}; {script}"]
        )

    def hand_over(self) -> str:
        """The script that must succeed before the target starts the container."""
        mark, lease = self.location.file(MARK), quote(_file(self.location))
        flush = join(["sync", mark, self.location.directory])
        return self._locked(f"{self._require}; : > {quote(mark)} && {flush} && : > {lease}")

    @property
    def _valid(self) -> str:
        return join(["grep", "-qsxF", self.ticket, _file(self.location)])

    @property
    def _require(self) -> str:
        return f"{self._valid} || {{ echo {quote(_REFUSAL)} >&2; exit 1; }}"

    def _locked(self, script: str) -> str:
        return join(["flock", "--close", "--timeout=3600", container_lock_file(self.location), "sh", "-c", script])

    def _guardian(self, resume: str, patience: float) -> str:
        config = self.location.file("config")
        words = {"valid": self._valid, "lease": quote(_file(self.location))}
        take_back = _TAKE_BACK.format(
            **words,
            mark=quote(self.location.file(MARK)),
            journal=quote(self.location.file(FILE)),
            release=release_command(config, MOVING),
            resume=resume,
        )
        return _WATCH.format(**words, patience=max(1, round(patience)), take_back=self._locked(take_back))


def is_handed_over(location: Location) -> bool:
    return exists(location.file(MARK))


def withdraw(location: Location) -> None:
    """Ends the lease and the target's permission. The caller has the container's lock."""
    remove(_file(location))
    if is_handed_over(location):
        remove(location.file(MARK))
        sync_directory(location.directory)


def _file(location: Location) -> str:
    return runtime_file(f"{location.label}.move")
