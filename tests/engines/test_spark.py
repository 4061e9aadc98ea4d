"""Each major version of Spark SQL stores its tables in Skep."""

import pytest

from harness.classpaths import SPARK_3, SPARK_4
from harness.session import SqlError
from harness.spark import Spark


@pytest.fixture(scope="module", params=[SPARK_3, SPARK_4], ids=lambda spark: spark.name)
def spark_jvm(request, tmp_path_factory, skep):
    with Spark(tmp_path_factory.mktemp("spark"), skep, request.param) as session:
        yield session


@pytest.fixture
def spark(spark_jvm, database_name):
    spark_jvm.use_new_database(database_name)
    return spark_jvm


@pytest.fixture(params=["USING parquet", "STORED AS TEXTFILE"], ids=["spark", "hive"])
def trips(request, spark):
    """Creates the table `trips`, in Spark's format or Hive's, with one row in each partition."""
    spark.execute_script(f"""
        CREATE TABLE trips (id INT) {request.param}
          PARTITIONED BY (day DATE, zone INT, city STRING);
        INSERT INTO trips VALUES
          (1, DATE '2026-03-01', 2, 'a.b'), (2, DATE '2026-03-01', 10, 'axb'),
          (3, DATE '2026-03-02', 2, 'Oslo'), (4, DATE '2026-03-03', NULL, 'a/b: c');
    """)


def test_a_managed_table_owns_its_directory(spark, skep, database_name):
    directory = skep.warehouse / f"{database_name}.db"
    spark.execute_script("""
        CREATE TABLE drafts USING parquet COMMENT '数量 🐝' AS SELECT 1 AS id;
        ALTER TABLE drafts ADD COLUMNS (body STRING);
        ALTER TABLE drafts RENAME TO notes;
        INSERT INTO notes VALUES (2, 'two');
    """)
    assert spark.execute("SELECT * FROM notes ORDER BY id") == [["1", None], ["2", "two"]]
    assert ["Comment", "数量 🐝", ""] in spark.execute("DESCRIBE EXTENDED notes")
    assert [path.name for path in directory.iterdir()] == ["notes"]

    with pytest.raises(SqlError, match="SCHEMA_NOT_EMPTY"):
        spark.execute(f"DROP DATABASE {database_name}")
    spark.execute("DROP TABLE notes")
    assert list(directory.iterdir()) == []


def test_an_external_table_leaves_its_files(spark, tmp_path):
    create_statement = f"""CREATE EXTERNAL TABLE logs (line STRING) PARTITIONED BY (m INT)
                 STORED AS PARQUET LOCATION '{tmp_path}'"""
    spark.execute_script(f"""
        {create_statement};
        INSERT INTO logs VALUES ('first', 1), ('second', 2);
        ALTER TABLE logs DROP PARTITION (m = 1);
        DROP TABLE logs;
        {create_statement};
    """)
    assert spark.execute("SELECT * FROM logs") == []
    spark.execute("MSCK REPAIR TABLE logs")
    assert spark.query_column("SELECT line FROM logs") == ["first", "second"]


def test_a_managed_table_is_created_under_its_database_location(spark, database_name, tmp_path):
    spark.execute_script(f"""
        CREATE DATABASE {database_name}_elsewhere LOCATION '{tmp_path}';
        USE {database_name}_elsewhere;
        CREATE TABLE notes (id INT) STORED AS ORC;
        INSERT INTO notes VALUES (1);
    """)
    description = spark.execute("DESCRIBE EXTENDED notes")
    assert ["Type", "MANAGED", ""] in description
    assert ["Location", f"file:{tmp_path}/notes", ""] in description
    assert spark.execute("SELECT * FROM notes") == [["1"]]


def test_dynamic_partitions_are_listed_and_dropped(spark, trips):
    assert spark.query_column("SHOW PARTITIONS trips") == [
        "day=2026-03-01/zone=10/city=axb",
        "day=2026-03-01/zone=2/city=a.b",
        "day=2026-03-02/zone=2/city=Oslo",
        "day=2026-03-03/zone=__HIVE_DEFAULT_PARTITION__/city=a%2Fb%3A c",
    ]
    spark.execute_script("""
        ALTER TABLE trips DROP PARTITION (city = 'a.b');
        INSERT OVERWRITE trips PARTITION (day = '2026-03-02', zone, city) VALUES (5, 2, 'Oslo');
    """)
    assert spark.query_column("SELECT id FROM trips") == ["2", "4", "5"]


def test_the_metastore_sends_only_the_matching_partitions(spark, trips):
    for predicate, expected_ids in {
        "day = DATE '2026-03-01'": ["1", "2"],
        "day > DATE '2026-03-01' AND city != 'Oslo'": ["4"],
        "zone > 9": ["2"],
        "zone IN (2, 7)": ["1", "3"],
        "city LIKE 'Os%' OR city = 'axb'": ["2", "3"],
        "city = 'a/b: c'": ["4"],
    }.items():
        initial_count = spark.get_fetched_partition_count()
        assert spark.query_column(f"SELECT id FROM trips WHERE {predicate}") == expected_ids, predicate
        assert spark.get_fetched_partition_count() - initial_count == len(expected_ids), predicate


def test_views_and_statistics_are_persisted(spark):
    spark.execute_script("""
        CREATE TABLE scores USING parquet AS SELECT * FROM VALUES (3), (8) AS t (points);
        CREATE VIEW high AS SELECT * FROM scores WHERE points > 5;
        ANALYZE TABLE scores COMPUTE STATISTICS FOR ALL COLUMNS;
    """)
    assert spark.execute("SELECT * FROM high") == [["8"]]
    assert [row[1] for row in spark.execute("SHOW VIEWS")] == ["high"]
    assert ["max", "8"] in spark.execute("DESCRIBE EXTENDED scores points")
