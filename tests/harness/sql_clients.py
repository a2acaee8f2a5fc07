"""Short ways to ask `tarn serve` through its PostgreSQL port."""

import subprocess
from typing import Any

from harness.postgres import program
from harness.server import Server, password_of
from harness.system import LOOPBACK


def value(connection: Any, sql: str, parameters: Any = None, **options: Any) -> Any:
    return connection.execute(sql, parameters, **options).fetchone()[0]


def ids(server: Server) -> list[int]:
    """Those of the table `t` that are committed."""
    with server.connect() as other:
        return [row[0] for row in other.execute("SELECT id FROM t ORDER BY id")]


def psql(server: Server, *commands: str, user: str = "admin", options: str = "") -> list[str]:
    target = f"host={LOOPBACK} port={server.pg_port} dbname=tarn user={user} {options}"
    arguments = [f"--command={command}" for command in commands]
    result = subprocess.run(
        [program("psql"), "-XA", "--pset=footer=off", target, *arguments],
        env={"PGPASSWORD": password_of(user)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0 and not result.stderr, result.stderr
    return result.stdout.splitlines()
