"""The error that fails one container and not the whole task."""

from __future__ import annotations

from .._host.errors import BerthError


class ContainerError(BerthError):
    """An error of one container, not of the task's input: the other containers go on."""
