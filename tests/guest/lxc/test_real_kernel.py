"""What only a VM has: cgroup controllers, AppArmor, block devices, users' sessions and reboots."""

import lab
import pytest
from support.lxc_host import QUICK, LxcHost

pytestmark = pytest.mark.vm
matrix = pytest.mark.matrix
MEGABYTE = 1024 * 1024
OUT_OF_MEMORY = 137


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(("lxc-bookworm-vm", "v2"), id="lxc5-v2"),
        pytest.param(("lxc-bullseye-vm", "hybrid"), id="lxc4-hybrid", marks=matrix),
    ],
)
def any_lxc(request):
    image, cgroups = request.param
    with lab.running("kernel", image, cgroups=cgroups) as guest:
        yield LxcHost(guest)


def status_after_taking(host, megabytes):
    return int(host.inside("a", f"dd if=/dev/zero of=/dev/null bs={megabytes}M count=1 2>&- && echo 0 || echo $?"))


@matrix
def test_limits_bite_change_live_and_survive_a_reload_and_a_reboot(host):
    hybrid = host.succeeds("test -d /sys/fs/cgroup/memory")
    limits = {"memory": "32M", "swap": 0, "cpus": 0.5, "cpu_weight": 200, "cpuset": "0", "pids": 64}
    first = host.apply(name="a", **QUICK, limits=limits, autostart=True)["init_pid"]
    assert status_after_taking(host, 48) == OUT_OF_MEMORY
    assert ("lxc.cgroup2." in host.config("a"), "lxc.cgroup." in host.config("a")) == (not hybrid, hybrid)

    def held_to_the_new_limits():
        files = "cpu.cfs_quota_us cpu.shares cpuset.cpus" if hybrid else "cpu.max cpu.weight cpuset.cpus.effective"
        read = host.sh(f"for file in {files} pids.max; do lxc-cgroup -n a $file; done").split()
        assert read == (["150000", "512"] if hybrid else ["150000", "100000", "50"]) + ["0-1", "max"]
        assert (status_after_taking(host, 48), status_after_taking(host, 96)) == (0, OUT_OF_MEMORY)

    changed = {"memory": "64M", "cpus": 1.5, "cpu_weight": 50, "cpuset": "max", "pids": "max"}
    assert host.converge(name="a", limits=changed)["actions"] == ["limited", "configured"]
    host.sh("systemctl daemon-reload; systemd-run --wait --quiet -p MemoryMax=1G true")
    assert host.pid("a") == first
    held_to_the_new_limits()
    assert host.info("a")["limits"] == {"memory": 64 * MEGABYTE, "swap": 0, "cpus": 1.5, "cpu_weight": 50}

    host.apply(name="b", **QUICK, autostart=True, restart_policy={"name": "always"})
    host.apply(name="c", **QUICK, restart_policy={"name": "always"})
    host.apply(name="d", **QUICK, autostart=True, lxc_path="/srv/test")
    host.reboot()
    host.wait_for("test $(pgrep -cx init) -ge 3")
    assert host.sh("lxc-ls --running; lxc-ls --running -P /srv/test").split() == ["a", "b", "d"]
    assert host.info("b")["restart_policy"]["count"] == 0
    assert host.info("b")["problems"] == []
    assert host.sh("cat /proc/sys/kernel/keys/maxkeys") == "4000"
    held_to_the_new_limits()
    host.converge(name="a", limits={"memory": "40M"})
    assert status_after_taking(host, 48) == OUT_OF_MEMORY
    host.refused("names a CPU that this host lacks", name="a", limits={"cpuset": "7"})


def test_freezing_stopping_and_a_failed_start_leave_no_cgroup(host):
    leaked = host.monitor_cgroups()
    host.apply(name="a", **QUICK, state="frozen")
    assert host.info("a")["state"] == "frozen"
    assert host.attempt(name="a", container_config={"lxc.init.cmd": "/nothing"})["lxc_container"]["rolled_back"]
    host.apply(name="a", state="stopped")
    assert host.monitor_cgroups() == leaked


def test_a_container_opens_the_device_that_it_was_given_and_no_other(host):
    host.sh("modprobe tun")
    deny_by_default = "lxc.include = /usr/share/lxc/config/common.conf"
    host.apply(name="a", **QUICK, unprivileged=False, container_config=[deny_by_default], devices={"/dev/net/tun": {}})
    host.inside("a", "mknod /dev/other c 1 11")
    assert host.opens("a", "/dev/net/tun", "/dev/other") == ["/dev/net/tun"]


def test_limits_that_were_overwritten_are_repaired_without_a_restart(host):
    first = host.apply(name="a", **QUICK, limits={"pids": 64})["init_pid"]
    host.sh("systemd-run -q -u limited -p TasksMax=33 sleep infinity")
    root = "/sys/fs/cgroup/pids" if host.succeeds("test -d /sys/fs/cgroup/pids") else "/sys/fs/cgroup"
    files = f"{root}/lxc.payload.a/pids.max {root}/system.slice/limited.service/pids.max"
    host.sh(f"echo 500 | tee {files}")
    result = host.module("cgroup_limits", {"owners": ["a", "limited.service"]})
    assert {each["owner"] for each in result["repaired"]} == {"a", "limited.service"}, result
    assert (host.sh(f"cat {files}").split(), host.pid("a")) == (["64", "33"], first)
    host.sh("systemctl stop limited")


STORES = {
    "loop": ({"fs_size": "64M"}, "loop:/var/lib/lxc/a/rootdev", ""),
    "btrfs": (
        {"lxc_path": "/srv/btrfs"},
        "btrfs:/srv/btrfs/a/rootfs",
        "truncate -s 300M /btrfs.img; mkfs.btrfs -q /btrfs.img; mkdir /srv/btrfs; mount /btrfs.img /srv/btrfs",
    ),
    "lvm": (
        {"fs_size": "64M", "vg_name": "pool", "fs_type": "ext4"},
        "lvm:/dev/pool/a",
        "truncate -s 400M /lvm.img; vgcreate pool $(losetup --find --show /lvm.img)",
    ),
}


@matrix
@pytest.mark.parametrize("store", STORES)
def test_a_store_is_made_cloned_archived_and_removed(host, store):
    options, rootfs, set_up = STORES[store]
    host.sh(set_up or "true")
    folder = options.get("lxc_path", "/var/lib/lxc")
    task = {"name": "a", **QUICK, "backing_store": store, **options, "network": {"eth0": {"ipv4": "10.0.3.20/24"}}}
    entry = host.apply(
        **task, state="frozen", container_command="echo kept > /mine", archive=True, archive_path="/srv/test"
    )
    assert (entry["state"], entry["ips"][0]) == ("frozen", "10.0.3.20")
    assert f"lxc.rootfs.path = {rootfs}\n" in host.read(f"{folder}/a/config")
    assert host.sh("tar -xOf /srv/test/a.tar.tgz rootfs/mine") == "kept"
    host.apply(**task, state="stopped")
    clone = host.apply(name="b", lxc_path=folder, clone_from="a", container_command="cat /mine; hostname")
    assert clone["container_command"]["stdout"] == "kept\nb\n"
    assert f"lxc.rootfs.path = {rootfs.replace('/a', '/b')}\n" in host.read(f"{folder}/b/config")
    own_volume = {"backing_store": "lvm", "lv_name": "other"} if store == "lvm" else {}
    host.apply(name="c", lxc_path=folder, clone_from="a", state="stopped", **own_volume)
    host.apply(containers=[{"name": name} for name in "abc"], lxc_path=folder, state="absent")
    assert host.sh(f"ls {folder}; lvs --noheadings 2>&-") == ""


@matrix
def test_a_volume_of_a_killed_creation_is_redone_and_another_is_refused(host):
    host.sh("truncate -s 400M /cut.img; vgcreate cut $(losetup --find --show /cut.img); lvcreate -qn taken -L 8M cut")
    task = {"name": "a", "vg_name": "cut", "fs_size": "64M", "state": "stopped"}
    host.refused("/dev/cut/taken exists already", **task, **QUICK, lv_name="taken")
    host.write("/root/killer", "#!/bin/sh\nkill -9 $(ps -o ppid= -p $PPID) $PPID\n", 0o755)
    with pytest.raises(lab.LabError, match="gave no result"):
        host.attempt(**task, template="/root/killer")
    assert host.apply(**task, **QUICK)["actions"][:2] == ["discarded_half_made", "created"]
    assert host.sh("lvs --noheadings -o name cut").split() == ["a", "taken"]


@matrix
def test_an_ordinary_user_through_become_user(host, tmp_path):
    host.sh("useradd -m owner; chmod 700 /home/owner")
    (tmp_path / "site.yml").write_text("""
- hosts: all
  gather_facts: false
  tasks:
    - berth.containers.lxc_host_settings: {unprivileged_users: [owner]}
    - import_role: {name: berth.containers.lxc_container}
      become: true
      become_user: owner
- {hosts: lxc_containers, gather_facts: false, tasks: [raw: cp /data/made /data/attached]}
""")
    container = {"name": "mine", **QUICK, "bootstrap": {"script": "id -u > /data/made"}}
    container["mounts"] = {"/data": {"source": "/home/owner/data", "create": True}}
    variables = {"lxc_container_list": [container], "lxc_container_add_to_inventory": True}
    run = host.playbook(tmp_path / "site.yml", variables=variables)
    assert run.returncode == 0, run.stdout
    first = host.sh("grep ^owner: /etc/subuid | cut -d: -f2")
    assert host.sh("cat /home/owner/data/attached; stat -c %u /home/owner/data/made").split() == ["0", first]

    as_owner = {"prefix": "cd /; sudo -u owner", "name": "mine"}
    assert not host.apply(**{**as_owner, **container})["changed"]
    old = host.apply(**as_owner, restart_policy={"name": "on-failure"})["init_pid"]
    host.sh(f"kill -9 {old}")
    host.wait_for(f"pgrep -x -u {first} init | grep -vx {old}")
    host.apply(**as_owner, state="stopped", container_command="echo kept > /note; chown 5:6 /note")
    clones = [
        {"name": "full", "clone_from": "mine"},
        {"name": "thin", "clone_from": "mine", "snapshot": True},
        {"name": "flat", "clone_from": "thin"},
    ]
    if host.sh("uname -r").startswith("5.10."):
        host.refused("Linux 5.11 and LXC 5.0.1; omit snapshot for a full copy$", **{**as_owner, **clones[1]})
        del clones[1:]
    for clone in clones:
        task = {**as_owner, **clone, "state": "stopped", "container_command": "cat /note; stat -c %u:%g /note"}
        assert host.apply(**task)["container_command"]["stdout"] == "kept\n5:6\n"
    for name in ("flat", "thin", "full", "mine"):
        host.apply(**{**as_owner, "name": name}, state="absent")
    assert host.sh("ls /home/owner/.local/share/lxc; find /home/owner/.config -name 'berth*'") == ""
