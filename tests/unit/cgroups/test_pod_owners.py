import pytest
from ansible_collections.berth.containers.plugins.module_utils._leaks.model import Cgroup, CgroupDir, Occupant
from ansible_collections.berth.containers.plugins.module_utils._leaks.pods import (
    Claim,
    PodOwners,
    confirms_driver,
    judge,
    read_path,
)
from ansible_collections.berth.containers.plugins.module_utils._runtimes.kubelet.census import PodCensus

UID = "11111111-2222-3333-4444-555555555555"
SLICE = f"kubepods-burstable-pod{UID.replace('-', '_')}.slice"
ID = "c" * 64


@pytest.mark.parametrize(
    ("path", "claim"),
    [
        ("/kubepods", Claim("cgroupfs")),
        ("/kubepods/besteffort", Claim("cgroupfs")),
        ("/kubelet.slice/kubelet-kubepods.slice", Claim("systemd")),
        (f"/kubepods/pod{UID}", Claim("cgroupfs", UID)),
        (f"/kubepods/burstable/pod{UID}/crio-conmon-{ID}", Claim("cgroupfs", UID, ID)),
        (f"/kubepods.slice/kubepods-burstable.slice/{SLICE}", Claim("systemd", UID)),
        (f"/kubepods.slice/kubepods-burstable.slice/{SLICE}/docker-{ID}.scope", Claim("systemd", UID, ID)),
        (f"/system.slice/containerd.service/{SLICE}:cri-containerd:{ID}", Claim("systemd", UID, ID)),
        ("/system.slice/run-r0a1b.scope", Claim()),
        ("/system.slice/run-u12.scope", Claim()),
        ("/system.slice/run-p320-i106614.scope", Claim()),
        ("/system.slice/run-backup.scope", None),
        (f"/kubepods/pod{UID}/other", None),
        (f"/docker/{ID}", None),
        ("/system.slice/kubelet.service", None),
    ],
)
def test_paths(path, claim):
    assert read_path(path) == claim


@pytest.mark.parametrize(
    ("claim", "facts", "stays"),
    [
        (Claim("systemd", UID), {}, False),
        (Claim("systemd", UID), {"pod_names": {UID: "web"}}, True),
        (Claim("systemd", "on-disk"), {}, True),
        (Claim("systemd", "on-disk", ID), {}, True),
        (Claim("systemd", "on-disk", ID), {"ready_pods": {"on-disk"}}, False),
        (Claim("systemd", UID, ID), {"unfinished": {ID}, "driver": "cgroupfs"}, True),
        (Claim("systemd", "on-disk"), {"driver": "cgroupfs"}, False),
        (Claim("systemd"), {"driver": "cgroupfs"}, False),
        (Claim("systemd"), {"driver": "systemd"}, True),
        (Claim("systemd"), {}, True),
    ],
)
def test_verdicts(tmp_path, claim, facts, stays):
    (tmp_path / "on-disk").mkdir()
    assert bool(judge(claim, PodCensus(None, None, str(tmp_path), **facts))) == stays


@pytest.mark.parametrize(
    ("claims", "believed"),
    [
        ([Claim("systemd"), Claim("systemd", UID, ID), Claim("cgroupfs")], True),
        ([Claim("cgroupfs")], False),
        ([Claim("systemd"), Claim("cgroupfs", UID, ID)], False),
    ],
)
def test_a_driver_is_believed_only_if_its_tree_is_there_and_the_other_runs_nothing(claims, believed):
    assert confirms_driver(claims, PodCensus(None, None, "", unfinished={ID}, driver="systemd")) == believed


def test_the_process_that_keeps_the_old_tree_is_named():
    owners = PodOwners()
    tree = Cgroup(owners.recognise(CgroupDir(None, "/", "", 0), "kubepods"), "kubepods")
    owners._censuses = [PodCensus(None, None, "", driver="systemd")]
    assert "runc (pid 7)" in owners.spared_by({tree: [Occupant(7, "runc", 0)]}, [tree])[tree].reason
