"""Runs Hive's client tests, from its Maven `tests` artifacts, against an external server."""

import re
import threading
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .classpaths import HIVE_TESTS
from .process import Process, Service

PACKAGE = "org.apache.hadoop.hive.metastore.client"
TEST_CLASS_PATTERN = re.compile(PACKAGE.replace(".", "/") + r"/(Test\w+)\.class")
CLASS_TIMEOUT_SECONDS = 600


@dataclass
class SuiteResults:
    """The message of each test, keyed by `Class.method` and grouped by outcome."""

    passed: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return ", ".join(f"{len(tests)} {outcome}" for outcome, tests in vars(self).items())


class ClientSuite(Service):
    """A JVM that runs the client tests of Hive `version`. `settings` configure its clients."""

    def __init__(self, directory: Path, version: str, settings: Mapping[str, str] | None = None):
        self._directory = directory
        self._classpath = HIVE_TESTS[version]
        temporary_directory = directory / "tmp"
        temporary_directory.mkdir(parents=True)
        properties = {"user.home": directory, "java.io.tmpdir": temporary_directory, **(settings or {})}
        command = self._classpath.build_command(
            "HiveClientSuite",
            classpath_prefix=[self._classpath.compile("HiveClientSuite.java", "MetaStoreFactoryForTests.java")],
            options=[f"-D{name}={value}" for name, value in properties.items()],
        )
        self.process = Process("suite", command, directory, use_pipes=True)

    def list_classes(self) -> list[str]:
        jar = next(jar for jar in self._classpath.resolve_jars() if jar.endswith("-tests.jar"))
        with zipfile.ZipFile(jar) as archive:
            matches = filter(None, map(TEST_CLASS_PATTERN.fullmatch, archive.namelist()))
            return sorted(match[1] for match in matches)

    def run_classes(self, classes: Iterable[str], start_server: Callable[[Path], Service]) -> SuiteResults:
        """Starts a new server for each class, as Hive's build does, because some classes do not clean up."""
        results = SuiteResults()
        for name in classes:
            with start_server(self._directory / name) as server:
                for test, (outcome, message) in self._run_class(name, server).items():
                    getattr(results, outcome)[test] = message
        return results

    def _run_class(self, name: str, server) -> dict[str, tuple[str, str]]:
        child = self.process.child
        child.stdin.write(f"{PACKAGE}.{name}\t{server.uri}\t{server.warehouse}\n".encode())
        child.stdin.flush()
        watchdog = threading.Timer(CLASS_TIMEOUT_SECONDS, child.kill)
        watchdog.start()
        try:
            outcomes = {}
            for line in child.stdout:
                if line == b"\n":
                    return outcomes
                outcome, test, message = line.decode().rstrip("\n").split("\t")
                outcomes[test] = (outcome, message)
            raise self.process.build_error(f"exited or timed out in {name}")
        finally:
            watchdog.cancel()
