"""Opens the store that a module's options name."""

from __future__ import annotations

from functools import lru_cache
from os.path import dirname
from typing import Any, Mapping

from ..._host.errors import invalid, option_name
from ..._host.quantities import parse_duration
from ..repository import KEYS, Repository, parse_repository
from ..values import absolute_path
from .store import DirectoryStore, Store

STORE_OPTIONS: dict[str, dict[str, Any]] = {
    "dest": {"type": "path"},
    "repository": {"type": "str", "no_log": False},
    "password_file": {"type": "path", "no_log": False},
    "password": {"type": "str", "no_log": True},
    "secret_environment": {"type": "raw", "no_log": True},
}
WRITING_OPTIONS: dict[str, dict[str, Any]] = {
    "init": {"type": "bool", "default": False},
    "lock_timeout": {"type": "raw", "default": "5m"},
}
UNLOGGED_STORE_OPTIONS = ("repository", "password", "secret_environment")  # for `Module(unlogged=...)`


def open_store(options: Mapping[str, Any]) -> Store:
    """Checks the options of STORE_OPTIONS. Only a module that has WRITING_OPTIONS too can write to a repository."""
    if bool(options.get("dest")) == bool(options.get("repository")):
        problem = "cannot both be set" if options.get("dest") else "are both missing"
        raise invalid("dest", f"and {option_name('repository')} {problem}; set one, to say where the backups are")
    if options.get("dest"):
        for name in filter(options.get, (*KEYS, "init")):
            raise invalid(name, f"applies only with {option_name('repository')}; backups in a directory have no key")
        return DirectoryStore(absolute_path(options["dest"], option="dest"))
    if "init" not in options:
        return reader_of(parse_repository(options))
    lock_timeout = parse_duration(options["lock_timeout"], option="lock_timeout")
    return _writer_of(parse_repository(options), bool(options["init"]), lock_timeout)


@lru_cache(maxsize=None)
def reader_of(repository: Repository) -> Store:
    """One store for the whole run, which so lists the repository only once."""
    from .restic.store import ResticStore  # a directory needs none of this code

    return ResticStore(repository)


@lru_cache(maxsize=None)
def _writer_of(repository: Repository, init: bool, lock_timeout: float) -> Store:
    """One store for all containers, which so wait only once for a server that is down, and prune together."""
    from .restic.store import ResticStore, Writing

    return ResticStore(repository, Writing(init, lock_timeout))


def store_of(address: str, repository: Repository | None) -> Store:
    """The store to read this backup from."""
    return reader_of(repository) if repository else DirectoryStore(dirname(address))
