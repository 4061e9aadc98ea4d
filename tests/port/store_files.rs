//! The files of a store: a second server, corruption, restored backups, and the erasure of freed space.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::backup::Progress;
use skep::store::{self, EntryKind, Store};
use skep::wire::calls;
use skep::wire::hive::Table;
use tempfile::TempDir;

use crate::growth::read_wal_salt;
use crate::lifecycle::{assert_one_line, run_failing_server};
use crate::support::*;

/// With this many tables from `create_tables`, a store is too large for an integrity check before serving.
const LARGE_TABLE_COUNT: usize = 50;

/// Creates `table_count` tables, each of which occupies over 100 kB in the store.
fn create_tables(server: &Server, prefix: &str, table_count: usize) {
    let mut client = server.connect_client();
    for number in 0..table_count {
        let parameters = [("filler".into(), "x".repeat(100_000))].into();
        create_table(
            &mut client,
            &Table { parameters, ..build_table(&format!("default.{prefix}{number}"), "id int", "") },
        );
    }
}

fn count_tables(server: &Server) -> usize {
    server.connect_client().call(&calls::GetAllTables { db_name: "default".into() }).unwrap().len()
}

fn start_with_tables(table_count: usize) -> Server {
    let server = Server::start_on_sqlite(&[]);
    create_tables(&server, "t", table_count);
    server
}

/// Stops `server`, and checkpoints the entire WAL into the database file.
fn stop_and_checkpoint(server: &mut Server) {
    assert!(server.stop().success());
    Connection::open(server.store()).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
}

fn get_wal_path(server: &Server) -> PathBuf {
    server.directory().join("catalog.db-wal")
}

fn zero_second_half(path: &Path) {
    let file = File::options().write(true).open(path).unwrap();
    let size = file.metadata().unwrap().len();
    file.write_all_at(&vec![0; size as usize / 2], size / 2).unwrap();
}

fn get_readiness(server: &Server) -> String {
    raw::send_http_request(server, "GET", "/readyz", "Host: localhost\r\n")
}

#[track_caller]
fn assert_rejected_and_unchanged(server: &Server, expected: &str) {
    let read_files = || [server.store(), get_wal_path(server)].map(|path| fs::read(path).unwrap_or_default());
    let original_contents = read_files();
    assert_one_line(run_failing_server(&server.directory(), &["--store", "catalog.db"]), expected);
    assert!(read_files() == original_contents, "a rejected store was modified");
}

#[track_caller]
fn assert_reports_corruption(server: &Server) {
    let reply = get_readiness(server);
    assert!(reply.starts_with("HTTP/1.1 503") && reply.contains("the store is corrupt"), "{reply}");
    let error = server
        .connect_client()
        .call(&calls::CreateTable { table: build_table("default.later", "id int", "") })
        .unwrap_err();
    assert!(error.to_string().contains("the store is corrupt"), "{error}");
}

#[test]
fn a_second_server_is_rejected_through_any_path() {
    let mut server = start_with_tables(1);
    let directory = server.directory();
    fs::hard_link(server.store(), directory.join("hard.db")).unwrap();
    symlink(server.store(), directory.join("soft.db")).unwrap();
    fs::remove_file(directory.join("catalog.db.lock")).unwrap();
    for name in ["hard.db", "soft.db", "catalog.db"] {
        assert_one_line(run_failing_server(&directory, &["--store", name]), "another Skep server is using it");
    }
    // If the server had lost its POSIX lock, this reader would delete the WAL on close.
    assert_eq!(server.query_scalar("SELECT count(*) FROM table_list"), 1);
    create_tables(&server, "u", 1);

    server.kill();
    assert_one_line(run_failing_server(&directory, &["--store", "hard.db"]), "2 hard links");
    fs::remove_file(directory.join("hard.db")).unwrap();
    server.restart();
    assert_eq!(count_tables(&server), 2);
}

#[test]
fn a_backup_is_rejected_with_the_wal_of_a_crashed_store() {
    for is_skep_backup in [true, false] {
        let mut server = start_with_tables(1);
        let backup = server.directory().join("backup.db");
        if is_skep_backup {
            assert!(server.build_command(&["backup", backup.to_str().unwrap()]).output().unwrap().status.success());
        } else {
            Connection::open(server.store()).unwrap().backup("main", &backup, None::<fn(Progress)>).unwrap();
        }
        // Once the WAL has restarted, it no longer contains every change since the backup.
        let (initial_salt, mut round) = (read_wal_salt(&get_wal_path(&server)), 0);
        wait_until("the WAL restarts", || {
            round += 1;
            create_tables(&server, &format!("round{round}_"), 10);
            read_wal_salt(&get_wal_path(&server)) != initial_salt
        });
        server.kill();
        fs::copy(&backup, server.store()).unwrap();
        assert_rejected_and_unchanged(&server, "was written for another database file");

        fs::remove_file(get_wal_path(&server)).unwrap();
        server.restart();
        assert_eq!(count_tables(&server), 1);
    }
}

#[test]
fn a_crashed_store_opens_before_and_after_a_checkpoint() {
    let mut server = start_with_tables(1);
    for round in 1..=4 {
        create_tables(&server, &format!("round{round}_"), 1);
        if round % 2 == 0 {
            Connection::open(server.store()).unwrap().execute_batch("PRAGMA wal_checkpoint").unwrap();
        }
        server.restart();
        assert_eq!(count_tables(&server), 1 + round);
    }
}

#[test]
fn a_crashed_store_with_a_corrupt_or_missing_file_is_rejected() {
    let mut server = start_with_tables(1);
    server.kill();
    File::options().write(true).open(get_wal_path(&server)).unwrap().write_all_at(&[0; 4096], 0).unwrap();
    assert_rejected_and_unchanged(&server, "catalog.db-wal is corrupt");
    fs::write(server.store(), "").unwrap();
    assert_rejected_and_unchanged(&server, "the file is empty");
    fs::remove_file(server.store()).unwrap();
    assert_rejected_and_unchanged(&server, "it is missing");
}

#[test]
fn a_truncated_or_zeroed_store_is_rejected() {
    let mut server = start_with_tables(3);
    stop_and_checkpoint(&mut server);
    let bytes = fs::read(server.store()).unwrap();
    for (size, expected) in
        [(0, "is empty"), (1, "header is corrupt"), (8192, "it is corrupt"), (bytes.len() - 1, "it is corrupt")]
    {
        fs::write(server.store(), &bytes[..size]).unwrap();
        assert_rejected_and_unchanged(&server, expected);
    }
    fs::write(server.store(), &bytes).unwrap();
    zero_second_half(&server.store());
    assert_rejected_and_unchanged(&server, "it is corrupt");

    fs::write(server.store(), &bytes).unwrap();
    Connection::open(server.store()).unwrap().execute_batch("DROP INDEX tables_by_name").unwrap();
    assert_rejected_and_unchanged(&server, "`tables_by_name` is missing");
}

#[test]
fn corruption_in_a_large_store_is_found_in_the_background() {
    let mut server = start_with_tables(LARGE_TABLE_COUNT);
    stop_and_checkpoint(&mut server);
    assert!(fs::metadata(server.store()).unwrap().len() > 4 << 20);
    // Only the integrity check reads the `statistics` table.
    let query = "SELECT rootpage FROM sqlite_schema WHERE name = 'statistics'";
    let offset = (server.query_scalar(query) as u64 - 1) * 4096;
    File::options().write(true).open(server.store()).unwrap().write_all_at(&[0; 4096], offset).unwrap();

    // Open the store directly: a server would either fail to start or become unready, depending on the integrity
    // check's timing.
    let store = Store::open(server.store().to_str().unwrap()).unwrap();
    wait_until("the corruption is detected", || store.get_health().find_corruption().is_some());
    let kind = EntryKind::Function;
    assert!(matches!(store.write(|txn| txn.put_entry(0, kind, "name", b"")), Err(store::Error::Corrupt(_))));
    assert_eq!(store.read(|txn| txn.get_entry(0, kind, "name")).unwrap(), None);
}

#[test]
fn corruption_that_a_query_encounters_is_reported() {
    let mut server = start_with_tables(8);
    stop_and_checkpoint(&mut server);
    server.restart();
    assert!(get_readiness(&server).starts_with("HTTP/1.1 200"));
    zero_second_half(&server.store());
    // Another connection's commit makes the server's connections discard their caches.
    let connection = Connection::open(server.store()).unwrap();
    connection.execute_batch("UPDATE counters SET value = value + 1 WHERE name = 'object'").unwrap();
    let error = get_table(&mut server.connect_client(), "default.t7").unwrap_err();
    assert!(error.to_string().contains("the store is corrupt"), "{error}");
    assert_reports_corruption(&server);
}

#[test]
fn removing_a_store_file_stops_the_writes_of_a_running_server() {
    for name in ["catalog.db", "catalog.db-wal"] {
        let server = start_with_tables(1);
        fs::remove_file(server.directory().join(name)).unwrap();
        assert_reports_corruption(&server);
    }
}

#[test]
fn erasing_removes_deleted_rows_from_the_files() {
    let directory = TempDir::new().unwrap();
    let store = Store::open(directory.path().join("catalog.db").to_str().unwrap()).unwrap();
    let kind = EntryKind::Function;
    let is_on_disk = |text: &str| {
        // Opening the database here would release this process's POSIX locks on it.
        let mut grep_command = std::process::Command::new("grep");
        grep_command.args(["-rq", text]).arg(directory.path()).status().unwrap().success()
    };
    let put_entry = |name: &str, body: &str| {
        store.write::<_, store::Error>(|txn| txn.put_entry(0, kind, name, body.as_bytes())).unwrap();
    };
    put_entry("short", "a hunter2 in a page");
    put_entry("long", &"a hunter2 in overflow pages ".repeat(1000));
    put_entry("kept", "a live row");
    store.erase_freed_space().unwrap();
    put_entry("short", "");
    put_entry("long", "");
    assert!(is_on_disk("hunter2"));

    store.erase_freed_space().unwrap();
    assert!(!is_on_disk("hunter2") && is_on_disk("a live row"));
    put_entry("later", "a later row");
    assert_eq!(store.get_health().find_corruption(), None);
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn erasing_on_postgres_removes_deleted_rows_from_the_data_files() {
    let url = create_postgres_store().unwrap();
    let store = Store::open(&url).unwrap();
    let is_on_disk = || {
        run_psql(&url, "CHECKPOINT");
        run_psql(&url, "SELECT position('hunter2'::bytea IN pg_read_binary_file(pg_relation_filepath('versions'))) > 0")
            == "t"
    };
    run_psql(&url, "INSERT INTO versions VALUES (1, 1, NULL, 'hunter2'), (1, 2, NULL, 'kept')");
    run_psql(&url, "UPDATE versions SET body = '' WHERE number = 1");
    assert!(is_on_disk());
    store.erase_freed_space().unwrap();
    assert!(!is_on_disk());
    assert_eq!(run_psql(&url, "SELECT count(*) FROM versions"), "2");
}
