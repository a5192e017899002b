import pytest
from ansible_collections.berth.containers.plugins.module_utils._cluster.kubeadm import (
    config_map_name,
    configured_driver,
)
from ansible_collections.berth.containers.plugins.module_utils._cluster.model import ClusterNode, Pod


@pytest.mark.parametrize(
    ("labels", "control_plane"),
    [
        ({}, False),
        ({"node-role.kubernetes.io/control-plane": ""}, True),
        ({"node-role.kubernetes.io/master": "true"}, True),
        ({"kubernetes.io/role": "master"}, True),
        ({"node-role.kubernetes.io/master-db": "", "kubernetes.io/role": "node"}, False),
    ],
)
def test_the_control_plane(labels, control_plane):
    assert ClusterNode.parse({"metadata": {"name": "n1", "labels": labels}}) == ClusterNode(
        "n1", False, False, control_plane
    )


@pytest.mark.parametrize(("status", "ready"), [("True", True), ("False", False), ("Unknown", False)])
def test_ready(status, ready):
    conditions = [{"type": "Ready", "status": status}, {"type": "DiskPressure", "status": "True"}]
    node = ClusterNode.parse(
        {"metadata": {"name": "n1"}, "spec": {"unschedulable": True}, "status": {"conditions": conditions}}
    )
    assert (node.ready, node.cordoned) == (ready, True)


@pytest.mark.parametrize(
    ("owners", "evictable"),
    [
        ([], True),
        ([{"kind": "DaemonSet", "controller": True}], False),
        ([{"kind": "Node", "controller": True}], False),
        ([{"kind": "DaemonSet"}, {"kind": "ReplicaSet", "controller": True}], True),
    ],
)
def test_what_a_drain_evicts(owners, evictable):
    pod = Pod.parse({"metadata": {"namespace": "a", "name": "b", "ownerReferences": owners}})
    assert (pod.name, pod.evictable) == ("a/b", evictable)


@pytest.mark.parametrize(
    ("toleration", "returns"),
    [
        ({"operator": "Exists"}, True),
        ({"operator": "Exists", "effect": "NoSchedule"}, True),
        ({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}, True),
        ({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}, True),
        ({"key": "node.kubernetes.io/unschedulable", "value": "yes"}, False),
        ({"operator": "Exists", "effect": "NoExecute"}, False),
        ({"key": "node.kubernetes.io/not-ready", "operator": "Exists"}, False),
    ],
)
def test_what_returns_to_a_cordoned_node(toleration, returns):
    def successors(owners):
        metadata = {"namespace": "a", "name": "b-1", "generateName": "b-", "ownerReferences": owners}
        return Pod.parse({"metadata": metadata, "spec": {"tolerations": [toleration]}}).successors

    assert (successors([{"kind": "ReplicaSet", "controller": True}]), successors([])) == (
        "a/b-*" if returns else "",
        "",
    )


@pytest.mark.parametrize(
    ("container", "replaced"),
    [
        ({"ready": True, "containerID": "new"}, True),
        ({"ready": True, "containerID": "old"}, False),
        ({"ready": False, "containerID": "new"}, False),
        ({"ready": True}, False),
    ],
)
def test_a_pod_is_back_only_in_a_new_container(container, replaced):
    pod = Pod.parse({"metadata": {"namespace": "a", "name": "b"}, "status": {"containerStatuses": [container]}})
    assert pod.is_ready_after("old") == replaced


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["coredns", "kubelet-config-backup"], None),
        (["kubelet-config-1.23", "kubelet-config"], "configmap/kubelet-config"),
        (["kubelet-config-1.10", "kubelet-config-1.9"], "configmap/kubelet-config-1.10"),
    ],
)
def test_the_config_map_that_kubeadm_reads(names, chosen):
    assert config_map_name(f"configmap/{name}" for name in names) == chosen


@pytest.mark.parametrize(
    ("line", "driver"), [("", "systemd"), ('cgroupDriver: ""', "systemd"), ("cgroupDriver: cgroupfs", "cgroupfs")]
)
def test_the_driver_in_it(line, driver):
    assert configured_driver(f"kind: KubeletConfiguration\n{line}\n") == driver
