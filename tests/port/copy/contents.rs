//! The metadata that a copy transfers in addition to table definitions, and the report of omitted metadata.

use super::*;

fn get_high_value(server: &Server, table_name: &str, engine: &str, column: &str) -> Option<i64> {
    let (db_name, table_name, engine) = ("shop".into(), table_name.into(), Some(engine.into()));
    let request =
        hive::TableStatsRequest { db_name, table_name, col_names: vec![column.into()], cat_name: None, engine };
    match server.connect_client().call(&calls::GetTableStatisticsReq { request }).unwrap().table_stats.pop()?.stats_data
    {
        hive::ColumnStatisticsData::LongStats(data) => data.high_value,
        other => panic!("unexpected statistics {other:?}"),
    }
}

fn is_day_marked(server: &Server, day: &str) -> bool {
    let (values, event_type) = ([("day".into(), day.into())].into(), Some(hive::PartitionEventType::LOAD_DONE));
    let call =
        calls::IsPartitionMarkedForEvent { db_name: "shop".into(), table_name: "orders".into(), values, event_type };
    server.connect_client().call(&call).unwrap()
}

#[test]
fn statistics_are_copied_for_every_engine_and_derived_column() {
    let (source, target) = start_servers();
    let mut client = source.connect_client();
    create_table(&mut client, &build_table("shop.avro", "", ""));
    let keys =
        [("avro", "hive", "derived"), ("people", "hive", "id"), ("people", "impala", "id"), ("people", "other", "id")];
    for first_value in [10, 20] {
        for ((table_name, engine, column), value) in keys.into_iter().zip(first_value..) {
            put_statistic(&mut client, table_name, None, engine, column, value);
        }
        put_statistic(&mut client, "orders", Some("day=699"), "impala", "id", first_value);
        assert_report(run_copy(&source, &target, &[]), 0, &["Column statistics 5 5 0 0"]);
        for ((table_name, engine, column), value) in keys.into_iter().zip(first_value..) {
            assert_eq!(get_high_value(&target, table_name, engine, column), Some(value));
        }
    }

    put_statistic(&mut target.connect_client(), "people", None, "extra", "id", 1);
    let expected_line =
        "statistics of shop.people, column id, engine extra: is only in the target, from which --prune would drop it";
    assert_report(run_copy(&source, &target, &[]), 1, &[expected_line]);
    assert_report(run_copy(&source, &target, &["--prune"]), 0, &["Column statistics 5 0 1 0"]);
    assert_eq!(get_high_value(&target, "people", "extra", "id"), None);
}

#[test]
fn partition_marks_are_copied_and_pruned() {
    let (source, target) = start_servers();
    // A partition can be marked even if it does not exist.
    for day in ["3", "a/b=c"] {
        mark_partition_loaded(&mut source.connect_client(), day);
    }
    assert_report(run_copy(&source, &target, &[]), 0, &["Partition marks 2 2 0 0"]);
    mark_partition_loaded(&mut target.connect_client(), "4");
    assert_report(run_copy(&source, &target, &[]), 1, &["Partition marks 2 0 0 1"]);
    assert_report(run_copy(&source, &target, &["--prune"]), 0, &["Partition marks 2 0 1 0"]);
    assert_eq!(["3", "a/b=c", "4"].map(|day| is_day_marked(&target, day)), [true, true, false]);
}

#[test]
fn a_rebuilt_materialized_view_is_copied() {
    let (source, target) = start_servers();
    let metadata = hive::CreationMetadata {
        cat_name: "hive".into(),
        db_name: "shop".into(),
        table_name: "totals".into(),
        tables_used: ["shop.people".to_owned()].into_iter().collect(),
        valid_txn_list: Some("1".into()),
        ..Default::default()
    };
    let (table_type, creation_metadata) = (Some("MATERIALIZED_VIEW".into()), Some(metadata.clone()));
    create_table(
        &mut source.connect_client(),
        &hive::Table { table_type, creation_metadata, ..build_table("shop.totals", "n int", "") },
    );
    assert_report(run_copy(&source, &target, &[]), 0, &[]);

    let creation_metadata = hive::CreationMetadata { valid_txn_list: Some("2".into()), ..metadata };
    let (db_name, table_name) = ("shop".into(), "totals".into());
    source
        .connect_client()
        .call(&calls::UpdateCreationMetadata { cat_name: None, db_name, table_name, creation_metadata })
        .unwrap();
    let expected_error = "table shop.totals: differs in valid txn list, materialization time";
    assert_report(run_copy(&source, &target, &["--check"]), 1, &[expected_error]);
    assert_report(run_copy(&source, &target, &[]), 0, &["Tables and views 3 1 0 0"]);
    let [expected, actual] = [&source, &target]
        .map(|server| get_table(&mut server.connect_client(), "shop.totals").unwrap().creation_metadata);
    assert_eq!(actual, expected);
}

#[test]
fn the_report_names_the_managed_paths_that_a_drop_needs() {
    let (source, target) = start_servers();
    let mut client = source.connect_client();
    let [tables_directory, partitions_directory, external_directory] =
        ["tables", "partitions", "external"].map(|name| source.directory().join(name));
    let build_table_in = |name: &str, directory: &std::path::Path| {
        let mut table = build_table(&format!("shop.{name}"), "id int", "");
        table.sd.as_mut().unwrap().location = Some(directory.join(name).display().to_string());
        table
    };
    create_table(&mut client, &build_table_in("outside", &tables_directory));
    create_table(&mut client, &build_table_in("nested", &tables_directory.join("deeper")));
    create_table(
        &mut client,
        &hive::Table { table_type: Some("EXTERNAL_TABLE".into()), ..build_table_in("shared", &external_directory) },
    );
    let mut external_partition = build_partition(&build_table("shop.orders", "id int", "day string"), &["far"]);
    external_partition.sd.as_mut().unwrap().location = Some(partitions_directory.join("day=far").display().to_string());
    client.call(&calls::AddPartitions { partitions: vec![external_partition] }).unwrap();
    let data_file = tables_directory.join("outside/rows");
    fs::write(&data_file, "old").unwrap();
    let list_managed_paths = |target: &Server| {
        let (code, text) = run_copy(&source, target, &[]);
        assert_eq!(code, 0, "{text}");
        Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("--managed-path ")).map(String::from))
    };

    let roots = list_managed_paths(&target);
    assert_eq!(
        roots,
        [&partitions_directory, &tables_directory].map(|directory| format!("file:{}", directory.display()))
    );
    let error = drop_table(&mut target.connect_client(), "shop.outside", true).unwrap_err();
    assert!(error.to_string().contains("--managed-path"), "{error}");
    assert!(data_file.exists() && get_table(&mut target.connect_client(), "shop.outside").is_ok());

    let target = Server::with_flags(&["--managed-path", &roots[0], "--managed-path", &roots[1]]);
    assert_eq!(list_managed_paths(&target), [""; 0]);
    drop_table(&mut target.connect_client(), "shop.outside", true).unwrap();
    create_table(&mut target.connect_client(), &build_table_in("outside", &tables_directory));
    assert!(!data_file.exists());
}

#[test]
fn the_report_lists_the_history_that_is_not_copied() {
    let (source, target) = start_servers();
    drop_table(&mut source.connect_client(), "shop.people", true).unwrap();
    let (code, text) = run_copy(&source, &target, &[]);
    assert!(
        code == 0 && text.contains("does not include the source's table history, its trash and 1 dropped table."),
        "{text}"
    );
    let (code, text) = run_copy(&source, &target, &["--database", "default"]);
    assert!(code == 0 && text.contains("does not include the source's table history."), "{text}");
}
