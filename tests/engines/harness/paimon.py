"""Helpers for the Paimon tests, fixtures and benchmark: edge-case partition values, and partition listing."""

from .skep import connect_thrift

OLD_PAIMON = "0.9.0"
SYNC_OPTION = "'metastore.partitioned-table' = 'true'"

TYPED_SCHEMA = """(v INT, s STRING, i INT, d DATE, ts TIMESTAMP(3), fine TIMESTAMP(9))
    PARTITIONED BY (s, i, d, ts, fine)"""
TYPED_ROWS = r"""VALUES
    (1, 'plain', 7, DATE '2023-01-01', TIMESTAMP '2023-01-01 10:00:00',
        TIMESTAMP '2023-01-01 10:00:00.123456789'),
    (2, 'plain', 7, DATE '2023-01-01', TIMESTAMP '2023-01-01 10:00:00',
        TIMESTAMP '2023-01-01 10:00:00.123456789'),
    (3, 'a/b=c:{d}%e#?*', -1, DATE '1969-12-31', TIMESTAMP '1969-12-31 23:59:59.120',
        TIMESTAMP '2023-01-01 10:00:01.000100'),
    (4, '数量 +x''\', 0, DATE '9999-12-31', TIMESTAMP '2023-01-01 10:00:01',
        TIMESTAMP '2023-01-01 00:00:00'),
    (5, CAST(NULL AS STRING), CAST(NULL AS INT), CAST(NULL AS DATE), CAST(NULL AS TIMESTAMP(3)),
        CAST(NULL AS TIMESTAMP(9)))"""


def use_filesystem_catalog(flink, name: str, warehouse) -> None:
    """Creates and selects a Paimon filesystem catalog, which does not update any metastore."""
    options = f"'type' = 'paimon', 'warehouse' = '{warehouse.as_uri()}', 'cache-enabled' = 'false'"
    flink.execute(f"CREATE CATALOG {name} WITH ({options})")
    flink.execute(f"USE CATALOG {name}")


def get_partition_values(metastore, database: str, table: str) -> dict[str, list[str]]:
    """Returns each partition's values, keyed by its location relative to the table's location."""
    with connect_thrift(metastore) as client:
        root = client.get_table(database, table).sd.location
        partitions = client.get_partitions(database, table, -1)
    return {partition.sd.location.removeprefix(f"{root}/").rstrip("/"): partition.values for partition in partitions}
