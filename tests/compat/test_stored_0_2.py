"""What release 0.2.0 stored opens whole. tests/guest/compat restores its tarballs and finishes its interrupted runs."""

import json
import os

import pytest
from ansible_collections.berth.containers.plugins.module_utils._formats.lxc_config import LxcConfig
from ansible_collections.berth.containers.plugins.module_utils._lxc import boot_order, units
from ansible_collections.berth.containers.plugins.module_utils._lxc.hold import Hold, held, hold_of, released
from ansible_collections.berth.containers.plugins.module_utils._lxc.location import Location
from ansible_collections.berth.containers.plugins.module_utils._lxc.move_journal import read_journal, write_journal
from ansible_collections.berth.containers.plugins.module_utils._lxc.network_service import install
from ansible_collections.berth.containers.plugins.module_utils._lxc.record import read_record, write_record
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.last_backup import read_last_backup
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.snapshots import read_snapshots
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.store import DirectoryStore
from ansible_collections.berth.containers.plugins.module_utils._lxc.storage.tarballs import read_tarball
from ansible_collections.berth.containers.plugins.module_utils._lxc_host import lxc_net
from ansible_collections.berth.containers.plugins.module_utils._network import names, settings
from ansible_collections.berth.containers.plugins.module_utils._network.ports import parse_port
from support.released import FIXTURES, lost_values

STORED = FIXTURES / "0.2.0"
HOLDS = {
    "holds/creating": Hold("filling"),
    "holds/removing": Hold("removing"),
    "holds/restoring": Hold("restoring", "before-restore-20261230T045739Z"),
    "move/2-stopped/source/app": Hold("moving", "other"),
    "move/3-started/source/app": Hold("moving", "other"),
    "move/4-finished/source/app": Hold("moved", "other"),
}


def frozen(name):
    return (STORED / name).read_text(encoding="utf-8")


def directories_with(file):
    found = sorted(str(path.parent.relative_to(STORED)) for path in STORED.rglob(file))
    assert found
    return found


def location(directory):
    return Location(directory.name, str(directory.parent))


def config_of(directory):
    return LxcConfig.parse(frozen(f"{directory}/config"))


@pytest.mark.parametrize("directory", directories_with("berth.json"))
def test_every_key_of_a_record_is_understood_and_written_back(directory, tmp_path):
    record = read_record(location(STORED / directory))
    assert (record.unknown, record.policy.unknown) == ({}, {})
    write_record(location(tmp_path), record)
    rewritten = json.loads((tmp_path / "berth.json").read_text())
    assert lost_values(json.loads(frozen(f"{directory}/berth.json")), rewritten) == []


def test_the_ports_of_a_record():
    ports = map(parse_port, read_record(location(STORED / "containers/web")).ports)
    assert [(port.address, port.outer, port.inner, port.protocol) for port in ports] == [
        ("", range(8080, 8081), range(80, 81), "tcp"),
        ("127.0.0.1", range(8081, 8082), range(80, 81), "tcp"),
        ("", range(5353, 5354), range(53, 54), "udp"),
        ("", range(9000, 9003), range(9000, 9003), "tcp"),
    ]


def test_snapshots_have_their_manifest_config_record_and_files():
    db = location(STORED / "containers/db")
    named, automatic = read_snapshots(db)
    assert (named.name, automatic.name) == ("v1", "auto-20261230T045716Z")
    for snapshot, note in ((named, "first\n"), (automatic, "second\n")):
        manifest, (config, record) = snapshot.manifest, snapshot.settings()
        assert (manifest.automatic, manifest.state, manifest.method) == (snapshot is automatic, "stopped", "copy")
        assert (manifest.files, manifest.unknown) == (("extra.conf",), {})
        assert (config.text, record) == (frozen("containers/db/config"), read_record(db))
        assert frozen(f"{snapshot.layer.path}/srv/note") == note


def test_backups_are_found_by_name_newest_first():
    found = [each.path for each in DirectoryStore(str(STORED / "backups")).list("db")]
    assert found == [f"{STORED}/backups/db-20261230T{end}" for end in ("045719Z.tar.zst", "045717Z.tar.gz")]


def test_a_backup_has_its_manifest_config_and_record():
    backup = read_tarball(str(STORED / "backups/db-20261230T045717Z.tar.gz"))
    manifest = backup.manifest
    assert (manifest.origin, manifest.autostart, manifest.unknown) == ("guest:/var/lib/lxc/db", True, {})
    assert (manifest.files, manifest.mounts, manifest.mounts_left_out) == (("extra.conf",), ("/srv/db",), ())
    assert (backup.config, backup.record) == (frozen("containers/db/config"), frozen("containers/db/berth.json"))


def test_an_archive_has_its_config():
    archive = read_tarball(str(STORED / "archives/db.tar.tgz"))
    assert (archive.manifest, archive.config) == (None, frozen("containers/db/config"))


@pytest.mark.parametrize("directory", directories_with("berth-backup.json"))
def test_the_outcome_of_the_last_backup(directory):
    described = read_last_backup(location(STORED / directory)).describe()
    assert {"format": 1, **described} == json.loads(frozen(f"{directory}/berth-backup.json"))


@pytest.mark.parametrize("directory", directories_with("berth-move.json"))
def test_the_journal_of_a_move(directory, tmp_path):
    journal = read_journal(location(STORED / directory))
    assert journal.token == "2985576550eaf6e3132fcf2f542d5368"
    assert (journal.source, journal.to, journal.unknown) == ("guest:/srv/old/app", "other", {})
    assert (journal.state, journal.autostart) == ("running", True)
    assert journal.finished == (directory == "move/4-finished/source/app")
    write_journal(location(tmp_path), journal)
    assert read_journal(location(tmp_path)) == journal


@pytest.mark.parametrize("directory", directories_with("config"))
def test_a_hold_is_recognized_and_releasing_it_removes_only_its_line(directory):
    config = config_of(directory)
    assert hold_of(config) == HOLDS.get(directory)
    others = [line for line in frozen(f"{directory}/config").splitlines() if "held by berth.containers" not in line]
    assert released(config).text.splitlines() == others


@pytest.mark.parametrize("hold", [*HOLDS.values(), Hold("moved", "a b] [format 2: c; \u00e4")], ids=str)
def test_a_hold_is_read_from_its_mark_and_not_from_its_sentence(hold):
    text = held(LxcConfig.parse(""), *hold).text
    assert hold_of(LxcConfig.parse(text.replace(str(hold), "other words"))) == hold


def test_a_hold_of_a_later_release_still_holds():
    text = held(LxcConfig.parse(""), "moved", "b").text.replace("format 2", "format 3")
    assert hold_of(LxcConfig.parse(text)).code == ""


def test_the_hold_of_a_restore_names_a_snapshot_of_the_old_state():
    snapshots = {each.name: each.manifest.state for each in read_snapshots(location(STORED / "holds/restoring"))}
    assert snapshots[HOLDS["holds/restoring"].subject] == "running"


def test_a_containers_unit_is_written_the_same():
    policy = read_record(location(STORED / "containers/web")).policy
    text = units.unit_text(Location("web", "/var/lib/lxc"), policy, user=False, unified=True)
    assert text == frozen("host/berth-lxc-web-a34c786e.service")


def test_the_start_order_script_and_its_drop_in_are_written_the_same(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    written = {os.path.basename(path): text for path, text in boot_order.boot_files().items()}
    assert written == {name: frozen(f"host/{name}") for name in ("berth-start-order", "berth-start-order.conf")}


def test_the_network_settings():
    parsed = settings.parse_settings(frozen("host/berth-network.json"))
    assert (parsed.unknown, parsed.text) == ({}, frozen("host/berth-network.json"))
    bridges = settings.bridges_of(parsed, settings.lxc_net_variables(str(STORED / "host/lxc-net")))
    assert [(each.name, str(each.address), each.domain, each.nat) for each in bridges] == [
        ("lxcbr0", "10.0.3.1/24", "lxc", True),
        ("backend", "10.0.4.1/24", "lxc", False),
        ("dmz", "10.0.5.1/24", "dmz", True),
    ]
    assert lxc_net.has_block(frozen("host/lxc-net"), "lxc-net")


def test_its_lines_in_the_hosts_file_are_recognized():
    assert names.with_names(frozen("host/hosts"), [], []) == "127.0.0.1 localhost guest\n::1 localhost\n"


def test_the_network_services_unit_is_accepted_and_its_program_replaced():
    unit = frozen("host/berth-network.service")
    wanted, installed = (install.Installed(program, unit, in_service=True) for program in ("new", "old"))
    steps = [step.summary for step in install.plan_install(wanted, installed)]
    assert steps == ["write /usr/local/lib/berth/network.pyz", "start berth-network.service"]
