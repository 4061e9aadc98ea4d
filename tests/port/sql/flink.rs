//! Checks `skep sql` against the results of real Flink that are recorded in `testdata/flink/`.
//!
//! Each statement is followed by the properties that it changed, with `null` for a removed property. A line starts with
//! `-->` if Flink and Skep produce the same value. If matching Flink would require a query planner, each engine has a
//! separate line, and `tests/engines/test_sql.py` verifies that Flink reads both values identically.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::json;
use skep::flink::Options;
use skep::sql::Session;
use skep::text::Output;
use skep::wire::{Client, calls};

use super::run_script;
use crate::support::{Server, build_table, create_table, get_table};

const UNRECORDED_PROPERTIES: [&str; 4] = ["transient_lastDdlTime", "numFiles", "totalSize", "is_generic"];

/// The properties of each object, by object name.
type State = BTreeMap<String, Options>;

struct Case<'a> {
    lines: Vec<&'a str>,
}

impl Case<'_> {
    fn get_statement(&self) -> String {
        let lines: Vec<_> = self.lines.iter().copied().take_while(|line| !line.starts_with("--")).collect();
        lines.join("\n")
    }

    fn get_expected_lines(&self, engine: &str) -> BTreeSet<String> {
        let engine_prefix = format!("-- {engine}> ");
        self.lines
            .iter()
            .filter_map(|line| line.strip_prefix("--> ").or(line.strip_prefix(&engine_prefix)))
            .map(Into::into)
            .collect()
    }
}

/// Calls `check` with each script's database and cases.
fn for_each_script(mut check: impl FnMut(&str, Vec<Case>)) {
    for entry in fs::read_dir("testdata/flink").unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let cases = text.split("\n\n").skip(1).map(|block| Case { lines: block.lines().collect() });
        check(&format!("flink_{}", path.file_stem().unwrap().display()), cases.collect());
    }
}

fn filter_recorded_properties(
    mut properties: Options,
    extra_properties: impl IntoIterator<Item = (&'static str, String)>,
) -> Options {
    properties.retain(|key, _| !UNRECORDED_PROPERTIES.contains(&key.as_str()));
    properties.extend(
        extra_properties.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (key.into(), value)),
    );
    properties
}

/// Returns the objects in the databases whose names start with `database`.
fn read_state(client: &mut Client, database: &str) -> State {
    let mut state = State::new();
    for db_name in client.call(&calls::GetDatabases { pattern: Some(format!("{database}*")) }).unwrap() {
        let prefix = if db_name == database { String::new() } else { format!("{db_name}.") };
        let stored_database = client.call(&calls::GetDatabase { name: db_name.clone() }).unwrap();
        state.insert(
            format!("{db_name}/"),
            filter_recorded_properties(
                stored_database.parameters,
                stored_database.description.map(|comment| ("(comment)", comment)),
            ),
        );

        let table_names = Some(client.call(&calls::GetAllTables { db_name: db_name.clone() }).unwrap());
        for table in client.call(&calls::GetTableObjectsByName { db_name: db_name.clone(), table_names }).unwrap() {
            let fields = table.sd.unwrap().cols.into_iter().chain(table.partition_keys);
            let columns: Vec<_> = fields.map(|field| format!("{} {}", field.name, field.r#type)).collect();
            let properties = filter_recorded_properties(table.parameters, [("(cols)", columns.join(", "))]);
            state.insert(format!("{prefix}{}", table.table_name), properties);
        }
        let functions = client.call(&calls::GetAllFunctions {}).unwrap().functions.unwrap_or_default();
        for function in functions.into_iter().filter(|function| function.db_name == db_name) {
            let jars: Vec<_> = function.resource_uris.into_iter().map(|resource| resource.uri).collect();
            let attributes = [("(class)", function.class_name.unwrap()), ("(jars)", jars.join(" "))];
            state.insert(
                format!("{prefix}{}()", function.function_name),
                filter_recorded_properties(Options::new(), attributes),
            );
        }
    }
    state
}

fn diff_states(old_state: &State, new_state: &State) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for (object_name, properties) in old_state.iter().chain(new_state) {
        for key in properties.keys() {
            let [old_value, new_value] =
                [old_state, new_state].map(|state| state.get(object_name).and_then(|object| object.get(key)));
            lines.extend((old_value != new_value).then(|| format!("{object_name} {key} = {}", json!(new_value))));
        }
    }
    lines
}

#[test]
fn skep_and_flink_store_the_same_properties() {
    let server = Server::start();
    let (mut client, mut session) = (server.connect_client(), Session::new(&server.uri, true));
    for_each_script(|database, cases| {
        run_script(&mut session, &format!("CREATE DATABASE {database}; USE {database}")).unwrap();
        let mut old_state = read_state(&mut client, database);
        for case in cases {
            let outcome = run_script(&mut session, &case.get_statement());
            let new_state = read_state(&mut client, database);
            let mut actual_lines = diff_states(&old_state, &new_state);
            actual_lines.extend(outcome.is_err().then(|| "refused".into()));
            assert_eq!(actual_lines, case.get_expected_lines("skep"), "{}\n{outcome:?}", case.get_statement());
            old_state = new_state;
        }
    });
}

#[test]
fn flink_properties_round_trip_through_show_create_table() {
    let server = Server::start();
    let (mut client, mut session) = (server.connect_client(), Session::new(&server.uri, true));
    let mut checked_count = 0;
    for_each_script(|_, cases| {
        let mut state = State::new();
        for case in cases {
            let mut changed_objects = BTreeSet::new();
            for line in case.get_expected_lines("flink").iter().filter(|line| *line != "refused") {
                let (subject, value) = line.split_once(" = ").unwrap();
                let (object_name, key) = subject.split_once(' ').unwrap();
                let properties = state.entry(object_name.into()).or_default();
                match serde_json::from_str(value).unwrap() {
                    Some(value) => properties.insert(key.into(), value),
                    None => properties.remove(key),
                };
                changed_objects.insert(object_name.to_owned());
            }
            let is_table = |properties: &&Options| properties.keys().any(|key| key.starts_with("flink.connector"));
            for flink_properties in changed_objects.iter().map(|object_name| &state[object_name]).filter(is_table) {
                assert_round_trips(&mut client, &mut session, flink_properties);
                checked_count += 1;
            }
        }
    });
    assert!(checked_count > 80, "only {checked_count} tables were checked");
}

fn assert_round_trips(client: &mut Client, session: &mut Session, flink_properties: &Options) {
    create_table(
        client,
        &skep::wire::hive::Table { parameters: flink_properties.clone(), ..build_table("default.t", "", "") },
    );
    let Ok(Some(Output::Ddl(ddl))) = run_script(session, "SHOW CREATE TABLE t") else {
        panic!("no DDL for {flink_properties:?}")
    };
    run_script(session, &format!("DROP TABLE t; {ddl}")).unwrap();
    let recreated_properties = filter_recorded_properties(get_table(client, "default.t").unwrap().parameters, []);
    run_script(session, "DROP TABLE t").unwrap();

    // A computed column's type may be omitted for the planner to infer, but must be correct if present.
    let mut expected = flink_properties.clone();
    expected.retain(|key, _| {
        let is_computed = |column: &str| flink_properties.contains_key(&format!("{column}.expr"));
        recreated_properties.contains_key(key) || !key.strip_suffix(".data-type").is_some_and(is_computed)
    });
    assert_eq!(recreated_properties, expected, "{ddl}");
}
