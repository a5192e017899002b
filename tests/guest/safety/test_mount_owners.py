"""An unprivileged container can write to a new mount, or the task is refused."""

import pytest
from support.lxc_host import QUICK

DISK, DATA = "/srv/test/disk", "/srv/test/disk/private/data"
once = pytest.mark.parametrize("any_lxc", ["lxc-bookworm"], ids=["lxc5"], indirect=True)


def task(**mount):
    return {"name": "a", **QUICK, "stop_timeout": 0, "mounts": {"/data": mount}}


@pytest.fixture
def disk(host):
    """In a container guest, only a file system that was mounted inside takes an idmapped mount."""
    host.sh(f"mkdir -p {DISK}; mount -t tmpfs -o mode=755 disk {DISK}")
    yield
    host.run(f"lxc-stop -k -n a; umount {DISK}")


def test_a_new_mount_is_writable_or_refused(host):
    host.sh("mkdir -p /srv/test/full /srv/test/empty; touch /srv/test/full/file; mkdir -pm 700 /srv/test/closed")
    host.refused("nobody in .* could write .* owner .* shift: true .* read_only: true", **task(source="/srv/test/full"))
    host.refused("cannot pass through /srv/test/closed", **task(source="/srv/test/closed/new", create=True))
    mounts = {
        "/new": {"source": "/srv/test/deep/new", "create": True},
        "/empty": {"source": "/srv/test/empty", "create": True},
        "/full": {"source": "/srv/test/full", "read_only": True},
    }
    host.apply(name="a", **QUICK, mounts=mounts, prefix="umask 077;")
    assert host.inside("a", "touch /new/x /empty/x; stat -c %u:%g /new /empty; ls /full").split() == [
        "0:0",
        "0:0",
        "file",
    ]
    host.refused("nobody in", name="a", mounts={"/full": {"source": "/srv/test/full", "read_only": False}})


@pytest.mark.matrix
def test_shift_shows_the_hosts_owners_or_is_refused(host, disk):
    if host.sh("lxc-start --version").startswith("4"):
        host.refused("this LXC has no idmapped mounts", **task(source=DATA, create=True, shift=True))
        return
    host.refused("the kernel cannot create an idmapped mount", **task(source="/srv/test/x/y", create=True, shift=True))
    host.refused("other users of the host can reach", **task(source=f"{DISK}/open", create=True, shift=True))
    host.apply(name="a", **QUICK)
    host.inside("a", "mkdir /data; echo old > /data/seeded; chown 33 /data/seeded")
    host.converge(**task(source=DATA, create=True, shift=True))
    assert host.inside("a", "cat /data/seeded; touch /data/new") == "old"
    assert host.sh(f"stat -c %u {DATA} {DATA}/seeded {DATA}/new; ls -A {DATA}").split() == [
        "0",
        "33",
        "0",
        "new",
        "seeded",
    ]
    assert not host.succeeds(f"runuser -u nobody -- ls {DATA}")
    assert host.info("a")["mounts"]["/data"]["shift"]
    host.refused("nobody in", **task(source=DATA, shift=False))

    for unprivileged in (False, True):
        host.converge(**task(source=DATA, shift=True), unprivileged=unprivileged, convert=True)
        assert (host.inside("a", "touch /data/new; stat -c %u /data/seeded"), host.sh(f"stat -c %u {DATA}/seeded")) == (
            "33",
            "33",
        )
