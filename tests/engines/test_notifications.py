"""Hive's own deserializer reads the notification log."""

import pytest

from harness.classpaths import HIVE_3, HIVE_4_METASTORE
from harness.hive import start_beeline
from harness.process import HOST, run_command
from harness.skep import Skep

# Maps each event type to a substring expected in the deserialized objects of one of its messages.
EXPECTED_EVENTS = {
    "CREATE_DATABASE": "name:shop",
    "ALTER_DATABASE": "team=数量",
    "CREATE_TABLE": "FieldSchema(name:item, type:string",
    "ADD_PRIMARYKEY": "pk_name:the_key",
    "ADD_UNIQUECONSTRAINT": "uk_name:one_each",
    "ADD_NOTNULLCONSTRAINT": "nn_name:named",
    "ADD_FOREIGNKEY": "fk_name:in_shop",
    "DROP_CONSTRAINT": "in_shop",
    "ADD_PARTITION": "values:[a]",
    "ALTER_PARTITION": "values:[b]",
    "INSERT": "tableName:stock",
    "DROP_PARTITION": "{day=b}",
    "ALTER_TABLE": "tableName:goods",
    "CREATE_FUNCTION": "functionName:shout",
    "DROP_FUNCTION": "shout",
    "DROP_TABLE": "tableName:goods",
    "DROP_DATABASE": "in shop",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("events")
    with Skep(directory) as skep, start_beeline(directory, skep) as hive:
        hive.execute_script("""
            CREATE DATABASE shop;
            ALTER DATABASE shop SET DBPROPERTIES ('team' = '数量');
            USE shop;
            CREATE TABLE shops (id INT, CONSTRAINT the_key PRIMARY KEY (id) DISABLE NOVALIDATE);
            CREATE TABLE stock (
              item STRING CONSTRAINT named NOT NULL ENABLE, shop INT, CONSTRAINT one_each UNIQUE (item) DISABLE
            ) PARTITIONED BY (day STRING);
            ALTER TABLE stock ADD CONSTRAINT in_shop FOREIGN KEY (shop) REFERENCES shops (id) DISABLE NOVALIDATE;
            ALTER TABLE stock DROP CONSTRAINT in_shop;
            ALTER TABLE stock ADD PARTITION (day = 'a');
            SET hive.metastore.dml.events=true;
            INSERT INTO stock PARTITION (day = 'a') VALUES ('jar', 1);
            ALTER TABLE stock PARTITION (day = 'a') RENAME TO PARTITION (day = 'b');
            ALTER TABLE stock DROP PARTITION (day = 'b');
            ALTER TABLE stock RENAME TO goods;
            CREATE FUNCTION shout AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
            DROP DATABASE shop CASCADE;
        """)
        yield skep


@pytest.mark.parametrize("hive", [HIVE_3, HIVE_4_METASTORE], ids=["3.1", "4.0"])
def test_each_event_type_deserializes_to_its_objects(server, hive):
    lines = run_command(
        hive.build_command("ReadEvents", HOST, server.port, classpath_prefix=[hive.compile("ReadEvents.java")])
    ).splitlines()
    event_types = {
        event_type
        for event_type, expected_text in EXPECTED_EVENTS.items()
        if any(line.startswith(f"event {event_type} ") and expected_text in line for line in lines)
    }
    assert event_types == EXPECTED_EVENTS.keys()
