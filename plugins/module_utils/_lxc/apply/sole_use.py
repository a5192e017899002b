"""Lets a container start only on storage that nothing else runs on."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Iterator

from ..._formats.lxc_config import LxcConfig
from ..._host.paths import FileId
from ..location import Location
from ..observe.usage import Usage, layers_of
from ..plan.sharing import refuse_conflicts
from .locks import claim


@contextmanager
def sole_use(location: Location, config: LxcConfig) -> Iterator[None]:
    """Asks the kernel again, and keeps other runs from starting on the same storage until this start shows there."""
    layers = layers_of(config)
    with claim(map(_name, layers.written), shared=map(_name, layers.read)):
        refuse_conflicts(Usage({}).conflicts(location, layers))
        yield


def _name(layer: FileId) -> str:
    return f"the rootfs with the inode {layer.inode} on device {layer.device}"
