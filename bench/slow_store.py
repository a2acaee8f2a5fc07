"""A proxy on loopback that delays and counts S3 requests. To spare the CPU it parses no HTTP."""

import re
import socket
import socketserver
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Self
from urllib.parse import urlsplit

from harness.lake import S3Access
from harness.system import LOOPBACK

# A client awaits each reply before its next request, so a request begins a read.
_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) /")


class SlowStore(socketserver.ThreadingTCPServer):
    """Use it in a `with`, and give Tarn its `access`."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, store: S3Access, delay_seconds: float) -> None:
        super().__init__((LOOPBACK, 0), _Connection)
        self.access = replace(store, endpoint=f"http://{LOOPBACK}:{self.server_address[1]}")
        self.upstream = (LOOPBACK, urlsplit(store.endpoint).port)
        self.requests: Counter[str] = Counter()  # By method.
        self._delay_seconds = delay_seconds
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def relay(self, source: socket.socket, sink: socket.socket, delay: bool) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if delay and (request := _REQUEST.match(data)):
                    with self._lock:
                        self.requests[request[1].decode()] += 1
                    time.sleep(self._delay_seconds)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)  # This ends the other direction too.


class _Connection(socketserver.BaseRequestHandler):
    server: SlowStore

    def handle(self) -> None:
        with socket.create_connection(self.server.upstream) as store:
            replies = threading.Thread(
                target=self.server.relay, args=(store, self.request, False), daemon=True
            )
            replies.start()
            self.server.relay(self.request, store, True)
            replies.join()
