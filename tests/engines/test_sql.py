"""Compares `skep sql` with Flink: both run each script of testdata/flink, one statement at a time.

The scripts contain the expected output as comments, which `cargo test` checks with no JVM. Run with
UPDATE_GOLDENFILES=1 to record the output again.
"""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

import pytest

from harness.flink import Flink
from harness.session import SqlError
from harness.skep import PROJECT_ROOT, connect_thrift

SCRIPTS = sorted((PROJECT_ROOT / "testdata/flink").glob("*.sql"))
RECORDED_OUTPUT_PATTERN = re.compile(r"^--(>| flink>| skep>) .*\n", re.MULTILINE)
# Properties that the metastore adds. Skep's is_generic has a separate test.
IGNORED_PROPERTIES = {"transient_lastDdlTime", "numFiles", "totalSize", "is_generic"}

State = dict[tuple[str, str], str]


def read_state(metastore, database: str) -> State:
    """Returns the properties of all objects in the databases whose names start with `database`."""
    state = {}
    with connect_thrift(metastore) as client:
        for name in client.get_databases(f"{database}*"):
            prefix = "" if name == database else f"{name}."
            database_object = client.get_database(name)
            objects = {f"{name}/": {**database_object.parameters, "(comment)": database_object.description}}
            for table in client.get_table_objects_by_name(name, client.get_all_tables(name)):
                fields = table.sd.cols + table.partitionKeys
                columns = ", ".join(f"{column.name} {column.type}" for column in fields)
                objects[prefix + table.tableName] = {**table.parameters, "(cols)": columns or None}
            for function in (
                client.get_function(name, function_name) for function_name in client.get_functions(name, "*")
            ):
                jars = " ".join(resource.uri for resource in function.resourceUris)
                objects[f"{prefix}{function.functionName}()"] = {
                    "(class)": function.className,
                    "(jars)": jars or None,
                }
            for object_name, properties in objects.items():
                recorded_properties = (
                    (key, value) for key, value in properties.items() if key not in IGNORED_PROPERTIES
                )
                state.update({(object_name, key): value for key, value in recorded_properties if value is not None})
    return state


def format_changes(old_state: State, new_state: State) -> list[str]:
    """Returns one line for each property that was set or removed between `old_state` and `new_state`."""
    values = {key: new_state.get(key) for key in old_state.keys() | new_state.keys()}
    return [
        f"{object_name} {key} = {json.dumps(value, ensure_ascii=False)}"
        for (object_name, key), value in sorted(values.items())
        if old_state.get((object_name, key)) != value
    ]


def run_skep_sql(skep, script: str, *flags: str, metastore=None) -> str:
    result = skep.run_cli("sql", "-e", script, *flags, metastore=metastore)
    if result.returncode == 1:
        raise SqlError(result.stderr)
    assert result.returncode == 0, result.stderr
    return result.stdout


class ScriptRunner:
    """One engine's run of a script, in a database of one metastore."""

    def __init__(self, run_statement: Callable[[str], object], metastore, database: str):
        self.run_statement, self.metastore, self.database = run_statement, metastore, database
        self.state = read_state(metastore, database)

    def record_statement(self, statement: str) -> list[str]:
        try:
            self.run_statement(statement)
            error_lines = []
        except SqlError:
            error_lines = ["refused"]
        old_state, self.state = self.state, read_state(self.metastore, self.database)
        return error_lines + format_changes(old_state, self.state)


def create_skep_runner(skep, metastore, database: str) -> ScriptRunner:
    def run_statement(statement: str) -> str:
        return run_skep_sql(skep, f"USE {database};\n{statement}", metastore=metastore)

    run_skep_sql(skep, f"CREATE DATABASE {database}", metastore=metastore)
    return ScriptRunner(run_statement, metastore, database)


def find_differing_keys(left: State, right: State) -> set[tuple[str, str]]:
    return {key for key in left.keys() | right.keys() if left.get(key) != right.get(key)}


def assert_equal_except_expressions(flink_state: State, skep_state: State) -> None:
    """Asserts that the states differ only in the text of expressions, and in expression types that Skep omits."""
    for object_name, key in find_differing_keys(flink_state, skep_state):
        part, _, name = key.rpartition(".")
        is_computed = (object_name, f"{part}.expr") in flink_state and (object_name, f"{part}.expr") in skep_state
        is_omitted = name == "data-type" and (object_name, key) not in skep_state
        values = flink_state.get((object_name, key)), skep_state.get((object_name, key))
        assert is_computed, (object_name, key, values)
        assert name == "expr" or is_omitted, (object_name, key, values)


def resolve_table(flink, name: str, with_plan: bool) -> list:
    """Returns the columns of table `name` as Flink resolves them, and the query plan if `with_plan`."""
    columns = [row[:4] + row[6:] for row in flink.execute(f"DESCRIBE {name}")]
    if not with_plan:
        return columns
    plan = flink.execute(f"EXPLAIN SELECT * FROM {name}")[0][0]
    return [columns, re.sub(r"\[\[(hive|skep),", "", plan)]


def parse_script(script: Path) -> tuple[str, list[str]]:
    """Returns the header comment of `script`, and its statements without the recorded output."""
    header_comment, *statements = RECORDED_OUTPUT_PATTERN.sub("", script.read_text()).strip().split("\n\n")
    return header_comment, statements


def format_recording(statement: str, flink_lines: list[str], skep_lines: list[str]) -> str:
    lines = [f"--{'' if line in skep_lines else ' flink'}> {line}" for line in flink_lines]
    lines += [f"-- skep> {line}" for line in skep_lines if line not in flink_lines]
    return "\n".join([statement, *lines])


def get_table_names(state: State) -> set[str]:
    """Returns the names of the tables and views in the script's database."""
    return {object_name for object_name, _ in state if re.fullmatch(r"\w+", object_name)}


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_skep_and_flink_store_the_same_properties(script, flink, skep, hive_metastore):
    database = f"flink_{script.stem}"
    flink.reset("streaming")
    flink.use_hive_catalog("skep", skep)
    flink.use_hive_catalog("hive", hive_metastore)
    flink.use_new_database(database)
    flink_runner = ScriptRunner(lambda text: flink.execute(text.removesuffix(";")), hive_metastore, database)
    skep_runner = create_skep_runner(skep, skep, database)

    header_comment, statements = parse_script(script)
    blocks, outputs = [header_comment], []
    for statement in statements:
        flink_lines, skep_lines = flink_runner.record_statement(statement), skep_runner.record_statement(statement)
        assert ("refused" in flink_lines) == ("refused" in skep_lines), statement
        assert_equal_except_expressions(flink_runner.state, skep_runner.state)
        blocks.append(format_recording(statement, flink_lines, skep_lines))
        outputs.append(skep_lines)

        differing_objects = {
            object_name for object_name, _ in find_differing_keys(flink_runner.state, skep_runner.state)
        }
        if re.match("(CREATE|ALTER) VIEW", statement):
            differing_objects = get_table_names(skep_runner.state)  # The stored query text differs.
        for table in {line.split()[0] for line in skep_lines} & get_table_names(skep_runner.state):
            # Flink's rename removes a view's `is_generic` property, which makes the view unreadable.
            if not re.match("ALTER VIEW .* RENAME", statement):
                actual = resolve_table(flink, f"skep.{database}.{table}", table in differing_objects)
                assert actual == resolve_table(flink, f"hive.{database}.{table}", table in differing_objects)

    recorded_text = "\n\n".join(blocks) + "\n"
    if os.environ.get("UPDATE_GOLDENFILES") == "1":
        script.write_text(recorded_text)
    assert script.read_text() == recorded_text
    assert_same_storage(skep, hive_metastore, database)
    assert_dump_recreates(flink, skep, flink_runner)

    # The script produces the same output when Hive's metastore is the server.
    flink.execute_script(f"USE `default`;\nDROP DATABASE {database} CASCADE;")
    hive_runner = create_skep_runner(skep, hive_metastore, database)
    assert [hive_runner.record_statement(statement) for statement in statements] == outputs


def assert_same_storage(skep, hive_metastore, database: str) -> None:
    """Asserts that each table has the same type and storage descriptor in both metastores."""

    def get_storage_fields(metastore) -> dict:
        with connect_thrift(metastore) as client:
            tables = client.get_table_objects_by_name(database, client.get_all_tables(database))
        for table in tables:
            table.sd.location = table.sd.location and table.sd.location.rpartition("/")[2]
        return {table.tableName: (table.tableType, table.sd) for table in tables}

    assert get_storage_fields(skep) == get_storage_fields(hive_metastore)


def assert_dump_recreates(flink, skep, flink_runner: ScriptRunner) -> None:
    """Asserts that both engines recreate each of Flink's tables from its SHOW CREATE TABLE output."""
    metastore, database = flink_runner.metastore, flink_runner.database
    tables = sorted(get_table_names(flink_runner.state) - set(flink.query_column("SHOW VIEWS")))
    show_script = "".join(f"SHOW CREATE TABLE {database}.`{table}`;" for table in tables)
    dump = run_skep_sql(skep, show_script, "--show-secrets", "--format", "json", metastore=metastore)
    statements = [json.loads(line)[0]["result"] for line in dump.splitlines()]
    drop_script = "".join(f"DROP TABLE {database}.`{table}`;" for table in tables)

    run_skep_sql(skep, drop_script + "".join(statements), metastore=metastore)
    assert_equal_except_expressions(flink_runner.state, read_state(metastore, database))

    run_skep_sql(skep, drop_script, metastore=metastore)
    for statement in statements:
        flink.execute(statement)
    assert_equal_except_expressions(flink_runner.state, read_state(metastore, database))


CONTROL_CHARACTERS_DDL = """
CREATE TABLE events (
  `a\x1b[2J` INT COMMENT 'tab\tand \x9b',
  r ROW<`\x1b` INT>,
  m STRING METADATA FROM '\x07',
  c AS `a\x1b[2J` + 1,
  PRIMARY KEY (`a\x1b[2J`) NOT ENFORCED
) COMMENT 'it''s \\ \x1b' WITH ('connector' = 'x', '\x1b' = '中\x7f');
CREATE TABLE tsv (a INT) COMMENT 'tab\tand\nline' WITH (
  'connector' = 'hive', 'hive.serde.info.prop.field.delim' = '\t', 'hive.serde.info.prop.escape.delim' = '\\'
);
"""


def test_flink_replays_ddl_with_escaped_control_characters(flink, skep, database_name):
    def get_serde_properties() -> dict[str, str]:
        with skep.connect() as client:
            return client.get_table(database_name, "tsv").sd.serdeInfo.parameters

    run_skep_sql(skep, f"CREATE DATABASE {database_name}; USE {database_name}; {CONTROL_CHARACTERS_DDL}")
    expected = read_state(skep, database_name), get_serde_properties()
    flink.use_hive_catalog("hive", skep)
    for table in [f"{database_name}.events", f"{database_name}.tsv"]:
        ddl = skep.run_cli_checked("history", table, "--version", "1")
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", ddl)
        flink.execute(f"DROP TABLE {table}")
        flink.execute(ddl)
    assert (read_state(skep, database_name), get_serde_properties()) == expected


EVENTS_DDL = """
CREATE TABLE events (
  id INT,
  total AS id * 2.50,
  city AS CASE WHEN id < 3 THEN 'oslo' ELSE 'lima' END,
  ts AS TO_TIMESTAMP_LTZ(id * 400, 3),
  WATERMARK FOR ts AS ts - INTERVAL '1' SECOND
) WITH ('connector' = 'datagen', 'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '3',
  'number-of-rows' = '3');
CREATE TABLE totals (total DECIMAL(20, 2), city STRING) PARTITIONED BY (city) WITH ('connector' = 'hive');
CREATE VIEW dear AS SELECT * FROM events WHERE total > 3;
CREATE VIEW stated (id DOUBLE) AS WITH first_two AS (SELECT id FROM events WHERE id < 3) SELECT * FROM first_two;
CREATE VIEW per_second (n) AS
SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' SECOND))
GROUP BY window_start, window_end;
ALTER TABLE events ADD (label AS UPPER('n') || CAST(id AS STRING) FIRST, rounded AS ROUND(id * 1.3, 0));
"""


def test_flink_runs_jobs_on_tables_that_skep_created(flink, skep, database_name):
    run_skep_sql(skep, f"CREATE DATABASE {database_name}; USE {database_name}; {EVENTS_DDL}")
    flink.use_hive_catalog("any_name", skep)
    assert sorted(flink.execute(f"SELECT id, total FROM {database_name}.dear")) == [["2", "5.00"], ["3", "7.50"]]
    assert flink.query_column(f"SELECT id FROM {database_name}.stated") == ["1.0", "2.0"]

    flink.execute(f"USE {database_name}")
    assert flink.execute("SELECT label, rounded FROM events WHERE id = 2") == [["N2", "3"]]
    flink.execute("INSERT INTO totals SELECT SUM(total), city FROM events GROUP BY city")
    assert flink.query_column("SELECT total FROM totals") == ["7.50", "7.50"]
    output = run_skep_sql(skep, f"SHOW PARTITIONS {database_name}.totals", "--format", "json")
    assert [row["partition name"] for row in json.loads(output)] == ["city=lima", "city=oslo"]

    flink.reset("streaming")
    flink.use_hive_catalog("hive", skep)
    assert flink.query_column(f"SELECT n FROM {database_name}.per_second") == ["1", "2"]


@pytest.fixture(scope="module")
def flink_1_12(tmp_path_factory, skep):
    with Flink(tmp_path_factory.mktemp("flink-1.12"), "1.12.7", hive="3.1.2") as session:
        session.use_hive_catalog("hive", skep)
        yield session


NUMBERS_DDL = """CREATE TABLE {name} (
  n INT, ts TIMESTAMP(3), twice AS n * 2, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (
  'connector' = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '2',
  'number-of-rows' = '2'
)"""


@pytest.mark.parametrize("author", ["flink", "skep"])
def test_flink_1_12_reads_created_and_altered_tables(author, flink_1_12, flink, skep, database_name):
    flink.use_hive_catalog("hive", skep)
    flink.use_new_database(database_name)
    flink_1_12.execute(f"USE {database_name}")
    steps = [
        (NUMBERS_DDL.format(name="a"), "SELECT twice FROM a", ["2", "4"]),
        ("ALTER TABLE a SET ('fields.n.start' = '2')", "SELECT twice FROM a", ["4"]),
        ("ALTER TABLE a ADD thrice AS n * 3", "SELECT thrice FROM a", ["6"]),
        ("ALTER TABLE a RENAME TO b", "SELECT n FROM b", ["2"]),
        ("CREATE VIEW v (m) AS SELECT thrice FROM b", "SELECT m FROM v", ["6"]),
    ]
    for statement, query, rows in steps:
        if author == "flink":
            flink.execute(statement)
        else:
            run_skep_sql(skep, f"USE {database_name}; {statement}")
        assert flink_1_12.query_column(query) == rows, statement


def test_a_flink_1_12_table_round_trips_through_show_create(flink_1_12, skep, database_name):
    flink_1_12.use_new_database(database_name)
    flink_1_12.execute(NUMBERS_DDL.format(name="t").replace("n INT", "n INT PRIMARY KEY NOT ENFORCED"))
    original_state = read_state(skep, database_name)

    dump = run_skep_sql(skep, f"SHOW CREATE TABLE {database_name}.t")
    run_skep_sql(skep, f"DROP TABLE {database_name}.t; {dump}")
    assert read_state(skep, database_name) == {**original_state, ("t", "flink.comment"): ""}
    assert flink_1_12.query_column("SELECT twice FROM t") == ["2", "4"]
