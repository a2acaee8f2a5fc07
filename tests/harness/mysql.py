"""A throwaway MySQL server on loopback. Tarn's user has a password and only the grants it needs."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import pymysql

from harness.postgres import PASSWORD
from harness.rows import Row, quote_name, sorted_rows
from harness.system import LOOPBACK, end_process, free_port, installed, wait_until

USER = "tarn"
GRANTS = "SELECT, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT"

SETTINGS = {
    "bind-address": LOOPBACK,
    "skip-name-resolve": "ON",
    "binlog-row-metadata": "FULL",
    "character-set-server": "utf8mb4",
    "collation-server": "utf8mb4_0900_ai_ci",
    "gtid-mode": "ON",
    "enforce-gtid-consistency": "ON",
    "default-time-zone": "+02:00",  # So that a session which fails to set its own shows it.
    "performance-schema": "OFF",
    "loose-mysqlx": "OFF",
    "sync-binlog": "0",
    "innodb-flush-log-at-trx-commit": "2",
    "innodb-doublewrite": "OFF",
}


def program(name: str) -> str:
    return str(installed("TARN_MYSQL_HOME") / "bin" / name)


class MySql:
    """A server whose data is in `folder`, which is reused if it exists. Use it in a `with`."""

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self.port = free_port()
        self.settings = SETTINGS | {"server-id": str(self.port)} | dict(settings or {})
        self.admin = Schema(self, "mysql")
        self._process: subprocess.Popen[bytes] | None = None
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        self._sockets = Path(tempfile.mkdtemp())  # A socket's path must be short.
        new = not (self.folder / "data").exists()
        if new:
            self.folder.mkdir(parents=True, exist_ok=True)
            options = ["--initialize-insecure", "--innodb-flush-method=nosync"]
            subprocess.run([*self._command(), *options], check=True)
        self.start()
        if new:
            self.create_user(USER, f"{GRANTS} ON *.*")
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self._sockets)

    @property
    def socket(self) -> str:
        return str(self._sockets / "mysql")

    def _command(self) -> list[str]:
        paths = [f"--datadir={self.folder / 'data'}", f"--log-error={self.folder / 'log.txt'}"]
        user = ["--user=root"] if os.geteuid() == 0 else []
        return [program("mysqld"), "--no-defaults", *paths, *user]

    def start(self) -> None:
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        options += [f"--port={self.port}", f"--socket={self.socket}"]
        self._process = subprocess.Popen([*self._command(), *options])
        wait_until(self._accepts_connections, "MySQL to start", 120)

    def _accepts_connections(self) -> bool:
        if self._process is None or self._process.poll() is not None:
            raise RuntimeError("MySQL exited:\n" + (self.folder / "log.txt").read_text()[-2000:])
        try:
            self.admin.connect().close()
        except pymysql.OperationalError:
            return False
        return True

    def stop(self, *, crash: bool = False) -> None:
        if self._process:
            end_process(self._process, signal.SIGKILL if crash else signal.SIGTERM)
            self._process = None

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, self.admin.value("SELECT VERSION()").split("-")[0].split(".")))

    def head(self) -> Row:
        """The log's file and offset."""
        words = "BINARY LOG" if self.version >= (8, 2) else "MASTER"
        return self.admin.query(f"SHOW {words} STATUS")[0][:2]

    def create_user(self, name: str, *grants: str, require: str = "NONE") -> None:
        """It stays out of the log, so a replica can have a namesake."""
        self.admin.execute(
            "SET sql_log_bin = 0",
            f"CREATE USER {name} IDENTIFIED WITH caching_sha2_password BY '{PASSWORD}' "
            f"REQUIRE {require}",
            *(f"GRANT {grant} TO {name}" for grant in grants),
        )

    def create_database(self, name: str | None = None) -> "Schema":
        name = name or f"my{next(self._numbers)}"
        self.admin.execute(f"CREATE DATABASE {quote_name(name, '`')}")
        return Schema(self, name)


class Schema:
    """Each call opens its own connection, as root, so a server restart leaves nothing stale."""

    def __init__(self, server: MySql, name: str) -> None:
        self.server = server
        self.name = name

    @property
    def url(self) -> str:
        return self.url_for(USER)

    def url_for(self, user: str, password: str | None = PASSWORD) -> str:
        login = user + (f":{quote(password, safe='')}" if password else "")
        return f"mysql://{login}@{LOOPBACK}:{self.server.port}/{quote(self.name)}"

    def connect(self) -> Any:
        return pymysql.connect(
            unix_socket=self.server.socket,
            user="root",
            database=self.name,
            autocommit=True,
            ssl_disabled=True,
            init_command="SET time_zone = '+00:00'",
        )

    def execute(self, *statements: str) -> None:
        """Runs the statements in turn on one connection, in autocommit mode."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def query(self, sql: str, parameters: Sequence[Any] | None = None) -> list[Row]:
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor.fetchall())

    def value(self, sql: str, parameters: Sequence[Any] | None = None) -> Any:
        ((value,),) = self.query(sql, parameters)
        return value

    def rows(self, sql: str) -> list[Row]:
        """The result in the form that readers give."""
        return sorted_rows(self.query(sql))
