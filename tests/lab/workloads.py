"""Puts containers and pods on a guest made from recipes/runtimes.py."""

from __future__ import annotations

import json

from .guest import Guest
from .system import LabError, poll

BUSYBOX = "localhost/busybox:lab"
CONTAINERD_CONFIG = "/etc/containerd/config.toml"
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
MANIFESTS = "/etc/kubernetes/manifests"
POD_MEMORY = 48 * 1024 * 1024


def start_docker(guest: Guest) -> None:
    """Afterwards `docker run -d BUSYBOX` gives a container that idles and stops at once when asked."""
    guest.sh("systemctl start docker; docker load -q -i /srv/busybox.tar")


def start_containerd(guest: Guest, driver: str = "systemd") -> None:
    """Serves CRI under this driver, with BUSYBOX as the sandbox image too."""
    cri = 'plugins."io.containerd.grpc.v1.cri"'
    guest.write(
        CONTAINERD_CONFIG,
        f'version = 2\n\n[{cri}]\n  sandbox_image = "{BUSYBOX}"\n\n'
        f'[{cri}.containerd.runtimes.runc]\n  runtime_type = "io.containerd.runc.v2"\n\n'
        f"[{cri}.containerd.runtimes.runc.options]\n  SystemdCgroup = {json.dumps(driver == 'systemd')}\n",
    )
    guest.sh("systemctl restart containerd; ctr -n k8s.io images import /srv/busybox.tar")


def start_kubelet(guest: Guest, driver: str = "systemd", *, flags: str = "") -> None:
    """With no API server, unless the flags name one. For a VM only."""
    guest.write(
        KUBELET_CONFIG,
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
        "authentication:\n  webhook:\n    enabled: false\nauthorization:\n  mode: AlwaysAllow\n"
        f"cgroupDriver: {driver}\nfileCheckFrequency: 2s\nstaticPodPath: {MANIFESTS}\n",
    )
    guest.write(KUBELET_FLAGS, f'KUBELET_KUBEADM_ARGS="--node-ip=10.0.2.15 {flags}"\n')
    guest.sh(f"mkdir -p {MANIFESTS}; systemctl restart kubelet")


def pod(name: str, **spec: object) -> dict[str, object]:
    """A pod that needs no network plugin, idles, and has a memory limit."""
    container = {
        "name": "main",
        "image": BUSYBOX,
        "imagePullPolicy": "Never",
        "command": ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait", f"pod-{name}"],
        "resources": {"limits": {"memory": str(POD_MEMORY)}},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"hostNetwork": True, "automountServiceAccountToken": False, "containers": [container], **spec},
    }


def add_static_pod(guest: Guest, name: str, **spec: object) -> None:
    guest.write(f"{MANIFESTS}/{name}.json", json.dumps(pod(name, **spec)))


def wait_for_pod(guest: Guest, name: str, timeout: float = 400) -> int:
    """The id of the pod's process."""
    try:
        find = f"pgrep -of '^sh .* pod-{name}$' || sleep 3"
        return int(poll(lambda: guest.run(find).stdout, f"pod {name}", timeout))
    except LabError as error:
        raise LabError(f"{error}\n{guest.run('journalctl -n 30 -u kubelet -u containerd').stdout}") from None


def start_node(guest: Guest, driver: str = "systemd", name: str = "web") -> int:
    """containerd, kubelet and one static pod, whose process id is returned."""
    start_containerd(guest, driver)
    add_static_pod(guest, name)
    start_kubelet(guest, driver)
    return wait_for_pod(guest, name)
