"""`skep sql` and the sync work on Paimon tables that Flink stores on HDFS and S3."""

import pytest

from harness import classpaths
from harness.flink import Flink
from harness.paimon import SYNC_OPTION
from harness.process import OFFLINE_ENVIRONMENT, wait_until
from harness.skep import Skep


@pytest.fixture(scope="module")
def writer(tmp_path_factory, hdfs):
    # Flink needs the nameservice configuration at startup, or it resolves the name as a host name.
    jars = [hdfs.config_directory, *classpaths.PAIMON_S3.resolve_jars()]
    with Flink(tmp_path_factory.mktemp("flink"), paimon=classpaths.PAIMON, jars=jars) as session:
        yield session


@pytest.fixture(params=["hdfs", "s3"])
def storage_config(request):
    """A root directory, and the Paimon catalog options that are required to access it."""
    storage = request.getfixturevalue(request.param)
    if request.param == "hdfs":
        return storage.create_directory(storage.nameservice_root / "paimon", "hive", "hive", 0o777), {
            "hadoop-conf-dir": storage.config_directory
        }
    return storage.s3_scheme_root / "paimon", {
        "s3.endpoint": storage.endpoint,
        "s3.path.style.access": "true",
        "s3.access-key": OFFLINE_ENVIRONMENT["AWS_ACCESS_KEY_ID"],
        "s3.secret-key": OFFLINE_ENVIRONMENT["AWS_SECRET_ACCESS_KEY"],
    }


def build_catalog_ddl(name, options):
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in {"type": "paimon", **options}.items())
    return f"CREATE CATALOG {name} WITH ({pairs});\nUSE CATALOG {name};\n"


def test_tables_are_created_altered_registered_and_synced(tmp_path, writer, storage_config):
    root, options = storage_config
    flags = ["--paimon-sync-interval", "100ms", *(f"--storage={key}={value}" for key, value in options.items())]
    with Skep(tmp_path, *flags, warehouse=root / "own") as skep, skep.connect() as client:

        def run_skep_sql(script):
            catalog_ddl = build_catalog_ddl("lake", {"metastore": "hive", "warehouse": skep.warehouse, **options})
            skep.run_cli_checked("sql", "--reach", root.root, "-e", catalog_ddl + script)

        run_skep_sql(
            f"CREATE DATABASE site; CREATE TABLE site.t (id INT, dt STRING) PARTITIONED BY (dt) WITH ({SYNC_OPTION})"
        )
        # These filesystem catalogs do not update the metastore.
        writer.reset()
        writer.execute_script(
            build_catalog_ddl("own", {"warehouse": skep.warehouse, "cache-enabled": "false", **options})
        )
        writer.execute("INSERT INTO site.t VALUES (1, 'a'), (2, 'b c')")
        wait_until(lambda: client.get_partition_names("site", "t", -1), ["dt=a", "dt=b c"])

        run_skep_sql("ALTER TABLE site.t ADD note STRING; ALTER TABLE site.t RENAME TO visits")
        assert sorted(writer.execute("SELECT * FROM site.visits")) == [["1", "a", None], ["2", "b c", None]]
        assert [path.name for path in (skep.warehouse / "site.db").iterdir()] == ["visits"]

        writer.execute_script(build_catalog_ddl("other", {"warehouse": root / "other", **options}))
        writer.execute_script(f"""CREATE DATABASE found;
            CREATE TABLE found.t (id INT, dt STRING) PARTITIONED BY (dt) WITH ({SYNC_OPTION});
            INSERT INTO found.t VALUES (1, 'z');""")
        skep.run_cli_checked("paimon", "sync", "--warehouse", str(root / "other"))
        assert client.get_table("found", "t").sd.location == str(root / "other/found.db/t")
        assert client.get_partition_names("found", "t", -1) == ["dt=z"]
