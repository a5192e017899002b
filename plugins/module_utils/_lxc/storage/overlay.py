"""An overlay, written LOWER:UPPER. It uses both layers and owns the upper one."""

from __future__ import annotations

from .base import Storage
from .directory import Directory


class Overlay(Storage):
    names = ("overlay", "overlayfs")

    @property
    def lower_layers(self) -> list[str]:
        return self.uses[:-1]

    @property
    def mount_options(self) -> list[str]:
        """All its layers as lower ones, so it is read-only. The upper one must be at rest."""
        layers = ":".join((self.owns, *self.lower_layers))
        marks = ",userxattr" if "userxattr" in self.options.split(",") else ""
        return ["-t", "overlay", "-o", f"lowerdir={layers}{marks}", "overlay"]

    @property
    def layer(self) -> Storage:
        return Directory(self.owns)

    def with_layer(self, layer: Storage) -> Storage:
        return Overlay(":".join((*self.lower_layers, layer.path)), self.options)
