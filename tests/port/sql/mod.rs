//! Tests `skep sql` as a subprocess.

mod engine_schemas;
mod escapes;
mod flink;
mod golden;
mod locks;
mod scope;

use std::fs;
use std::io::Write;
use std::process::{Output, Stdio};

use skep::flink::properties;
use skep::sql::Session;
use skep::wire::{Client, ClientError, calls};

use crate::support::{Server, get_table, wait_until};

/// Runs a script in this process, and returns its last output.
pub fn run_script(session: &mut Session, script: &str) -> Result<Option<skep::text::Output>, String> {
    let mut last_output = None;
    for statement in skep::sql::parse(script).map_err(|error| error.message)? {
        last_output = session.run_statement(&statement).map_err(|error| error.to_string())?.output.or(last_output);
    }
    Ok(last_output)
}

fn run_sql(server: &Server, arguments: &[&str]) -> Output {
    server.build_command(&[&["sql"], arguments].concat()).output().unwrap()
}

#[track_caller]
fn get_stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_script_parses_identically_for_any_encoding_and_source() {
    let server = Server::start();
    let lf_script =
        "-- 注文\nDROP TABLE IF EXISTS t; -- été\nCREATE TABLE t (a INT) COMMENT 'two\nlines';\nSHOW CREATE TABLE t\n";
    let expected = "CREATE TABLE `default`.`t` (\n  `a` INT\n)\nCOMMENT 'two\nlines';\n";
    assert_eq!(get_stdout(run_sql(&server, &["-e", lf_script])), expected);

    let path = server.directory().join("script.sql");
    for script_variant in
        [format!("\u{feff}{lf_script}"), lf_script.replace('\n', "\r\n"), lf_script.replace('\n', "\r")]
    {
        fs::write(&path, &script_variant).unwrap();
        assert_eq!(get_stdout(run_sql(&server, &["-f", path.to_str().unwrap()])), expected);

        let mut child = server.build_command(&["sql"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(script_variant.as_bytes()).unwrap();
        assert_eq!(get_stdout(child.wait_with_output().unwrap()), expected);
    }
}

#[test]
fn a_failure_exits_with_1_and_a_usage_error_with_2() {
    let server = Server::start();
    assert_eq!(run_sql(&server, &["-e", "DROP TABLE t"]).status.code(), Some(1));
    assert_eq!(run_sql(&server, &["-f", "no-such-script.sql"]).status.code(), Some(1));
    assert_eq!(run_sql(&server, &["-e", "SHOW TABLES", "-f", "script.sql"]).status.code(), Some(2));
}

#[test]
fn concurrent_changes_to_one_table_are_all_applied() {
    let server = Server::start();
    get_stdout(run_sql(&server, &["-e", "CREATE TABLE t (a INT) WITH ('connector' = 'x')"]));
    let writers = [0, 1, 2, 3].map(|writer| {
        let format_alters =
            |index| format!("ALTER TABLE t ADD c{writer}_{index} INT; ALTER TABLE t SET ('k{writer}.{index}' = '');");
        server.build_command(&["sql", "-e", &(0..10).map(format_alters).collect::<String>()]).spawn().unwrap()
    });
    for mut writer in writers {
        assert!(writer.wait().unwrap().success());
    }
    let table = properties::decode(&get_table(&mut server.connect_client(), "default.t").unwrap().parameters).unwrap();
    assert_eq!((table.columns.len(), table.options.len()), (41, 41));
}

#[test]
fn an_alter_reads_the_table_after_acquiring_its_lock() {
    let server = Server::start();
    get_stdout(run_sql(&server, &["-e", "CREATE TABLE t (a INT) WITH ('connector' = 'x')"]));
    let alter_while_locked = |client: &mut Client| {
        let waiter = server.build_command(&["sql", "-e", "ALTER TABLE T SET ('second' = '2')"]).spawn().unwrap();
        wait_until("the change queues for the lock", || {
            client.call(&calls::ShowLocks::default()).unwrap().locks.len() == 2
        });
        let mut table = get_table(client, "default.t").unwrap();
        table.parameters.insert("flink.first".into(), "1".into());
        client.call(&calls::AlterTable { db_name: "default".into(), table_name: "t".into(), table }).unwrap();
        Ok::<_, ClientError>(waiter)
    };
    assert!(
        server.connect_client().with_table_lock("default", "t", alter_while_locked).unwrap().wait().unwrap().success()
    );
    let stored_parameters = get_table(&mut server.connect_client(), "default.t").unwrap().parameters;
    assert_eq!([&stored_parameters["flink.first"], &stored_parameters["flink.second"]], ["1", "2"]);
}

#[test]
fn ddl_only_detects_a_missing_semicolon_before_create_table() {
    let server = Server::start();
    let output = run_sql(&server, &["--ddl-only", "-e", "END CREATE TABLE t (a INT)"]);
    assert!(String::from_utf8(output.stderr).unwrap().starts_with("error: expected ';' before this statement"));
    assert_eq!(get_stdout(run_sql(&server, &["--ddl-only", "-e", "EXPLAIN CREATE TABLE t AS SELECT 1"])), "");
}

#[test]
fn a_natural_join_requires_flink() {
    let server = Server::start();
    let query = "AS SELECT * FROM a NATURAL JOIN b;";
    let script = format!(
        "CREATE TABLE a (id INT, x INT); CREATE TABLE b (id INT, y INT);
         CREATE VIEW v (id INT, x INT, y INT) {query} SHOW CREATE VIEW v"
    );
    assert_eq!(get_stdout(run_sql(&server, &["-e", &script])).lines().last(), Some(query));
}

#[test]
fn a_secret_in_a_hint_is_masked_however_its_string_is_written() {
    let server = Server::start();
    let script = "CREATE TABLE t (a INT);
        CREATE VIEW v AS SELECT a FROM t /*+ OPTIONS('token' = U&'hunter2', 'password' = 'hun'\n'ter2', 'user' = 'bob') */;
        SHOW CREATE VIEW v";
    let ddl = get_stdout(run_sql(&server, &["-e", script]));
    assert!(ddl.contains("OPTIONS('token' = U&'******', 'password' = '******', 'user' = 'bob')"), "{ddl}");
}

#[test]
fn a_hive_table_uses_the_format_or_class_that_was_set_last() {
    let server = Server::start();
    let get_serde_after = |script: &str| {
        get_stdout(run_sql(&server, &["-e", script]));
        let storage = get_table(&mut server.connect_client(), "default.t").unwrap().sd.unwrap();
        storage.serde_info.unwrap().serialization_lib.unwrap()
    };
    assert!(get_serde_after("CREATE TABLE t (a INT) WITH ('connector' = 'hive')").ends_with(".LazySimpleSerDe"));
    assert_eq!(get_serde_after("ALTER TABLE t SET ('hive.serde.lib.class.name' = 'my.JsonSerDe')"), "my.JsonSerDe");
    assert!(get_serde_after("ALTER TABLE t SET ('hive.storage.file-format' = 'orc')").ends_with(".OrcSerde"));
}
