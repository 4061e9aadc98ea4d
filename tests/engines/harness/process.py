"""Child processes on loopback. Each writes a log, whose tail is included in error messages."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
START_TIMEOUT_SECONDS = 180
STOP_TIMEOUT_SECONDS = 20
TIMEOUT_SECONDS = 60

Command = Sequence[str | Path]

# No test uses a cloud service, so disable credential discovery in this process and its children.
OFFLINE_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "ALIBABA_CLOUD_ECS_METADATA_DISABLED": "true",
    "NO_PROXY": "*",
    # Tests use fictitious clusters and buckets. Real storage must be in `--reach` or be the warehouse.
    "SKEP_REACH": "none",
}
os.environ.update(OFFLINE_ENVIRONMENT)
for variable in ("HADOOP_CONF_DIR", "HADOOP_HOME", "HADOOP_USER_NAME"):
    os.environ.pop(variable, None)


def find_free_port() -> int:
    with socket.socket() as probe_socket:
        probe_socket.bind((HOST, 0))
        return probe_socket.getsockname()[1]


def wait_until(get_value: Callable[[], object], expected: object) -> None:
    """Polls `get_value` until it returns `expected`. Fails after TIMEOUT_SECONDS."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while (actual := get_value()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert actual == expected, f"timed out after {TIMEOUT_SECONDS} s: expected {expected}, got {actual}"


def run_command(command: Command, timeout: float = 1800, **options) -> str:
    """Runs `command` and returns its standard output. Raises RuntimeError on a non-zero exit code."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    if result.returncode != 0:
        output = result.stdout[-6000:] + result.stderr[-6000:]
        raise RuntimeError(f"{command[0]} exited with {result.returncode}:\n{output}")
    return result.stdout


class Process:
    """A process that runs in `directory` and logs to `<directory>/<name>.log`."""

    def __init__(
        self,
        name: str,
        command: Command,
        directory: Path,
        env: Mapping[str, str] | None = None,
        use_pipes: bool = False,
        user: str | None = None,
    ):
        directory.mkdir(parents=True, exist_ok=True)
        self.log = directory / f"{name}.log"
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                command,
                cwd=directory,
                env={**os.environ, **(env or {})},
                stdin=subprocess.PIPE if use_pipes else subprocess.DEVNULL,
                stdout=subprocess.PIPE if use_pipes else log,
                stderr=log,
                user=user,
            )

    def build_error(self, description: str) -> RuntimeError:
        tail = self.log.read_text(errors="replace")[-6000:]
        return RuntimeError(f"{self.log.stem} {description}. The tail of {self.log}:\n{tail}")

    def wait_for_port(self, port: int) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while self.child.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection((HOST, port), timeout=1).close()
                return
            except OSError:
                time.sleep(0.05)
        self.stop()
        raise self.build_error(f"did not listen on port {port}")

    def stop(self) -> None:
        self.child.terminate()
        try:
            self.child.wait(STOP_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self.child.kill()
            self.child.wait()


class Service:
    """Owns a process, and stops it at the end of a `with` block."""

    process: Process

    def stop(self) -> None:
        self.process.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_) -> None:
        self.stop()
