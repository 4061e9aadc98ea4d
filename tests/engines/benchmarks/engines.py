"""Times a DDL script in Flink and in Spark, through their own Hive clients, on each metastore.

The JVMs are started and warmed up first. Runs then alternate between metastores, so that ongoing JIT compilation
does not bias the comparison. A statement's time includes the round trip over the session's pipe.
"""

import statistics
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from harness.classpaths import SPARK_3
from harness.flink import Flink
from harness.session import Session
from harness.skep import Skep
from harness.spark import Spark

from . import data
from .figures import format_durations, format_ratio, print_table, time_call
from .servers import HIVE_RELEASES, Servers
from .sizes import CatalogSize, Sizes

LISTING_COUNT = 10
PARTITION_KEYS = "dt STRING, h INT"


@dataclass(frozen=True)
class Dialect:
    """An engine, and the statement suffixes that differ between engines."""

    engine: str
    release: str
    table: str
    partitioned_table: str
    alter_clause: str


FLINK = Dialect(
    "Flink",
    "1.20",
    table=data.KAFKA_TABLE,
    partitioned_table=f"({data.COLUMNS_SQL}, {PARTITION_KEYS}) PARTITIONED BY (dt, h) WITH ('connector' = 'hive')",
    alter_clause="SET ('topic' = 'altered')",
)
SPARK = Dialect(
    "Spark",
    "3.5",
    table=f"({data.COLUMNS_SQL}) STORED AS PARQUET",
    partitioned_table=f"({data.COLUMNS_SQL}) PARTITIONED BY ({PARTITION_KEYS}) STORED AS PARQUET",
    alter_clause="SET TBLPROPERTIES ('topic' = 'altered')",
)


def benchmark_flink(servers: Servers, sizes: Sizes) -> None:
    with (
        Skep(servers.create_directory()) as skep,
        Skep(servers.create_directory(), store=servers.postgres.create_store("skep_for_flink")) as postgres_skep,
        Flink(servers.create_directory()) as session,
    ):
        hive_servers = {f"Hive {release}": servers.get_hive(release) for release in HIVE_RELEASES}
        catalogs = {}
        for name, metastore in {"Skep": skep, "Skep on PostgreSQL": postgres_skep, **hive_servers}.items():
            catalog = f"metastore{metastore.port}"
            session.use_hive_catalog(catalog, metastore)
            catalogs[name] = (session, catalog)
        catalogs["Lower bound: Flink's catalog in memory"] = (session, "default_catalog")
        _compare_metastores(FLINK, catalogs, sizes)


def benchmark_spark(servers: Servers, sizes: Sizes) -> None:
    with ExitStack() as exit_stack:
        skep = exit_stack.enter_context(Skep(servers.create_directory()))
        catalogs = {}
        # A Spark session cannot switch metastores. Its client calls `get_table`, which Hive 4.0.1 removed.
        for name, metastore in {"Skep": skep, "Hive 3.1.3": servers.get_hive("3.1.3")}.items():
            session = exit_stack.enter_context(Spark(servers.create_directory(), metastore, SPARK_3))
            catalogs[name] = (session, "spark_catalog")
        _compare_metastores(SPARK, catalogs, sizes)


def _compare_metastores(dialect: Dialect, catalogs: Mapping[str, tuple[Session, str]], sizes: Sizes) -> None:
    """`catalogs` maps each metastore's name to a session and the name of its catalog in that session."""
    runs = {name: [] for name in catalogs}
    for index in range(sizes.warmup_run_count + sizes.slow_run_count):
        for name, (session, catalog) in catalogs.items():
            session.use_new_database(f"{catalog}.{dialect.engine.lower()}{index}")
            durations = dict(_time_phases(session, dialect, sizes.engine_catalog))
            runs[name].append({**durations, "All of these": sum(durations.values())})

    medians = {
        name: {
            phase: statistics.median(run[phase] for run in metastore_runs[sizes.warmup_run_count :])
            for phase in metastore_runs[0]
        }
        for name, metastore_runs in runs.items()
    }
    hive_medians = [durations for name, durations in medians.items() if name.startswith("Hive")]
    speedups = {
        phase: format_ratio(min(hive[phase] for hive in hive_medians) / skep_seconds)
        for phase, skep_seconds in medians["Skep"].items()
    }
    columns = {name: format_durations(durations) for name, durations in medians.items()}
    print_table(f"{dialect.engine} {dialect.release}", {**columns, "Gain of Skep": speedups})


def _time_phases(session: Session, dialect: Dialect, size: CatalogSize) -> Iterator[tuple[str, float]]:
    """Runs the script once in an empty database, and yields each phase's name and duration in seconds."""

    def time_phase(name: str, statements: list[str], row_count: int | None = None) -> tuple[str, float]:
        seconds, results = time_call(lambda: [session.execute(statement) for statement in statements])
        assert row_count is None or all(len(result) == row_count for result in results), f"{name} returned {results}"
        return f"`{name}`, {len(statements)} times", seconds

    tables = [f"t{index}" for index in range(size.table_count)]
    yield time_phase("CREATE TABLE", [f"CREATE TABLE {table} {dialect.table}" for table in tables])
    yield time_phase("ALTER TABLE", [f"ALTER TABLE {table} {dialect.alter_clause}" for table in tables])
    assert "'altered'" in session.execute(f"SHOW CREATE TABLE {tables[-1]}")[0][0]
    yield time_phase("DESCRIBE", [f"DESCRIBE {table}" for table in tables], row_count=len(data.COLUMNS))
    yield time_phase("SHOW TABLES", ["SHOW TABLES"] * LISTING_COUNT, row_count=size.table_count)
    yield time_phase("DROP TABLE", [f"DROP TABLE {table}" for table in tables])
    assert session.execute("SHOW TABLES") == []

    session.execute(f"CREATE TABLE events {dialect.partitioned_table}")
    specs = ["(dt = '{}', h = {})".format(*data.build_partition_values(index)) for index in range(size.partition_count)]
    yield time_phase("ADD PARTITION", [f"ALTER TABLE events ADD PARTITION {spec}" for spec in specs])
    yield time_phase("SHOW PARTITIONS", ["SHOW PARTITIONS events"] * LISTING_COUNT, row_count=size.partition_count)
    yield time_phase("DROP PARTITION", [f"ALTER TABLE events DROP PARTITION {spec}" for spec in specs])
    assert session.execute("SHOW PARTITIONS events") == []
