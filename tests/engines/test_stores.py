"""The PostgreSQL store passes the Rust tests, and both stores survive disk and database failures."""

import itertools
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from hive_metastore.ttypes import (
    CheckLockRequest,
    Database,
    LockComponent,
    LockLevel,
    LockRequest,
    LockState,
    LockType,
    MetaException,
)

from harness.postgres import PASSWORD, Postgres, install_newest_postgres
from harness.process import HOST, run_command
from harness.skep import PROJECT_ROOT, Skep, get_binary_path


@pytest.fixture(scope="module")
def newest_installation():
    with install_newest_postgres() as installation:
        yield installation


def run_port_tests(directory, installation, *arguments):
    """Runs the tests of `tests/port` that `arguments` select, on a new PostgreSQL server."""
    # The tests run in parallel, one on each core. A test has up to four servers, each with up to 32 connections.
    thread_count = min(os.process_cpu_count(), 8)
    settings = {"max_connections": str(thread_count * 4 * 32 + 20)}
    # SCRAM authentication takes 50 ms per connection in a debug build.
    with Postgres(directory, settings, login="password", installation=installation) as postgres:
        path = f"{postgres.bin_directory}{os.pathsep}{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "SKEP_TEST_POSTGRES": postgres.create_store("port")}
        command = ["cargo", "test", "--locked", "--test", "port", "--", f"--test-threads={thread_count}", *arguments]
        assert "ok. 0 passed" not in run_command(command, cwd=PROJECT_ROOT, env=env)


@pytest.mark.parametrize("test_arguments", [[], ["--ignored", "on_postgres"]], ids=["as-on-sqlite", "several-servers"])
def test_the_rust_tests_pass_on_the_newest_postgres(tmp_path, newest_installation, test_arguments):
    run_port_tests(tmp_path, newest_installation, *test_arguments)


def test_the_postgres_only_rust_tests_pass_on_the_system_postgres(tmp_path):
    run_port_tests(tmp_path, None, "--ignored", "on_postgres")


def create_database(client, name):
    client.create_database(Database(name=name, description=os.urandom(10_000).hex()))


def write_until_error(skep, prefix, expected_error):
    """Creates databases until a call fails. Returns the acknowledged names, and the name in the failed call."""
    with skep.connect() as client:
        for index in range(10_000):
            try:
                create_database(client, f"{prefix}_{index}")
            except MetaException as error:
                if expected_error not in error.message:
                    raise
                return {f"{prefix}_{created_index}" for created_index in range(index)}, f"{prefix}_{index}"
    raise AssertionError("no call failed")


def retry_until_available(operation):
    for _ in range(300):
        with suppress(MetaException):
            return operation()
        time.sleep(0.05)
    return operation()


def test_a_full_disk_gives_errors_and_loses_nothing(tmp_path):
    # Mount a small tmpfs in the server's mount namespace, which requires no privileges.
    disk = tmp_path / "disk"
    disk.mkdir()
    mount_script = 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"'
    launcher = ("unshare", "--map-root-user", "--mount", "sh", "-c", mount_script, disk)
    with Skep(tmp_path, store=disk / "skep.db", launcher=launcher) as skep, skep.connect() as client:
        disk = Path(f"/proc/{skep.process.child.pid}/root{disk}")
        (disk / "ballast").write_bytes(bytes(3 << 20))
        created_names, _ = write_until_error(skep, "db", "full")
        assert created_names
        with pytest.raises(MetaException, match="full"):
            create_database(client, "refused")
        assert client.get_all_databases() == sorted([*created_names, "default"])

        (disk / "ballast").unlink()
        create_database(client, "later")
        for file in disk.glob("skep.db*"):
            shutil.copy(file, tmp_path)
    with Skep(tmp_path) as skep, skep.connect() as client:
        assert client.get_all_databases() == sorted([*created_names, "default", "later"])
        assert {path.stem for path in skep.warehouse.glob("*.db")} == {*created_names, "later"}


def test_a_postgres_restart_gives_errors_and_loses_nothing(tmp_path):
    with (
        Postgres(tmp_path) as postgres,
        Skep(tmp_path, "--lock-timeout", "2s", store=postgres.url) as skep,
        skep.connect() as client,
    ):
        with ThreadPoolExecutor(4) as pool:
            writers = [pool.submit(write_until_error, skep, f"writer{index}", "PostgreSQL") for index in range(4)]
            while len(client.get_all_databases()) < 20 and not any(writer.done() for writer in writers):
                time.sleep(0.01)
            with skep.connect() as holder:
                component = LockComponent(LockType.EXCLUSIVE, LockLevel.TABLE, "default", "events")
                lock = holder.lock(LockRequest([component], user="ann", hostname="here"))
                postgres.crash()
            acknowledged_names, in_doubt_names = zip(*(writer.result() for writer in writers), strict=True)
        with pytest.raises(MetaException, match="PostgreSQL"):
            client.get_all_databases()
        time.sleep(3)

        postgres.start()
        databases = set(retry_until_available(client.get_all_databases))
        assert databases - set(in_doubt_names) == {"default", *itertools.chain(*acknowledged_names)}
        # The outage exceeded `--lock-timeout`, but downtime does not count toward that timeout.
        assert (
            retry_until_available(lambda: client.check_lock(CheckLockRequest(lock.lockid))).state == LockState.ACQUIRED
        )
        create_database(client, "later")
        assert PASSWORD not in skep.process.log.read_text()


def get_startup_error(directory, url):
    """Returns the standard error of a server that fails to start with the store `url`."""
    command = [get_binary_path(), "serve", "--listen", f"{HOST}:0", "--http", "off", "--store", url]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=60)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert PASSWORD not in result.stderr
    return result.stderr


def test_an_unusable_database_gives_a_one_line_error(tmp_path, postgres, database_name):
    url = postgres.create_store(database_name)
    assert "password authentication failed" in get_startup_error(tmp_path, url.replace(PASSWORD, f"{PASSWORD}x"))
    assert "does not exist" in get_startup_error(tmp_path, f"{url}_missing")
    assert "does not support TLS" in get_startup_error(tmp_path, f"{url}?sslmode=require")
    assert "names no schema" in get_startup_error(tmp_path, f"{url}?options=-csearch_path%3Dmissing")

    postgres.execute('CREATE SCHEMA hive CREATE TABLE "TBLS" (id bigint)')
    assert "another program's tables" in get_startup_error(tmp_path, f"{postgres.url}?options=-csearch_path%3Dhive")
    postgres.execute("CREATE SCHEMA newer; CREATE TABLE newer.skep_format AS SELECT 999 AS version")
    assert "its format is version 999" in get_startup_error(tmp_path, f"{postgres.url}?options=-csearch_path%3Dnewer")


def test_an_incomplete_restore_into_postgres_is_refused(tmp_path, postgres, database_name):
    url = postgres.create_store(database_name)
    with Skep(tmp_path, store=url) as skep, skep.connect() as client:
        client.get_all_databases()
    postgres.execute("DROP INDEX tables_by_name", url)
    assert "`tables_by_name` is missing" in get_startup_error(tmp_path, url)


def test_corruption_that_postgres_reports_makes_the_server_unready(tmp_path, postgres, database_name):
    url = postgres.create_store(database_name)
    with Skep(tmp_path, store=url) as skep, skep.connect() as client:
        create_database(client, "earlier")
        assert urlopen(f"{skep.web_url}/readyz").status == 200
        postgres.execute(
            """CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE data_corrupted; END';
            CREATE TRIGGER fail BEFORE INSERT ON databases EXECUTE FUNCTION fail()""",
            url,
        )
        with pytest.raises(MetaException, match="data_corrupted"):
            create_database(client, "later")
        with pytest.raises(HTTPError, match="503") as failure:
            urlopen(f"{skep.web_url}/readyz")
        with failure.value as response:
            assert b"corrupt" in response.read()


def test_startup_fails_if_the_default_http_port_is_in_use(tmp_path):
    # In a private network namespace, bind the Thrift listener to the default HTTP port, 9084.
    launcher = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    command = [*launcher, get_binary_path(), "serve", "--listen", f"{HOST}:9084"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot listen on 127.0.0.1:9084 for the pages" in result.stderr
