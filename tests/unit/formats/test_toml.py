import copy
import sys

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats import toml, toml_edit
from ansible_collections.berth.containers.plugins.module_utils._formats.source_text import ParseError
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from hypothesis import given, settings
from hypothesis import strategies as st

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

KEYS = st.lists(st.sampled_from(["a", "b", "c", '"a"', "'b'", '"x.y"', '""']), min_size=1, max_size=3).map(".".join)
SCALARS = st.sampled_from([
    "true", "false", "0", "-17", "+1_000", "0xdead_BEEF", "0o17", "0b101", "1.5", "-2e-3", "inf", "-nan",
    '"a # b"', r'"\u00e9\t\"\\"', r"'C:\x'", '"""\n[a]\nb = \\\n  1"""""', "'''\n'x''\r\n'''''", '""',
    "1979-05-27", "07:32:00.5", "1979-05-27T07:32:00Z", "1979-05-27 07:32:00.1234567-07:30", "2000-02-29t00:00:00",
])  # fmt: skip
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: "[" + ", # c\n".join(items) + "]")
        | st.lists(st.builds("{} = {}".format, KEYS, inner), max_size=2).map(lambda pairs: "{" + ", ".join(pairs) + "}")
    ),
    max_leaves=4,
)
LINES = st.one_of(
    st.builds("{} = {}".format, KEYS, VALUES),
    st.builds("\t{}={} # why".format, KEYS, VALUES),
    KEYS.map("[{}]".format),
    KEYS.map("  [[ {} ]]".format),
    st.sampled_from(["", "# [a]"]),
)
DOCUMENTS = st.builds(
    lambda lines, newline, last: newline.join(lines) + newline * last,
    st.lists(LINES, max_size=6),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)


def reading(parse, text):
    try:
        return repr(parse(text))  # repr tells 1 from True, and nan equals itself
    except (tomllib.TOMLDecodeError, ParseError):
        return None


def ours(text):
    return toml.parse(text, "f").data


@settings(max_examples=400)
@given(DOCUMENTS)
def test_the_reader_agrees_with_tomllib(text):
    assert reading(ours, text) == reading(tomllib.loads, text)


@settings(max_examples=400)
@given(DOCUMENTS, st.integers(0, 200), st.sampled_from(["", *"\"'[]#=.\\_0 \r\0"]))
def test_the_reader_agrees_on_damaged_files(text, position, char):
    position %= len(text) + 1
    text = text[:position] + char + text[position + 1 :]
    if "{" not in text and ":" not in text:  # TOML 1.1, which a newer tomllib reads, allows more there
        assert reading(ours, text) == reading(tomllib.loads, text)


@settings(max_examples=400)
@given(DOCUMENTS, st.lists(st.sampled_from(["a", "b", "x.y", "new"]), min_size=1, max_size=4))
def test_an_edit_changes_one_value_or_is_refused(text, path):
    if reading(tomllib.loads, text) is None:
        return
    expected = table = copy.deepcopy(tomllib.loads(text.replace("nan", "inf")))
    try:
        edited = toml_edit.set_values(text.replace("nan", "inf"), "f", {tuple(path): "set"})
    except BerthError:
        for key in path:
            table = table[key] if isinstance(table, dict) else table
        return
    for key in path[:-1]:
        table = table.setdefault(key, {})
    table[path[-1]] = "set"
    assert tomllib.loads(edited) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[r.o]\n\tS  =  false # why\n", "[r.o]\n\tS  =  true # why\n"),
        ("[r.o]\r\n    B = 1\r\n\r\n# next\r\n[z]", "[r.o]\r\n    B = 1\r\n    S = true\r\n\r\n# next\r\n[z]"),
        ("['r']\nt = 1\n\n[z]\n", "['r']\nt = 1\n\n['r'.o]\nS = true\n\n[z]\n"),
        ("[r]\no = {B = 1}", "[r]\no = {B = 1, S = true}"),
        ("r = {}", "r = { o = { S = true } }"),
        ("[r]\no.B = 1\n", "[r]\no.B = 1\no.S = true\n"),
        ("\ufeff", "\ufeff[r.o]\n  S = true\n"),
        ("# only this", "# only this\n\n[r.o]\n  S = true"),
    ],
)
def test_an_edit_follows_the_style_of_the_file(before, after):
    assert toml_edit.set_values(before, "f", {("r", "o", "S"): True}) == after


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1\n\npassword = 'hunter2\n", "f, line 3: not valid TOML: expected a string with its closing quote;"),
        ("[a]\r\n[a]\r\n", "line 2: not valid TOML: the table a is defined twice"),
        ("a = " + "[" * 5000, "line 1: nested more than 64 deep"),
        ("[" + "a." * 70 + "a]", "line 1: nested more than 64 deep"),
        ("a = 2023-02-30", "out of range"),
    ],
)
def test_an_error_names_the_line(text, message):
    with pytest.raises(ParseError, match=message):
        toml.parse(text, "f")


HANDLERS = {
    "a wrong value": "[r.@]\nt = 1\n[r.@.o]\nS = false\n",
    "no key": "[r.@.o]\nx = 1\n",
    "no table": "[r.@]\nt = 1\n\n",
    "dotted": "r.@.t = 1\n",
    "inline": "r.@ = { t = 1 }\n",
}


@pytest.mark.parametrize("shape", HANDLERS.values(), ids=HANDLERS)
def test_many_values_take_one_parse_and_give_what_single_edits_give(shape, monkeypatch):
    names, parses = [f"h{number}" for number in range(10, 40)], []
    text = expected = "".join(shape.replace("@", name) for name in names)
    values = {("r", name, "o", "S"): True for name in names}
    for path in values:
        expected = toml_edit.set_values(expected, "f", {path: True})
    monkeypatch.setattr(toml_edit, "parse", lambda *arguments: parses.append(1) or toml.parse(*arguments))
    assert (toml_edit.set_values(text, "f", values), len(parses)) == (expected, 1)


def test_keys_that_share_a_new_table_and_a_place():
    values = {("a", "b", "x"): 1, ("a", "b", "y"): 2, ("c", "d", "x"): 3, ("e", "x"): 4}
    edited = toml_edit.set_values("[a]\n[e]\n", "f", values)
    assert toml.parse(edited, "f").data == {"a": {"b": {"x": 1, "y": 2}}, "c": {"d": {"x": 3}}, "e": {"x": 4}}
