"""Docker's HTTP API on its Unix socket."""

from __future__ import annotations

import json
import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlencode

from ..._host.errors import BerthError
from ..._host.files import read_text
from ..._host.processes import command_line, process
from ..daemons import find_daemons

DEFAULT_SOCKET = "/run/docker.sock"
ENDED = ("exited", "dead")  # states of a container


class DockerError(BerthError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status  # 0 if no answer came


class Docker:
    """A client of one daemon process. Once that has ended calls fail, as a connection would start another."""

    def __init__(self, path: str, pid: int, *, timeout: float = 30) -> None:
        self.path = path
        self.pid = pid
        self._timeout = timeout

    def info(self) -> dict[str, Any]:
        return dict(self.request("GET", "/info"))

    def containers(self, *, stopped_too: bool = False) -> list[dict[str, Any]]:
        return list(self.request("GET", "/containers/json", all=int(stopped_too)))

    def inspect(self, container_id: str) -> dict[str, Any] | None:
        """None if the container is gone."""
        try:
            return dict(self.request("GET", f"/containers/{container_id}/json"))
        except DockerError as error:
            if error.status == 404:
                return None
            raise

    def request(self, method: str, resource: str, **query: object) -> Any:
        """The decoded answer, or None if it has no body."""
        what = f"Docker ({method} {resource} on {self.path})"
        daemon = process(self.pid)
        if daemon is None or daemon.state == "Z":
            raise DockerError(f"{what} has stopped")
        try:
            with closing(HTTPConnection("localhost")) as connection:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.settimeout(self._timeout)
                connection.sock.connect(self.path)
                connection.request(method, f"{resource}?{urlencode(query)}")
                response = connection.getresponse()
                body = response.read()
            if response.status < 400:
                return json.loads(body) if body else None
        except PermissionError:
            raise PermissionError(13, "Permission denied", self.path) from None
        except socket.timeout:
            raise DockerError(f"{what} gave no answer within {self._timeout:g} s") from None
        except (OSError, HTTPException, ValueError) as error:
            raise DockerError(f"{what} failed: {error}") from None
        reason = body.decode("utf-8", "replace")
        with suppress(ValueError, LookupError, TypeError):
            reason = json.loads(body)["message"]
        raise DockerError(f"{what} refused: {reason.strip()}", response.status)


def running_docker(*, timeout: float = 30) -> Docker | None:
    """None while the host's Docker daemon is stopped; this never starts it."""
    pid = find_daemons(["dockerd"]).get("dockerd")
    return None if pid is None else Docker(socket_of(pid), pid, timeout=timeout)


def socket_of(pid: int) -> str:
    words = [part for word in command_line(pid) for part in word.split("=", 1)]
    flags = list(zip(words, words[1:]))
    hosts = [value for flag, value in flags if flag in ("-H", "--host")]
    with suppress(ValueError, AttributeError, TypeError):  # the file may have been broken since the daemon read it
        text = read_text(dict(flags).get("--config-file", "/etc/docker/daemon.json")) or "{}"
        hosts += json.loads(text.lstrip("\ufeff")).get("hosts", [])
    return next((host[len("unix://") :] for host in hosts if host.startswith("unix:///")), DEFAULT_SOCKET)
