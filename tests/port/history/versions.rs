//! Listing and restoring versions.

use super::*;
use crate::support::{build_table, create_table, parse_columns, wait_until};

/// Returns the output of `skep history`, with each heading reduced to its version number and summary.
fn get_history(server: &Server, arguments: &str) -> String {
    let heading_regex = regex::Regex::new(r"  \S+ \S+ UTC (.*) by \S+ at 127.0.0.1").unwrap();
    heading_regex.replace_all(&run_command_checked(server, &format!("history {arguments}")), "$1").into_owned()
}

#[test]
fn a_flink_table_has_a_history_and_is_restored() {
    let server = Server::start();
    run_sql(
        &server,
        "CREATE TABLE t (id BIGINT) WITH ('connector' = 'kafka', 'password' = 'first', 'topic' = 'a');
         ALTER TABLE t SET ('topic' = 'b', 'password' = 'second');
         ALTER TABLE t ADD note STRING",
    );
    let expected = "\
version 3 altered
  CREATE TABLE `default`.`t` (
    `id` BIGINT,
+   `note` STRING
  )
";
    let output = get_history(&server, "default.t");
    assert!(output.starts_with(expected), "{output}");
    assert!(
        output.contains("-   'topic' = 'a'\n+   'password' = '****** (changed)',\n+   'topic' = 'b'\n"),
        "{output}"
    );
    assert!(!output.contains("first") && !output.contains("second"), "{output}");

    let report = run_command_checked(&server, "restore default.t --version 1");
    assert!(report.starts_with("default.t has the definition of version 1. It is now at version 4.\n"), "{report}");
    let parameters = get_table(&mut server.connect_client(), "default.t").unwrap().parameters;
    assert_eq!((&*parameters["flink.topic"], &*parameters["flink.password"]), ("a", "second"));
    assert!(get_history(&server, "default.t --limit 1").starts_with("version 4 restored to version 1\n"));
    assert!(run_command_checked(&server, "history `Default`.T --version 3").contains("`note` STRING"));
    assert!(run_command_checked(&server, "restore default.t --version 1").contains("nothing was changed"));
    assert_command_fails(&server, "restore default.t --version 9", "no such version");
    assert_command_fails(&server, "restore default.t", "specify --version");
    assert_command_fails(&server, "history default.other", "does not exist");
    assert_eq!(run_command(&server, "history t").0, 2);
}

#[test]
fn a_restore_keeps_the_name_location_type_and_statistics() {
    let server = Server::start();
    let client = &mut server.connect_client();
    create_table(client, &build_table("default.t", "id int", "dt string"));
    alter_table(client, "default.t", |table| {
        table.table_name = "u".into();
        table.sd.as_mut().unwrap().location = Some(server.warehouse().join("elsewhere").display().to_string());
        table.owner = Some("\u{1b}[31m".into());
        for (key, value) in [("EXTERNAL", "TRUE"), ("numRows", "7"), ("colour", "red")] {
            set_property(table, key, value);
        }
    });
    let mut expected = get_table(client, "default.u").unwrap();
    assert!(run_command_checked(&server, "history default.u").contains(r"+ -- owner: \u{1b}[31m"));
    assert!(
        run_command_checked(&server, "restore default.u --version 1")
            .contains("the table retains its current location")
    );

    let restored_table = get_table(client, "default.u").unwrap();
    expected.owner = None;
    expected.parameters.remove("colour");
    set_property(&mut expected, "transient_lastDdlTime", &restored_table.parameters["transient_lastDdlTime"]);
    assert_eq!(restored_table, expected);
}

#[test]
fn iceberg_commits_create_no_versions_and_are_never_reverted() {
    let server = Server::start();
    let client = &mut server.connect_client();
    let mut iceberg_table = build_table("default.t", "id int", "");
    set_property(&mut iceberg_table, "table_type", "ICEBERG");
    create_table(client, &iceberg_table);
    alter_table(client, "default.t", |table| set_property(table, "team", "web"));
    for commit in 0..50 {
        let keys = ["metadata_location", "current-snapshot-id", "numRows"];
        alter_table(client, "default.t", |table| {
            keys.iter().for_each(|key| set_property(table, key, &commit.to_string()))
        });
    }
    assert!(get_history(&server, "default.t").starts_with("version 2 altered\n"));

    run_command_checked(&server, "restore default.t --version 1");
    let parameters = get_table(client, "default.t").unwrap().parameters;
    assert_eq!((parameters.get("team"), &*parameters["metadata_location"]), (None, "49"));

    alter_table(client, "default.t", |table| {
        ["metadata_location", "write.format"].iter().for_each(|key| set_property(table, key, "x"))
    });
    assert_command_fails(&server, "restore default.t --version 3", "change it through Iceberg");
}

#[test]
fn a_restore_is_rejected_if_the_files_may_be_incompatible() {
    let server = Server::start();
    let client = &mut server.connect_client();
    let mut paimon_table = build_table("default.p", "id int", "");
    paimon_table.sd.as_mut().unwrap().input_format = Some("org.apache.paimon.hive.mapred.PaimonInputFormat".into());
    create_table(client, &paimon_table);
    alter_table(client, "default.p", |table| set_property(table, "bucket", "4"));
    assert_command_fails(&server, "restore default.p --version 1", "change it through Paimon");

    create_table(client, &build_table("default.t", "id int", ""));
    std::fs::write(server.warehouse().join("t/first"), "1").unwrap();
    alter_table(client, "default.t", |table| set_property(table, "numRows", "1"));
    let widen_column = |table: &mut Table| table.sd.as_mut().unwrap().cols = parse_columns("id string");
    alter_table(client, "default.t", widen_column);
    run_command_checked(&server, "restore default.t --version 1");

    alter_table(client, "default.t", widen_column);
    std::fs::write(server.warehouse().join("t/second"), "text").unwrap();
    assert_command_fails(&server, "restore default.t --version 3", "id (string to int)");
}

#[test]
fn old_versions_expire_after_the_retention_period_and_the_latest_stays() {
    let server = Server::with_flags(&["--retention", "100ms"]);
    let client = &mut server.connect_client();
    create_table(client, &build_table("default.t", "id int", ""));
    alter_table(client, "default.t", |table| set_property(table, "team", "web"));
    wait_until("version 1 is swept", || !get_history(&server, "default.t").contains("version 1"));
    assert!(get_history(&server, "default.t").contains("'team' = 'web'"));
    assert_command_fails(&server, "restore default.t --version 1", "no such version");
}
