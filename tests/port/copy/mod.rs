//! Tests `skep copy` between two Skep servers. The engine tests cover copies to and from Hive.

mod contents;
mod load;
mod protection;

use std::fs;

use skep::wire::hive::{self, CreateCatalogRequest, Database};
use skep::wire::{Client, calls};

use crate::support::*;

/// Runs `skep copy`, and returns the exit code and the combined stdout and stderr, with whitespace collapsed.
fn run_copy(source: &Server, target: &Server, flags: &[&str]) -> (i32, String) {
    let output =
        build_skep_command().args(["copy", "--from", &source.uri, "--to", &target.uri]).args(flags).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let lines: Vec<_> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    (output.status.code().unwrap(), lines.join("\n"))
}

#[track_caller]
fn assert_report((code, text): (i32, String), expected_code: i32, lines: &[&str]) {
    assert_eq!(code, expected_code, "{text}");
    for line in lines {
        assert!(text.lines().any(|actual_line| actual_line == *line), "{line}\nis not in:\n{text}");
    }
}

/// Starts a source server with `shop.orders`, whose partitions span several batches, and `shop.people`. Also starts an
/// empty target server on the backend under test.
fn start_servers() -> (Server, Server) {
    let source = Server::start_on_sqlite(&[]);
    let mut client = source.connect_client();
    create_database(&mut client, "shop");
    let orders = build_table("shop.orders", "id int", "day string");
    create_table(&mut client, &orders);
    add_partitions(&mut client, &orders, 700);
    create_table(&mut client, &build_table("shop.people", "id int; name string", ""));
    (source, Server::start())
}

const NO_DIFFERENCES_MESSAGE: &str = "The two metastores match. Not compared:";

fn drop_table(client: &mut Client, name: &str, delete_data: bool) -> Result<(), skep::wire::ClientError> {
    let (db_name, table_name) = name.split_once('.').unwrap();
    client.call(&calls::DropTable { db_name: db_name.into(), table_name: table_name.into(), delete_data })
}

/// Stores statistics for `column` of `shop.{table_name}`, or of `partition` if set.
fn put_statistic(
    client: &mut Client,
    table_name: &str,
    partition: Option<&str>,
    engine: &str,
    column: &str,
    high_value: i64,
) {
    let stats_desc = hive::ColumnStatisticsDesc {
        is_tbl_level: partition.is_none(),
        db_name: "shop".into(),
        table_name: table_name.into(),
        part_name: partition.map(String::from),
        ..Default::default()
    };
    let data = hive::LongColumnStatsData { high_value: Some(high_value), ..Default::default() };
    let stats_data = hive::ColumnStatisticsData::LongStats(data);
    let stats_obj = vec![hive::ColumnStatisticsObj { col_name: column.into(), col_type: "int".into(), stats_data }];
    let engine = Some(engine.to_owned());
    let col_stats =
        vec![hive::ColumnStatistics { stats_desc, stats_obj, engine: engine.clone(), is_stats_compliant: None }];
    let request = hive::SetPartitionsStatsRequest { col_stats, need_merge: false, engine };
    client.call(&calls::SetAggrStatsFor { request }).unwrap();
}

/// Marks a partition of `shop.orders` as loaded.
fn mark_partition_loaded(client: &mut Client, day: &str) {
    let (values, event_type) = ([("day".into(), day.into())].into(), Some(hive::PartitionEventType::LOAD_DONE));
    client
        .call(&calls::MarkPartitionForEvent { db_name: "shop".into(), table_name: "orders".into(), values, event_type })
        .unwrap();
}

/// Grants SELECT on `database` to `role`.
fn grant_select(client: &mut Client, database: &str, role: &str, grantor: &str, grant_option: bool) {
    let object_type = Some(hive::HiveObjectType::DATABASE);
    let grant = hive::HiveObjectPrivilege {
        hive_object: Some(hive::HiveObjectRef { object_type, db_name: database.into(), ..Default::default() }),
        principal_name: role.into(),
        principal_type: Some(hive::PrincipalType::ROLE),
        grant_info: Some(hive::PrivilegeGrantInfo {
            privilege: "SELECT".into(),
            grantor: Some(grantor.into()),
            grant_option,
            ..Default::default()
        }),
        authorizer: None,
    };
    client.call(&calls::GrantPrivileges { privileges: hive::PrivilegeBag { privileges: vec![grant] } }).unwrap();
}

#[test]
fn a_copy_is_exact_and_modifies_no_file() {
    let (source, target) = start_servers();
    assert_report(run_copy(&source, &target, &["--check"]), 1, &["database shop: is not in the target"]);
    fs::remove_dir_all(source.warehouse()).unwrap();

    assert_report(run_copy(&source, &target, &[]), 0, &["Tables and views 2 2 0 0", "Partitions 700 700 0 0"]);
    let [expected, actual] =
        [&source, &target].map(|server| get_partitions(&mut server.connect_client(), "shop.orders").unwrap());
    assert_eq!(expected, actual);
    assert!(!source.warehouse().exists());
    assert_report(run_copy(&source, &target, &[]), 0, &["Partitions 700 0 0 0", NO_DIFFERENCES_MESSAGE]);
}

#[test]
fn a_second_run_is_incremental_and_prunes_only_with_the_flag() {
    let (source, target) = start_servers();
    let mut client = source.connect_client();
    create_database(&mut client, "old");
    create_table(&mut client, &build_table("old.kept", "id int", ""));
    assert_report(run_copy(&source, &target, &[]), 0, &[]);

    client.call(&calls::DropDatabase { name: "old".into(), delete_data: false, cascade: true }).unwrap();
    for name in ["shop.orders", "shop.people"] {
        drop_table(&mut client, name, false).unwrap();
    }
    let orders = build_table("shop.orders", "id int", "month string");
    create_table(&mut client, &orders);
    add_partitions(&mut client, &orders, 2);
    let mut people = build_table("shop.people", "id boolean", "");
    people.parameters.insert("password".into(), "hunter2".into());
    create_table(&mut client, &people);

    let (code, text) = run_copy(&source, &target, &["--check"]);
    assert!(
        code == 1 && text.contains("cols, ") && text.contains("property password") && !text.contains("hunter2"),
        "{text}"
    );
    let expected_line = "database old: is only in the target, from which --prune would drop it";
    let (code, text) = run_copy(&source, &target, &[]);
    assert!(text.contains("; only --prune drops and recreates a table with other partition keys"), "{text}");
    assert_report((code, text), 1, &[expected_line, "Tables and views 2 1 0 1"]);
    assert_eq!(get_table(&mut target.connect_client(), "shop.people").unwrap().parameters["password"], "hunter2");
    assert_eq!(get_partitions(&mut target.connect_client(), "shop.orders").unwrap().len(), 700);

    assert_report(
        run_copy(&source, &target, &["--prune", "--database", "SHOP"]),
        0,
        &["Databases 1 0 0 0", "Tables and views 2 1 1 0", "Partitions 2 2 700 0", "other databases"],
    );
    assert_eq!(get_partitions(&mut target.connect_client(), "shop.orders").unwrap().len(), 2);
    assert_report(run_copy(&source, &target, &["--prune"]), 0, &["Databases 2 0 1 0", "Tables and views 2 0 1 0"]);
    for retained_path in ["old.db/kept", "shop.db/orders/day=0"] {
        assert!(source.warehouse().join(retained_path).is_dir());
    }
}

#[test]
fn another_catalog_is_named_and_can_be_copied() {
    let (source, target) = start_servers();
    let mut client = source.connect_client();
    let location_uri = Some(source.warehouse().join("spark").display().to_string());
    let catalog = Some(hive::Catalog { name: "spark".into(), location_uri, ..Default::default() });
    client.call(&calls::CreateCatalog { request: CreateCatalogRequest { catalog } }).unwrap();
    let cat_name = Some("spark".to_owned());
    let database = Database { name: "shop".into(), cat_name: cat_name.clone(), ..Default::default() };
    client.call(&calls::CreateDatabase { database }).unwrap();
    create_table(&mut client, &hive::Table { cat_name, ..build_table("shop.other", "id int", "") });

    let expected_note = "The source also has the catalog spark: copy it with --catalog spark";
    assert_report(run_copy(&source, &target, &[]), 0, &[expected_note]);
    assert_report(
        run_copy(&source, &target, &["--catalog", "spark"]),
        0,
        &["Catalogs 1 1 0 0", "Tables and views 1 1 0 0"],
    );
    assert!(get_table(&mut target.connect_client(), "@spark#shop.other").is_ok());
}

#[test]
fn a_closed_stdout_does_not_fail_the_copy() {
    let (source, target) = (Server::start_on_sqlite(&[]), Server::start());
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = build_skep_command()
        .args(["copy", "--from", &source.uri, "--to", &target.uri])
        .stdout(writer)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn an_error_names_the_source_or_the_target() {
    let (source, mut target) = (Server::start_on_sqlite(&[]), Server::start());
    assert_report(run_copy(&source, &target, &["--database", "nope"]), 1, &["error: the source has no database nope"]);
    target.uri = "nonsense".into();
    let expected_error = "error: the target: `nonsense` is not a metastore address: write thrift://HOST:PORT";
    assert_report(run_copy(&source, &target, &[]), 1, &[expected_error]);
}

#[test]
fn text_from_a_metastore_is_escaped_and_masked() {
    let (source, target) = start_servers();
    assert_report(run_copy(&source, &target, &[]), 0, &[]);
    alter_table(&mut source.connect_client(), "shop.people", |table| {
        table.parameters.insert("a\x1b[2Jb".into(), "1".into());
        table.sd.as_mut().unwrap().location = Some("s3a://key:hunter2@bucket/people".into());
    });
    let (code, text) = run_copy(&source, &target, &[]);
    assert!(code == 1 && text.contains(r"property a\u{1b}[2Jb") && text.contains("@bucket/people"), "{text}");
    assert!(!text.contains('\x1b') && !text.contains("hunter2"), "{text}");
}
