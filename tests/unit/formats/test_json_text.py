import json

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats import json_text
from ansible_collections.berth.containers.plugins.module_utils._formats.source_text import ParseError
from hypothesis import given
from hypothesis import strategies as st

WORDS = st.text('k"\\{}[],: é', max_size=3)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)
INDENTS = st.sampled_from([None, 0, 2, "\t"])


@given(st.dictionaries(WORDS, VALUES, max_size=4), INDENTS)
def test_setting_a_member_changes_nothing_else(data, indent):
    assert json.loads(json_text.set_member(json.dumps(data, indent=indent), "k", ["v"])) == {**data, "k": ["v"]}


@given(st.lists(VALUES, max_size=3), st.integers(0, 3), INDENTS)
def test_setting_a_list_item_changes_nothing_else(items, index, indent):
    edited = json_text.set_list_item(json.dumps({"k": items, "z": 1}, indent=indent), "k", index, "v")
    assert json.loads(edited) == {"k": [*items[:index], "v", *items[index + 1 :]], "z": 1}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('\ufeff{\r\n\t"a" : 1.0\r\n}', '\ufeff{\r\n\t"a" : 1.0,\r\n\t"k" : "v"\r\n}'),
        ('{"k":1,"k":2}', '{"k":1,"k":"v"}'),
        ("{\n}\n", '{\n  "k": "v"\n}\n'),
        ("", '{\n  "k": "v"\n}\n'),
    ],
)
def test_an_edit_follows_the_style_of_the_file(before, after):
    assert json_text.set_member(before, "k", "v") == after


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n// note\n"a": 1}', "f, line 2: not valid JSON"),
        ('{\n"a": NaN}', "f, line 2: not valid JSON"),
        ("\n[]", "f, line 2: expected a JSON object"),
        ('{"a":' * 5000, "nested more than 64 deep"),
    ],
)
def test_an_error_names_the_line(text, message):
    with pytest.raises(ParseError, match=message):
        json_text.parse(text, "f")
