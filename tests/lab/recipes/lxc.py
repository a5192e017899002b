"""Hosts for LXC."""

from __future__ import annotations

from pathlib import Path

from ..images import Recipe, image, write
from ..system import call, locked

SUITES = ("bullseye", "bookworm", "trixie", "forky")
LXC = (
    "lxc",
    "dnsmasq-base",
    "nftables",
    "iptables",
    "uidmap",
    "libpam-cgfs",
    "wget",
    "ca-certificates",
    "xz-utils",
    "rsync",
    "zstd",
)
TESTING = ("python3-lxc", "libpam-systemd", "dbus-user-session", "locales")
NEEDS_A_VM = ("apparmor", "acl", "lvm2", "thin-provisioning-tools", "btrfs-progs", "e2fsprogs")


def ask_for_dhcp(tree: Path) -> None:
    """As the public images do."""
    write(
        tree,
        "etc/systemd/network/eth0.network",
        "[Match]\nName=eth0\n\n[Network]\nDHCP=true\n\n[DHCPv4]\nUseDomains=true\n",
    )
    write(tree, "etc/hostname", "LXC_NAME\n")
    write(tree, "etc/hosts", "127.0.1.1 LXC_NAME\n127.0.0.1 localhost\n")
    write(tree, "etc/resolv.conf", "")
    write(tree, "etc/machine-id", "")
    write(tree, "etc/apt/sources.list", "")
    call("chroot", tree, "systemctl", "enable", "systemd-networkd")


DEBIAN = Recipe(
    "debian-rootfs",
    "bookworm",
    "rootfs",
    ("systemd", "systemd-sysv", "iproute2", "iputils-ping", "python3"),
    steps=(ask_for_dhcp,),
)


def fill_download_cache(tree: Path) -> None:
    """Lets LXC's own download template make a Debian container with no image server."""
    cache = tree / "var/cache/lxc/download/debian/bookworm/amd64/default"
    source = image(DEBIAN)
    packed = source / "rootfs.tar.xz"
    with locked(source / "packing.lock"):
        if not packed.exists():
            call("xz", "-0", "-T0", "--keep", "--force", source / "root.tar")
            (source / "root.tar.xz").rename(packed)
    write(cache, "config", "lxc.include = LXC_TEMPLATE_CONFIG/common.conf\nlxc.arch = linux64\n")
    write(cache, "templates", "/etc/hostname\n/etc/hosts\n")
    write(cache, "expiry", "4102444800\n")
    write(cache, "build_id", "lab\n")
    call("cp", packed, cache)


def do_without_mknod(tree: Path) -> None:
    """LXC 4's busybox template makes device nodes, which a container guest cannot. LXC fills /dev at the start."""
    call("sed", "-i", "s/mknod /true /", tree / "usr/share/lxc/templates/lxc-busybox")


RECIPES = [
    Recipe("lxc-bullseye", "bullseye", "container", LXC + TESTING, steps=(fill_download_cache, do_without_mknod)),
    Recipe("bare-bookworm", "bookworm", "container", offered=(*LXC, "apparmor"), steps=(fill_download_cache,)),
    Recipe("bare-bookworm-vm", "bookworm", "vm", offered=(*LXC, "apparmor"), steps=(fill_download_cache,)),
    *(Recipe(f"lxc-{suite}", suite, "container", LXC + TESTING, steps=(fill_download_cache,)) for suite in SUITES[1:]),
    *(
        Recipe(f"lxc-{suite}-vm", suite, "vm", LXC + TESTING + NEEDS_A_VM, steps=(fill_download_cache,))
        for suite in SUITES
    ),
]
