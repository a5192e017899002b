"""Runs restic. The repository and the key reach it in its environment, which no process list shows."""

from __future__ import annotations

import random
import time
from contextlib import suppress
from typing import NamedTuple

from ...._host.commands import CommandTimeout, Completed, run, which
from ...._host.errors import BerthError
from ...._host.paths import decode, is_file
from ...repository import OWN_VARIABLES, Repository
from ..copying import Copier, KilledError, refuse_killed
from .failures import LASTING, Cause, RepositoryError, cause_of, explained, is_hopeless, refuse_old_restic

CACHE = "/var/cache/berth/restic"
INCOMPLETE = 3  # the exit status of a backup that lacks some files
_LONGEST_OUTPUT = 512 * 1024 * 1024
_LONGEST_ERRORS = 64 * 1024
_UNLOCK_TIMEOUT = 120
_PLAIN = 'cd "$0" && exec "$@"'
# sh has no pipefail, so restic's status leaves the pipeline on descriptor 4.
_PIPED = 'exec 3>&1; status=$({{ {{ "$@"; echo $? >&4; }} | {sink} >&3; }} 4>&1) && exit "$status"'


class Call(NamedTuple):
    words: tuple[str, ...]
    purpose: str  # follows "could not"
    directory: str = "/"
    stdin: bytes = b""
    sink: str = ""  # shell text that reads restic's output
    allowed: tuple[int, ...] = (0,)  # exit statuses
    opening: bool = False  # the run's first contact, at which a server that is down is not waited for
    target: str = ""  # a scratch repository with the same key, which restic works on instead
    copies: bool = False  # from the repository to the target


class _HopelessError(BerthError):
    """Ends a restic that retries in vain. The message is what restic has printed."""


class Restic:
    def __init__(self, repository: Repository, lock_timeout: float = 0) -> None:
        self.repository = repository
        self._lock_timeout = lock_timeout
        self._lasting: RepositoryError | None = None

    def unlocked(self, call: Call, copier: Copier) -> Completed:
        """Only reads. This works whoever has locked the repository, and on a server that is full or read-only."""
        return self.run(call._replace(words=("--no-lock", *call.words)), copier)

    def locked(self, call: Call, copier: Copier) -> Completed:
        """Removes dead locks, and waits for live locks. Once a wait has been in vain, the run waits no more."""
        deadline, attempts = time.monotonic() + self._lock_timeout, 0
        while True:
            try:
                return self.run(call, copier)
            except RepositoryError as error:
                if error.cause is not Cause.LOCKED:
                    raise
                if attempts and time.monotonic() >= deadline:
                    self._lock_timeout = 0
                    raise
            self._remove_dead_locks()
            # At random, or two hosts that want the repository for themselves would meet again and again.
            time.sleep(max(0, min(random.uniform(0, min(2 * attempts, 15)), deadline - time.monotonic())))
            attempts += 1

    def run(self, call: Call, copier: Copier) -> Completed:
        if self._lasting:
            raise RepositoryError(str(self._lasting), self._lasting.cause)
        try:
            done = self._run(call, copier)
            refuse_killed(done, "restic", call.purpose)
        except KilledError:
            self._after_kill(call)
            raise
        except _HopelessError as error:
            done = Completed(1, "", str(error))
            self._after_kill(call)
        except CommandTimeout as error:
            self._after_kill(call)
            raise self._failure(f"i/o timeout after {copier.timeout:g} s\n{error.partial.stderr}", call) from None
        # restic forget only warns of a snapshot that the server would not delete.
        if done.rc not in call.allowed or cause_of(done.stderr) is Cause.APPEND_ONLY:
            raise self._failure(done.stderr, call)
        return done

    def _failure(self, stderr: str, call: Call) -> RepositoryError:
        error = explained(stderr, self.repository, call.purpose)
        if call.opening and error.cause in LASTING:
            self._lasting = error
        return error

    def _run(self, call: Call, copier: Copier) -> Completed:
        program, key_file, said = which("restic"), self.repository.password_file, bytearray()
        if program is None:
            raise RepositoryError("restic is not installed; install the package restic, as the playbook backup does")
        if call.opening:
            refuse_old_restic(program, run([program, "version"]).stdout)
        if key_file and not is_file(key_file):
            raise RepositoryError(
                f"{self.repository.option('password_file')}: {key_file} is not a file on the host; put the key there"
            )

        def listen(chunk: bytes) -> None:
            said[:] = (said + chunk)[-_LONGEST_ERRORS:]
            if is_hopeless(decode(bytes(said)), opening=call.opening):
                raise _HopelessError(decode(bytes(said)))

        script = _PIPED.format(sink=call.sink) if call.sink else _PLAIN
        argv = ("sh", "-c", script, call.directory, program, "--quiet", *call.words)
        return copier.run(*argv, env=self._environment(call), stdin=call.stdin, limit=_LONGEST_OUTPUT, on_stderr=listen)

    def _environment(self, call: Call) -> dict[str, str]:
        repository = self.repository
        source = {
            "RESTIC_FROM_REPOSITORY": repository.url,
            "RESTIC_FROM_PASSWORD_FILE": repository.password_file,
            "RESTIC_FROM_PASSWORD": repository.password,
        }
        return {
            "RESTIC_CACHE_DIR": CACHE,
            **dict(repository.environment),
            **dict.fromkeys(OWN_VARIABLES, ""),
            **(source if call.copies else {}),
            "RESTIC_REPOSITORY": call.target or repository.url,
            "RESTIC_PASSWORD_FILE": repository.password_file,
            "RESTIC_PASSWORD": repository.password,
        }

    def _after_kill(self, call: Call) -> None:
        if "--no-lock" not in call.words:
            self._remove_dead_locks()

    def _remove_dead_locks(self) -> None:
        """restic removes only the locks of this host's dead processes, and locks that are 30 minutes old."""
        with suppress(BerthError):  # the call that needs the lock says what is wrong
            self._run(Call(("unlock",), "remove dead locks", opening=True), Copier(_UNLOCK_TIMEOUT))
