import pytest
from ansible_collections.berth.containers.plugins.module_utils._runtimes.placement import (
    Placement,
    parse_placement,
    pod_tree,
)

ID, INNER = "a" * 64, "b" * 64


@pytest.mark.parametrize(
    ("path", "kubelet", "runtime"),
    [
        (f"/kubepods.slice/kubepods-pod1.slice/cri-containerd-{ID}.scope", "systemd", "systemd"),
        (f"/system.slice/kubepods-pod1.slice:cri-containerd:{ID}", "systemd", "cgroupfs"),
        (f"/kubepods.slice/kubepods-pod1.slice/{ID}", "systemd", "cgroupfs"),
        (f"/tenant.slice/kubepods/pod1/crio-{ID}", "cgroupfs", "cgroupfs"),
        (f"/docker/{ID}/kubepods.slice/cri-containerd-{INNER}.scope", "cgroupfs", "cgroupfs"),
    ],
)
def test_a_path_shows_both_drivers(path, kubelet, runtime):
    assert parse_placement(f"9:rdma:/\n4:memory:{path}\n0::/\n", 7) == (ID, Placement(kubelet, runtime, 7))


@pytest.mark.parametrize("path", ["/system.slice/ssh.service", f"/kubepods.slice/crio-conmon-{ID}.scope"])
def test_other_processes_are_no_containers(path):
    assert parse_placement(f"0::{path}\n", 7) is None


@pytest.mark.parametrize(
    ("path", "driver"),
    [
        (f"/kubepods.slice/kubepods-pod1.slice/cri-containerd-{ID}.scope", "systemd"),
        (f"/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:{ID}", "systemd"),
        (f"/kubepods/burstable/pod1/{ID}", "cgroupfs"),
        (f"/lxc.payload.node/kubepods/pod1/{ID}", None),
        ("/system.slice/kubelet.service", None),
    ],
)
def test_the_tree_of_the_hosts_kubelet(path, driver):
    assert pod_tree(f"9:rdma:/\n0::{path}\n") == driver
