"""Smoke tests: the benchmarks run, and every server passes their checks. Timings are ignored."""

import re

import pytest

from benchmark import prepare_delayed_run, prepare_isolation_run, prepare_loopback_run
from benchmarks.__main__ import BENCHMARKS
from benchmarks.servers import HIVE_POOL_SIZE, Servers
from benchmarks.sizes import SMALL
from harness.process import run_command
from harness.skep import PROJECT_ROOT

BENCHMARK_COMMAND = ["cargo", "test", "--locked", "--bench", "metastore", "--"]
SHORT_RUN_FLAGS = ["--partitions", "100", "--time", "10ms", "--min-rounds", "1"]

# `paimon-first` is excluded because it starts four JVMs.
LAST_ROWS = {
    "sql": "A script that creates 20 tables",
    "pages": "`/metrics`",
    "copy": "Comparing alone, with `--check`",
    "flink": "All of these",
    "spark": "All of these",
    "paimon-memory": "The server's memory, at most",
    "paimon-idle": "Watching them every 1 s",
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    # Keep the harness's fast-start flags: the optimising JIT compiler only costs CPU in a run this short.
    with Servers(tmp_path_factory.mktemp("benchmarks"), hive_jvm_flags=()) as servers:
        yield servers


def parse_rows(report: str) -> dict[str, list[str]]:
    """Maps the first cell of each Markdown row in `report` to the row's other cells."""
    rows = (line[2:-2].split(" | ") for line in report.splitlines() if line.startswith("| "))
    return {name: cells for name, *cells in rows}


def test_a_short_run_reports_on_every_server(servers, tmp_path):
    flags = [*SHORT_RUN_FLAGS, "--tables", "100", "--chart", tmp_path / "chart.svg"]
    with prepare_loopback_run(servers, BENCHMARK_COMMAND) as command:
        report = run_command([*command, *flags], cwd=PROJECT_ROOT)
    assert "| Skep | Skep with logins | Skep on PostgreSQL | Hive 3.1.3 | Hive 4.0.1 |" in report
    assert "| drop the partitioned table |" in report
    for operation in ("alter_table", "add and drop partitions", "lock and unlock"):
        assert f"| 16 clients: {operation} |" in report
        rates = parse_rows(report)[f"16 clients, two Skep servers: {operation}"][:5]
        assert [bool(rate) for rate in rates] == [False, False, True, True, True]
    assert "get_table" in (tmp_path / "chart.svg").read_text()


def test_a_delayed_run_reports_round_trips_and_goals(servers):
    flags = [*SHORT_RUN_FLAGS, "--tables", "16", "--only", "get_primary_keys", "--only", "lock", "--only", "cascade"]
    with prepare_delayed_run(servers, BENCHMARK_COMMAND) as command:
        report = run_command([*command, *flags], cwd=PROJECT_ROOT)
        relayed_database = f"datname LIKE 'hive4%' AND datname <> 'hive4_{servers.postgres.port}'"
        connection_count = servers.postgres.execute(f"SELECT count(*) FROM pg_stat_activity WHERE {relayed_database}")
    assert int(connection_count) >= 2 * HIVE_POOL_SIZE
    round_trip_ms, delay_ms = re.search(r"Round trip to PostgreSQL: (\S+) ms .* delay of (\S+) ms", report).groups()
    assert float(round_trip_ms) >= float(delay_ms) >= 0.5
    rows = parse_rows(report)
    assert rows["Read"] == ["Skep on PostgreSQL", "Hive 4.0.1", "Speedup", "Skep's round trips", "Meets goal"]
    for call in ("get_primary_keys", "lock", "unlock"):
        *_, round_trip_count, goal = rows[call]
        assert round_trip_count.isdigit()
        assert goal in ("Yes", "Yes: one round trip", "**No**")
    assert rows["16 clients, two Skep servers: lock and unlock"][-1] in ("Yes", "**No**")
    assert "cascade" not in report


def test_an_isolation_run_reports_every_load_on_both_stores(servers):
    with prepare_isolation_run(servers, BENCHMARK_COMMAND) as command:
        report = run_command([*command, "--load-percent", "1"], cwd=PROJECT_ROOT)
    for store, table in zip(("SQLite", "PostgreSQL"), report.strip().split("\n\n"), strict=True):
        rows = parse_rows(table)
        assert rows.pop(f"Load on {store}") == ["Duration", "get_table p99 (max)", "heartbeat p99 (max)", "Peak memory"]
        assert [cells[-1].endswith(" MB") for cells in rows.values()] == [True] * 7
    assert "failed" not in report


@pytest.mark.parametrize("part", LAST_ROWS)
def test_a_small_run_prints_the_complete_table(servers, part, capsys):
    BENCHMARKS[part](servers, SMALL)
    heading, *cells = capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")
    assert heading == LAST_ROWS[part]
    assert {cell[:1].isdigit() for cell in cells} == {True}
