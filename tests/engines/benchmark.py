"""Starts PostgreSQL and Apache Hive's metastores, and runs `cargo bench` against those metastores and Skep.

Other arguments go to the benchmark: see `cargo bench --bench metastore -- --help`.
"""

import argparse
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.servers import HIVE_RELEASES, Servers, create_temporary_directory
from harness.process import HOST, Command
from harness.skep import PROJECT_ROOT

CARGO_BENCH = ["cargo", "bench", "--locked", "--bench", "metastore"]
# The delayed run uses only Hive 4, which is faster than Hive 3 at most calls.
DELAYED_HIVE_RELEASE = "4.0.1"


@contextmanager
def prepare_loopback_run(servers: Servers, command: Command, with_hive: bool = True) -> Iterator[Command]:
    """Starts the servers of the loopback run, and yields `command` with the arguments that select them."""
    arguments = ["--logins"]
    for database in ("skep", "baseline"):
        arguments += ["--postgres", servers.postgres.create_store(database)]
    for release in HIVE_RELEASES if with_hive else ():
        arguments += ["--hive", f"{release}={HOST}:{servers.get_hive(release).port}"]
    yield [*command, *arguments]


@contextmanager
def prepare_delayed_run(servers: Servers, command: Command, with_hive: bool = True) -> Iterator[Command]:
    """Like `prepare_loopback_run`, but every metastore reaches PostgreSQL through the benchmark's relay."""
    postgres_address = f"{HOST}:{servers.postgres.port}"
    with ExitStack() as exit_stack:
        # The relay exits when the context closes its standard input.
        relay_command = [*command, "--serve-relay", postgres_address]
        relay = exit_stack.enter_context(
            subprocess.Popen(relay_command, cwd=PROJECT_ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        if not (addresses := relay.stdout.readline().split()):
            raise RuntimeError(f"the relay exited with {relay.wait()}")
        relay_address, control_address = addresses
        arguments = ["--relay", control_address]
        for database in ("delayed_skep", "delayed_baseline"):
            arguments += [
                "--postgres",
                servers.postgres.create_store(database).replace(postgres_address, relay_address),
            ]
        if with_hive:
            relay_port = int(relay_address.rpartition(":")[2])
            hive = exit_stack.enter_context(servers.start_hive(DELAYED_HIVE_RELEASE, relay_port))
            arguments += ["--hive", f"{DELAYED_HIVE_RELEASE}={HOST}:{hive.port}"]
        yield [*command, *arguments]


@contextmanager
def prepare_isolation_run(servers: Servers, command: Command) -> Iterator[Command]:
    yield [*command, "--isolation", "--postgres", servers.postgres.create_store("isolation")]


def run_benchmarks(command: Command) -> None:
    """Runs the benchmark `command` once for each run that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--run",
        dest="runs",
        action="append",
        choices=["loopback", "1ms"],
        help="the round trip to PostgreSQL. It can be repeated. The default is both, or neither with --isolation",
    )
    parser.add_argument("--isolation", action="store_true", help="time Skep's short calls during heavy loads")
    parser.add_argument("--without-hive", dest="with_hive", action="store_false", help="start no Hive metastore")
    options, benchmark_arguments = parser.parse_known_args()
    preparers = {
        "loopback": lambda servers: prepare_loopback_run(servers, command, options.with_hive),
        "1ms": lambda servers: prepare_delayed_run(servers, command, options.with_hive),
        "isolation": lambda servers: prepare_isolation_run(servers, command),
    }
    runs = [*(options.runs or ()), "isolation"] if options.isolation else options.runs or ["loopback", "1ms"]
    for run in runs:
        print(f"\n## Run: {run}", flush=True)
        # Each run has its own servers, so that no idle JVM or autovacuum from another run takes CPU time.
        with (
            create_temporary_directory() as directory,
            Servers(directory) as servers,
            preparers[run](servers) as run_command,
        ):
            subprocess.run([*run_command, *benchmark_arguments], cwd=PROJECT_ROOT, check=True)


def main() -> None:
    subprocess.run([*CARGO_BENCH, "--no-run"], cwd=PROJECT_ROOT, check=True)
    run_benchmarks([*CARGO_BENCH, "--"])


if __name__ == "__main__":
    main()
