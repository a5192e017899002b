"""On damaged and arbitrary text each reader agrees with its reference, or refuses with a BerthError."""

import json
import signal
import sys

import pytest
import yaml
from ansible_collections.berth.containers.plugins.module_utils._cgroups.hierarchies import Hierarchy, parse_hierarchies
from ansible_collections.berth.containers.plugins.module_utils._formats import json_text, kubelet_yaml, toml, toml_edit
from ansible_collections.berth.containers.plugins.module_utils._formats.source_text import BOM
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from support import unit_samples
from support.fuzzing import ODD, damaged, tally

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

TOML = [
    'version = 2\n[r."x.y"]\n  t = "a\\u00e9" # why\n[r.o]\nS = false\n[[l]]\nn = [1, 2.5e3, 0x1f, {a = true}]\n',
    "r.o.B = '''\nx'''\r\nd = 1979-05-27T07:32:00Z\r\n[z]\r\ns = \"\"\"a\\\n b\"\"\"",
    "r = { o = { B = 1 }, t = 07:32:00 }\n",
]
JSON = ['{\n  "k": ["a", 1.5e3, null],\r\n  "o": {"k": "\\u00e9\\"]"}\n}\n', '{"a":[[],{}],"b":true}', "{ }"]
YAML = [
    "---\nkind: K # why\nk: 'old'\nauth:\n  x509:\n    k: \"a b\"\nlist:\n- a\n- b: 1\n  c: [1, {d: e}]\n",
    "a: &x one\r\n  two\r\nb: |\r\n  text\r\n  k: no\r\nk: >-\r\n  old\r\nc: *x\r\n",
    '"a b": !!str ~\nport: 10248\nempty:\ngates: {A: true, "B": false}\n...\n',
]
MOUNTS = [
    "25 24 0:22 / /sys/fs/cgroup ro - tmpfs tmpfs ro\n28 25 0:25 /a\\040b /sys/fs/cgroup/cpu rw - cgroup  rw,cpu\n",
    "30 24 0:26 / /sys/fs/cgroup rw,nosuid - cgroup2 cgroup2 rw\n",
]


def or_none(read, *arguments, refusal=BerthError, **options):
    try:
        return read(*arguments, **options)
    except refusal:
        return None


def without_bom(text):
    return text[1:] if text.startswith(BOM) else text


def test_toml():
    def toml_and_its_editor(text):
        ours = or_none(toml.parse, text, "f")
        theirs = or_none(tomllib.loads, without_bom(text), refusal=ValueError)
        if ours is None:
            return "refused" if theirs is None else "refused alone"
        assert repr(ours.data) == repr(theirs)
        edited = or_none(toml_edit.set_values, text, "f", {("r", "o", "S"): True})
        if edited is not None:
            theirs.setdefault("r", {}).setdefault("o", {})["S"] = True
            assert tomllib.loads(without_bom(edited)) == theirs
        return "agreed"

    tally(toml_and_its_editor, damaged(TOML, [*ODD, *"\"'[]{}#=.,_-+:01eroS", '"""', "inf", "[r]\n", "\\u"], 2000))


def test_json():
    def load(text):
        return json.loads(without_bom(text).strip(" \t\r\n") or "{}", parse_int=float)

    def json_and_its_editor(text):
        ours, theirs = or_none(json_text.parse, text, "f"), or_none(load, text, refusal=ValueError)
        if ours is None:
            assert not isinstance(theirs, dict) or "NaN" in text
            return "refused"
        assert ours == theirs
        assert load(json_text.set_member(text, "k", "v")) == {**theirs, "k": "v"}
        if isinstance(theirs.get("k"), list):
            expected = [*theirs["k"][:1], "v", *theirs["k"][2:]]
            assert load(json_text.set_list_item(text, "k", 1, "v")) == {**theirs, "k": expected}
        return "agreed"

    tally(json_and_its_editor, damaged(JSON, [*ODD, *'"[]{},:-.01ek', "NaN", '"k":', "null", "\\u"], 2000))


def test_kubelets_yaml():
    def load(text):
        """The first document, with every scalar as text, by libyaml. kubelet's reader is a port of that."""
        return next(yaml.load_all(text, yaml.CBaseLoader), None)

    def yaml_and_its_editor(text):
        ours = or_none(kubelet_yaml.parse, text, "f")
        try:
            theirs = load(text)
        except (yaml.YAMLError, UnicodeError) as error:
            if "duplicate anchor" in str(error):  # YAML allows that, and only PyYAML objects
                return "no reference"
            theirs = None
        if ours is None:
            return "refused" if not isinstance(theirs, dict) else "refused alone"
        edited = or_none(kubelet_yaml.set_value, text, "f", "k", "new")
        assert theirs is not None
        assert set(ours.entries) == {"" if key in ("~", "null") else key for key in theirs}
        for key, entry in ours.entries.items():
            if entry.value is not None and isinstance(theirs.get(key), str):
                assert entry.value == theirs[key] or (entry.value, theirs[key]) in (("", "~"), ("", "null"))
        assert edited is None or load(edited) == {**theirs, "k": "new"}
        return "agreed"

    tokens = [*ODD, *"\"'[]{}#:,-?|>&*!%k~", ": ", "- ", "\n  ", "---", "\nk: "]
    tally(yaml_and_its_editor, damaged(YAML, tokens, 1000))


def test_the_mount_table():
    def any_table(text):
        found = or_none(parse_hierarchies, text, ["", "cpu"])
        assert all(each.mount_point.replace(" ", "\\040") in text or "\\" in text for each in found or ())
        return "refused" if found is None else "agreed"

    tally(any_table, damaged(MOUNTS, [*ODD, " - ", "/", "\\040", "\\777", "cgroup2"], 500))


def test_any_name_survives_the_kernels_escapes():
    for name in damaged(["a b"], [*ODD[1:], " - ", "\\040", "#"], 300):
        field = "".join(f"\\{ord(char):03o}" if char in " \t\n\\#" else char for char in f"/x{name}")
        table = f"30 24 0:26 {field} {field} rw - cgroup2 {field} rw\n"
        assert parse_hierarchies(table, [""]) == [Hierarchy("", f"/x{name}", f"/x{name}")]


def test_units_are_read_or_refused(tmp_path):
    """Real systemd is their reference, in a guest."""

    def any_unit(case):
        return "refused" if or_none(unit_samples.read_arguments, tmp_path, *case) is None else "agreed"

    tally(any_unit, unit_samples.cases(100))


@pytest.fixture
def watchdog():
    """Turns a hang into a failure."""
    usual = signal.signal(signal.SIGALRM, lambda _signal, _frame: pytest.fail("it never ends"))
    signal.alarm(120)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, usual)


@pytest.mark.usefixtures("watchdog")
@pytest.mark.parametrize("run", ["\r\n", " \r\n", " ", "'", '"', "\\", "\\\n", "[", "#", "a.", "- ", "${", "a: "])
def test_a_long_run_of_one_token_is_got_through(tmp_path, run):
    """A pattern that can match such a run in two ways never ends."""
    for head in ("", "k: a", 'k: "', "k: |", "k = ", '{"k": ', "A="):
        text = f"{head}{run * 200}z: 1"
        assert or_none(toml.parse, text, "f") is None or "#" in text
        assert or_none(json_text.parse, text, "f") is None
        or_none(kubelet_yaml.parse, text, "f")
        or_none(
            unit_samples.read_arguments,
            tmp_path,
            f"[Service]\nEnvironmentFile=/run/fuzz/a.env\nExecStart=say $A {text}",
            text,
        )
