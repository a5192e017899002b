"""Cleanup against real Docker, containerd and kubelet."""

import json

import lab
import pytest
from lab import workloads
from lab.leaks import directories, make, names

GONE, STRANGE = "a" * 64, "b" * 64
DEAD_POD = "11111111-2222-3333-4444-555555555555"


def cleanup(guest, kind, **options):
    """A real run, which check mode must have foretold and which leaves nothing for a second."""
    arguments = {"kinds": [kind], **options}
    predicted = guest.module("cgroup_cleanup", arguments, check=True)
    result = guest.module("cgroup_cleanup", arguments)
    assert not result.get("failed"), result
    assert names(result["removed"]) == names(predicted["removed"])
    assert not (result["changed"] and guest.module("cgroup_cleanup", arguments)["changed"])
    return result


@pytest.fixture(scope="class")
def docker():
    with lab.running("cleanup-docker", "docker-bookworm") as guest:
        yield guest


class TestDocker:
    @pytest.mark.parametrize(
        ("driver", "shape"), [("systemd", "system.slice/docker-{}.scope"), ("cgroupfs", "docker/{}")]
    )
    def test_only_what_the_daemon_calls_gone_is_removed(self, docker, driver, shape):
        docker.write("/etc/docker/daemon.json", json.dumps({"exec-opts": [f"native.cgroupdriver={driver}"]}))
        workloads.start_docker(docker)
        running, created, exited, spared = (
            docker.sh(f"docker {verb} --network none {workloads.BUSYBOX}")
            for verb in ("run -d", "create", "run -d", f"run -d --name db-{driver}")
        )
        docker.sh(f"docker stop {exited} {spared}")
        make(docker, *map(shape.format, (created, exited, spared, GONE)), f"other/{STRANGE}")
        result = cleanup(docker, "docker", exclude=["db-*"])
        assert names(result["removed"]) == sorted(shape.format(each).partition("/")[2] for each in (exited, GONE))
        staying = [*map(shape.format, (running, created, spared)), f"other/{STRANGE}"]
        assert len(directories(docker, *staying, shape.format(exited), shape.format(GONE))) == 4
        docker.sh(f"docker start {exited}; docker rm -f $(docker ps -aq)")
        cleanup(docker, "docker")

        docker.sh("systemctl stop docker.service")
        make(docker, shape.format(GONE))
        result = cleanup(docker, "docker")
        assert not result["changed"]
        assert "Docker is not running" in result["kept"][0]["reason"]
        assert not docker.succeeds("systemctl is-active docker.service")
        docker.sh(f"rmdir /sys/fs/cgroup/{shape.format(GONE)} || true")

    def test_without_kubelet_no_pod_cgroup_goes(self, docker):
        make(docker, f"kubepods/pod{DEAD_POD}")
        result = cleanup(docker, "kubernetes")
        assert (result["changed"], result["summary"]["kept"]) == (False, 2)
        assert "kubelet is not running" in result["warnings"][0]

    def test_the_scopes_of_every_systemd_are_judged_alike(self, docker):
        scopes = ["run-p320-i106614.scope", "run-r99aa.scope"]
        make(docker, *(f"system.slice/{scope}" for scope in scopes))
        kept = {each["name"]: each["reason"] for each in cleanup(docker, "kubernetes")["kept"]}
        assert kept[scopes[0]] == kept[scopes[1]]


@pytest.mark.matrix
@pytest.mark.vm
class TestKubelet:
    def test_old_trees_and_dead_pods_go_while_the_pod_runs_on(self):
        with lab.running("cleanup-node", "node-bookworm-vm", cgroups="hybrid") as guest:
            pid = workloads.start_node(guest, "systemd")
            self.check_dead_pods(guest, pid)

            guest.sh("systemctl stop kubelet; kill -9 $(ctr -n k8s.io tasks ls | awk 'NR > 1 {print $2}')")
            guest.wait_for('test -z "$(ctr -n k8s.io tasks ls -q)"')
            pid = workloads.start_node(guest, "cgroupfs")
            assert guest.succeeds("systemctl is-active kubepods.slice")
            assert "kubepods.slice" in names(cleanup(guest, "kubernetes")["removed"])
            assert directories(guest, "kubepods*.slice") == set()
            assert not guest.succeeds("systemctl is-active kubepods.slice")
            assert workloads.wait_for_pod(guest, "web") == pid

    def check_dead_pods(self, guest, pid):
        # A stopped kubelet cannot tidy up first, and still counts as running.
        guest.sh("systemctl kill -s STOP --kill-who=main kubelet")
        pod = guest.sh(f"grep name=systemd /proc/{pid}/cgroup | cut -d: -f3").rpartition("/")[0].lstrip("/")
        dead = f"kubepods-pod{DEAD_POD.replace('-', '_')}.slice"
        guest.sh(f"systemctl start {dead}")
        live = directories(guest, pod)
        make(guest, f"kubepods/burstable/pod{DEAD_POD}/{STRANGE}")
        guest.sh(f"mkdir /sys/fs/cgroup/pids/{pod}/cri-containerd-{GONE}.scope")
        result = cleanup(guest, "kubernetes")
        assert names(result["removed"]) == sorted(
            [dead, f"cri-containerd-{GONE}.scope", "kubepods", "kubepods/burstable", f"pod{DEAD_POD}", STRANGE]
        )
        assert directories(guest, "kubepods", dead, f"*{GONE}*") == set()
        assert not guest.succeeds(f"systemctl is-active {dead}")
        assert directories(guest, pod) == live
        guest.sh("systemctl kill -s CONT --kill-who=main kubelet")
        assert workloads.wait_for_pod(guest, "web") == pid
