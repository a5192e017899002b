import socket

import pytest
from ansible_collections.berth.containers.plugins.module_utils._runtimes import grpc


def test_huffman_coded_headers_are_read():
    # RFC 7541, C.4.3: four table entries, then one header with a coded name and value.
    block = bytes.fromhex("828785bf408825a849e95ba97d7f8925a849e95bb8e8b4bf")
    assert grpc.decode_headers(block) == {"custom-key": "custom-value"}


def test_a_request_reads_back():
    message = grpc.Message(grpc.request("é" * 200, True, 300))
    assert (message.text(1), message.number(2), message.number(3)) == ("é" * 200, 1, 300)
    assert (message.text(4), message.number(4), message.has(4)) == ("", 0, False)


def test_negative_numbers_and_fixed_width_fields():
    assert grpc.Message(b"\x09" + b"\0" * 8 + b"\x10" + b"\xff" * 9 + b"\x01").number(2) == -1


def test_a_silent_server_times_out(tmp_path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(tmp_path / "s"))
        server.listen()
        with pytest.raises(grpc.RpcError, match=r"Status on .* got no answer within 0.05 s"):
            grpc.call(str(tmp_path / "s"), "/a/Status", b"", timeout=0.05)


def test_a_missing_socket_is_named(tmp_path):
    with pytest.raises(grpc.RpcError, match="gone failed: No such file") as caught:
        grpc.call(str(tmp_path / "gone"), "/a/Status", b"", timeout=1)
    assert caught.value.code == grpc.UNAVAILABLE
