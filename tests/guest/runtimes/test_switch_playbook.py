"""The playbook and the role, against a real API server."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import lab
import pytest
import yaml
from guest.runtimes.probes import assert_pod_is_confined, new_container_driver, starts
from lab import cluster, workloads
from lab.system import CHECKOUT
from support.controller import tasks_that_print

ENVIRONMENT = {
    "ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg"),
    "ANSIBLE_SHOW_CUSTOM_STATS": "1",
    "ANSIBLE_CALLBACK_RESULT_FORMAT": "json",
    "ANSIBLE_NOCOLOR": "1",
}
PROGRAMS = Path(sys.executable).parent
KUBEADM_MAP = "apiVersion: kubelet.config.k8s.io/v1beta1\ncgroupDriver: systemd\nkind: KubeletConfiguration\n"
READ_MAP = "kubectl -n kube-system get configmap kubelet-config -o jsonpath={.data.kubelet}"
STAND_IN = """#!/usr/bin/python3
import http.server, time
open("/run/kubelet-started", "w").write(str(time.time()))
class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 10248), Health).serve_forever()
"""


class Outcomes(dict):
    """What a run published for each node, and what a person saw before that."""

    def __init__(self, published, output):
        super().__init__(published)
        self.output = output.partition("CUSTOM STATS")[0]


def play(
    tmp_path, nodes, *options, control=None, programs=PROGRAMS, playbook="switch_cgroup_driver", extra=None, **variables
):
    hosts = {name: {**guest.host_vars, "ansible_host": guest.name} for name, guest in nodes.items()}
    inventory = {"nodes": {"hosts": hosts}}
    settings = {"berth_hosts": "nodes", **{f"cgroup_driver_{key}": value for key, value in variables.items()}}
    settings.update(extra or {})
    if control:
        inventory["tools"] = {"hosts": {"control": {**control.host_vars, "ansible_host": control.name}}}
        settings["cgroup_driver_kubectl_host"] = "control"
    (tmp_path / "inventory.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
    done = subprocess.run(
        [
            programs / "ansible-playbook", "-i", "inventory.yml", "-e", json.dumps(settings),
            f"berth.containers.{playbook}", *options,
        ],
        env={**os.environ, **ENVIRONMENT},
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        cwd=tmp_path, text=True, check=False,
    )  # fmt: skip
    print(done.stdout)
    assert "[DEPRECATION WARNING]" not in done.stdout
    outcomes = json.JSONDecoder().raw_decode(done.stdout.partition("RUN:")[2].strip())[0][f"berth_{playbook}"]
    assert (done.returncode == 0) == all(
        one["status"] in ("ok", "switched", "would_switch") for one in outcomes.values()
    )
    return Outcomes(outcomes, done.stdout)


def statuses(outcomes):
    return {name: outcome["status"] for name, outcome in outcomes.items()}


def cordoned(control):
    return control.sh(
        "kubectl get nodes --field-selector spec.unschedulable=true -o jsonpath={..metadata.name}"
    ).split()


def api_pod(name, node, owner=None):
    pod = workloads.pod(name, nodeName=node, terminationGracePeriodSeconds=5)
    if owner:
        pod["metadata"]["ownerReferences"] = [
            {"apiVersion": "apps/v1", "kind": owner, "name": name, "uid": "1", "controller": True}
        ]
    return pod


def add_kubeadm_map(control):
    metadata = {"name": "kubelet-config", "namespace": "kube-system"}
    cluster.create(
        control, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"kubelet": KUBEADM_MAP}}
    )


@pytest.fixture
def control():
    with lab.running("api", "api-server") as guest:
        cluster.start_api_server(guest)
        add_kubeadm_map(guest)
        yield guest


def test_a_docker_host_needs_no_cluster(tmp_path):
    with lab.running("play", "docker-bookworm") as host:
        workloads.start_docker(host)
        unnamed = host.playbook("berth.containers.switch_cgroup_driver")
        assert (unnamed.returncode, "-e berth_hosts=" in unnamed.stdout) == (2, True)
        host.sh(f"docker run -d --network none --name web {workloads.BUSYBOX}")
        before = starts(host, "docker")
        refused = play(tmp_path, {"a": host}, name="cgroupfs").output
        assert (len(tasks_that_print("container web", refused)), "set allow_disruption" in refused) == (1, False)
        assert "set cgroup_driver_allow_disruption" in refused
        allowed = {"name": "cgroupfs", "allow_disruption": True, "components": "docker,\n containerd"}
        assert statuses(play(tmp_path, {"a": host}, "--check", **allowed)) == {"a": "would_switch"}
        assert starts(host, "docker") == before
        hooks = write_hooks(tmp_path, "docker info -f '{% raw %}{{.CgroupDriver}}{% endraw %}' >> /root/hooks")
        assert statuses(play(tmp_path, {"a": host}, **allowed, **hooks)) == {"a": "switched"}
        assert new_container_driver(host) == "cgroupfs"
        assert statuses(play(tmp_path, {"a": host}, name="cgroupfs", **hooks)) == {"a": "ok"}
        assert host.read("/root/hooks").split() == ["systemd", "cgroupfs"]

        runsc = (
            '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.gvisor]\nruntime_type = "io.containerd.runsc.v1"'
        )
        host.write(f"/image{workloads.CONTAINERD_CONFIG}", f"version = 2\n{runsc}\n")
        baked = play(tmp_path, {"a": host}, root="/image")
        (warning,) = baked["a"]["warnings"]
        assert ("gvisor" in warning, "warnings   1, see above" in baked.output) == (True, True)
        assert "\\n" not in baked.output


def write_hooks(tmp_path, script, **keywords):
    (tmp_path / "hook.yml").write_text(yaml.safe_dump([{"name": "Hook", "ansible.builtin.shell": script, **keywords}]))
    return {"before_tasks": "hook.yml", "after_tasks": "hook.yml"}


def test_a_cluster_node_that_cannot_be_looked_up_is_refused(tmp_path):
    with lab.running("lookup", "docker-bookworm") as node:
        start_stand_in(node, "n1")
        outcomes = play(tmp_path, {"a": node}, name="cgroupfs", kubectl_host="a")
        assert tasks_that_print("the node n1 cannot be drained", outcomes.output) == ["Refuse an unsafe switch"]
        assert (statuses(outcomes), "kubectl is not installed on a" in outcomes["a"]["msg"]) == ({"a": "failed"}, True)
        assert node.read(workloads.KUBELET_CONFIG) == KUBEADM_MAP


def start_stand_in(guest, name):
    """Real containerd, with a script in the place of kubelet, which needs a VM."""
    workloads.start_containerd(guest)
    guest.write("/usr/bin/kubelet", STAND_IN, mode=0o755)
    guest.write(workloads.KUBELET_CONFIG, KUBEADM_MAP)
    guest.write(
        "/etc/systemd/system/kubelet.service",
        f"[Service]\nExecStart=/usr/bin/kubelet --config {workloads.KUBELET_CONFIG} --kubeconfig /k "
        f"--hostname-override {name}\n",
    )
    guest.sh("systemctl disable --now docker.socket docker; systemctl start kubelet")


def join_stand_in(guest, control, name):
    """A loop gives the node's heartbeat."""
    start_stand_in(guest, name)
    labels = {"node-role.kubernetes.io/control-plane": ""} if name.startswith("master") else {}
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    cluster.create(
        control,
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": ready},
        {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": name, "namespace": "kube-node-lease"},
        },
    )
    start_heartbeat(control, name)


def start_heartbeat(control, name):
    control.write(
        f"/root/beat-{name}",
        f"while sleep 2; do kubectl -n kube-node-lease patch lease {name} --type merge"
        """ -p "{\\"spec\\":{\\"renewTime\\":\\"$(date -u +%FT%T.%6NZ)\\"}}"; done""",
    )
    control.sh(f"systemd-run -E HOME=/root sh /root/beat-{name}")


@pytest.mark.matrix
def test_nodes_take_turns_and_the_first_failure_stops_them(tmp_path, control):
    with ExitStack() as stack:
        nodes = {name: stack.enter_context(lab.running(name, "docker-bookworm")) for name in ("one", "two", "master")}
        for name, guest in nodes.items():
            join_stand_in(guest, control, name)

        def run(*options, **variables):
            return play(tmp_path, nodes, *options, control=control, **{"name": "cgroupfs", **variables})

        outcomes = run()
        assert statuses(outcomes) == {"one": "not_reached", "two": "not_reached", "master": "failed"}
        assert "not_reached: left untouched, because of master" in outcomes.output
        assert "only control-plane node" in outcomes["master"]["msg"]

        # The master goes first. A pod that nothing would replace then stops the drain of the first worker.
        cluster.create(control, api_pod("bare", "one"))
        outcomes = run(allow_disruption=True)
        assert statuses(outcomes) == {"one": "failed", "two": "not_reached", "master": "switched"}
        assert "default/bare" in outcomes["one"]["msg"]
        assert cordoned(control) == []
        assert nodes["one"].read(workloads.KUBELET_CONFIG) == KUBEADM_MAP

        control.sh("kubectl delete pod bare --force")
        guard = "/etc/systemd/system/kubelet.service.d/guard.conf"
        nodes["one"].write(guard, f"[Service]\nExecStartPre=grep -q systemd {workloads.KUBELET_CONFIG}\n")
        outcomes = run()
        assert statuses(outcomes) == {"one": "failed", "two": "not_reached", "master": "ok"}
        assert "were restored" in outcomes["one"]["msg"]
        assert (cordoned(control), "kubectl uncordon one" in outcomes.output) == (["one"], True)

        nodes["one"].sh(f"rm {guard}")
        outcomes = run("--limit", "one")
        assert "do not answer: master, two" in outcomes["one"]["problems"][-1]
        assert (cordoned(control), control.sh(READ_MAP)) == (["one"], KUBEADM_MAP.strip())

        assert statuses(run("--check")) == {"one": "ok", "two": "would_switch", "master": "ok"}
        assert control.sh(READ_MAP) == KUBEADM_MAP.strip()
        hooks = write_hooks(tmp_path, "exit 1")
        assert statuses(run(**hooks)) == {"one": "ok", "two": "failed", "master": "ok"}
        assert (cordoned(control), nodes["two"].read(workloads.KUBELET_CONFIG)) == (["one"], KUBEADM_MAP)
        script = "kubectl get node two -o jsonpath='[{.spec.unschedulable}]' >> /root/hooks"
        hooks = write_hooks(tmp_path, script, delegate_to="control")
        assert statuses(run(**hooks)) == {"one": "ok", "two": "switched", "master": "ok"}
        assert control.read("/root/hooks") == "[][true]"
        assert (cordoned(control), control.sh(READ_MAP)) == (
            ["one"],
            KUBEADM_MAP.replace("systemd", "cgroupfs").strip(),
        )

        # kubelet is watched for five seconds, so the master's turn had ended before the others began.
        assert set(statuses(run(name="systemd", allow_disruption=True, serial=2)).values()) == {"switched"}
        one, two, master = (float(guest.read("/run/kubelet-started")) for guest in nodes.values())
        assert master + 5 < min(one, two)


@pytest.mark.matrix
@pytest.mark.vm
def test_a_real_node_is_drained_and_switched_both_ways(tmp_path, control):
    with lab.running("member", "node-bookworm-vm") as node, cluster.joined(node, control):
        workloads.start_containerd(node)
        server = workloads.pod("kube-apiserver")  # a stand-in for the static pod that the role waits for
        server["metadata"]["namespace"] = "kube-system"
        node.write(f"{workloads.MANIFESTS}/server.json", json.dumps(server))
        # A node with no network plugin is never Ready.
        node.write("/etc/cni/net.d/lo.conf", '{"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}')
        workloads.start_kubelet(node, flags=f"--kubeconfig={cluster.KUBECONFIG}")
        node.sh("systemctl enable kubelet")
        control.wait_for("sleep 2; kubectl get node guest | grep -w Ready", 400)
        selector = {"matchLabels": {"app": "agent"}}
        template = {"metadata": {"labels": {"app": "agent"}}, "spec": workloads.pod("agent")["spec"]}
        agents = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}}
        cluster.create(control, {**agents, "spec": {"selector": selector, "template": template}})
        cluster.create(control, api_pod("agent", "guest", "DaemonSet"), api_pod("web", "guest", "ReplicaSet"))
        workloads.wait_for_pod(node, "agent")
        workloads.wait_for_pod(node, "web")

        def run(driver, **variables):
            outcome = play(tmp_path, {"node": node}, control=control, name=driver, timeout="8m", **variables)["node"]
            assert (outcome["status"], outcome["problems"], cordoned(control)) == ("switched", [], [])
            assert f"cgroupDriver: {driver}" in control.sh(READ_MAP)
            assert_pod_is_confined(node, "agent", driver)
            return sorted(item["name"] for item in outcome["disrupted"])

        assert run("cgroupfs") == ["default/agent", "kube-system/kube-apiserver-guest"]
        assert control.sh("kubectl get pods -o name") == "pod/agent"
        assert not node.succeeds("test -e /sys/fs/cgroup/kubepods.slice")
        boot = node.read("/proc/sys/kernel/random/boot_id")
        run("systemd", reboot=True)
        assert node.read("/proc/sys/kernel/random/boot_id") != boot


@pytest.mark.matrix
def test_a_control_plane_node_waits_while_another_is_down(tmp_path, control):
    with lab.running("master", "docker-bookworm") as guest:
        join_stand_in(guest, control, "master")
        for name, ready in (("up", "True"), ("down", "False")):
            metadata = {"name": name, "labels": {"node-role.kubernetes.io/control-plane": ""}}
            status = {"conditions": [{"type": "Ready", "status": ready}]}
            cluster.create(control, {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
        assert (
            "down is not Ready" in play(tmp_path, {"master": guest}, control=control, name="cgroupfs")["master"]["msg"]
        )
        assert guest.read(workloads.KUBELET_CONFIG) == KUBEADM_MAP
        control.sh("kubectl delete node down")
        outcomes = play(tmp_path, {"master": guest}, "--check", control=control, name="cgroupfs")
        assert statuses(outcomes) == {"master": "would_switch"}
