import pytest
from ansible_collections.berth.containers.plugins.module_utils._driver.containers import keeps_temporary_containers


@pytest.mark.parametrize(
    ("version", "live_restore", "kept"),
    [("20.10.24+dfsg1", True, False), ("25.0.0", True, True), ("28.5.2", False, False), ("dev", True, False)],
)
def test_which_docker_keeps_a_container_run_with_rm(version, live_restore, kept):
    assert keeps_temporary_containers({"ServerVersion": version, "LiveRestoreEnabled": live_restore}) is kept
