"""Workload sizes for a full benchmark run and for a smoke test."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CatalogSize:
    """The number of unpartitioned tables, and the partition count of one additional table."""

    table_count: int
    partition_count: int

    def __str__(self) -> str:
        return f"{self.table_count:,} tables, {self.partition_count:,} partitions"


@dataclass(frozen=True)
class Sizes:
    small: CatalogSize
    large: CatalogSize
    # The largest catalog that is loaded into Hive.
    hive_catalog: CatalogSize
    # Run counts for operations that take milliseconds and seconds, respectively. The median is reported.
    fast_run_count: int
    slow_run_count: int
    # The number of tables that each `skep sql` script creates.
    script_table_counts: tuple[int, ...]
    # The objects that an engine's script creates and drops, and the number of untimed warm-up runs.
    engine_catalog: CatalogSize
    warmup_run_count: int
    paimon_partition_count: int
    paimon_commit_counts: tuple[int, ...]
    idle_table_count: int
    sync_interval_seconds: int


FULL = Sizes(
    small=CatalogSize(100, 100),
    large=CatalogSize(10_000, 100_000),
    hive_catalog=CatalogSize(1_000, 10_000),
    fast_run_count=31,
    slow_run_count=3,
    script_table_counts=(10, 1_000),
    engine_catalog=CatalogSize(30, 30),
    warmup_run_count=3,
    paimon_partition_count=10_000,
    paimon_commit_counts=(10, 100),
    idle_table_count=1_000,
    sync_interval_seconds=10,
)

SMALL = Sizes(
    small=CatalogSize(2, 2),
    large=CatalogSize(150, 150),
    hive_catalog=CatalogSize(10, 10),
    fast_run_count=3,
    slow_run_count=1,
    script_table_counts=(2, 20),
    engine_catalog=CatalogSize(2, 2),
    warmup_run_count=0,
    paimon_partition_count=20,
    paimon_commit_counts=(2,),
    idle_table_count=10,
    sync_interval_seconds=1,
)
