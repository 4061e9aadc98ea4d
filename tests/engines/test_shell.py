"""The interactive shell of `skep sql`, with input from a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import termios
import time

import pytest
from hive_metastore.ttypes import LockComponent, LockLevel, LockRequest, LockType, ShowLocksRequest

from harness.skep import get_binary_path

CTRL_C, CTRL_D = "\x03", "\x04"
TIMEOUT_SECONDS = 30


class Terminal:
    def __init__(self, device, shell):
        self.device, self.shell = device, shell

    def send_keys(self, keys):
        os.write(self.device, keys.encode())

    def read_until(self, pattern):
        output, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
        while not re.search(pattern.encode(), output, re.DOTALL):
            is_ready = time.monotonic() < deadline and select.select([self.device], [], [], TIMEOUT_SECONDS)[0]
            assert is_ready, f"no {pattern!r} in {output!r}"
            output += os.read(self.device, 4096)
        return output.decode()

    def send_and_wait(self, keys, expected_output):
        """Sends `keys`, then waits for `expected_output` and the next prompt. Earlier input would be lost."""
        self.send_keys(keys)
        return self.read_until(f"{expected_output}.*\\w> ")


@pytest.fixture
def terminal(skep, tmp_path):
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (24, 200))
    env = os.environ | {"HOME": str(tmp_path), "TERM": "xterm"}
    command = [get_binary_path(), "sql", "--uri", skep.uri]
    shell = subprocess.Popen(command, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd, env=env, start_new_session=True)
    try:
        terminal = Terminal(master_fd, shell)
        terminal.read_until("default> ")
        yield terminal
    finally:
        shell.kill()
        shell.wait()
        os.close(master_fd)
        os.close(slave_fd)


def test_a_statement_runs_at_its_semicolon(terminal, skep, database_name):
    terminal.send_and_wait(f"CREATE DATABASE {database_name}\rCOMMENT 'one;\rtwo'\r;\r", "OK")
    with skep.connect() as client:
        assert client.get_database(database_name).description == "one;\ntwo"
    assert f"{database_name}> " in terminal.send_and_wait(f"USE {database_name};\r", "OK")


def test_an_error_does_not_end_the_shell(terminal):
    terminal.send_and_wait("SHOW NONSENSE;\r", "error: ")
    terminal.send_and_wait("DESCRIBE missing;\r", "error: .*does not exist")
    terminal.send_and_wait("USE `default`;\r", "OK")


def test_ctrl_c_clears_the_statement(terminal, skep, database_name):
    terminal.send_keys(f"CREATE DATABASE {database_name}\rCOMMENT 'unfinished")
    terminal.read_until("unfinished")
    terminal.send_and_wait(CTRL_C, "")
    terminal.send_and_wait("USE `default`;\r", "OK")
    with skep.connect() as client:
        assert database_name not in client.get_all_databases()


def test_sigint_cancels_a_wait_for_a_lock(terminal, skep, database_name):
    terminal.send_and_wait(f"CREATE DATABASE {database_name}; CREATE TABLE {database_name}.t (a INT);\r", "OK")
    component = LockComponent(type=LockType.EXCLUSIVE, level=LockLevel.TABLE, dbname=database_name, tablename="t")
    with skep.connect() as client:
        client.lock(LockRequest(component=[component], user="ann", hostname="laptop"))
        for _ in range(2):
            terminal.send_keys(f"DROP TABLE {database_name}.t;\r")
            terminal.read_until("held by ann at laptop")
            terminal.shell.send_signal(signal.SIGINT)
            terminal.send_and_wait("", "error: interrupted")
        assert len(client.show_locks(ShowLocksRequest(dbname=database_name)).locks) == 1
    terminal.send_and_wait(f"DESCRIBE {database_name}.t;\r", "INT")


@pytest.mark.parametrize("keys", [CTRL_D, "quit\r"], ids=["ctrl-d", "quit"])
def test_exit_succeeds_after_an_error(terminal, keys):
    terminal.send_and_wait("SHOW NONSENSE;\r", "error: ")
    terminal.send_keys(keys)
    assert terminal.shell.wait(TIMEOUT_SECONDS) == 0


def test_the_history_file_contains_no_password(terminal, tmp_path, database_name):
    table = f"CREATE TABLE {database_name}.t (a INT) WITH ('connector' = 'jdbc',\r'password' = 'hunter2');"
    terminal.send_and_wait(f"CREATE DATABASE {database_name}; {table}\r", "OK")
    history = (tmp_path / ".skep_history").read_text()
    assert "'password' = '******'" in history
    assert "hunter2" not in history
