"""Times engines' DDL, Skep's commands and its pages, with the binary at SKEP_BIN, or else a release build."""

import argparse
import os
import subprocess
from dataclasses import replace

from harness.skep import PROJECT_ROOT

from . import commands, engines, pages, paimon
from .servers import TARGET_DIRECTORY, THROUGHPUT_JVM_FLAGS, Servers, create_temporary_directory
from .sizes import FULL, SMALL, CatalogSize

# Benchmarks without a JVM run first, so that no JVM competes with them for CPU time.
BENCHMARKS = {
    "sql": commands.benchmark_sql,
    "pages": pages.benchmark_pages,
    "copy": commands.benchmark_copy,
    "flink": engines.benchmark_flink,
    "spark": engines.benchmark_spark,
    "paimon-first": paimon.benchmark_first_sync,
    "paimon-memory": paimon.benchmark_memory,
    "paimon-idle": paimon.benchmark_idle,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS, metavar="PART", help=", ".join(BENCHMARKS)
    )
    parser.add_argument("--small", action="store_true", help="run a smoke test, with small sizes and no warm-up")
    parser.add_argument(
        "--tables", type=int, help=f"table count of the large catalog (default: {FULL.large.table_count})"
    )
    parser.add_argument(
        "--partitions", type=int, help=f"partition count of the large catalog (default: {FULL.large.partition_count})"
    )
    arguments = parser.parse_args()
    sizes = SMALL if arguments.small else FULL
    large_catalog = CatalogSize(
        arguments.tables or sizes.large.table_count, arguments.partitions or sizes.large.partition_count
    )

    if not os.environ.get("SKEP_BIN"):
        subprocess.run(["cargo", "build", "--locked", "--release"], cwd=PROJECT_ROOT, check=True)
        os.environ["SKEP_BIN"] = str(TARGET_DIRECTORY / "release/skep")
    # _JAVA_OPTIONS overrides the command line, where the harness passes its fast-start flags.
    os.environ["_JAVA_OPTIONS"] = " ".join(THROUGHPUT_JVM_FLAGS)

    with create_temporary_directory() as directory, Servers(directory) as servers:
        for name in arguments.only:
            BENCHMARKS[name](servers, replace(sizes, large=large_catalog))


if __name__ == "__main__":
    main()
