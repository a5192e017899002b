"""The `bootstrap` option, and the shell script that carries it out inside."""

from __future__ import annotations

import hashlib
import ipaddress
import json
import re
from dataclasses import dataclass, field
from shlex import quote
from typing import Any, Mapping

from ..._host.errors import BerthError
from ..._host.quantities import parse_duration
from ..options.secrets import SHORTEST
from ..scripts import run_as_file
from ..values import one_line

_ADD_KEY = """\
(umask 077; mkdir -p /root/.ssh; touch /root/.ssh/authorized_keys)
if ! grep -qxF -e {key} /root/.ssh/authorized_keys; then
  [ -z "$(tail -c 1 /root/.ssh/authorized_keys)" ] || echo >> /root/.ssh/authorized_keys
  printf '%s\\n' {key} >> /root/.ssh/authorized_keys
fi
"""
# Shell builtins only, so the hash is in no process's arguments.
_SET_PASSWORD = """\
(umask 077; touch /etc/shadow)
cp -p /etc/shadow /etc/shadow.berth
chmod o= /etc/shadow.berth
berth_hash={hash} berth_found=
while IFS= read -r berth_line || [ -n "$berth_line" ]; do
  case $berth_line in root:*) berth_found=1 berth_line="root:$berth_hash:${{berth_line#root:*:}}" ;; esac
  printf '%s\\n' "$berth_line"
done < /etc/shadow > /etc/shadow.berth
[ -n "$berth_found" ] || printf 'root:%s:::::::\\n' "$berth_hash" >> /etc/shadow.berth
mv /etc/shadow.berth /etc/shadow
"""
_SET_DNS = """\
if [ -d /run/systemd/resolve ] && [ -L /etc/resolv.conf ]; then
  mkdir -p /etc/systemd/resolved.conf.d
  printf '%s\\n' '[Resolve]' {resolved} > /etc/systemd/resolved.conf.d/berth.conf
  systemctl restart systemd-resolved
else
  berth_kept=$(grep -vE '^({replaced})[[:space:]]' /etc/resolv.conf 2>/dev/null) || true
  rm -f /etc/resolv.conf
  printf '%s\\n' {lines} ${{berth_kept:+"$berth_kept"}} > /etc/resolv.conf
fi
"""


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
    run_on_existing: bool = False

    @property
    def digest(self) -> str:
        """Tells a changed bootstrap. It is stored, so of secrets it covers only the names."""
        public = [self.script, self.environment, self.authorized_keys, self.nameservers, self.search_domains]
        covered = json.dumps([public, sorted(self.secret_environment), bool(self.password_hash)], sort_keys=True)
        return hashlib.sha256(covered.encode()).hexdigest()

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (*self.secret_environment.values(), self.password_hash) if secret]

    def shell_script(self) -> str:
        parts = ["set -e\n", *(_ADD_KEY.format(key=quote(key)) for key in self.authorized_keys)]
        if self.password_hash:
            parts.append(_SET_PASSWORD.format(hash=quote(self.password_hash)))
        if self.nameservers or self.search_domains:
            parts.append(self._dns_script())
        if self.script:
            parts.append(run_as_file(self.script, {**self.environment, **self.secret_environment}))
        return "".join(parts)

    def _dns_script(self) -> str:
        lines = [f"nameserver {server}" for server in self.nameservers]
        lines += [f"search {' '.join(self.search_domains)}"] * bool(self.search_domains)
        resolved = [f"DNS={' '.join(self.nameservers)}", f"Domains={' '.join(self.search_domains)}"]
        replaced = "|".join(sorted({line.split()[0] for line in lines}))
        return _SET_DNS.format(
            lines=" ".join(map(quote, lines)), resolved=" ".join(map(quote, resolved)), replaced=replaced
        )


def parse_bootstrap(given: Mapping[str, Any]) -> Bootstrap | None:
    """None if there is nothing to do, as when a profile sets only a time-out."""
    keys = given.get("authorized_keys", [])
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
        run_on_existing=given.get("existing") == "run",
    )
    for number, key in enumerate(bootstrap.authorized_keys, 1):
        if not re.search(r"^#|(^|\s)(ssh|ecdsa|sk)-\S+\s+AAAA[A-Za-z0-9+/=]*(\s|$)", key):
            raise BerthError(f"line {number} of bootstrap.authorized_keys is no public key; give the key, not its path")
    secrets = {f"secret_environment.{name}": value for name, value in bootstrap.secret_environment.items()}
    for name, value in {**secrets, **{key: given[key] for key in ("password_hash",) if key in given}}.items():
        if len(value) < SHORTEST:
            raise BerthError(f"bootstrap.{name} is under {SHORTEST} characters: masking it would garble the result")
    if bootstrap.password_hash and not re.fullmatch(r"!?\$[\w$./,=+-]+", bootstrap.password_hash):
        raise BerthError("bootstrap.password_hash is not a crypt hash ($6$...); make one with the password_hash filter")
    work = (bootstrap.script, bootstrap.password_hash, bootstrap.authorized_keys, bootstrap.nameservers)
    return bootstrap if any(work) or bootstrap.search_domains else None


def script_text(text: str, *, option: str) -> str:
    if "\0" in text:
        raise BerthError(f"{option} holds a NUL byte; it must be a script, not a binary")
    # A shell takes a BOM and carriage returns for part of a command, and says only "not found".
    if text.startswith("\ufeff") or text.partition("\n")[0].endswith("\r"):
        raise BerthError(f"{option} has a BOM or Windows line ends, which a shell cannot run; save it as UTF-8 with LF")
    return text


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
