import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.inputs import check_globs, parse_list, read_options

SPEC = {
    "name": {"type": "str", "aliases": ["title"]},
    "names": {"type": "list", "elements": "str"},
    "entries": {"type": "list", "elements": "dict"},
    "group": {"type": "dict", "options": {"script": {"type": "str"}, "hash": {"type": "str", "no_log": False}}},
}


@pytest.mark.parametrize(
    "given",
    [
        ["db", "cache"],
        ["db, cache"],
        ["db", None, " cache ", ""],
        "db,cache",
        "db, cache",
        " db ,cache, ",
        "db\ncache",
        "db\r\ncache\r\n",
        "- db\n- cache\n",
        '["db", "cache"]',
        ' [\n "db",\n "cache"\n]\n',
        "['db', 'cache']",
        "[db, cache]",
        "[db,'cache']",
    ],
)
def test_every_delivery_of_a_list(given):
    assert parse_list(given) == ["db", "cache"]


@pytest.mark.parametrize(
    ("given", "items"),
    [
        ("", []),
        ("[]", []),
        ("[db]", ["db"]),
        ("[ab]*[0-9]", ["[ab]*[0-9]"]),
        ("web[1,2], db", ["web[1,2]", "db"]),
        ("[web[12], db]", ["web[12]", "db"]),
        (["[ab]"], ["[ab]"]),
        ('[{"name": "a", "x": true}]', [{"name": "a", "x": True}]),
        (7, [7]),
    ],
)
def test_brackets_and_other_items(given, items):
    assert parse_list(given) == items


def test_a_whole_number_is_text_with_a_warning():
    warnings = []
    assert read_options(SPEC, {"title": 101, "names": [7, "a"], "other": 1.5}, warnings) == {
        "title": "101",
        "names": ["7", "a"],
        "other": 1.5,
    }
    assert warnings[0] == "title was read by YAML as a number, 101; quote it to be sure of its spelling"
    assert len(warnings) == 2


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"name": 1.10}, "name was read by YAML as a number, 1.1, .* quote it"),
        ({"name": False}, "a boolean, false, .* quote it"),
        ({"names": ["a", 1.10]}, "quote it"),
        ({"names": [["a"]]}, "must be text, not a list"),
        ({"group": {"script": ["a", "b"]}}, "group.script must be text, not a list"),
        ({"group": {"hash": 1.25}}, "as a number, which"),
        ({"group": True}, "group must be a mapping with any of: script, hash"),
    ],
)
def test_what_cannot_be_text_is_refused(given, said):
    with pytest.raises(BerthError, match=said):
        read_options(SPEC, given, [])


@pytest.mark.parametrize("glob", ["db cache", "db;cache", '"db"', "[db", "{db", "db|cache"])
def test_a_glob_that_cannot_be_a_name(glob):
    check_globs(["db-*", "ns/pod", "web[12]"], option="exclude")
    with pytest.raises(BerthError, match="cannot be a name"):
        check_globs([glob], option="exclude")
