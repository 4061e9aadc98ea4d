"""Fixtures that all engine tests share. JVMs start on first use and are reused for the whole session."""

import functools
import itertools
from contextlib import ExitStack

import pytest

from harness import classpaths
from harness.flink import Flink
from harness.hive import HiveMetastore, start_beeline
from harness.kafka import Kafka
from harness.postgres import Postgres
from harness.skep import Skep
from harness.storage import S3, Hdfs

DATABASE_NUMBERS = itertools.count(1)


def pytest_addoption(parser):
    help_text = "also run Hive's client tests against Apache Hive, and print its counts"
    parser.addoption("--against-hive", action="store_true", help=help_text)


@pytest.fixture
def database_name():
    """Returns a database name that is unique in the test session."""
    return f"db{next(DATABASE_NUMBERS)}"


@pytest.fixture(scope="session")
def local_skep(tmp_path_factory):
    with Skep(tmp_path_factory.mktemp("skep")) as server:
        yield server


@pytest.fixture(scope="session")
def skep(local_skep):
    """One Skep server for the test session. Each test uses separate databases."""
    return local_skep


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    with Hdfs(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    # SCRAM authentication takes 50 ms per connection in a debug build.
    with Postgres(tmp_path_factory.mktemp("postgres"), login="password") as server:
        yield server


@pytest.fixture(scope="session")
def hdfs_skep(tmp_path_factory, hdfs):
    """A Skep without superuser rights, whose HDFS warehouse has the permissions that Hive's manual recommends."""
    warehouse = hdfs.create_directory(hdfs.address_root / "warehouse", "hive", "hive", 0o1777)
    with Skep(tmp_path_factory.mktemp("skep"), warehouse=warehouse, env={"HADOOP_USER_NAME": "hive"}) as server:
        yield server


@pytest.fixture(scope="module", params=["local", "hdfs"])
def parametrized_skep(request):
    """A Skep on a local warehouse, and then on HDFS. A module opts in by returning it from `skep`."""
    return request.getfixturevalue(f"{request.param}_skep")


@pytest.fixture(scope="session")
def hive_metastore(tmp_path_factory):
    with HiveMetastore(tmp_path_factory.mktemp("hive-metastore")) as server:
        yield server


@pytest.fixture(scope="session")
def flink_jvm(tmp_path_factory):
    with Flink(tmp_path_factory.mktemp("flink"), paimon=classpaths.PAIMON) as session:
        yield session


@pytest.fixture
def flink(flink_jvm):
    """Flink 1.20 with Hive 3.1's client, Kafka and Paimon, in batch mode and with no catalogs."""
    flink_jvm.reset()
    return flink_jvm


@pytest.fixture(scope="session")
def beeline_factory(tmp_path_factory):
    """Returns a function that starts one HiveServer2 3.1 per metastore, with Paimon's connector."""
    jars = classpaths.PAIMON_FOR_HIVE_3.resolve_jars()
    with ExitStack() as sessions:

        @functools.cache
        def get_beeline(metastore):
            return sessions.enter_context(start_beeline(tmp_path_factory.mktemp("hive-3"), metastore, jars=jars))

        yield get_beeline


@pytest.fixture(scope="module")
def beeline(beeline_factory, skep):
    """A beeline session connected to `skep`. Each test must first run USE."""
    return beeline_factory(skep)


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker
