"""A throwaway Azurite, Microsoft's emulator of Azure Blob Storage, on loopback."""

import base64
import itertools
import os
import socket
import subprocess
from pathlib import Path
from typing import Any, Self

from pyarrow.fs import AzureFileSystem

from harness.system import LOOPBACK, end_process, free_port, installed, wait_until

ACCOUNT = "tarntest"
KEY = base64.b64encode(b"hush-azure-never-shown-0123456789").decode()


class Azurite:
    """Use it in a `with`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.endpoint = f"http://{LOOPBACK}:{self.port}/{ACCOUNT}"
        self.connection_string = (
            f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={self.endpoint}"
        )
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        command = [installed("TARN_NODE_HOME") / "bin" / "node"]
        command += [installed("TARN_AZURITE_HOME") / "node_modules" / ".bin" / "azurite-blob"]
        options = ["--blobHost", LOOPBACK, "--blobPort", str(self.port), "--inMemoryPersistence"]
        options += ["--silent", "--disableTelemetry", "--skipApiVersionCheck"]
        environment = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [*command, *options], env=environment, cwd=self.folder, stdout=log, stderr=log
            )
        wait_until(self._is_ready, "Azurite to start")
        return self

    def __exit__(self, *_: object) -> None:
        end_process(self._process)

    def _is_ready(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError("Azurite exited:\n" + (self.folder / "log").read_text()[-2000:])
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0

    def filesystem(self) -> Any:
        host = f"{LOOPBACK}:{self.port}"
        return AzureFileSystem(
            ACCOUNT,
            account_key=KEY,
            blob_storage_authority=host,
            dfs_storage_authority=host,
            blob_storage_scheme="http",
            dfs_storage_scheme="http",
        )

    def create_container(self) -> str:
        name = f"container-{next(self._numbers)}"
        self.filesystem().create_dir(name)
        return name
