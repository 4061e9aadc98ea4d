"""Measures the Paimon sync: the first sync against Paimon's repair, peak memory, and idle CPU usage.

Memory and CPU time are read from /proc, so this module requires Linux.
"""

import os
import re
import shutil
import statistics
import time
from pathlib import Path

from harness import classpaths
from harness.flink import Flink
from harness.hive import HiveMetastore
from harness.paimon import OLD_PAIMON, SYNC_OPTION
from harness.process import run_command
from harness.skep import PROJECT_ROOT, Skep, connect_thrift

from .commands import run_skep, run_sql
from .figures import format_duration, format_ratio, print_table, time_call
from .servers import Servers
from .sizes import Sizes

SYNC_DISABLED_FLAGS = ("--paimon-sync-interval", "off")
TABLE_DEFINITION = f"(v INT, p INT) PARTITIONED BY (p) WITH ({SYNC_OPTION})"
# The sync reads a changed table again in the next round, so the first intervals are not idle.
WARMUP_INTERVAL_COUNT = 2.5
IDLE_INTERVAL_COUNT = 4


def benchmark_first_sync(servers: Servers, sizes: Sizes) -> None:
    partition_count = sizes.paimon_partition_count
    warehouse, table = _create_table(servers)
    _commit_files(table, partition_count, 1)
    # Create the partition directories as a writer would, so that Hive's time excludes their creation.
    for partition in range(partition_count):
        (table / f"p={partition}").mkdir()

    run_seconds = []
    for _ in range(sizes.slow_run_count):
        with Skep(servers.create_directory(), *SYNC_DISABLED_FLAGS) as skep:
            run_seconds.append(_time_registration(skep, warehouse))
            assert _count_partitions(skep) == partition_count
    skep_seconds = statistics.median(run_seconds)
    durations, speedups = {"`skep paimon sync`": format_duration(skep_seconds)}, {}

    for release in (classpaths.PAIMON, OLD_PAIMON):
        with (
            HiveMetastore(servers.create_directory()) as hive,
            Flink(servers.create_directory(), paimon=release) as flink,
        ):
            flink.use_paimon_catalog("lake", hive, {"warehouse": warehouse.as_uri()})
            # Warm up, so that class loading and the creation of Hive's schema are not timed.
            flink.execute(f"CREATE TABLE warm {TABLE_DEFINITION}")
            flink.execute_script("INSERT INTO warm VALUES (1, 1);\nCALL sys.repair('default.warm');\nDROP TABLE warm;")
            repair_seconds, _ = time_call(flink.execute, "CALL sys.repair('bench')")
            assert _count_partitions(hive) == partition_count
        row = f"Paimon {release}'s repair, on Hive 3.1.3 with Derby in memory"
        durations[row], speedups[row] = format_duration(repair_seconds), format_ratio(repair_seconds / skep_seconds)
    print_table(f"First sync of {partition_count:,} partitions", {"Time": durations, "Gain of Skep": speedups})


def benchmark_memory(servers: Servers, sizes: Sizes) -> None:
    partition_count = sizes.paimon_partition_count
    warehouse, table = _create_table(servers)
    columns, committed_count = {}, 0
    for commit_count in sizes.paimon_commit_counts:
        _commit_files(table, partition_count, commit_count - committed_count)
        committed_count = commit_count
        with Skep(servers.create_directory(), *SYNC_DISABLED_FLAGS) as skep:
            seconds = _time_registration(skep, warehouse)
            peak_megabytes = int(re.search(r"VmHWM:\s*(\d+)", _read_proc_file(skep, "status"))[1]) // 1024
            with skep.connect() as client:
                last_partition = client.get_partition("bench", "t", [str(partition_count - 1)])
            assert last_partition.parameters["numFiles"] == str(commit_count)
        measurements = {"Time": format_duration(seconds), "The server's memory, at most": f"{peak_megabytes} MB"}
        columns[f"{commit_count * partition_count:,} manifest entries"] = measurements
    print_table("First sync", columns)


def benchmark_idle(servers: Servers, sizes: Sizes) -> None:
    warehouse, interval = servers.create_directory(), sizes.sync_interval_seconds
    for index in range(sizes.idle_table_count):
        shutil.copytree(PROJECT_ROOT / "testdata/paimon/warehouse/v1.db/kinds", warehouse / f"bench.db/t{index}")
    with Skep(servers.create_directory(), "--paimon-sync-interval", f"{interval}s") as skep:
        seconds = _time_registration(skep, warehouse)
        with skep.connect() as client:
            assert len(client.get_all_tables("bench")) == sizes.idle_table_count
        time.sleep(WARMUP_INTERVAL_COUNT * interval)
        initial_cpu_seconds = _get_cpu_seconds(skep)
        time.sleep(IDLE_INTERVAL_COUNT * interval)
        cpu_fraction = (_get_cpu_seconds(skep) - initial_cpu_seconds) / (IDLE_INTERVAL_COUNT * interval)
    measurements = {
        "Registering them": format_duration(seconds),
        f"Watching them every {interval} s": f"{cpu_fraction:.2%} of a core",
    }
    print_table("Idle Paimon tables", {f"{sizes.idle_table_count:,} tables": measurements})


def _create_table(servers: Servers) -> tuple[Path, Path]:
    """Creates an empty, unregistered table. Returns the warehouse and the table's directory."""
    with Skep(servers.create_directory(), *SYNC_DISABLED_FLAGS) as skep:
        catalog_ddl = (
            f"CREATE CATALOG lake WITH ('type' = 'paimon', 'metastore' = 'hive', 'warehouse' = '{skep.warehouse}')"
        )
        run_sql(skep, f"{catalog_ddl}; CREATE DATABASE lake.bench; CREATE TABLE lake.bench.t {TABLE_DEFINITION}")
    return skep.warehouse, skep.warehouse / "bench.db/t"


def _commit_files(table: Path, partition_count: int, commit_count: int) -> None:
    classpath = classpaths.build_flink_classpath("1.20.1", "3.1.3", OLD_PAIMON)
    classes = classpath.compile("ManyFiles.java")
    run_command(classpath.build_command("ManyFiles", table, partition_count, commit_count, classpath_prefix=[classes]))


def _time_registration(skep: Skep, warehouse: Path) -> float:
    seconds, _ = time_call(run_skep, "paimon", "sync", "--warehouse", warehouse, "--uri", skep.uri)
    return seconds


def _count_partitions(metastore: Skep | HiveMetastore) -> int:
    with connect_thrift(metastore) as client:
        return len(client.get_partition_names("bench", "t", -1))


def _read_proc_file(skep: Skep, file: str) -> str:
    return Path(f"/proc/{skep.process.child.pid}/{file}").read_text()


def _get_cpu_seconds(skep: Skep) -> float:
    user_ticks, system_ticks = _read_proc_file(skep, "stat").split()[13:15]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")
