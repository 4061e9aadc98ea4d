"""The download cache. Concurrent test runs may share it: each entry is created once, under a file lock."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .process import run_command

CACHE_DIRECTORY = Path(os.environ.get("SKEP_CACHE") or "~/.cache/skep").expanduser().resolve()


@contextmanager
def acquire_lock(name: str) -> Iterator[None]:
    (CACHE_DIRECTORY / "locks").mkdir(parents=True, exist_ok=True)
    with (CACHE_DIRECTORY / "locks" / name).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def get_or_create_entry(name: str, cache_key: str, populate: Callable[[Path], None]) -> Path:
    """Returns the cache directory for `cache_key`. Calls `populate` on a cache miss."""
    directory = CACHE_DIRECTORY / f"{name}-{hashlib.sha256(cache_key.encode()).hexdigest()[:12]}"
    completion_marker = directory / ".complete"
    with acquire_lock(directory.name):
        if not completion_marker.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            populate(directory)
            completion_marker.touch()
    return directory


def install_from_conda_forge(name: str, package: str, variable_name: str) -> Path:
    """Returns the path in the environment variable `variable_name` if set, else installs `package`."""
    if home := os.environ.get(variable_name):
        return Path(home)

    def install(directory: Path) -> None:
        if not shutil.which("micromamba"):
            raise RuntimeError(f"{package} is required: set {variable_name}, or install micromamba")
        run_command(
            ["micromamba", "create", "--yes", "--channel", "conda-forge", "--prefix", directory / "home", package]
        )

    return get_or_create_entry(name, "conda-forge", install) / "home"
