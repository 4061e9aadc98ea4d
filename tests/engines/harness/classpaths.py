"""Every engine version that the tests run, as Maven coordinates."""

from .java import JAVA_VERSION, Classpath

LOG4J = tuple(f"org.apache.logging.log4j:log4j-{part}:2.17.1" for part in ("api", "core", "slf4j-impl"))

# Hive's POMs declare these dependencies, but the tests do not use them, and some are not on Maven Central.
UNUSED_BY_HIVE = (
    "org.pentaho:*",
    "jdk.tools:*",
    "org.apache.hbase:*",
    "co.cask.tephra:*",
    "org.apache.slider:*",
    "org.glassfish:javax.el",
    "org.apache.hadoop:hadoop-yarn-server-resourcemanager",
    "org.apache.directory.server:*",
    "net.shibboleth.tool:*",
    "org.apache.hadoop:hadoop-client-api",
    "org.slf4j:slf4j-log4j12",
    "org.slf4j:slf4j-reload4j",
)

HIVE_3 = Classpath(
    "hive-3.1",
    java=8,
    artifacts=(
        "org.apache.hive:hive-exec:3.1.3",
        "org.apache.hive:hive-service:3.1.3",
        "org.apache.hive:hive-beeline:3.1.3",
        "org.apache.hadoop:hadoop-common:3.1.0",
        "org.apache.hadoop:hadoop-client:3.1.0",
    ),
    excluded=UNUSED_BY_HIVE,
)

HIVE_4 = Classpath(
    "hive-4.0",
    java=8,
    artifacts=(
        "org.apache.hive:hive-exec:4.0.1",
        "org.apache.hive:hive-service:4.0.1",
        "org.apache.hadoop:hadoop-common:3.3.6",
        "org.apache.hadoop:hadoop-client:3.3.6",
        "org.apache.tez:tez-dag:0.10.4",
    ),
    excluded=UNUSED_BY_HIVE,
)

# The newest release whose server is on Maven Central. The server requires hive-exec to deserialise expressions.
HIVE_4_METASTORE = Classpath(
    "hive-4.0-metastore",
    java=8,
    artifacts=("org.apache.hive:hive-standalone-metastore-server:4.0.1", *HIVE_4.artifacts),
    excluded=UNUSED_BY_HIVE,
)

# Hadoop 3.4.1 calls Subject.getSubject, which throws on Java 23 and later.
HIVE_4_DRIVER = Classpath(
    "hive-4.2",
    java=21,
    artifacts=(
        "org.apache.hive:hive-exec:4.2.0",
        "org.apache.hive:hive-metastore:4.2.0",
        "org.apache.hadoop:hadoop-common:3.4.1",
        "org.apache.hadoop:hadoop-client:3.4.1",
        "org.apache.tez:tez-dag:0.10.5",
    ),
    excluded=UNUSED_BY_HIVE,
)

PAIMON = "1.3.1"
PAIMON_S3 = Classpath("paimon-s3", java=8, without_dependencies=(f"org.apache.paimon:paimon-s3:{PAIMON}",))
PAIMON_FOR_HIVE_3 = Classpath(
    "paimon-hive", java=8, without_dependencies=("org.apache.paimon:paimon-hive-connector-3.1:1.2.0",)
)

POSTGRES_DRIVER = Classpath("postgres-driver", java=8, without_dependencies=("org.postgresql:postgresql:42.7.4",))

KAFKA = Classpath("kafka", artifacts=("org.apache.kafka:kafka_2.13:4.1.1",), without_dependencies=LOG4J)

HDFS = Classpath(
    "hdfs",
    java=8,
    artifacts=(
        *(f"org.apache.hadoop:hadoop-client-{part}:3.3.6" for part in ("api", "runtime", "minicluster")),
        "junit:junit:4.13.2",
        "org.slf4j:slf4j-reload4j:1.7.36",
    ),
)

SPARK_3 = Classpath("spark-3.5", java=8, artifacts=("org.apache.spark:spark-hive_2.12:3.5.10",))
SPARK_4 = Classpath("spark-4.3", artifacts=("org.apache.spark:spark-hive_2.13:4.3.0",))

# Spark supplies the Hive 2.3 client and the Hadoop version with which Iceberg is usually deployed.
ICEBERG = Classpath(
    "iceberg",
    artifacts=("org.apache.iceberg:iceberg-hive-metastore:1.12.0", *SPARK_4.artifacts),
)


def build_flink_classpath(version: str, hive: str, paimon: str | None) -> Classpath:
    """Returns the classpath of Flink `version` with its Hive connector, and for 1.20 also its Kafka connector."""
    release = version.rpartition(".")[0]
    modules = [f"flink-connector-hive_2.12:{version}", f"flink-json:{version}"]
    if release == "1.12":
        module_names = ("clients", "table-planner-blink", "table-runtime-blink")
        modules += [f"flink-{part}_2.12:{version}" for part in module_names]
    else:
        # Flink 1.15's Hive connector uses classes that the planner's loader hides.
        planner = "table-planner_2.12" if release == "1.15" else "table-planner-loader"
        module_names = ("clients", "table-api-java-bridge", planner, "table-runtime")
        modules += [f"flink-{part}:{version}" for part in module_names]
    modules += [f"flink-{part}:{version}" for part in ("connector-files", "csv")]
    if release == "1.20":
        modules.append("flink-connector-kafka:3.4.0-1.20")
    return Classpath(
        f"flink-{version}",
        java=8,
        artifacts=(
            *(f"org.apache.flink:{module}" for module in modules),
            "org.apache.hadoop:hadoop-client-api:3.3.6",
            "org.apache.hadoop:hadoop-client-runtime:3.3.6",
        ),
        without_dependencies=(
            *LOG4J,
            *([f"org.apache.paimon:paimon-flink-{release}:{paimon}"] if paimon else []),
            f"org.apache.hive:hive-exec:{hive}",
            "org.apache.thrift:libfb303:0.9.3",
            "org.antlr:antlr-runtime:3.5.2",
        ),
    )


def build_test_classpath(artifact: str, version: str, *extra_artifacts: str) -> Classpath:
    """Returns the classpath of Hive's standalone metastore, its client and its tests."""
    metastore = f"org.apache.hive:{artifact}:{version}"
    return Classpath(
        f"hive-tests-{version}",
        java=8,
        artifacts=(metastore, "junit:junit:4.13.2", "org.mockito:mockito-core:1.10.19", *extra_artifacts),
        without_dependencies=(f"{metastore}:tests",),
        excluded=(*UNUSED_BY_HIVE, "org.apache.hadoop:hadoop-client-api"),
    )


# The newest release of each major version that publishes a `tests` artifact.
HIVE_TESTS = {
    "3.1.3": build_test_classpath(
        "hive-standalone-metastore",
        "3.1.3",
        "org.apache.hadoop:hadoop-common:3.1.0",
        "org.apache.hadoop:hadoop-mapreduce-client-core:3.1.0",
    ),
    "4.0.1": build_test_classpath(
        "hive-standalone-metastore-server",
        "4.0.1",
        "org.apache.hadoop:hadoop-common:3.3.6",
        "org.apache.hadoop:hadoop-mapreduce-client-core:3.3.6",
    ),
}


def build_compiler_classpath(version: str, java: int) -> Classpath:
    """Returns the minimal classpath that compiles and serialises a Hive expression."""
    return Classpath(
        f"hive-exec-{version}",
        java=java,
        without_dependencies=(
            *LOG4J,
            f"org.apache.hive:hive-exec:{version}",
            *(f"org.apache.hadoop:hadoop-client-{part}:3.3.6" for part in ("api", "runtime")),
            "org.antlr:antlr-runtime:3.5.2",
            "org.slf4j:slf4j-api:1.7.36",
            "commons-logging:commons-logging:1.2",
            "commons-codec:commons-codec:1.15",
            "commons-io:commons-io:2.11.0",
            "org.apache.logging.log4j:log4j-1.2-api:2.17.1",
            "commons-collections:commons-collections:3.2.2",
            "org.apache.commons:commons-math3:3.6.1",
        ),
    )


HIVE_COMPILERS = {
    version: build_compiler_classpath(version, java)
    for version, java in {"2.3.10": 8, "3.1.3": 8, "4.0.1": 8, "4.2.1": 21}.items()
}


def build_api_classpath(artifact: str, thrift: str, java: int) -> Classpath:
    """Returns a classpath with only Hive's generated Thrift classes and their dependencies."""
    return Classpath(
        f"api-{artifact.replace(':', '-')}",
        java=java,
        without_dependencies=(
            f"org.apache.hive:{artifact}",
            f"org.apache.thrift:libthrift:{thrift}",
            "org.apache.thrift:libfb303:0.9.3",
            "org.slf4j:slf4j-api:1.7.36",
        ),
    )


METASTORE_APIS = {
    "2.3": build_api_classpath("hive-metastore:2.3.10", "0.14.1", 8),
    "3.1": build_api_classpath("hive-standalone-metastore:3.1.3", "0.9.3", 8),
    "4.0": build_api_classpath("hive-standalone-metastore-common:4.0.0", "0.16.0", 8),
    "4.2": build_api_classpath("hive-standalone-metastore-common:4.2.0", "0.16.0", JAVA_VERSION),
}
