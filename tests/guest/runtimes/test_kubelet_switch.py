"""Real kubelet in a VM. Each test has a boot of its own, as only one VM runs at a time."""

import lab
import pytest
from guest.runtimes.probes import (
    INFO,
    JOURNAL,
    SWITCH,
    assert_pod_is_confined,
    killed_switch,
    pod_cgroup,
    refusal,
    starts,
    switch,
)
from lab import workloads
from lab.workloads import CONTAINERD_CONFIG, KUBELET_CONFIG, KUBELET_FLAGS

pytestmark = pytest.mark.vm


def drivers(result, name):
    return result["components"][name]["configured"], result["components"][name]["live"]


def set_up_by_hand(node, kubelet, containerd):
    """As `sed` and a reboot would."""
    node.sh("systemctl stop kubelet")
    node.run("ctr -n k8s.io tasks ls -q | xargs -rn1 ctr -n k8s.io tasks kill -s 9")
    node.wait_for("! pgrep -f '^sh .* pod-web$'")
    workloads.start_containerd(node, containerd)
    workloads.start_kubelet(node, kubelet)


def test_a_silent_mismatch_is_diagnosed_and_cured():
    with lab.running("kubelet", "node-bookworm-vm") as node:
        workloads.start_containerd(node, "cgroupfs")
        workloads.add_static_pod(node, "web")
        workloads.start_kubelet(node, "systemd")
        assert ":cri-containerd:" in pod_cgroup(node, "web")
        info = node.module(INFO)
        assert (drivers(info, "kubelet"), drivers(info, "containerd")) == (("systemd",) * 2, ("cgroupfs",) * 2)
        assert not info["consistent"]
        assert "recreated again and again" in info["problems"][0]
        assert "kubelet is running here" in refusal(node, "systemd", offline=True)
        assert "name both kubelet and containerd" in refusal(node, "systemd", components=["kubelet"])

        result = switch(node, "systemd", allowed_pods=["default/web-*"])
        assert (result["files"], result["restarted"]) == ([CONTAINERD_CONFIG], ["containerd", "kubelet"])
        assert (result["consistent"], result["problems"]) == (True, [])
        assert_pod_is_confined(node, "web", "systemd")
        assert not switch(node, "systemd")["changed"]
        assert "pod default/web-guest" in refusal(node, "cgroupfs")

        result = switch(node, "cgroupfs", components=["containerd", "kubelet"], allow_disruption=True)
        assert (result["files"], result["consistent"]) == ([CONTAINERD_CONFIG, KUBELET_CONFIG], True)
        assert_pod_is_confined(node, "web", "cgroupfs")


@pytest.mark.matrix
def test_every_combination_is_brought_to_either_driver():
    """With the three of the test above, these are all eight. Each that needs no setting up follows its forerunner."""
    cases = [
        ("cgroupfs", "systemd", "cgroupfs"),
        ("cgroupfs", "cgroupfs", "cgroupfs"),
        ("cgroupfs", "cgroupfs", "systemd"),
        ("cgroupfs", "systemd", "systemd"),
        ("systemd", "cgroupfs", "cgroupfs"),
    ]
    with lab.running("pairs", "node-bookworm-vm") as node:
        workloads.add_static_pod(node, "web")
        for kubelet, containerd, target in cases:
            if kubelet != containerd:
                set_up_by_hand(node, kubelet, containerd)
            if (kubelet, containerd) == ("cgroupfs", "systemd"):
                node.wait_for("sleep 5; journalctl -q _PID=$(pidof kubelet) | grep -q slice:prefix:name", 400)
            else:
                workloads.wait_for_pod(node, "web")
            info = node.module(INFO)
            assert (drivers(info, "kubelet"), drivers(info, "containerd")) == ((kubelet,) * 2, (containerd,) * 2)
            assert info["consistent"] == (kubelet == containerd), info["problems"]

            result = switch(node, target, components=["containerd", "kubelet"], allow_disruption=True)
            assert ("containerd" in result["restarted"]) == (containerd != target)
            assert result["changed"] == ({kubelet, containerd} != {target})
            assert result["consistent"], result["problems"]
            assert_pod_is_confined(node, "web", target)


@pytest.mark.matrix
def test_kubelet_takes_the_answer_of_containerd_2():
    with lab.running("answer", "node-forky-vm") as node:
        workloads.start_containerd(node, "systemd")
        workloads.add_static_pod(node, "web")
        workloads.start_kubelet(node, "cgroupfs")
        assert_pod_is_confined(node, "web", "systemd")
        info = node.module(INFO)
        assert (drivers(info, "kubelet"), info["consistent"]) == (("systemd", "systemd"), True)
        assert "containerd's answer" in info["components"]["kubelet"]["source"]

        before = starts(node, "kubelet", "containerd")
        assert switch(node, "systemd")["files"] == [KUBELET_CONFIG]
        assert starts(node, "kubelet", "containerd") == before

        node.write(CONTAINERD_CONFIG, node.sh("containerd config migrate"))
        assert node.read(CONTAINERD_CONFIG).startswith("version = 3")
        for driver, components in (("cgroupfs", ["containerd"]), ("systemd", ["containerd", "kubelet"])):
            result = switch(node, driver, components=components, allow_disruption=True)
            assert (result["restarted"], drivers(result, "kubelet")) == (["containerd", "kubelet"], (driver, driver))
            assert_pod_is_confined(node, "web", driver)


@pytest.mark.matrix
def test_kubelet_1_23_with_docker_on_hybrid_cgroups():
    with lab.running("dockershim", "node-bookworm-vm", cgroups="hybrid") as node:
        node.sh("ln -sf /opt/kubernetes/1.23/kubelet /usr/bin/kubelet")
        workloads.start_docker(node)
        workloads.add_static_pod(node, "web")
        flags = f"--pod-infra-container-image={workloads.BUSYBOX} --cgroup-driver=systemd"
        workloads.start_kubelet(node, "systemd", flags=flags)
        node.wait_for("sleep 5; journalctl -q -u kubelet | grep -q misconfiguration", 400)
        info = node.module(INFO)
        assert (info["cgroup_mode"], info["consistent"]) == ("hybrid", False)
        assert (info["components"]["kubelet"]["runtime"], drivers(info, "docker")) == ("docker", ("cgroupfs",) * 2)

        for driver in ("systemd", "cgroupfs"):
            result = switch(node, driver, components=["docker", "kubelet"], allow_disruption=True)
            assert (result["restarted"], result["consistent"]) == (["docker", "kubelet"], True)
            assert f"--cgroup-driver={driver}" in node.read(KUBELET_FLAGS)
            assert_pod_is_confined(node, "web", driver)


@pytest.mark.matrix
def test_a_kubelet_that_refuses_is_rolled_back():
    with lab.running("refusing", "node-bookworm-vm") as node:
        # Under the systemd driver this root becomes /tenant.slice, which does not exist.
        node.sh("systemd-run -p Delegate=yes sleep infinity; mkdir /sys/fs/cgroup/tenant")
        node.sh("cd /sys/fs/cgroup; sed 's/\\w*/+&/g' cgroup.controllers > cgroup.subtree_control")
        workloads.start_containerd(node, "cgroupfs")
        workloads.add_static_pod(node, "web")
        workloads.start_kubelet(node, "cgroupfs", flags="--cgroup-root=/tenant")
        workloads.wait_for_pod(node, "web")
        before = node.read(CONTAINERD_CONFIG), node.read(KUBELET_CONFIG)

        result = node.module(SWITCH, {"allow_disruption": True, "timeout": "8m"})
        assert (result["failed"], result["rolled_back"]) == (True, True), result
        assert "tenant" in result["msg"]
        assert "Removed pods cannot be restored: default/web-guest" in result["msg"]
        assert any("cgroupRoot /tenant" in warning for warning in result["warnings"])
        assert (node.read(CONTAINERD_CONFIG), node.read(KUBELET_CONFIG)) == before
        assert pod_cgroup(node, "web").startswith("/tenant/kubepods/burstable/")

        # With no pod to show it and its file changed, kubelet's driver is still known.
        node.sh(f"rm {workloads.MANIFESTS}/web.json")
        node.wait_for('sleep 5; test -z "$(ctr -n k8s.io tasks ls -q)"', 400)
        node.sh(f"sed -i s/cgroupfs/systemd/ {KUBELET_CONFIG}")
        assert drivers(node.module(INFO), "kubelet") == ("systemd", "cgroupfs")


@pytest.mark.matrix
def test_a_run_killed_at_each_step_is_taken_up_by_the_next():
    """Each run gets one step further before it is killed in its turn, which spares the VM eight switches."""
    steps = [
        "stop kubelet", "StopContainer", "StopPodSandbox", "RemovePodSandbox", f"write {CONTAINERD_CONFIG}",
        f"write {KUBELET_CONFIG}", "restart containerd", "restart kubelet", f"remove {JOURNAL}",
    ]  # fmt: skip
    options = {"components": ["containerd", "kubelet"], "allow_disruption": True}
    with lab.running("killed", "node-bookworm-vm") as node:
        workloads.start_node(node, "systemd")
        for step in steps:
            assert killed_switch(node, "cgroupfs", 1, f"^{step}", **options).startswith(step)
        result = switch(node, "cgroupfs", **options)
        assert (result["recovered"], result["restarted"], result["consistent"]) == ("finished", [], True)
        assert_pod_is_confined(node, "web", "cgroupfs")

        before = node.read(CONTAINERD_CONFIG), node.read(KUBELET_CONFIG)
        assert killed_switch(node, "systemd", 1, "^restart kubelet", **options)
        assert switch(node, "cgroupfs")["recovered"] == "undone"
        assert (node.read(CONTAINERD_CONFIG), node.read(KUBELET_CONFIG)) == before
        assert_pod_is_confined(node, "web", "cgroupfs")


@pytest.mark.matrix
@pytest.mark.parametrize("cgroups", ["v2", "hybrid"])
def test_kubelet_comes_back_when_the_whole_login_session_is_killed(cgroups):
    with lab.running("session", "node-bookworm-vm", cgroups=cgroups) as node:
        workloads.start_node(node, "systemd")
        options = {"victims": "session", "components": ["containerd", "kubelet"]}
        assert killed_switch(node, "cgroupfs", 1, "^StopContainer", **options)  # kubelet is stopped by then
        node.wait_for("! pgrep -f '^[a-z/]*python3 /tmp/killer'", 600)
        assert node.run("systemctl is-active kubelet").stdout == "active\n"
        assert "to cgroupfs was finished" in node.sh("journalctl -q -t berth")
        assert_pod_is_confined(node, "web", "cgroupfs")


@pytest.mark.matrix
def test_what_can_be_known_is_refused_before_a_pod_is_touched():
    with lab.running("in-time", "node-bookworm-vm") as node:
        pid = workloads.start_node(node, "cgroupfs")
        before = starts(node, "kubelet", "containerd")
        node.sh(f"chattr +i {CONTAINERD_CONFIG}")
        assert f"{CONTAINERD_CONFIG} is immutable" in refusal(node, "systemd", allow_disruption=True)
        node.sh(f"chattr -i {CONTAINERD_CONFIG}; mount --bind -o ro /etc/containerd /etc/containerd")
        assert "read-only file system" in node.module(SWITCH, {"allow_disruption": True}, check=True)["msg"]
        node.sh(f"umount /etc/containerd; echo 'cgroupRoot: /pods.slice' >> {KUBELET_CONFIG}")
        assert "write /pods" in refusal(node, "systemd", allow_disruption=True)
        assert (starts(node, "kubelet", "containerd"), workloads.wait_for_pod(node, "web")) == (before, pid)
