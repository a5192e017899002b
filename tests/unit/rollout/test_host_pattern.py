import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.berth.containers.plugins.filter._host_pattern import host_pattern

GROUPS = {"all": ["w1", "w2", "db.example.org"], "ungrouped": [], "workers": ["w1", "w2"], "in_another_slice": []}


@pytest.mark.parametrize(
    ("pattern", "terms"),
    [
        *(
            (one, [one])
            for one in ("all", "!all", "w1", "w*", "~w[0-9]", "workers[0:1]", "localhost", "in_another_slice")
        ),
        ("workers:!absent", ["workers", "!absent"]),
        ("workers:&in_another_slice", ["workers", "&in_another_slice"]),
        *((two, ["w1", "absent"]) for two in ("w1, absent", "w1\nabsent", '["w1", "absent"]', ["w1", "absent"])),
    ],
)
def test_a_pattern_is_passed_on(pattern, terms):
    assert host_pattern(pattern, GROUPS) == terms


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("wrokers", "matches 'wrokers'. Did you mean 'workers'"),
        ("x*,y:!w1", r"matches 'x\*', 'y'"),
        ("workers:&prod", "matches 'prod'"),
        ("~(", "is not a regular expression"),
        ("", "berth_hosts is empty"),
    ],
)
def test_one_that_names_nothing_is_refused(pattern, words):
    with pytest.raises(AnsibleFilterError, match=words):
        host_pattern(pattern, GROUPS)


def test_an_inventory_need_not_have_the_default():
    assert host_pattern("lxc_hosts", GROUPS, named=False) == ["lxc_hosts"]
