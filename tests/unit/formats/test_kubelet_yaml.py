import pytest
import yaml
from ansible_collections.berth.containers.plugins.module_utils._formats import kubelet_yaml
from ansible_collections.berth.containers.plugins.module_utils._formats.source_text import ParseError
from hypothesis import given, settings
from hypothesis import strategies as st

KEYS = st.sampled_from(["cgroupDriver", "kind", "a b", "memory.available", "x:y", "1"])
TEXTS = st.lists(
    st.sampled_from(["cgroupDriver: x", "\n", " ", "#", "'", '"', "- ", "[", "}", "---", "word " * 9]), max_size=4
).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=400)
@given(
    st.dictionaries(KEYS, VALUES, max_size=4),
    st.sampled_from([None, '"', "'", "|", ">"]),
    st.sampled_from([False, None]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_an_edit_agrees_with_pyyaml(data, style, flow, newline, markers):
    data = {"nested": {"cgroupDriver": "inner"}, **data}
    text = yaml.safe_dump(
        data, default_style=style, default_flow_style=flow, line_break=newline, width=30, sort_keys=False,
        explicit_start=markers, explicit_end=markers,
    )  # fmt: skip
    edited = kubelet_yaml.set_value(text, "f", "cgroupDriver", "systemd")
    assert yaml.safe_load(edited) == {**data, "cgroupDriver": "systemd"}
    assert kubelet_yaml.parse(edited, "f").entries["cgroupDriver"].value == "systemd"


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ('k:   "old"  # why\r\nz: 1', "old", 'k:   "new"  # why\r\nz: 1'),
        ("\ufeff'k' :\told", "old", "\ufeff'k' :\tnew"),
        ("k:\n  # why\n  old\nz: 1\n", "old", "k:\n  # why\n  new\nz: 1\n"),
        ("k: >-\n  old\nz: 1\n", "old", "k: new\nz: 1\n"),
        ("k: # unset\nz: 1\n", "", "k: new # unset\nz: 1\n"),
        ("k: !!str # unset\nz: 1\n", "", "k: new # unset\nz: 1\n"),
        ("k:\n  a: # why\nz: 1\n", "a:", "k:\n  new # why\nz: 1\n"),
        ("k: one\nk: old\n", "old", "k: one\nk: new\n"),
        ("  a:\n    k: deep\n# k: old\n", None, "  a:\n    k: deep\n  k: new\n# k: old\n"),
        ("---\na:\n- 1\n---\nk: other\n", None, "---\na:\n- 1\nk: new\n---\nk: other\n"),
    ],
)
def test_a_key_is_read_and_set_where_it_stands(before, value, after):
    entry = kubelet_yaml.parse(before, "f").entries.get("k")
    assert (entry and entry.value) == value
    assert kubelet_yaml.set_value(before, "f", "k", "new") == after


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a:\n\tb: 1\n", 2),
        ("a: 1\n  b: 2\n", 2),
        ("a:\n    b: 1\n  c: 2\n", 3),
        ("a: 1\nb: 'open\nc: 2\n", 2),
        ("a: 1\nb: [1, 2\nc: 3\n", 2),
        ("a: b: c\n", 1),
        ("a: 1\nk=systemd\n", 2),
        ("a: 1\n- b\n", 2),
    ],
)
def test_what_pyyaml_refuses_is_refused_with_its_line(text, line):
    with pytest.raises(yaml.YAMLError):
        yaml.safe_load(text)
    with pytest.raises(ParseError, match=f"f, line {line}: "):
        kubelet_yaml.parse(text, "f")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 100, "more than 64 deep"),
        ("".join(f"{' ' * depth}a:\n" for depth in range(70)), "line 65: nested more than 64 deep"),
        ("k: &shared old\nz: *shared\n", "has a YAML anchor"),
        ("<<: {k: old}\n", "merge key"),
    ],
)
def test_what_cannot_be_edited_safely_is_refused(text, message):
    with pytest.raises(ParseError, match=message):
        kubelet_yaml.set_value(text, "f", "k", "new")
