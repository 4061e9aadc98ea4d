"""Headless Chromium, from PATH, and a sample catalog for the web UI."""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta

from hive_metastore.ttypes import Partition
from playwright.sync_api import Browser, sync_playwright

from .skep import Skep

SAMPLE_DDL = """
CREATE DATABASE shop COMMENT 'Orders and customers';
CREATE DATABASE site;
CREATE TABLE shop.orders (
  order_id BIGINT COMMENT 'From the checkout service',
  customer_id BIGINT,
  total DECIMAL(12, 2) COMMENT 'With tax',
  placed_at TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
  WATERMARK FOR placed_at AS placed_at - INTERVAL '5' SECOND,
  PRIMARY KEY (order_id) NOT ENFORCED
) COMMENT 'Each order, as it changes' WITH (
  'connector' = 'upsert-kafka',
  'topic' = 'orders',
  'properties.bootstrap.servers' = 'kafka:9092',
  'properties.sasl.jaas.config' = 'PlainLoginModule required password="hunter2";',
  'key.format' = 'json',
  'value.format' = 'json'
);
ALTER TABLE shop.orders ADD currency STRING COMMENT 'ISO 4217' AFTER total;
ALTER TABLE shop.orders SET ('topic' = 'orders-v2', 'value.format' = 'avro');
CREATE VIEW shop.large_orders AS SELECT order_id, total FROM shop.orders WHERE total > 1000;
CREATE TABLE shop.drafts (note STRING) WITH ('connector' = 'hive');
DROP TABLE shop.drafts;
CREATE TABLE site.visits (url STRING, customer_id BIGINT, dt STRING) COMMENT 'One row for each page view'
  PARTITIONED BY (dt) WITH ('connector' = 'hive', 'hive.storage.file-format' = 'parquet');
CREATE CATALOG lake WITH ('type' = 'paimon', 'metastore' = 'hive', 'warehouse' = '{warehouse}');
CREATE TABLE lake.shop.order_totals (
  customerId BIGINT, spent DECIMAL(14, 2), dt STRING, PRIMARY KEY (customerId, dt) NOT ENFORCED
) COMMENT 'Spending by customer and day' PARTITIONED BY (dt)
  WITH ('bucket' = '4', 'metastore.partitioned-table' = 'true');
"""


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    chromium_path = shutil.which("chromium")
    if not chromium_path:
        raise RuntimeError("chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium_path) as browser:
        yield browser


def populate_sample_catalog(skep: Skep) -> None:
    skep.run_cli_checked("sql", "-e", SAMPLE_DDL.format(warehouse=skep.warehouse))
    with skep.connect() as client:
        descriptor = client.get_table("site", "visits").sd
        descriptor.location = None
        partitions = []
        for day in range(90):
            row_count = int(1e6 * (2 + day / 40 + math.sin(day * 2 * math.pi / 7) / 2))
            statistics = {
                "numFiles": str(row_count // 400_000),
                "numRows": str(row_count),
                "totalSize": str(row_count * 130),
            }
            value = str(date(2026, 1, 1) + timedelta(days=day))
            partitions.append(Partition([value], "site", "visits", sd=descriptor, parameters=statistics))
        client.add_partitions(partitions)
    skep.process.wait_for_port(skep.http_port)
