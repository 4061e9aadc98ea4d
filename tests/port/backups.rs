//! Tests `skep backup`, and the fixture store of each format version in `testdata/stores/`.
//!
//! Each version's directory contains a script that creates every kind of object, the resulting store, and a script that
//! verifies those objects.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::scope;

use skep::store::{FORMAT_VERSION, OLDEST_FORMAT_VERSION};
use skep::wire::calls;
use skep::wire::hive::Table;
use tempfile::TempDir;

use crate::scripts::run_script;
use crate::support::*;

fn get_fixture_path(version: i64, file: &str) -> PathBuf {
    format!("testdata/stores/{version}/{file}").into()
}

fn run_backup(server: &Server, file: &Path) -> Output {
    server.build_command(&["backup", file.to_str().unwrap()]).output().unwrap()
}

/// Runs the current format's `make` script on a new server, and writes a backup to `file`.
fn create_full_backup(file: &Path) {
    let server = run_script(Server::start(), &get_fixture_path(FORMAT_VERSION, "make"));
    assert!(run_backup(&server, file).status.success());
}

/// Starts a server on `file`, and runs the `read` script of format `version`. Also asserts that dropped tables and
/// table versions can be restored.
fn verify_store(file: &Path, version: i64) -> Server {
    let server = run_script(Server::start_on_file(file), &get_fixture_path(version, "read"));
    for arguments in [&["restore", "shop.gone"][..], &["restore", "shop.customers", "--version", "1"]] {
        let output = server.build_command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let list_call = calls::GetTableMeta { db_patterns: "shop".into(), tbl_patterns: None, tbl_types: Vec::new() };
    let table_names =
        Vec::from_iter(server.connect_client().call(&list_call).unwrap().into_iter().map(|table| table.table_name));
    assert!(["customers", "gone"].iter().all(|name| table_names.iter().any(|listed_name| listed_name == name)));
    get_table(&mut server.connect_client(), "shop.gone").unwrap();
    assert_eq!(get_table(&mut server.connect_client(), "shop.customers").unwrap().parameters["comment"], "first");
    server
}

fn read_schema(store: &Path) -> Vec<String> {
    let connection = rusqlite::Connection::open(store).unwrap();
    let mut query = connection.prepare("SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name").unwrap();
    // ALTER TABLE formats a new column differently, and quotes the name of a renamed table.
    query
        .query_map([], |row| Ok(row.get::<_, String>(0)?.replace('"', "").split_whitespace().collect()))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn a_backup_contains_every_object() {
    let directory = TempDir::new().unwrap();
    let file = directory.path().join("backup.db");
    create_full_backup(&file);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    verify_store(&file, FORMAT_VERSION);
}

#[test]
fn a_store_of_each_format_opens_without_data_loss() {
    for version in OLDEST_FORMAT_VERSION..=FORMAT_VERSION {
        let directory = TempDir::new().unwrap();
        let file = directory.path().join("catalog.db");
        fs::copy(get_fixture_path(version, "catalog.db"), &file).unwrap();
        let server = verify_store(&file, version);
        let new_server = Server::start_on_sqlite(&[]);
        assert_eq!(
            read_schema(&server.store()),
            read_schema(&new_server.store()),
            "the schema has changed: see docs/operating/storage.md"
        );
    }
}

#[test]
#[ignore = "rewrites testdata/"]
fn regenerate_current_fixture() {
    let file = get_fixture_path(FORMAT_VERSION, "catalog.db");
    let _ = fs::remove_file(&file);
    create_full_backup(&file);
}

#[test]
fn a_backup_under_load_is_a_consistent_snapshot() {
    let (server, is_done) = (Server::start(), AtomicBool::new(false));
    let file = server.directory().join("backup.db");
    // Each table spans more than one backup chunk, and logs one event.
    let create_padded_table = |number: usize, size: usize| {
        let parameters = [("filler".into(), "x".repeat(size))].into();
        create_table(
            &mut server.connect_client(),
            &Table { parameters, ..build_table(&format!("default.t{number}"), "id int", "") },
        );
    };
    let get_last_event_id =
        |server: &Server| server.connect_client().call(&calls::GetCurrentNotificationEventId {}).unwrap().event_id;
    let first_event_id = get_last_event_id(&server);
    (0..3).for_each(|number| create_padded_table(number, 1 << 20));
    scope(|threads| {
        threads.spawn(|| {
            (3..5000).take_while(|_| !is_done.load(Ordering::SeqCst)).for_each(|number| create_padded_table(number, 1))
        });
        let output = run_backup(&server, &file);
        is_done.store(true, Ordering::SeqCst);
        assert!(output.status.success());
    });

    let backup_server = Server::start_on_file(&file);
    let tables = backup_server.connect_client().call(&calls::GetAllTables { db_name: "default".into() }).unwrap();
    assert_eq!(tables.len() as i64, get_last_event_id(&backup_server) - first_event_id);
    assert_eq!(
        get_table(&mut backup_server.connect_client(), "default.t2").unwrap().parameters["filler"].len(),
        1 << 20
    );
}

#[test]
fn a_backup_replaces_no_file_and_reports_its_error() {
    let server = Server::start();
    let existing_file = server.directory().join("kept");
    fs::write(&existing_file, "precious").unwrap();
    for (file, expected) in
        [(&existing_file, "already exists"), (&server.directory().join("missing/backup.db"), "cannot write")]
    {
        let output = run_backup(&server, file);
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8(output.stderr).unwrap().contains(expected));
    }
    assert_eq!(fs::read_to_string(existing_file).unwrap(), "precious");
    let error = server.connect_client().call(&calls::SkepBackup { offset: 7 }).unwrap_err();
    assert!(error.to_string().contains("start at offset 0"));
}
