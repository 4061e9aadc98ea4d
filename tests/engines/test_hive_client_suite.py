"""Hive's own tests of its metastore client, with Skep as the server."""

import tomllib
from fnmatch import fnmatchcase

import pytest

from harness.classpaths import HIVE_TESTS
from harness.client_suite import ClientSuite
from harness.hive import HiveMetastore
from harness.hive4_metastore import Hive4Metastore
from harness.skep import PROJECT_ROOT, Skep

EXPECTED_FAILURES_PATH = PROJECT_ROOT / "testdata/hive-client-failures.toml"

# The settings that Hive's tests apply to their embedded servers.
HIVE_SETTINGS = {
    "fs.trash.interval": 30,
    "metastore.limit.partition.request": 100,
    "metastore.metadata.transformer.class": " ",
}

FRAMED_SETTINGS = {"metastore.thrift.framed.transport.enabled": "true"}
COMPACT_SETTINGS = {"metastore.thrift.compact.protocol.enabled": "true"}
# Together these classes cover every Thrift value type, spliced replies and exceptions.
TRANSPORT_CLASSES = ("TestDatabases", "TestGetPartitions", "TestTablesGetExists")


def load_expected_failures(version: str) -> list[str]:
    entries = tomllib.loads(EXPECTED_FAILURES_PATH.read_text())["failure"]
    return [test for entry in entries for test in entry.get("all", []) + entry.get(version, [])]


def check_results(results, patterns: list[str]) -> None:
    def is_expected_failure(test: str) -> bool:
        return any(fnmatchcase(test, pattern) for pattern in patterns)

    assert results.passed
    assert {test: message for test, message in results.failed.items() if not is_expected_failure(test)} == {}
    assert [test for test in results.passed if is_expected_failure(test)] == []


@pytest.mark.parametrize("version", HIVE_TESTS)
def test_every_test_passes_or_is_listed(version, tmp_path, request, capsys):
    with ClientSuite(tmp_path / "skep", version) as suite:
        results = suite.run_classes(suite.list_classes(), Skep)
    summary = f"\nHive {version}'s client tests against Skep: {results}"
    if request.config.getoption("--against-hive"):
        server_class = HiveMetastore if version < "4" else Hive4Metastore
        with ClientSuite(tmp_path / "hive", version) as suite:
            reference_results = suite.run_classes(
                suite.list_classes(), lambda directory: server_class(directory, HIVE_SETTINGS)
            )
        summary += f"; against Apache Hive {version}: {reference_results}"
    with capsys.disabled():
        print(summary)

    patterns = load_expected_failures(version)
    check_results(results, patterns)
    stale_patterns = [pattern for pattern in patterns if not any(fnmatchcase(test, pattern) for test in results.failed)]
    assert stale_patterns == []


@pytest.mark.parametrize("version", HIVE_TESTS)
@pytest.mark.parametrize(
    "transport",
    [FRAMED_SETTINGS, COMPACT_SETTINGS, FRAMED_SETTINGS | COMPACT_SETTINGS],
    ids=["framed", "compact", "both"],
)
def test_other_transports_need_no_setting(version, transport, tmp_path):
    with ClientSuite(tmp_path, version, transport) as suite:
        check_results(suite.run_classes(TRANSPORT_CLASSES, Skep), load_expected_failures(version))
