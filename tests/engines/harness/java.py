"""Locates JDKs, resolves classpaths from Maven coordinates, and builds `java` command lines."""

import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import cache
from .process import run_command

JAVA_SOURCE_DIRECTORY = Path(__file__).parent.parent / "java"
# The project's Java version. A classpath specifies an older version only if its engine requires it.
JAVA_VERSION = 25
DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0"

# The engines run for a minute or two on small data, so these flags minimise startup time.
FAST_START_FLAGS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Xverify:none",
    "-Xms256m",
    "-Xmx2g",
]
LOCALE_FLAGS = ["-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-Duser.language=en"]

# Hive and Spark access these packages by reflection. Their start scripts pass the same flags on Java 9 and later.
OPENED_PACKAGES = [
    f"--add-opens=java.base/{package}=ALL-UNNAMED"
    for package in (
        *("java.io", "java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util"),
        *("java.util.concurrent", "java.util.concurrent.atomic", "java.util.regex"),
        *("sun.nio.ch", "sun.util.calendar"),
    )
]


@functools.cache
def find_java_home(version: int) -> Path:
    """Returns the JDK at SKEP_JAVA<version>_HOME, else the JDK on PATH if it matches `version`, else conda-forge's."""
    variable_name = f"SKEP_JAVA{version}_HOME"
    if variable_name not in os.environ and (javac := shutil.which("javac")):
        home = Path(javac).resolve().parents[1]
        release = home / "release"
        if release.exists() and re.search(rf'^JAVA_VERSION="{version}\b', release.read_text(), re.MULTILINE):
            return home
    return cache.install_from_conda_forge(f"jdk{version}", f"openjdk={version}", variable_name)


def run_maven(goal: str, directory: Path, *options: str) -> None:
    """Runs a goal of Maven's dependency plugin, with the cache as its local repository."""
    settings = [
        f"-Dmaven.repo.local={cache.CACHE_DIRECTORY / 'maven'}",
        "--global-settings",
        JAVA_SOURCE_DIRECTORY / "maven-settings.xml",
    ]
    # Maven's local repository is not safe for concurrent processes.
    with cache.acquire_lock("maven"):
        run_command(
            ["mvn", "--batch-mode", "--quiet", *settings, *options, f"{DEPENDENCY_PLUGIN}:{goal}"], cwd=directory
        )


@dataclass(frozen=True)
class Classpath:
    """Maven artifacts, each `group:artifact:version[:classifier]`, and the Java version that they require.

    `without_dependencies` come first and are not resolved transitively. `excluded` are `group:artifact` patterns.
    """

    name: str
    java: int = JAVA_VERSION
    artifacts: tuple[str, ...] = ()
    without_dependencies: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()

    def resolve_jars(self) -> list[str]:
        pom = self._build_pom()

        def resolve_classpath(directory: Path) -> None:
            (directory / "pom.xml").write_text(pom)
            run_maven("build-classpath", directory, "-Dmdep.outputFile=jars")

        files = (cache.get_or_create_entry(self.name, pom, resolve_classpath) / "jars").read_text().split(os.pathsep)
        return [file for file in files if file.endswith(".jar")]

    def compile(self, *sources: str) -> Path:
        """Compiles files of tests/engines/java against these jars; returns the class directory."""
        files = [JAVA_SOURCE_DIRECTORY / source for source in sources]
        jars = os.pathsep.join(self.resolve_jars())
        javac = [find_java_home(self.java) / "bin/javac", "-proc:none", "-encoding", "UTF-8"]
        return cache.get_or_create_entry(
            f"{self.name}-classes",
            jars + "".join(file.read_text() for file in files),
            lambda directory: run_command([*javac, "-cp", jars, "-d", directory, *files]),
        )

    def build_command(self, main_class: str, *arguments, classpath_prefix=(), options=()) -> list[str]:
        """Returns the command that runs class `main_class`, with `classpath_prefix` before the jars."""
        paths = os.pathsep.join(map(str, [*classpath_prefix, JAVA_SOURCE_DIRECTORY / "logging", *self.resolve_jars()]))
        java = find_java_home(self.java) / "bin/java"
        options = [*(OPENED_PACKAGES if self.java > 8 else []), *options]
        command = [java, *FAST_START_FLAGS, *LOCALE_FLAGS, *options, "-cp", paths, main_class, *arguments]
        return [str(argument) for argument in command]

    def _build_pom(self) -> str:
        dependencies = [_format_dependency(artifact, ("*:*",)) for artifact in self.without_dependencies]
        dependencies += [_format_dependency(artifact, self.excluded) for artifact in self.artifacts]
        return (
            "<project><modelVersion>4.0.0</modelVersion>"
            f"{_format_coordinates('skep:engine:0')}<dependencies>{''.join(dependencies)}</dependencies>"
            "</project>"
        )


def _format_dependency(artifact: str, excluded: tuple[str, ...]) -> str:
    exclusions = "".join(f"<exclusion>{_format_coordinates(pattern)}</exclusion>" for pattern in excluded)
    return f"<dependency>{_format_coordinates(artifact)}<exclusions>{exclusions}</exclusions></dependency>\n"


def _format_coordinates(coordinates: str) -> str:
    tags = zip(("groupId", "artifactId", "version", "classifier"), coordinates.split(":"), strict=False)
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in tags)
