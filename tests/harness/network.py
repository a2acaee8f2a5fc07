"""Two networks of their own, joined by one link, in namespaces that need no root."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Self

import psycopg

from harness.postgres import PASSWORD, SUPERUSER, Database, Postgres
from harness.rows import Row
from harness.system import end_process

# From a range that is reserved for documentation. They exist only inside the namespaces.
CLOUD, SITE = "192.0.2.1", "192.0.2.2"


class Host:
    """Programs run through `launcher` are on it."""

    def __init__(self, command: list[str]) -> None:
        self._holder = subprocess.Popen(
            [*command, "sh", "-c", "echo ready && exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if not self._holder.stdout or not self._holder.stdout.readline():
            raise RuntimeError("cannot make a network namespace; this test needs user namespaces")
        self.pid = self._holder.pid
        self.launcher = ["nsenter", f"--target={self.pid}", "--user", "--net"]
        self.launcher.append("--preserve-credentials")

    def ip(self, *commands: str) -> None:
        program = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
        if not program:
            raise RuntimeError("this test needs ip, from the package iproute2")
        script = "\n".join(commands)
        subprocess.run(
            [*self.launcher, program, "-batch", "-"], input=script, text=True, check=True
        )

    def listening_ports(self) -> set[int]:
        lines = [
            line.split()
            for table in ("tcp", "tcp6")
            if (file := Path(f"/proc/{self.pid}/net/{table}")).exists()
            for line in file.read_text().splitlines()[1:]
        ]
        return {int(line[1].rpartition(":")[2], 16) for line in lines if line[3] == "0A"}

    def close(self) -> None:
        end_process(self._holder)


class Network:
    """The site can call the cloud. Its firewall drops all that comes in but replies."""

    def __enter__(self) -> Self:
        self.cloud = Host(["unshare", "--user", "--map-root-user", "--net"])
        self.site = Host([*self.cloud.launcher, "unshare", "--net"])
        self.cloud.ip(f"link add name wan type veth peer name wan netns {self.site.pid}")
        for host, address in ((self.cloud, CLOUD), (self.site, SITE)):
            host.ip(
                f"address add {address}/24 dev wan",
                "link set dev lo up",
                "link set dev wan up",
                # Rules that drop packets must come before the one that delivers them.
                "rule add pref 100 lookup local",
                "rule del pref 0",
            )
        self.site.ip("rule add pref 20 iif wan ipproto tcp dport 1-32767 blackhole")
        return self

    def __exit__(self, *_: object) -> None:
        self.site.close()
        self.cloud.close()

    def cut(self, *deaf: Host) -> None:
        """These hosts, or both, hear nothing more, and neither is told."""
        self._deaf = deaf or (self.cloud, self.site)
        for host in self._deaf:
            host.ip("rule add pref 10 iif wan ipproto tcp blackhole")

    def mend(self) -> None:
        for host in self._deaf:
            host.ip("rule del pref 10")


class _DatabaseBySocket(Database):
    def connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(
            host=self.server.settings["unix_socket_directories"],
            port=self.server.port,
            dbname=self.name,
            user=SUPERUSER,
            password=PASSWORD,
            autocommit=True,
            prepare_threshold=None,
        )


class PostgresOn(Postgres):
    """It listens on every address of `host`. Tests reach it through a socket in `sockets`."""

    def __init__(self, host: Host, folder: Path, sockets: str) -> None:
        super().__init__(folder, {"listen_addresses": "*", "unix_socket_directories": sockets})
        self.launcher = host.launcher
        self.port = 5432
        self.admin = _DatabaseBySocket(self, "postgres")

    def create_database(self, name: str | None = None) -> Database:
        return _DatabaseBySocket(self, super().create_database(name).name)
