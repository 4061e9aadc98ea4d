"""Flink SQL in one JVM, with jobs on its local cluster."""

from pathlib import Path

from . import classpaths
from .hive import write_site_config
from .session import Session


class Flink(Session):
    """Starts in batch mode. An INSERT blocks until its job has finished."""

    def __init__(
        self,
        directory: Path,
        version: str = "1.20.1",
        hive: str = "3.1.3",
        paimon: str | None = None,
        jars=(),
    ):
        super().__init__(
            "FlinkSession", classpaths.build_flink_classpath(version, hive, paimon), directory, classpath_prefix=jars
        )

    def use_hive_catalog(self, name: str, metastore) -> None:
        """Creates a catalog of type `hive` and makes it the current one."""
        config_directory = write_site_config(self.directory / f"{name}-conf", {"hive.metastore.uris": metastore.uri})
        self.execute(f"CREATE CATALOG {name} WITH ('type' = 'hive', 'hive-conf-dir' = '{config_directory}')")
        self.execute(f"USE CATALOG {name}")

    def use_paimon_catalog(self, name: str, metastore, options: dict[str, str] | None = None):
        """Creates a Paimon catalog over the metastore and its warehouse, and makes it current."""
        options = {
            "type": "paimon",
            "metastore": "hive",
            "uri": metastore.uri,
            "warehouse": metastore.warehouse.as_uri(),
            **(options or {}),
        }
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
        self.execute(f"CREATE CATALOG {name} WITH ({pairs})")
        self.execute(f"USE CATALOG {name}")

    def reset(self, mode: str = "batch") -> None:
        """Discards all catalogs and settings, and switches to `mode`: `batch` or `streaming`."""
        self.execute(f"!reset {mode}")
