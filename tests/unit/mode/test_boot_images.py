"""cgroup_mode on the files of an image."""

import json
import subprocess

import pytest
from ansible_collections.berth.containers.plugins.module_utils._changes.transaction import Transaction
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._mode.loaders import DROP_IN
from ansible_collections.berth.containers.plugins.module_utils._mode.model import Request
from ansible_collections.berth.containers.plugins.module_utils._mode.run import set_mode

OFF, ON = (f"systemd.unified_cgroup_hierarchy={value}" for value in (0, 1))
GRUB_CFG = """### BEGIN /etc/grub.d/10_linux ###
menuentry 'Debian' {{
\tlinux\t/boot/vmlinuz root=/dev/vda ro {}
}}
menuentry 'Recovery' {{
\tlinux\t/boot/vmlinuz root=/dev/vda ro single{}
}}
### END /etc/grub.d/10_linux ###
### BEGIN /etc/grub.d/30_os-prober ###
\tlinux /boot/other root=/dev/vdb systemd.unified_cgroup_hierarchy=0
### END /etc/grub.d/30_os-prober ###
"""
DEBIAN = {
    "/boot/grub/grub.cfg": GRUB_CFG.format(f"{OFF} quiet", ""),
    "/etc/default/grub": f"GRUB_CMDLINE_LINUX='{OFF} {OFF} a=\\$b dyndbg=\"c d\"'\n",
    "/etc/default/grub.d/hetzner.cfg": f'GRUB_CMDLINE_LINUX_DEFAULT="{OFF} quiet"\n',
    "/usr/lib/systemd/systemd": "systemd 252",
}
RED_HAT = {
    "/usr/sbin/grubby": "",
    "/boot/loader/entries/a.conf": f"title A\noptions root=/dev/vda {OFF} quiet\n",
    "/boot/loader/entries/b.conf": "title B\r\noptions $kernelopts\r\n",
    "/etc/kernel/cmdline": "root=/dev/vda\n",
    "/etc/default/grub": f'GRUB_CMDLINE_LINUX="quiet {OFF}"\nGRUB_ENABLE_BLSCFG=true\n',
}
GUEST = "/var/lib/lxc/db/config"


class Image:
    def __init__(self, root, files):
        self.root = root
        for path, text in files.items():
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (root / path[1:]).write_bytes(text.encode())

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file() and "cgroup-mode" not in path.parts)
        return {f"/{path.relative_to(self.root)}": path.read_bytes().decode() for path in paths}

    def run(self, mode="v2", check=False, **options):
        return set_mode(Request(mode, root=str(self.root), **options), check_mode=check)

    def converge(self, mode="v2", **options):
        before, predicted = self.files(), self.run(mode, check=True, **options)
        assert self.files() == before
        done = self.run(mode, **options)
        assert (done["changed"], done["configured"], predicted) == (True, mode, {**done, "backup": None})
        assert not self.run(mode, **options)["changed"]
        return {path: text for path, text in self.files().items() if before.get(path) != text}

    def variables(self):
        """As grub-mkconfig reads them."""
        script = "for file in grub grub.d/*.cfg; do . ./$file; done; "
        script += 'printf "%s\\n" "$GRUB_CMDLINE_LINUX" "$GRUB_CMDLINE_LINUX_DEFAULT"'
        done = subprocess.run(["sh", "-ec", script], cwd=self.root / "etc/default", capture_output=True, check=True)
        return done.stdout.decode().splitlines()


def test_debian_there_and_back(tmp_path):
    image = Image(tmp_path, DEBIAN)
    assert not image.run("hybrid")["changed"]
    edited = image.converge()
    assert set(edited) == {DROP_IN, "/boot/grub/grub.cfg"}
    assert edited["/boot/grub/grub.cfg"] == GRUB_CFG.format(f"quiet {ON}", f" {ON}")
    assert image.variables() == [f'a=\\$b dyndbg="c d" {ON}', "quiet"]
    image.converge("hybrid")
    assert image.variables()[0].endswith(f'd" {OFF} systemd.legacy_systemd_cgroup_controller=0')


def test_red_hat(tmp_path):
    assert Image(tmp_path, RED_HAT).converge() == {
        "/boot/loader/entries/a.conf": f"title A\noptions root=/dev/vda quiet {ON}\n",
        "/boot/loader/entries/b.conf": f"title B\r\noptions $kernelopts {ON}\r\n",
        "/etc/kernel/cmdline": f"root=/dev/vda {ON}\n",
        "/etc/default/grub": f'GRUB_CMDLINE_LINUX="quiet {ON}"\nGRUB_ENABLE_BLSCFG=true\n',
    }


def block(variables):
    return f"# GRUB Environment Block\n{variables}\n".ljust(1024, "#")


GRUBENV, ENTRY, FALLBACK = "/boot/grub2/grubenv", "/boot/loader/entries/a.conf", "/boot/grub2/grub.cfg"
RED_HAT_8 = {
    "/usr/sbin/grubby": "",
    ENTRY: "options $kernelopts ${tuned_params}\n",
    GRUBENV: block(f"saved_entry=a\nkernelopts=ro {OFF}\ntuned_params=skew_tick=1 {OFF}"),
    FALLBACK: f'if [ -z "${{kernelopts}}" ]; then\n  set kernelopts="ro {OFF} "\nfi\n',
}


def test_a_variable_is_edited_at_its_source(tmp_path):
    image = Image(tmp_path, RED_HAT_8)
    assert not image.run("hybrid")["changed"]
    assert image.converge() == {
        GRUBENV: block(f"saved_entry=a\nkernelopts=ro {ON}\ntuned_params=skew_tick=1"),
        FALLBACK: RED_HAT_8[FALLBACK].replace(f"{OFF} ", ON),
    }


def test_an_entry_that_overrides_its_variable_does_not_hide_the_next_kernels_mode(tmp_path):
    edited = Image(tmp_path, {**RED_HAT_8, ENTRY: f"options $kernelopts {ON}\n"}).converge()
    assert (edited[ENTRY], f"kernelopts=ro {ON}\n" in edited[GRUBENV]) == ("options $kernelopts\n", True)


def test_a_block_on_an_unmounted_partition_is_refused(tmp_path):
    image = Image(tmp_path, RED_HAT_8)
    (tmp_path / GRUBENV[1:]).unlink()
    (tmp_path / GRUBENV[1:]).symlink_to("../efi/EFI/redhat/grubenv")
    with pytest.raises(BerthError, match="mount the image's EFI system partition"):
        image.run()


def test_limits_and_drivers_come_along(tmp_path):
    guest = {GUEST: "lxc.include = /etc/lxc/small.conf\r\n", "/etc/lxc/small.conf": "lxc.cgroup.pids.max = 64\n"}
    edited = Image(tmp_path, {**DEBIAN, **guest, "/etc/docker/daemon.json": "{}"}).converge(driver="systemd")
    assert edited[GUEST] == f"{guest[GUEST]}lxc.cgroup2.pids.max = 64\r\n"
    assert json.loads(edited["/etc/docker/daemon.json"]) == {"exec-opts": ["native.cgroupdriver=systemd"]}


@pytest.mark.parametrize(("line", "mode"), [("quiet", "v2"), (OFF, "v1")])
def test_keys_that_may_be_in_force_are_not_overwritten(tmp_path, line, mode):
    guest = {GUEST: "lxc.cgroup.pids.max = 9\nlxc.cgroup2.pids.max = 64\n"}
    assert GUEST not in Image(tmp_path, {**DEBIAN, **guest, "/boot/grub/grub.cfg": GRUB_CFG.format(line, "")}).converge(
        mode
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("ds=nocloud;s=x", f"ds=nocloud {ON};s=x"),
        ("ds=nocloud\\;s=x 'a;b' \"c #d\"", f"ds=nocloud\\;s=x 'a;b' \"c #d\" {ON}"),
        (f"quiet # {ON}", f"quiet {ON} # {ON}"),
    ],
)
def test_the_arguments_end_where_grub_ends_them(tmp_path, before, after):
    edited = Image(tmp_path, {**DEBIAN, "/boot/grub/grub.cfg": GRUB_CFG.format(before, "")}).converge()
    assert edited["/boot/grub/grub.cfg"] == GRUB_CFG.format(after, f" {ON}")


def test_the_drop_in_takes_a_tab_for_a_blank(tmp_path):
    image = Image(tmp_path, {**DEBIAN, "/etc/default/grub.d/hetzner.cfg": f'GRUB_CMDLINE_LINUX_DEFAULT="a\t{OFF}\tb"'})
    image.converge()
    assert image.variables()[1] == "a b"


def kubelet(version, setting):
    return {
        "/etc/systemd/system/kubelet.service": "[Service]\nExecStart=/usr/bin/kubelet --config=/etc/kubelet.yaml\n",
        "/etc/kubelet.yaml": f"kind: KubeletConfiguration\n{setting}\n",
        "/var/lib/dpkg/status": f"Package: kubelet\nStatus: install ok installed\nVersion: {version}\n",
    }


def test_a_kubelet_of_no_known_version_is_warned_of_on_the_way_back(tmp_path):
    warnings = Image(tmp_path, {**ON_V2, **kubelet("", "")}).run("hybrid")["warnings"]
    assert warnings == ["kubelet: its version could not be determined; check that it starts on cgroup v1"]


ON_V2 = {**DEBIAN, "/boot/grub/grub.cfg": GRUB_CFG.format(ON, "")}
BLOCKED = {**DEBIAN, GUEST: "lxc.cgroup.blkio.weight = 10\n"}
REFUSALS = {
    "a Raspberry Pi": ({"/boot/firmware/cmdline.txt": "ro"}, "v2", f"/boot/firmware/cmdline.txt, and reboot: {ON}"),
    "systemd-boot": (
        {"/boot/loader/entries/a.conf": "options ro", "/etc/kernel/cmdline": "ro"},
        "v2",
        "kernel-install",
    ),
    "Proxmox": ({**DEBIAN, "/etc/kernel/proxmox-boot-uuids": "1"}, "v2", "proxmox-boot-tool refresh"),
    "no /boot": ({"/etc/default/grub": ""}, "v2", "its /boot is not mounted"),
    "a later drop-in": (
        {**DEBIAN, "/etc/default/grub.d/zzz.cfg": "GRUB_CMDLINE_LINUX="},
        "v2",
        "zzz.cfg is read after",
    ),
    "someone else's file": ({**DEBIAN, DROP_IN: "# mine"}, "v2", "was not written by berth.containers"),
    "a newer format": ({**DEBIAN, DROP_IN: "# Written by berth.containers, format 2."}, "v2", "upgrade the collection"),
    "a blocker": (BLOCKED, "v2", "set force:\ndb: cgroup v2 ignores lxc.cgroup.blkio.weight"),
    "one on the way back": ({**ON_V2, GUEST: "lxc.cgroup2.memory.high = 1G\n"}, "hybrid", "db: cgroup v1 ignores"),
    "a kubelet that refuses v1": ({**ON_V2, **kubelet("1.35.0", "")}, "hybrid", "kubelet 1.35 does not start"),
    "one that is told to": ({**ON_V2, **kubelet("1.33.0", "failCgroupV1: true")}, "hybrid", "with failCgroupV1: true"),
    "a setting of v2": ({**ON_V2, **kubelet("1.33.0", "singleProcessOOMKill: false")}, "v1", "with singleProcessOOM"),
    "another init": ({"/boot/grub/grub.cfg": GRUB_CFG.format("", ""), "/sbin/init": ""}, "v2", "chosen by systemd"),
    "a grub.cfg written by hand": ({**DEBIAN, "/boot/grub/grub.cfg": "linux /v ro \\\n a"}, "v2", "not generated by"),
    "a value of two lines": ({**RED_HAT, "/etc/default/grub": '\nGRUB_CMDLINE_LINUX="a \\\nb"'}, "v2", "grub, line 2"),
    "a full environment block": ({**RED_HAT_8, GRUBENV: block("kernelopts=" + "a" * 980)}, "v2", "has no room"),
    "a kernel without v1's memory controller": (
        {**ON_V2, "/boot/config-6.12.0": "CONFIG_MEMCG=y\n# CONFIG_MEMCG_V1 is not set\n"},
        "hybrid",
        "kernel: the kernel has no memory controller for cgroup v1",
    ),
    "a systemd without v1": ({**ON_V2, "/usr/lib/systemd/systemd": "systemd 258"}, "hybrid", "with cgroup v2 only"),
}


@pytest.mark.parametrize(("files", "mode", "words"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_changes_nothing(tmp_path, files, mode, words):
    image = Image(tmp_path, files)
    with pytest.raises(BerthError, match=words):
        image.run(mode)
    assert image.files() == files


def test_force_makes_a_warning_of_a_blocker(tmp_path):
    result = Image(tmp_path, BLOCKED).run(force=True)
    assert result["changed"]
    assert any(warning.startswith("db: cgroup v2 ignores") for warning in result["warnings"])


def test_a_run_that_was_killed_is_undone_by_the_next(tmp_path, monkeypatch):
    image = Image(tmp_path, DEBIAN)
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "commit", lambda _self: None)
        image.run()
    assert image.files() != DEBIAN
    assert (image.run("hybrid")["changed"], image.files()) == (True, DEBIAN)


def test_an_excluded_handler_keeps_its_driver(tmp_path):
    path = "/etc/containerd/config.toml"
    handler = '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.{0}]\nruntime_type = "io.containerd.runc.v2"\n'
    handler += '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.{0}.options]\nSystemdCgroup = false\n'
    config = f"version = 2\n{handler.format('runc')}{handler.format('nvidia')}"
    edited = Image(tmp_path, {**DEBIAN, path: config}).converge(driver="systemd", exclude_handlers=["nvidia"])
    assert edited[path] == config.replace("false", "true", 1)


def test_only_the_drivers_files_are_warned_of_as_generated(tmp_path):
    config = {"/boot/grub/grub.cfg": "# DO NOT EDIT THIS FILE\n" + GRUB_CFG.format(OFF, "")}
    result = Image(tmp_path, {**DEBIAN, **config, "/etc/docker/daemon.json": "{}"}).run(driver="systemd")
    assert "/boot/grub/grub.cfg" in result["files"]
    assert not any("grub.cfg" in warning for warning in result["warnings"])
