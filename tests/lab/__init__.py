"""Throwaway guests with real systemd, reached by SSH. See docs/development.md."""

from .control import down, running, up
from .guest import Guest
from .system import LabError

__all__ = ["Guest", "LabError", "down", "running", "up"]
