"""The files that the entries of later kernels are made from, as people write them."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._mode.arguments import Choice
from ansible_collections.berth.containers.plugins.module_utils._mode.defaults import (
    edited_grub_defaults,
    edited_kernel_cmdline,
)

OFF, ON = (f"systemd.unified_cgroup_hierarchy={value}" for value in (0, 1))
V2, ALL = Choice("v2", 252), "GRUB_CMDLINE_LINUX"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{ALL}='a {OFF}'\n", f"{ALL}='a {ON}'\n"),
        (f'  export {ALL}="a" # why\r\n', f'  export {ALL}="a {ON}" # why\r\n'),
        (rf'{ALL}="acpi_osi=\"Windows 2020\""', rf'{ALL}="acpi_osi=\"Windows 2020\" {ON}"'),
        (f"{ALL}=quiet\n", f'{ALL}="quiet {ON}"\n'),
        (f"{ALL}=\n", f'{ALL}="{ON}"\n'),
        (f'{ALL}="a {OFF}"\n{ALL}="${ALL} b"\n', f'{ALL}="a"\n{ALL}="${ALL} b {ON}"\n'),
        (f'#{ALL}="\n{ALL}_DEFAULT="a {OFF}"', f'#{ALL}="\n{ALL}_DEFAULT="a"\n{ALL}="{ON}"\n'),
    ],
)
def test_grubs_defaults(before, after):
    assert edited_grub_defaults(before, V2) == edited_grub_defaults(after, V2) == after


@pytest.mark.parametrize("text", [f'{ALL}="a\nb"', f"{ALL}=\"a\"'b'", f'{ALL}+=" a"', f'true && {ALL}="a"'])
def test_other_forms_are_refused(text):
    with pytest.raises(BerthError, match="line 1 cannot be edited safely"):
        edited_grub_defaults(text, V2)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"# why\r\nroot=/dev/a {OFF}\r\nquiet\r\n", f"# why\r\nroot=/dev/a\r\nquiet {ON}\r\n"),
        ("\n", "\n"),
        ("# none\n", "# none\n"),
    ],
)
def test_the_kernels_command_line(before, after):
    assert edited_kernel_cmdline(before, V2) == edited_kernel_cmdline(after, V2) == after
