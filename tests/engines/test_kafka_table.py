"""A Kafka table is declared once in Flink, and shared with another Flink and with Hive."""

import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from harness.flink import Flink

CREATE_TABLE_DDL = """
CREATE TABLE OrderEvents (
  `orderId` BIGINT,
  `buyer` STRING,
  `placed` TIMESTAMP(3) METADATA FROM 'timestamp',
  `offset` BIGINT METADATA VIRTUAL,
  WATERMARK FOR placed AS placed - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = 'orders',
  'properties.bootstrap.servers' = '{broker}',
  'properties.group.id' = 'billing',
  'scan.startup.mode' = 'latest-offset',
  'format' = 'json', -- a comment may follow an option
  'json.ignore-parse-errors' = 'true'
)
"""

EXPECTED_PROPERTIES = {
    "is_generic": "true",
    "flink.connector": "kafka",
    "flink.topic": "orders",
    "flink.properties.group.id": "billing",
    "flink.scan.startup.mode": "latest-offset",
    "flink.format": "json",
    "flink.json.ignore-parse-errors": "true",
    "flink.schema.0.name": "orderId",
    "flink.schema.0.data-type": "BIGINT",
    "flink.schema.1.name": "buyer",
    "flink.schema.1.data-type": "VARCHAR(2147483647)",
    "flink.schema.2.name": "placed",
    "flink.schema.2.data-type": "TIMESTAMP(3)",
    "flink.schema.2.metadata": "timestamp",
    "flink.schema.2.virtual": "false",
    "flink.schema.3.name": "offset",
    "flink.schema.3.data-type": "BIGINT",
    "flink.schema.3.metadata": "offset",
    "flink.schema.3.virtual": "true",
    "flink.schema.watermark.0.rowtime": "placed",
    "flink.schema.watermark.0.strategy.expr": "`placed` - INTERVAL '5' SECOND",
    "flink.schema.watermark.0.strategy.data-type": "TIMESTAMP(3)",
}

FIRST_ORDERS = [["1", "ada", "0"], ["2", "bo", "1"], ["3", "cy", "2"]]
SELECT_PREFIX = "SELECT orderId, buyer, `offset` FROM"
EARLIEST_OFFSET_HINT = "/*+ OPTIONS('scan.startup.mode'='earliest-offset') */"


def insert_order(flink, order_id, buyer):
    flink.execute(f"INSERT INTO OrderEvents VALUES ({order_id}, '{buyer}', LOCALTIMESTAMP)")


@pytest.fixture(scope="module")
def skep(parametrized_skep):
    return parametrized_skep


@pytest.fixture(scope="module")
def reader(tmp_path_factory, skep, kafka, flink_jvm):
    """A second Flink process that uses the database `shop`. The topic contains `FIRST_ORDERS`."""
    with Flink(tmp_path_factory.mktemp("second-flink")) as second_flink:
        flink_jvm.reset()
        flink_jvm.use_hive_catalog("metastore", skep)
        flink_jvm.execute_script("CREATE DATABASE shop;\nUSE shop;")
        flink_jvm.execute(CREATE_TABLE_DDL.format(broker=kafka.address))
        for order_id, buyer, _ in FIRST_ORDERS:
            insert_order(flink_jvm, order_id, buyer)

        second_flink.reset("streaming")
        second_flink.use_hive_catalog("metastore", skep)
        second_flink.execute("USE shop")
        yield second_flink


@pytest.fixture
def writer(skep, kafka, flink, reader):
    """The first Flink process, which has just recreated the table in the database `shop`."""
    flink.use_hive_catalog("metastore", skep)
    flink.execute_script("USE shop;\nDROP TABLE IF EXISTS OrderEvents;")
    flink.execute(CREATE_TABLE_DDL.format(broker=kafka.address))
    return flink


@pytest.mark.parametrize("name", ["OrderEvents", "orderevents", "ORDEREVENTS"])
def test_another_flink_reads_the_table_under_any_case(writer, reader, name):
    assert reader.execute(f"{SELECT_PREFIX} {name} {EARLIEST_OFFSET_HINT}", max_rows=3) == FIRST_ORDERS


def test_hive_shows_a_table_of_properties_and_no_columns(writer, beeline, kafka):
    beeline.execute("USE shop")
    assert beeline.query_column("SHOW TABLES") == ["orderevents"]

    lines = [row[0] for row in beeline.execute("SHOW CREATE TABLE orderevents")]
    statement = " ".join(" ".join(lines).split())
    assert statement.startswith("CREATE TABLE `orderevents`( ) ROW FORMAT SERDE")
    assert "SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'" in statement
    assert "INPUTFORMAT 'org.apache.hadoop.mapred.TextInputFormat'" in statement
    assert "/shop.db/orderevents' TBLPROPERTIES" in statement
    for key, value in {**EXPECTED_PROPERTIES, "flink.properties.bootstrap.servers": kafka.address}.items():
        escaped_value = value.replace("'", "\\'")
        assert f"'{key}'='{escaped_value}'" in statement
    last_ddl_time = int(beeline.get_properties("orderevents")["transient_lastDdlTime"])
    assert f"'transient_lastDdlTime'='{last_ddl_time}'" in statement
    assert last_ddl_time == pytest.approx(time.time(), abs=600)


def test_a_query_without_a_startup_mode_skips_old_messages(writer, reader):
    # There is no signal that the query has reached the latest offset, so insert orders until the query returns a row.
    with ThreadPoolExecutor() as pool:
        query = pool.submit(reader.execute, "SELECT buyer FROM OrderEvents", max_rows=1)
        for order_id in range(100, 160):
            if wait([query], timeout=1).done:
                break
            insert_order(writer, order_id, "latecomer")
        assert query.result() == [["latecomer"]]


def test_a_hint_reads_old_messages_and_stores_nothing(writer, reader, beeline):
    stored_properties = beeline.get_properties("shop.orderevents")
    assert reader.execute(f"{SELECT_PREFIX} OrderEvents {EARLIEST_OFFSET_HINT}", max_rows=3) == FIRST_ORDERS
    assert beeline.get_properties("shop.orderevents") == stored_properties


def test_an_altered_option_is_visible_to_flink_and_hive(writer, reader, beeline):
    create_time = int(beeline.get_properties("shop.orderevents")["transient_lastDdlTime"])
    time.sleep(1.1)  # Timestamps have a resolution of one second.
    writer.execute("ALTER TABLE OrderEvents SET ('scan.startup.mode'='earliest-offset')")

    assert reader.execute(f"{SELECT_PREFIX} OrderEvents", max_rows=3) == FIRST_ORDERS
    stored_properties = beeline.get_properties("shop.orderevents")
    assert stored_properties["flink.scan.startup.mode"] == "earliest-offset"
    assert int(stored_properties["transient_lastDdlTime"]) > create_time
    assert stored_properties["is_generic"] == "true"


def test_each_change_survives_a_restart(skep, writer, reader, beeline):
    beeline.execute("USE shop")
    skep.restart()
    assert reader.query_column("SHOW TABLES") == ["orderevents"]

    writer.execute("ALTER TABLE OrderEvents SET ('scan.startup.mode'='earliest-offset')")
    skep.restart()
    assert beeline.get_properties("orderevents")["flink.scan.startup.mode"] == "earliest-offset"

    writer.execute("ALTER TABLE OrderEvents RENAME TO Orders")
    skep.restart()
    assert beeline.query_column("SHOW TABLES") == ["orders"]
    assert beeline.get_properties("orders")["is_generic"] == "true"
    assert reader.execute(f"{SELECT_PREFIX} Orders", max_rows=3) == FIRST_ORDERS

    writer.execute("DROP TABLE IF EXISTS Orders")
    skep.restart()
    assert beeline.query_column("SHOW TABLES") == []
    assert reader.query_column("SHOW TABLES") == []
