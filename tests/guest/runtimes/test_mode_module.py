"""What cgroup_mode does that takes no reboot. A container guest always has cgroup v2."""

import json

import lab
import pytest
from guest.runtimes.test_switch_playbook import play
from lab import workloads
from support.controller import tasks_that_print

pytestmark = pytest.mark.matrix

EXPECTATION = "/var/lib/berth/cgroup-mode/reboot.json"
# Debian has no grubby. This one keeps the arguments of its one entry in a file, and overwrites the lines of
# /etc/default/grub that Red Hat's overwrites.
GRUBBY = """#!/usr/bin/python3
import os, sys
flags = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
words = open("/boot/args").read().split()
if "update-kernel" in flags and "no-etc-grub-update" not in flags:
    os.system("sed -i 's/^GRUB_CMDLINE_LINUX.*/GRUB_CMDLINE_LINUX=overwritten/' /etc/default/grub")
if "help" in flags:
    print("Usage: grubby")
elif "info" in flags:
    print(f'index=0\\nkernel="/boot/vmlinuz"\\nargs="{" ".join(words)}"\\nroot="/dev/vda"')
else:
    added = flags.get("args", "").split()
    gone = flags.get("remove-args", "").split() + [word.split("=")[0] for word in added]
    open("/boot/args", "w").write(" ".join([w for w in words if w not in gone and w.split("=")[0] not in gone] + added))
"""
GRUB_MKCONFIG = """#!/bin/sh
for file in /etc/default/grub /etc/default/grub.d/*.cfg; do test -e $file && . $file; done
echo '### BEGIN /etc/grub.d/10_linux ###'
echo "linux /vmlinuz $GRUB_CMDLINE_LINUX"
echo '### END /etc/grub.d/10_linux ###'
"""
DEFAULTS = 'GRUB_CMDLINE_LINUX="{}"\nGRUB_CMDLINE_LINUX_DEFAULT="console=ttyS0"\n'
HYBRID = "ro quiet systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=0"


@pytest.fixture(scope="module")
def host():
    with lab.running("mode", "docker-bookworm") as guest:
        workloads.start_docker(guest)
        guest.sh(f"docker run -d --network none --name app {workloads.BUSYBOX}")
        yield guest


@pytest.fixture
def grubby(host):
    host.write("/usr/sbin/grubby", GRUBBY, mode=0o755)
    host.write("/boot/args", "ro quiet systemd.unified_cgroup_hierarchy=1")
    host.write("/etc/default/grub", DEFAULTS.format("ro quiet"))
    yield host
    host.sh("rm -rf /usr/sbin/grubby /etc/default/grub /var/lib/berth/cgroup-mode /etc/docker/daemon.json")


@pytest.fixture
def grub(host):
    host.write("/usr/sbin/grub-mkconfig", GRUB_MKCONFIG, mode=0o755)
    host.write("/etc/default/grub", 'GRUB_CMDLINE_LINUX="ro systemd.unified_cgroup_hierarchy=1"\n')
    host.sh(
        "ln -s /bin/cat /usr/bin/grub-script-check; mkdir -p /boot/grub; grub-mkconfig > /boot/grub/grub.cfg\n"
        "echo BOOT_IMAGE=/vmlinuz > /run/cmdline; mount --bind /run/cmdline /proc/cmdline"
    )
    yield host
    host.sh(
        "umount /proc/cmdline; rm -rf /usr/sbin/grub-mkconfig /usr/bin/grub-script-check /boot/grub /etc/default/grub*"
        " /var/lib/berth/cgroup-mode /etc/docker/daemon.json"
    )


def call(host, mode, check=False, **options):
    return host.module("cgroup_mode", {"mode": mode, **options}, check=check)


def switch(tmp_path, host, mode, *options, **variables):
    return play(
        tmp_path, {"a": host}, *options, playbook="switch_cgroup_mode", extra={"berth_cgroup_mode": mode}, **variables
    )


def test_another_boot_loader_is_refused_only_if_it_must_change(host):
    left = call(host, "v2")
    assert (left["changed"], left["live"], left["configured"], left["boot_loader"]) == (False, "v2", None, "other")
    assert call(host, "hybrid")["msg"].endswith(HYBRID.replace("ro quiet", "and reboot:"))
    assert not host.succeeds("test -e /var/lib/berth/cgroup-mode")


def test_a_driver_that_is_not_set_is_warned_of_and_too_short_a_timeout_is_refused(host):
    assert [len(call(host, "v2", driver=driver)["warnings"]) for driver in ("systemd", "cgroupfs")] == [1, 2]
    assert "at least 10 s" in call(host, "v2", timeout=0)["msg"]


def test_grubby_and_the_driver_that_docker_would_change_by_itself(grubby):
    predicted = call(grubby, "hybrid", check=True)
    assert not grubby.succeeds("grep hierarchy=0 /boot/args || test -e /etc/docker/daemon.json")
    done, again = call(grubby, "hybrid"), call(grubby, "hybrid")
    assert predicted == {**done, "backup": None}
    assert [(each["changed"], each["reboot_required"]) for each in (done, again)] == [(True, True), (False, True)]
    assert grubby.read("/boot/args") == HYBRID
    assert grubby.read("/etc/default/grub") == DEFAULTS.format(HYBRID)
    assert grubby.read(f"{done['backup']}/files/etc/default/grub") == DEFAULTS.format("ro quiet")
    assert json.loads(grubby.read("/etc/docker/daemon.json")) == {"exec-opts": ["native.cgroupdriver=systemd"]}


def test_a_grubby_that_can_spare_the_defaults_never_writes_them(grubby):
    newer = GRUBBY.replace("Usage: grubby", "--no-etc-grub-update").replace("sed -i", "touch /run/overwritten; sed -i")
    grubby.write("/usr/sbin/grubby", newer, mode=0o755)
    assert call(grubby, "hybrid")["changed"]
    assert grubby.read("/etc/default/grub") == DEFAULTS.format(HYBRID)
    assert not grubby.succeeds("test -e /run/overwritten")


def test_entries_that_come_out_wrong_are_undone(grubby):
    grubby.write(
        "/usr/sbin/grubby", GRUBBY.replace("+ added", '+ added + ["systemd.unified_cgroup_hierarchy=1"]'), mode=0o755
    )
    assert "would boot v2, not hybrid" in call(grubby, "hybrid")["msg"]
    assert set(grubby.read("/boot/args").split()) == {"ro", "quiet", "systemd.unified_cgroup_hierarchy=1"}
    assert grubby.read("/etc/default/grub") == DEFAULTS.format("ro quiet")
    assert not grubby.succeeds("test -e /etc/docker/daemon.json")


def test_other_kernel_arguments_are_not_put_in_force_unasked(grub):
    before = grub.read("/boot/grub/grub.cfg")
    assert call(grub, "hybrid", check=True)["changed"]
    grub.sh("sed -i 's/\"ro /\"ro net.ifnames=0 /' /etc/default/grub")
    for check in (True, False):
        assert "also changes these kernel arguments: net.ifnames. " in call(grub, "hybrid", check=check)["msg"]
    assert (grub.read("/boot/grub/grub.cfg"), grub.succeeds("test -e /etc/default/grub.d")) == (before, False)
    predicted, done = (call(grub, "hybrid", check=check, force=True) for check in (True, False))
    assert predicted["warnings"] == done["warnings"] != []
    assert "ro net.ifnames=0 systemd.unified_cgroup_hierarchy=0" in grub.read("/boot/grub/grub.cfg")


def test_a_container_that_keeps_exiting_is_not_expected_back(grubby):
    grubby.sh(f"docker run -d --network none --restart always --name loop {workloads.BUSYBOX} false")
    try:
        # By then Docker waits for over ten seconds between two starts.
        grubby.wait_for("docker inspect -f '{{.RestartCount}} {{.State.Status}}' loop | grep -E '^(8|9|..) restarting'")
        assert call(grubby, "hybrid", state="prepared", allow_disruption=True)["unverified"]
    finally:
        grubby.sh("docker rm -f loop")
    assert list(json.loads(grubby.read(EXPECTATION))["containers"].values()) == ["app"]


def test_a_prepared_reboot_can_be_taken_back(grubby):
    assert "container app" in call(grubby, "hybrid", state="prepared")["msg"]
    assert call(grubby, "hybrid", state="prepared", allow_disruption=True)["unverified"]
    assert "has not been rebooted" in call(grubby, "hybrid", state="verified")["msg"]
    assert [call(grubby, "hybrid", state="reverted")["changed"] for _round in range(2)] == [True, False]
    assert grubby.read("/boot/args") == "ro quiet systemd.unified_cgroup_hierarchy=1"
    assert not grubby.succeeds("test -e /etc/docker/daemon.json")


def test_a_reboot_needs_permission_and_check_mode_makes_none(grubby, tmp_path):
    refused = switch(tmp_path, grubby, "hybrid").output
    assert tasks_that_print("container app", refused) == ["Refuse an unsafe switch"]
    assert "here: container app. Stop them first, or set cgroup_driver_allow_disruption" in refused
    predicted = switch(tmp_path, grubby, "hybrid", "--check", allow_disruption=True)
    assert "cgroups    v2, and hybrid after a reboot (grubby)" in predicted.output
    assert (predicted["a"]["status"], grubby.read("/boot/args") != HYBRID) == ("would_switch", True)


def test_a_roll_that_was_cut_off_after_its_reboot_is_finished(grubby, tmp_path):
    app = grubby.sh("docker stop app >/dev/null; docker inspect -f '{{.Id}}' app")
    ran = {"services": ["containerd", "docker"], "containers": {app: "app", "0" * 64: "gone"}, "paused": [app]}
    grubby.write(
        EXPECTATION, json.dumps({"format": 1, "mode": "v2", "previous": "hybrid", "boot_id": "earlier", **ran})
    )
    outcome = switch(tmp_path, grubby, "v2")["a"]
    assert (outcome["status"], outcome["started"], outcome["rebooted"]) == ("switched", ["app"], False)
    assert grubby.sh("docker inspect -f '{{.State.Status}}' app; docker unpause app").split()[0] == "paused"
    assert not call(grubby, "v2", state="prepared")["unverified"]
