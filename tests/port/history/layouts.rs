//! A restore is rejected if the restored definition would misread the current data files.

use std::fs;

use skep::wire::calls;

use super::*;
use crate::support::{build_partition, build_table, create_table, parse_columns};

type Edit = fn(&mut Table);

fn set_columns(table: &mut Table, text: &str) {
    table.sd.as_mut().unwrap().cols = parse_columns(text);
}

fn use_parquet(table: &mut Table) {
    table.sd.as_mut().unwrap().serde_info.as_mut().unwrap().serialization_lib = Some("ParquetHiveSerDe".into());
}

fn use_spark_csv(table: &mut Table, [first_column, second_column]: [&str; 2]) {
    set_columns(table, "col array<string>");
    set_property(table, "spark.sql.sources.provider", "csv");
    let schema = format!(
        r#"{{"fields":[{{"name":"{first_column}","type":"long"}},{{"name":"{second_column}","type":"long"}}]}}"#
    );
    set_property(table, "spark.sql.sources.schema", &schema);
}

/// Creates table version 1 with `initial_edit` and one data file counted in its statistics. Then creates version 2 with
/// `second_edit`, and overwrites the file with `new_content`.
fn create_versions(server: &Server, name: &str, initial_edit: Edit, second_edit: Edit, new_content: &str) {
    let (client, full_name) = (&mut server.connect_client(), format!("default.{name}"));
    let mut initial_table = build_table(&full_name, "a int; b int", "");
    initial_edit(&mut initial_table);
    create_table(client, &initial_table);
    let file = server.warehouse().join(name).join("rows");
    fs::write(&file, "1,2").unwrap();
    alter_table(client, &full_name, |table| set_property(table, "numRows", "1"));
    alter_table(client, &full_name, second_edit);
    fs::write(&file, new_content).unwrap();
}

#[test]
fn a_rewrite_that_keeps_the_file_size_is_detected() {
    let server = Server::start();
    let cases: [(&str, Edit, Edit); 7] = [
        (
            "field.delim",
            |table| set_serde_property(table, "field.delim", ","),
            |table| set_serde_property(table, "field.delim", "|"),
        ),
        (
            "skip.header.line.count",
            |table| set_property(table, "skip.header.line.count", "1"),
            |table| set_property(table, "skip.header.line.count", "0"),
        ),
        ("spark.sql.sources.provider", use_parquet, |table| set_property(table, "spark.sql.sources.provider", "delta")),
        ("the position of a", |_| {}, |table| set_columns(table, "b int; a int")),
        ("the position of a", |table| use_spark_csv(table, ["a", "b"]), |table| use_spark_csv(table, ["b", "a"])),
        ("the name of b", use_parquet, |table| set_columns(table, "a int; c int")),
        (
            "the bucketing",
            |table| table.sd.iter_mut().for_each(|sd| (sd.num_buckets, sd.bucket_cols) = (2, vec!["a".into()])),
            |table| table.sd.as_mut().unwrap().bucket_cols = vec!["b".into()],
        ),
    ];
    for (index, (conflict, initial_edit, second_edit)) in cases.into_iter().enumerate() {
        let (name, restore_command) = (format!("t{index}"), format!("restore default.t{index} --version 1"));
        create_versions(&server, &name, initial_edit, second_edit, "2|1");
        assert_command_fails(&server, &restore_command, &format!("it would change {conflict}"));
        fs::remove_file(server.warehouse().join(name).join("rows")).unwrap();
        run_command_checked(&server, &restore_command);
    }
}

#[test]
fn a_format_or_a_narrower_type_is_restored_only_over_the_same_files() {
    let server = Server::start();
    let cases: [(&str, Edit, Edit); 3] = [
        ("the file format", |_| {}, use_parquet),
        (
            "a (string to varchar(1))",
            |table| set_columns(table, "a varchar(1)"),
            |table| set_columns(table, "a string"),
        ),
        (
            "a (decimal(9,4) to decimal(4,1))",
            |table| set_columns(table, "a decimal(4,1)"),
            |table| set_columns(table, "a decimal(9,4)"),
        ),
    ];
    for (index, (conflict, initial_edit, second_edit)) in cases.into_iter().enumerate() {
        let (name, restore_command) = (format!("t{index}"), format!("restore default.t{index} --version 1"));
        create_versions(&server, &name, initial_edit, second_edit, "longer rows");
        assert_command_fails(&server, &restore_command, conflict);
        fs::write(server.warehouse().join(name).join("rows"), "1,2").unwrap();
        run_command_checked(&server, &restore_command);
    }
}

#[test]
fn a_definition_compatible_with_any_files_is_restored() {
    let server = Server::start();
    let cases: [(Edit, Edit); 5] = [
        (|_| {}, |table| set_columns(table, "a int; renamed int; added int")),
        (use_parquet, |table| set_columns(table, "b int; a int")),
        (|table| set_columns(table, "a string"), |table| set_columns(table, "a varchar(5)")),
        (|_| {}, |table| table.sd.iter_mut().for_each(|sd| (sd.num_buckets, sd.bucket_cols) = (2, vec!["a".into()]))),
        (|_| {}, |table| set_serde_property(table, "serialization.format", "1")),
    ];
    for (index, (initial_edit, second_edit)) in cases.into_iter().enumerate() {
        create_versions(&server, &format!("t{index}"), initial_edit, second_edit, "longer rows");
        assert!(
            run_command_checked(&server, &format!("restore default.t{index} --version 1")).contains("now at version 3")
        );
    }
}

#[test]
fn a_column_at_the_position_of_a_dropped_column_is_not_a_rename() {
    let server = Server::start();
    create_versions(&server, "t", |_| {}, |table| set_columns(table, "a int"), "1,3");
    alter_table(&mut server.connect_client(), "default.t", |table| set_columns(table, "a int; c int"));
    assert_command_fails(&server, "restore default.t --version 1", "the position of b");
}

#[test]
fn a_partitioned_tables_delimiter_is_restored_until_a_partition_has_the_new_one() {
    let server = Server::start();
    let client = &mut server.connect_client();
    let mut sales = build_table("default.t", "a int", "dt string");
    create_table(client, &sales);
    client.call(&calls::AddPartitions { partitions: vec![build_partition(&sales, &["1"])] }).unwrap();
    let set_delimiter = |table: &mut Table| set_serde_property(table, "field.delim", "|");
    alter_table(client, "default.t", set_delimiter);
    run_command_checked(&server, "restore default.t --version 1");

    alter_table(client, "default.t", set_delimiter);
    set_delimiter(&mut sales);
    client.call(&calls::AddPartitions { partitions: vec![build_partition(&sales, &["2"])] }).unwrap();
    assert_command_fails(&server, "restore default.t --version 1", "field.delim");
}

#[test]
fn a_flink_filesystem_table_keeps_the_format_of_its_files() {
    let server = Server::start();
    let directory = server.directory().join("data");
    fs::create_dir(&directory).unwrap();
    let options = format!("'connector' = 'filesystem', 'path' = 'file://{}', 'format' = 'csv'", directory.display());
    run_sql(
        &server,
        &format!("CREATE TABLE t (a INT) WITH ({options}); ALTER TABLE t SET ('csv.field-delimiter' = '|')"),
    );
    fs::write(directory.join("rows"), "1|2").unwrap();
    assert_command_fails(&server, "restore default.t --version 1", "flink.csv.field-delimiter");

    run_sql(&server, "ALTER TABLE t SET ('sink.parallelism' = '2'); ALTER TABLE t ADD b INT");
    run_command_checked(&server, "restore default.t --version 2");
}
