"""Each major version of Hive stores its tables in Skep."""

import json

import pytest

from harness import classpaths
from harness.hive import HiveDriver, start_beeline
from harness.session import SqlError

# Newest first: pytest groups tests by their index in this list, and some tests run only on Hive 4.
VERSIONS = ["4.2", "4.0", "3.1"]
SALES_ROWS = [
    ["ink", "1", "2026-03-01", "2"],
    ["nib", "3", "2026-03-02", "2"],
    ["pad", "4", "2026-03-03", "10"],
    ["pen", "2", "2026-03-01", "10"],
]


@pytest.fixture(scope="module", params=VERSIONS)
def server(request, tmp_path_factory, skep):
    if request.param == "3.1":
        yield request.getfixturevalue("beeline")
    elif request.param == "4.2":
        with HiveDriver(tmp_path_factory.mktemp("hive-4.2"), skep) as session:
            yield session
    else:
        with start_beeline(tmp_path_factory.mktemp("hive-4"), skep, hive=classpaths.HIVE_4) as session:
            yield session


@pytest.fixture
def hive(server, database_name):
    server.use_new_database(database_name)
    return server


@pytest.fixture
def directory(skep, database_name):
    return skep.warehouse / f"{database_name}.db"


@pytest.fixture
def sales(hive):
    """Creates the table `sales`, and populates it with one dynamic-partition insert."""
    values = ", ".join("('{}', {}, '{}', {})".format(*row) for row in SALES_ROWS)
    hive.execute_script(f"""
        CREATE TABLE sales (item STRING, amount INT) PARTITIONED BY (dt STRING, shop INT);
        INSERT INTO sales PARTITION (dt, shop) VALUES {values};
    """)


def describe_formatted(hive, target):
    """Returns the output of `DESCRIBE FORMATTED target` as a map from label to value."""
    rows = hive.execute(f"DESCRIBE FORMATTED {target}")
    cells = [[cell.strip(" :") for cell in row if cell and cell.strip()] for row in rows]
    return {row[0]: row[1] for row in cells if len(row) > 1}


def test_databases_and_tables_are_created_altered_and_dropped(hive, database_name, directory):
    hive.execute_script(f"""
        ALTER DATABASE {database_name} SET DBPROPERTIES ('team' = 'billing');
        CREATE TABLE Notes (Id INT COMMENT '数量', body STRING) STORED AS ORC;
        ALTER TABLE notes ADD COLUMNS (tags ARRAY<STRING>);
        ALTER TABLE notes CHANGE id id BIGINT COMMENT 'wider';
        ALTER TABLE notes SET TBLPROPERTIES ('kept' = 'yes');
        CREATE TABLE drafts LIKE notes;
    """)
    assert "{team=billing}" in hive.execute(f"DESCRIBE DATABASE EXTENDED {database_name}")[0]
    assert hive.query_column("SHOW TABLES") == ["drafts", "notes"]
    columns = [row[:2] for row in hive.execute("DESCRIBE drafts")]
    assert columns == [["id", "bigint"], ["body", "string"], ["tags", "array<string>"]]
    assert hive.get_properties("notes")["kept"] == "yes"

    with pytest.raises(SqlError, match="already exists"):
        hive.execute("CREATE TABLE notes (id INT)")
    with pytest.raises(SqlError, match="not empty"):
        hive.execute(f"DROP DATABASE {database_name}")
    hive.execute("DROP TABLE drafts")
    assert [path.name for path in directory.iterdir()] == ["notes"]
    hive.execute(f"DROP DATABASE {database_name} CASCADE")
    assert database_name not in hive.query_column("SHOW DATABASES")
    assert not directory.exists()


def test_rows_are_inserted_overwritten_and_truncated(hive, sales):
    assert sorted(hive.execute("SELECT * FROM sales")) == SALES_ROWS
    hive.execute("INSERT OVERWRITE TABLE sales PARTITION (dt='2026-03-01', shop=2) VALUES ('gum', 9)")
    assert hive.query_column("SELECT item FROM sales") == ["gum", "nib", "pad", "pen"]

    hive.execute("CREATE TABLE large AS SELECT item FROM sales WHERE amount > 3")
    assert hive.query_column("SELECT * FROM large") == ["gum", "pad"]

    hive.execute("TRUNCATE TABLE sales PARTITION (dt='2026-03-01')")
    assert hive.query_column("SELECT item FROM sales") == ["nib", "pad"]
    hive.execute("TRUNCATE TABLE large")
    assert hive.execute("SELECT * FROM large") == []


def test_a_select_reads_only_the_matching_partitions(hive, sales):
    for predicate, expected_items in {
        "dt = '2026-03-02'": ["nib"],
        "shop > 9": ["pad", "pen"],
        "dt >= '2026-03-02' AND shop <> 2": ["pad"],
        "dt IN ('2026-03-02', '2026-03-03') OR shop = 7": ["nib", "pad"],
        "dt BETWEEN '2026-03-01' AND '2026-03-02'": ["ink", "nib", "pen"],
        "substr(dt, 10) = '3'": ["pad"],
        "dt = 'never'": [],
    }.items():
        query = f"SELECT item FROM sales WHERE {predicate}"
        assert hive.query_column(query) == expected_items, predicate
        inputs = json.loads(hive.execute(f"EXPLAIN DEPENDENCY {query}")[0][0])
        assert len(inputs["input_partitions"]) == len(expected_items), predicate


def test_analyze_stores_statistics_that_answer_queries(hive, sales):
    hive.execute_script("""
        SET hive.stats.autogather=false;
        CREATE TABLE totals AS SELECT item, amount FROM sales;
        SET hive.stats.autogather=true;
        ANALYZE TABLE totals COMPUTE STATISTICS;
        ANALYZE TABLE totals COMPUTE STATISTICS FOR COLUMNS;
        ANALYZE TABLE sales PARTITION (dt, shop) COMPUTE STATISTICS FOR COLUMNS;
    """)
    assert hive.get_properties("totals")["numRows"] == "4"
    amount_statistics = describe_formatted(hive, "totals amount")
    assert (amount_statistics["min"], amount_statistics["max"], amount_statistics["num_nulls"]) == ("1", "4", "0")
    assert describe_formatted(hive, "sales PARTITION (dt='2026-03-02', shop=2) amount")["max"] == "3"

    query = "SELECT count(*), max(amount) FROM sales"
    assert "TableScan" not in str(hive.execute(f"EXPLAIN {query}"))
    assert hive.execute(query) == [["4", "4"]]


def test_msck_repair_adds_and_drops_partitions(hive, directory):
    hive.execute_script("""
        CREATE EXTERNAL TABLE logs (line STRING) PARTITIONED BY (m INT);
        ALTER TABLE logs ADD PARTITION (m=1);
    """)
    for month in (2, 10):
        (directory / f"logs/m={month}").mkdir()
        (directory / f"logs/m={month}/lines").write_text(f"month {month}\n")
    hive.execute("MSCK REPAIR TABLE logs")
    assert hive.query_column("SHOW PARTITIONS logs") == ["m=1", "m=10", "m=2"]

    (directory / "logs/m=1").rmdir()
    hive.execute("MSCK REPAIR TABLE logs SYNC PARTITIONS")
    assert hive.query_column("SHOW PARTITIONS logs") == ["m=10", "m=2"]
    assert hive.query_column("SELECT line FROM logs") == ["month 10", "month 2"]

    hive.execute("DROP TABLE logs")
    assert (directory / "logs/m=2/lines").exists()


def test_partitions_are_dropped_by_value_and_by_range(hive, sales, directory):
    hive.execute("ALTER TABLE sales DROP PARTITION (dt='2026-03-01', shop=2)")
    assert hive.query_column("SELECT item FROM sales") == ["nib", "pad", "pen"]
    assert not (directory / "sales/dt=2026-03-01/shop=2").exists()

    hive.execute("ALTER TABLE sales DROP PARTITION (shop < 9)")
    assert hive.query_column("SELECT item FROM sales") == ["pad", "pen"]

    hive.execute("ALTER TABLE sales DROP IF EXISTS PARTITION (dt <= '2026-03-02'), PARTITION (dt='x')")
    assert hive.query_column("SHOW PARTITIONS sales") == ["dt=2026-03-03/shop=10"]
    assert [path.name for path in (directory / "sales").iterdir()] == ["dt=2026-03-03"]


def test_renames_move_the_data(hive, sales, directory):
    hive.execute("ALTER TABLE sales RENAME TO receipts")
    assert sorted(hive.execute("SELECT * FROM receipts")) == SALES_ROWS
    assert [path.name for path in directory.iterdir()] == ["receipts"]

    hive.execute("""ALTER TABLE receipts PARTITION (dt='2026-03-03', shop=10)
                RENAME TO PARTITION (dt='a/b', shop=1)""")
    assert hive.execute("SELECT item, dt FROM receipts WHERE shop = 1") == [["pad", "a/b"]]
    assert (directory / "receipts/dt=a%2Fb/shop=1").is_dir()


def test_a_partition_moves_to_another_table(hive, sales):
    hive.execute_script("""
        CREATE TABLE archive LIKE sales;
        ALTER TABLE archive EXCHANGE PARTITION (dt='2026-03-01') WITH TABLE sales;
    """)
    assert hive.query_column("SELECT item FROM archive") == ["ink", "pen"]
    assert hive.query_column("SELECT item FROM sales") == ["nib", "pad"]


def test_views_are_queried_replaced_and_dropped(hive, sales):
    hive.execute("CREATE VIEW early AS SELECT item FROM sales WHERE dt = '2026-03-01'")
    assert hive.query_column("SELECT * FROM early") == ["ink", "pen"]
    assert hive.query_column("SHOW VIEWS") == ["early"]

    hive.execute("ALTER VIEW early AS SELECT amount FROM sales WHERE dt < '2026-03-03'")
    assert hive.query_column("SELECT * FROM early") == ["1", "2", "3"]
    hive.execute("DROP VIEW early")
    assert hive.query_column("SHOW TABLES") == ["sales"]


def test_constraints_are_stored_enforced_and_dropped(hive):
    hive.execute_script("""
        CREATE TABLE shops (id INT, CONSTRAINT shop_key PRIMARY KEY (id) DISABLE NOVALIDATE);
        CREATE TABLE stock (
          item STRING CONSTRAINT named NOT NULL ENABLE,
          amount INT CONSTRAINT positive CHECK (amount > 0) ENABLE,
          unit STRING CONSTRAINT usual_unit DEFAULT 'piece' ENABLE,
          shop INT,
          CONSTRAINT one_each UNIQUE (item) DISABLE NOVALIDATE
        );
        ALTER TABLE stock ADD CONSTRAINT in_shop FOREIGN KEY (shop) REFERENCES shops (id)
          DISABLE NOVALIDATE;
    """)

    def get_constraint_names(table):
        rows = hive.execute(f"DESCRIBE FORMATTED {table}")
        return {row[1].strip() for row in rows if (row[0] or "").startswith("Constraint Name")}

    assert get_constraint_names("shops") == {"shop_key"}
    assert get_constraint_names("stock") == {"named", "positive", "usual_unit", "one_each", "in_shop"}

    hive.execute("INSERT INTO stock (item, amount, shop) VALUES ('pen', 1, 1)")
    violating_insert = "INSERT INTO stock VALUES ('ink', 0, 'jar', 1)"
    with pytest.raises(SqlError, match=r"MapRedTask|constraint violated"):
        hive.execute(violating_insert)
    hive.execute("ALTER TABLE stock DROP CONSTRAINT positive")
    hive.execute(violating_insert)
    assert sorted(hive.execute("SELECT item, unit FROM stock")) == [["ink", "jar"], ["pen", "piece"]]


def test_functions_are_created_called_and_dropped(hive, skep, database_name):
    hive.execute("CREATE FUNCTION Backwards AS 'org.apache.hadoop.hive.ql.udf.UDFReverse'")
    assert hive.execute("SELECT backwards('skep')") == [["peks"]]
    with skep.connect() as client:
        assert client.get_functions(database_name, "*") == ["backwards"]
        hive.execute("DROP FUNCTION backwards")
        assert client.get_functions(database_name, "*") == []


def test_typed_and_null_partitions_are_selected_and_dropped(hive):
    hive.execute_script("""
        CREATE TABLE calls (id INT) PARTITIONED BY (day DATE, line BIGINT);
        INSERT INTO calls PARTITION (day, line)
          VALUES (1, '2026-03-01', 5), (2, '2026-03-02', NULL), (3, '2026-04-01', 30);
    """)
    assert hive.query_column("SELECT id FROM calls WHERE line IS NULL") == ["2"]
    assert hive.query_column("SELECT id FROM calls WHERE line <> 5") == ["3"]
    assert hive.query_column("SELECT id FROM calls WHERE day < DATE '2026-04-01'") == ["1", "2"]

    hive.execute("ALTER TABLE calls DROP PARTITION (line = '__HIVE_DEFAULT_PARTITION__')")
    hive.execute("ALTER TABLE calls DROP PARTITION (day > '2026-03-15')")
    assert hive.query_column("SHOW PARTITIONS calls") == ["day=2026-03-01/line=5"]


def test_cascade_adds_columns_to_existing_partitions(hive, sales):
    hive.execute_script("""
        ALTER TABLE sales ADD COLUMNS (buyer STRING) CASCADE;
        ALTER TABLE sales ADD COLUMNS (seller STRING);
    """)
    columns = describe_formatted(hive, "sales PARTITION (dt='2026-03-02', shop=2)")
    assert columns["buyer"] == "string"
    assert "seller" not in columns


def test_files_are_loaded_and_a_partition_location_is_changed(hive, tmp_path):
    (tmp_path / "lines").write_text("from a file\n")
    hive.execute_script(f"""
        CREATE TABLE logs (line STRING) PARTITIONED BY (m INT);
        LOAD DATA LOCAL INPATH '{tmp_path}/lines' INTO TABLE logs PARTITION (m=1);
        ALTER TABLE logs ADD PARTITION (m=2);
        ALTER TABLE logs PARTITION (m=2) SET LOCATION '{tmp_path.as_uri()}';
    """)
    assert sorted(hive.execute("SELECT * FROM logs")) == [["from a file", "1"], ["from a file", "2"]]


@pytest.mark.parametrize("server", VERSIONS[:2], indirect=True)
def test_hive_4_filters_and_orders_partition_names(hive, sales):
    names = hive.execute("SHOW PARTITIONS sales WHERE dt < '2026-03-03' ORDER BY shop DESC, dt LIMIT 2")
    assert names == [["dt=2026-03-01/shop=10"], ["dt=2026-03-01/shop=2"]]
