"""Apache Hive 4's own metastore, to compare Skep with."""

from collections.abc import Mapping
from pathlib import Path

from .classpaths import HIVE_TESTS
from .hive import write_site_config
from .hive_schema import get_schema_script
from .process import HOST, Process, Service, find_free_port

VERSION = "4.0.1"


class Hive4Metastore(Service):
    """The standalone server on an in-memory Derby."""

    def __init__(self, directory: Path, settings: Mapping[str, object] | None = None):
        self.warehouse = directory / "warehouse"
        self.port = find_free_port()
        self.uri = f"thrift://{HOST}:{self.port}"
        package = "org.apache.hadoop.hive.metastore"
        site_settings = {
            "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
            "metastore.thrift.bind.host": HOST,
            "metastore.warehouse.dir": self.warehouse.as_uri(),
            "metastore.warehouse.external.dir": self.warehouse.as_uri(),
            # The defaults of the next two settings are classes that the standalone metastore lacks.
            "metastore.expression.proxy": f"{package}.DefaultPartitionExpressionProxy",
            "metastore.task.threads.always": f"{package}.events.EventCleanerTask",
            **(settings or {}),
        }
        classpath = HIVE_TESTS[VERSION]
        classpath_prefix = [
            write_site_config(directory / "conf", site_settings),
            classpath.compile("Hive4Metastore.java"),
        ]
        command = classpath.build_command(
            "Hive4Metastore",
            self.port,
            get_schema_script(VERSION, "derby"),
            classpath_prefix=classpath_prefix,
            options=[f"-Duser.home={directory}"],
        )
        self.process = Process("hive-metastore", command, directory)
        self.process.wait_for_port(self.port)
