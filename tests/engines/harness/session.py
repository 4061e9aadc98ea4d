"""A long-running JVM that executes one statement at a time. Session.java implements the JVM side."""

import json
import select
from collections.abc import Sequence
from pathlib import Path

from .java import Classpath
from .process import Process, Service

STATEMENT_TIMEOUT_SECONDS = 240

Rows = list[list[str | None]]


class SqlError(Exception):
    """The engine rejected a statement. The message lists every cause, outermost first."""


class Session(Service):
    def __init__(
        self,
        main_class: str,
        classpath: Classpath,
        directory: Path,
        *arguments,
        options: Sequence[str] = (),
        classpath_prefix: Sequence[Path] = (),
    ):
        classes = classpath.compile("Session.java", f"{main_class}.java")
        options = [f"-Djava.io.tmpdir={directory}", *options]
        command = classpath.build_command(
            main_class, *arguments, classpath_prefix=[*classpath_prefix, classes], options=options
        )
        self.directory = directory
        self.process = Process(classpath.name, command, directory, use_pipes=True)

    def execute(self, statement: str, max_rows: int = 1_000_000) -> Rows:
        """Executes `statement` and returns at most `max_rows` rows, with values as strings."""
        child = self.process.child
        child.stdin.write(f"{max_rows} {statement}\0".encode())
        child.stdin.flush()
        readable, _, _ = select.select([child.stdout], [], [], STATEMENT_TIMEOUT_SECONDS)
        line = child.stdout.readline() if readable else b""
        if not line:
            self.stop()
            raise self.process.build_error(f"did not respond to {statement!r}")
        reply = json.loads(line)
        if "error" in reply:
            raise SqlError(f"{reply['error']}\nin: {statement}")
        return reply["rows"]

    def query_column(self, statement: str) -> list[str | None]:
        """Returns the first column of the result of `statement`, sorted."""
        return sorted(row[0] for row in self.execute(statement))

    def execute_script(self, text: str) -> None:
        """Runs statements that each end with a semicolon at the end of a line."""
        for statement in f"{text}\n".split(";\n"):
            if statement.strip():
                self.execute(statement.strip())

    def use_new_database(self, name: str) -> None:
        self.execute_script(f"CREATE DATABASE {name};\nUSE {name};")
