"""A temporary PostgreSQL server, run from the installed binaries."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from . import cache
from .process import HOST, START_TIMEOUT_SECONDS, Process, Service, find_free_port, run_command

PASSWORD = "hunter2"
NEWEST_VERSION = 18
# PostgreSQL refuses to run as root.
OWNER = "nobody" if os.getuid() == 0 else None


def find_postgres_bin_directory() -> Path:
    """Returns the directory of the `initdb` on PATH, or else of Debian's newest PostgreSQL."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        raise RuntimeError("PostgreSQL is needed: install Debian's or conda-forge's `postgresql`")
    return Path(initdb).resolve().parent


@contextmanager
def install_newest_postgres() -> Iterator[Path]:
    """Yields the installation that SKEP_POSTGRES_HOME names, or else a temporary installation from conda-forge."""
    if home := os.environ.get("SKEP_POSTGRES_HOME"):
        yield Path(home)
        return
    if not shutil.which("micromamba"):
        raise RuntimeError(f"PostgreSQL {NEWEST_VERSION} is needed: set SKEP_POSTGRES_HOME, or install micromamba")
    # Only the packages are cached: OWNER may have no access to the cache, and an installation cannot be moved.
    with tempfile.TemporaryDirectory(prefix="skep-postgres-") as directory:
        Path(directory).chmod(0o755)
        home = Path(directory, "home")
        options = ["--yes", "--channel", "conda-forge", "--prefix", home]
        env = {**os.environ, "CONDA_PKGS_DIRS": str(cache.CACHE_DIRECTORY / "conda-packages")}
        with cache.acquire_lock("conda-packages"):
            run_command(["micromamba", "create", *options, f"postgresql={NEWEST_VERSION}"], env=env)
        yield home


class Postgres(Service):
    """A server that writes its log to `directory`. `files` are copied into the data directory before startup.

    `installation` is a directory that contains `bin/initdb`. The default is the system's PostgreSQL.
    """

    def __init__(
        self,
        directory: Path,
        settings: Mapping[str, str] | None = None,
        files: tuple[Path, ...] = (),
        login: str = "scram-sha-256",
        installation: Path | None = None,
    ):
        self.directory = directory
        self.port = find_free_port()
        self.url = f"postgres://skep:{PASSWORD}@{HOST}:{self.port}/postgres"
        # Tests kill processes, never the machine, so fsync is unnecessary.
        self._settings = {"fsync": "off", "unix_socket_directories": "", **(settings or {})}
        # pytest's temporary directories are not accessible to other users.
        self._home = Path(tempfile.mkdtemp(prefix="skep-postgres-"))
        self._data = self._home / "data"
        self.bin_directory = installation / "bin" if installation else find_postgres_bin_directory()
        password_file = self._home / "password"
        password_file.write_text(PASSWORD)
        self._change_owner(self._home)
        # Use a collation that differs from byte order, as most databases do.
        locale_flags = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        account_flags = ["--username=skep", f"--pwfile={password_file}", f"--auth={login}"]
        run_command(
            [self.bin_directory / "initdb", "--no-sync", *locale_flags, *account_flags, self._data],
            user=OWNER,
            cwd=self._home,
        )
        for file in files:
            self._change_owner(Path(shutil.copy(file, self._data)))
        self.start()

    def start(self) -> None:
        settings = {"listen_addresses": HOST, "port": self.port, **self._settings}
        command = [
            self.bin_directory / "postgres",
            "-D",
            self._data,
            *(f"--{key}={value}" for key, value in settings.items()),
        ]
        self.process = Process("postgres", command, self.directory, user=OWNER)
        readiness_command = [self.bin_directory / "pg_isready", "--quiet", "--dbname", self.url]
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while subprocess.run(readiness_command).returncode != 0:
            if self.process.child.poll() is not None or time.monotonic() > deadline:
                raise self.process.build_error("did not start")
            time.sleep(0.05)

    def crash(self) -> None:
        """Stops the server without a checkpoint, so that the next start runs crash recovery."""
        self.process.child.send_signal(signal.SIGQUIT)
        self.process.child.wait()

    def stop(self) -> None:
        self.crash()
        shutil.rmtree(self._home)

    def execute(self, statement: str, url: str | None = None) -> str:
        return run_command([self.bin_directory / "psql", url or self.url, "-XqtA", "--command", statement]).strip()

    def create_store(self, name: str) -> str:
        """Creates the empty database `name` and returns its URL."""
        self.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    @staticmethod
    def _change_owner(path: Path) -> None:
        if OWNER:
            shutil.chown(path, OWNER)
