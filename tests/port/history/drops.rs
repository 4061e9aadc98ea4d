//! Restoring dropped tables.

use std::fs;

use skep::wire::hive::{EnvironmentContext, Partition, SqlForeignKey, SqlPrimaryKey};
use skep::wire::{Client, calls};

use super::*;
use crate::support::{
    build_partition, build_table, create_database, create_table, get_partitions, parse_columns, wait_until,
};

fn drop_table(client: &mut Client, name: &str, purge: bool) {
    let (db_name, table_name) = name.split_once('.').map(|(db, table)| (db.into(), table.into())).unwrap();
    let context = EnvironmentContext { properties: [("ifPurge".into(), purge.to_string())].into() };
    client.call(&calls::DropTableWithEnvironmentContext { db_name, table_name, delete_data: true, context }).unwrap();
}

/// Creates `shop.sales`, with two partitions of one file each. The second partition is outside the table's directory.
fn create_sales_table(server: &Server) -> (Table, Vec<Partition>) {
    let client = &mut server.connect_client();
    create_database(client, "shop");
    let sales = build_table("shop.sales", "item string", "dt string");
    create_table(client, &sales);
    let mut relocated_partition = build_partition(&sales, &["2"]);
    relocated_partition.sd.as_mut().unwrap().location = Some(server.warehouse().join("stray").display().to_string());
    client
        .call(&calls::AddPartitions { partitions: vec![build_partition(&sales, &["1"]), relocated_partition] })
        .unwrap();
    FILES.iter().for_each(|file| fs::write(server.warehouse().join(file), file).unwrap());
    (get_table(client, "shop.sales").unwrap(), get_partitions(client, "shop.sales").unwrap())
}

const FILES: [&str; 2] = ["shop.db/sales/dt=1/rows", "stray/rows"];

#[track_caller]
fn assert_is_restored(server: &Server, (table, partitions): &(Table, Vec<Partition>)) {
    let client = &mut server.connect_client();
    assert_eq!(get_table(client, "shop.sales").unwrap(), *table);
    assert_eq!(get_partitions(client, "shop.sales").unwrap(), *partitions);
    FILES.iter().for_each(|file| assert_eq!(fs::read_to_string(server.warehouse().join(file)).unwrap(), *file));
}

#[test]
fn a_dropped_table_is_fully_restored_each_time_even_after_a_restart() {
    let mut server = Server::start();
    let expected_state = create_sales_table(&server);
    for version in [3, 5] {
        drop_table(&mut server.connect_client(), "shop.sales", false);
        assert!(FILES.iter().all(|file| !server.warehouse().join(file).exists()));
        server.restart();
        assert!(run_command_checked(&server, "history shop.sales").contains("dropped by"));
        assert_command_fails(&server, "restore shop.sales --version 1", "restore it first");
        let expected_report =
            format!("shop.sales is restored, with 2 partitions and its files. It is now at version {version}.\n");
        assert_eq!(run_command_checked(&server, "restore shop.sales"), expected_report);
        assert_is_restored(&server, &expected_state);
    }
}

#[test]
fn a_restore_or_a_crash_right_after_a_drop_loses_no_file() {
    let mut server = Server::start();
    let expected_state = create_sales_table(&server);
    let restore_call = calls::SkepRestoreTable { db_name: "shop".into(), table_name: "sales".into(), version: None };
    let peer = server.postgres_url().map(|_| server.start_peer());
    let mut clients = [server.connect_client(), peer.as_ref().unwrap_or(&server).connect_client()];
    for _ in 0..5 {
        drop_table(&mut clients[0], "shop.sales", false);
        clients[1].call(&restore_call).unwrap();
        assert_is_restored(&server, &expected_state);
    }
    drop(peer);

    let later_directory = server.warehouse().join("stray/newcomer");
    for _ in 0..5 {
        drop_table(&mut server.connect_client(), "shop.sales", false);
        server.kill();
        fs::create_dir_all(&later_directory).unwrap();
        server.restart();
        wait_until("the drop's intent is recovered", || server.query_scalar("SELECT count(*) FROM intents") == 0);
        fs::remove_dir(&later_directory).and_then(|()| fs::remove_dir(later_directory.parent().unwrap())).unwrap();
        server.connect_client().call(&restore_call).unwrap();
        assert_is_restored(&server, &expected_state);
    }
}

#[test]
fn a_drop_whose_commit_fails_restores_the_files() {
    let server = Server::start_on_sqlite(&[]);
    let expected_state = create_sales_table(&server);
    let trigger = "CREATE TRIGGER refusal BEFORE INSERT ON trash BEGIN SELECT RAISE(ABORT, 'refused'); END";
    rusqlite::Connection::open(server.store()).unwrap().execute_batch(trigger).unwrap();
    let context = EnvironmentContext { properties: [("ifPurge".into(), "true".into())].into() };
    let (db_name, table_name) = ("shop".into(), "sales".into());
    let purge_call = calls::DropTableWithEnvironmentContext { db_name, table_name, delete_data: true, context };
    assert!(server.connect_client().call(&purge_call).unwrap_err().to_string().contains("nothing was changed"));
    assert_is_restored(&server, &expected_state);
    assert_eq!(fs::read_dir(server.warehouse().join(".skep-trash")).unwrap().count(), 0);
}

#[test]
fn files_in_a_fallback_trash_are_restored_after_a_crash() {
    let mut server = Server::start();
    create_database(&mut server.connect_client(), "shop");
    fs::write(server.warehouse().join(".skep-trash"), "a file that blocks the trash directory").unwrap();
    create_table(&mut server.connect_client(), &build_table("shop.plain", "id int", ""));
    let data_file = server.warehouse().join("shop.db/plain/rows");
    fs::write(&data_file, "rows").unwrap();
    drop_table(&mut server.connect_client(), "shop.plain", false);
    server.restart();
    run_command_checked(&server, "restore shop.plain");
    assert!(data_file.exists());
}

#[test]
fn a_table_is_restored_from_a_cascading_drop_with_its_database() {
    let server = Server::start();
    let (expected_state, client) = (create_sales_table(&server), &mut server.connect_client());
    create_table(client, &build_table("shop.other", "id int", ""));
    client.call(&calls::DropDatabase { name: "shop".into(), delete_data: true, cascade: true }).unwrap();
    assert!(
        run_command_checked(&server, "restore shop.sales").contains("with its database, 2 partitions and its files")
    );
    assert_is_restored(&server, &expected_state);
    assert!(get_table(client, "shop.other").is_err());
    assert!(run_command_checked(&server, "restore shop.other").contains("is restored, with its files"));
}

#[test]
fn a_restore_overwrites_no_table_and_no_file() {
    let server = Server::start();
    let (expected_state, client) = (create_sales_table(&server), &mut server.connect_client());
    drop_table(client, "shop.sales", false);
    create_table(client, &build_table("shop.sales", "id int", ""));
    assert_command_fails(&server, "restore shop.sales", "another table has the same name");
    assert!(run_command_checked(&server, "history shop.sales").contains("dropped another shop.sales"));
    alter_table(client, "shop.sales", |table| table.table_name = "newer".into());

    let relocated_path = server.warehouse().join("stray");
    fs::create_dir(&relocated_path).and_then(|()| fs::write(relocated_path.join("rows"), "newer")).unwrap();
    assert_command_fails(&server, "restore shop.sales", "already exists");
    assert_eq!(fs::read_to_string(relocated_path.join("rows")).unwrap(), "newer");
    assert!(get_table(client, "shop.sales").is_err() && !server.warehouse().join("shop.db/sales").exists());

    fs::remove_dir_all(relocated_path).unwrap();
    run_command_checked(&server, "restore shop.sales");
    assert_is_restored(&server, &expected_state);
}

#[test]
fn a_foreign_key_is_restored_only_if_its_column_still_exists() {
    let server = Server::start();
    let client = &mut server.connect_client();
    create_table(client, &build_table("default.parent", "id int", ""));
    create_table(client, &build_table("default.child", "id int", ""));
    let (get_database_name, get_column_name) = (|| "default".to_owned(), || "id".to_owned());
    let mut primary_key_call = calls::AddPrimaryKey::default();
    let key = SqlPrimaryKey {
        db_name: get_database_name(),
        table_name: "parent".into(),
        column_name: get_column_name(),
        ..Default::default()
    };
    primary_key_call.request.primary_key_cols.push(key);
    client.call(&primary_key_call).unwrap();
    let mut foreign_key_call = calls::AddForeignKey::default();
    foreign_key_call.request.foreign_key_cols.push(SqlForeignKey {
        fktable_db: get_database_name(),
        fktable_name: "child".into(),
        fkcolumn_name: get_column_name(),
        pktable_db: get_database_name(),
        pktable_name: "parent".into(),
        pkcolumn_name: get_column_name(),
        ..Default::default()
    });
    client.call(&foreign_key_call).unwrap();

    let mut list_call = calls::GetForeignKeys::default();
    (list_call.request.foreign_db_name, list_call.request.foreign_tbl_name) = (get_database_name(), "child".into());
    for (parent_columns, expected_count) in [("id int; note string", 1), ("renamed int; note string", 0)] {
        drop_table(client, "default.child", false);
        alter_table(client, "default.parent", |table| table.sd.as_mut().unwrap().cols = parse_columns(parent_columns));
        run_command_checked(&server, "restore default.child");
        assert_eq!(client.call(&list_call).unwrap().foreign_keys.len(), expected_count);
    }
}

#[test]
fn purged_files_are_reported_as_purged() {
    let server = Server::start();
    create_sales_table(&server);
    drop_table(&mut server.connect_client(), "shop.sales", true);
    assert_command_fails(&server, "restore shop.sales", "were purged");
    assert!(run_command_checked(&server, "history shop.sales").contains("`item` STRING"));
}

#[test]
fn an_external_table_is_restored_unless_its_metadata_files_are_missing() {
    let server = Server::start();
    let client = &mut server.connect_client();
    for (name, format) in [("plain", "none"), ("iceberg", "ICEBERG")] {
        let mut external_table = build_table(&format!("default.{name}"), "id int", "");
        set_property(&mut external_table, "EXTERNAL", "TRUE");
        set_property(&mut external_table, "table_type", format);
        create_table(client, &external_table);
        drop_table(client, &format!("default.{name}"), true);
        fs::remove_dir(server.warehouse().join(name)).unwrap();
    }
    assert!(run_command_checked(&server, "restore default.plain").contains("no longer exists"));
    assert_command_fails(&server, "restore default.iceberg", "were purged");
}

#[test]
fn no_table_is_restored_after_the_retention_period() {
    let server = Server::with_flags(&["--retention", "100ms"]);
    create_sales_table(&server);
    drop_table(&mut server.connect_client(), "shop.sales", false);
    wait_until("the tombstone expires", || run_command(&server, "history shop.sales").0 == 1);
    assert_command_fails(&server, "restore shop.sales", "was dropped in the last 100ms");
}
