"""Runs a bootstrap inside its container."""

from __future__ import annotations

from shlex import quote

from ..errors import ContainerError
from ..features.bootstrap import Bootstrap, RunBootstrap
from .context import Context
from .inside import attach_command, run_for_result, wait_for_earlier_script
from .scripts import run_as_file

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


def run_bootstrap(step: RunBootstrap, context: Context) -> None:
    """Runs it, and records its success."""
    bootstrap, argv = step.bootstrap, attach_command(context.location, "berth-bootstrap")
    if not wait_for_earlier_script(argv, bootstrap.timeout):
        raise ContainerError(
            "the bootstrap of an earlier run is still running inside; end that script, or restart the container"
        )
    script = _shell_script(bootstrap)
    context.update_record(bootstrap_due=True)
    run_for_result(
        "bootstrap", argv, script, context.outcome.details, timeout=bootstrap.timeout, secrets=bootstrap.secrets
    )
    context.update_record(bootstrap=bootstrap.digest, bootstrap_due=False)


def _shell_script(bootstrap: Bootstrap) -> str:
    parts = ["set -e\n", *(_ADD_KEY.format(key=quote(key)) for key in bootstrap.authorized_keys)]
    if bootstrap.password_hash:
        parts.append(_SET_PASSWORD.format(hash=quote(bootstrap.password_hash)))
    if bootstrap.nameservers or bootstrap.search_domains:
        parts.append(_dns_script(bootstrap))
    if bootstrap.script:
        environment = {**bootstrap.environment, **bootstrap.secret_environment}
        parts.append(run_as_file(bootstrap.script, environment, shell="/bin/sh -e"))
    return "".join(parts)


def _dns_script(bootstrap: Bootstrap) -> str:
    lines = [f"nameserver {server}" for server in bootstrap.nameservers]
    if bootstrap.search_domains:
        lines.append(f"search {' '.join(bootstrap.search_domains)}")
    resolved = [f"DNS={' '.join(bootstrap.nameservers)}", f"Domains={' '.join(bootstrap.search_domains)}"]
    replaced = "|".join(sorted({line.split()[0] for line in lines}))
    return _SET_DNS.format(
        lines=" ".join(map(quote, lines)), resolved=" ".join(map(quote, resolved)), replaced=replaced
    )
