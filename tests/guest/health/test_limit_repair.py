"""Limits that go wrong on a real kernel, their cures as printed, and their repair.

A boot is dear, so the tests of a class share one.
"""

from typing import ClassVar

import lab
import pytest
import yaml
from lab import workloads

pytestmark = pytest.mark.matrix
M = 1024 * 1024
RUN = "docker run -d --network none --name {} {} " + workloads.BUSYBOX
# Each makes systemd write the files of every unit again, at once or at the next start.
UPSET = "systemctl daemon-reload; systemd-run -q --wait -p MemoryMax=32M true"
HOG = "import time; held = bytes([1]) * (48 << 20); open('/run/hog', 'w'); time.sleep(1e6)"


def findings(node, *owners):
    result = node.module("cgroup_limits_info")
    assert not result.get("failed"), result
    return {(each["owner"], each["limit"]): each for each in result["findings"] if each["owner"] in owners}


def troubles(found):
    return {key: each["verdict"] for key, each in found.items() if each["verdict"] != "enforced"}


def held(found):
    return {key: each["kernel"] for key, each in found.items()}


def keys(entries):
    return {(each["owner"], each["limit"]) for each in entries}


def repair(node, *owners, **options):
    result = node.module("cgroup_limits", {"owners": list(owners)}, **options)
    assert not result.get("failed"), result
    return result


class OnAKernel:
    @pytest.fixture(scope="class")
    @classmethod
    def node(cls):
        with lab.running("repair", "node-bookworm-vm", cgroups=cls.cgroups) as node:
            node.write("/etc/docker/daemon.json", '{"exec-opts": ["native.cgroupdriver=systemd"]}')
            workloads.start_docker(node)
            yield node

    def file(self, cgroup, limit):
        controller, name = self.files[limit]
        return f"/sys/fs/cgroup/{controller}{cgroup}/{name}"

    def container(self, node, name, flags):
        return f"system.slice/docker-{node.sh(RUN.format(name, flags))}.scope"

    def test_limits_are_repaired_and_then_last(self, node):
        app = self.container(node, "app", "--memory 64m --memory-swap 64m --cpus 0.5 --pids-limit 77")
        box = {"name": "box", "template": "busybox", "limits": {"memory": "64M", "swap": "16M"}}
        assert not node.module("lxc_container_ext", box).get("failed")
        node.sh("systemd-run -q -u db -p MemoryMax=512M sleep infinity; systemd-run -q -u other sleep infinity")
        owners = "app", "box", "db.service"
        processes = "docker inspect -f '{{.State.Pid}}' app; lxc-info -pH box; systemctl show -p MainPID db"
        started, healthy = node.sh(processes), held(findings(node, *owners))
        assert (healthy["app", "swap"], healthy["box", "swap"]) == (0, 16 * M)
        node.sh(
            f"echo {8 * M} > {self.file('system.slice/db.service', 'memory')}\n"
            f"echo {32 * M} > {self.file('lxc.payload.box', 'memory')}\n"
            f"echo {48 * M} > {self.file('lxc.payload.box', 'swap')}\n"
            f"echo max > {self.file(app, 'pids')}\n"
            f"echo 50 > {self.file('system.slice/other.service', 'pids')}"
        )
        wrong = {
            ("db.service", "memory"): "will_revert", ("app", "pids"): "not_enforced",
            ("box", "memory"): "not_enforced", ("box", "swap"): "not_enforced", **self.no_swap,
        }  # fmt: skip
        predicted = repair(node, *owners, "other.*", check=True)
        assert troubles(findings(node, *owners)) == wrong

        result = repair(node, *owners, "other.*")
        assert (result["changed"], result["repaired"], keys(result["repaired"])) == (
            True,
            predicted["repaired"],
            set(wrong),
        )
        assert keys(result["left"]) == {("other.service", "pids")}
        assert node.sh(f"cat {self.file('system.slice/other.service', 'pids')}") == "50"
        node.sh(f"{UPSET}; systemctl restart other")
        after = findings(node, *owners)
        assert (troubles(after), held(after), node.sh(processes)) == ({}, healthy, started)
        assert node.sh(f"cat {self.file('system.slice/db.service', 'memory')}") == str(512 * M)
        assert node.sh(f"cat {self.file(app, 'swap')}") == self.no_swap_text
        again = repair(node, *owners, "misspelt")
        assert (again["changed"], again["warnings"]) == (
            False,
            ["owners: no running unit or container matches 'misspelt'"],
        )

    def test_each_cure_as_printed_cures_its_finding_and_changes_no_other_limit(self, node):
        tight = self.container(node, "tight", "--memory 64m --memory-swap 64m --pids-limit 77")
        free = self.container(node, "free", "--pids-limit 77")
        untold = self.container(node, "untold", "--memory 64m --memory-swap 64m")
        node.sh("systemd-run -q -u web -p MemoryMax=512M sleep infinity")
        web = "system.slice/web.service"
        node.sh(f"echo 50 > {self.file(web, 'pids')}")
        for owner, cgroup, limit, stray, cured in (
            ("tight", tight, "memory", self.stray_memory, 64 * M),
            ("free", free, "memory", 96 * M, 96 * M),
            ("untold", untold, "pids", 40, 40),
            ("web.service", web, "memory", 8 * M, 512 * M),
        ):
            node.sh(f"echo {stray} > {self.file(cgroup, limit)}")
            before = findings(node, owner)
            assert before[owner, limit]["verdict"] == "will_revert"
            node.sh(before[owner, limit]["cure"])
            after = findings(node, owner)
            assert (troubles(after), held(after)) == ({}, {**held(before), (owner, limit): cured})

    def test_a_memory_limit_below_what_is_held_is_not_put_back(self, node):
        node.write("/srv/hog.py", HOG)
        node.sh("mkfifo /run/go; systemd-run -q -u hog -p MemoryMax=24M sh -c 'read go < /run/go; python3 /srv/hog.py'")
        node.sh(f"echo {256 * M} > {self.file('system.slice/hog.service', 'memory')}; echo > /run/go")
        node.wait_for("test -e /run/hog")
        result = node.module("cgroup_limits", {"owners": ["hog.service"]})
        assert (result["repaired"], keys(result["left"])) == ([], {("hog.service", "memory")})
        assert self.refusal in result["left"][0]["reason"]
        node.sh("systemctl is-active hog; systemctl stop hog")

    def test_kubelets_reservation(self, node):
        workloads.start_containerd(node)
        node.sh(self.reserved_cgroup)
        workloads.start_kubelet(node)
        settings = {
            "enforceNodeAllocatable": ["pods", "system-reserved"],
            "systemReserved": {"memory": "1Gi", "cpu": "100m"},
            "systemReservedCgroup": "/system.slice",
        }
        node.write(workloads.KUBELET_CONFIG, node.read(workloads.KUBELET_CONFIG) + yaml.safe_dump(settings))
        file, key = self.file("system.slice", "memory"), ("system.slice", "memory")
        node.sh("systemctl restart kubelet")
        node.wait_for(f"grep -qx {1024 * M} {file}", 400)
        assert troubles(findings(node, "system.slice")) == {}
        node.sh("systemctl set-property --runtime system.slice MemoryMax=infinity MemoryLimit=infinity")
        found = findings(node, "system.slice")
        assert (troubles(found), found[key]["intended"]) == ({key: "not_enforced"}, 1024 * M)
        assert keys(repair(node, "system.slice")["repaired"]) == {key}
        node.sh(f"systemctl stop kubelet; {UPSET}")
        assert node.sh(f"cat {file}") == str(1024 * M)


@pytest.mark.vm
class TestV2(OnAKernel):
    cgroups, no_swap_text, stray_memory, refusal, reserved_cgroup = "v2", "0", 128 * M, "would kill a process", "true"
    files: ClassVar = {"memory": ("", "memory.max"), "swap": ("", "memory.swap.max"), "pids": ("", "pids.max")}
    no_swap: ClassVar = {("app", "swap"): "will_revert"}

    def test_a_reload_drops_dockers_no_swap(self, node):
        self.container(node, "swapless", "--memory 50m --memory-swap 50m")
        key = "swapless", "swap"
        assert troubles(findings(node, "swapless")) == {key: "will_revert"}
        node.sh(UPSET)
        found = findings(node, "swapless")
        assert (troubles(found), found[key]["kernel"]) == ({key: "not_enforced"}, "max")
        node.sh(f"{found[key]['cure']}; {UPSET}")
        found = findings(node, "swapless")
        assert (troubles(found), found[key]["kernel"]) == ({}, 0)

    def test_a_cpuset_that_systemd_does_not_know(self, node):
        file = "/sys/fs/cgroup/pinned.slice/cpuset.cpus"
        node.sh("systemd-run -q -u pinned --slice pinned -p AllowedCPUs=0 sleep infinity")
        node.sh(f"cat /sys/devices/system/cpu/online > {file}")
        assert findings(node, "pinned.slice") == {}
        node.sh(f"echo 0 > {file}; {UPSET}")
        assert node.sh(f"cat {file}") == "0"
        assert findings(node, "pinned.slice")["pinned.slice", "cpuset"]["code"] == "only_in_cgroup"


@pytest.mark.vm
class TestHybrid(OnAKernel):
    cgroups, no_swap_text, stray_memory, refusal = "hybrid", str(64 * M), 32 * M, "the kernel refuses"
    reserved_cgroup = "mkdir -p /sys/fs/cgroup/cpuset/system.slice /sys/fs/cgroup/hugetlb/system.slice"
    files: ClassVar = {
        "memory": ("memory/", "memory.limit_in_bytes"),
        "swap": ("memory/", "memory.memsw.limit_in_bytes"),
        "pids": ("pids/", "pids.max"),
    }
    no_swap: ClassVar = {}
