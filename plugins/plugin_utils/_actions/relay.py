"""Connects a program on one host to a program on another, through two pipes on the controller."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from typing import Any, Sequence

from ansible.errors import AnsibleActionFail

# sudo must not ask for a password: it would read the password from the data stream.
_AS_ROOT = '[ "$(id -u)" = 0 ] || set -- sudo -n -- "$@"; exec "$@"'
_GRACE = 30  # seconds, for the receiver to end once the sender has
_HAND_OVER_TIMEOUT = 600


def command_for(connection: Any, script: str) -> list[str]:
    """The command on the controller that runs a script as root on the connection's host."""
    argv = ["/bin/sh", "-c", _AS_ROOT, "berth", "/bin/sh", "-c", script]
    if connection.transport == "local":
        return argv
    if connection.transport != "ssh":
        raise AnsibleActionFail(f"a move needs the connection ssh or local, not {connection.transport}")
    ssh = connection.get_option("ssh_executable")
    words = [os.fsdecode(word) for word in connection._build_command(ssh, "ssh", "-T", connection.host)]
    # Without sshpass: where the login took a password, Ansible's open connection is used.
    return [ssh, "-o", "BatchMode=yes", *words[words.index(ssh) + 1 :], shlex.join(argv)]


def relay(sender: Sequence[str], receiver: Sequence[str]) -> None:
    """Runs both commands, each with the other's output as its input. The data never enters this process."""
    with ExitStack() as held:
        stderr_file = held.enter_context(tempfile.TemporaryFile())
        (from_sender, to_receiver), (from_receiver, to_sender) = os.pipe(), os.pipe()
        try:
            processes = [
                held.enter_context(subprocess.Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr_file))  # pylint: disable=ansible-bad-function
                for argv, stdin, stdout in ((sender, from_receiver, to_receiver), (receiver, from_sender, to_sender))
            ]
        finally:
            for fd in (from_sender, to_receiver, from_receiver, to_sender):
                os.close(fd)
        try:
            processes[0].wait()
            with suppress(subprocess.TimeoutExpired):
                processes[1].wait(_GRACE)
        finally:
            for process in processes:
                process.kill()
        # The sender's status covers both: the receiver reports its write errors to the sender.
        if processes[0].returncode:
            stderr_file.seek(0)
            raise AnsibleActionFail(f"could not copy the container's files: {_reason(stderr_file.read(65536))}")


def hand_over(command: Sequence[str]) -> None:
    """Has the source note that the target may start the container. Raises if the source refuses."""
    try:
        done = subprocess.run(  # pylint: disable=ansible-bad-function
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_HAND_OVER_TIMEOUT, check=False
        )
    except subprocess.TimeoutExpired:
        raise AnsibleActionFail("the container was not started on the target: the source did not answer") from None
    if done.returncode:
        raise AnsibleActionFail(f"the container was not started on the target: {_reason(done.stderr)}")


def _reason(stderr: bytes) -> str:
    lines = [line for line in stderr.decode(errors="replace").splitlines() if line[:5] != "debug"]
    return "; ".join(lines[:6]) or "the connection was lost"
