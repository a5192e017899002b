import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.destination import Destination, same_server
from ansible_collections.berth.containers.plugins.plugin_utils._inventory.vaulted import concealed


@pytest.mark.parametrize(
    ("own", "host", "same"),
    [
        (("LXC1", "22"), ("lxc1", "22"), True),
        (("192.0.2.1", "2222"), ("192.0.2.1", "22"), False),
        (("192.0.2.7", "22"), ("192.0.2.1", "22"), False),
        (("192.0.513", "22"), ("192.0.2.1", "22"), True),
        (("127.0.0.1", "22"), ("192.0.2.1", "22"), True),
        (("192.0.2.7", "22", "nc lxc1 22"), ("192.0.2.1", "22", "nc lxc1 22"), True),
        (("192.0.2.7", "22", "ssh -W %h:%p jump"), ("192.0.2.1", "22", "ssh -W %h:%p jump"), False),
        (("192.0.2.7", "2222", "", "", {"a"}), ("192.0.2.1", "22", "", "", {"a", "b"}), True),
        (("192.0.2.7", "22", "", "", {"a"}), ("192.0.2.1", "22", "", "", {"b"}), False),
        (("192.0.2.7", "22", "", "/socket"), ("192.0.2.1", "22", "", "/socket"), True),
    ],
)
def test_whether_a_connection_ends_on_the_host(own, host, same):
    assert same_server(Destination(*own), Destination(*host)) == same


@pytest.mark.parametrize(
    ("real", "decoyed", "shown"),
    [
        ("same", "same", "same"),
        ("secret", "decoy", "SECRET"),
        ([1, {"a": "secret"}], [1, {"a": "decoy"}], [1, {"a": "SECRET"}]),
        (["sec", "ret"], ["decoy"], ["SEC", "RET"]),
        (True, False, True),
    ],
)
def test_what_differs_with_a_decoy_is_encrypted(real, decoyed, shown):
    assert concealed({"v": real}, {"v": decoyed}, str.upper) == {"v": shown}


@pytest.mark.parametrize(("real", "decoyed"), [(1234, 0), ({"secret": 1}, {"decoy": 1})])
def test_what_cannot_be_encrypted_is_refused(real, decoyed):
    with pytest.raises(BerthError, match=r"^v has a .*host_vars"):
        concealed({"v": real}, {"v": decoyed}, str.upper)
