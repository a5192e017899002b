"""The exact text with which the playbooks backup and move end."""

import pytest
from ansible_collections.berth.containers.plugins.plugin_utils._summaries.backup import summarise as backup_summary
from ansible_collections.berth.containers.plugins.plugin_utils._summaries.move import summarise_one as move_summary
from support.copies import NIGHT, made

AGAIN = "next       fix the error above, then run the playbook again"
PLACE = "dest is in /lxc/db, which is part of the container"
BACKUPS = {
    "a night": (
        {**NIGHT, "warnings": ["no container in /lxc matches 'x*'"]},
        False,
        [
            "backed_up: 2 created, 1 skipped, 0 failed",
            "NAME  FILE                          SIZE         FROZEN  VERIFIED  PRUNED",
            "db    db-20260301T020000Z.tar.zst   1,200.0 MiB  0.4 s   boot      1",
            "web   web-20260301T020000Z.tar.zst  180.0 MiB    0.4 s   boot      0",
            "directory  /srv/backups",
            "skipped    old: the container is incomplete, or has no config",
            "left out   db: /media: it has backup: false",
            "warnings   1, see above",
        ],
    ),
    "check mode": (
        {"changed": True, "backups": [made("db", size=0, paused=0, verified="")]},
        True,
        [
            "would_back_up: 1 to create, 0 skipped, 0 failed",
            "NAME  FILE                         TO PRUNE",
            "db    db-20260301T020000Z.tar.zst  0",
            "directory  /srv/backups",
            "next       run the playbook without --check",
        ],
    ),
    "none is due": (
        {"backups": [made("db", changed=False, skipped_because="its backup is younger than min_interval")]},
        False,
        ["ok: 0 created, 1 skipped, 0 failed", "skipped    db: its backup is younger than min_interval"],
    ),
    "no container": ({"backups": []}, False, ["ok: no container to back up"]),
    "a container's error is not printed again": (
        {
            "failed": True,
            "msg": f"container 'db': {PLACE}",
            "backups": [made("db", changed=False, failed=True, msg=PLACE)],
        },
        False,
        ["failed: 0 created, 0 skipped, 1 failed", "failed     db: see the error above", AGAIN],
    ),
}


@pytest.mark.parametrize(("result", "check_mode", "lines"), BACKUPS.values(), ids=BACKUPS)
def test_backup(result, check_mode, lines):
    found = backup_summary(result, check_mode=check_mode)
    assert (found["lines"], found["published"]["status"]) == (lines, lines[0].partition(":")[0])


def test_the_error_of_a_refused_backup_is_published_and_not_printed_again():
    found = backup_summary({"failed": True, "msg": "no"}, check_mode=False)
    assert (found["lines"], found["published"]["msg"]) == (["failed: see the error above", AGAIN], "no")


SKIPPED = {"skipped": True, "changed": False}
READY = {"offer": {"began": 100, "left_behind": ["its snapshot v1"]}, "prepare": {"changed": True}}
STOPPED = {**READY, "stop": {"began": 150, "warnings": ["it was killed"]}}
STARTED = {**STOPPED, "start": {"ended": 153.5}}
UNPROVED = {**READY, "stop": {"began": 150}, "start": {"failed": True, "msg": "verify_command failed"}}
FAILED, DOWN, DONE = "failed: see the error above", {"failed": True, "msg": "no connection"}, {"changed": True}
MOVES = {
    "moved": (
        {**STARTED, "finish": DONE},
        [
            "moved: db is now on two",
            "stopped    for 3.5 s of 53.5 s",
            "source     stopped, and blocked from starting; berth_move_remove_source=true removes it",
            "not moved  its snapshot v1",
            "inventory  db.one becomes db.two; rename its host_vars too",
            "warnings   1, see above",
            "next       move the entry of db in lxc_container_list to two",
        ],
    ),
    "the source is removed later": (
        {"offer": {"began": 1}, "start": SKIPPED, "finish": {**DONE, "removed": True}},
        [
            "moved: db is now on two",
            "source     removed",
            "inventory  db.one becomes db.two; rename its host_vars too",
            "next       move the entry of db in lxc_container_list to two",
        ],
    ),
    "again": ({**READY, "prepare": {"changed": False}}, ["ok: db is already on two"]),
    "check mode": (
        READY,
        [
            "would_move: db can move to two",
            "not moved  its snapshot v1",
            "inventory  db.one becomes db.two; rename its host_vars too",
            "next       run the playbook without --check",
        ],
    ),
    "refused": (
        {"offer": {"failed": True, "msg": "stop_timeout must be a duration"}, "prepare": SKIPPED},
        [
            FAILED,
            "now        no container was stopped or copied",
            AGAIN,
        ],
    ),
    "taken back": (
        {**UNPROVED, "abort": DONE, "resume": DONE},
        [FAILED, "now        db is on the source, as before", AGAIN],
    ),
    "the target is lost during the copy": (
        {**READY, "first_pass": DOWN, "abort": DOWN, "resume": {"changed": False}},
        [
            FAILED,
            "now        db is on the source, as before",
            "now        an incomplete copy is left on two",
            AGAIN,
        ],
    ),
    "the target is lost after the start": (
        {**UNPROVED, "abort": DOWN, "resume": SKIPPED},
        [FAILED, "now        db may be running on two, so it stays stopped on the source", AGAIN],
    ),
    "the source does not start": (
        {**UNPROVED, "abort": DONE, "resume": {"failed": True, "msg": "no init"}},
        [FAILED, "now        db could not be started again on the source; see the error above", AGAIN],
    ),
    "the source is lost at the end": (
        {**UNPROVED, "start": DONE, "finish": DOWN},
        [FAILED, "now        db is on two, and blocked from starting on the source", AGAIN],
    ),
}


@pytest.mark.parametrize(("steps", "lines"), MOVES.values(), ids=MOVES)
def test_move(steps, lines):
    status = lines[0].partition(":")[0]
    found = move_summary(steps, "db", "one", "two", status == "would_move")
    assert (found["lines"], found["published"]["status"]) == (lines, status)
