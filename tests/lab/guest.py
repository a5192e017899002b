"""A running guest, as tests see it."""

from __future__ import annotations

import io
import json
import os
import shlex
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ansible

from .system import CHECKOUT, GUESTS, LabError, poll

CODE = "/opt/berth"
PACKAGE = "ansible_collections.berth.containers.plugins"


class Guest:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = GUESTS / name
        self.ssh_config = self.folder / "ssh_config"
        self._has_code = False

    def ssh(self, *words: str) -> list[str]:
        return ["ssh", "-F", str(self.ssh_config), self.name, *words]

    def run(self, script: str, *, stdin: str | bytes = b"", timeout: float = 600) -> subprocess.CompletedProcess[str]:
        """Runs a shell script as root, whatever its exit status."""
        data = stdin.encode() if isinstance(stdin, str) else stdin
        done = subprocess.run(self.ssh(script), input=data, capture_output=True, timeout=timeout, check=False)
        out, err = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
        return subprocess.CompletedProcess(script, done.returncode, out, err)

    def sh(self, script: str, *, stdin: str | bytes = b"", timeout: float = 600) -> str:
        """The output of a shell script that must succeed, without the final line break."""
        done = self.run(f"set -e\n{script}", stdin=stdin, timeout=timeout)
        if done.returncode:
            raise LabError(f"{script!r} exited with {done.returncode} in {self.name}:\n{done.stdout}{done.stderr}")
        return done.stdout.rstrip("\n")

    def succeeds(self, script: str) -> bool:
        return self.run(script).returncode == 0

    def wait_for(self, script: str, timeout: float = 120) -> None:
        poll(lambda: self.succeeds(script), f"{script!r} to succeed in {self.name}", timeout)

    def read(self, path: str) -> str:
        """A file's exact text."""
        return self.sh(f"cat {shlex.quote(path)}; echo .")[:-1]

    def write(self, path: str, content: str | bytes, mode: int = 0o644) -> None:
        quoted = shlex.quote(path)
        self.sh(f'mkdir -p "$(dirname {quoted})"; cat > {quoted}; chmod {mode:o} {quoted}', stdin=content)

    def module(
        self, name: str, args: dict[str, Any] | None = None, *, check: bool = False, prefix: str = ""
    ) -> dict[str, Any]:
        """Runs one of the collection's modules without ansible-playbook, which is many times faster."""
        done = self.run(
            f"{prefix} {self.module_command(name)}", stdin=module_input(name, args, check=check), timeout=1800
        )
        try:
            result: dict[str, Any] = json.loads(done.stdout)
        except ValueError:
            raise LabError(f"{name} gave no result (exit {done.returncode}):\n{done.stdout}{done.stderr}") from None
        result.pop("invocation", None)
        result["warnings"] = [_warning_text(warning) for warning in result.get("warnings", [])]
        return result

    def module_command(self, name: str) -> str:
        """The command that runs a module on the `module_input` given to its standard input."""
        if not self._has_code:
            self.sh(f"mkdir -p {CODE}; tar -C {CODE} -x", stdin=_code_archive())
            self._has_code = True
        return f"env PYTHONPATH={CODE} python3 -m {PACKAGE}.modules.{name}"

    @property
    def host_vars(self) -> dict[str, Any]:
        return {
            "ansible_ssh_common_args": f"-F {self.ssh_config}",
            "ansible_control_path": f"{self.folder}/%%r.sock",
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_pipelining": True,
            "ansible_timeout": 60,
        }

    def playbook(
        self,
        playbook: str | Path,
        *options: str,
        variables: dict[str, Any] | None = None,
        env: dict[str, str] | None = None,
    ) -> subprocess.CompletedProcess[str]:
        """Runs ansible-playbook with this guest as the one host, in the group lxc_hosts."""
        with tempfile.TemporaryDirectory() as scratch:
            inventory = Path(scratch, "inventory.json")
            inventory.write_text(
                json.dumps({"lxc_hosts": {"hosts": {self.name: {**self.host_vars, **(variables or {})}}}})
            )
            return subprocess.run(
                [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory, playbook, *options],
                env={
                    **os.environ,
                    "ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg"),
                    "ANSIBLE_NOCOLOR": "1",
                    **(env or {}),
                },
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=3600,
                check=False,
            )

    @contextmanager
    def suspended(self, pid: int) -> Iterator[None]:
        """Makes a process hang for the length of a block."""
        self.sh(f"kill -STOP {pid}")
        try:
            yield
        finally:
            self.run(f"kill -CONT {pid}")

    def reboot(self) -> None:
        """For a VM only."""
        boot_id = "cat /proc/sys/kernel/random/boot_id"
        before = self.sh(boot_id)
        self.run("systemctl reboot")
        self.disconnect()
        self.wait_for(f'test "$({boot_id})" != {before}', 600)
        self.wait_until_booted()

    def wait_until_booted(self) -> None:
        self.wait_for("systemctl is-system-running --wait | grep -qE 'running|degraded'", 600)

    def disconnect(self) -> None:
        subprocess.run(["ssh", "-F", self.ssh_config, "-O", "exit", self.name], capture_output=True, check=False)


def module_input(name: str, args: dict[str, Any] | None = None, *, check: bool = False) -> str:
    internal = {"_ansible_check_mode": check, "_ansible_diff": True, "_ansible_module_name": name}
    return json.dumps({"ANSIBLE_MODULE_ARGS": {**(args or {}), **internal}})


def _warning_text(warning: str | dict[str, Any]) -> str:
    return warning if isinstance(warning, str) else warning["event"]["msg"]


def _code_archive() -> bytes:
    def without_bytecode(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if "__pycache__" in member.name else member

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("ansible/__init__.py"))
        archive.add(Path(ansible.__file__).with_name("module_utils"), "ansible/module_utils", filter=without_bytecode)
        archive.add(CHECKOUT / "plugins", PACKAGE.replace(".", "/"), filter=without_bytecode)
    return buffer.getvalue()
