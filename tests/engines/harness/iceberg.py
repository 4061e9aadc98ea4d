"""Helpers for the Iceberg tests: PyIceberg's catalog, and concurrent Java writers."""

from pathlib import PurePath

import pyarrow
from pyiceberg.catalog.hive import HiveCatalog

from .classpaths import ICEBERG
from .skep import Skep

SCHEMA = pyarrow.schema([("writer", pyarrow.int64()), ("commit", pyarrow.int64())])
FAST_RETRY_PROPERTIES = {
    "commit.retry.num-retries": "500",
    "commit.retry.min-wait-ms": "1",
    "commit.retry.max-wait-ms": "20",
}


def connect_catalog(skep: Skep) -> HiveCatalog:
    polling_settings = {"lock-check-min-wait-time": "0.005", "lock-check-max-wait-time": "0.02"}
    settings = {"uri": skep.uri, "lock-check-retries": "3000", **polling_settings}
    return HiveCatalog("skep", **settings)


def build_writer_commands(uri: str, table: str, writer_count: int, commit_count: int) -> list[list[str]]:
    """Returns one command per writer. Each needs its own process, because Iceberg serialises commits within a JVM."""
    classpath_prefix = [ICEBERG.compile("IcebergCommits.java")]
    return [
        ICEBERG.build_command(
            "IcebergCommits", uri, table, writer, writer_count, commit_count, classpath_prefix=classpath_prefix
        )
        for writer in range(writer_count)
    ]


def assert_has_every_commit(skep: Skep, table: str, writer_count: int, commit_count: int) -> None:
    """Asserts that `table` contains each file from `build_writer_commands` exactly once."""
    files = connect_catalog(skep).load_table(table).scan().plan_files()
    actual = sorted(PurePath(task.file.file_path).stem for task in files)
    expected = sorted(f"{writer}-{commit}" for writer in range(writer_count) for commit in range(commit_count))
    assert actual == expected, f"expected {expected}, got {actual}"
