"""A throwaway PostgreSQL server on loopback, with password authentication."""

import itertools
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import psycopg

from harness.rows import Row, quote_name, sorted_rows
from harness.system import LOOPBACK, end_process, free_port, installed, wait_until

SUPERUSER = "postgres"
PASSWORD = "throwaway-7Qx2"

SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "wal_level": "logical",
    "max_replication_slots": "20",
    "max_wal_senders": "20",
    "timezone": "UTC",
    "extra_float_digits": "3",  # Or before version 12 a double's text is rounded.
    "fsync": "off",
}


def program(name: str) -> str:
    return str(installed("TARN_POSTGRES_HOME") / "bin" / name)


def installed_version() -> int:
    """The major version."""
    words = subprocess.check_output([program("postgres"), "--version"], text=True).split()
    return int(words[2].split(".")[0])


def _unprivileged(name: str, launcher: Sequence[str] = ()) -> list[str]:
    """The server refuses to run as root. In a user namespace it can still read root's files."""
    namespace = ["unshare", "--user", "--map-user=1000"] if launcher or os.geteuid() == 0 else []
    return [*launcher, *namespace, program(name)]


class Postgres:
    """A server whose data is in `folder`, which is reused if it exists. Use it in a `with`."""

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self.port = free_port()
        self.settings = SETTINGS | dict(settings or {})
        self.launcher: list[str] = []  # Enters a namespace, as its root.
        self.admin = Database(self, "postgres")
        self._process: subprocess.Popen[bytes] | None = None
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        if not (self.folder / "data").exists():
            self._initialise()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _initialise(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        password = self.folder / "password"
        password.write_text(PASSWORD)
        options = ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
        options += [f"--username={SUPERUSER}", f"--pwfile={password}", str(self.folder / "data")]
        subprocess.run([*_unprivileged("initdb"), *options], check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        command = _unprivileged("postgres", self.launcher)
        command += ["-D", str(self.folder / "data"), f"-p{self.port}"]
        command += [f"--{name}={value}" for name, value in self.settings.items()]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._accepts_connections, "PostgreSQL to start")

    def _accepts_connections(self) -> bool:
        if self._process is None or self._process.poll() is not None:
            raise RuntimeError("PostgreSQL exited:\n" + (self.folder / "log").read_text()[-2000:])
        try:
            self.admin.connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def stop(self, *, crash: bool = False) -> None:
        """With `crash` there is no checkpoint, so slots fall back to their last saved position."""
        if self._process:
            end_process(self._process, signal.SIGQUIT if crash else signal.SIGINT)
            self._process = None

    @property
    def major_version(self) -> int:
        return int(self.admin.value("SHOW server_version_num")) // 10000

    def create_database(self, name: str | None = None) -> "Database":
        name = name or f"db{next(self._numbers)}"
        self.admin.execute(f"CREATE DATABASE {quote_name(name)}")
        return Database(self, name)


class Database:
    """Each call opens its own connection, so a server restart leaves nothing stale."""

    def __init__(self, server: Postgres, name: str) -> None:
        self.server = server
        self.name = name

    @property
    def url(self) -> str:
        return self.url_for(SUPERUSER)

    def url_for(self, user: str, password: str | None = PASSWORD, port: int | None = None) -> str:
        login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
        return f"postgres://{login}@{LOOPBACK}:{port or self.server.port}/{quote(self.name)}"

    def connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(self.url, autocommit=True, prepare_threshold=None)

    def execute(self, *statements: str) -> None:
        """Runs the statements in turn on one connection, in autocommit mode."""
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement.encode())

    def query(self, sql: str, parameters: Sequence[Any] | None = None) -> list[Row]:
        with self.connect() as connection:
            return connection.execute(sql.encode(), parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[Any] | None = None) -> Any:
        ((value,),) = self.query(sql, parameters)
        return value

    def rows(self, sql: str) -> list[Row]:
        """The result in the form that readers give."""
        return sorted_rows(self.query(sql))

    def run(self, client: str, *arguments: str) -> None:
        """Runs psql or pgbench on this database."""
        result = subprocess.run(
            [program(client), *arguments, self.url], capture_output=True, text=True, check=False
        )
        if result.returncode:
            raise RuntimeError(f"{client} failed:\n{result.stderr}")

    def create_role(self, name: str, attributes: str = "") -> str:
        """Returns its URL for this database. Roles belong to the server, so names must differ."""
        self.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}' {attributes}")
        return self.url_for(name)

    def advances_slots_safely(self) -> bool:
        """Two of the servers under test are too old for a backlog to be read in batches."""
        return self.value("SHOW server_version_num") not in {"110005", "160004"}

    def slots(self) -> list[str]:
        sql = "SELECT slot_name FROM pg_replication_slots WHERE database = %s ORDER BY 1"
        return [name for (name,) in self.server.admin.query(sql, [self.name])]

    def publications(self) -> list[str]:
        return [name for (name,) in self.query("SELECT pubname FROM pg_publication ORDER BY 1")]

    def drop_slots(self) -> None:
        """Waits for a slot that the server has not yet released."""
        sql = """SELECT CASE WHEN active THEN pg_terminate_backend(active_pid)::text
                             ELSE pg_drop_replication_slot(slot_name)::text END
                 FROM pg_replication_slots WHERE database = %s"""

        def none_left() -> bool:
            try:
                return not self.server.admin.query(sql, [self.name])
            except (psycopg.errors.ObjectInUse, psycopg.errors.UndefinedObject):
                return False

        wait_until(none_left, f"the slots of {self.name} to be free")

    def drop(self) -> None:
        self.drop_slots()
        self.server.admin.query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [self.name]
        )
        self.server.admin.execute(f"DROP DATABASE {quote_name(self.name)}")
