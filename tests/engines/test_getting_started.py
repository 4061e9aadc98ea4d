"""The code blocks of docs/getting-started.md run in order, and produce the documented outputs."""

import os
import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from harness.process import HOST, OFFLINE_ENVIRONMENT, Process, find_free_port, run_command, wait_until
from harness.skep import PROJECT_ROOT, get_binary_path

PAGE_PATH = PROJECT_ROOT / "docs/getting-started.md"
CODE_BLOCK_PATTERN = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
# A command ends at the first line break outside double quotes. Its output ends at the next prompt.
CONSOLE_COMMAND_PATTERN = re.compile(r'^\$ ((?:[^"\n]|"[^"]*")+)\n((?:(?!\$ ).*\n)*)', re.M)
SQL_STATEMENT_PATTERN = re.compile(r"(.+?);\n(?:-- Result: ([^\n]*)\n)?", re.S)


def run_shell(script: str, env: dict[str, str]) -> str:
    return run_command(["bash", "-ec", script], timeout=120, env=os.environ | env)


def check_console_block(block: str, env: dict[str, str]) -> None:
    commands = CONSOLE_COMMAND_PATTERN.findall(block)
    assert len(commands) == len(re.findall(r"^\$ ", block, re.M))
    for command, expected_output in commands:
        if "SHOW PARTITIONS" in command:
            # The partition appears with the server's next periodic sync.
            wait_until(partial(run_shell, command, env), expected_output)
        else:
            assert run_shell(command, env) == expected_output


def check_sql_block(block: str, flink) -> None:
    for statement, expected_result in SQL_STATEMENT_PATTERN.findall(block):
        rows = flink.execute(statement)
        if statement.startswith("SELECT"):
            assert rows == [[expected_result]]


def check_download_block(block: str, flink) -> None:
    """Downloads nothing, but checks that each jar in `block` is on the class path of `flink`."""
    command = " ".join(map(str, flink.process.child.args))
    jar_names = [Path(jar).name for jar in re.findall(r"\S+\.jar", block)]
    assert jar_names
    assert [name for name in jar_names if name not in command] == []


def test_getting_started(flink, tmp_path):
    port = find_free_port()
    binary_directory = tmp_path / "bin"
    binary_directory.mkdir()
    (binary_directory / "skep").symlink_to(get_binary_path())
    env = OFFLINE_ENVIRONMENT | {
        "PATH": f"{binary_directory}{os.pathsep}{os.environ['PATH']}",
        "SKEP_LISTEN": f"{HOST}:{port}",
        "SKEP_HTTP": f"{HOST}:{find_free_port()}",
        "SKEP_URI": f"thrift://{HOST}:{port}",
    }
    page = PAGE_PATH.read_text().replace(":9083", f":{port}").replace("/tmp/skep-tutorial", str(tmp_path / "tutorial"))
    blocks = CODE_BLOCK_PATTERN.findall(page)
    assert {language for language, _ in blocks} == {"sh", "console", "sql"}

    with ExitStack() as exit_stack:
        for language, block in blocks:
            if language == "console":
                check_console_block(block, env)
            elif language == "sql":
                check_sql_block(block, flink)
            elif "curl " in block:
                check_download_block(block, flink)
            elif "skep serve" in block:
                # With `exec`, the server itself receives the signal from `stop`.
                script = block.replace("skep serve", "exec skep serve")
                server = Process("skep", ["bash", "-ec", script], tmp_path, env=env)
                exit_stack.callback(server.stop)
                server.wait_for_port(port)
            elif not block.startswith("cargo install"):  # test_install.py covers installation.
                run_shell(block, env)
