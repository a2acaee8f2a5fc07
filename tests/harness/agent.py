"""Runs `tarn agent` for one lake's server."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.lake import Lake
from harness.mirror import AnyMirror
from harness.rows import quote_name, quote_text
from harness.tarn import Running, Tarn


class Agent:
    """It has a folder and an environment of its own, with no keys to any store.

    Unless it is given a token, it is created in the lake. It ends with `tarn`.
    """

    def __init__(
        self,
        tarn: Tarn,
        server_url: str,
        sources: Mapping[str, str],
        name: str = "site",
        token: str | None = None,
    ) -> None:
        self.tarn = tarn
        self.name = name
        self.server_url = server_url
        self.token = token or tarn.sql(f"CREATE AGENT {quote_name(name)}")[0]["token"]
        home = Path(f"{tarn.lake.folder}-agent-{len(list(tarn.lake.folder.parent.iterdir()))}")
        home.mkdir()
        self.machine = Tarn(Lake(home / "work"))
        self.machine.started = tarn.started
        self.flags: list[str] = []
        self.sources_file = home / "sources.conf"
        self.sources_file.touch(0o600)
        self.write_sources(sources)

    def write_sources(self, sources: Mapping[str, str]) -> None:
        self.sources_file.write_text("".join(f"{name} = {url}\n" for name, url in sources.items()))

    def start(self, env: Mapping[str, str] | None = None) -> Running:
        self.running = self.machine.start(
            *("agent", "--server", self.server_url, "--sources", self.sources_file, *self.flags),
            env={"TARN_AGENT_TOKEN": self.token, **(env or {})},
        )
        return self.running

    def connect(self) -> Running:
        self.start().wait_until(lambda: "Connected to" in self.running.output, "it connects")
        return self.running

    def row(self) -> dict[str, Any]:
        return self.tarn.sql(f"FROM system.agents WHERE name = {quote_text(self.name)}")[0]

    def create_mirror(self, mirror: AnyMirror[Any], clauses: str = "", source: str = "db") -> None:
        options = ", ".join(f"{key} = {quote_text(value)}" for key, value in mirror.options.items())
        self.tarn.sql(
            f"CREATE MIRROR {mirror.name} FROM AGENT {quote_name(self.name)} SOURCE {source} "
            f"{clauses} WITH ({options})"
        )

    def await_streaming(self, mirror: AnyMirror[Any]) -> None:
        self.running.wait_until(
            lambda: set(mirror.states().values()) == {"streaming"}, "every table to stream"
        )

    def stream(self, mirror: AnyMirror[Any], clauses: str = "") -> None:
        """Starts, and has the new mirror copied."""
        self.connect()
        self.create_mirror(mirror, clauses)
        self.await_streaming(mirror)
