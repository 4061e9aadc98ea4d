"""`skep copy` copies a catalog between real Hive metastores and Skep."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from hive_metastore import ttypes as hive

from harness.hive import HiveMetastore
from harness.hive4_metastore import Hive4Metastore
from harness.skep import Skep, connect_thrift, get_binary_path

USER, ROLE = hive.PrincipalType.USER, hive.PrincipalType.ROLE
DAYS = ["2026-03-01", "a/b=c é", "__HIVE_DEFAULT_PARTITION__"]
METASTORE_FACTORIES = {
    "2.3": lambda directory: HiveMetastore(directory, release=2),
    "3.1": HiveMetastore,
    # Hive 4 rejects an external table in the managed warehouse directory.
    "4.0": lambda directory: Hive4Metastore(directory, {"metastore.warehouse.external.dir": directory / "external"}),
}


def run_copy(source, target, *flags):
    """Runs `skep copy`. Returns the exit code, and the report with repeated spaces collapsed."""
    command = [get_binary_path(), "copy", "--from", source.uri, "--to", target.uri, *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.stdout, result.stderr
    return result.returncode, re.sub(" +", " ", result.stdout)


def run_copy_checked(source, target, *flags):
    exit_code, report = run_copy(source, target, *flags)
    assert exit_code == 0, report
    return report


def build_storage_descriptor():
    return hive.StorageDescriptor(
        cols=[hive.FieldSchema("id", "int", "größe"), hive.FieldSchema("note", "string")],
        inputFormat="org.apache.hadoop.mapred.TextInputFormat",
        serdeInfo=hive.SerDeInfo(serializationLib="org.example.SerDe", parameters={"field.delim": "\t"}),
        bucketCols=["id"],
        numBuckets=4,
        sortCols=[hive.Order("id", 1)],
    )


def build_table(name, keys=(), **fields):
    defaults = {"tableType": "EXTERNAL_TABLE", "parameters": {"EXTERNAL": "TRUE", "password": "kept whole"}}
    keys = [hive.FieldSchema(key, "string") for key in keys]
    return hive.Table(name, "shop", "ann", sd=build_storage_descriptor(), partitionKeys=keys, **defaults | fields)


def build_partition(day):
    return hive.Partition([day], "shop", "orders", sd=build_storage_descriptor(), parameters={"numRows": "7"})


def build_statistics(name, partition=None, engine="hive", high_value=9):
    descriptor = hive.ColumnStatisticsDesc(isTblLevel=not partition, dbName="shop", tableName=name, partName=partition)
    data = hive.ColumnStatisticsData(longStats=hive.LongColumnStatsData(1, high_value, 0, 5))
    return hive.ColumnStatistics(descriptor, [hive.ColumnStatisticsObj("id", "int", data)], engine=engine)


def build_grant(object_type, principal_type, name, *path, **fields):
    object_ref = hive.HiveObjectRef(object_type, *path, **fields)
    return hive.HiveObjectPrivilege(
        object_ref, name, principal_type, hive.PrivilegeGrantInfo("SELECT", 0, "ann", USER, False)
    )


def populate_catalog(client, release):
    """Creates at least one object of each type."""
    client.create_database(hive.Database("shop", "Sales", parameters={"team": "x"}, ownerName="ann", ownerType=USER))
    client.create_table(build_table("orders", keys=["day"]))
    client.create_table(build_table("people"))
    view_texts = {"viewOriginalText": "select 1", "viewExpandedText": "SELECT 1"}
    client.create_table(build_table("recent", tableType="VIRTUAL_VIEW", parameters={}, **view_texts))
    client.add_partitions([build_partition(day) for day in DAYS])
    client.update_table_column_statistics(build_statistics("people"))
    client.update_partition_column_statistics(build_statistics("orders", f"day={DAYS[0]}"))
    jar = hive.ResourceUri(hive.ResourceType.JAR, "file:/udf.jar")
    client.create_function(hive.Function("twice", "shop", "org.example.Twice", "ann", USER, 5, 1, [jar]))

    flags = {"enable_cstr": False, "validate_cstr": False, "rely_cstr": True}
    key = hive.SQLPrimaryKey("shop", "people", "id", 1, "person", **flags)
    client.add_primary_key(hive.AddPrimaryKeyRequest([key]))
    foreign_key = hive.SQLForeignKey(
        "shop", "people", "id", "shop", "orders", "id", 1, 0, 0, "buyer", "person", **flags
    )
    client.add_foreign_key(hive.AddForeignKeyRequest([foreign_key]))
    if release != "2.3":
        not_null = hive.SQLNotNullConstraint("hive", "shop", "people", "note", "noted", **flags)
        client.add_not_null_constraint(hive.AddNotNullConstraintRequest([not_null]))
        default_constraint = hive.SQLDefaultConstraint("hive", "shop", "orders", "note", "'-'", "blank", **flags)
        client.add_default_constraint(hive.AddDefaultConstraintRequest([default_constraint]))

    client.create_role(hive.Role("clerks", 0, "ann"))
    client.grant_role("clerks", "bob", USER, "ann", USER, True)
    object_types = hive.HiveObjectType
    grants = [
        build_grant(object_types.DATABASE, ROLE, "clerks", "shop"),
        build_grant(object_types.TABLE, USER, "bob", "shop", "people"),
        build_grant(object_types.COLUMN, USER, "cy", "shop", "people", columnName="note"),
        build_grant(object_types.PARTITION, USER, "di", "shop", "orders", [DAYS[0]]),
    ]
    for grant in grants:
        client.grant_privileges(hive.PrivilegeBag([grant]))


def read_sample_objects(metastore):
    """Reads a sample of the objects from `populate_catalog` over Thrift, independently of `skep copy`."""
    with connect_thrift(metastore) as client:
        people_table = client.get_table_req(hive.GetTableRequest("shop", "people")).table
        request = hive.PartitionsStatsRequest("shop", "orders", ["id"], [f"day={DAYS[0]}"], engine="hive")
        keys = client.get_foreign_keys(hive.ForeignKeysRequest(None, None, "shop", "orders")).foreignKeys
        column = hive.HiveObjectRef(hive.HiveObjectType.COLUMN, "shop", "people", columnName="note")
        return {
            "table": (people_table.sd.location, people_table.sd.cols, people_table.parameters["password"]),
            "partitions": sorted(
                (partition.values, partition.sd.location) for partition in client.get_partitions("shop", "orders", -1)
            ),
            "view": client.get_table_req(hive.GetTableRequest("shop", "recent")).table.viewExpandedText,
            "function": client.get_function("shop", "twice").resourceUris,
            "statistics": [
                column_statistics.statsData.longStats.highValue
                for columns in client.get_partitions_statistics_req(request).partStats.values()
                for column_statistics in columns
            ],
            "keys": [(key.fk_name, key.pktable_name) for key in keys],
            "roles": sorted(role.roleName for role in client.list_roles("bob", USER)),
            "grants": [grant.grantInfo.privilege for grant in client.list_privileges("cy", USER, column)],
        }


def get_high_value(metastore, name, engine):
    with connect_thrift(metastore) as client:
        statistics = client.get_table_statistics_req(
            hive.TableStatsRequest("shop", name, ["id"], engine=engine)
        ).tableStats
    return statistics[0].statsData.longStats.highValue if statistics else None


def check_statistics_and_marks(hive_server, skep, release):
    """Checks per-engine statistics and partition marks, which Hive's API cannot list."""
    if release == "4.0":
        with connect_thrift(hive_server) as client:
            client.update_table_column_statistics(build_statistics("people", engine="impala", high_value=7))
    assert "partition marks, which the source does not list" in run_copy_checked(hive_server, skep)
    assert get_high_value(skep, "people", "impala") == (7 if release == "4.0" else None)

    mark = ("shop", "orders", {"day": DAYS[0]}, hive.PartitionEventType.LOAD_DONE)
    with connect_thrift(skep) as client:
        client.markPartitionForEvent(*mark)
        client.update_table_column_statistics(build_statistics("people", engine="impala", high_value=8))
    exit_code, report = run_copy(skep, hive_server)
    assert "Partition marks 1 1 0 0" in report
    with connect_thrift(hive_server) as client:
        assert client.isPartitionMarkedForEvent(*mark)
    assert get_high_value(hive_server, "people", "hive") == 9
    if release == "4.0":
        assert (exit_code, get_high_value(hive_server, "people", "impala")) == (0, 8), report
    else:
        assert "engine impala: is not in the target (the target stores statistics for one engine only)" in report


def check_derived_columns(hive_server, skep):
    """Checks that statistics are copied for a column that the table does not declare, which Hive 4 allows."""
    derived_table, partition = build_table("derived", keys=["day"]), build_partition("1")
    derived_table.sd.cols, derived_table.sd.bucketCols, derived_table.sd.sortCols = [], [], []
    partition.tableName, partition.sd = "derived", derived_table.sd
    with connect_thrift(hive_server) as client:
        client.create_table(derived_table)
        client.add_partition(partition)
        client.set_aggr_stats_for(hive.SetPartitionsStatsRequest([build_statistics("derived", "day=1")], engine="hive"))
    assert "could not get from a SerDe, in:\n shop.derived" in run_copy_checked(hive_server, skep)
    with connect_thrift(skep) as client:
        statistics = client.get_partition_column_statistics("shop", "derived", "day=1", "id")
    assert statistics.statsObj[0].statsData.longStats.highValue == 9


def get_creation_times(metastore):
    with connect_thrift(metastore) as client:
        objects = [client.get_table_req(hive.GetTableRequest("shop", "orders")).table]
        objects += [client.get_function("shop", "twice"), *client.get_partitions("shop", "orders", -1)]
    return sorted(catalog_object.createTime for catalog_object in objects)


@pytest.mark.parametrize("release", METASTORE_FACTORIES)
def test_a_catalog_is_imported_updated_and_exported(tmp_path, release):
    with METASTORE_FACTORIES[release](tmp_path / "hive") as hive_server, Skep(tmp_path / "skep") as skep:
        with connect_thrift(hive_server) as client:
            populate_catalog(client, release)
        expected = read_sample_objects(hive_server)
        assert all(expected.values())
        database_directory = Path(expected["table"][0].removeprefix("file:")).parent
        shutil.rmtree(database_directory)
        time.sleep(1)  # Timestamps have a resolution of one second.

        report = run_copy_checked(hive_server, skep)
        assert "Tables and views 3 3 0 0\nPartitions 3 3 0 0\nFunctions 1 1 0 0" in report
        assert read_sample_objects(skep) == expected
        assert get_creation_times(skep) == get_creation_times(hive_server)
        assert not database_directory.exists()
        assert not re.search(r"\d [1-9]\d* \d+ \d+$", run_copy_checked(hive_server, skep), re.MULTILINE), (
            "the second copy wrote objects again"
        )

        with connect_thrift(hive_server) as client:
            client.add_partition(build_partition("later"))
            client.drop_partition("shop", "orders", [DAYS[2]], False)
        exit_code, report = run_copy(hive_server, skep)
        assert exit_code == 1
        assert f"partition shop.orders/day={DAYS[2]}: is only in the target" in report
        assert "Partitions 3 0 1 0" in run_copy_checked(hive_server, skep, "--prune")

        with connect_thrift(hive_server) as client:
            client.drop_constraint(hive.DropConstraintRequest("shop", "orders", "buyer"))
            client.drop_database("shop", False, True)
            client.drop_role("clerks")
        run_copy_checked(skep, hive_server)
        assert read_sample_objects(hive_server) == read_sample_objects(skep)

        check_statistics_and_marks(hive_server, skep, release)
        if release == "4.0":
            check_derived_columns(hive_server, skep)


def test_flink_and_beeline_work_after_a_copy(hive_metastore, skep, flink, beeline, database_name):
    flink.use_hive_catalog("old_hive", hive_metastore)
    flink.use_new_database(database_name)
    flink.execute_script("""
        CREATE TABLE numbers (n INT) WITH (
            'connector' = 'datagen', 'number-of-rows' = '2',
            'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '2'
        );
    """)
    flink.use_paimon_catalog("old_lake", hive_metastore)
    flink.execute_script(f"""
        USE {database_name};
        CREATE TABLE visits (id INT, dt STRING) PARTITIONED BY (dt) WITH ('metastore.partitioned-table' = 'true');
        INSERT INTO visits VALUES (0, 'a');
    """)
    with connect_thrift(hive_metastore) as client:
        acid_table = build_table("ledger", tableType="MANAGED_TABLE")
        acid_table.dbName, acid_table.parameters = database_name, {"transactional": "true"}
        acid_table.sd.sortCols = []
        acid_table.sd.inputFormat = "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat"
        acid_table.sd.outputFormat = "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat"
        client.create_table(acid_table)

    # Other tests have already created databases in this Skep's warehouse.
    exit_code, report = run_copy(hive_metastore, skep, "--database", database_name, "--adopt")
    assert exit_code == 1
    assert (
        f"table {database_name}.ledger: is not in the target (the target rejected the call: Skep does not support"
        in report
    )
    assert "Tables and views 3 2 0" in report
    exit_code, report = run_copy(skep, hive_metastore, "--database", database_name, "--prune")
    assert f"it was not dropped, because Skep cannot store the ACID table {database_name}.ledger" in report
    with connect_thrift(hive_metastore) as client:
        assert "ledger" in client.get_all_tables(database_name)

    flink.use_hive_catalog("moved", skep)
    flink.use_paimon_catalog("lake", skep, {"warehouse": hive_metastore.warehouse.as_uri()})
    flink.execute(f"INSERT INTO {database_name}.visits SELECT n, 'b' FROM moved.{database_name}.numbers")
    beeline.execute(f"USE {database_name}")
    assert beeline.query_column("SHOW TABLES") == ["numbers", "visits"]
    assert beeline.query_column("SHOW PARTITIONS visits") == ["dt=a", "dt=b"]
    assert sorted(beeline.execute("SELECT * FROM visits")) == [["0", "a"], ["1", "b"], ["2", "b"]]
