//! Starting, stopping and configuring the server.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use skep::wire::calls;
use skep::wire::hive::{AlterCatalogRequest, Catalog};
use tempfile::TempDir;

use crate::support::*;

/// Runs a server that must fail to start, and returns its exit code and standard error.
pub fn run_failing_server(directory: &Path, flags: &[&str]) -> (i32, String) {
    let mut command = build_skep_command();
    command.arg("serve").args(flags).envs([("SKEP_LISTEN", "127.0.0.1:0"), ("SKEP_HTTP", "off")]);
    let mut process = command.current_dir(directory).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    if let Some(line) = BufReader::new(process.stdout.take().unwrap()).lines().next() {
        process.kill().unwrap();
        process.wait().unwrap();
        panic!("the server started with {flags:?}: {line:?}");
    }
    let output = process.wait_with_output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[track_caller]
pub fn assert_one_line((code, stderr): (i32, String), expected: &str) {
    assert!(code == 1 && stderr.lines().count() == 1 && stderr.contains(expected), "{code}: {stderr}");
}

#[test]
fn sigterm_stops_the_server_cleanly_with_clients_connected() {
    let mut server = Server::start();
    let mut client = server.connect_client();
    let events_table = build_table("default.events", "id int", "dt string");
    create_table(&mut client, &events_table);
    client.call(&calls::AddPartition { partition: build_partition(&events_table, &["1"]) }).unwrap();
    assert!(server.stop().success());
    server.restart();
    assert_eq!(get_partitions(&mut server.connect_client(), "default.events").unwrap()[0].values, ["1"]);
}

#[test]
fn a_new_warehouse_applies_to_later_databases_though_the_catalog_was_altered() {
    let mut first_server = Server::start_on_sqlite(&[]);
    let altered_catalog = Catalog { name: "hive".into(), description: Some("Ours".into()), ..Default::default() };
    let request = AlterCatalogRequest { name: "hive".into(), new_cat: Some(altered_catalog) };
    first_server.connect_client().call(&calls::AlterCatalog { request }).unwrap();
    first_server.stop();

    let second_server = Server::start_on_file(&first_server.store());
    create_database(&mut second_server.connect_client(), "later");
    assert!(second_server.warehouse().join("later.db").is_dir());
}

#[test]
fn a_clients_shutdown_call_does_not_stop_the_server() {
    let server = Server::start();
    server.connect_client().call(&calls::Shutdown {}).unwrap();
    assert_eq!(server.connect_client().call(&calls::GetAllDatabases {}).unwrap(), ["default"]);
}

#[test]
fn a_port_or_store_in_use_is_a_one_line_error() {
    let server = Server::start_on_sqlite(&[]);
    assert_one_line(run_failing_server(&server.directory(), &["--listen", server.address()]), "Address already in use");
    assert_one_line(
        run_failing_server(&server.directory(), &["--store", "catalog.db"]),
        "another Skep server is using it",
    );
}

#[test]
fn a_foreign_or_newer_store_is_rejected_and_unchanged() {
    let mut server = Server::start_on_sqlite(&[]);
    server.stop();
    let directory = server.directory();
    rusqlite::Connection::open(server.store()).unwrap().pragma_update(None, "user_version", 999).unwrap();
    rusqlite::Connection::open(directory.join("other.db")).unwrap().execute("CREATE TABLE mine (x)", []).unwrap();
    fs::write(directory.join("notes.txt"), "not a database, but long enough to have a header\n".repeat(9)).unwrap();
    for (store, expected) in [
        ("catalog.db", "its format is version 999"),
        ("other.db", "another program's SQLite database"),
        ("notes.txt", "file is not a database"),
        ("warehouse", "Is a directory"),
    ] {
        let original_bytes = fs::read(directory.join(store)).ok();
        assert_one_line(run_failing_server(&directory, &["--store", store]), expected);
        assert_eq!(fs::read(directory.join(store)).ok(), original_bytes);
    }
}

#[test]
fn a_store_locator_that_is_not_a_file_path_is_rejected() {
    let directory = TempDir::new().unwrap();
    for store in [":memory:", "file:a.db?mode=memory", "postgres:/a", "host=a password=hunter2", "~/a.db"] {
        let (code, stderr) = run_failing_server(directory.path(), &["--store", store]);
        assert!(!stderr.contains("hunter2"));
        assert_one_line((code, stderr), "a store is a SQLite file's path");
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[test]
fn the_store_is_readable_by_its_owner_only() {
    let server = Server::start_on_sqlite(&[]);
    for file in ["catalog.db", "catalog.db-wal"] {
        assert_eq!(fs::metadata(server.directory().join(file)).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_non_loopback_address_requires_access_control() {
    assert_one_line(run_failing_server(TempDir::new().unwrap().path(), &["--listen", "0.0.0.0:0"]), "--allow CIDR");
}

#[test]
fn a_flag_overrides_a_variable_which_overrides_the_file() {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("skep.toml"), "store = 'a://file'\nlisten = '0.0.0.0:0'\n").unwrap();
    // The error is about the file's `store`, so `SKEP_LISTEN` overrode the file's `listen` address.
    assert_one_line(run_failing_server(directory.path(), &["--config", "skep.toml"]), "a postgres:// URL");
    assert_one_line(run_failing_server(directory.path(), &["--config", "skep.toml", "--store", "."]), "Is a directory");
    assert_one_line(
        run_failing_server(directory.path(), &["--config", "skep.toml", "--listen", "0.0.0.0:0"]),
        "--allow",
    );
}

#[test]
fn an_invalid_settings_file_is_a_usage_error() {
    let directory = TempDir::new().unwrap();
    for (text, expected) in
        [("stor = 'x'", "no setting named `stor`"), ("\nstore = hunter2", "line 2"), ("retention = 7", "--retention")]
    {
        fs::write(directory.path().join("skep.toml"), text).unwrap();
        let (code, stderr) = run_failing_server(directory.path(), &["--config", "skep.toml"]);
        assert!(code == 2 && stderr.contains(expected) && !stderr.contains("hunter2"), "{code}: {stderr}");
    }
}

#[test]
fn json_logs_have_one_object_per_line() {
    let server = Server::with_flags(&["--log-format", "json", "--log", "debug"]);
    server.connect_client().call(&calls::GetAllDatabases {}).unwrap();
    let lines: Vec<serde_json::Value> =
        server.read_log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "get_all_databases" && line["level"] == "DEBUG"));
}

#[test]
fn a_clients_text_cannot_start_a_log_line() {
    let server = Server::with_flags(&["--log", "debug"]);
    get_table(&mut server.connect_client(), "default.t\nforged").unwrap_err();
    assert!(server.read_log().contains(r"table default.t\nforged does not exist"));
}
