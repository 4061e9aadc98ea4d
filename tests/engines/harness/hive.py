"""Apache Hive's servers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.sax.saxutils import escape

from .classpaths import HIVE_3, HIVE_4_DRIVER, SPARK_3
from .java import JAVA_SOURCE_DIRECTORY, Classpath
from .process import HOST, Process, Service, find_free_port
from .session import Session


def write_site_config(directory: Path, settings: Mapping[str, object], file_name: str = "hive-site.xml") -> Path:
    """Writes `settings` to the XML file `file_name` in `directory`, and returns `directory`."""
    properties = "".join(
        f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    directory.mkdir(parents=True, exist_ok=True)
    (directory / file_name).write_text(f"<configuration>\n{properties}</configuration>\n")
    return directory


class HiveMetastore(Service):
    """Apache Hive's own metastore, 3.1 or 2.3, on an in-memory Derby database, as the reference implementation."""

    def __init__(self, directory: Path, settings: Mapping[str, object] | None = None, release: int = 3):
        self.warehouse = directory / "warehouse"
        self.port = find_free_port()
        self.uri = f"thrift://{HOST}:{self.port}"
        site_settings = {
            "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
            "datanucleus.schema.autoCreateAll": "true",
            "hive.metastore.warehouse.dir": self.warehouse.as_uri(),
            "hive.metastore.schema.verification": "false",
            "hive.metastore.event.db.notification.api.auth": "false",
            **(settings or {}),
        }
        # Spark 3's classpath includes the complete Hive 2.3 metastore.
        classpath, main_class = {2: (SPARK_3, "Hive2Metastore"), 3: (HIVE_3, "HiveMetastore")}[release]
        classpath_prefix = [
            write_site_config(directory / "conf", site_settings),
            classpath.compile(f"{main_class}.java"),
        ]
        command = classpath.build_command(
            main_class, self.port, classpath_prefix=classpath_prefix, options=[f"-Duser.home={directory}"]
        )
        self.process = Process("hive-metastore", command, directory)
        self.process.wait_for_port(self.port)


def build_local_settings(directory: Path, metastore) -> dict[str, object]:
    """Returns the settings with which Hive uses `metastore` and runs its jobs in-process."""
    return {
        "hive.metastore.uris": metastore.uri,
        "hive.metastore.warehouse.dir": metastore.warehouse.as_uri(),
        "hive.async.log.enabled": "false",
        "hive.log4j.file": JAVA_SOURCE_DIRECTORY / "logging/log4j2.properties",
        "hive.execution.engine": "mr",
        "hive.exec.submit.local.task.via.child": "false",
        "hive.exec.dynamic.partition.mode": "nonstrict",
        "hive.exec.counters.pull.interval": 20,
        "hive.exec.scratchdir": directory / "scratch",
        "hadoop.tmp.dir": directory / "hadoop",
        "mapreduce.jobtracker.staging.root.dir": directory / "staging",
        "mapreduce.task.io.sort.mb": 4,
    }


class HiveServer2(Service):
    def __init__(self, directory: Path, metastore, hive: Classpath = HIVE_3, jars: Sequence = ()):
        port = find_free_port()
        self.url = f"jdbc:hive2://{HOST}:{port}"
        site_settings = {
            **build_local_settings(directory, metastore),
            "hive.server2.thrift.bind.host": HOST,
            "hive.server2.thrift.port": port,
            "hive.server2.webui.port": 0,
            "hive.server2.enable.doAs": "false",
            "hive.server2.logging.operation.enabled": "false",
        }
        command = hive.build_command(
            "org.apache.hive.service.server.HiveServer2",
            classpath_prefix=[write_site_config(directory / "conf", site_settings), *jars],
            options=[f"-Djava.io.tmpdir={directory}"],
        )
        self.process = Process("hiveserver2", command, directory)
        self.process.wait_for_port(port)


class HiveSession(Session):
    def get_properties(self, table: str) -> dict[str, str]:
        return dict(self.execute(f"SHOW TBLPROPERTIES {table}"))


class Beeline(HiveSession):
    """Hive 3.1's beeline, connected to a HiveServer2 of any version. NULL is returned as "NULL"."""

    def __init__(self, directory: Path, server: HiveServer2):
        options = [f"-Duser.home={directory}"]
        super().__init__("BeelineSession", HIVE_3, directory, server.url, options=options)


class HiveDriver(HiveSession):
    """Hive 4.2's query engine, embedded without HiveServer2."""

    def __init__(self, directory: Path, metastore):
        config_directory = write_site_config(directory / "conf", build_local_settings(directory, metastore))
        super().__init__("HiveDriverSession", HIVE_4_DRIVER, directory, classpath_prefix=[config_directory])


@contextmanager
def start_beeline(directory: Path, metastore, **server_options) -> Iterator[Beeline]:
    """Starts a dedicated HiveServer2 and yields a beeline session connected to it."""
    with (
        HiveServer2(directory, metastore, **server_options) as server,
        Beeline(directory, server) as beeline,
    ):
        yield beeline
