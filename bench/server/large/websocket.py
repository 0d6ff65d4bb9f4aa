"""As much of a WebSocket client as belay's server needs, since the rig has no dependencies."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from ..client import Client

_WHOLE_TEXT_FRAME = 0x81
_MASKED = 0x80


@contextmanager
def connect(printed_url: str) -> Iterator[Client]:
    url = urlsplit(printed_url)
    with socket.create_connection((url.hostname, url.port)) as peer, peer.makefile("rb") as stream:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer.sendall(
            f"GET /rpc?{url.fragment} HTTP/1.1\r\nHost: {url.netloc}\r\nConnection: Upgrade\r\n"
            "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        while stream.readline().strip():
            pass

        def write(text: bytes) -> None:
            if len(text) < 126:
                length = struct.pack("!B", _MASKED | len(text))
            elif len(text) < 1 << 16:
                length = struct.pack("!BH", _MASKED | 126, len(text))
            else:
                length = struct.pack("!BQ", _MASKED | 127, len(text))
            # A mask of zeros leaves the text as it is.
            peer.sendall(bytes([_WHOLE_TEXT_FRAME]) + length + bytes(4) + text)

        def read() -> bytes:
            kind, length = stream.read(2)
            assert kind == _WHOLE_TEXT_FRAME
            if length >= 126:
                length = int.from_bytes(stream.read(2 if length == 126 else 8))
            return stream.read(length)

        yield Client(write, read)
