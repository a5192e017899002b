"""A container is moved and restored between two hosts whose root has different ranges."""

import lab
import pytest
from support.copies import DEST, back_up
from support.lxc_host import QUICK, LxcHost
from support.moves import Mover
from support.trees import PLANT, as_planted, first_id, listing, listing_at, plant, without_times

pytestmark = pytest.mark.matrix
DATA = "/srv/test/data"
MOUNTS = {"/data": {"source": DATA, "create": True}}
HERE, THERE = 100000, 400000


@pytest.fixture(scope="module")
def guests():
    with lab.running("ids-from", "lxc-bookworm") as source, lab.running("ids-to", "lxc-bookworm") as target:
        yield LxcHost(source), LxcHost(target)


@pytest.fixture
def hosts(guests):
    for guest, first in zip(guests, (HERE, THERE), strict=True):
        guest.sh(f"echo root:{first}:65536 | tee /etc/subuid > /etc/subgid")
    yield guests
    for guest in guests:
        guest.wipe()


def filled(host, **options):
    host.apply(name="a", **QUICK, mounts=MOUNTS, **options)
    plant(host, "a")
    host.sh(f"python3 - {DATA} {first_id(host)}", stdin=PLANT)


def assert_owns_its_files(host):
    expected = as_planted(host, first_id(host))
    assert (without_times(listing(host, "a")), without_times(listing_at(host, DATA))) == (expected, expected)
    host.inside("a", "touch /new /data/new")
    assert host.sh("find /var/lib/lxc /srv/test -name '.berth-*'") == ""


def carry_backup(source, target):
    path = back_up(source)["path"]
    target.write(path, source.run(f"cat {path}").stdout.encode(errors="surrogateescape"))


def test_a_move_shifts_the_rootfs_and_the_mounts(hosts, tmp_path):
    source, target = hosts
    filled(source)
    move, pid = Mover(source, target, tmp_path), source.pid("a")
    source.sh(f"touch {DATA}/stray")
    assert f"{DATA} cannot be shifted without a loss: /stray" in str(move(status="failed"))
    assert (source.pid("a"), target.sh("ls /var/lib/lxc")) == (pid, "")
    source.sh(f"rm {DATA}/stray")
    move(verify_command="touch /data/verified")
    assert (first_id(target), target.sh("cat /etc/subuid")) == (THERE, f"root:{THERE}:65536")
    assert_owns_its_files(target)


def test_a_restore_shifts_the_rootfs_and_the_mounts(hosts):
    source, target = hosts
    filled(source)
    carry_backup(source, target)
    target.converge(name="a", restore_from=DEST, mounts=MOUNTS)
    assert first_id(target) == THERE
    assert_owns_its_files(target)


@pytest.mark.parametrize("way", ["move", "restore"])
@pytest.mark.parametrize("idmap", ["isolated", "shared"])
def test_an_isolated_range_is_not_shared_with_a_container_that_arrives(hosts, tmp_path, way, idmap):
    source, target = hosts
    if idmap == "isolated":  # so that both hosts choose the same range
        source.sh(f"echo root:{THERE}:65536 | tee /etc/subuid > /etc/subgid")
    filled(source, idmap=idmap)
    target.apply(name="tenant", **QUICK, idmap="isolated")
    assert first_id(target, "tenant") == first_id(source)
    if way == "move":
        Mover(source, target, tmp_path)()
    else:
        carry_backup(source, target)
        target.apply(name="a", restore_from=DEST)
    assert (first_id(target) != first_id(target, "tenant"), target.info("a")["idmap"]) == (True, idmap)
    assert_owns_its_files(target)


def test_a_restore_that_cannot_shift_leaves_nothing(hosts):
    source, target = hosts
    filled(source)
    source.sh(f"touch {DATA}/stray")
    carry_backup(source, target)
    assert "/stray belongs to the uid 0" in target.attempt(name="a", restore_from=DEST)["msg"]
    assert (target.sh("ls /var/lib/lxc"), target.succeeds(f"test -e {DATA}")) == ("", False)
    target.sh(f"echo root:{HERE}:65536 | tee -a /etc/subuid >> /etc/subgid")
    target.apply(name="a", restore_from=DEST)
    assert first_id(target) == HERE
