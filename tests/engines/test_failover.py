"""Two servers share a PostgreSQL store. One is killed during concurrent commits, and no commit is lost."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import classpaths
from harness.iceberg import (
    FAST_RETRY_PROPERTIES,
    SCHEMA,
    assert_has_every_commit,
    build_writer_commands,
    connect_catalog,
)
from harness.process import run_command
from harness.skep import Skep

WRITER_COUNT = 2
COMMIT_COUNT = 15


@pytest.fixture
def servers(tmp_path, postgres, database_name):
    shared_options = {"store": postgres.create_store(database_name), "warehouse": tmp_path / "warehouse"}
    # If a server dies before replying to a lock request, that lock blocks all writers until it expires.
    flags = ("--lock-timeout", "10s", "--log", "debug")
    with (
        Skep(tmp_path / "one", *flags, **shared_options) as first_server,
        Skep(tmp_path / "two", *flags, **shared_options) as second_server,
    ):
        yield first_server, second_server


def join_uris(servers):
    return ",".join(server.uri for server in servers)


def kill_server_during_commits(servers, commands, method):
    """Runs `commands`, and kills the server with the most commits. Returns the surviving server.

    Each commit makes one call whose name starts with `method`.
    """

    def count_commits(server):
        return server.process.log.read_text().count(f"DEBUG {method}")

    with ThreadPoolExecutor(len(commands)) as pool:
        writers = [pool.submit(run_command, command, timeout=240) for command in commands]
        while sum(map(count_commits, servers)) < COMMIT_COUNT // 2 + WRITER_COUNT and not any(
            writer.done() for writer in writers
        ):
            time.sleep(0.005)
        surviving_server, killed_server = sorted(servers, key=count_commits)
        killed_server.process.child.kill()
        initial_commit_count = count_commits(surviving_server)
        for writer in writers:
            writer.result()
    assert count_commits(killed_server) > 0
    assert count_commits(surviving_server) > initial_commit_count
    return surviving_server


@pytest.mark.parametrize("locks", ["true", "false"], ids=["locks", "compare-and-swap"])
def test_iceberg_loses_no_commit(servers, locks):
    name = "default.events"
    connect_catalog(servers[0]).create_table(
        name, SCHEMA, properties={"engine.hive.lock-enabled": locks, **FAST_RETRY_PROPERTIES}
    )
    surviving_server = kill_server_during_commits(
        servers, build_writer_commands(join_uris(servers), name, WRITER_COUNT, COMMIT_COUNT), "alter_table"
    )
    assert_has_every_commit(surviving_server, name, WRITER_COUNT, COMMIT_COUNT)


@pytest.mark.parametrize("killed_after", ["lock", "add_partitions"])
def test_paimon_loses_no_commit(servers, flink, killed_after):
    flink.use_paimon_catalog(f"before_{killed_after}", servers[0])
    flink.execute("""
        CREATE TABLE events (n INT, part INT) PARTITIONED BY (part)
        WITH (
          'metastore.partitioned-table' = 'true', 'file.format' = 'avro',
          'commit.max-retries' = '500', 'commit.timeout' = '5 s'
        )
    """)
    classpath = classpaths.build_flink_classpath("1.20.1", "3.1.3", classpaths.PAIMON)
    classes = classpath.compile("PaimonCommits.java")
    table_arguments = (join_uris(servers), servers[0].warehouse.as_uri(), "default.events")
    commands = [
        classpath.build_command(
            "PaimonCommits", *table_arguments, writer * COMMIT_COUNT, COMMIT_COUNT, classpath_prefix=[classes]
        )
        for writer in range(WRITER_COUNT)
    ]
    surviving_server = kill_server_during_commits(servers, commands, killed_after)

    expected = sorted(map(str, range(WRITER_COUNT * COMMIT_COUNT)))
    flink.use_paimon_catalog(f"later_{killed_after}", surviving_server)
    assert flink.query_column("SELECT n FROM events") == expected
    with surviving_server.connect() as client:
        assert client.get_partition_names("default", "events", -1) == [f"part={number}" for number in expected]
