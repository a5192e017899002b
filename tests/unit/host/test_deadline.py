import os
import signal

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.deadline import within
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError


def test_a_large_result_comes_back_whole():
    result = {"names": ["caf\udce9"] * 50000}
    assert within(None, lambda: result) == result


def test_work_that_hangs_is_killed():
    with pytest.raises(BerthError, match=r"did not finish within 0\.05 s"):
        within(0.05, signal.pause)
    assert os.WTERMSIG(os.wait()[1]) == signal.SIGKILL


@pytest.mark.parametrize("work", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL)])
def test_work_that_dies_is_no_result(work):
    with pytest.raises(BerthError, match="has died"):
        within(None, work)
