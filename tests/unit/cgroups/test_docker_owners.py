import pytest
from ansible_collections.berth.containers.plugins.module_utils._leaks.docker import judge


@pytest.mark.parametrize(
    ("state", "other_daemon", "stays"),
    [
        *((state, False, True) for state in ("created", "running", "paused", "restarting", "removing")),
        ("exited", False, False),
        ("dead", True, False),
        (None, False, False),
        (None, True, True),
    ],
)
def test_verdicts(state, other_daemon, stays):
    details = state and {"Name": "/web", "State": {"Status": state}}
    assert bool(judge(details, other_daemon=other_daemon)) == stays
