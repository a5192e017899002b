"""The playbook switch_cgroup_mode on a cluster node that boots through GRUB. The tests follow each other."""

import json

import lab
import pytest
from guest.runtimes.probes import assert_pod_is_confined
from guest.runtimes.test_switch_playbook import READ_MAP, add_kubeadm_map, api_pod, cordoned, play, write_hooks
from lab import cluster, workloads
from support.lxc_host import QUICK, LxcHost

pytestmark = [pytest.mark.matrix, pytest.mark.vm]

FILES = "cat /boot/grub/grub.cfg /etc/default/grub.d/* /var/lib/lxc/db/config /etc/docker/daemon.json"
FILES += f" {workloads.CONTAINERD_CONFIG} {workloads.KUBELET_CONFIG}"
TAKE = "dd if=/dev/zero of=/dev/null count=1 bs={}M 2>&-; echo $?"


@pytest.fixture(scope="module")
def guests():
    with lab.running("grub", "node-grub-vm") as vm, lab.running("grub-api", "api-server") as control:
        cluster.start_api_server(control)
        add_kubeadm_map(control)
        with cluster.joined(vm, control):
            workloads.start_containerd(vm)
            workloads.add_static_pod(vm, "web")
            # A node with no network plugin is never Ready.
            vm.write("/etc/cni/net.d/lo.conf", '{"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}')
            workloads.start_kubelet(vm, flags=f"--kubeconfig={cluster.KUBECONFIG}")
            vm.sh("systemctl enable kubelet; update-grub")
            node = LxcHost(vm)
            control.wait_for("sleep 3; kubectl get node guest | grep -w Ready", 600)
            yield node, control


@pytest.fixture(scope="module")
def node(guests):
    """With a container of each kind that no boot would start."""
    node = guests[0]
    workloads.start_docker(node)
    node.sh(f"docker run -d --network none --name app --memory 48m --memory-swap 48m {workloads.BUSYBOX}")
    node.apply(name="db", **QUICK, limits={"memory": "48M", "swap": 0, "cpus": 0.5, "pids": 64})
    return node


@pytest.fixture
def switch(guests, tmp_path):
    def run(mode, **variables):
        options = {"playbook": "switch_cgroup_mode", "extra": {"berth_cgroup_mode": mode}, "control": guests[1]}
        outcomes = play(tmp_path, {"a": guests[0]}, **options, timeout="8m", **variables)
        return outcomes["a"], outcomes.output

    return run


def boot(node):
    return node.read("/proc/sys/kernel/random/boot_id")


def mode(node):
    return {"cgroup2fs": "v2", "tmpfs": "hybrid"}[node.sh("stat -fc %T /sys/fs/cgroup")]


def assert_all_are_confined(node):
    script = f"{TAKE.format(12)}; {TAKE.format(96)}"
    for enter in ("docker exec app", "lxc-attach -n db --"):
        assert node.sh(f"{enter} sh -c '{script}'").split() == ["0", "137"], enter
    quota = "cpu.max" if mode(node) == "v2" else "cpu.cfs_quota_us"
    assert node.sh(f"lxc-cgroup -n db pids.max; lxc-cgroup -n db {quota}").split()[:2] == ["64", "50000"]
    assert_pod_is_confined(node, "web", "systemd")


def test_a_pod_that_returns_to_the_drained_node_needs_no_permission(guests, tmp_path):
    """There is no controller, so a script does what a ReplicaSet would."""
    node, control = guests
    successor = api_pod("operator", "guest", "ReplicaSet")
    successor["spec"]["tolerations"] = [{"operator": "Exists"}]
    successor["metadata"] = {"generateName": "operator-", "ownerReferences": successor["metadata"]["ownerReferences"]}
    # It ends only once its successor runs.
    until_replaced = ["sh", "-c", "until test -e /sign/2; do sleep 1; done"]
    for pod, number in ((json.loads(json.dumps(successor)), 1), (successor, 2)):
        (container,) = pod["spec"]["containers"]
        pod["spec"].update(volumes=[{"name": "sign", "hostPath": {"path": "/run"}}], terminationGracePeriodSeconds=400)
        container["volumeMounts"] = [{"name": "sign", "mountPath": "/sign"}]
        container["command"][2] = f"touch /sign/{number}; {container['command'][2]}"
        container["lifecycle"] = {"preStop": {"exec": {"command": until_replaced}}}
        control.write(f"/root/operator-{number}.json", json.dumps(pod))
    first = control.sh("kubectl create -f /root/operator-1.json -o name")
    node.wait_for("sleep 3; test -e /run/1", 600)
    evicted = f"kubectl wait {first} --for=jsonpath={{.metadata.deletionTimestamp}} --timeout=30m"
    control.sh(f"systemd-run -E HOME=/root sh -c '{evicted} && kubectl create -f /root/operator-2.json'")

    outcome = play(
        tmp_path, {"a": node}, control=control, name="cgroupfs", components="containerd, kubelet", timeout="8m"
    )["a"]
    assert (outcome["status"], cordoned(control)) == ("switched", [])
    (second,) = (name for name in control.sh("kubectl get pods -o name").split() if "operator" in name)
    assert second != first
    assert sorted(item["name"] for item in outcome["disrupted"]) == [
        second.replace("pod/", "default/"),
        "default/web-guest",
    ]
    assert "cgroupDriver: cgroupfs" in control.sh(READ_MAP)


def test_a_node_that_comes_back_unwell_is_put_back(node, guests, switch):
    only_v1 = "/etc/systemd/system/docker.service.d/only-v1.conf"
    node.write(only_v1, "[Service]\nExecStartPre=test -d /sys/fs/cgroup/memory\n")
    before, files = boot(node), node.run(FILES).stdout
    try:
        outcome, output = switch("v2", allow_disruption=True)
    finally:
        node.sh(f"rm {only_v1}")
    assert (outcome["status"], mode(node), boot(node) != before) == ("failed", "hybrid", True)
    assert "on cgroup v2, docker.service did not start" in outcome["msg"]
    assert ("hybrid again" in output, cordoned(guests[1])) == (True, ["guest"])
    assert node.run(FILES).stdout == files
    assert node.sh("docker ps --format '{{.Names}}'; lxc-ls --running").split() == ["app", "db"]


def test_to_v2_with_the_drivers_and_the_limits(node, guests, switch, tmp_path):
    guests[1].sh("kubectl uncordon guest")
    hooks = write_hooks(tmp_path, "stat -fc %T /sys/fs/cgroup >> /root/hooks")
    outcome, output = switch("v2", allow_disruption=True, **hooks)
    assert (outcome["status"], outcome["problems"], cordoned(guests[1]), mode(node)) == ("switched", [], [], "v2")
    assert "cgroups    v2 (grub), after a reboot" in output
    assert node.read("/root/hooks").split() == ["tmpfs", "cgroup2fs"]
    assert "cgroupDriver: systemd" in guests[1].sh(READ_MAP)
    assert_all_are_confined(node)


def test_a_rerun_does_not_reboot(node, switch):
    before = boot(node)
    outcome, output = switch("v2")
    assert (outcome["status"], boot(node), "changed=0" in output) == ("ok", before, True)


def test_and_back(node, guests, switch):
    node.sh("sed -i 's/^lxc.cgroup.pids.max.*/lxc.cgroup.pids.max = 9/' /var/lib/lxc/db/config")  # a stale key
    outcome, _output = switch("hybrid", allow_disruption=True)
    assert (outcome["status"], outcome["problems"], cordoned(guests[1]), mode(node)) == ("switched", [], [], "hybrid")
    assert node.sh("docker info -f '{{.CgroupDriver}}'") == "systemd"
    assert_all_are_confined(node)
