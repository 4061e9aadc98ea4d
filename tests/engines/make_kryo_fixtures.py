"""Generates testdata/filter/kryo/hive-*.tsv with Hive's jars. Run it after changing `table` or `expressions`."""

import tempfile

from harness.classpaths import HIVE_COMPILERS
from harness.process import run_command
from harness.skep import PROJECT_ROOT

FIXTURE_DIRECTORY = PROJECT_ROOT / "testdata/filter/kryo"
# Kryo reads the private fields of the JDK's classes.
OPENED_PACKAGES = ("lang", "math", "net", "time", "util", "util.concurrent.atomic")

for version, classpath in HIVE_COMPILERS.items():
    options = [f"-Dhive4={version >= '4'}"]
    if classpath.java > 8:
        options += [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in OPENED_PACKAGES]
    inputs = (FIXTURE_DIRECTORY / "table", FIXTURE_DIRECTORY / "expressions")
    class_directory = classpath.compile("KryoFixtures.java")
    command = classpath.build_command("KryoFixtures", *inputs, classpath_prefix=[class_directory], options=options)
    with tempfile.TemporaryDirectory() as temporary_directory:
        (FIXTURE_DIRECTORY / f"hive-{version}.tsv").write_text(run_command(command, cwd=temporary_directory))
