"""An HTTP proxy on loopback that makes a seeded share of S3 requests fail."""

import enum
import http.client
import random
import socket
import struct
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

from harness.lake import S3Access
from harness.system import LOOPBACK


class Fault(enum.Enum):
    INTERNAL_ERROR = enum.auto()  # 500; the store never sees the request.
    SLOW_DOWN = enum.auto()  # 503; likewise.
    RESET = enum.auto()  # The connection is reset; likewise.
    LOST_REPLY = enum.auto()  # The store carries out the request; then the connection is reset.
    CUT_REPLY = enum.auto()  # Likewise, after half of the reply's body.


_ERROR_REPLIES = {Fault.INTERNAL_ERROR: (500, "InternalError"), Fault.SLOW_DOWN: (503, "SlowDown")}


class FaultProxy(ThreadingHTTPServer):
    """Use it in a `with`, and give Tarn its `access`. `rate` and `faults` may be changed."""

    request_queue_size = 128

    def __init__(self, store: S3Access, seed: int = 1) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.access = replace(store, endpoint=f"http://{LOOPBACK}:{self.server_port}")
        self.upstream = urlsplit(store.endpoint).netloc
        self.rate = 0.0
        self.faults: Sequence[Fault] = list(Fault)
        self.injected: Counter[Fault] = Counter()
        self.requests: list[tuple[str, str]] = []  # Method and path.
        self.before: Callable[[str, str], object] | None = None  # Told of each, as it arrives.
        self.choose: Callable[[str, str], Fault | None] | None = None  # In place of chance.
        # May give a status and a body that take the place of the store's reply.
        self.replace: Callable[[str], tuple[int, bytes] | None] | None = None
        self._random = random.Random(seed)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def draw_fault(self, method: str, path: str) -> Fault | None:
        if self.before:
            self.before(method, path)
        with self._lock:
            self.requests.append((method, path))
            fault = self.choose(method, path) if self.choose else None
            if not self.choose and self._random.random() < self.rate:
                fault = self._random.choice(self.faults)
            if fault:
                self.injected[fault] += 1
            return fault

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients are killed in mid-request on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FaultProxy

    def _serve(self) -> None:
        body = self._read_body()
        fault = self.server.draw_fault(self.command, self.path)
        if fault in _ERROR_REPLIES:
            self._refuse(*_ERROR_REPLIES[fault])
            return
        if fault is not Fault.RESET:
            status, headers, reply = self._forward(body)
            if self.server.replace and (other := self.server.replace(self.path)):
                status, reply = other
                headers = [("Content-Length", str(len(reply)))]
            if fault is not Fault.LOST_REPLY:
                self._reply(status, headers, reply[: len(reply) // 2] if fault else reply)
        if fault:
            self._reset()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _serve  # noqa: N815

    def _read_body(self) -> bytes:
        """The bytes as sent, with their chunk framing if they have any."""
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = bytearray(line := self.rfile.readline())
        while size := int(line.split(b";")[0], 16):
            body += self.rfile.read(size + 2)
            body += (line := self.rfile.readline())
        while line.strip():  # Trailers, up to an empty line.
            body += (line := self.rfile.readline())
        return bytes(body)

    def _forward(self, body: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
        with closing(http.client.HTTPConnection(self.server.upstream, timeout=60)) as store:
            # The signature covers the Host header, so it passes unchanged.
            store.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
            for name, value in self.headers.items():
                store.putheader(name, value)
            store.endheaders(body)
            response = store.getresponse()
            reply = response.read()
        headers = [h for h in response.getheaders() if h[0].lower() != "transfer-encoding"]
        if response.getheader("Content-Length") is None:
            headers.append(("Content-Length", str(len(reply))))
        return response.status, headers, reply

    def _refuse(self, status: int, code: str) -> None:
        body = f"<Error><Code>{code}</Code><Message>Injected fault</Message></Error>".encode()
        self._reply(status, [("Content-Length", str(len(body)))], body)

    def _reply(self, status: int, headers: list[tuple[str, str]], body: bytes) -> None:
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _reset(self) -> None:
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
        self.close_connection = True

    def log_message(self, *_: Any, **__: Any) -> None:
        pass
