"""Flink reads and writes Hive's own tables, and stores its other objects, in Skep."""

import pytest

from harness.flink import Flink


@pytest.fixture(scope="module", params=["1.20", "1.15"])
def jvm(request, tmp_path_factory):
    if request.param == "1.20":
        yield request.getfixturevalue("flink_jvm")
    else:
        with Flink(tmp_path_factory.mktemp("flink-1.15"), "1.15.4", hive="3.1.2") as session:
            yield session


@pytest.fixture
def flink(jvm, skep, database_name):
    jvm.reset()
    jvm.use_hive_catalog("metastore", skep)
    jvm.use_new_database(database_name)
    return jvm


def test_flink_and_hive_read_each_others_partitions(flink, beeline, database_name):
    beeline.execute_script(f"""
        USE {database_name};
        CREATE TABLE sales (item STRING) PARTITIONED BY (dt STRING, shop INT);
        INSERT INTO sales PARTITION (dt='d1', shop=2) VALUES ('ink');
    """)
    flink.execute_script("""
        INSERT INTO sales VALUES ('pen', 'd1', 10), ('nib', 'd2', 2);
        INSERT OVERWRITE sales PARTITION (dt='d2', shop=2) VALUES ('pad');
    """)
    partitions = ["dt=d1/shop=10", "dt=d1/shop=2", "dt=d2/shop=2"]
    assert beeline.query_column("SHOW PARTITIONS sales") == partitions
    assert beeline.query_column("SELECT item FROM sales") == ["ink", "pad", "pen"]
    assert flink.query_column("SELECT item FROM sales WHERE dt = 'd1' AND shop < 9") == ["ink"]


def test_flink_creates_a_hive_table_with_constraints(flink, beeline, database_name):
    flink.execute_script("""
        CREATE TABLE shops (id INT NOT NULL, name STRING, PRIMARY KEY (id) NOT ENFORCED)
          WITH ('connector' = 'hive');
        INSERT INTO shops VALUES (1, 'north');
    """)
    assert flink.execute("DESCRIBE shops")[0][:4] == ["id", "INT", "false", "PRI(id)"]
    assert beeline.execute(f"SELECT * FROM {database_name}.shops") == [["1", "north"]]


def test_generic_tables_views_and_functions_are_persisted(flink, skep, database_name):
    flink.execute_script("""
        CREATE TABLE Numbers (n INT) WITH (
          'connector' = 'datagen', 'fields.n.kind' = 'sequence',
          'fields.n.start' = '1', 'fields.n.end' = '9', 'number-of-rows' = '1');
        ALTER TABLE numbers SET ('number-of-rows' = '3');
        CREATE VIEW doubled AS SELECT n * 2 AS d FROM numbers;
        ALTER VIEW doubled RENAME TO evens;
        CREATE FUNCTION Backwards AS 'org.apache.hadoop.hive.ql.udf.UDFReverse';
    """)
    flink.reset()
    flink.use_hive_catalog("metastore", skep)
    flink.execute(f"USE {database_name}")
    assert flink.query_column("SELECT * FROM evens") == ["2", "4", "6"]
    assert flink.query_column("SHOW USER FUNCTIONS") == ["backwards"]

    flink.execute_script(f"USE `default`;\nDROP DATABASE {database_name} CASCADE;")
    assert database_name not in flink.query_column("SHOW DATABASES")
