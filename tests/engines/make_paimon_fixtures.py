"""Regenerates testdata/paimon: tables written by Paimon, and the metadata that Paimon stored in Hive's metastore.

Only metadata files are copied, because Skep never reads a data file.
"""

import json
import re
import shutil
import tempfile
from pathlib import Path

from harness import classpaths, paimon
from harness.flink import Flink
from harness.hive import HiveMetastore
from harness.paimon import OLD_PAIMON, SYNC_OPTION, TYPED_ROWS, TYPED_SCHEMA
from harness.skep import PROJECT_ROOT, connect_thrift

FIXTURE_DIRECTORY = PROJECT_ROOT / "testdata/paimon"
METADATA_DIRECTORIES = ("schema", "snapshot", "manifest", "branch")

UNCOMMON_SCHEMA = """(v INT, b BOOLEAN, n DECIMAL(5, 2), big DECIMAL(25, 1), x DOUBLE, t TIME, s STRING)
    PARTITIONED BY (b, n, big, x, t, s)"""
# A blank string and NULL map to the same partition. Hive rejects a commit that contains both.
UNCOMMON_ROWS = (
    "VALUES (1, TRUE, -0.05, 12345678901234567.5, 1.5E10, TIME '01:02:03', ' ')",
    """VALUES (2, TRUE, -0.05, 12345678901234567.5, 1.5E10, TIME '01:02:03', CAST(NULL AS STRING)),
        (3, FALSE, 100, -1, 2E0, TIME '00:00:00', 'x')""",
)
SQL_NAME_OPTIONS = """'partition.legacy-name' = 'false', 'partition.default-name' = 'none',
    'data-file.path-directory' = 'data'"""


def copy_metadata(table: Path, target: Path) -> None:
    for subdirectory in METADATA_DIRECTORIES:
        if (table / subdirectory).exists():
            shutil.copytree(table / subdirectory, target / subdirectory, ignore=shutil.ignore_patterns(".*", "tag"))


def describe_table(flink: Flink, hive: HiveMetastore, database: str, name: str) -> dict:
    with connect_thrift(hive) as client:
        table = client.get_table(database, name)
    root = Path(table.sd.location.removeprefix("file:"))
    partitions = []
    for path, values in sorted(paimon.get_partition_values(hive, database, name).items()):
        files = flink.execute(f"SELECT file_path, record_count, file_size_in_bytes FROM `{name}$files`")
        file_names = {file.name for file in (root / path).glob("bucket-*/*")}
        files = [file for file in files if Path(file[0]).name in file_names]
        counts = [len(files), *(sum(int(file[column_index]) for file in files) for column_index in (1, 2))]
        partitions.append({"path": path, "values": values, "files, rows, bytes": counts})
    hive_generated_keys = ("transient_lastDdlTime", "numFiles", "totalSize")
    return {
        "columns": [[column.name, column.type, column.comment] for column in table.sd.cols],
        "partition keys": [[column.name, column.type, column.comment] for column in table.partitionKeys],
        "parameters": {key: value for key, value in sorted(table.parameters.items()) if key not in hive_generated_keys},
        "partitions": partitions,
    }


def write_release(flink: Flink, hive: HiveMetastore, database: str, tables: dict, ddl="") -> None:
    flink.use_paimon_catalog("lake", hive)
    flink.use_new_database(database)
    for name, (columns, options, commits) in tables.items():
        flink.execute(f"CREATE TABLE {name} {columns} WITH ({options})")
        for rows in commits:
            flink.execute(f"INSERT INTO {name} {rows}")
    flink.execute_script(ddl)
    descriptions = {}
    for name in flink.query_column("SHOW TABLES"):
        descriptions[name] = describe_table(flink, hive, database, name)
        copy_metadata(hive.warehouse / f"{database}.db" / name, FIXTURE_DIRECTORY / f"warehouse/{database}.db" / name)
    json_text = json.dumps(descriptions, indent=2, ensure_ascii=False)
    json_text = re.sub(r"\n {10}|\n {8}(?=\])", " ", json_text)
    (FIXTURE_DIRECTORY / f"{database}.json").write_text(json_text + "\n")


def write_lifecycle(flink: Flink, warehouse: Path) -> None:
    """Writes one table at each lifecycle stage. A stage contains only the files changed since the previous stage."""
    paimon.use_filesystem_catalog(flink, "files", warehouse)
    static_overwrite = "'dynamic-partition-overwrite' = 'false'"
    stages = {
        "created": f"CREATE TABLE t (v INT, dt STRING) PARTITIONED BY (dt) WITH ({SYNC_OPTION}, {static_overwrite})",
        "a-and-b": "INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'b')",
        "a-and-c": "INSERT INTO t VALUES (4, 'a'), (5, 'c')",
        "overwritten": "INSERT OVERWRITE t VALUES (6, 'c')",
        "rolled-back": "CALL sys.rollback_to(`table` => 'default.t', snapshot_id => 2);\nINSERT INTO t VALUES (7, 'd')",
        "branched": "CALL sys.create_branch('default.t', 'dev');\nINSERT INTO `t$branch_dev` VALUES (8, 'a'), (9, 'e')",
    }
    previous_contents = {}
    for stage, script in stages.items():
        flink.execute_script(f"{script};")
        target = FIXTURE_DIRECTORY / "lifecycle" / stage
        copy_metadata(warehouse / "default.db/t", target)
        for file in [file for file in target.rglob("*") if file.is_file()]:
            name, content = file.relative_to(target), file.read_bytes()
            if previous_contents.get(name) == content:
                file.unlink()
            previous_contents[name] = content


def main(temporary_directory: Path) -> None:
    for subdirectory in ("warehouse", "lifecycle"):
        shutil.rmtree(FIXTURE_DIRECTORY / subdirectory, ignore_errors=True)
    legacy_tables = {
        "kinds": (TYPED_SCHEMA, SYNC_OPTION, [TYPED_ROWS]),
        "rare": (UNCOMMON_SCHEMA, SYNC_OPTION, UNCOMMON_ROWS),
    }
    cast_tables = {
        f"{name}_cast": (definition[0], f"{SYNC_OPTION}, {SQL_NAME_OPTIONS}", definition[2])
        for name, definition in legacy_tables.items()
    }
    # Paimon may drop and reorder columns, which Hive rejects unless this check is disabled.
    hive_settings = {"hive.metastore.disallow.incompatible.col.type.changes": "false"}
    with HiveMetastore(temporary_directory, hive_settings) as hive:
        with Flink(temporary_directory, paimon=OLD_PAIMON) as flink:
            write_release(flink, hive, "v0_9", legacy_tables)
        with Flink(temporary_directory, paimon=classpaths.PAIMON) as flink:
            write_release(flink, hive, "v1", legacy_tables | cast_tables, (FIXTURE_DIRECTORY / "ddl.sql").read_text())
            write_lifecycle(flink, temporary_directory / "files")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
