"""An overlay, written LOWER:UPPER. It uses both layers and owns the upper one."""

from __future__ import annotations

from .base import Storage


class Overlay(Storage):
    names = ("overlay", "overlayfs")

    @property
    def lower_layers(self) -> list[str]:
        return self.uses[:-1]
