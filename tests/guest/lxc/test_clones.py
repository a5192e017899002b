import pytest
from support.lxc_host import QUICK
from support.trees import listing, plant


@pytest.mark.parametrize("unprivileged", [False, True], ids=["privileged", "unprivileged"])
def test_a_clone_has_every_attribute(host, unprivileged):
    host.apply(name="a", **QUICK, unprivileged=unprivileged)
    tree = plant(host, "a")
    host.apply(name="a", state="stopped", stop_timeout=0)
    host.apply(name="b", clone_from="a")
    assert listing(host, "b") == tree


def test_a_clone_of_an_overlay_has_every_attribute(host):
    host.apply(name="base", **QUICK, state="stopped")
    host.apply(name="thin", clone_from="base", snapshot=True, container_command="rm /bin/yes")
    tree = plant(host, "thin")
    host.apply(name="thin", state="stopped", stop_timeout=0)
    host.apply(name="b", clone_from="thin", snapshot=True)
    host.apply(name="c", clone_from="thin", backing_store="dir")
    assert listing(host, "b") == listing(host, "c") == tree
    assert host.inside("b", "ls /bin/yes /bin/ls 2>&- || true") == host.inside("c", "ls /bin/yes /bin/ls 2>&- || true")
