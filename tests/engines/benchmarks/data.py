"""The benchmarks' test data: tables of 20 columns, including one table with many partitions."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from hive_metastore import ttypes as hive
from hive_metastore.ThriftHiveMetastore import Client
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport

from harness.process import HOST

from .sizes import CatalogSize

COLUMNS = {f"column{index}": "STRING" if index % 2 else "BIGINT" for index in range(20)}
COLUMNS_SQL = ", ".join(f"{name} {column_type}" for name, column_type in COLUMNS.items())
KAFKA_TABLE = f"({COLUMNS_SQL}) WITH ('connector' = 'kafka', 'topic' = 'orders', 'format' = 'json')"
PARTITIONS_PER_DAY = 100
PARTITION_BATCH_SIZE = 1_000
PARQUET_PACKAGE = "org.apache.hadoop.hive.ql.io.parquet"


def get_database_name(catalog: CatalogSize) -> str:
    """Returns a name that includes the sizes in `catalog`, so that one Hive can store several catalogs."""
    return f"shop_{catalog.table_count}_{catalog.partition_count}"


def build_partition_values(index: int) -> list[str]:
    return [f"day{index // PARTITIONS_PER_DAY:05}", str(index % PARTITIONS_PER_DAY)]


def format_partition_name(index: int) -> str:
    return "dt={}/h={}".format(*build_partition_values(index))


def populate_catalog(port: int, catalog: CatalogSize) -> None:
    """Creates the tables `table0` to `tableN`, and the partitioned table `events`."""
    name = get_database_name(catalog)
    descriptor = hive.StorageDescriptor(
        cols=[
            hive.FieldSchema(column, column_type.lower(), f"about {column}") for column, column_type in COLUMNS.items()
        ],
        inputFormat=f"{PARQUET_PACKAGE}.MapredParquetInputFormat",
        outputFormat=f"{PARQUET_PACKAGE}.MapredParquetOutputFormat",
        serdeInfo=hive.SerDeInfo(serializationLib=f"{PARQUET_PACKAGE}.serde.ParquetHiveSerDe", parameters={}),
        numBuckets=-1,
    )

    def build_table(table_name: str, *keys: hive.FieldSchema) -> hive.Table:
        return hive.Table(table_name, name, "bench", sd=descriptor, partitionKeys=list(keys), tableType="MANAGED_TABLE")

    def build_partition(index: int) -> hive.Partition:
        statistics = {"numFiles": "3", "numRows": "123456", "totalSize": "7890123"}
        return hive.Partition(build_partition_values(index), name, "events", sd=descriptor, parameters=statistics)

    with _connect_accelerated(port) as client:
        client.create_database(hive.Database(name))
        for index in range(catalog.table_count):
            client.create_table(build_table(f"table{index}"))
        client.create_table(build_table("events", hive.FieldSchema("dt", "string"), hive.FieldSchema("h", "int")))
        indexes = range(catalog.partition_count)
        for start in indexes[::PARTITION_BATCH_SIZE]:
            client.add_partitions([build_partition(index) for index in indexes[start : start + PARTITION_BATCH_SIZE]])


def assert_populated(port: int, catalog: CatalogSize) -> None:
    with _connect_accelerated(port) as client:
        tables = client.get_tables(get_database_name(catalog), "table*")
        partitions = client.get_partition_names(get_database_name(catalog), "events", -1)
    assert CatalogSize(len(tables), len(partitions)) == catalog


@contextmanager
def _connect_accelerated(port: int) -> Iterator[Client]:
    """Yields a client with Thrift's C encoder. The pure Python encoder would dominate the setup time."""
    with closing(TBufferedTransport(TSocket(HOST, port))) as transport:
        transport.open()
        yield Client(TBinaryProtocolAccelerated(transport))
