"""Notices a kubelet that a Kubernetes distribution embeds, or installs in a directory of its own."""

from __future__ import annotations

import os
import re

from ..._changes.tree import Tree
from ..._host.processes import read_proc

_FILES = ("/var/lib/*/bin/kubelet", "/var/lib/*/kubelet/pods", "/var/snap/*/common/var/lib/kubelet/pods")
# Every kubelet listens here for device plugins, whatever its process is called.
_SOCKET = re.compile(r" (/\S*/device-plugins/kubelet\.sock)$", re.MULTILINE)


def sign_of_a_kubelet(tree: Tree) -> str:
    """What shows that the host or image has a kubelet; empty if nothing does."""
    if not tree.root and (listening := _SOCKET.search(read_proc(os.getpid(), "net/unix"))):
        return f"a kubelet listens on {listening[1]}"
    return next((f"{path} belongs to a kubelet" for pattern in _FILES for path in tree.glob(pattern)), "")
