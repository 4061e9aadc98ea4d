"""Times `skep sql` and `skep copy`, from process start to exit."""

from pathlib import Path

from harness.process import run_command
from harness.skep import Skep, get_binary_path

from . import data
from .figures import format_durations, measure_median_seconds, print_table
from .servers import HiveOnPostgres, Servers
from .sizes import CatalogSize, Sizes


def run_skep(*arguments: str | Path) -> str:
    # With a timeout, `subprocess` polls for the exit, and its sleep intervals would be included in the measurement.
    return run_command([get_binary_path(), *arguments], timeout=None)


def run_sql(skep: Skep, script: str) -> str:
    return run_skep("sql", "--uri", skep.uri, "-e", script)


def benchmark_sql(servers: Servers, sizes: Sizes) -> None:
    columns = {}
    for catalog in (sizes.small, sizes.large):
        skep = servers.get_populated_skep(catalog)
        durations = _time_statements(skep, catalog, sizes.fast_run_count)
        for table_count in sizes.script_table_counts:
            durations[f"A script that creates {table_count:,} tables"] = _time_script(
                skep, table_count, sizes.slow_run_count
            )
        columns[str(catalog)] = format_durations(durations)
    print_table("`skep sql`", columns)


def _time_statements(skep: Skep, catalog: CatalogSize, run_count: int) -> dict[str, float]:
    def time_statement(statement: str, expected: str = "") -> float:
        return measure_median_seconds(run_count, lambda index: run_sql(skep, statement.format(index)), expected)

    database = data.get_database_name(catalog)
    show_tables_sql, show_partitions_sql = f"SHOW TABLES FROM {database}", f"SHOW PARTITIONS {database}.events"
    assert {f"table{index}" for index in range(catalog.table_count)} <= set(run_sql(skep, show_tables_sql).split())
    assert run_sql(skep, show_partitions_sql).count("dt=") == catalog.partition_count

    run_sql(skep, "CREATE DATABASE scratch")
    durations = {
        "Lower bound: `skep --version`": measure_median_seconds(run_count, lambda _: run_skep("--version"), "skep"),
        "`CREATE TABLE`": time_statement(f"CREATE TABLE scratch.t{{}} {data.KAFKA_TABLE}"),
        "`ALTER TABLE … SET`": time_statement("ALTER TABLE scratch.t{} SET ('topic' = 'altered')"),
        "`SHOW CREATE TABLE`": time_statement("SHOW CREATE TABLE scratch.t{}", "'topic' = 'altered'"),
        "`DROP TABLE`": time_statement("DROP TABLE scratch.t{}"),
        "`SHOW TABLES`": time_statement(show_tables_sql, f"table{catalog.table_count - 1}"),
        "`SHOW PARTITIONS`": time_statement(
            show_partitions_sql, data.format_partition_name(catalog.partition_count - 1)
        ),
    }
    # DROP DATABASE fails if any table remains.
    run_sql(skep, "DROP DATABASE scratch")
    return durations


def _time_script(skep: Skep, table_count: int, run_count: int) -> float:
    create_statements = "".join(f"CREATE TABLE t{index} {data.KAFKA_TABLE};\n" for index in range(table_count))
    files = [skep.directory / f"script{index}.sql" for index in range(run_count)]
    for file in files:
        file.write_text(f"CREATE DATABASE {file.stem};\nUSE {file.stem};\n{create_statements}")
    seconds = measure_median_seconds(
        run_count, lambda index: run_skep("sql", "--uri", skep.uri, "-f", files[index]), ""
    )
    with skep.connect() as client:
        for file in files:
            assert len(client.get_all_tables(file.stem)) == table_count
            client.drop_database(file.stem, deleteData=True, cascade=True)
    return seconds


def benchmark_copy(servers: Servers, sizes: Sizes) -> None:
    columns = {}
    for catalog in (sizes.small, sizes.large):
        columns[f"From Skep: {catalog}"] = _time_copy(servers, servers.get_populated_skep(catalog), catalog)
    hive = servers.get_hive("3.1.3")
    # Copy the large catalog first, to warm up Hive for the small catalog.
    for catalog in (sizes.hive_catalog, sizes.small):
        data.populate_catalog(hive.port, catalog)
        columns[f"From Hive 3.1.3: {catalog}"] = _time_copy(servers, hive, catalog)
    print_table("`skep copy` into Skep, one run", columns)


def _time_copy(servers: Servers, source: Skep | HiveOnPostgres, catalog: CatalogSize) -> dict[str, str]:
    with Skep(servers.create_directory(), warehouse=source.warehouse) as target:
        arguments = ["copy", "--from", source.uri, "--to", target.uri, "--database", data.get_database_name(catalog)]

        def time_copy(*flags: str) -> float:
            return measure_median_seconds(1, lambda _: run_skep(*arguments, *flags), "The two metastores match.")

        durations = {"Copying and comparing": time_copy(), "Comparing alone, with `--check`": time_copy("--check")}
        data.assert_populated(target.port, catalog)
    return format_durations(durations)
