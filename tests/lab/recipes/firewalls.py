"""An LXC host on which each firewall can be installed."""

from __future__ import annotations

from ..images import Recipe
from .lxc import LXC, TESTING, fill_download_cache
from .runtimes import pack_busybox

FIREWALLS = Recipe(
    "firewalls-bookworm",
    "bookworm",
    "container",
    LXC + TESTING,
    offered=("docker.io", "ufw", "firewalld", "systemd-resolved"),
    steps=(fill_download_cache, pack_busybox),
)
RECIPES = [FIREWALLS]
