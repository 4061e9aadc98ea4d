//! Directory assignment for Paimon tables, concurrent schema writers, and the files that a drop deletes.

use std::path::Path;
use std::{fs, thread};

use skep::wire::hive::EnvironmentContext;
use skep::wire::{ClientError, calls};

use super::ddl::{get_table_directory, read_schemas, run_sql};
use super::{copy_fixture, describe_table, get_fixture_path, read_json, run_sync, start_server_without_sync};
use crate::support::{Server, alter_table, get_table};

const COLUMNS: &str = "(v INT, dt STRING) PARTITIONED BY (dt)";

fn get_location(server: &Server, name: &str) -> String {
    get_table(&mut server.connect_client(), name).unwrap().sd.unwrap().location.unwrap()
}

/// Drops `table_name` with `ifPurge`, as Paimon's client does for a managed table, and Paimon 0.9 does for any table.
fn drop_with_purge(server: &Server, table_name: &str) -> Result<(), ClientError> {
    let context = EnvironmentContext { properties: [("ifPurge".into(), "TRUE".into())].into() };
    let (db_name, table_name) = ("site".into(), table_name.into());
    server.connect_client().call(&calls::DropTableWithEnvironmentContext {
        db_name,
        table_name,
        delete_data: true,
        context,
    })
}

fn write_table_with_rows(directory: &Path) {
    ["lifecycle/created", "lifecycle/a-and-b"]
        .iter()
        .for_each(|stage| copy_fixture(&get_fixture_path(stage), directory));
}

#[test]
fn a_new_table_does_not_share_the_directory_of_a_renamed_one() {
    let server = start_server_without_sync();
    let catalog = "CREATE CATALOG e WITH ('type' = 'paimon', 'metastore' = 'hive', 'table.type' = 'external');
        USE CATALOG e; USE site";
    run_sql(&server, &format!("{catalog}; CREATE TABLE orders {COLUMNS}; ALTER TABLE orders RENAME TO first")).unwrap();
    let error = run_sql(&server, &format!("CREATE TABLE orders {COLUMNS}")).unwrap_err();
    assert!(error.contains("is used by table site.first"), "{error}");

    copy_fixture(&get_fixture_path("lifecycle/a-and-b"), &get_table_directory(&server, "orders"));
    let script = format!("CREATE TABLE orders {COLUMNS}; ALTER TABLE orders ADD w INT");
    run_sql(&server, &format!("{catalog}; {script}; ALTER TABLE orders RENAME TO second; CREATE TABLE orders (x INT)"))
        .unwrap();
    for (table, expected, schema_count) in
        [("first", "orders", 1), ("second", "orders-2", 2), ("orders", "orders-3", 1)]
    {
        assert!(get_location(&server, &format!("site.{table}")).ends_with(&format!("/site.db/{expected}")), "{table}");
        assert_eq!(read_schemas(get_table_directory(&server, expected)).len(), schema_count, "{table}");
    }

    let error = drop_with_purge(&server, "orders").unwrap_err().to_string();
    assert!(error.contains("which table site.first uses"), "{error}");
    run_sql(&server, "DROP TABLE orders").unwrap();
    drop_with_purge(&server, "second").unwrap();
    assert!(get_table_directory(&server, "orders").join("snapshot/snapshot-1").exists());
}

#[test]
fn a_new_table_does_not_write_into_the_directory_of_a_hive_table() {
    let server = start_server_without_sync();
    let script = "CREATE TABLE hive.site.t (v INT) WITH ('connector' = 'hive')";
    run_sql(&server, script).unwrap();
    alter_table(&mut server.connect_client(), "site.t", |table| {
        table.parameters.insert("EXTERNAL".into(), "TRUE".into());
    });
    run_sql(&server, "ALTER TABLE hive.site.t RENAME TO old; CREATE TABLE t (v INT) WITH ('external' = 'true')")
        .unwrap();
    assert!(get_location(&server, "site.t").ends_with("/t-2"));
    assert!(!get_table_directory(&server, "t").join("schema").exists());
}

#[test]
fn a_managed_table_does_not_adopt_rows_in_a_branch() {
    let server = start_server_without_sync();
    run_sql(&server, &format!("CREATE TABLE t {COLUMNS}")).unwrap();
    let (db_name, table_name) = ("site".into(), "t".into());
    server.connect_client().call(&calls::DropTable { db_name, table_name, delete_data: false }).unwrap();
    copy_fixture(&get_fixture_path("lifecycle/branched"), &get_table_directory(&server, "t"));
    let error = run_sql(&server, &format!("CREATE TABLE t {COLUMNS}")).unwrap_err();
    assert!(error.contains("already contains a Paimon table"), "{error}");
}

#[test]
fn concurrent_alters_under_several_names_keep_every_column() {
    const WRITER_COUNT: usize = 4;
    const ALTER_COUNT: usize = 25;
    let server = start_server_without_sync();
    let path = server.directory().join("shared");
    run_sql(&server, "").unwrap();
    thread::scope(|scope| {
        for writer in 0..WRITER_COUNT {
            let create_statement = format!("CREATE TABLE t{writer} (id INT) WITH ('path' = '{}')", path.display());
            let server = &server;
            scope.spawn(move || run_sql(server, &create_statement).unwrap());
        }
    });
    thread::scope(|scope| {
        for writer in 0..WRITER_COUNT {
            let format_add_column = |step| format!("ALTER TABLE t{writer} ADD c{writer}_{step} INT;");
            let (server, script) = (&server, (0..ALTER_COUNT).map(format_add_column).collect::<String>());
            scope.spawn(move || run_sql(server, &script).unwrap());
        }
    });
    let schemas = read_schemas(path);
    assert_eq!(schemas.len(), WRITER_COUNT * ALTER_COUNT + 1);
    for (id, schema) in schemas.iter().enumerate() {
        assert_eq!(schema["fields"].as_array().unwrap().len(), id + 1);
    }
    assert_eq!(run_sync(&server, &[]).0, 0);
    for writer in 0..WRITER_COUNT {
        assert_eq!(
            describe_table(&server, &format!("site.t{writer}"))["columns"].as_array().unwrap().len(),
            schemas.len()
        );
    }
}

#[test]
fn a_missing_schema_that_a_snapshot_references_blocks_sync_and_alter() {
    let server = start_server_without_sync();
    run_sql(&server, &format!("CREATE TABLE t {COLUMNS}; ALTER TABLE t ADD w INT")).unwrap();
    let table_directory = get_table_directory(&server, "t");
    copy_fixture(&get_fixture_path("lifecycle/a-and-b"), &table_directory);
    let mut snapshot = read_json(&table_directory.join("snapshot/snapshot-1"));
    snapshot["schemaId"] = 1.into();
    fs::write(table_directory.join("snapshot/snapshot-1"), snapshot.to_string()).unwrap();
    fs::remove_file(table_directory.join("schema/schema-1")).unwrap();

    let expected = describe_table(&server, "site.t");
    for error in [run_sync(&server, &[]).1, run_sql(&server, "ALTER TABLE t ADD x STRING").unwrap_err()] {
        assert!(error.contains("schema/schema-1 is missing"), "{error}");
    }
    assert_eq!(describe_table(&server, "site.t"), expected);
}

#[test]
fn the_ddl_of_a_managed_table_creates_a_separate_table_on_another_server() {
    let (source, target) = (start_server_without_sync(), start_server_without_sync());
    let ddl = run_sql(&source, &format!("CREATE TABLE t {COLUMNS}; SHOW CREATE TABLE hive.site.t")).unwrap();
    run_sql(&target, &format!("{ddl} ALTER TABLE t ADD w INT")).unwrap();
    assert_eq!([&source, &target].map(|server| read_schemas(get_table_directory(server, "t")).len()), [1, 2]);

    let script = format!("CREATE TABLE e {COLUMNS} WITH ('external' = 'true'); SHOW CREATE TABLE hive.site.e");
    let ddl = run_sql(&source, &script).unwrap();
    assert!(ddl.contains(&format!("'path' = '{}'", get_location(&source, "site.e"))), "{ddl}");
}

#[test]
fn a_drop_that_cannot_delete_the_files_of_a_managed_table_is_rejected() {
    let server = start_server_without_sync();
    let outside_directory = server.directory().join("outside");
    write_table_with_rows(&outside_directory);
    let cases = [
        (Some(outside_directory.to_str().unwrap()), None, "Skep did not create it"),
        (Some("tape://vault/t"), None, "the scheme tape is not supported"),
        (None, Some(outside_directory.to_str().unwrap()), "only Paimon's client deletes"),
    ];
    for (location, paimon_location, expected) in cases {
        run_sql(&server, &format!("CREATE TABLE a {COLUMNS}; CREATE TABLE t {COLUMNS}")).unwrap();
        fs::remove_dir_all(get_table_directory(&server, "t")).unwrap();
        alter_table(&mut server.connect_client(), "site.t", |table| {
            table.sd.as_mut().unwrap().location = location.map(String::from);
            table.parameters.extend(paimon_location.map(|text| ("paimon_location".into(), text.into())));
        });
        for statement in ["DROP TABLE t", "DROP TABLE hive.site.t", "DROP DATABASE site CASCADE"] {
            let error = run_sql(&server, &format!("USE `default`; {}", statement.replace("TABLE t", "TABLE site.t")))
                .unwrap_err();
            assert!(error.contains(expected) && error.contains("EXTERNAL=TRUE"), "{statement}: {error}");
            assert!(
                get_table(&mut server.connect_client(), "site.t").is_ok() && get_table_directory(&server, "a").exists()
            );
        }
        let keep_files_statement = "ALTER TABLE t SET ('EXTERNAL' = 'TRUE', 'external.table.purge' = 'false')";
        run_sql(&server, &format!("{keep_files_statement}; DROP TABLE t; USE `default`; DROP DATABASE site CASCADE"))
            .unwrap();
        assert!(outside_directory.join("snapshot/snapshot-1").exists() && !get_table_directory(&server, "a").exists());
    }
}

#[test]
fn paimons_client_may_drop_a_table_whose_files_the_server_cannot_reach() {
    let server = start_server_without_sync();
    run_sql(&server, &format!("CREATE TABLE t {COLUMNS}")).unwrap();
    alter_table(&mut server.connect_client(), "site.t", |table| {
        table.sd.as_mut().unwrap().location = Some("tape://vault/t".into())
    });
    drop_with_purge(&server, "t").unwrap();
}

#[test]
fn a_table_registered_at_its_default_location_cannot_be_purged() {
    let server = start_server_without_sync();
    run_sql(&server, "").unwrap();
    write_table_with_rows(&get_table_directory(&server, "t"));
    assert_eq!(run_sync(&server, &["--warehouse", "lake"]).0, 0);
    let error = drop_with_purge(&server, "t").unwrap_err().to_string();
    assert!(error.contains("which it was registered from"), "{error}");
    run_sql(&server, "DROP TABLE t").unwrap();
    assert!(get_table_directory(&server, "t").join("snapshot/snapshot-1").exists());
}
