"""The schema scripts of Hive's metastore, which are published only in its binary distribution."""

from pathlib import Path

from . import cache
from .java import run_maven

RELEASES = {
    "3.1.3": ("hive-standalone-metastore", "3.1.0"),
    "4.0.1": ("hive-standalone-metastore-server", "4.0.0"),
}


def get_schema_script(release: str, database_type: str) -> Path:
    artifact, schema_version = RELEASES[release]
    archive = f"org.apache.hive:{artifact}:{release}:tar.gz:bin"

    def unpack_archive(directory: Path) -> None:
        run_maven(
            "unpack", directory, f"-Dartifact={archive}", "-DoutputDirectory=.", "-Dmdep.unpack.includes=**/*.sql"
        )

    return next(
        cache.get_or_create_entry(f"hive-{release[0]}-schema", archive, unpack_archive).rglob(
            f"hive-schema-{schema_version}.{database_type}.sql"
        )
    )
