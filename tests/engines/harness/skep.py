"""Runs Skep: the debug build, or the binary at SKEP_BIN."""

import functools
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from hive_metastore.ThriftHiveMetastore import Client
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport

from .process import HOST, Command, Process, Service, find_free_port, run_command

PROJECT_ROOT = Path(__file__).parents[3]


@functools.cache
def get_binary_path() -> Path:
    if configured_path := os.environ.get("SKEP_BIN"):
        return Path(configured_path).resolve()
    build_output = run_command(["cargo", "build", "--locked", "--message-format=json"], cwd=PROJECT_ROOT)
    messages = map(json.loads, build_output.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


class Skep(Service):
    """A running `skep serve` whose store, warehouse and log are in `directory` by default.

    `launcher` is prepended to the command line.
    """

    def __init__(
        self,
        directory: Path,
        *flags: str,
        program: Path | None = None,
        store: Path | str | None = None,
        warehouse=None,
        launcher: Command = (),
        env: dict | None = None,
    ):
        self._env = env
        self.directory = directory
        self.store = store or directory / "skep.db"
        self.warehouse = warehouse or directory / "warehouse"
        self.port = find_free_port()
        self.uri = f"thrift://{HOST}:{self.port}"
        self.http_port = find_free_port()
        self.web_url = f"http://{HOST}:{self.http_port}"
        self._program = program or get_binary_path()
        self._flags = flags
        self._launcher = launcher
        self.start()

    def start(self) -> None:
        storage_flags = ["--store", self.store, "--warehouse", str(self.warehouse)]
        command = [self._program, "serve", "--listen", f"{HOST}:{self.port}", *storage_flags, *self._flags]
        http_environment = {"SKEP_HTTP": f"{HOST}:{self.http_port}"}
        self.process = Process(
            "skep", [*self._launcher, *command], self.directory, env=http_environment | (self._env or {})
        )
        self.process.wait_for_port(self.port)

    def restart(self) -> None:
        self.stop()
        self.start()

    def run_cli(self, *arguments: str | Path, metastore=None) -> subprocess.CompletedProcess[str]:
        """Runs a client command, such as `sql -e …`, against this server or another metastore."""
        command = [self._program, *arguments, "--uri", (metastore or self).uri]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    def run_cli_checked(self, *arguments: str | Path) -> str:
        """Runs a client command, asserts that its exit code is 0, and returns its standard output."""
        result = self.run_cli(*arguments)
        assert result.returncode == 0, result.stderr + result.stdout
        return result.stdout

    def connect(self) -> AbstractContextManager[Client]:
        return connect_thrift(self)


@contextmanager
def connect_thrift(metastore) -> Iterator[Client]:
    """Yields PyIceberg's generated Thrift client, which returns objects exactly as they are stored."""
    with closing(TBufferedTransport(TSocket(HOST, metastore.port))) as transport:
        transport.open()
        yield Client(TBinaryProtocol(transport))
