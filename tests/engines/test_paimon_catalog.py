"""Tables that Flink creates through Paimon's Hive catalog are visible from Hive."""

import json
import sqlite3
from contextlib import closing

import pytest

from harness.hive import start_beeline
from harness.session import SqlError

SCRIPT = """
CREATE TABLE IF NOT EXISTS members (login STRING, karma INT, PRIMARY KEY (login) NOT ENFORCED);
CREATE TABLE IF NOT EXISTS visits (
  id INT, page STRING, dt STRING, PRIMARY KEY (id, dt) NOT ENFORCED
) PARTITIONED BY (dt) WITH ('metastore.partitioned-table' = 'true');
CREATE TABLE IF NOT EXISTS clicks (
  id INT, page STRING, dt STRING, PRIMARY KEY (id, dt) NOT ENFORCED
) PARTITIONED BY (dt);
INSERT INTO members VALUES ('a', 1), ('b', 2);
INSERT INTO visits VALUES (1, '/', '20260301'), (2, '/faq', '20260302');
INSERT INTO clicks VALUES (1, '/', '20260301');
"""
TABLES = ["clicks", "members", "visits"]
PARTITIONS = ["dt=20260301", "dt=20260302"]


@pytest.fixture(scope="module")
def skep(parametrized_skep):
    return parametrized_skep


@pytest.fixture(scope="module", params=["site", "default"])
def database(request, skep, flink_jvm):
    """Returns the name of a database in which Flink has run `SCRIPT`."""
    flink_jvm.reset()
    flink_jvm.use_paimon_catalog("lake", skep)
    flink_jvm.execute_script(f"CREATE DATABASE IF NOT EXISTS `{request.param}`;\nUSE `{request.param}`;")
    flink_jvm.execute_script(SCRIPT)
    return request.param


@pytest.fixture
def paimon_session(skep, flink):
    flink.use_paimon_catalog("lake", skep)
    return flink


def test_each_table_has_a_schema_file(skep, database):
    # As in Hive, the default database's directory is the warehouse itself.
    directory = skep.warehouse if database == "default" else skep.warehouse / f"{database}.db"
    schemas = {table: json.loads((directory / table / "schema/schema-0").read_text()) for table in TABLES}
    assert schemas["members"]["fields"][0] == {"id": 0, "name": "login", "type": "STRING NOT NULL"}
    assert schemas["members"]["primaryKeys"] == ["login"]


def test_hive_lists_the_tables_and_the_partitions(database, beeline):
    beeline.execute(f"USE `{database}`")
    assert beeline.query_column("SHOW TABLES") == TABLES
    assert beeline.query_column("SHOW PARTITIONS visits") == PARTITIONS


def test_a_table_without_the_option_is_unpartitioned_in_hive(database, beeline):
    beeline.execute(f"USE `{database}`")
    assert beeline.query_column("DESCRIBE clicks") == ["dt", "id", "page"]
    with pytest.raises(SqlError, match="not a partitioned table"):
        beeline.execute("SHOW PARTITIONS clicks")


def test_one_query_on_the_store_shows_the_partitions(skep, database):
    query = "SELECT name FROM partition_list WHERE database_name = ? AND table_name = 'visits'"
    with closing(sqlite3.connect(f"{skep.store.as_uri()}?mode=ro", uri=True)) as store:
        assert sorted(name for (name,) in store.execute(query, [database])) == PARTITIONS


def test_hive_reads_the_rows_with_the_connector(database, beeline):
    beeline.execute(f"USE `{database}`")
    assert sorted(beeline.execute("SELECT * FROM members")) == [["a", "1"], ["b", "2"]]


@pytest.mark.parametrize("database", ["site"], indirect=True)
def test_hive_names_the_missing_class_without_the_connector(tmp_path, skep, database):
    missing_class_pattern = r"org\.apache\.paimon\.hive\.mapred\.PaimonInputFormat"
    with start_beeline(tmp_path, skep) as beeline, pytest.raises(SqlError, match=missing_class_pattern):
        beeline.execute("SELECT * FROM site.members")


def test_names_are_lower_case_in_the_metastore(paimon_session, beeline, skep):
    paimon_session.execute_script("""
        CREATE DATABASE MixedCase;
        CREATE TABLE MixedCase.TopScores (PlayerName STRING, BestScore INT);
    """)
    with skep.connect() as client:
        table = client.get_table("MixedCase", "TopScores")
    assert (table.dbName, table.tableName) == ("mixedcase", "topscores")
    assert [column.name for column in table.sd.cols] == ["playername", "bestscore"]
    assert beeline.query_column("SHOW TABLES IN mixedcase") == ["topscores"]


@pytest.mark.parametrize(("table_type", "directory"), [("managed", "new"), ("external", "old")])
def test_a_renamed_table_keeps_its_rows(skep, flink, beeline, table_type, directory):
    database = f"renamed_{table_type}"
    flink.use_paimon_catalog("lake", skep, {"table.type": table_type, "lock.enabled": "true"})
    flink.execute_script(f"""
        CREATE DATABASE {database};
        USE {database};
        CREATE TABLE `old` (id INT, dt STRING) PARTITIONED BY (dt)
          WITH ('metastore.partitioned-table' = 'true');
        INSERT INTO `old` VALUES (1, 'a'), (2, 'b');
        ALTER TABLE `old` RENAME TO `new`;
        INSERT INTO `new` VALUES (3, 'c');
    """)
    rows = [["1", "a"], ["2", "b"], ["3", "c"]]
    assert sorted(flink.execute("SELECT * FROM `new`")) == rows
    assert sorted(beeline.execute(f"SELECT * FROM {database}.`new`")) == rows
    assert [path.name for path in (skep.warehouse / f"{database}.db").iterdir()] == [directory]


def test_a_partitioned_table_commits_iceberg_metadata(paimon_session, skep, database_name):
    paimon_session.use_new_database(database_name)
    paimon_session.execute_script(f"""
        CREATE TABLE events (dt STRING, id INT) PARTITIONED BY (dt) WITH (
          'metastore.partitioned-table' = 'true',
          'metadata.iceberg.storage' = 'hive-catalog', 'metadata.iceberg.uri' = '{skep.uri}');
        INSERT INTO events VALUES ('a', 1);
        INSERT INTO events VALUES ('b', 2);
    """)
    assert sorted(paimon_session.execute("SELECT * FROM events")) == [["a", "1"], ["b", "2"]]
    with skep.connect() as client:
        table = client.get_table(database_name, "events")
        assert client.get_partition_names(database_name, "events", -1) == ["dt=a", "dt=b"]
    assert [column.name for column in table.sd.cols] == ["id"]
    assert [key.name for key in table.partitionKeys] == ["dt"]
    assert table.parameters["metadata_location"].endswith("/v2.metadata.json")


def test_a_middle_column_can_be_dropped(paimon_session, beeline):
    paimon_session.execute_script("""
        CREATE DATABASE evolving;
        USE evolving;
        CREATE TABLE readings (id INT, note STRING, healthy BOOLEAN);
        INSERT INTO readings VALUES (1, 'first', true);
        ALTER TABLE readings DROP note;
    """)
    assert paimon_session.execute("SELECT * FROM readings") == [["1", "true"]]
    assert beeline.execute("SELECT * FROM evolving.readings") == [["1", "true"]]
