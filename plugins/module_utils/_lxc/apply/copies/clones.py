"""Makes a clone faithful: lxc-copy loses ACLs and the fractions of a second in times."""

from __future__ import annotations

from ...cli import userns_prefix
from ...model import Source
from ...storage.base import Storage
from ...storage.copying import Copier
from ...storage.overlay import Overlay
from ...storage.views import pair
from ..context import Context


def complete_clone(original: Storage, clone: Storage, source: Source, context: Context) -> None:
    """Goes over what lxc-copy has copied file by file. What the storage itself has cloned is whole."""
    if isinstance(clone, Overlay) and isinstance(original, Overlay):
        original, clone = original.layer, clone.layer
    elif source.snapshot:
        return
    copier = Copier(source.timeout, [context.lock], userns_prefix(context.host.facts))
    if context.host.uid and original.directory and clone.directory:
        copier.sync(original.directory, clone.directory)
    elif not context.host.uid and original.mount_options and clone.mount_options:
        with pair(original, clone, copier) as (inside, files, copy):
            inside.sync(files, copy)
    else:
        context.outcome.warnings.append("LXC has copied its files without their ACLs: their storage cannot be mounted")
