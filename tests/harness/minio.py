"""A throwaway MinIO server on loopback."""

import http.client
import itertools
import os
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Self

from harness.lake import S3Access
from harness.system import LOOPBACK, end_process, free_port, installed, wait_until

KMS_KEY = "test-key"  # The one key id that requests for server-side encryption may name.


class Minio:
    """Use it in a `with`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.access = S3Access(f"http://{LOOPBACK}:{self.port}")
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        (self.folder / "data").mkdir(parents=True, exist_ok=True)
        environment = os.environ | {
            "MINIO_ROOT_USER": self.access.access_key,
            "MINIO_ROOT_PASSWORD": self.access.secret_key,
            "MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{'A' * 43}=",
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            # It shares the cores with what is tested, so it does as little as it can.
            "MINIO_SCANNER_SPEED": "slowest",
            "MINIO_API_ODIRECT": "off",
            "GOGC": "400",
        }
        command = [str(installed("TARN_MINIO_HOME") / "bin" / "minio"), "server", "--quiet"]
        command += ["--certs-dir", str(self.folder / "certs")]
        command += ["--address", f"{LOOPBACK}:{self.port}", str(self.folder / "data")]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        wait_until(self._is_ready, "MinIO to start")
        return self

    def __exit__(self, *_: object) -> None:
        end_process(self._process)

    def _is_ready(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError("MinIO exited:\n" + (self.folder / "log").read_text()[-2000:])
        try:
            with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=5)) as connection:
                connection.request("GET", "/minio/health/cluster")
                return connection.getresponse().status == http.HTTPStatus.OK
        except OSError:
            return False

    def create_bucket(self) -> str:
        """Returns the new bucket's `s3://` URL."""
        name = f"bucket-{next(self._numbers)}"
        self.access.filesystem().create_dir(name)
        return f"s3://{name}"

    def keys(self, url: str) -> list[str]:
        """Every object under an `s3://` URL, as `bucket/key`."""
        from pyarrow.fs import FileSelector  # noqa: PLC0415 (the demo has no pyarrow)

        selector = FileSelector(url.removeprefix("s3://"), recursive=True, allow_not_found=True)
        return sorted(f.path for f in self.access.filesystem().get_file_info(selector) if f.is_file)
