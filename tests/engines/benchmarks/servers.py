"""The servers under benchmark. All are configured for durable writes."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from harness.classpaths import HIVE_3, HIVE_4_METASTORE, POSTGRES_DRIVER
from harness.hive import write_site_config
from harness.hive_schema import get_schema_script
from harness.postgres import PASSWORD, Postgres, find_postgres_bin_directory
from harness.process import HOST, Process, Service, find_free_port, run_command
from harness.skep import PROJECT_ROOT, Skep

from . import data
from .sizes import CatalogSize

TARGET_DIRECTORY = Path(os.environ.get("CARGO_TARGET_DIR", PROJECT_ROOT / "target")).resolve()

HIVE_RELEASES = ("3.1.3", "4.0.1")

# These flags override the harness's fast-start flags, which reduce throughput.
THROUGHPUT_JVM_FLAGS = ["-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseParallelGC", "-Xms2g", "-Xmx4g"]

# The size of both the ObjectStore's and the TxnHandler's connection pool. The default of 10 would queue 16 clients.
HIVE_POOL_SIZE = 40
# Enough for four Skep servers with 32 connections each, and three Hive metastores with three pools each: the two pools
# above, and a pool for mutexes.
MAX_POSTGRES_CONNECTIONS = 600


class HiveOnPostgres(Service):
    """Hive's metastore on PostgreSQL with Hive's own schema, tuned for throughput."""

    def __init__(self, release: str, directory: Path, postgres: Postgres, jvm_flags: Sequence[str], jdbc_port: int):
        database = f"hive{release[0]}_{jdbc_port}"
        script = get_schema_script(release, "postgres")
        run_command([find_postgres_bin_directory() / "psql", postgres.create_store(database), "-Xq", "--file", script])
        self.port = find_free_port()
        self.uri = f"thrift://{HOST}:{self.port}"
        self.warehouse = directory / "warehouse"
        site_settings = {
            "javax.jdo.option.ConnectionURL": f"jdbc:postgresql://{HOST}:{jdbc_port}/{database}",
            "javax.jdo.option.ConnectionDriverName": "org.postgresql.Driver",
            "javax.jdo.option.ConnectionUserName": "skep",
            "javax.jdo.option.ConnectionPassword": PASSWORD,
            "datanucleus.connectionPool.maxPoolSize": HIVE_POOL_SIZE,
            "metastore.thrift.bind.host": HOST,
            "hive.metastore.warehouse.dir": self.warehouse.as_uri(),
            "hive.metastore.integral.jdo.pushdown": "true",
            "hive.metastore.event.db.notification.api.auth": "false",
            # Hive 4's default transformer makes managed tables external, which would skip their file operations.
            "metastore.metadata.transformer.class": " ",
            "metastore.task.threads.always": "org.apache.hadoop.hive.metastore.events.EventCleanerTask",
        }
        classpath_prefix = [write_site_config(directory / "conf", site_settings), *POSTGRES_DRIVER.resolve_jars()]
        if release.startswith("3"):
            classpath_prefix.append(HIVE_3.compile("HiveMetastore.java"))
            command = HIVE_3.build_command(
                "HiveMetastore", self.port, classpath_prefix=classpath_prefix, options=jvm_flags
            )
        else:
            main_class = "org.apache.hadoop.hive.metastore.HiveMetaStore"
            command = HIVE_4_METASTORE.build_command(
                main_class, "-p", self.port, classpath_prefix=classpath_prefix, options=jvm_flags
            )
        self.process = Process("hive-metastore", command, directory)
        self.process.wait_for_port(self.port)


class Servers(ExitStack):
    """Servers shared by the benchmarks. Each starts on first use, and all stop when the context exits."""

    def __init__(self, directory: Path, hive_jvm_flags: Sequence[str] = THROUGHPUT_JVM_FLAGS):
        super().__init__()
        self._hive_jvm_flags = hive_jvm_flags
        self._directory = directory
        self._hive_servers: dict[str, HiveOnPostgres] = {}
        self._populated_servers: dict[CatalogSize, Skep] = {}

    def create_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._directory))

    @cached_property
    def postgres(self) -> Postgres:
        settings = {"fsync": "on", "shared_buffers": "512MB", "max_connections": str(MAX_POSTGRES_CONNECTIONS)}
        return self.enter_context(Postgres(self.create_directory(), settings))

    def start_hive(self, release: str, jdbc_port: int) -> HiveOnPostgres:
        """Starts a metastore that reaches PostgreSQL at `jdbc_port`. The caller stops it."""
        return HiveOnPostgres(release, self.create_directory(), self.postgres, self._hive_jvm_flags, jdbc_port)

    def get_hive(self, release: str) -> HiveOnPostgres:
        if release not in self._hive_servers:
            self._hive_servers[release] = self.enter_context(self.start_hive(release, self.postgres.port))
        return self._hive_servers[release]

    def get_populated_skep(self, catalog: CatalogSize) -> Skep:
        if catalog not in self._populated_servers:
            self._populated_servers[catalog] = self.enter_context(Skep(self.create_directory()))
            data.populate_catalog(self._populated_servers[catalog].port, catalog)
        return self._populated_servers[catalog]


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    """Yields a directory on the disk that `cargo bench` uses. The system's temporary directory may be a tmpfs."""
    TARGET_DIRECTORY.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TARGET_DIRECTORY) as directory:
        yield Path(directory)
