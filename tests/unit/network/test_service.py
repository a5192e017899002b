"""When the installed network service is too old, and what it publishes if it cannot read a record."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Instance, Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.network_service import members
from ansible_collections.berth.containers.plugins.module_utils._network import unit


@pytest.mark.parametrize(
    ("on_disk", "running", "marker", "older"),
    [
        pytest.param(None, False, None, False, id="not installed"),
        pytest.param(1, False, None, True, id="older and stopped"),
        pytest.param(2, False, None, False, id="current and stopped"),
        pytest.param(2, True, 2, False, id="current and running"),
        pytest.param(2, True, 1, True, id="not yet restarted"),
        pytest.param(2, True, None, True, id="0.2.0 still runs, and wrote no marker"),
        pytest.param(3, True, 3, False, id="newer"),
    ],
)
def test_whether_the_service_is_older_than_format_2(monkeypatch, on_disk, running, marker, older):
    files = {unit.UNIT_FILE: on_disk and f"{unit.HEADER}{on_disk}.\n", unit.RUNNING_FORMAT: marker and str(marker)}
    monkeypatch.setattr(unit, "read_text", files.get)
    monkeypatch.setattr(unit, "is_running", lambda: running)
    assert unit.is_older_than(2) == older


@pytest.mark.parametrize(
    ("text", "identity", "ports", "warning"),
    [
        ('{"format": 1}', "first", [], ""),
        ('{"format": 99}', "first", ["8080:80"], "keeps its published ports"),
        ("damaged", "first", ["8080:80"], "keeps its published ports"),
        ('{"format": 1, "ports": ["http"]}', "first", ["8080:80"], "keeps its published ports"),
        ("damaged", "second", [], "has no published ports"),
    ],
)
def test_ports_after_the_record_has_changed(tmp_path, monkeypatch, text, identity, ports, warning):
    monkeypatch.setattr(members, "_LAST_READ", str(tmp_path / "ports.json"))
    (tmp_path / "web").mkdir()

    def read(record, start):
        (tmp_path / "web/berth.json").write_text(record)
        instance, warnings = Instance(Location("web", str(tmp_path)), 0, 0, start), []
        monkeypatch.setattr(members, "root_instances", lambda: [instance])
        (member,) = members.read_members(warnings.append)
        return list(map(str, member.ports)), [warning in each for each in warnings]

    assert read('{"format": 1, "ports": ["8080:80"]}', "first") == (["8080:80"], [])
    assert read(text, identity) == read(text, identity) == (ports, [True] if warning else [])
