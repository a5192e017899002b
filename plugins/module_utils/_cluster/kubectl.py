"""Runs kubectl and reads its JSON."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any, Mapping

from .._host import commands
from .._host.errors import BerthError

OPTIONS = {"kubeconfig": {"type": "path"}, "context": {"type": "str"}}
REQUEST_TIMEOUT = 60
_OUTPUT_LIMIT = 512 * 1024 * 1024  # a node is about 20 kB of JSON, and a cluster can have 5,000


class KubectlError(BerthError):
    """kubectl is missing, refused the request or got no answer."""


@dataclass(frozen=True)
class Kubectl:
    flags: tuple[str, ...] = ()

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Kubectl:
        flags = []
        if options["kubeconfig"]:
            flags.append(f"--kubeconfig={os.path.abspath(options['kubeconfig'])}")
        if options["context"]:
            flags.append(f"--context={options['context']}")
        return cls(tuple(flags))

    def run(self, *words: str, stdin: str = "", timeout: float = REQUEST_TIMEOUT) -> str:
        """Return the output of a call that must succeed.

        The process is timed from outside: with --request-timeout, kubectl in a pod ignores its service account.
        """
        if not commands.which("kubectl"):
            raise KubectlError("kubectl is not installed", kubectl_installed=False)
        try:
            done = commands.run(
                ["kubectl", *self.flags, *words], stdin=stdin.encode(), timeout=timeout, limit=_OUTPUT_LIMIT
            )
        except commands.CommandTimeout as error:
            raise KubectlError(str(error)) from None
        if done.rc:
            raise KubectlError(" ".join(done.reason.splitlines()[-5:]))
        return done.stdout

    def get(self, *words: str) -> dict[str, Any]:
        """Return an object or a list of them; an empty dictionary if nothing matches."""
        found: dict[str, Any] = json.loads(self.run("get", *words, "--ignore-not-found", "--output=json") or "{}")
        return found

    def items(self, *words: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = self.get(*words).get("items", [])
        return found
