"""Decides, from what restic prints, why it failed. Before 0.17 its exit status is 1 for every cause."""

from __future__ import annotations

import re
from enum import Enum

from ...errors import ContainerError
from ...repository import Repository


class Cause(Enum):
    """In the order in which they are tried: restic asks whether there is a repository after any failure to open one."""

    WRONG_KEY = r"wrong password or no key found"
    LOCKED = r"repository is already locked"
    # SFTP has no status for a full disk or quota, only a write that fails.
    FULL = r'no space left on device|disk quota exceeded|insufficient storage|response.*\b507\b|Write: sftp: "Failure"'
    APPEND_ONLY = r"Remove\(<(snapshot|data|index)/.*(\b403\b|forbidden|denied|not permitted)|unable to remove"
    DENIED = r"permission denied|access denied|unauthorized|response.*\b40[13]\b|host key verification failed"
    UNREACHABLE = (
        r"unable to start the sftp session|ssh command exited|connection (refused|reset|lost|closed|timed out)"
        r"|no route to host|network is unreachable|no such host|dial tcp|i/o timeout|broken pipe|response.*\b50[234]\b"
    )
    MISSING = r"repository does not exist|unable to open config file.*(does not exist|no such file)"
    OTHER = ""


# These do not pass within a run, so the other containers need not wait for them again.
LASTING = (Cause.WRONG_KEY, Cause.UNREACHABLE)
_NOT_THERE = re.compile(r"does not exist|no such file", re.IGNORECASE)
_ENOUGH_RETRIES = 3
_OLDEST = (0, 14)


class RepositoryError(ContainerError):
    def __init__(self, message: str, cause: Cause = Cause.OTHER) -> None:
        super().__init__(message)
        self.cause = cause


def cause_of(stderr: str) -> Cause:
    return next(cause for cause in Cause if re.search(cause.value, stderr, re.IGNORECASE))


def refuse_old_restic(program: str, printed: str) -> None:
    """`printed` is the output of `restic version`. An older restic fails as if the repository were damaged."""
    found = re.match(r"restic ((\d+)\.(\d+)\S*)", printed)
    if found and (int(found[2]), int(found[3])) < _OLDEST:
        raise RepositoryError(
            f"a repository needs restic {_OLDEST[0]}.{_OLDEST[1]} or later, and {program} is {found[1]}; "
            "install a newer release from restic's own downloads as /usr/local/bin/restic"
        )


def is_hopeless(stderr: str, *, opening: bool) -> bool:
    """Whether restic retries what cannot succeed, which it would go on with for up to a quarter of an hour."""
    retries = [line for line in stderr.splitlines() if "retrying after" in line]
    refusals = (Cause.FULL, Cause.APPEND_ONLY, Cause.DENIED)
    futile = [line for line in retries if opening or cause_of(line) in refusals or _NOT_THERE.search(line)]
    return len(futile) >= _ENOUGH_RETRIES


def explained(stderr: str, repository: Repository, purpose: str) -> RepositoryError:
    """The error for the user, with no secret in it."""
    cause, name = cause_of(stderr), f"the repository {repository.shown}"
    key = repository.option("password_file" if repository.password_file else "password")
    create = "" if repository.prefix else f", or have the backup create it with {repository.option('init')}: true"
    text = {
        Cause.WRONG_KEY: f"the key does not open {name}; check {key}",
        Cause.LOCKED: f"another restic has locked {name}. A dead lock of another host ends after 30 minutes",
        Cause.FULL: f"there is no space left for {name}; free some space there",
        Cause.APPEND_ONLY: f"{name} refuses to delete, as an append-only server does",
        Cause.DENIED: f"access to {name} was denied; check the credentials and permissions, and for SSH the host key",
        Cause.UNREACHABLE: f"the server of {name} cannot be reached; check that it is up",
        Cause.MISSING: f"there is no repository at {repository.shown}; check its spelling and its disk{create}",
        Cause.OTHER: f"restic failed on {name}",
    }[cause]
    return RepositoryError(f"could not {purpose}: {text} (restic: {quoted(stderr, repository)})", cause)


def quoted(stderr: str, repository: Repository) -> str:
    """The beginning and the end of what restic said, with the secrets masked."""
    for secret in repository.secrets:
        stderr = stderr.replace(secret, "********")
    lines = dict.fromkeys(re.sub(r", retrying after [^:]*", "", line.strip()) for line in stderr.splitlines())
    said = [line for line in lines if line]
    return "; ".join(said if len(said) <= 4 else [*said[:2], *said[-2:]])[:1000] or "ended without a message"
