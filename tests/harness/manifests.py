"""A table's Avro files, as an Avro library that knows nothing of Iceberg reads them."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fastavro

from harness.lake import Lake, local_path


@dataclass(frozen=True)
class AvroFile:
    header: dict[str, str]
    rows: list[Any]

    @property
    def schema(self) -> Any:
        return json.loads(self.header["avro.schema"])


def read_avro(lake: Lake, location: str) -> AvroFile:
    reader = fastavro.reader(io.BytesIO(lake.read(location)))
    return AvroFile(reader.metadata, list(reader))


def manifest_list(lake: Lake, table: str) -> AvroFile:
    """Of the newest snapshot."""
    return read_avro(lake, lake.snapshots(table)[-1]["manifest-list"])


def manifests(lake: Lake, table: str) -> list[AvroFile]:
    return [read_avro(lake, row["manifest_path"]) for row in manifest_list(lake, table).rows]


def live_files(lake: Lake, table: str) -> list[Any]:
    entries = (entry for manifest in manifests(lake, table) for entry in manifest.rows)
    return [entry["data_file"] for entry in entries if entry["status"] != 2]


def unreferenced_files(lake: Lake, table: str) -> list[str]:
    """The files in a local table's folder that neither its snapshots nor its log name."""
    metadata = lake.metadata(table)
    named = {lake.metadata_locations()[table]}
    named |= {entry["metadata-file"] for entry in metadata["metadata-log"]}
    lists = {snapshot["manifest-list"] for snapshot in metadata["snapshots"]}
    listed = {row["manifest_path"] for path in lists for row in read_avro(lake, path).rows}
    for path in listed:
        named |= {entry["data_file"]["file_path"] for entry in read_avro(lake, path).rows}
    folder = Path(local_path(metadata["location"]))
    stored = {str(path) for path in folder.rglob("*") if path.is_file()}
    return sorted(stored - set(map(local_path, named | lists | listed)))
