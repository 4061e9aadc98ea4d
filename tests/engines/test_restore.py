"""`skep restore` recovers tables that Hive dropped or altered."""

import pytest

from harness.session import SqlError

ROWS = [["ink", "2026-03-01"], ["pen", "2026-03-02"]]


def test_a_dropped_table_is_restored_with_its_rows_and_statistics(skep, beeline, database_name):
    name = f"{database_name}.sales"
    beeline.use_new_database(database_name)
    beeline.execute_script("""
        CREATE TABLE sales (item STRING) PARTITIONED BY (dt STRING);
        INSERT INTO sales PARTITION (dt) VALUES ('ink', '2026-03-01'), ('pen', '2026-03-02');
        ANALYZE TABLE sales PARTITION (dt) COMPUTE STATISTICS FOR COLUMNS;
    """)
    # Neither the insert nor the statistics update created a version.
    assert skep.run_cli("history", name).stdout.startswith("version 1 ")

    def get_statistics():
        with skep.connect() as client:
            return client.get_partition_column_statistics(database_name, "sales", "dt=2026-03-01", "item")

    original_statistics = get_statistics()
    for drop_statement in ["DROP TABLE sales", f"DROP DATABASE {database_name} CASCADE"]:
        beeline.execute(drop_statement)
        with pytest.raises(SqlError):
            beeline.execute(f"SELECT * FROM {name}")
        assert "2 partitions and its files" in skep.run_cli_checked("restore", name)
        assert sorted(beeline.execute(f"SELECT * FROM {name}")) == ROWS
        assert get_statistics() == original_statistics

    beeline.execute("ALTER TABLE sales REPLACE COLUMNS (renamed STRING) CASCADE")
    skep.run_cli_checked("restore", name, "--version", "1")
    assert beeline.query_column("SELECT item FROM sales") == ["ink", "pen"]

    beeline.execute("DROP TABLE sales PURGE")
    result = skep.run_cli("restore", name)
    assert result.returncode == 1
    assert "were purged" in result.stderr
