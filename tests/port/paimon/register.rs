//! `skep paimon sync --warehouse`.

use std::fs;

use skep::wire::calls;

use super::{copy_fixture, describe_table, get_fixture_path, read_json, run_sync, start_server_without_sync};
use crate::support::{Server, build_table, create_table, get_table};

fn copy_members_table(server: &Server, paths: &[&str]) {
    paths
        .iter()
        .for_each(|path| copy_fixture(&get_fixture_path("warehouse/v1.db/members"), &server.directory().join(path)));
}

fn get_database_location(server: &Server, name: &str) -> String {
    server.connect_client().call(&calls::GetDatabase { name: name.into() }).unwrap().location_uri.unwrap()
}

#[test]
fn tables_and_partitions_are_as_paimon_reports_them() {
    let server = start_server_without_sync();
    let warehouse = get_fixture_path("warehouse");
    let (code, output) = run_sync(&server, &["--warehouse", warehouse.to_str().unwrap()]);
    assert_eq!(code, 0, "{output}");
    for (name, expected) in read_json(&get_fixture_path("v1.json")).as_object().unwrap() {
        assert_eq!(describe_table(&server, &format!("v1.{name}")), *expected, "{name}");
    }
    // By default, Paimon 0.9 does not copy table options to the metastore.
    for (name, expected) in read_json(&get_fixture_path("v0_9.json")).as_object().unwrap() {
        let actual = describe_table(&server, &format!("v0_9.{name}"));
        for part in ["columns", "partition keys", "partitions"] {
            assert_eq!(actual[part], expected[part], "{name}");
        }
    }
    assert_eq!(run_sync(&server, &["--check"]), (0, "11 Paimon tables: 0 out of sync, 0 failed\n".into()));
}

#[test]
fn names_are_case_folded_and_collisions_are_reported() {
    let server = start_server_without_sync();
    let tables = ["Shop.db/Orders", "a.db/Twin", "a.db/twin", "a.db/no-dash", "B.db/x", "b.db/y", "default.db/taken"];
    copy_members_table(&server, &tables.map(|path| format!("lake/{path}")).each_ref().map(String::as_str));
    fs::create_dir(server.directory().join("lake/a.db/not_a_table")).unwrap();
    fs::write(server.directory().join("lake/a.db/README"), "").unwrap();
    create_table(&mut server.connect_client(), &build_table("default.taken", "id int", ""));

    let case_conflict_error = "differ only in case, and the metastore's names are lower case; rename one";
    let expected_errors = format!(
        "error: a.no-dash: \"no-dash\" is not a valid table name: use ASCII letters, digits and _\n\
         error: a.twin: the tables Twin and twin {case_conflict_error}\n\
         error: a.twin: the tables Twin and twin {case_conflict_error}\n\
         error: b.x: the databases B.db and b.db {case_conflict_error}\n\
         error: b.y: the databases B.db and b.db {case_conflict_error}\n\
         error: default.taken: file:/lake/default.db/taken is not registered: another table has the same name\n"
    );
    let expected_check_output =
        format!("shop.orders: not registered\n{expected_errors}7 Paimon tables: 1 out of sync, 6 failed\n");
    assert_eq!(run_sync(&server, &["--warehouse", "lake", "--check"]), (1, expected_check_output));
    assert_eq!(server.connect_client().call(&calls::GetAllDatabases {}).unwrap(), ["default"]);

    let expected_sync_output =
        format!("shop.orders: registered\n{expected_errors}7 Paimon tables: 1 changed, 6 failed\n");
    assert_eq!(run_sync(&server, &["--warehouse", "lake"]), (1, expected_sync_output));
    let orders = get_table(&mut server.connect_client(), "shop.orders").unwrap();
    assert!(orders.sd.unwrap().location.unwrap().ends_with("/lake/Shop.db/Orders"));
}

#[test]
fn a_registered_table_retains_its_files_on_drop_and_is_recognized_after_a_rename() {
    let server = start_server_without_sync();
    copy_members_table(&server, &["warehouse/site.db/t"]);
    assert_eq!(run_sync(&server, &["--warehouse", "warehouse"]).0, 0);
    assert!(get_database_location(&server, "site").ends_with("/warehouse-managed/site.db"));

    let mut client = server.connect_client();
    let mut table = get_table(&mut client, "site.t").unwrap();
    table.table_name = "renamed".into();
    client.call(&calls::AlterTable { db_name: "site".into(), table_name: "t".into(), table }).unwrap();
    assert_eq!(run_sync(&server, &["--warehouse", "warehouse"]), (0, "1 Paimon table: 0 changed, 0 failed\n".into()));

    client.call(&calls::DropDatabase { name: "site".into(), delete_data: true, cascade: true }).unwrap();
    assert!(server.warehouse().join("site.db/t/schema/schema-0").exists());
}

#[test]
fn invalid_arguments_are_reported() {
    let server = start_server_without_sync();
    let missing_warehouse_error = "error: file:/nowhere is not a Paimon warehouse that is accessible to the server: it has no directory named *.db\n";
    assert_eq!(run_sync(&server, &["--warehouse", "nowhere"]), (1, missing_warehouse_error.into()));
    let unknown_table_error = "error: there is no Paimon table named a.b; --warehouse registers new ones\n";
    assert_eq!(run_sync(&server, &["A.b"]), (1, unknown_table_error.into()));
    assert_eq!(run_sync(&server, &["no_database"]).0, 2);

    // `SKEP_WAREHOUSE` configures the server, and must not act as this command's `--warehouse` flag.
    let output = server.build_command(&["paimon", "sync"]).env("SKEP_WAREHOUSE", "nowhere").output().unwrap();
    assert!(output.status.success());
}
