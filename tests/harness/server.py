"""Runs `tarn serve` on one lake."""

import base64
import subprocess
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import psycopg

from harness.system import LOOPBACK, free_port
from harness.tarn import Tarn

ADMIN_PASSWORD = "hush-oauth-admin"  # Every run checks that nothing which starts so is printed.


def password_of(user: str) -> str:
    return f"hush-oauth-{user}"


def make_certificate(folder: Path) -> tuple[Path, Path]:
    """A self-signed certificate for the loopback address, and its key."""
    certificate, key = folder / "server.crt", folder / "server.key"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", "/CN=localhost", "-addext", f"subjectAltName=DNS:localhost,IP:{LOOPBACK}"]
    command += ["-keyout", str(key), "-out", str(certificate)]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class Server:
    """Leaving its `with` stops it, and checks that it ended well."""

    def __init__(self, tarn: Tarn, *arguments: object) -> None:
        self.tarn = tarn
        self.arguments = arguments
        self.pg_port = free_port()
        self.http_port = free_port()
        scheme = "https" if "--tls-cert" in arguments else "http"
        self.url = f"{scheme}://{LOOPBACK}:{self.http_port}"
        self.start()

    def start(self, env: Mapping[str, str] | None = None) -> None:
        ports = ["--pg-port", self.pg_port, "--http-port", self.http_port]
        self.running = self.tarn.start(
            "serve",
            *ports,
            *self.arguments,
            env={"TARN_ADMIN_PASSWORD": ADMIN_PASSWORD, **(env or {})},
        )
        self.running.wait_until(lambda: "Serving the lake" in self.running.output, "it listens")

    def stop(self) -> None:
        assert self.running.stop() == 0, self.running.output

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def add_user(self, user: str, *grants: str) -> None:
        """Each grant is such as "SELECT ON app.*"."""
        statements = [f"CREATE USER {user} IDENTIFIED BY '{password_of(user)}'"]
        self.tarn.sql("; ".join(statements + [f"GRANT {grant} TO {user}" for grant in grants]))

    def get(self, path: str, user: str | None = None) -> str:
        request = urllib.request.Request(self.url + path)
        if user:
            login = base64.b64encode(f"{user}:{password_of(user)}".encode()).decode()
            request.add_header("Authorization", f"Basic {login}")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return str(reply.read().decode())

    def metrics(self) -> dict[str, float]:
        samples = (line for line in self.get("/metrics", "admin").splitlines() if line[0] != "#")
        return {name: float(value) for name, _, value in (s.rpartition(" ") for s in samples)}

    def connect(self, user: str = "admin", **options: Any) -> psycopg.Connection[Any]:
        usual: dict[str, Any] = {
            "autocommit": True,
            "password": password_of(user),
            "dbname": "tarn",
        }
        return psycopg.connect(host=LOOPBACK, port=self.pg_port, user=user, **usual | options)
