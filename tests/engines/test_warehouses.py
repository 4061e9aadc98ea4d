"""Directory operations on a real HDFS and a real S3 server."""

import socket
import time
from contextlib import contextmanager

import pytest
from hive_metastore.ttypes import (
    Database,
    EnvironmentContext,
    FieldSchema,
    InvalidOperationException,
    MetaException,
    Partition,
    SerDeInfo,
    StorageDescriptor,
    Table,
)

from harness.process import HOST, wait_until
from harness.skep import Skep
from harness.storage import S3

SPECIAL_VALUE = "a b+é/1"
ESCAPED_NAME = "dt=a b+é%2F1"


def build_storage_descriptor(location=None):
    columns = [FieldSchema("id", "int")]
    return StorageDescriptor(cols=columns, location=location and str(location), serdeInfo=SerDeInfo())


def create_table(client, database, name, location=None, keys=(), **parameters):
    keys = [FieldSchema(key, "string") for key in keys]
    table = Table(
        tableName=name,
        dbName=database,
        sd=build_storage_descriptor(location),
        partitionKeys=keys,
        parameters=parameters,
    )
    client.create_table(table)
    return client.get_table(database, name)


def build_partition(table, *values):
    return Partition(values=values, dbName=table.dbName, tableName=table.tableName, sd=build_storage_descriptor())


def rename_table(client, database, old_name, new_name):
    table = client.get_table(database, old_name)
    table.tableName = new_name
    client.alter_table(database, old_name, table)


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


@contextmanager
def connect_as(skep, user):
    with skep.connect() as client:
        client.set_ugi(user, [])
        yield client


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory, s3):
    flags = ("--storage", f"s3.endpoint={s3.endpoint}")
    with Skep(tmp_path_factory.mktemp("skep"), *flags, warehouse=s3.bucket / "warehouse") as server:
        yield server


def start_skep_on_hdfs(directory, hdfs, *flags, user="hive"):
    """Starts a Skep whose warehouse uses the HA nameservice and is writable by the group `analysts`."""
    warehouse = hdfs.create_directory(hdfs.nameservice_root / directory.name, "hive", "analysts", 0o1775)
    return Skep(
        directory, *flags, warehouse=warehouse, env={"HADOOP_CONF_DIR": hdfs.config_directory, "HADOOP_USER_NAME": user}
    )


@pytest.fixture(scope="module")
def hdfs_server(tmp_path_factory, hdfs):
    with start_skep_on_hdfs(tmp_path_factory.mktemp("named"), hdfs) as server:
        yield server


@pytest.fixture(params=["hdfs", "s3"])
def remote_skep(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def alice(remote_skep, database_name):
    """A client for the user `alice`, who has created the database `database_name`."""
    with connect_as(remote_skep, "alice") as client:
        client.create_database(Database(name=database_name))
        yield client


@pytest.fixture
def database_directory(remote_skep, database_name):
    return remote_skep.warehouse / f"{database_name}.db"


def test_a_table_is_created_analyzed_renamed_and_dropped(alice, database_name, database_directory):
    assert create_table(alice, database_name, "old").sd.location == str(database_directory / "old")
    assert list_names(database_directory) == ["old"]
    for name, text in {"one": "123", "deep/two": "45", "_SUCCESS": "x", ".staging/three": "x"}.items():
        (database_directory / "old" / name).write_text(text)
    (database_directory / "older/file").write_text("a neighbour with the same prefix")
    alice.alter_table(database_name, "old", alice.get_table(database_name, "old"))
    statistics = alice.get_table(database_name, "old").parameters
    assert (statistics["numFiles"], statistics["totalSize"]) == ("2", "5")

    for source, target in [("old", "new"), ("new", "old"), ("old", "new")]:
        rename_table(alice, database_name, source, target)
    assert alice.get_table(database_name, "new").sd.location == str(database_directory / "new")
    assert list_names(database_directory) == ["new", "older"]
    assert (database_directory / "new/deep/two").read_text() == "45"

    alice.drop_table(database_name, "new", True)
    assert list_names(database_directory) == ["older"]


def test_a_rename_onto_other_files_is_rejected(alice, database_name, database_directory):
    create_table(alice, database_name, "old")
    (database_directory / "old/file").write_text("mine")
    (database_directory / "new/file").write_text("your")
    with pytest.raises(InvalidOperationException, match="already exists"):
        rename_table(alice, database_name, "old", "new")
    assert [(database_directory / name / "file").read_text() for name in ("old", "new")] == ["mine", "your"]


def test_partitions_are_created_renamed_truncated_and_dropped(alice, database_name, database_directory):
    table = create_table(alice, database_name, "t", keys=["dt", "hour"])
    alice.add_partitions([build_partition(table, SPECIAL_VALUE, f"{hour:02}") for hour in range(24)])
    assert list_names(database_directory / "t") == [ESCAPED_NAME]
    assert len(list_names(database_directory / "t" / ESCAPED_NAME)) == 24

    (database_directory / "t" / ESCAPED_NAME / "hour=00/file é+%20").write_text("rows")
    alice.rename_partition(database_name, "t", [SPECIAL_VALUE, "00"], build_partition(table, "b", "00"))
    assert (database_directory / "t/dt=b/hour=00/file é+%20").read_text() == "rows"
    assert len(list_names(database_directory / "t" / ESCAPED_NAME)) == 23

    alice.truncate_table(database_name, "t", ["dt=b/hour=00"])
    assert list_names(database_directory / "t/dt=b/hour=00") == []
    alice.drop_partition(database_name, "t", ["b", "00"], True)
    assert list_names(database_directory / "t") == [ESCAPED_NAME]


def test_a_dropped_database_leaves_external_data(alice, database_name, database_directory):
    create_table(alice, database_name, "managed")
    create_table(alice, database_name, "external", EXTERNAL="TRUE")
    (database_directory / "external/file").write_text("kept")
    alice.drop_database(database_name, True, True)
    assert list_names(database_directory) == ["external"]
    assert (database_directory / "external/file").read_text() == "kept"


def test_an_equivalent_uri_protects_a_location(remote_skep, alice, database_name, database_directory):
    storage = remote_skep.warehouse.storage
    other_root = (storage.s3_scheme_root if isinstance(storage, S3) else storage.address_root).root
    create_table(alice, database_name, "first")
    (database_directory / "first/file").write_text("shared")
    alias_uri = f"{other_root}{database_directory.path}/first"
    assert create_table(alice, database_name, "second", alias_uri).sd.location == alias_uri
    alice.drop_table(database_name, "second", True)
    assert (database_directory / "first/file").read_text() == "shared"


def test_a_directory_that_a_later_table_reads_is_moved_to_the_trash(
    remote_skep, alice, database_name, database_directory
):
    create_table(alice, database_name, "hudi")
    create_table(alice, database_name, "hudi_ro", database_directory / "hudi", EXTERNAL="TRUE")
    (database_directory / "hudi/deep/file").write_text("rows")
    purge_context = EnvironmentContext({"ifPurge": "TRUE"})
    alice.drop_table_with_environment_context(database_name, "hudi", True, purge_context)
    assert not (database_directory / "hudi").exists()
    [trashed_path] = [
        path
        for directory in list_trash(remote_skep)
        for path in directory.iterdir()
        if f"{database_name}.db+hudi" in path.name
    ]
    assert (trashed_path / "deep/file").read_text() == "rows"


def test_on_hdfs_a_directory_is_owned_by_the_caller_and_inherits_group_and_mode(hdfs, hdfs_server):
    database_directory = hdfs_server.warehouse / "shared.db"
    with connect_as(hdfs_server, "alice") as alice, connect_as(hdfs_server, "bob") as bob:
        alice.create_database(Database(name="shared"))
        table = create_table(bob, "shared", "bobs", keys=["a", "b"])
        alice.add_partition(build_partition(table, "1", "2"))
        paths = (
            database_directory,
            database_directory / "bobs",
            database_directory / "bobs/a=1",
            database_directory / "bobs/a=1/b=2",
        )
        owners = ("alice", "bob", "alice", "alice")
        assert list(map(hdfs.get_status, paths)) == [(owner, "analysts", 0o1775) for owner in owners]
        hdfs.run_command("write", (database_directory / "bobs/file").path, "rows", user="bob")

        # The sticky bit prevents bob from moving alice's directory, and Skep grants no extra permissions.
        create_table(alice, "shared", "alices")
        with pytest.raises(InvalidOperationException, match="Permission denied"):
            rename_table(bob, "shared", "alices", "taken")
        with pytest.raises(MetaException, match="Permission denied"):
            bob.drop_table("shared", "alices", True)
    assert list_names(database_directory) == ["alices", "bobs"]
    assert all(list_names(path) for path in list_trash(hdfs_server))


def list_trash(skep):
    trash = skep.warehouse / ".skep-trash"
    return list(trash.iterdir()) if trash.exists() else []


def test_on_hdfs_each_users_trash_is_private_and_expires(tmp_path, hdfs):
    with start_skep_on_hdfs(tmp_path, hdfs, "--retention", "5s") as skep:
        for user, context in {"alice": {}, "bob": {}, "hive": {"ifPurge": "TRUE"}}.items():
            with connect_as(skep, user) as client:
                create_table(client, "default", user)
                hdfs.run_command("write", (skep.warehouse / user / "file").path, user, user=user)
                client.drop_table_with_environment_context("default", user, True, EnvironmentContext(context))
        trash_contents = {
            hdfs.get_status(path): (path / list_names(path)[0] / "file").read_text() for path in list_trash(skep)
        }
        assert trash_contents == {(user, "analysts", 0o700): user for user in ("alice", "bob")}
        wait_until(lambda: list_trash(skep), [])


def test_on_hdfs_a_superuser_sets_the_owner_without_impersonation(tmp_path, hdfs):
    flags = ("--storage", "hdfs.impersonate=false")
    with start_skep_on_hdfs(tmp_path, hdfs, *flags, user="hdfs") as skep, connect_as(skep, "carol") as carol:
        create_table(carol, "default", "t")
    assert hdfs.get_status(skep.warehouse / "t") == ("carol", "analysts", 0o1775)


def test_on_hdfs_operations_continue_after_a_failover(hdfs, hdfs_server):
    with connect_as(hdfs_server, "alice") as alice:
        create_table(alice, "default", "before")
        hdfs.run_command("fail-over")
        try:
            rename_table(alice, "default", "before", "after")
            assert (hdfs_server.warehouse / "after").exists()
        finally:
            hdfs.run_command("fail-over")


def test_on_s3_a_crash_during_a_move_loses_no_file(tmp_path, s3):
    warehouse, files = s3.bucket / "killed", [f"{index:03}" for index in range(300)]
    with Skep(tmp_path, "--storage", f"s3.endpoint={s3.endpoint}", warehouse=warehouse) as skep:
        with skep.connect() as client:
            create_table(client, "default", "old")
            for name in files:
                (warehouse / "old" / name).write_text(name)
            table = client.get_table("default", "old")
            table.tableName = "new"
            client.send_alter_table("default", "old", table)
            wait_until((warehouse / "new").exists, True)
            skep.process.child.kill()
        time.sleep(1)  # Let S3 complete the copy requests in flight.
        skep.restart()
        with skep.connect() as client:
            [table_name] = client.get_all_tables("default")
            wait_until(lambda: [name for name in list_names(warehouse) if name != ".skep-trash"], [table_name])
    assert list_names(warehouse / table_name) == files


@pytest.mark.parametrize("fault", ["wrong secret", "no credentials", "no such bucket"])
def test_a_bucket_that_cannot_be_used_blocks_only_moves_and_deletes(tmp_path, s3, fault):
    env = {
        "wrong secret": {"AWS_SECRET_ACCESS_KEY": "wrong"},
        "no credentials": {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "HOME": tmp_path},
        "no such bucket": {},
    }[fault]
    warehouse = "s3://absent/w" if fault == "no such bucket" else "s3://lake/w"
    with (
        Skep(tmp_path, warehouse=warehouse, env={"AWS_ENDPOINT_URL": s3.endpoint, **env}) as skep,
        skep.connect() as client,
    ):
        assert create_table(client, "default", "t").sd.location == f"{warehouse}/t"
        with pytest.raises(InvalidOperationException, match="cannot move"):
            rename_table(client, "default", "t", "u")
        with pytest.raises(MetaException, match="cannot delete"):
            client.drop_table("default", "t", True)
        client.drop_table("default", "t", False)


@pytest.mark.parametrize("scheme", ["hdfs", "s3", "oss"])
def test_a_create_does_not_wait_for_an_unresponsive_host(tmp_path, scheme):
    with socket.create_server((HOST, 0)) as unresponsive_server:
        address = f"{HOST}:{unresponsive_server.getsockname()[1]}"
        root = f"hdfs://{address}" if scheme == "hdfs" else f"{scheme}://lake"
        settings = f"s3.endpoint=http://{address},fs.oss.endpoint=http://{address}"
        settings += ",fs.oss.accessKeyId=test,fs.oss.accessKeySecret=test,fs.oss.region=test"
        with Skep(tmp_path, "--reach", root, "--storage", settings) as skep, skep.connect() as client:
            table = create_table(client, "default", "t", f"{root}/t", keys=["dt"])
            client.add_partitions([build_partition(table, str(day)) for day in range(100)])
            # The server's request is still pending, so the calls returned without waiting for its timeout.
            unresponsive_server.settimeout(30)
            with unresponsive_server.accept()[0] as connection:
                assert connection.recv(1)
            assert "cannot reach" not in skep.process.log.read_text()
