"""Unprivileged containers on the storage that needs a VM."""

import lab
import pytest
from support.lxc_host import QUICK, LxcHost
from support.unprivileged import REFUSING_TEMPLATE, root_on_host

pytestmark = [pytest.mark.vm, pytest.mark.matrix]
STORES = """
truncate -s 1G /lvm /btrfs
vgcreate -q lxc $(losetup --find --show /lvm)
mkfs.btrfs -q /btrfs; mkdir /srv/btrfs; mount /btrfs /srv/btrfs
"""


@pytest.fixture(scope="module")
def any_lxc():
    with lab.running("ids-storage", "lxc-bookworm-vm") as guest:
        guest.sh(STORES)
        guest.write("/srv/lxc-refusing", REFUSING_TEMPLATE, 0o755)
        yield LxcHost(guest)


@pytest.mark.parametrize("store", ["loop", "lvm", "btrfs"])
def test_both_kinds_of_template(host, store):
    task = {**QUICK, "stop_timeout": 0, "backing_store": store}
    task.update({"fs_size": "64M"} if store != "btrfs" else {"lxc_path": "/srv/btrfs"})
    lxc_path = task.get("lxc_path", "/var/lib/lxc")
    containers = [{"name": "a"}, {"name": "b", "template": "/srv/lxc-refusing"}]
    host.apply(containers=containers, **task)
    for name in "ab":
        assert root_on_host(host, name, lxc_path) == 100000
        seen = host.sh(f"lxc-attach -P {lxc_path} -n {name} -- sh -c 'touch /new && stat -c %u:%g / /bin/busybox'")
        assert seen.split() == ["0:0", "0:0"]
    host.apply(containers=containers, **task, state="absent")
    assert host.sh(f"ls -A {lxc_path}; lvs --noheadings lxc") == ""
