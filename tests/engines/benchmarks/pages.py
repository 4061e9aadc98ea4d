"""Times the web pages, from a request to the last byte of its reply, on one plain HTTP connection."""

from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote

from harness.process import HOST, TIMEOUT_SECONDS, wait_until
from harness.skep import Skep

from . import data
from .commands import run_sql
from .figures import format_durations, measure_median_seconds, print_table
from .servers import Servers
from .sizes import CatalogSize, Sizes

# Exceeds the page size of the history page.
VERSION_COUNT = 25


def benchmark_pages(servers: Servers, sizes: Sizes) -> None:
    columns = {}
    for catalog in (sizes.small, sizes.large):
        columns[str(catalog)] = format_durations(
            _time_pages(servers.get_populated_skep(catalog), catalog, sizes.fast_run_count)
        )
    print_table("Page", columns)


def _build_requests(catalog: CatalogSize) -> dict[str, tuple[str, str]]:
    """Returns each page's path, and a substring expected in its response."""
    database, last_table = data.get_database_name(catalog), f"table{catalog.table_count - 1}"
    partitions_path = f"/table/{database}.events/partitions"
    last_day = data.build_partition_values(catalog.partition_count - 1)[0]
    return {
        "Lower bound: `/healthz`": ("/healthz", "ok"),
        "Overview": ("/", f"/database/{database}"),
        "Database": (f"/database/{database}", f"/table/{database}.table0"),
        "Hive table": (f"/table/{database}.{last_table}", "about column19"),
        "Flink table": ("/table/default.orders", f"topic{VERSION_COUNT}"),
        "Partitioned table": (f"/table/{database}.events", "about column19"),
        "Partitions": (partitions_path, f"dt={last_day}/h="),
        "Partitions, filtered by the first key": (f"{partitions_path}?q=" + quote("dt = 'day00000'"), "dt=day00000/h="),
        "History": ("/table/default.orders/history", f"Version {VERSION_COUNT}"),
        "Search for one table": (f"/search?q={last_table}", f"/table/{database}.{last_table}"),
        "Search that every table matches": ("/search?q=table", f"/table/{database}.table0"),
        "Search for a column": ("/search?q=column19", "#column-column19"),
        "Search that finds nothing": ("/search?q=absent", "No matching names."),
        "`/metrics`": ("/metrics", "skep_store_up 1"),
    }


def _time_pages(skep: Skep, catalog: CatalogSize, run_count: int) -> dict[str, float]:
    alter_statements = "".join(
        f"ALTER TABLE orders SET ('topic' = 'topic{number}');" for number in range(2, VERSION_COUNT + 1)
    )
    run_sql(skep, f"CREATE TABLE orders {data.KAFKA_TABLE}; {alter_statements}")
    skep.process.wait_for_port(skep.http_port)
    with closing(HTTPConnection(HOST, skep.http_port, timeout=TIMEOUT_SECONDS)) as connection:

        def get_page(path: str) -> str:
            connection.request("GET", path)
            response = connection.getresponse()
            assert response.status == 200, f"{path} returned status {response.status}"
            return response.read().decode()

        def time_page(path: str, expected: str) -> float:
            return measure_median_seconds(run_count, lambda _: get_page(path), expected)

        # Wait for the search index, which the server builds in the background.
        expected_metrics = (f'skep_tables{{kind="hive"}} {catalog.table_count + 1}\n', 'skep_tables{kind="flink"} 1\n')
        wait_until(lambda: [line for line in expected_metrics if line not in get_page("/metrics")], [])
        return {name: time_page(*request) for name, request in _build_requests(catalog).items()}
