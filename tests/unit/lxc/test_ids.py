"""Id maps: the choice of a range, who is privileged, and what an unprivileged container is refused."""

from dataclasses import replace

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.apply.creation.unprivileged import (
    without_userns_faults,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.features.privilege import PRIVILEGE, RANGE, Ids
from ansible_collections.berth.containers.plugins.module_utils._lxc.ids import HostIds, IdMap, IdSpace, Span, choose_map
from ansible_collections.berth.containers.plugins.module_utils._lxc.observe.privilege import (
    map_of_image,
    supports_userxattr,
    takes_id_map,
)
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan.container import plan_container
from ansible_collections.berth.containers.plugins.module_utils._lxc.plan_facts import ArrivalFacts, IdFacts, Parent
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import Record
from support.lxc_plans import HOST, NIC, absent, facts_of, running, stopped, wanted_of

BUSYBOX = {"template": "busybox"}
USUAL = Span(100000)


def at(first):
    return IdMap.starting_at(first, first)


def lines(first):
    return [f"lxc.idmap = {value}" for value in at(first).values]


def host_ids(*granted, **fields):
    return HostIds(IdSpace(granted, **fields), IdSpace(granted, **fields))


def plan(task, actual=None, **facts):
    (wanted,), actual = wanted_of(task), actual or absent()
    return plan_container(wanted, actual, facts_of(wanted, actual, **facts))


CHOICES = {
    "root's first range": ("shared", host_ids(Span(500000), USUAL), [], 500000),
    "a range that is too small": ("shared", host_ids(Span(100000, 10), Span(300000)), [], 300000),
    "a range that the host lacks": ("shared", host_ids(Span(900000), present=(Span(0, 300000),)), [], 100000),
    "no range": ("shared", host_ids(foreign=(USUAL,)), [], 165536),
    "after the shared range": ("isolated", host_ids(USUAL), [], 165536),
    "after the range that will be shared": ("isolated", host_ids(), [], 165536),
    "a gap": ("isolated", host_ids(USUAL), [at(165536), at(296608)], 231072),
    "a gap that is too small": ("isolated", host_ids(USUAL), [at(200000)], 265536),
    "an account": ("isolated", host_ids(USUAL, foreign=(Span(170000, 1),)), [], 170001),
    "a group's range": ("isolated", HostIds(IdSpace((USUAL,)), IdSpace((USUAL,), (Span(165536),))), [], 231072),
    "a grant of its own": ("isolated", host_ids(USUAL, Span(165536)), [], 165536),
    "beside a pool": ("isolated", host_ids(Span(100000, 900000)), [], 1000000),
    "only a pool": ("isolated", host_ids(Span(100000, 900000), present=(Span(0, 1000000),)), [], 165536),
}


@pytest.mark.parametrize(("mode", "ids", "taken", "first"), CHOICES.values(), ids=CHOICES)
def test_the_choice_of_a_range(mode, ids, taken, first):
    assert choose_map(mode, ids, taken) == at(first)


@pytest.mark.parametrize(("mode", "present"), [("shared", 65536), ("isolated", 231071)])
def test_a_host_with_too_few_ids(mode, present):
    with pytest.raises(BerthError, match=r"no 65536 free ids.*unprivileged: false"):
        choose_map(mode, host_ids(present=(Span(0, present),)))


@pytest.mark.parametrize(
    ("first", "free"), [(500000, True), (100000, False), (200000, False), (300000, False), (990000, False)]
)
def test_whether_a_restored_container_keeps_its_range(first, free):
    ids = host_ids(USUAL, foreign=(Span(200000),), present=(Span(0, 1000000),))
    assert ids.may_isolate(at(first), [at(300000)]) is free


def file(*settings):
    return {"given_config": LxcConfig.parse(NIC + "\n".join(settings)), "existing": {"/c"}}


def source(first=0, *more, isolated=False):
    record = Record(created=True, isolated=isolated)
    return {"original": stopped(*(lines(first) if first else ()), *more, name="b", record=record)}


RESERVED = {"ids": IdFacts(isolated=at(300000)), "arrival": ArrivalFacts(isolated=at(300000))}
MAPPED_DEFAULT = {"default_config": LxcConfig.parse(NIC + "\n".join(lines(700000)))}
MAPS = {
    "a template": (BUSYBOX, {}, 100000),
    "an image": ({"image": "/i"}, {"existing": {"/i"}}, 100000),
    "asked to be privileged": ({**BUSYBOX, "unprivileged": False}, MAPPED_DEFAULT, 0),
    "default.conf": (BUSYBOX, MAPPED_DEFAULT, 700000),
    "idmap over default.conf": ({**BUSYBOX, "idmap": "shared"}, MAPPED_DEFAULT, 100000),
    "isolated": ({**BUSYBOX, "idmap": "isolated"}, RESERVED, 300000),
    "a file without a map": ({**BUSYBOX, "config": "/c"}, file(), 0),
    "a file with a map": ({**BUSYBOX, "config": "/c"}, file(*lines(700000)), 700000),
    "a file and the option": ({**BUSYBOX, "config": "/c", "unprivileged": True}, file(), 100000),
    "raw keys": ({**BUSYBOX, "container_config": lines(700000)}, {}, 700000),
    "a raw null": ({**BUSYBOX, "container_config": {"lxc.idmap": None}}, MAPPED_DEFAULT, 0),
    "a privileged source": ({"clone_from": "b"}, source(), 0),
    "a mapped source": ({"clone_from": "b"}, source(700000), 700000),
    "an isolated source": ({"clone_from": "b"}, {**source(700000, isolated=True), **RESERVED}, 300000),
    "a shared clone": ({"clone_from": "b", "idmap": "shared"}, source(700000, isolated=True), 100000),
}


@pytest.mark.parametrize(("task", "facts", "first"), MAPS.values(), ids=MAPS)
def test_the_map_of_a_new_container(task, facts, first):
    planned = plan(task, **facts)
    assert IdMap.of(planned.steps[0].base) == (at(first) if first else IdMap())
    assert (planned.settings.record.isolated, planned.missing) == (first == 300000, ())


def test_an_existing_container_stays_privileged_without_a_warning():
    planned = plan(BUSYBOX, running())
    assert (planned.actions, planned.warnings) == ([], ())


@pytest.mark.parametrize(
    ("task", "ids", "grants"),
    [
        (BUSYBOX, host_ids(USUAL), []),
        (BUSYBOX, host_ids(), [100000] * 2),
        ({**BUSYBOX, "idmap": "isolated"}, host_ids(), [100000] * 2 + [300000] * 2),
        ({**BUSYBOX, "unprivileged": False}, host_ids(), []),
        ({**BUSYBOX, "container_config": lines(700000)}, host_ids(), []),
    ],
)
def test_what_root_is_granted(task, ids, grants):
    assert [extent.first for extent in plan(task, host={"ids": ids}, **RESERVED).steps[0].grants] == grants


@pytest.mark.parametrize(
    ("script", "task", "shifts"),
    [
        ("--mapped-uid) LXC_MAPPED_UID=$2", BUSYBOX, False),
        ("LXC_MAPPED_UID; This template can't be used for unprivileged containers.", BUSYBOX, True),
        ('LXC_MAPPED_UID=\n    mknod -m 666 "${rootfs}/dev/tty" c 5 0 || res=1', BUSYBOX, True),
        ("LXC_MAPPED_UID=\n# no mknod here", BUSYBOX, False),
        ("debootstrap", BUSYBOX, True),
        ("debootstrap", {**BUSYBOX, "unprivileged": False}, False),
        ("", {"template": "none"}, False),
    ],
)
def test_which_templates_are_shifted(script, task, shifts):
    assert plan(task, ids=IdFacts(template_takes_map=takes_id_map(script))).steps[0].shifts is shifts


IMAGE = {"image": "/srv/image.tar"}


@pytest.mark.parametrize(
    ("task", "owner", "is_private", "expected"),
    [
        (IMAGE, "0/0", False, (False, IdMap())),
        (IMAGE, "1000/1000", False, (False, IdMap())),
        (IMAGE, "", False, (False, IdMap())),
        (IMAGE, "0/0", True, (True, IdMap())),
        (IMAGE, "300000/400000", False, (True, IdMap.starting_at(300000, 400000))),
        ({**IMAGE, "unprivileged": False}, "300000/300000", True, (False, IdMap())),
        (BUSYBOX, "", True, (True, IdMap())),
        ({"template": "none"}, "", True, (False, IdMap())),
    ],
)
def test_which_images_and_inputs_are_shifted(task, owner, is_private, expected):
    image_map = map_of_image(owner and f"drwxr-xr-x {owner} 0 2026-01-01 00:00 ./")
    create = plan(task, ids=IdFacts(has_private_input=is_private, image_map=image_map)).steps[0]
    assert (create.shifts, create.shifts_from) == expected


def raw(line):
    return {**BUSYBOX, "container_config": [line]}


FIX = ".*unprivileged: false"
THIN = {"clone_from": "b", "snapshot": True}
REFUSED = {
    "idmap, privileged": ({**BUSYBOX, "idmap": "shared", "unprivileged": False}, {}, "contradict"),
    "idmap, raw keys": ({**BUSYBOX, "idmap": "shared", "container_config": lines(700000)}, {}, "contradict"),
    "idmap, a file": ({**BUSYBOX, "idmap": "shared", "config": "/c"}, file(*lines(700000)), "contradict"),
    "the host's network": (raw("lxc.net.0.type = none"), {}, "host's network" + FIX),
    "a kept namespace": (raw("lxc.namespace.keep = pid ipc"), {}, "pid namespace" + FIX),
    "a joined namespace": (raw("lxc.namespace.share.net = b"), {}, "join a namespace" + FIX),
    "a disk": (raw("lxc.mount.entry = /dev/sdb d ext4 rw 0 0"), {}, "ext4 file system" + FIX),
    "a device": ({**BUSYBOX, "devices": {"/dev/kvm": {}}}, {}, "could not open" + FIX),
    "an isolated overlay": (THIN, {**source(700000, isolated=True), **RESERVED}, "isolated.*omit snapshot"),
}


@pytest.mark.parametrize(("task", "facts", "pattern"), REFUSED.values(), ids=REFUSED)
def test_refusals(task, facts, pattern):
    with pytest.raises(BerthError, match=pattern):
        plan(task, **facts)


SYSTEM = {"template": "none", "directory": "/srv/system"}
LACKING = {
    "user namespaces": (BUSYBOX, IdFacts(has_user_namespaces=False), "max_user_namespaces"),
    "overlays": ({**BUSYBOX, "backing_store": "overlay"}, IdFacts(mounts_overlays=False), "Linux 5.11"),
    "a closed parent": (BUSYBOX, IdFacts(parents=(Parent("/lxc", 0o750),)), "chmod o+x /lxc"),
    "the group's parent": (BUSYBOX, IdFacts(parents=(Parent("/lxc", 0o710, 0, 100000),)), ""),
    "a parent with an ACL": (BUSYBOX, IdFacts(parents=(Parent("/lxc", 0o710, has_acl=True),)), ""),
    "a system of the host's": (SYSTEM, IdFacts(system_owner=0), "belongs to the id 0"),
    "a shifted system": (SYSTEM, IdFacts(system_owner=100000), ""),
}


@pytest.mark.parametrize(("task", "ids", "expected"), LACKING.values(), ids=LACKING)
def test_what_the_host_must_provide(task, ids, expected):
    missing = plan(task, ids=ids).missing
    assert [expected in each and "unprivileged: false" in each for each in missing] == [True] * bool(expected)
    assert plan({**task, "unprivileged": False}, ids=ids).missing == ()


def test_an_overlay_on_a_new_source_is_refused_before_the_source_is_created():
    task, ids = (
        {**BUSYBOX, "state": "stopped", "clone_name": "b", "clone_snapshot": True},
        IdFacts(mounts_overlays=False),
    )
    said = r"clone_name 'b': an unprivileged container on an overlay needs .*; omit clone_snapshot"
    with pytest.raises(BerthError, match=said):
        plan(task, ids=ids)
    assert plan({**task, "unprivileged": False}, ids=ids).missing == ()


@pytest.mark.parametrize(
    ("task", "fix"),
    [
        (THIN, "omit snapshot for a full copy"),
        ({"clone_from": "b", "backing_store": "overlay"}, "use another backing_store"),
    ],
)
def test_a_refused_overlay_names_the_option_that_asked_for_the_overlay(task, fix):
    (missing,) = plan(task, **{**source(100000), "ids": IdFacts(mounts_overlays=False)}).missing
    assert f"LXC 5.0.1; {fix}," in missing


def test_a_non_root_user_is_told_of_a_kernel_without_overlays():
    task = {**BUSYBOX, "backing_store": "overlay", "container_config": lines(700000)}
    (missing,) = plan(task, host={"uid": 1000}, ids=IdFacts(mounts_overlays=False)).missing
    assert missing.endswith("Linux 5.11 and LXC 5.0.1; use another backing_store")


@pytest.mark.parametrize(
    ("kernel", "lxc", "supported"),
    [
        ("5.10.0-32-amd64", "5.0.2", False),
        ("6.1.0-0.deb11.21-amd64", "4.0.6", False),
        ("5.15.0-47-generic", "5.0.0~git2209-g5a7b9ce67", False),
        ("5.11.0", "5.0.1", True),
        ("6.12.122+deb13-amd64", "6.0.4", True),
        ("6.1.0", "", True),
    ],
)
def test_where_an_overlay_can_have_userxattr(kernel, lxc, supported):
    assert supports_userxattr(kernel, lxc) is supported


@pytest.mark.parametrize(
    ("task", "facts", "options"),
    [
        (THIN, source(100000), "userxattr"),
        (THIN, source(), ""),
        (THIN, {**source(100000), "ids": IdFacts(overlay_has_userxattr=False)}, ""),
        (THIN, {**source(100000, "lxc.rootfs.options = userxattr"), "ids": IdFacts(overlay_has_userxattr=False)}, ""),
        ({"clone_from": "b"}, source(100000, "lxc.rootfs.options = noatime,userxattr"), "noatime"),
    ],
)
def test_the_options_of_an_overlay(task, facts, options):
    assert plan(task, **facts).steps[0].base.get("lxc.rootfs.options") == options


def test_userns_conf_is_overridden_and_later_lines_stay_in_force():
    includes = {"/userns.conf": [("lxc.cap.drop", ""), ("lxc.mount.auto", "sys:rw")]}
    config = without_userns_faults(LxcConfig.parse("lxc.include = /userns.conf\nlxc.mount.auto = proc:rw\n", includes))
    assert config.values("lxc.mount.auto") == ("cgroup:mixed proc:mixed sys:mixed", "proc:rw")
    assert config.values("lxc.cap.drop") == ("sys_rawio sys_module",)
    own = LxcConfig.parse("lxc.mount.auto = sys:rw\n")
    assert without_userns_faults(own).text == own.text


@pytest.mark.parametrize(
    ("other", "isolated", "conflict"), [(100000, False, False), (165535, True, True), (165536, True, False)]
)
def test_only_an_isolated_range_conflicts(other, isolated, conflict):
    assert RANGE.overlaps(Ids(at(100000), False), Ids(at(other), isolated)) is conflict


def test_only_an_isolated_container_claims_its_range():
    shared = stopped(*lines(100000))
    assert PRIVILEGE.claims(shared, None) == []
    (claim,) = PRIVILEGE.claims(replace(shared, record=Record(isolated=True)), None)
    assert str(claim) == "the id range 100000-165535"


@pytest.mark.parametrize(
    ("settings", "codes"),
    [
        ([], ["privileged"]),
        (["lxc.apparmor.allow_nesting = 1"], ["privileged", "privileged_nesting"]),
        (["lxc.apparmor.profile = lxc-container-default-with-nesting"], ["privileged", "privileged_nesting"]),
        (["lxc.apparmor.allow_nesting = 1", *lines(100000)], []),
    ],
)
def test_findings(settings, codes):
    actual = stopped(*settings)
    assert [finding.code for finding in PRIVILEGE.problems(actual, actual.config, HOST)] == codes


@pytest.mark.parametrize(
    ("store", "first", "options"), [("loop", 100000, "ro,rbind"), ("loop", 0, "ro,bind"), ("dir", 100000, "ro,bind")]
)
def test_the_hosts_lib_on_a_volume(store, first, options):
    original = source(first, "lxc.mount.entry = /lib lib none ro,bind 0 0")
    planned = plan({"clone_from": "b", "backing_store": store}, **original)
    assert planned.steps[0].base.get("lxc.mount.entry") == f"/lib lib none {options} 0 0"
