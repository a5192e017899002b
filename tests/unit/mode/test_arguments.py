import pytest
from ansible_collections.berth.containers.plugins.module_utils._mode.arguments import Choice
from ansible_collections.berth.containers.plugins.module_utils._mode.loaders import overrules

UNIFIED, LEGACY = "systemd.unified_cgroup_hierarchy", "systemd.legacy_systemd_cgroup_controller"
FORCE = "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"


@pytest.mark.parametrize(
    ("line", "systemd", "mode"),
    [
        ("ro quiet", 252, None),
        *((f"ro {UNIFIED}{value}", 252, "v2") for value in ("", "=1", "=yes", "=TRUE")),
        *((f"{UNIFIED}={value}", 252, "hybrid") for value in ("0", "no", "false")),
        (f"{UNIFIED}=1 quiet {UNIFIED}=0", 252, "hybrid"),
        ('"systemd.unified-cgroup-hierarchy=0"', 252, "hybrid"),
        (f"{UNIFIED}=0 {LEGACY}", 252, "v1"),
        ("cgroup_no_v1=all", 239, "v2"),
        ("cgroup_no_v1=net_cls", 239, None),
        (f"{UNIFIED}=0", 257, "v2"),
        (f"{UNIFIED}=0 {FORCE}", 257, "hybrid"),
        (f"{UNIFIED}=0 {FORCE}", 258, "v2"),
    ],
)
def test_what_a_line_boots(line, systemd, mode):
    assert Choice("v2", systemd).stated_by(line) == mode


@pytest.mark.parametrize(
    ("mode", "systemd", "before", "after"),
    [
        ("v2", 252, "", f"{UNIFIED}=1"),
        ("v2", 252, f"{UNIFIED}=0 {LEGACY} ro  a.b=c", f"ro  a.b=c {UNIFIED}=1"),
        (
            "v2",
            252,
            f"x{UNIFIED}=0 {UNIFIED}_x cgroup_no_v1=all",
            f"x{UNIFIED}=0 {UNIFIED}_x cgroup_no_v1=all {UNIFIED}=1",
        ),
        ("v2", 252, "ro -- single", f"ro {UNIFIED}=1 -- single"),
        ("hybrid", 252, "cgroup_no_v1=all cgroup_no_v1=rdma", f"cgroup_no_v1=rdma {UNIFIED}=0 {LEGACY}=0"),
        ("v1", 257, f"ro {UNIFIED}", f"ro {UNIFIED}=0 {LEGACY}=1 {FORCE}"),
    ],
)
def test_an_edit_boots_the_mode_and_is_stable(mode, systemd, before, after):
    choice = Choice(mode, systemd)
    assert (choice.applied_to(before), choice.applied_to(after), choice.stated_by(after)) == (after, after, mode)


@pytest.mark.parametrize(
    ("script", "it_does"),
    [
        ('GRUB_CMDLINE_LINUX="console=ttyS0"', True),
        (f'GRUB_CMDLINE_LINUX_DEFAULT="{UNIFIED}=0"', True),
        ('GRUB_CMDLINE_LINUX="${GRUB_CMDLINE_LINUX} audit=1"', False),
        ('GRUB_CMDLINE_LINUX_DEFAULT="quiet"\n# GRUB_CMDLINE_LINUX=""', False),
    ],
)
def test_a_later_drop_in_that_overrules(script, it_does):
    assert overrules(script, Choice("v2", 252)) == it_does
