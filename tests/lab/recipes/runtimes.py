"""Hosts for Docker, containerd and kubelet. lab.workloads puts containers and pods on them."""

from __future__ import annotations

import hashlib
import io
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from .. import conda
from ..images import Recipe, write
from ..system import call
from .lxc import LXC, TESTING, fill_download_cache

DOCKER = ("docker.io", "containerd", "iptables")


def pack_busybox(tree: Path) -> None:
    """An image archive that both Docker and containerd load. Its command idles, so it serves as a sandbox too."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        archive.add(tree / "usr/bin/busybox", "bin/busybox")
        for applet in set(call("chroot", tree, "busybox", "--list").split()) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)
    config = {
        "architecture": call("chroot", tree, "dpkg", "--print-architecture").strip(),
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": ["localhost/busybox:lab"], "Layers": ["layer.tar"]}]
    members = {
        "layer.tar": layer.getvalue(),
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    with tarfile.open(tree / "srv/busybox.tar", "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def install_kubelet(tree: Path) -> None:
    """Laid out as kubeadm's packages do it. Neither kubelet nor Docker starts at boot, which keeps that short."""
    _from_conda_forge("kubernetes-node=1.34", "kubelet", tree / "opt/kubernetes/1.34")
    _from_conda_forge("kubernetes-node=1.23", "kubelet", tree / "opt/kubernetes/1.23")
    (tree / "usr/bin/kubelet").symlink_to("/opt/kubernetes/1.34/kubelet")
    write(
        tree,
        "usr/lib/systemd/system/kubelet.service",
        "[Unit]\nStartLimitIntervalSec=0\n\n[Service]\nExecStart=/usr/bin/kubelet\nRestart=always\nRestartSec=5\n\n"
        "[Install]\nWantedBy=multi-user.target\n",
    )
    write(
        tree,
        "usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf",
        '[Service]\nEnvironment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"\n'
        "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nEnvironmentFile=-/etc/default/kubelet\nExecStart=\n"
        "ExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS\n",
    )
    call("chroot", tree, "systemctl", "disable", "docker.service", "docker.socket")


def install_api_server(tree: Path) -> None:
    _from_conda_forge("etcd=3.4", "etcd", tree / "usr/local/bin")
    _from_conda_forge("kubernetes-server=1.34", "kube-apiserver", tree / "usr/local/bin")
    _from_conda_forge("kubernetes-client=1.34", "kubectl", tree / "usr/local/bin")


def _from_conda_forge(package: str, program: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "prefix")
        conda.install(prefix, package, dependencies=False)
        shutil.copy(prefix / "bin" / program, folder)


RECIPES = [
    Recipe("docker-bookworm", "bookworm", "container", DOCKER, steps=(pack_busybox,)),
    Recipe("docker-forky", "forky", "container", (*DOCKER, "docker-cli"), steps=(pack_busybox,)),
    Recipe("api-server", "bookworm", "container", ("openssl",), steps=(install_api_server,)),
    Recipe(
        "node-bookworm-vm", "bookworm", "vm", (*DOCKER, *LXC, *TESTING, "apparmor"),
        steps=(pack_busybox, install_kubelet, fill_download_cache),
    ),
    Recipe("node-forky-vm", "forky", "vm", (*DOCKER, "docker-cli", "apparmor"), steps=(pack_busybox, install_kubelet)),
]  # fmt: skip
