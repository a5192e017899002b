import pytest
from ansible_collections.berth.containers.plugins.module_utils._cgroups.hierarchies import Hierarchy
from ansible_collections.berth.containers.plugins.module_utils._leaks import removal
from ansible_collections.berth.containers.plugins.module_utils._leaks.model import Cgroup, CgroupDir, Keep, Match, Role
from ansible_collections.berth.containers.plugins.module_utils._leaks.plan import Plan

BACK = Keep("it runs again", in_use=True)


class ComesBackDuringReclaim:
    def __init__(self, leak):
        self.reclaim = leak / "memory.reclaim"

    def last_check(self, cgroup):
        return BACK if self.reclaim.read_text() else None


@pytest.fixture
def leak(tmp_path):
    (tmp_path / "leak").mkdir()
    for name, text in {"memory.current": "8192\n", "memory.stat": "file 4096\n", "memory.reclaim": ""}.items():
        (tmp_path / "leak" / name).write_text(text)
    return tmp_path / "leak"


def why_kept(leak):
    cgroup = Cgroup(Match(leak.name, Role.PAYLOAD, ()), leak.name)
    cgroup.add(CgroupDir(Hierarchy("", str(leak.parent)), "/", str(leak.parent), 0), leak.stat().st_ino)
    plan = Plan("docker", remove=[cgroup])
    removal.Removal(plan, ComesBackDuringReclaim(leak)).run()
    return plan.kept[cgroup]


def test_the_owner_is_asked_again_after_the_page_cache_is_freed(leak):
    assert why_kept(leak) == BACK


def test_no_memory_is_taken_from_a_cgroup_that_has_filled(leak, monkeypatch):
    monkeypatch.setattr(removal, "_EXIT_TIMEOUT", 0)
    (leak / "cgroup.threads").write_text("7\n")
    assert "came into use" in why_kept(leak).reason
    assert (leak / "memory.reclaim").read_text() == ""
