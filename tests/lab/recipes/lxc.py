"""Hosts for LXC."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..images import Recipe, image, write
from ..system import call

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
LXC_4 = (*LXC, "gnupg", "dirmngr")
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


def pack_as_published(tree: Path) -> None:
    """Writes rootfs.tar.xz as distrobuilder does: with file capabilities, and with device nodes that a list names."""
    devices = [path for path in sorted(tree.glob("dev/*")) if path.is_char_device() and not path.is_symlink()]
    write(tree.parent, "excludes-user", "".join(f"./{path.relative_to(tree)}\n" for path in devices))
    call("tar", "-C", tree, "--xattrs", "--sort=name", "-I", "xz -0 -T0", "-cf", tree.parent / "rootfs.tar.xz", ".")


PUBLISHED = replace(DEBIAN, name="published-rootfs", steps=(*DEBIAN.steps, pack_as_published))


def fill_download_cache(tree: Path) -> None:
    """Lets LXC's own download template create a Debian container with no image server.

    The files are those of a public image. Its systemd generator is left out, which would hide what userns.conf breaks.
    """
    cache = tree / "var/cache/lxc/download/debian/bookworm/amd64/default"
    common, userns = (f"lxc.include = LXC_TEMPLATE_CONFIG/{name}.conf\n" for name in ("common", "userns"))
    write(cache, "config", f"{common}lxc.arch = linux64\n")
    write(cache, "config-user", f"{common}{userns}lxc.arch = linux64\n")
    write(cache, "create-message", "You just created a Debian bookworm amd64 container.\n")
    write(cache, "templates", "/etc/hostname\n/etc/hosts\n")
    write(cache, "expiry", "4102444800\n")
    write(cache, "build_id", "lab\n")
    call("cp", image(PUBLISHED) / "rootfs.tar.xz", image(PUBLISHED) / "excludes-user", cache)


def do_without_mknod(tree: Path) -> None:
    """LXC 4's busybox template makes device nodes, which a container guest cannot. LXC fills /dev at the start."""
    call("sed", "-i", "1a mknod() { :; }", tree / "usr/share/lxc/templates/lxc-busybox")


RECIPES = [
    Recipe("lxc-bullseye", "bullseye", "container", LXC_4 + TESTING, steps=(fill_download_cache, do_without_mknod)),
    Recipe("bare-bookworm", "bookworm", "container", offered=(*LXC, "apparmor"), steps=(fill_download_cache,)),
    Recipe("bare-bookworm-vm", "bookworm", "vm", offered=(*LXC, "apparmor"), steps=(fill_download_cache,)),
    *(Recipe(f"lxc-{suite}", suite, "container", LXC + TESTING, steps=(fill_download_cache,)) for suite in SUITES[1:]),
    *(
        Recipe(f"lxc-{suite}-vm", suite, "vm", LXC + TESTING + NEEDS_A_VM, steps=(fill_download_cache,))
        for suite in SUITES
    ),
]
