import errno

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import (
    VARIABLES,
    BerthError,
    afterwards,
    describe,
    error_context,
    on_error,
)

FULL = OSError(errno.ENOSPC, "No space left on device", "/a")
both = pytest.mark.parametrize("undoing", [on_error, afterwards])


class Refused(BerthError):
    pass


def fail(error):
    raise error


@pytest.mark.parametrize(("undoing", "expected"), [(on_error, []), (afterwards, ["undone"])])
def test_after_success(undoing, expected):
    calls = []
    with undoing(lambda: calls.append("undone")):
        pass
    assert calls == expected


@both
@pytest.mark.parametrize("error", [Refused("no"), FULL, KeyboardInterrupt()], ids=repr)
def test_an_error_is_undone_once_and_passes_as_it_is(undoing, error):
    calls = []
    with pytest.raises(type(error)) as raised, undoing(lambda: calls.append("undone")):
        raise error
    assert (raised.value, calls) == (error, ["undone"])


@both
def test_a_second_failure_keeps_the_cause_with_its_kind_and_details(undoing):
    with pytest.raises(Refused) as raised, undoing(lambda: fail(FULL), "Thawing it"):
        raise Refused("tar failed", rc=3)
    assert str(raised.value) == "tar failed. Thawing it failed too: /a: No space left on device"
    assert raised.value.details == {"rc": 3}


@both
def test_a_second_failure_keeps_a_cause_from_the_system(undoing):
    with pytest.raises(BerthError) as raised, undoing(lambda: fail(Refused("busy"))):
        raise FULL
    assert str(raised.value) == "/a: No space left on device. Cleaning up failed too: busy"


def test_a_failure_after_success_is_an_error_of_its_own():
    with pytest.raises(Refused, match=r"^busy$"), afterwards(lambda: fail(Refused("busy"))):
        pass


@pytest.mark.parametrize(
    ("message", "option", "shown"),
    [
        ("work_dir /srv/work_dir is a file", "work_dir", "berth_backup_work_dir /srv/work_dir is a file"),
        ("work_dir.a: is a file", "work_dir.a", "berth_backup_work_dir.a: is a file"),
        ("dest: is a file", "dest", "dest: is a file"),
        ("work_dir: No such file", "", "work_dir: No such file"),
        ("grep: work_dir: No such file", "work_dir", "grep: work_dir: No such file"),
    ],
)
def test_only_the_option_that_an_error_begins_with_is_shown_as_its_variable(monkeypatch, message, option, shown):
    monkeypatch.setitem(VARIABLES, "work_dir", "berth_backup_work_dir")
    with pytest.raises(BerthError) as caught, error_context("container 'work_dir'"):
        fail(BerthError(message, option=option))
    assert describe(caught.value) == f"container 'work_dir': {shown}"
