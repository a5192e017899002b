"""The `bootstrap` option: setup inside a container, which runs until it has succeeded once."""

from __future__ import annotations

import hashlib
import ipaddress
import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, Iterator, Mapping, Optional

from ..._formats.lxc_config import LxcConfig
from ..._host.errors import BerthError
from ..._host.findings import Finding
from ..._host.inputs import parse_lines
from ..._host.quantities import parse_duration
from ..host_facts import HostFacts
from ..model import WITH_IDENTITY, WITH_STATE, Actual, Carried, Copying, Settings, Wanted
from ..plan_facts import Facts
from ..steps import Step
from ..values import one_line, script_text
from .base import Feature

SHORTEST_SECRET = 8  # masking a shorter secret would garble other text


@dataclass(frozen=True)
class Bootstrap:
    script: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    secret_environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    password_hash: str = field(default="", repr=False)
    authorized_keys: tuple[str, ...] = ()
    nameservers: tuple[str, ...] = ()
    search_domains: tuple[str, ...] = ()
    timeout: float = 1800
    rerun_when_changed: bool = False
    existing: str = ""  # run or skip, if the task says

    @property
    def digest(self) -> str:
        """Detects a changed bootstrap. The digest is stored, so it covers only the names of secrets."""
        public = [self.script, self.environment, self.authorized_keys, self.nameservers, self.search_domains]
        covered = json.dumps([public, sorted(self.secret_environment), bool(self.password_hash)], sort_keys=True)
        return hashlib.sha256(covered.encode()).hexdigest()

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (*self.secret_environment.values(), self.password_hash) if secret]


@dataclass(frozen=True)
class RunBootstrap(Step):
    action = "bootstrapped"
    bootstrap: Bootstrap

    def inside(self) -> str:
        bootstrap = self.bootstrap
        lines = [f"authorized key: {key}" for key in bootstrap.authorized_keys]
        if bootstrap.password_hash:
            lines.append("root's password is set")
        lines += [f"name server: {server}" for server in bootstrap.nameservers]
        lines += [f"search domain: {domain}" for domain in bootstrap.search_domains]
        if bootstrap.script:
            lines.append("the script runs")
        return "".join(f"# bootstrap: {line}\n" for line in lines)


class BootstrapFeature(Feature[Optional[Bootstrap]]):
    options = {
        "bootstrap": {
            "type": "dict",
            "options": {
                "script": {"type": "str"},
                "environment": {"type": "dict"},
                # Masked by options/secrets.py: no_log would also mask a short value wherever it occurs in the result.
                "secret_environment": {"type": "dict", "no_log": False},
                "password_hash": {"type": "str", "no_log": False},
                "timeout": {"type": "raw"},
                "rerun": {"type": "str", "choices": ["never", "when_changed"]},
                "existing": {"type": "str", "choices": ["skip", "run"]},
                "authorized_keys": {"type": "raw", "no_log": False},
                "nameservers": {"type": "list", "elements": "str"},
                "search_domains": {"type": "list", "elements": "str"},
            },
        }
    }
    carried_fields = {"bootstrap": WITH_STATE, "bootstrap_due": WITH_IDENTITY}

    def parse(self, options: Mapping[str, Any]) -> Bootstrap | None:
        return _parse(options["bootstrap"]) if "bootstrap" in options else None

    def carry(self, carried: Carried, copying: Copying) -> Carried:
        """An archive has no record, and its container counts as bootstrapped."""
        bootstrap = self.wanted(copying.wanted) if copying.wanted else None
        if bootstrap and copying.record is None:
            return carried._replace(record=replace(carried.record, bootstrap=bootstrap.digest))
        return carried

    def configure(self, settings: Settings, wanted: Wanted, actual: Actual, facts: Facts) -> Settings:
        bootstrap = self.wanted(wanted)
        if bootstrap is None:
            return settings
        if due_bootstrap(wanted, actual):  # the run that creates a container may fail before the bootstrap begins
            return settings.with_record(bootstrap_due=True) if actual.new else settings
        if actual.record.bootstrap:  # the task may have reverted a change that failed
            return settings.with_record(bootstrap_due=False)
        if bootstrap.existing or self.name in wanted.inherited:
            return settings
        return settings.with_warnings(
            "the bootstrap was skipped: this module did not create the container, which may be in production; "
            "set bootstrap.existing: run to run the bootstrap, or skip to end this warning"
        )

    def describe(self, actual: Actual, host: HostFacts) -> Mapping[str, Any]:
        return {"bootstrapped": bool(actual.record.bootstrap)}

    def problems(self, actual: Actual, config: LxcConfig, host: HostFacts) -> Iterator[Finding]:
        if actual.record.bootstrap_due:
            reason = "the bootstrap failed, was interrupted, or is still running"
            fix = "run the container's task again to see the script's output"
            yield Finding("bootstrap_unfinished", actual.location.name, reason, fix)


BOOTSTRAP = BootstrapFeature()


def due_bootstrap(wanted: Wanted, actual: Actual) -> Bootstrap | None:
    """The task's bootstrap, if it is to run."""
    bootstrap, record = BOOTSTRAP.wanted(wanted), actual.record
    if bootstrap is None:
        return None
    if record.bootstrap:
        return bootstrap if bootstrap.rerun_when_changed and record.bootstrap != bootstrap.digest else None
    return bootstrap if record.created or record.generation > 1 or bootstrap.existing == "run" else None


def _parse(given: Mapping[str, Any]) -> Bootstrap | None:
    """None if there is nothing to do, as when a profile sets only a time-out."""
    keys = parse_lines(given.get("authorized_keys", []))
    keys = keys if isinstance(keys, list) else [keys]
    bootstrap = Bootstrap(
        script=script_text(given.get("script", ""), option="bootstrap.script"),
        environment=_variables(given, "environment"),
        secret_environment=_variables(given, "secret_environment"),
        password_hash=given.get("password_hash", ""),
        authorized_keys=tuple(line.strip() for key in keys for line in str(key).splitlines() if line.strip()),
        nameservers=tuple(map(_nameserver, given.get("nameservers", ()))),
        search_domains=tuple(map(_domain, given.get("search_domains", ()))),
        timeout=parse_duration(given.get("timeout", "30m"), option="bootstrap.timeout"),
        rerun_when_changed=given.get("rerun") == "when_changed",
        existing=given.get("existing", ""),
    )
    for number, key in enumerate(bootstrap.authorized_keys, 1):
        if not re.search(r"^#|(^|\s)(ssh|ecdsa|sk)-\S+\s+AAAA[A-Za-z0-9+/=]*(\s|$)", key):
            raise BerthError(
                f"line {number} of bootstrap.authorized_keys is not a public key; give the key, not its path"
            )
    secrets = {f"secret_environment.{name}": value for name, value in bootstrap.secret_environment.items()}
    for name, value in {**secrets, **{key: given[key] for key in ("password_hash",) if key in given}}.items():
        if len(value) < SHORTEST_SECRET:
            raise BerthError(f"bootstrap.{name} is under {SHORTEST_SECRET} characters, too short to mask in the result")
    if bootstrap.password_hash and not re.fullmatch(r"!?\$[\w$./,=+-]+", bootstrap.password_hash):
        raise BerthError("bootstrap.password_hash is not a crypt hash ($6$...); use the password_hash filter")
    work = (bootstrap.script, bootstrap.password_hash, bootstrap.authorized_keys, bootstrap.nameservers)
    return bootstrap if any(work) or bootstrap.search_domains else None


def _variables(given: Mapping[str, Any], option: str) -> dict[str, str]:
    variables = {}
    for name, value in given.get(option, {}).items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(name)):
            # A secret written as NAME=value in place of a name must not be quoted back.
            shown = "a key" if option == "secret_environment" else repr(name)
            raise BerthError(f"bootstrap.{option}: {shown} is not a variable name")
        if isinstance(value, (dict, list)) or "\0" in str(value):
            raise BerthError(f"bootstrap.{option}.{name} must be text without NUL bytes")
        if value is not None:
            variables[name] = str(value).lower() if isinstance(value, bool) else str(value)
    return variables


def _nameserver(value: str) -> str:
    try:
        return str(ipaddress.ip_address(one_line(value, option="bootstrap.nameservers")))
    except ValueError:
        raise BerthError(f"bootstrap.nameservers: {value!r} is not an IP address") from None


def _domain(value: str) -> str:
    if not re.fullmatch(r"[\w.-]+", value):
        raise BerthError(f"bootstrap.search_domains: {value!r} is not a domain name")
    return value
