"""A lake folder as an outsider sees it: through its catalog and its metadata files."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class S3Access:
    endpoint: str
    access_key: str = "tarn-test"
    secret_key: str = "hush-s3-9Kd4-never-shown"
    region: str = "us-east-1"

    def environment(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": self.region,
        }

    def iceberg_properties(self) -> dict[str, str]:
        """For both Iceberg Java and PyIceberg."""
        return {
            "s3.endpoint": self.endpoint,
            "s3.access-key-id": self.access_key,
            "s3.secret-access-key": self.secret_key,
            "s3.path-style-access": "true",
            "s3.region": self.region,
            "client.region": self.region,
        }

    def filesystem(self) -> Any:
        from pyarrow.fs import S3FileSystem  # noqa: PLC0415 (the demo has no pyarrow)

        return S3FileSystem(
            endpoint_override=self.endpoint,
            access_key=self.access_key,
            secret_key=self.secret_key,
            region=self.region,
            allow_bucket_creation=True,
        )


@dataclass
class Lake:
    """Tables are named `namespace.table`. Set `s3` when some of them are in a bucket."""

    folder: Path
    s3: S3Access | None = None

    @property
    def catalog_file(self) -> Path:
        return self.folder / "catalog.db"

    def metadata_locations(self) -> dict[str, str]:
        """The current metadata file of every table, as of one instant."""
        if not self.catalog_file.exists():
            return {}
        with closing(sqlite3.connect(self.catalog_file, timeout=30)) as catalog:
            laid_out = "SELECT 1 FROM sqlite_master WHERE name = 'iceberg_tables'"
            if not catalog.execute(laid_out).fetchone():
                return {}
            sql = """SELECT table_namespace || '.' || table_name, metadata_location
                     FROM iceberg_tables WHERE catalog_name = 'tarn' ORDER BY 1"""
            return dict(catalog.execute(sql))

    def tables(self) -> list[str]:
        return list(self.metadata_locations())

    def read(self, location: str) -> bytes:
        if self.s3 and location.startswith("s3://"):
            with self.s3.filesystem().open_input_file(location.removeprefix("s3://")) as file:
                return bytes(file.read())
        return Path(local_path(location)).read_bytes()

    def metadata(self, table: str) -> dict[str, Any]:
        return dict(json.loads(self.read(self.metadata_locations()[table])))

    def replace_metadata(self, table: str, metadata: dict[str, Any]) -> None:
        """Overwrites a local table's current metadata file, as no writer would."""
        Path(local_path(self.metadata_locations()[table])).write_text(json.dumps(metadata))

    def snapshots(self, table: str) -> list[dict[str, Any]]:
        """Oldest first."""
        return sorted(self.metadata(table).get("snapshots", []), key=lambda s: s["sequence-number"])

    def column_types(self, table: str) -> dict[str, Any]:
        """Each column's Iceberg type, as JSON."""
        metadata = self.metadata(table)
        (schema,) = (
            s for s in metadata["schemas"] if s["schema-id"] == metadata["current-schema-id"]
        )
        return {field["name"]: field["type"] for field in schema["fields"]}

    def columns(self, table: str) -> list[str]:
        """All but the mirror's metadata columns."""
        return [name for name in self.column_types(table) if not name.startswith("_tarn_")]


def local_path(location: str) -> str:
    return location.removeprefix("file://").removeprefix("file:")
