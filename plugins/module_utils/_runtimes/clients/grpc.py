"""One unary gRPC call on a Unix socket: just enough HTTP/2, HPACK and protobuf."""

from __future__ import annotations

import socket
import time
from urllib.parse import unquote

from ..._host.errors import BerthError
from ..._host.paths import encode

DEADLINE_EXCEEDED, NOT_FOUND, UNIMPLEMENTED, UNAVAILABLE = 4, 5, 12, 14

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _WINDOW_UPDATE, _CONTINUATION = 0, 1, 3, 4, 6, 8, 9
_END_STREAM = _ACK = 1
_END_HEADERS, _PADDED, _PRIORITY = 4, 8, 32
_WINDOW = 64 * 1024 * 1024  # never renewed, so it is also the largest answer
_STATIC_ENTRIES, _TABLE_SIZE = 61, 4096  # of HPACK
# HPACK's Huffman code is canonical, so the symbols of each length define it. gRPC's headers are printable ASCII.
_SYMBOLS_BY_LENGTH = {
    5: "012aceiost", 6: " %-./3456789=A_bdfghlmnpru", 7: ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz", 8: "&*,;XZ",
    10: '!"()?', 11: "'+|", 12: "#>", 13: "\0$@[]~", 14: "^}", 15: "<`{", 19: "\\",
}  # fmt: skip


class RpcError(BerthError):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Message:
    """A protobuf message, read by field number. An absent field has its zero value."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._blobs: dict[int, list[bytes]] = {}
        try:
            self._read(data)
        except (IndexError, ValueError):
            raise RpcError("the runtime's answer is not a protobuf message", UNAVAILABLE) from None

    def _read(self, data: bytes) -> None:
        at = 0
        while at < len(data):
            tag, at = _read_varint(data, at)
            field, kind = divmod(tag, 8)
            if not 0 < field < 2**29 or kind not in (0, 1, 2, 5):
                raise ValueError
            if kind == 0:
                self._numbers[field], at = _read_varint(data, at)
                continue
            size, at = _read_varint(data, at) if kind == 2 else (8 if kind == 1 else 4, at)
            blob, at = _take(data, at, size), at + size
            if kind == 2:
                self._blobs.setdefault(field, []).append(blob)

    def number(self, field: int) -> int:
        value = self._numbers.get(field, 0)
        return value - 2**64 if value >= 2**63 else value

    def text(self, field: int) -> str:
        return self._blobs.get(field, [b""])[-1].decode("utf-8", "replace")

    def has(self, field: int) -> bool:
        return field in self._blobs or field in self._numbers

    def child(self, field: int) -> Message:
        return Message(b"".join(self._blobs.get(field, [])))  # protobuf merges the parts of a message

    def children(self, field: int) -> list[Message]:
        return [Message(blob) for blob in self._blobs.get(field, [])]

    def mapping(self, field: int) -> dict[str, str]:
        return {entry.text(1): entry.text(2) for entry in self.children(field)}


def request(*fields: str | int) -> bytes:
    """A message whose fields are numbered from 1."""
    data = b""
    for number, value in enumerate(fields, 1):
        if isinstance(value, str):
            data += _varint(number * 8 + 2) + _varint(len(value.encode())) + value.encode()
        else:
            data += _varint(number * 8) + _varint(value)
    return data


def call(path: str, method: str, body: bytes, *, timeout: float) -> Message:
    what = f"{method.rpartition('/')[2]} on {path}"
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(timeout)
            connection.connect(encode(path))
            connection.sendall(_request_frames(method, body))
            data, block = _answer(connection, time.monotonic() + timeout)
        headers = decode_headers(block)
        code = int(headers["grpc-status"])
        if code:
            raise RpcError(f"{what} failed: {unquote(headers.get('grpc-message', f'status {code}'))}", code)
        if data[:5] != _prefix(data[5:]):  # otherwise a truncated answer would look like an empty list
            raise ValueError
        return Message(data[5:])
    except PermissionError:
        raise PermissionError(13, "Permission denied", path) from None
    except socket.timeout:
        raise RpcError(f"{what} got no answer within {timeout:g} s", DEADLINE_EXCEEDED) from None
    except OSError as error:
        raise RpcError(f"{what} failed: {error.strerror or error}", UNAVAILABLE) from None
    except (LookupError, ValueError):
        raise RpcError(f"{what} failed: the answer is not gRPC", UNAVAILABLE) from None


def decode_headers(block: bytes) -> dict[str, str]:
    """The literal headers. On a new connection, gRPC's own headers are always literal."""
    headers = {}
    at, entries = 0, _STATIC_ENTRIES
    while block[at : at + 1] and block[at] & 0xE0 == 0x20:  # the table's size
        size, at = _read_prefixed(block, at, 0x1F)
        if size > _TABLE_SIZE:
            raise ValueError
    while at < len(block):
        first = block[at]
        index, at = _read_prefixed(block, at, 0x7F if first & 0x80 else 0x3F if first & 0x40 else 0x0F)
        if index > entries or first == 0x80 or first & 0xE0 == 0x20:
            raise ValueError
        if not first & 0x80:  # otherwise the whole header is an entry of the table
            name, at = (f"#{index}", at) if index else _read_string(block, at)
            headers[name], at = _read_string(block, at)
            entries += bool(first & 0x40)
    return headers


def _request_frames(method: str, body: bytes) -> bytes:
    headers = (
        ":method", "POST", ":scheme", "http", ":path", method, ":authority", "localhost",
        "content-type", "application/grpc", "te", "trailers",
    )  # fmt: skip
    block = b"".join(
        (b"" if position % 2 else b"\0") + bytes([len(word)]) + word.encode() for position, word in enumerate(headers)
    )
    window = _WINDOW.to_bytes(4, "big")
    return (
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        + _frame(_SETTINGS, 0, 0, b"\0\4" + window)
        + _frame(_WINDOW_UPDATE, 0, 0, window)
        + _frame(_HEADERS, _END_HEADERS, 1, block)
        + _frame(_DATA, _END_STREAM, 1, _prefix(body) + body)
    )


def _answer(connection: socket.socket, deadline: float) -> tuple[bytes, bytes]:
    def read(size: int) -> bytes:
        received = bytearray()
        while len(received) < size:
            left = deadline - time.monotonic()
            if left <= 0:  # a server that never stops sending would never trip the socket's own time-out
                raise socket.timeout
            connection.settimeout(left)
            chunk = connection.recv(size - len(received))
            if not chunk:
                raise ConnectionError("the connection was closed")
            received += chunk
        return bytes(received)

    data, block, ended = bytearray(), bytearray(), False
    while len(data) + len(block) <= _WINDOW:
        head = read(9)
        kind, flags, payload = head[3], head[4], read(int.from_bytes(head[:3], "big"))
        if kind in (_SETTINGS, _PING) and not flags & _ACK:
            connection.sendall(_frame(kind, _ACK, 0, payload if kind == _PING else b""))
        elif kind == _DATA:
            data += _content(kind, flags, payload)
        elif kind == _RESET:
            raise ConnectionError("the call was reset")
        elif kind in (_HEADERS, _CONTINUATION):
            block += _content(kind, flags, payload) if kind == _HEADERS else payload
            ended = ended or bool(flags & _END_STREAM)
            if ended and flags & _END_HEADERS:
                return bytes(data), bytes(block)
    raise ValueError


def _prefix(message: bytes) -> bytes:
    """The prefix of a message: a flag that it is not compressed, and its length."""
    return b"\0" + len(message).to_bytes(4, "big")


def _content(kind: int, flags: int, payload: bytes) -> bytes:
    """A frame of data or headers, without its padding and its priority."""
    start, padding = (1, payload[0]) if flags & _PADDED else (0, 0)
    start += 5 if kind == _HEADERS and flags & _PRIORITY else 0
    return _take(payload, start, len(payload) - start - padding)


def _take(data: bytes, at: int, size: int) -> bytes:
    if not 0 <= size <= len(data) - at:
        raise ValueError
    return data[at : at + size]


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 64, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value % 2**64, at
    raise ValueError


def _read_prefixed(block: bytes, at: int, mask: int) -> tuple[int, int]:
    if block[at] & mask < mask:
        return block[at] & mask, at + 1
    rest, at = _read_varint(block, at + 1)
    return mask + rest, at


def _read_string(block: bytes, at: int) -> tuple[str, int]:
    size, start = _read_prefixed(block, at, 0x7F)
    raw = _take(block, start, size)
    return _from_huffman(raw) if block[at] & 0x80 else raw.decode("latin-1"), start + size


def _from_huffman(raw: bytes) -> str:
    text, offset, length = "", 0, 0
    for bit in "".join(f"{byte:08b}" for byte in raw):
        offset, length = offset * 2 + int(bit), length + 1
        symbols = _SYMBOLS_BY_LENGTH.get(length, "")
        if offset < len(symbols):
            text, offset, length = text + symbols[offset], 0, 0
        elif length < max(_SYMBOLS_BY_LENGTH):
            offset -= len(symbols)
        else:
            raise ValueError
    padding = 2**length - 1
    if length > 7 or (length and raw[-1] & padding != padding):
        raise ValueError
    return text
