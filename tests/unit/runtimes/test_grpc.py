import io
import socket
from unittest.mock import MagicMock

import pytest
from ansible_collections.berth.containers.plugins.module_utils._runtimes.clients import grpc
from support.fuzzing import damaged, tally


def test_huffman_coded_headers_are_read():
    # RFC 7541, C.4.3: three table entries, then one header with a coded name and value.
    block = bytes.fromhex("828785408825a849e95ba97d7f8925a849e95bb8e8b4bf")
    assert grpc.decode_headers(block) == {"custom-key": "custom-value"}


@pytest.mark.parametrize("block", [b"\x80", b"\xbe", b"\x7e\x01a", b"\x3f\xe2\x1f"])
def test_an_entry_or_a_size_that_the_table_cannot_have_is_refused(monkeypatch, block):
    with pytest.raises(grpc.RpcError, match="answer is not"):
        call_on(monkeypatch, io.BytesIO(frame(1, 4, block) + answer()))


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


BYTES = [bytes([value]) for value in range(256)] + [b"\xff" * 9, b"\0\0\0"]
MESSAGE = grpc.request("id", 7) + b"\x1a\x06" + grpc.request("k", "v") + b"\x21" + b"\1" * 8
OK = b"\x00\x0bgrpc-status\x010"


def frame(kind, flags, payload):
    return len(payload).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, 1]) + payload


def answer(message=MESSAGE):
    data = b"\0" + len(message).to_bytes(4, "big") + message
    return frame(4, 0, b"") + frame(1, 4, b"\x88") + frame(0, 0, data) + frame(1, 5, OK)


def call_on(monkeypatch, stream, timeout=60):
    """A call whose server sends these bytes."""
    connection = MagicMock(recv=stream.read)
    connection.__enter__.return_value = connection
    monkeypatch.setattr(grpc.socket, "socket", lambda _family: connection)
    return grpc.call("s", "/a/B", b"", timeout=timeout)


def test_padding_and_continued_headers_are_read(monkeypatch):
    data = frame(0, 8, b"\2\0\0\0\0\4" + grpc.request("id") + b"\0\0")
    trailers = frame(1, 1 + 8 + 32, b"\1" + b"\xff" * 5 + OK[:4] + b"\0") + frame(9, 4, OK[4:])
    assert call_on(monkeypatch, io.BytesIO(data + trailers)).text(1) == "id"


@pytest.mark.parametrize(
    "stream",
    [
        frame(1, 5, OK),
        frame(0, 0, b"\0\0\0\0\x09" + grpc.request("id")) + frame(1, 5, OK),
        frame(0, 0, b"\1\0\0\0\0") + frame(1, 5, OK),
        answer(MESSAGE[:3]),
    ],
    ids=["no message", "short message", "compressed", "short field"],
)
def test_half_an_answer_is_not_an_empty_one(monkeypatch, stream):
    with pytest.raises(grpc.RpcError, match="answer is not"):
        call_on(monkeypatch, io.BytesIO(stream))


def test_a_server_that_never_stops_talking_times_out(monkeypatch):
    with open("/dev/zero", "rb") as empty_frames, pytest.raises(grpc.RpcError, match="no answer within"):
        call_on(monkeypatch, empty_frames, timeout=0.05)


def test_fuzz_a_damaged_answer_is_read_or_refused(monkeypatch):
    stream = io.BytesIO(answer())
    call_on(monkeypatch, stream)

    def any_answer(data):
        stream.__init__(data)
        try:
            message = grpc.call("s", "/a/B", b"", timeout=60)
            read = message.text(1), message.number(2), message.mapping(3)
        except grpc.RpcError:
            return "refused"
        assert answer(MESSAGE) not in data[: len(answer())] or read == ("id", 7, {"k": "v"})
        assert "\ufffd" in read[0] or read[0].encode() in data
        return "agreed"

    coded = frame(1, 4, bytes.fromhex("828785408825a849e95ba97d7f8925a849e95bb8e8b4bf"))
    tally(
        any_answer, [*damaged([answer(), coded + answer()], BYTES, 500), *map(answer, damaged([MESSAGE], BYTES, 500))]
    )
