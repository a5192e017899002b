import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._host.quantities import parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [(4096, 4096), ("512M", 2**29), ("1.5G", 3 * 2**29), ("1GiB", 2**30), ("2gb", 2**31), ("256Mi", 2**28)],
)
def test_sizes(text, size):
    assert parse_size(text, option="memory") == size


@pytest.mark.parametrize(
    ("text", "seconds"), [(0, 0), (1.5, 1.5), ("90s", 90), ("15m", 900), ("12h", 43200), ("7d", 604800)]
)
def test_durations(text, seconds):
    assert parse_duration(text, option="timeout") == seconds


@pytest.mark.parametrize("parse", [parse_size, parse_duration])
@pytest.mark.parametrize("text", ["", "-1", "1,5", "1x", True, None, "1e3"])
def test_anything_else_is_refused_with_the_option(parse, text):
    with pytest.raises(BerthError, match=r"^the_option: "):
        parse(text, option="the_option")
