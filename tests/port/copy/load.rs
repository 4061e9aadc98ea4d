//! Tests `skep backup --load-into`, which migrates an entire store.

use std::path::Path;

use tempfile::TempDir;

use super::*;

/// Returns the exit code, and the combined stdout and stderr.
fn run_load(file: &Path, store: &Path) -> (i32, String) {
    let output = build_skep_command().arg("backup").arg(file).arg("--load-into").arg(store).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// Returns a new PostgreSQL URL if the tests run on PostgreSQL, and otherwise a file path in `directory`.
fn create_store_locator(directory: &TempDir) -> std::path::PathBuf {
    create_postgres_store().map_or_else(|| directory.path().join("loaded.db"), Into::into)
}

#[track_caller]
fn run_command(server: &Server, arguments: &[&str]) -> String {
    let output = server.build_command(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_loaded_store_has_the_dropped_tables_history_and_trash() {
    let (mut source, directory) = (Server::start(), TempDir::new().unwrap());
    let mut client = source.connect_client();
    create_database(&mut client, "shop");
    let orders = build_table("shop.orders", "id int", "day string");
    create_table(&mut client, &orders);
    add_partitions(&mut client, &orders, 700);
    put_statistic(&mut client, "orders", Some("day=1"), "impala", "id", 9);
    alter_table(&mut client, "shop.orders", |table| drop(table.parameters.insert("comment".into(), "second".into())));
    let build_rows_path = |name: &str| source.warehouse().join(format!("shop.db/{name}/rows"));
    let restored_data_file = build_rows_path("restored");
    for name in ["restored", "expired"] {
        create_table(&mut client, &build_table(&format!("shop.{name}"), "id int", ""));
        fs::write(build_rows_path(name), name).unwrap();
        drop_table(&mut client, &format!("shop.{name}"), true).unwrap();
    }
    let backup = directory.path().join("backup.db");
    run_command(&source, &["backup", backup.to_str().unwrap()]);
    let (original_bytes, store) = (fs::read(&backup).unwrap(), create_store_locator(&directory));

    let (code, text) = run_load(&backup, &store);
    assert!(text.contains("skep files --resume trash"), "{text}");
    assert_report((code, text), 0, &["Loaded 2 databases, 1 table and 2 dropped tables."]);
    assert!(fs::read(&backup).unwrap() == original_bytes);
    let mut target = Server::start_on_file(&store);
    assert_report(run_copy(&source, &target, &["--check"]), 0, &["Partitions 700 0 0 0", "Column statistics 1 0 0 0"]);
    let history_call = calls::SkepGetTableHistory {
        db_name: "shop".into(),
        table_name: "orders".into(),
        limit: 9,
        ..Default::default()
    };
    assert_eq!(target.connect_client().call(&history_call).unwrap(), client.call(&history_call).unwrap());
    source.stop();

    run_command(&target, &["restore", "shop.restored"]);
    assert_eq!(fs::read_to_string(restored_data_file).unwrap(), "restored");
    // The id counters were also loaded, so the new table receives an unused id.
    create_table(&mut target.connect_client(), &build_table("shop.later", "id int", ""));
    target.stop();

    let target = Server::start_on_file_with_flags(&store, &["--retention", "1s"]);
    let is_expired_table_kept = || {
        let output =
            std::process::Command::new("find").arg(source.warehouse()).args(["-name", "rows"]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().contains(".skep-trash")
    };
    assert!(run_command(&target, &["files"]).contains("suspended") && is_expired_table_kept());
    run_command(&target, &["files", "--resume", "trash"]);
    wait_until("the trash was emptied", || !is_expired_table_kept());
}

#[test]
fn a_store_with_changes_in_its_wal_is_not_loaded_without_them() {
    let (mut source, directory) = (Server::start_on_sqlite(&[]), TempDir::new().unwrap());
    create_table(&mut source.connect_client(), &build_table("default.recent", "id int", ""));
    source.kill();
    let (code, text) = run_load(&source.store(), &create_store_locator(&directory));
    assert!(code == 1 && text.contains("its latest changes are in its -wal file"), "{text}");
}

#[test]
fn a_backup_of_an_older_format_is_loaded_and_not_changed() {
    let (backup, directory) = (Path::new("testdata/stores/2/catalog.db"), TempDir::new().unwrap());
    let (original_bytes, store) = (fs::read(backup).unwrap(), create_store_locator(&directory));
    assert_report(run_load(backup, &store), 0, &[]);
    assert!(fs::read(backup).unwrap() == original_bytes);
    get_table(&mut Server::start_on_file(&store).connect_client(), "shop.customers").unwrap();
}

#[test]
fn a_load_rejects_a_used_store_and_an_invalid_backup() {
    let (backup, directory) = (Path::new("testdata/stores/2/catalog.db"), TempDir::new().unwrap());
    let store = create_store_locator(&directory);
    let mut server = Server::start_on_file(&store);
    create_table(&mut server.connect_client(), &build_table("default.own", "id int", ""));
    server.stop();
    let (code, text) = run_load(backup, &store);
    assert!(code == 1 && text.contains("a server has already used it"), "{text}");
    server.restart();
    get_table(&mut server.connect_client(), "default.own").unwrap();

    let (file, new_store) = (directory.path().join("invalid"), directory.path().join("new.db"));
    let backup_bytes = fs::read(backup).unwrap();
    for contents in [None, Some(&[][..]), Some(&b"text"[..]), Some(&backup_bytes[..backup_bytes.len() / 2])] {
        contents.into_iter().for_each(|bytes| fs::write(&file, bytes).unwrap());
        let (code, text) = run_load(&file, &new_store);
        assert!(code == 1 && text.contains("invalid") && !new_store.exists(), "{text}");
    }
}
