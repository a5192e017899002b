"""The steps of a network plan."""

from __future__ import annotations

import os
from typing import Callable, NamedTuple, Union

from .._host.commands import output_of
from .._host.files import make_directories, write_atomically
from .._host.paths import encode


class Write(NamedTuple):
    path: str
    before: str
    after: str

    @property
    def summary(self) -> str:
        return f"write {self.path}"

    def run(self) -> None:
        make_directories(os.path.dirname(self.path), mode=0o755)
        write_atomically(self.path, self.after)


class Command(NamedTuple):
    summary: str
    argv: tuple[str, ...]
    stdin: str = ""

    def run(self) -> None:
        output_of(self.argv, stdin=encode(self.stdin), timeout=300)


class SetKernelValue(NamedTuple):
    summary: str
    path: str
    value: str

    def run(self) -> None:
        with open(encode(self.path), "w", encoding="ascii") as file:
            file.write(self.value)


class Call(NamedTuple):
    """Any other step."""

    summary: str
    run: Callable[[], None]


Step = Union[Write, Command, SetKernelValue, Call]
