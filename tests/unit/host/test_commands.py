import os
import signal

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.commands import CommandTimeout, output_of, run
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError


def test_arguments_stay_text():
    assert output_of(["printf", "%s|", "$HOME", "~", "a b;`c`"]) == "$HOME|~|a b;`c`|"


def test_input_larger_than_a_pipe_comes_back_whole():
    data = b"0123456789" * 100_000
    assert run(["cat"], stdin=data).stdout == data.decode()


def test_input_that_is_never_read_is_no_error():
    assert run(["sh", "-c", "exit 3"], stdin=b"x" * 1_000_000).rc == 3


def test_only_the_end_of_long_output_is_kept():
    assert run(["printf", "abcdefghij"], limit=4).stdout == "[6 earlier bytes left out]\nghij"


def test_time_out_keeps_what_was_printed():
    with pytest.raises(CommandTimeout, match="sh did not finish within 1 s") as caught:
        run(["sh", "-c", "echo early; sleep 600"], timeout=1)
    assert caught.value.partial.stdout == "early\n"


def test_a_daemon_that_keeps_the_pipes_open_is_left_running():
    daemon = int(run(["sh", "-c", "sleep 600 & echo $!"]).stdout)
    assert os.path.exists(f"/proc/{daemon}/cwd")
    os.kill(daemon, signal.SIGKILL)


def test_errors_name_the_program():
    with pytest.raises(BerthError, match="no-such-program is not installed"):
        run(["no-such-program"])
    with pytest.raises(BerthError, match="failed: why"):
        output_of(["sh", "-c", "echo why >&2; exit 1"])


def test_a_watch_that_raises_kills_the_program_and_its_children(tmp_path):
    def watch():
        if (tmp_path / "started").exists():
            raise BerthError("enough")
        return 0.01

    os.mkfifo(tmp_path / "alive")
    with open(os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb") as alive:
        with pytest.raises(BerthError, match="enough"):
            run(["sh", "-c", f"cd {tmp_path}; exec > alive; sleep 600 & touch started; wait"], watch=watch)
        os.set_blocking(alive.fileno(), True)
        assert alive.read() == b""  # every writer has ended
