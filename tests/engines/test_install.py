"""Each installation method produces a binary that runs outside the checkout."""

import json
import os

import pytest

from harness.process import run_command
from harness.skep import PROJECT_ROOT, Skep


@pytest.fixture(scope="module")
def metadata():
    return json.loads(run_command(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=PROJECT_ROOT))


@pytest.fixture
def cargo(metadata, tmp_path):
    """Returns a function that runs cargo, reusing the checkout's compiled dependencies.

    Disabling incremental builds keeps Skep's build artifacts separate from the checkout's.
    """
    env = {
        **os.environ,
        "CARGO_BUILD_BUILD_DIR": metadata["build_directory"],
        "CARGO_TARGET_DIR": str(tmp_path / "target"),
        "CARGO_INCREMENTAL": "0",
    }
    return lambda *arguments: run_command(["cargo", *arguments, "--locked"], cwd=PROJECT_ROOT, env=env)


def unpack_package(cargo, directory):
    cargo("package", "--no-verify", "--allow-dirty")
    [archive] = directory.glob("target/package/skep-*.crate")
    # Reset modification times, or cargo would treat an earlier build as up to date.
    run_command(["tar", "-xmzf", archive], cwd=directory)
    return directory / archive.stem


@pytest.mark.parametrize("source", ["checkout", "git", "package"])
def test_the_installed_binary_serves(cargo, tmp_path, source):
    if source == "git":
        source_flags = ["--git", PROJECT_ROOT.as_uri()]
    else:
        source_flags = ["--path", PROJECT_ROOT if source == "checkout" else unpack_package(cargo, tmp_path)]
    cargo("install", *source_flags, "--debug", "--root", tmp_path)

    with Skep(tmp_path / "data", program=tmp_path / "bin/skep") as skep, skep.connect() as client:
        assert client.get_all_databases() == ["default"]
