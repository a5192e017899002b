import re

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_legacy import migrate
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.network.nics import read_nics, write_nics
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.raw_config import parse_edits, with_edits
from hypothesis import given
from hypothesis import strategies as st

KEYS = st.sampled_from(["lxc.tty.max", "lxc.cap.drop", "lxc.uts.name"])
VALUES = st.text(alphabet="ab '\"#=\t", max_size=5)
LINES = st.lists(
    st.sampled_from(
        ["lxc.tty.max = 4", "\tlxc.cap.drop=x", "lxc.cap.drop =", "# lxc.tty.max = 9", "", "lxc.include = i"]
    )
)
ENDINGS = st.sampled_from(["\n", "\r\n", "\r"])
NIC_LINES = st.lists(
    st.sampled_from(
        ["lxc.net =", "lxc.net.0 =", "lxc.include = i"]
        + [f"lxc.net.{n}.{rest}" for n in (0, 1) for rest in ("type = veth", "link = a", "link =", "ipv4.address = x")]
    )
)
NIC = st.fixed_dictionaries(
    {"type": st.sampled_from([("veth",), ("macvlan",)])},
    optional={"link": st.sampled_from([("a",), ("b",)]), "ipv4.address": st.sampled_from([("x",), ("y", "x")])},
)


def parse(text):
    included = [("lxc.tty.max", "7"), ("lxc.cap.drop", "i"), ("lxc.net.0.type", "veth"), ("lxc.net.0.link", "i")]
    return LxcConfig.parse(text, dict.fromkeys(re.findall(r"include = (.*)", text), included))


def edit(text, *layers):
    return with_edits(parse(text), parse_edits(layers)).text


@given(st.text())
def test_any_text_is_kept(text):
    assert parse(text).text == text


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("lxc.uts.name = a # b", "a # b"),
        (" \tlxc.uts.name\t=\t'a=b' \r\n", "a=b"),
        ("lxc.uts.name = 'a\"", "'a\""),
        ("lxc.uts.name = a\rlxc.uts.name = b\0x", "b"),
        ("lxc.uts.name = a\nlxc.uts.name =", ""),
        ("\ufefflxc.uts.name = a\nLXC.uts.name = a\n #lxc.uts.name = a", ""),
    ],
)
def test_it_reads_as_lxc_does(text, value):
    assert parse(text).get("lxc.uts.name") == value


@given(LINES, ENDINGS, KEYS, VALUES.filter(bool))
def test_a_value_takes_effect_once_and_disturbs_no_other_line(lines, ending, key, value):
    def others(text):
        return [line.text.rstrip("\r\n") for line in parse(text).lines if line.key != key and line.text.strip()]

    before = ending.join(lines)
    after = edit(before, {key: value})
    assert [line.value for line in parse(after).lines if line.key == key] == [value]
    assert value in parse(after).values(key)
    assert others(after) == others(before)
    assert edit(after, {key: value}) == after


def test_a_list_adds_to_a_key_that_accumulates_and_a_mapping_replaces_it():
    text = "lxc.group = a\nlxc.tty.max = 1\n"
    assert (
        edit(text, ["lxc.group=b", "lxc.group = a", "lxc.tty.max=2"])
        == "lxc.group = a\nlxc.tty.max = 2\nlxc.group = b\n"
    )
    assert edit(text, {"lxc.group": ["b"], "lxc.tty.max": None}, ["lxc.group = c"]) == "lxc.group = b\nlxc.group = c\n"
    assert edit(text, ["lxc.group = c"], {"lxc.group": None}) == "lxc.tty.max = 1\n"


def test_a_reset_goes_after_the_include_that_it_clears():
    lines = ["lxc.cap.drop =", "lxc.cap.drop = mine"]
    after = edit("lxc.cap.drop = x\nlxc.include = i\n", lines)
    assert parse(after).values("lxc.cap.drop") == ("mine",)
    assert edit(after, lines) == after


@given(NIC_LINES, st.dictionaries(st.integers(0, 2), NIC))
def test_any_devices_can_be_written_over_any_others(lines, nics):
    assert read_nics(parse(write_nics(parse("\n".join(lines)), nics).text)) == nics


def test_keys_of_lxc_2():
    old = """\
lxc.rootfs.backend = btrfs
lxc.rootfs = /r
# lxc.network.type = veth
lxc.network.type=veth
lxc.network.ipv4 = 10.0.0.2
  lxc.network.type = macvlan
lxc.network.ipv4.gateway = auto
lxc.network.5.ipv6 = fd00::1/64
lxc.limit.nofile = 9
lxc.kmsg = 0
lxc.tty.max = 1"""
    new = """\
lxc.rootfs.path = btrfs:/r
# lxc.network.type = veth
lxc.net.0.type=veth
lxc.net.0.ipv4.address = 10.0.0.2/8
  lxc.net.1.type = macvlan
lxc.net.1.ipv4.gateway = auto
lxc.net.5.ipv6.address = fd00::1/64
lxc.prlimit.nofile = 9
lxc.tty.max = 1"""
    assert migrate(parse(old)).text == new
