"""The modules that run kubectl, against a real API server."""

import json

import lab
import pytest
from guest.runtimes.test_switch_playbook import (
    KUBEADM_MAP,
    READ_MAP,
    add_kubeadm_map,
    api_pod,
    cordoned,
    start_heartbeat,
)
from lab import cluster

pytestmark = pytest.mark.matrix


@pytest.fixture(scope="module")
def control():
    with lab.running("kubectl", "api-server") as guest:
        cluster.start_api_server(guest)
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        cluster.create(guest, {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}, "status": status})
        yield guest


def node(control, state, check=False, **options):
    return control.module("cluster_node", {"name": "one", "state": state, **options}, check=check)


def test_a_node_is_drained_and_given_back_once(control):
    cluster.create(control, api_pod("bare", "one"))
    assert "default/bare" in node(control, "drained", check=True)["msg"]
    predicted = node(control, "drained", check=True, force=True)
    assert (predicted["changed"], predicted["diff"]["before"]["pods"], cordoned(control)) == (
        True,
        ["default/bare"],
        [],
    )
    # No kubelet ends the pod.
    assert (node(control, "drained", force=True, timeout="2s")["failed"], cordoned(control)) == (True, [])
    control.sh("kubectl delete pod bare --force")

    assert [node(control, "drained")["changed"] for _round in range(2)] == [True, False]
    assert (node(control, "uncordoned", check=True)["changed"], cordoned(control)) == (True, ["one"])
    assert [node(control, "uncordoned")["changed"] for _round in range(2)] == [True, False]
    assert cordoned(control) == []


def test_ready_alone_does_not_end_the_wait(control):
    metadata = {"name": "one", "namespace": "kube-node-lease"}
    cluster.create(control, {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
    assert node(control, "ready", timeout="2s")["msg"] == "waited 2 s for a new heartbeat of one"

    start_heartbeat(control, "one")
    cluster.create(control, api_pod("server", "one", "DaemonSet"))
    container = {"name": "main", "ready": True, "containerID": "containerd://2", "image": "a", "imageID": "a"}
    status = json.dumps({"status": {"containerStatuses": [{**container, "restartCount": 0}]}})
    control.sh(f"kubectl patch pod server --subresource status --type merge -p '{status}'")
    stale = node(control, "ready", timeout="15s", replaced_containers={"default/server": "containerd://2"})
    assert stale["msg"] == "waited 15 s for the pod default/server to be ready again"
    assert not node(control, "ready", replaced_containers={"default/server": "containerd://1"}).get("failed")


def test_a_missing_kubectl_is_told_from_a_missing_node(control):
    assert control.module("cluster_node_info", {"name": "two"})["node"] is None
    control.sh("mv /usr/local/bin/kubectl /root")
    result = control.module("cluster_node_info", {"name": "one"})
    control.sh("mv /root/kubectl /usr/local/bin")
    assert (result["failed"], result["kubectl_installed"]) == (True, False)


def test_in_a_pod_the_service_account_is_used(control):
    account = "/var/run/secrets/kubernetes.io/serviceaccount"
    control.write(f"{account}/token", "lab")
    control.sh(f"cp /root/certificates/apiserver.crt {account}/ca.crt")
    in_pod = "env HOME=/nonexistent KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=6443"
    assert control.module("cluster_node_info", {"name": "one"}, prefix=in_pod)["node"]["ready"]


def test_kubeadm_is_told_once_every_node_agrees(control):
    def update(check=False, **options):
        return control.module("kubeadm_cgroup_driver", {"driver": "cgroupfs", **options}, check=check)

    assert (update()["changed"], update()["problems"]) == (False, [])
    add_kubeadm_map(control)
    assert update()["problems"][0].endswith("do not answer: one")
    assert update(check=True, force=True)["changed"]
    assert control.sh(READ_MAP) == KUBEADM_MAP.strip()
    assert [update(switched_nodes=["one"])["changed"] for _round in range(2)] == [True, False]
    assert control.sh(READ_MAP) == KUBEADM_MAP.replace("systemd", "cgroupfs").strip()
