import pytest
from ansible_collections.berth.containers.plugins.module_utils._cgroups.hierarchies import Hierarchy
from ansible_collections.berth.containers.plugins.module_utils._leaks.lxc.layout import (
    Layout,
    possible_owners,
    read_layout,
)
from ansible_collections.berth.containers.plugins.module_utils._leaks.lxc.liveness import (
    Living,
    ProcessFacts,
    find_living,
    names_of,
    title_names,
)
from ansible_collections.berth.containers.plugins.module_utils._leaks.lxc.owners import judge
from ansible_collections.berth.containers.plugins.module_utils._leaks.model import Cgroup, CgroupDir, Match, Role
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.sockets import parse_sockets
from hypothesis import given
from hypothesis import strategies as st

NAMES = st.text(st.characters(min_codepoint=32, max_codepoint=126, blacklist_characters="/"), min_size=1)


@given(NAMES, st.integers(0, 999), st.sampled_from(["monitor", "payload"]))
def test_every_cgroup_that_lxc_makes_is_read_as_its_containers(name, retry, role):
    match = Layout().recognise("/", f"lxc.{role}.{name}" + (f"-{retry}" if retry else ""), list)
    assert name in match.owners
    assert match.role is Role(role)


@pytest.mark.parametrize("name", ["web-0", "web-01", "web-1000", "task-446655440000", "-1"])
def test_what_is_no_retry(name):
    assert possible_owners(name) == (name,)


@pytest.mark.parametrize(
    ("parent", "leaf", "children", "expected"),
    [
        ("/lxc", "web", [], None),
        ("/lxc", "web", ["mine"], None),
        ("/lxc", "100", ["ns"], ("lxc/100", Role.PAYLOAD)),
        ("/lxc", "web", ["monitor-1"], ("lxc/web", Role.PARENT)),
        ("/lxc/web", "monitor-1", [], ("lxc/web/monitor-1", Role.MONITOR)),
        ("/lxc.monitor", "100", [], ("lxc.monitor/100", Role.MONITOR)),
        ("/lxc", "group", ["lxc.payload.web"], None),
        ("/lxc", "group", ["lxc.pivot"], None),
        ("/lxc", "lxc.pivot", [], None),
        ("/", "lxc", [], None),
        ("/", "lxc.monitor", [], None),
        ("/system.slice", "lxc-net.service", [], None),
        ("/other", "payload", [], None),
    ],
)
def test_layouts(parent, leaf, children, expected):
    match = Layout().recognise(parent, leaf, lambda: children)
    assert (match and match[:2]) == expected


@pytest.mark.parametrize(
    ("pattern", "parent", "leaf", "claimed"),
    [
        ("%n", "/", "kubepods", False),
        ("/system.slice/%n", "/system.slice", "pod.slice:cri-containerd:1", False),
        ("system.slice/lxc-%n", "/system.slice", "lxc-net.service", False),
        ("system.slice/lxc-%n", "/system.slice/lxc-net.service", "payload", False),
        ("system.slice/lxc-%n", "/system.slice", "lxc-web", True),
        ("system.slice/lxc-%n.scope", "/system.slice", "lxc-web.scope", True),
        ("%n", "/lxc", "web", False),
        ("lxc/%n", "/lxc", "web", True),
    ],
)
def test_a_pattern_claims_only_what_it_tells_from_other_cgroups(pattern, parent, leaf, claimed):
    assert bool(Layout(pattern).recognise(parent, leaf, list)) == claimed


def test_lxc_3_leaves_cgroups_with_nothing_but_the_name():
    assert Layout(has_lxc_3=True).recognise("/lxc", "web", list)[:2] == ("lxc/web", Role.PAYLOAD)


@pytest.mark.parametrize("line", ["{} = a/b\n", "\t{}='/a/b/' \r\n", '{0} = x\n{0} = "a/b"\n#{0} = y'])
def test_configs_are_read_as_people_save_them(tmp_path, line):
    (tmp_path / "lxc.conf").write_text(f"lxc.lxcpath = {tmp_path}\n")
    for name, key in (("own", "lxc.cgroup.dir.container"), ("grouped", "lxc.cgroup.dir")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "config").write_bytes(line.format(key).encode())
    layout = read_layout(str(tmp_path / "lxc.conf"))
    assert layout.declared == {"/a/b": Match("a/b", Role.PAYLOAD, ("own",), certain=False)}
    assert layout.shared >= {"/a", "/a/b"}


def test_sockets():
    rows = [
        "00010000 0001 01    11 @/var/lib/lxc/web/command",
        "00010000 0001 01 1234567 @/srv/my path//my db/command@@@",
        "00010000 0001 01    13 @lxc/0123456789abcdef/command",
        "00000000 0001 03    14 @/var/lib/lxc/client/command",
        "00010000 0001 01    15 /run/file/command",
    ]
    table = "".join(f"0000000000000000: 00000002 00000000 {row}\n" for row in rows)
    assert names_of(parse_sockets(table)) == {11: "web", 1234567: "my db", 13: None}


def test_titles():
    assert title_names("[lxc monitor] /srv/my path my db\0\0") == ("db", "my db", "path my db")
    assert title_names("grep\0[lxc monitor] /a b\0") == ()


def lives(sockets, held, *processes):
    return find_living(
        sockets,
        {seen.pid: seen for seen in processes},
        sockets_of=lambda pid: held.get(pid, ()),
        in_payload=lambda seen: any("payload" in path for path in seen.cgroups),
    )


CALLER = ProcessFacts(10, 1, frozenset({"/lxc.monitor.web-1"}))
MONITOR = ProcessFacts(10, 1, CALLER.cgroups, is_monitor=True, title_names=("web",))
INIT = ProcessFacts(11, 10, frozenset({"/lxc.payload.web"}), is_init=True)


@pytest.mark.parametrize("monitor", [MONITOR, CALLER])
def test_a_running_container_claims_only_the_cgroups_that_it_sits_in(monitor):
    living = lives({5: "web"}, {10: [5]}, monitor, INIT)
    assert (living.settled, living.unsettled) == ({"/lxc.monitor.web-1": "web", "/lxc.payload.web": "web"}, set())


@pytest.mark.parametrize(
    ("held", "processes"),
    [
        pytest.param({}, [], id="socket-alone"),
        pytest.param({10: [5]}, [MONITOR, ProcessFacts(11, 10, MONITOR.cgroups, is_init=True)], id="init-not-placed"),
        pytest.param({10: [5]}, [MONITOR, ProcessFacts(11, 10, frozenset({"/hook.scope"}))], id="hook-in-a-scope"),
        pytest.param({10: [5]}, [CALLER, ProcessFacts(11, 10, frozenset({"/lxc.payload.db"}))], id="attached-command"),
        pytest.param({10: [5, 6]}, [CALLER, INIT], id="two-sockets"),
    ],
)
def test_a_container_that_may_still_be_starting(held, processes):
    living = lives({5: "web", 6: "db"}, held, *processes)
    assert (living.settled, living.unsettled) == ({}, {"web", "db"})


def test_a_hashed_socket_is_named_by_its_monitors_title_or_not_at_all():
    named = lives({5: None}, {10: [5]}, MONITOR)
    assert (named.unsettled, named.nameless) == ({"web"}, 0)
    assert lives({5: None}, {10: [5]}, CALLER).nameless == 1


@pytest.mark.parametrize(
    ("living", "used", "certain", "words"),
    [
        (Living(), {}, True, None),
        (Living(), {"/lxc.monitor.web-1": "web"}, True, "the running container web"),
        (Living(), {"/lxc.monitor.web": "web"}, True, None),
        (Living(unsettled={"web"}), {}, True, "web is starting or stopping"),
        (Living(unsettled={"db"}), {}, True, None),
        (Living(unsettled={"db"}), {}, False, "may be configured to use this path"),
        (Living(nameless=1), {}, True, "with an unknown name"),
    ],
)
def test_verdicts(living, used, certain, words):
    cgroup = Cgroup(Match("lxc.monitor.web-1", Role.MONITOR, ("web-1", "web"), certain), "lxc.monitor.web-1")
    cgroup.add(CgroupDir(Hierarchy("", "/m"), "/", "/m", 1), 2)
    keep = judge(cgroup, living, used)
    assert words in keep.reason if words else keep is None
