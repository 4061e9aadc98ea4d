//! Tests file operations on a real disk. `testdata/scripts/directories` has the decision table, and
//! `src/catalog/files/simulation/` has the randomized fault injection.

mod links;
mod pauses;
mod restored;

use std::fs;
use std::path::Path;

use skep::wire::hive::{EnvironmentContext, Table};
use skep::wire::{ClientError, calls};

use crate::support::*;

fn create_table_at(server: &Server, name: &str, table_type: &str, directory: &Path) {
    let mut new_table = Table { table_type: Some(table_type.into()), ..build_table(name, "id int", "") };
    new_table.sd.as_mut().unwrap().location = Some(directory.display().to_string());
    create_table(&mut server.connect_client(), &new_table);
}

fn drop_table(server: &Server, name: &str, purge: bool) -> Result<(), ClientError> {
    let (db_name, table_name) = name.split_once('.').map(|(database, table)| (database.into(), table.into())).unwrap();
    let context = EnvironmentContext { properties: [("ifPurge".into(), purge.to_string())].into() };
    server.connect_client().call(&calls::DropTableWithEnvironmentContext {
        db_name,
        table_name,
        delete_data: true,
        context,
    })
}

fn write_file(file: &Path) {
    fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "rows")).unwrap();
}

#[test]
fn a_managed_path_is_an_additional_root_for_managed_data() {
    let server = Server::with_flags(&["--managed-path", "lake"]);
    for root in ["lake", "elsewhere"] {
        write_file(&server.directory().join(root).join("t/rows"));
        create_table_at(&server, &format!("default.{root}"), "MANAGED_TABLE", &server.directory().join(root).join("t"));
    }
    drop_table(&server, "default.lake", false).unwrap();
    assert!(!server.directory().join("lake/t").exists() && server.directory().join("lake/.skep-trash").exists());

    let error = drop_table(&server, "default.elsewhere", false).unwrap_err().to_string();
    assert!(error.contains("--managed-path") && error.contains("EXTERNAL=TRUE"), "{error}");
    alter_table(&mut server.connect_client(), "default.elsewhere", |table| {
        drop(table.parameters.insert("EXTERNAL".into(), "TRUE".into()))
    });
    drop_table(&server, "default.elsewhere", false).unwrap();
    assert!(server.directory().join("elsewhere/t/rows").exists());
}

#[test]
fn trash_inside_a_table_is_still_emptied_after_the_table_is_renamed() {
    let mut server = Server::start();
    let partitioned_table = build_table("default.old", "id int", "day string");
    create_table(&mut server.connect_client(), &partitioned_table);
    add_partitions(&mut server.connect_client(), &partitioned_table, 1);
    let blocking_file = server.warehouse().join(".skep-trash");
    write_file(&blocking_file);
    let (db_name, table_name, values) = ("default".into(), "old".into(), to_strings(&["0"]));
    server.connect_client().call(&calls::DropPartition { db_name, table_name, values, delete_data: true }).unwrap();
    fs::remove_file(blocking_file).unwrap();
    alter_table(&mut server.connect_client(), "default.old", |table| table.table_name = "new".into());
    let trash = server.warehouse().join("new/.skep-trash");
    assert!(trash.exists());

    server.stop();
    let _sweeper = server.start_peer_with_flags(&["--retention", "100ms"]);
    wait_until("the trash is emptied", || !trash.exists());
}

#[test]
fn a_restored_table_has_no_precedence_over_a_table_that_reused_its_directory() {
    let server = Server::start();
    let directory = server.warehouse().join("shared");
    create_table_at(&server, "default.reader", "EXTERNAL_TABLE", &directory);
    drop_table(&server, "default.reader", false).unwrap();
    create_table_at(&server, "default.owner", "MANAGED_TABLE", &directory);
    write_file(&directory.join("rows"));
    assert!(server.build_command(&["restore", "default.reader"]).output().unwrap().status.success());
    drop_table(&server, "default.owner", false).unwrap();
    assert!(!directory.exists());
}
