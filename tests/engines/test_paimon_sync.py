"""Skep creates, registers and syncs tables that real Paimon reads and writes."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta

import pytest

from harness import classpaths, paimon
from harness.flink import Flink
from harness.paimon import OLD_PAIMON, SYNC_OPTION, TYPED_ROWS, TYPED_SCHEMA
from harness.process import wait_until
from harness.session import SqlError
from harness.skep import Skep


@pytest.fixture(scope="module", params=[OLD_PAIMON, classpaths.PAIMON])
def release_jvm(request, tmp_path_factory):
    if request.param == classpaths.PAIMON:
        yield request.getfixturevalue("flink_jvm")
    else:
        with Flink(tmp_path_factory.mktemp("flink"), paimon=request.param) as session:
            yield session


@pytest.fixture
def writer(release_jvm):
    """A Flink session, parametrized by Paimon release."""
    release_jvm.reset()
    return release_jvm


@pytest.fixture
def syncing_skep(tmp_path):
    """A Skep with a Paimon sync interval of 50 ms."""
    with Skep(tmp_path, "--paimon-sync-interval", "50ms") as server:
        yield server


def run_paimon_sql(skep, script: str) -> str:
    catalog = f"'type' = 'paimon', 'metastore' = 'hive', 'warehouse' = '{skep.warehouse.as_uri()}'"
    return skep.run_cli_checked("sql", "-e", f"CREATE CATALOG c WITH ({catalog}); USE CATALOG c; {script}")


def assert_partitions_synced(skep, writer, database: str, table: str, partition_count: int) -> None:
    """Waits until the partition statistics in `skep` match the table's `$partitions` system table."""

    def get_partition_statistics():
        with skep.connect() as client:
            partitions = client.get_partitions(database, table, -1)
        keys = ("numRows", "totalSize", "numFiles")
        return sorted([partition.parameters.get(key, "") for key in keys] for partition in partitions)

    query = f"SELECT record_count, file_size_in_bytes, file_count FROM `{table}$partitions`"
    expected = sorted(writer.execute(query))
    assert len(expected) == partition_count
    wait_until(get_partition_statistics, expected)


def test_flink_uses_a_table_from_skep_sql(writer, skep, beeline, database_name):
    run_paimon_sql(
        skep,
        f"""CREATE DATABASE {database_name}; USE {database_name};
        CREATE TABLE Visits (
            Id INT, Page STRING, Home ROW<City STRING>, Twin AS Id, Dt STRING,
            PRIMARY KEY (Id, Dt) NOT ENFORCED
        ) PARTITIONED BY (Dt) WITH ({SYNC_OPTION}, 'bucket' = '1', 'bucket-key' = 'Id')""",
    )
    writer.use_paimon_catalog("lake", skep, {"cache-enabled": "false"})
    writer.execute(f"USE {database_name}")
    writer.execute("INSERT INTO visits VALUES (1, '/', ROW('Oslo'), 'a'), (2, '/faq', ROW('Lima'), 'b')")
    assert beeline.query_column(f"SHOW PARTITIONS {database_name}.visits") == ["dt=a", "dt=b"]

    run_paimon_sql(
        skep,
        f"""USE {database_name};
        ALTER TABLE Visits RENAME Page TO Url;
        ALTER TABLE Visits ADD Hits BIGINT FIRST;
        ALTER TABLE Visits RENAME TO Views""",
    )
    writer.execute("INSERT INTO `views` VALUES (7, 3, '/x', ROW('Rome'), 'c')")
    assert sorted(writer.execute("SELECT url, hits, home.City, twin FROM `views`")) == [
        ["/", None, "Oslo", "1"],
        ["/faq", None, "Lima", "2"],
        ["/x", "7", "Rome", "3"],
    ]
    assert beeline.query_column(f"SHOW PARTITIONS {database_name}.`views`") == ["dt=a", "dt=b", "dt=c"]

    run_paimon_sql(skep, f"DROP TABLE {database_name}.Views")
    assert writer.execute("SHOW TABLES") == []
    assert list((skep.warehouse / f"{database_name}.db").iterdir()) == []


def test_partitions_are_synced_from_a_filesystem_writer(writer, syncing_skep, tmp_path):
    # With the sync disabled, the metastore contains only the partitions that Paimon's Hive catalog adds.
    (tmp_path / "passive").mkdir()
    with Skep(tmp_path / "passive", "--paimon-sync-interval", "off") as reference_server:
        writer.use_paimon_catalog("passive", reference_server)
        writer.execute(f"CREATE TABLE kinds {TYPED_SCHEMA} WITH ({SYNC_OPTION})")
        writer.execute(f"INSERT INTO kinds {TYPED_ROWS}")
        expected_partitions = paimon.get_partition_values(reference_server, "default", "kinds")

    paimon.use_filesystem_catalog(writer, "files", tmp_path / "files")
    writer.use_new_database("site")
    writer.execute(f"CREATE TABLE kinds {TYPED_SCHEMA} WITH ({SYNC_OPTION})")
    syncing_skep.run_cli_checked("paimon", "sync", "--warehouse", tmp_path / "files")

    writer.execute(f"INSERT INTO kinds {TYPED_ROWS}")
    assert_partitions_synced(syncing_skep, writer, "site", "kinds", partition_count=4)
    assert paimon.get_partition_values(syncing_skep, "site", "kinds") == expected_partitions

    static_overwrite = "/*+ OPTIONS('dynamic-partition-overwrite' = 'false') */"
    writer.execute(f"INSERT OVERWRITE kinds {static_overwrite} SELECT * FROM kinds WHERE v > 3")
    assert_partitions_synced(syncing_skep, writer, "site", "kinds", partition_count=2)
    assert paimon.get_partition_values(syncing_skep, "site", "kinds").items() < expected_partitions.items()


def test_external_option_changes_expiry_and_compaction_are_synced(writer, syncing_skep, tmp_path):
    today = date.today()
    days = [str(today - timedelta(days=age)) for age in (400, 300, 0)]
    paimon.use_filesystem_catalog(writer, "files", tmp_path / "files")
    writer.execute(
        """CREATE TABLE t (id INT, dt STRING, PRIMARY KEY (id, dt) NOT ENFORCED) PARTITIONED BY (dt)
        WITH ('bucket' = '1', 'full-compaction.delta-commits' = '1', 'manifest.merge-min-count' = '2',
            'snapshot.num-retained.min' = '1', 'snapshot.num-retained.max' = '1')"""
    )
    syncing_skep.run_cli_checked("paimon", "sync", "--warehouse", tmp_path / "files")
    writer.execute(f"INSERT INTO t VALUES (1, '{days[0]}'), (2, '{days[1]}'), (3, '{days[2]}')")

    def get_partition_keys():
        with syncing_skep.connect() as client:
            return [key.name for key in client.get_table("default", "t").partitionKeys]

    assert get_partition_keys() == []
    writer.execute(f"ALTER TABLE t SET ({SYNC_OPTION})")
    wait_until(get_partition_keys, ["dt"])
    assert_partitions_synced(syncing_skep, writer, "default", "t", partition_count=3)

    writer.execute(f"INSERT INTO t VALUES (3, '{days[2]}'), (4, '{days[2]}')")
    writer.execute(
        """CALL sys.expire_partitions(`table` => 'default.t', expiration_time => '100 d',
            timestamp_formatter => 'yyyy-MM-dd')"""
    )
    assert_partitions_synced(syncing_skep, writer, "default", "t", partition_count=1)
    assert list(paimon.get_partition_values(syncing_skep, "default", "t")) == [f"dt={days[2]}"]

    writer.execute("ALTER TABLE t RESET ('metastore.partitioned-table')")
    wait_until(get_partition_keys, [])


def test_a_hive_catalog_writer_runs_concurrently_with_the_sync(writer, syncing_skep):
    row_count, rows_per_partition = 400, 4
    writer.reset("streaming")
    writer.use_paimon_catalog("lake", syncing_skep, {"lock.enabled": "true"})
    writer.execute_script(
        f"""SET 'execution.checkpointing.interval' = '100 ms';
        CREATE TABLE t (n INT, p INT) PARTITIONED BY (p) WITH ({SYNC_OPTION}, 'file.format' = 'avro');
        CREATE TEMPORARY TABLE numbers (n INT) WITH (
            'connector' = 'datagen', 'rows-per-second' = '60',
            'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '{row_count - 1}');"""
    )
    # The job has no restart strategy, so any failed commit fails the job.
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(writer.execute, f"INSERT INTO t SELECT n, n / {rows_per_partition} FROM numbers")
        previous_partitions = set()
        while not job.done():
            syncing_skep.run_cli_checked("paimon", "sync", "default.t")
            current_partitions = set(paimon.get_partition_values(syncing_skep, "default", "t"))
            assert current_partitions >= previous_partitions
            previous_partitions = current_partitions
            time.sleep(0.02)
        job.result()

    writer.reset()
    writer.use_paimon_catalog("lake", syncing_skep)
    assert writer.execute("SELECT count(DISTINCT n), count(*) FROM t") == [[str(row_count), str(row_count)]]
    assert_partitions_synced(syncing_skep, writer, "default", "t", partition_count=row_count // rows_per_partition)


@pytest.mark.parametrize("is_warehouse_shared", [False, True], ids=["other warehouse", "Skep's own warehouse"])
def test_dropping_a_registered_table_keeps_its_files(writer, syncing_skep, tmp_path, is_warehouse_shared):
    warehouse = syncing_skep.warehouse if is_warehouse_shared else tmp_path / "files"
    paimon.use_filesystem_catalog(writer, "files", warehouse)
    writer.use_new_database("site")
    writer.execute("CREATE TABLE kept (v INT)")
    writer.execute("INSERT INTO kept VALUES (1)")
    syncing_skep.run_cli_checked("paimon", "sync", "--warehouse", warehouse)

    writer.use_paimon_catalog("lake", syncing_skep, {"warehouse": warehouse.as_uri()})
    assert writer.execute("SELECT * FROM site.kept") == [["1"]]
    writer.execute("DROP TABLE site.kept")
    writer.execute("DROP DATABASE site CASCADE")
    assert writer.execute("SELECT * FROM files.site.kept") == [["1"]]


def test_no_drop_deletes_a_table_registered_at_its_default_location(writer, syncing_skep):
    run_paimon_sql(syncing_skep, "CREATE DATABASE site")
    paimon.use_filesystem_catalog(writer, "files", syncing_skep.warehouse)
    writer.execute("CREATE TABLE site.kept (v INT)")
    writer.execute("INSERT INTO site.kept VALUES (1)")
    syncing_skep.run_cli_checked("paimon", "sync", "--warehouse", syncing_skep.warehouse)

    writer.use_paimon_catalog("lake", syncing_skep)
    # Only Paimon 0.9 would delete the files, so only its drop is rejected.
    with suppress(SqlError):
        writer.execute("DROP TABLE site.kept")
    run_paimon_sql(syncing_skep, "DROP TABLE IF EXISTS site.kept")
    assert writer.execute("SELECT * FROM files.site.kept") == [["1"]]


def test_skep_sql_isolates_table_locations_on_hives_metastore(flink, hive_metastore, skep, database_name):
    def run_script(script: str):
        options = f"""'type' = 'paimon', 'metastore' = 'hive', 'table.type' = 'external',
            'uri' = '{hive_metastore.uri}'"""
        return skep.run_cli("sql", "-e", f"CREATE CATALOG c WITH ({options}); USE CATALOG c; {script}")

    create_statement = f"CREATE TABLE {database_name}.orders (id INT, note STRING, paid BOOLEAN)"
    assert run_script(f"CREATE DATABASE {database_name}; {create_statement}").returncode == 0
    flink.use_paimon_catalog("lake", hive_metastore, {"cache-enabled": "false"})
    flink.execute(f"USE {database_name}")
    flink.execute("INSERT INTO orders VALUES (1, 'first', true)")

    replace_script = f"USE {database_name}; ALTER TABLE orders RENAME TO orders_old; {create_statement}"
    assert run_script(f"{replace_script}; ALTER TABLE orders ADD total INT").returncode == 0
    assert "incompatible" in run_script(f"ALTER TABLE {database_name}.orders DROP note").stderr
    flink.execute("INSERT INTO orders VALUES (2, 'second', false, 5)")
    assert flink.execute("SELECT * FROM orders") == [["2", "second", "false", "5"]]
    assert flink.execute("SELECT * FROM orders_old") == [["1", "first", "true"]]

    drop_script = f"DROP TABLE {database_name}.orders; DROP DATABASE {database_name} CASCADE"
    assert run_script(drop_script).returncode == 0
