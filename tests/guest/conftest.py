import lab
import pytest
from support.lxc_host import LxcHost

VERSIONS = [
    pytest.param("lxc-bookworm", id="lxc5"),
    pytest.param("lxc-bullseye", id="lxc4", marks=pytest.mark.matrix),
    pytest.param("lxc-trixie", id="lxc6", marks=pytest.mark.matrix),
    pytest.param("lxc-forky", id="lxc7", marks=pytest.mark.matrix),
]


def pytest_collection_modifyitems(config, items):
    """lxc/test_clones.py and backups/test_restic.py show the refusals on Debian 11 instead."""
    on_lxc_4 = (item for item in items if "[lxc4" in item.name)
    refused = [item for item in on_lxc_4 if item.get_closest_marker("overlay") or item.get_closest_marker("restic")]
    config.hook.pytest_deselected(items=refused)
    items[:] = [item for item in items if item not in refused]


@pytest.fixture(scope="module", params=VERSIONS)
def any_lxc(request):
    with lab.running("lxc", request.param) as guest:
        yield LxcHost(guest)


@pytest.fixture
def host(any_lxc):
    yield any_lxc
    any_lxc.wipe()
