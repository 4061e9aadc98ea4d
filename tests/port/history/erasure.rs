//! `skep history --erase-secrets`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use rusqlite::types::ValueRef;
use skep::wire::calls;
use skep::wire::hive::{Database, Function, FunctionType, NotificationEvent, PrincipalType, ResourceUri};

use super::*;
use crate::support::{build_partition, build_table, create_table, get_partitions};

const SECRET: &str = "leaked-4711";
const ERASED: &str = "******erased";

/// Returns the exit code, and the combined stdout and stderr.
fn erase_from_stdin(server: &Server, secret: &str) -> (i32, String) {
    let mut command = server.build_command(&["history", "--erase-secrets"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{secret}").unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn get_events(server: &Server) -> Vec<NotificationEvent> {
    server.connect_client().call(&calls::GetNextNotification::default()).unwrap().events
}

fn contains_text(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// Takes a backup, and returns the names of its SQL tables that contain `text`, compressed or uncompressed.
fn list_tables_with_text(server: &Server, text: &str) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("backup.db");
    run_command_checked(server, &format!("backup {}", file.display()));
    let backup = rusqlite::Connection::open(file).unwrap();
    let mut names_statement =
        backup.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name").unwrap();
    let has_text = |name: &String| {
        let mut statement = backup.prepare(&format!("SELECT * FROM {name}")).unwrap();
        let column_count = statement.column_count();
        let is_match = |value: ValueRef| match value {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                contains_text(&zstd::decode_all(bytes).unwrap_or_else(|_| bytes.into()), text)
            }
            _ => false,
        };
        let matches =
            statement.query_map([], |row| Ok((0..column_count).any(|index| is_match(row.get_ref_unwrap(index)))));
        matches.unwrap().any(Result::unwrap)
    };
    names_statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).filter(has_text).collect()
}

/// Stores `SECRET` in every kind of field in the database `shop`, and then drops the database.
fn store_secret_in_dropped_database(server: &Server) {
    let client = &mut server.connect_client();
    let url = format!("ftp://bob:{SECRET}@files/x");
    let parameters = [("password".to_owned(), SECRET.to_owned())].into();
    let database = Database { name: "shop".into(), description: Some(url.clone()), parameters, ..Default::default() };
    client.call(&calls::CreateDatabase { database }).unwrap();
    let function = Function {
        function_name: "f".into(),
        db_name: "shop".into(),
        class_name: Some("F".into()),
        owner_type: Some(PrincipalType::USER),
        function_type: Some(FunctionType::JAVA),
        resource_uris: vec![ResourceUri { uri: url.clone(), ..Default::default() }],
        ..Default::default()
    };
    client.call(&calls::CreateFunction { func: function }).unwrap();

    let mut sales = build_table("shop.sales", "item string", "dt string");
    for (key, value) in [("EXTERNAL", "TRUE"), ("comment", &url), ("unknown.option", SECRET)] {
        set_property(&mut sales, key, value);
    }
    set_serde_property(&mut sales, "es.net.http.auth.pass", SECRET);
    sales.sd.as_mut().unwrap().cols[0].comment = Some(url.clone());
    create_table(client, &sales);
    let mut partition = build_partition(&sales, &["1"]);
    partition.parameters.insert("token".into(), SECRET.into());
    partition.sd.as_mut().unwrap().location = Some(url);
    client.call(&calls::AddPartitions { partitions: vec![partition] }).unwrap();
    client.call(&calls::DropDatabase { name: "shop".into(), delete_data: true, cascade: true }).unwrap();
}

#[test]
fn a_secret_is_erased_from_every_row_and_other_history_is_preserved() {
    let server = Server::start();
    store_secret_in_dropped_database(&server);
    run_sql(
        &server,
        &format!(
            "CREATE TABLE t (id INT) WITH ('connector' = 'jdbc', 'password' = '{SECRET}', 'table-name' = 'a');
             CREATE VIEW v AS SELECT id FROM t /*+ OPTIONS('password' = '{SECRET}') */; DROP VIEW v;
             ALTER TABLE t SET ('password' = 'new', 'table-name' = 'b')"
        ),
    );
    let expected_tables = [
        "changes",
        "databases",
        "descriptors",
        "entries",
        "partitions",
        "summaries",
        "table_paths",
        "tables",
        "versions",
    ];
    assert_eq!(list_tables_with_text(&server, SECRET), expected_tables);
    let mut expected_events = get_events(&server);
    expected_events.iter_mut().for_each(|event| event.message = event.message.replace(SECRET, ERASED));

    let (code, output) = erase_from_stdin(&server, SECRET);
    assert!(code == 0 && output.starts_with("Erased from 3 versions, 3 dropped objects and "), "{output}");
    assert_eq!(list_tables_with_text(&server, SECRET), [""; 0]);
    assert_eq!(get_events(&server), expected_events);
    assert_eq!(server.query_scalar("SELECT count(*) FROM changes WHERE action = 'ERASE_SECRETS'"), 1);
    assert!(server.read_log().contains("ERASE_SECRETS") && !server.read_log().contains(SECRET));

    run_command_checked(&server, "restore default.t --version 1");
    assert_eq!([get_option(&server, "password"), get_option(&server, "table-name")].map(Option::unwrap), ["new", "a"]);
    assert!(
        run_command_checked(&server, "restore shop.sales").contains("a secret was erased; set a new one in comment")
    );
    let [restored_partition] = &get_partitions(&mut server.connect_client(), "shop.sales").unwrap()[..] else {
        panic!("not one partition")
    };
    assert_eq!(
        (&*restored_partition.table_name, &*restored_partition.values[0], &*restored_partition.parameters["token"]),
        ("sales", "1", ERASED)
    );
}

#[test]
fn the_store_files_do_not_contain_an_erased_secret() {
    let server = Server::start_on_sqlite(&[]);
    store_secret_in_dropped_database(&server);
    let is_in_files = || {
        let read_store_file =
            |suffix| fs::read(Path::new(&format!("{}{suffix}", server.store().display()))).unwrap_or_default();
        contains_text(&["", "-wal"].map(read_store_file).concat(), SECRET)
    };
    assert!(is_in_files());
    assert_eq!(erase_from_stdin(&server, SECRET).0, 0);
    assert!(!is_in_files());
}

#[test]
fn live_objects_are_reported_and_not_changed() {
    let server = Server::start();
    store_secret_in_dropped_database(&server);
    run_command_checked(&server, "restore shop.sales");
    let client = &mut server.connect_client();
    alter_table(client, "shop.sales", |stored_table| {
        *stored_table =
            Table { parameters: Default::default(), ..build_table("shop.sales", "item string", "dt string") }
    });
    let partitions = get_partitions(client, "shop.sales").unwrap();

    let (code, output) = erase_from_stdin(&server, SECRET);
    assert!(code == 1 && output.contains("still in use by database shop, partitions of shop.sales."), "{output}");
    assert_eq!(get_partitions(client, "shop.sales").unwrap(), partitions);
    assert_eq!(erase_from_stdin(&server, ""), (1, "error: the secret to erase is empty\n".into()));
}

#[test]
fn a_common_word_is_erased_only_where_it_is_a_secret_and_in_any_encoding() {
    let server = Server::start();
    run_sql(
        &server,
        "CREATE TABLE t (postgres INT) WITH ('connector' = 'jdbc', 'username' = 'postgres', 'password' = 'postgres',
             'url' = 'postgres://postgres:p%6Fstgres@db/postgres', 'token' = 'postgres2',
             'properties.sasl.jaas.config' = 'Login required password=\"postgres\";');
         DROP TABLE t",
    );
    assert_eq!(erase_from_stdin(&server, "postgres").0, 0);
    run_command_checked(&server, "restore default.t");
    for (key, expected) in [
        ("schema.0.name", "postgres"),
        ("username", "postgres"),
        ("token", "postgres2"),
        ("password", ERASED),
        ("properties.sasl.jaas.config", ERASED),
        ("url", "postgres://postgres:******erased@db/postgres"),
    ] {
        assert_eq!(get_option(&server, key).unwrap(), expected);
    }
}

#[test]
fn naming_a_table_erases_its_replaced_secrets_and_no_others() {
    let server = Server::start();
    let format_create_table = |name: &str, password: &str| {
        format!("CREATE TABLE {name} (id INT) WITH ('connector' = 'jdbc', 'password' = '{password}')")
    };
    let statements = [
        &format_create_table("other", "unrelated"),
        "DROP TABLE other",
        &format_create_table("t", "first-one"),
        "DROP TABLE t",
        &format_create_table("t", "second-one"),
        "ALTER TABLE t SET ('password' = 'present')",
        "ALTER TABLE t SET ('table-name' = 'a')",
    ];
    run_sql(&server, &statements.join(";"));
    let output = run_command_checked(&server, "history default.t --erase-secrets");
    assert_eq!(output, "Erased from 2 versions, 1 dropped object and 4 recorded changes.\n");
    assert_eq!(list_tables_with_text(&server, "-one"), [""; 0]);
    for retained_secret in ["unrelated", "present"] {
        assert_eq!(list_tables_with_text(&server, retained_secret), ["changes", "tables", "versions"]);
    }
    assert_command_fails(&server, "history default.missing --erase-secrets", "does not exist");
}
