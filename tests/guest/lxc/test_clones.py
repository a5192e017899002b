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


@pytest.mark.overlay
def test_a_clone_of_an_overlay_has_every_attribute(host):
    host.apply(name="base", **QUICK, state="stopped")
    host.apply(name="thin", clone_from="base", snapshot=True, container_command="rm /bin/yes")
    tree = plant(host, "thin")
    host.apply(name="thin", state="stopped", stop_timeout=0)
    host.apply(name="b", clone_from="thin", snapshot=True)
    host.apply(name="c", clone_from="thin", backing_store="dir")
    assert listing(host, "b") == listing(host, "c") == tree
    assert host.inside("b", "ls /bin/yes /bin/ls 2>&- || true") == host.inside("c", "ls /bin/yes /bin/ls 2>&- || true")


@pytest.mark.matrix
@pytest.mark.parametrize("any_lxc", ["lxc-bullseye"], ids=["lxc4"], indirect=True)
def test_on_lxc_4_only_a_privileged_container_runs_on_an_overlay(host):
    host.apply(containers=[{"name": "a"}, {"name": "b", "unprivileged": False}], **QUICK, state="stopped")
    host.refused("LXC 5.0.1; omit snapshot for a full copy", name="thin", clone_from="a", snapshot=True)
    host.refused("LXC 5.0.1; use another backing_store", name="thin", **QUICK, backing_store="overlay")
    new = {"name": "new", **QUICK, "state": "stopped"}
    host.refused("LXC 5.0.1", containers=[new, {"name": "thin", "clone_from": "new", "snapshot": True}])
    host.refused("LXC 5.0.1", **new, clone_name="thin", clone_snapshot=True)
    host.converge(name="thin", clone_from="b", snapshot=True)
    assert host.inside("thin", "stat -f -c %t /") == "794c7630"  # the magic number of overlayfs
