"""Iceberg stores each table's metadata location in Skep, and no concurrent commit is lost."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow
import pytest

from harness.iceberg import (
    FAST_RETRY_PROPERTIES,
    SCHEMA,
    assert_has_every_commit,
    build_writer_commands,
    connect_catalog,
)
from harness.process import run_command

WRITER_COUNT = 3
COMMIT_COUNT = 10
EXPECTED_COMMITS = [(writer, commit) for writer in range(WRITER_COUNT) for commit in range(COMMIT_COUNT)]


@pytest.fixture
def catalog(skep, database_name):
    catalog = connect_catalog(skep)
    catalog.create_namespace(database_name)
    return catalog


@pytest.fixture
def table_name(database_name):
    return f"{database_name}.events"


@pytest.mark.parametrize("locks", ["true", "false"], ids=["locks", "compare-and-swap"])
def test_concurrent_java_commits_are_all_applied(skep, catalog, table_name, locks):
    properties = {"engine.hive.lock-enabled": locks, **FAST_RETRY_PROPERTIES}
    catalog.create_table(table_name, SCHEMA, properties=properties)
    with ThreadPoolExecutor(WRITER_COUNT) as pool:
        list(
            pool.map(
                lambda command: run_command(command, timeout=240),
                build_writer_commands(skep.uri, table_name, WRITER_COUNT, COMMIT_COUNT),
            )
        )
    assert_has_every_commit(skep, table_name, WRITER_COUNT, COMMIT_COUNT)


def test_concurrent_python_commits_are_all_applied(skep, catalog, table_name):
    catalog.create_table(table_name, SCHEMA, properties=FAST_RETRY_PROPERTIES)

    def append_rows(writer):
        table = connect_catalog(skep).load_table(table_name)
        for commit in range(COMMIT_COUNT):
            table.append(pyarrow.table([[writer], [commit]], schema=SCHEMA))

    with ThreadPoolExecutor(WRITER_COUNT) as pool:
        list(pool.map(append_rows, range(WRITER_COUNT)))
    rows = catalog.load_table(table_name).scan().to_arrow().to_pylist()
    assert sorted((row["writer"], row["commit"]) for row in rows) == EXPECTED_COMMITS


def test_a_table_is_evolved_renamed_and_dropped(catalog, table_name, database_name):
    rows = pyarrow.table({"id": [1], "note": ["first"], "healthy": [True]})
    table = catalog.create_table(table_name, rows.schema)
    table.append(rows)
    table.update_schema().delete_column("note").commit()

    renamed_table = catalog.rename_table(table_name, f"{database_name}.readings")
    assert catalog.list_tables(database_name) == [(database_name, "readings")]
    assert renamed_table.scan().to_arrow().to_pylist() == [{"id": 1, "healthy": True}]

    catalog.drop_table(renamed_table.name())
    catalog.drop_namespace(database_name)
    assert (database_name,) not in catalog.list_namespaces()
