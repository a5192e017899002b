import lab
import pytest
from lxc_host import LxcHost

VERSIONS = [
    pytest.param(("lxc-bookworm", "v2"), id="lxc5"),
    pytest.param(("lxc-bullseye-vm", "hybrid"), id="lxc4", marks=pytest.mark.matrix),
    pytest.param(("lxc-trixie", "v2"), id="lxc6", marks=pytest.mark.matrix),
    pytest.param(("lxc-forky", "v2"), id="lxc7", marks=pytest.mark.matrix),
]


@pytest.fixture(scope="module", params=VERSIONS)
def any_lxc(request):
    image, cgroups = request.param
    with lab.running("lxc", image, cgroups=cgroups) as guest:
        yield LxcHost(guest)


@pytest.fixture
def host(any_lxc):
    yield any_lxc
    any_lxc.wipe()
