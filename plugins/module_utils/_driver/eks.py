"""The files that an EKS node rewrites as it boots."""

from __future__ import annotations

from typing import Collection

from .._formats.command_line import plain
from .._runtimes.config import CGROUPFS
from .._runtimes.containerd.config import ContainerdConfig
from .._runtimes.containerd.runtime import EKS_CONFIG
from .._runtimes.installation import Installation
from .._runtimes.launch import Launch, read_launch, replace_values

_BOOTSTRAP = "/etc/eks/bootstrap.sh"
_KUBELET_UNIT = "/etc/eks/containerd/kubelet-containerd.service"
_NODEADM = ("/usr/bin/nodeadm", "/etc/systemd/system/nodeadm-config.service")


def edit_templates(installation: Installation, names: Collection[str], driver: str, excluded: Collection[str]) -> None:
    """Edits the files that bootstrap.sh copies over the live files."""
    tree = installation.tree
    if "containerd" in names and tree.exists(EKS_CONFIG):
        release = installation.releases.get("containerd")
        template = ContainerdConfig(tree, Launch("containerd", ""), release, EKS_CONFIG)
        if not template.not_applicable:
            template.edit(driver, excluded)
    if "kubelet" in names and tree.exists(_KUBELET_UNIT):
        launch = read_launch(tree, "kubelet", "kubelet.service", fragment=_KUBELET_UNIT)
        wrong = [value for value in launch.values("cgroup-driver") if plain(value) != driver]
        replace_values(tree, launch, "--cgroup-driver", wrong, driver)


def boot_warnings(installation: Installation, driver: str) -> list[str]:
    tree, warnings = installation.tree, []
    if not installation.offline and tree.exists(EKS_CONFIG):
        warnings.append(
            f"{_BOOTSTRAP} copies {EKS_CONFIG} over containerd's configuration whenever it runs; "
            "only `offline` edits that file"
        )
    if driver == CGROUPFS and (tree.exists(_BOOTSTRAP) or tree.exists(EKS_CONFIG)):
        warnings.append(
            f"on a containerd node {_BOOTSTRAP} sets kubelet's cgroupDriver to systemd at boot; pass it "
            "--kubelet-extra-args=--cgroup-driver=cgroupfs, or the node will start with a mismatch"
        )
    if driver == CGROUPFS and any(map(tree.exists, _NODEADM)):
        warnings.append(
            "nodeadm writes the configuration of containerd and kubelet at each boot, with the systemd driver; "
            "set the driver in its NodeConfig as well"
        )
    return warnings
