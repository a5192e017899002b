"""The limit audit and the collector on one real node: systemd, LXC, Docker and kubelet.

A boot is dear, so the tests of a class share one, in their order.
"""

import json

import lab
import pytest
import yaml
from ansible_collections.berth.containers.plugins.filter.audit_findings import audit_findings
from lab import workloads
from lab.guest import CODE, PACKAGE

M = 1024 * 1024
ODD = 50_000_001  # no whole number of pages
RUNS = "/srv/runs"
SMALL = {"cpu": "50m"}  # or kubelet would turn pods away
GC = {"engines": ["docker", "kubernetes"], "min_age": 0}


def add_job(node, name, *, idles):
    """A pod whose init container and one other note that they ran, and end."""
    main = workloads.pod(name)["spec"]["containers"][0]
    main["resources"] = {"limits": {"memory": str(ODD), "cpu": "755m"}, "requests": SMALL}
    init, job = (
        {
            "name": step,
            "image": workloads.BUSYBOX,
            "imagePullPolicy": "Never",
            "command": ["sh", "-c", f"echo ran >> /runs/{name}-{step}"],
            "volumeMounts": [{"name": "runs", "mountPath": "/runs"}],
            "resources": {"limits": {"memory": str(ODD), "cpu": "500m"}, "requests": SMALL},
        }
        for step in ("init", "job")
    )
    workloads.add_static_pod(
        node,
        name,
        restartPolicy="Never",
        initContainers=[init],
        containers=[job, main] if idles else [job],
        volumes=[{"name": "runs", "hostPath": {"path": RUNS}}],
    )


def ids(node, pod, container=None):
    """As containerd itself lists them."""
    wanted = f'labels."io.kubernetes.pod.name"~=^{pod}-,labels."io.cri-containerd.kind"==container'
    wanted += f',labels."io.kubernetes.container.name"=={container}' if container else ""
    return set(node.sh(f"ctr -n k8s.io containers ls -q '{wanted}'").split())


def directory_of(node, pod):
    return "/var/lib/kubelet/pods/" + node.sh(f"ls -d /var/log/pods/default_{pod}-*").rpartition("_")[2]


def audit(node):
    result = node.module("cgroup_limits_info")
    assert not result.get("failed"), result
    return {(each["owner"], each["limit"]): each for each in result["findings"]}


def troubles(findings):
    return {key: each["verdict"] for key, each in findings.items() if each["verdict"] != "enforced"}


def collect(node, **options):
    result = node.module("container_gc", GC, **options)
    assert not result.get("failed"), result
    return result


def removed(result):
    return {each["id"] for each in result["removed"]}


class OnANode:
    @pytest.fixture(scope="class")
    @classmethod
    def node(cls):
        with lab.running("health", "node-bookworm-vm", cgroups=cls.cgroups) as node:
            node.sh(f"mkdir {RUNS}")
            workloads.start_containerd(node)
            add_job(node, "living", idles=True)
            add_job(node, "pruned", idles=True)
            add_job(node, "complete", idles=False)
            add_job(node, "deleted", idles=False)
            # Kubelet's own collector now leaves every container alone, those of deleted pods too.
            workloads.start_kubelet(node, flags="--minimum-container-ttl-duration=24h")
            workloads.start_docker(node)
            limits = f"--memory {ODD} --cpus 0.555 --pids-limit 77 --cpuset-cpus 0"
            node.sh(
                f"docker run -d --network none --name app {limits} {workloads.BUSYBOX}\n"
                f"docker run --network none --name old -v data:/data -v /own {workloads.BUSYBOX} touch /data/a /own/b\n"
                f"systemd-run -u limited -p MemoryMax={ODD} -p CPUQuota=150% -p TasksMax=33 sleep infinity\n"
                "systemd-run -u plain sleep infinity"
            )
            limits = {"memory": ODD, "cpus": 0.5, "cpuset": "0"}
            box = node.module("lxc_container_ext", {"name": "box", "template": "busybox", "limits": limits})
            assert not box.get("failed"), box
            workloads.wait_for_pod(node, "living")
            workloads.wait_for_pod(node, "pruned")
            node.wait_for(f"test $(ls {RUNS} | wc -l) = 8", 400)
            # Two sandboxes and two idle containers: the other pods have been wound up.
            node.wait_for("test $(ctr -n k8s.io tasks ls -q | wc -l) = 4", 400)
            yield node

    def memory_file(self, unit):
        return self.memory.format(f"system.slice/{unit}")

    def test_a_healthy_host_has_no_false_finding(self, node):
        findings = audit(node)
        assert troubles(findings) == {}
        pod = f"default/living-{node.sh('hostname')}/main"
        for owner, kind, cpus in (
            ("limited.service", "unit", 1.5), ("box", "lxc", 0.5), ("app", "docker", 0.555), (pod, "kubernetes", 0.755)
        ):  # fmt: skip
            memory = findings[owner, "memory"]
            assert (memory["kind"], memory["intended"], memory["kernel"]) == (kind, ODD, ODD // 4096 * 4096)
            assert findings[owner, "cpus"]["intended"] == cpus
        assert [findings[owner, "pids"]["kernel"] for owner in ("app", "limited.service")] == [77, 33]
        assert [findings[owner, "cpuset"]["kernel"] for owner in ("app", "box")] == ["0", "0"]
        assert [key for key in findings if key[0] == "plain.service"] == []

    def test_readiness_for_the_release_that_refuses_v1(self, node):
        result = node.module("node_readiness_info", {"kubernetes": "1.35"})
        stoppers = [each["code"] for each in result["findings"] if each["severity"] != "warning"]
        assert (result["ready"], stoppers) == ((True, []) if self.cgroups == "v2" else (False, ["cgroup_v1"]))
        assert result["versions"]["kubelet"].startswith("1.34.")

    def test_a_direct_write_reverts_and_the_same_limit_through_systemd_holds(self, node):
        file, key = self.memory_file("plain.service"), ("plain.service", "memory")
        node.sh(f"echo {64 * M} > {file}")
        findings = audit(node)
        assert troubles(findings) == {key: "will_revert"}
        assert (findings[key]["systemd"], findings[key]["kernel"]) == ("max", 64 * M)
        assert node.sh(f"cat {file}") == str(64 * M)

        node.sh("systemctl set-property --runtime plain.service CPUWeight=50")
        node.wait_for(f"grep -qxE 'max|9223372036854771712' {file}")

        node.sh(findings[key]["cure"])
        node.sh("systemctl set-property --runtime plain.service CPUWeight=60; systemctl daemon-reload")
        findings = audit(node)
        assert (troubles(findings), findings[key]["kernel"]) == ({}, 64 * M)
        assert node.sh(f"cat {file}") == str(64 * M)

    @pytest.mark.matrix
    def test_faults_are_found_and_their_cures_work(self, node):
        app = self.docker_cgroup.format(node.sh("docker inspect -f '{{.Id}}' app"))
        node.write("/run/systemd/system/off.slice", "[Slice]\nDisableControllers=cpu\n")
        node.sh(
            "systemd-run -u starved --slice off -p CPUQuota=20% sleep infinity\n"
            f"echo {self.ignored_family}.pids.max = 99 >> /var/lib/lxc/box/config; lxc-stop -k box; lxc-start box\n"
            f"echo max > {self.pids.format(app)}"
        )
        findings = audit(node)
        broken = [("starved.service", "cpus"), ("box", "pids"), ("app", "pids")]
        assert troubles(findings) == dict.fromkeys(broken, "not_enforced")
        starved, box, app = (findings[key] for key in broken)
        assert "controller is not enabled" in starved["reason"]
        assert (box["kernel"], f"ignores {self.ignored_family}.pids.max" in box["reason"]) == ("max", True)

        node.sh("rm /run/systemd/system/off.slice; systemctl daemon-reload")
        node.sh(f"{starved['cure'].partition('then: ')[2]}; {app['cure']}")
        node.module("lxc_container_ext", yaml.safe_load(box["cure"])["berth.containers.lxc_container_ext"])
        findings = audit(node)
        assert (troubles(findings), [findings[key]["kernel"] for key in broken]) == ({}, [0.2, 99, 77])

    def test_only_a_deleted_pod_and_plain_containers_are_collected(self, node):
        dead, old = ids(node, "deleted"), node.sh("docker inspect -f '{{.Id}}' old")
        needed = ids(node, "living") | ids(node, "complete")
        assert (len(dead), len(needed)) == (2, 5)
        directory = directory_of(node, "deleted")
        node.sh(f"rm {workloads.MANIFESTS}/deleted.json")
        node.wait_for(f"! test -e {directory}", 300)
        # A static pod exists while its manifest does, even if a script has tidied its directory away.
        node.sh(f"rm -r {directory_of(node, 'complete')}")
        assert removed(collect(node, check=True)) == dead | {old}

        node.sh("systemctl kill -s STOP --kill-who=main kubelet")
        result = node.module("container_gc", {**GC, "engines": ["kubernetes"]})
        node.sh("systemctl kill -s CONT --kill-who=main kubelet")
        assert (result["removed"], "kubelet does not answer" in result["problems"][0]) == ([], True)
        assert ids(node, "deleted") == dead

        result = collect(node)
        assert removed(result) == dead | {old}, json.dumps(result)
        assert (ids(node, "deleted"), node.sh("docker ps -a --format '{{.Names}}'")) == (set(), "app")
        assert ids(node, "living") | ids(node, "complete") == needed
        assert node.sh("cd /var/lib/docker/volumes; ls */_data/* | xargs -n1 basename | sort").split() == ["a", "b"]
        assert not collect(node)["changed"]

    def test_finished_containers_run_again_only_where_they_were_pruned(self, node):
        before = ids(node, "living")
        node.sh("systemctl stop kubelet")
        result = collect(node)
        assert (result["removed"], "kubelet is not running" in result["problems"][0]) == ([], True)
        prune = f"import sys; from {PACKAGE}.module_utils._runtimes.clients import cri; "
        prune += "cri.Cri(cri.SOCKETS['containerd']).remove_container(sys.argv[1])"
        node.sh(f'PYTHONPATH={CODE} python3 -c "{prune}" {ids(node, "pruned", "job").pop()}; systemctl start kubelet')
        node.wait_for(f"test $(wc -l < {RUNS}/pruned-job) = 2", 400)
        assert node.sh(f"cd {RUNS}; cat living-init living-job complete-init complete-job").split() == ["ran"] * 4
        assert ids(node, "living") == before

    @pytest.mark.matrix
    def test_a_container_outside_its_pod_is_noticed(self, node):
        node.sh(f"sed -i 's/SystemdCgroup = true/SystemdCgroup = false/' {workloads.CONTAINERD_CONFIG}")
        node.sh("systemctl restart containerd")
        workloads.add_static_pod(node, "stray")
        key = f"default/stray-{node.sh('hostname')}/main", "placement"
        # Kubelet keeps recreating such a pod, so one look can miss it.
        found = lab.system.poll(lambda: workloads.wait_for_pod(node, "stray") and audit(node).get(key), "stray", 400)
        assert (found["verdict"], ".slice:cri-containerd:" in found["kernel"]) == ("not_enforced", True)
        results = {"drivers": node.module("runtime_cgroup_driver_info"), "limits": node.module("cgroup_limits_info")}
        codes = [each["code"] for each in audit_findings(results, node.name)["findings"]]
        assert (codes.count("driver_mismatch"), "outside_pod" in codes) == (1, False)


@pytest.mark.vm
class TestV2(OnANode):
    cgroups, ignored_family, docker_cgroup = "v2", "lxc.cgroup", "system.slice/docker-{}.scope"
    memory, pids = "/sys/fs/cgroup/{}/memory.max", "/sys/fs/cgroup/{}/pids.max"


@pytest.mark.matrix
@pytest.mark.vm
class TestHybrid(OnANode):
    cgroups, ignored_family, docker_cgroup = "hybrid", "lxc.cgroup2", "docker/{}"
    memory, pids = "/sys/fs/cgroup/memory/{}/memory.limit_in_bytes", "/sys/fs/cgroup/pids/{}/pids.max"
