"""The options that name a restic repository and its key."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any, Mapping
from urllib.parse import unquote

from .._host.errors import BerthError, check_known, invalid, option_name
from .._host.inputs import parse_lines
from .values import absolute_path

SCHEME = "restic:"  # begins the address of a backup in a repository
KEYS = ("repository", "password_file", "password", "secret_environment")
_BACKENDS = ("sftp", "rest", "s3", "b2", "azure", "gs", "swift", "rclone")
_URL_PASSWORD = re.compile(r"(://[^:/@]*):(.*)@", re.DOTALL)
# restic refuses to run with two variables for one setting, and the collection sets these itself.
OWN_VARIABLES = (
    *("RESTIC_REPOSITORY", "RESTIC_REPOSITORY_FILE"),
    *("RESTIC_PASSWORD", "RESTIC_PASSWORD_FILE", "RESTIC_PASSWORD_COMMAND"),
    *("RESTIC_FROM_REPOSITORY", "RESTIC_FROM_REPOSITORY_FILE"),
    *("RESTIC_FROM_PASSWORD", "RESTIC_FROM_PASSWORD_FILE", "RESTIC_FROM_PASSWORD_COMMAND"),
)


@dataclass(frozen=True)
class Repository:
    url: str = field(repr=False)  # in restic's spelling, which may hold a password
    password_file: str = ""
    password: str = field(default="", repr=False)
    environment: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    prefix: str = field(default="", compare=False)  # of the options' names, in messages

    @property
    def shown(self) -> str:
        """The URL without its password."""
        return _URL_PASSWORD.sub(r"\1@", self.url)

    @property
    def place(self) -> str:
        """The directory part of the addresses of its backups."""
        return f"{SCHEME}{self.shown}".rstrip("/")

    @property
    def directory(self) -> str:
        """Where the repository is on this host; empty if it is on a server."""
        return self.url if self.url.startswith("/") else ""

    @property
    def secrets(self) -> list[str]:
        """The longest first, which is the order to mask them in."""
        every = {self.password, *url_secrets(self.url), *(value for _name, value in self.environment)}
        return sorted(filter(None, every), key=len, reverse=True)

    @property
    def sufficient_key_file(self) -> str:
        """The password file, if nothing else that is secret is needed to open the repository."""
        return "" if self.secrets else self.password_file

    def option(self, name: str) -> str:
        return option_name(f"{self.prefix}{name}")

    def as_options(self) -> dict[str, Any]:
        values = (self.url, self.password_file, self.password, dict(self.environment))
        return {key: value for key, value in zip(KEYS, values) if value}


def without_scheme(address: str) -> str:
    """A path, if the backup is on this host."""
    return address[len(SCHEME) :] if address.startswith(SCHEME) else address


def url_secrets(url: str) -> list[str]:
    found = _URL_PASSWORD.search(url)
    return [found.group(2), unquote(found.group(2))] if found else []


def parse_repository(options: Mapping[str, Any], *, prefix: str = "") -> Repository:
    """Reads the options of KEYS. No error quotes a value that may be a secret."""
    url, file, password = (_text(options, key, prefix) for key in KEYS[:3])
    if bool(file) == bool(password):
        either = f"{option_name(f'{prefix}password_file')} or {option_name(f'{prefix}password')}"
        advice = "not both" if file else "and keep a copy of the key away from the host"
        raise invalid(f"{prefix}repository", f"needs its key: set {either}, {advice}")
    return Repository(
        _url(url, f"{prefix}repository"),
        absolute_path(os.path.expanduser(file), option=f"{prefix}password_file") if file else "",
        password,
        _environment(options.get("secret_environment") or {}, f"{prefix}secret_environment"),
        prefix,
    )


def parse_restore_from(given: Mapping[str, Any]) -> tuple[str, Repository]:
    """The address of the backup that the mapping names, or else the repository's place; and the repository."""
    check_known("key of restore_from", given, (*KEYS, "backup"))
    repository = parse_repository(given, prefix="restore_from.")
    backup = _text(given, "backup", "restore_from.").rpartition("/")[2]
    return f"{repository.place}/{backup}" if backup else repository.place, repository


def _text(options: Mapping[str, Any], key: str, prefix: str) -> str:
    value = options.get(key)
    if value is not None and (not isinstance(value, str) or "\0" in value):
        raise invalid(f"{prefix}{key}", "must be text without NUL bytes; quote it")
    return value or ""


def _url(url: str, option: str) -> str:
    backend, _colon, rest = url.partition(":")
    if re.search(r"[\r\n]", url):
        raise invalid(option, "must be one line")
    if url.startswith(("/", "local:/")):
        return absolute_path(rest if backend == "local" else url, option=option)
    if backend not in _BACKENDS or not rest:
        raise invalid(option, f"must be an absolute path, or begin with one of {':, '.join(_BACKENDS)}:")
    if backend == "rclone" and "=" in rest:
        raise invalid(option, "has rclone settings, which would show in the process list; put them in rclone's config")
    if backend != "rest" and url_secrets(url):
        raise invalid(option, "has a password, which restic reads only from a rest: URL; take the password out")
    return url


def _environment(given: object, option: str) -> tuple[tuple[str, str], ...]:
    variables = parse_lines(given)
    if not isinstance(variables, dict):
        raise invalid(option, "must be a mapping of variable names to values")
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(name)):  # NAME=value in place of a name is not quoted back
            raise invalid(option, "has a key that is not a variable name")
        if name in OWN_VARIABLES:
            raise BerthError(f"{option} cannot set {name}; use the options for the repository and key", option=option)
        if type(value) is not int and (not isinstance(value, str) or "\0" in value):
            raise BerthError(f"{option}.{name} must be text without NUL bytes; quote it", option=option)
    return tuple((name, str(value)) for name, value in variables.items())
