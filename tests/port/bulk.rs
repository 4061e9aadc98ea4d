//! Calls on many partitions: their memory, their events and their directories.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use skep::wire::hive::*;
use skep::wire::{Client, Codec, calls};

use crate::support::*;

/// The size of a wide table's columns. A long comment costs as much memory as many columns, and is faster to process.
const COLUMN_BYTES: usize = 256 << 10;

fn create_wide_table(client: &mut Client, name: &str) -> Table {
    let mut table = build_table(name, "id int", "day string; hour int");
    // The comment is random, so that it is incompressible.
    let comment = String::from_iter((0..COLUMN_BYTES / 32).map(|_| uuid::Uuid::new_v4().simple().to_string()));
    table.sd.as_mut().unwrap().cols[0].comment = Some(comment);
    create_table(client, &table);
    table
}

/// Builds `partition_count` partitions of the day `a`, without columns.
fn build_partitions_without_columns(table: &Table, partition_count: usize) -> Vec<Partition> {
    let mut table = table.clone();
    table.sd.as_mut().unwrap().cols.clear();
    (0..partition_count).map(|hour| build_partition(&table, &["a", &hour.to_string()])).collect()
}

/// Builds a request that contains the columns once, instead of in each partition.
fn build_add_call(table: &Table, partition_count: usize, need_result: bool) -> calls::AddPartitionsReq {
    let request = AddPartitionsRequest {
        db_name: table.db_name.clone(),
        table_name: table.table_name.clone(),
        partitions: build_partitions_without_columns(table, partition_count),
        partition_col_schema: table.sd.clone().unwrap().cols,
        need_result,
        ..Default::default()
    };
    calls::AddPartitionsReq { request }
}

fn list_events(client: &mut Client, last_event: i64) -> Vec<NotificationEvent> {
    let request = NotificationEventRequest { last_event, ..Default::default() };
    client.call(&calls::GetNextNotification { request }).unwrap().events
}

fn get_last_event_id(client: &mut Client) -> i64 {
    client.call(&calls::GetCurrentNotificationEventId {}).unwrap().event_id
}

/// Returns the Thrift JSON of each partition in an `ADD_PARTITION` event.
fn list_added_partitions(event: &NotificationEvent) -> Vec<String> {
    let mut message: serde_json::Value = serde_json::from_str(&event.message).unwrap();
    serde_json::from_value(message["partitionListJson"].take()).unwrap()
}

#[test]
fn no_call_copies_the_columns_for_each_partition() {
    const PARTITION_COUNT: usize = 300;
    let server = Server::start();
    let client = &mut server.connect_client();
    let table = create_wide_table(client, "default.source");
    create_table(client, &Table { table_name: "target".into(), ..table.clone() });
    let (db_name, table_name) = (table.db_name.clone(), table.table_name.clone());
    let initial_peak_memory = server.get_peak_memory();
    let check_memory = |call: &str| {
        let memory_growth = server.get_peak_memory().saturating_sub(initial_peak_memory);
        assert!(
            memory_growth < PARTITION_COUNT * COLUMN_BYTES * 2 / 3,
            "peak memory has grown by {memory_growth} bytes after {call}"
        );
    };
    let check_reply = |partitions: Vec<Partition>| {
        assert_eq!(partitions.len(), PARTITION_COUNT);
        let columns = &table.sd.as_ref().unwrap().cols;
        assert!(partitions.iter().all(|partition| partition.sd.as_ref().unwrap().cols == *columns));
    };

    check_reply(client.call(&build_add_call(&table, PARTITION_COUNT, true)).unwrap().partitions.unwrap());
    check_memory("add");

    let request = AlterPartitionsRequest {
        db_name: db_name.clone(),
        table_name: table_name.clone(),
        partitions: build_partitions_without_columns(&table, PARTITION_COUNT),
        partition_col_schema: table.sd.clone().unwrap().cols,
        ..Default::default()
    };
    client.call(&calls::AlterPartitionsReq { request }).unwrap();
    check_memory("alter");

    let request = FireEventRequest {
        data: FireEventRequestData::RefreshEvent(true),
        db_name: Some(db_name.clone()),
        table_name: Some(table_name.clone()),
        batch_partition_vals_for_refresh: (0..PARTITION_COUNT).map(|hour| vec!["a".into(), hour.to_string()]).collect(),
        ..Default::default()
    };
    assert_eq!(client.call(&calls::FireListenerEvent { request }).unwrap().event_ids.len(), PARTITION_COUNT);
    check_memory("reload");

    let call = calls::TruncateTable { db_name: db_name.clone(), table_name: table_name.clone(), part_names: None };
    client.call(&call).unwrap();
    check_memory("truncate");

    let call = calls::ExchangePartitions {
        partition_specs: [("day".into(), "a".into())].into(),
        source_db: db_name.clone(),
        source_table_name: table_name,
        dest_db: db_name.clone(),
        dest_table_name: "target".into(),
    };
    check_reply(client.call(&call).unwrap());
    check_memory("exchange");

    let request = DropPartitionsRequest {
        db_name,
        table_name: "target".into(),
        partitions: RequestPartsSpec::Names((0..PARTITION_COUNT).map(|hour| format!("day=a/hour={hour}")).collect()),
        delete_data: true,
        ..Default::default()
    };
    check_reply(client.call(&calls::DropPartitionsReq { request }).unwrap().partitions.unwrap());
    check_memory("drop");

    // The columns are stored once for each of the two created tables, and once for each of the seven batches.
    assert_eq!(server.query_scalar("SELECT count(*) FROM changes WHERE length(body) > 100000"), 9);
}

#[test]
fn a_request_that_repeats_the_columns_needs_little_more_memory_than_its_size() {
    const PARTITION_COUNT: usize = 300;
    let server = Server::start();
    let client = &mut server.connect_client();
    let table = create_wide_table(client, "default.t");
    let initial_peak_memory = server.get_peak_memory();
    let partitions = (0..PARTITION_COUNT).map(|hour| build_partition(&table, &["a", &hour.to_string()])).collect();
    assert_eq!(client.call(&calls::AddPartitions { partitions }).unwrap(), PARTITION_COUNT as i32);
    let memory_growth = server.get_peak_memory().saturating_sub(initial_peak_memory);
    assert!(memory_growth < PARTITION_COUNT * COLUMN_BYTES * 3 / 2, "peak memory has grown by {memory_growth} bytes");
}

#[test]
fn each_partition_keeps_its_own_descriptor_and_location_in_rows_replies_and_events() {
    let server = Server::start();
    let client = &mut server.connect_client();
    let table = build_table("default.t", "id int", "p string");
    create_table(client, &table);
    let build_variant = |index: usize| {
        let mut partition = build_partition(&table, &[&format!("{index:04}")]);
        let descriptor = partition.sd.as_mut().unwrap();
        // These fields are encoded before, at and after the location.
        descriptor.cols[0].name = format!("column{}", index / 4 % 3);
        descriptor.location = (index % 5 < 3).then(|| format!("nosuchfs://lake/{index}"));
        descriptor.num_buckets = (index / 2 % 2) as i32;
        partition
    };
    let (expected, last_event) = (Vec::from_iter((0..1010).map(build_variant)), get_last_event_id(client));
    let request = AddPartitionsRequest {
        db_name: "default".into(),
        table_name: "t".into(),
        partitions: expected.clone(),
        ..Default::default()
    };
    let added_partitions = client.call(&calls::AddPartitionsReq { request }).unwrap().partitions.unwrap();

    assert_eq!(added_partitions.len(), expected.len());
    for (actual, expected) in added_partitions.iter().zip(&expected) {
        let [actual, expected] = [actual, expected].map(|partition| partition.sd.as_ref().unwrap());
        assert_eq!((&actual.cols, actual.num_buckets), (&expected.cols, expected.num_buckets));
        assert_eq!(actual.location.clone().filter(|location| !location.starts_with("file:")), expected.location);
    }
    assert!(get_partitions(client, "default.t").unwrap() == added_partitions);
    let logged_partitions = Vec::from_iter(list_events(client, last_event).iter().flat_map(list_added_partitions));
    let expected_json = added_partitions.iter().map(|partition| skep::wire::json::to_json(partition).unwrap());
    assert!(expected_json.eq(logged_partitions));
}

#[test]
fn a_batch_of_statistics_may_name_a_column_that_only_its_partition_has() {
    let server = Server::start();
    let client = &mut server.connect_client();
    let table = build_table("default.t", "id int", "p int");
    create_table(client, &table);
    let mut partitions = vec![build_partition(&table, &["0"]), build_partition(&table, &["1"])];
    partitions[1].sd.as_mut().unwrap().cols = parse_columns("id int; extra int");
    client.call(&calls::AddPartitions { partitions }).unwrap();
    let mut update_statistics = |targets: [(&str, &str); 2]| {
        let build_statistics = |(partition, column): (&str, &str)| ColumnStatistics {
            stats_desc: ColumnStatisticsDesc {
                db_name: "default".into(),
                table_name: "t".into(),
                part_name: Some(partition.into()),
                ..Default::default()
            },
            stats_obj: vec![ColumnStatisticsObj { col_name: column.into(), ..Default::default() }],
            ..Default::default()
        };
        let request =
            SetPartitionsStatsRequest { col_stats: targets.map(build_statistics).into(), ..Default::default() };
        client.call(&calls::SetAggrStatsFor { request })
    };
    let error = update_statistics([("p=1", "extra"), ("p=0", "extra")]).unwrap_err();
    assert!(error.to_string().contains("has no column extra"), "{error}");
    update_statistics([("p=1", "extra"), ("p=0", "id")]).unwrap();

    let partitions = get_partitions(client, "default.t").unwrap();
    let flags = Vec::from_iter(partitions.iter().map(|partition| &*partition.parameters["COLUMN_STATS_ACCURATE"]));
    assert_eq!(flags, [r#"{"COLUMN_STATS":{"id":"true"}}"#, r#"{"COLUMN_STATS":{"extra":"true"}}"#]);
}

#[test]
fn events_and_their_replies_are_split_by_size() {
    const PARTITION_COUNT: usize = 120;
    let server = Server::start();
    let client = &mut server.connect_client();
    let table = create_wide_table(client, "default.t");
    let mut last_event = get_last_event_id(client);
    client.call(&build_add_call(&table, PARTITION_COUNT, false)).unwrap();

    let mut partition_count = 0;
    // The events total 34 MiB, so they need two replies. Each event also contains the table.
    for _ in 0..2 {
        let events = list_events(client, last_event);
        assert!(events.iter().map(|event| event.message.len()).sum::<usize>() <= 32 << 20);
        assert!(!events.is_empty());
        for event in events {
            assert!(event.event_id == last_event + 1 && event.message.len() < 4 << 20);
            partition_count += event.message.len() / COLUMN_BYTES - 1;
            last_event = event.event_id;
        }
    }
    assert_eq!((partition_count, last_event), (PARTITION_COUNT, get_last_event_id(client)));
}

/// Appends an event as format 2 stored it, with complete partitions. Returns the id of the preceding event.
fn store_format_2_event(server: &Server, edit_partition: impl Fn(&mut Partition)) -> i64 {
    let client = &mut server.connect_client();
    let table = build_table("default.t", "id int", "p int");
    create_table(client, &table);
    let last_event = get_last_event_id(client);
    add_partitions(client, &table, 100);
    let mut partitions = get_partitions(client, "default.t").unwrap();
    partitions.iter_mut().for_each(edit_partition);
    let detail = ChangeDetail { table: get_table(client, "default.t").ok(), partitions, ..Default::default() };
    let body = zstd::encode_all(&*detail.encode(), 1).unwrap();
    let connection = rusqlite::Connection::open(server.store()).unwrap();
    assert_eq!(connection.execute("UPDATE changes SET body = ?1 WHERE action = 'ADD_PARTITION'", [body]).unwrap(), 1);
    last_event
}

#[test]
fn an_oversized_event_of_format_2_is_sent_without_its_columns() {
    let server = Server::start_on_sqlite(&[]);
    // A control character is escaped to seven bytes, so with its columns the message would be 105 MB.
    let comment = "\u{1}".repeat(150_000);
    let last_event = store_format_2_event(&server, |partition| {
        partition.sd.as_mut().unwrap().cols[0].comment = Some(comment.clone())
    });
    let client = &mut server.connect_client();
    create_database(client, "later");

    let [add_event, create_event] = &list_events(client, last_event)[..] else { panic!("expected two events") };
    assert_eq!(create_event.event_type, "CREATE_DATABASE");
    let partitions = list_added_partitions(add_event);
    assert!(add_event.message.len() < 1 << 20 && partitions.len() == 100 && partitions[0].contains("/t/p=0"));
}

#[test]
fn a_secret_is_erased_from_an_event_of_format_2() {
    const SECRET: &str = "leaked-4711";
    let server = Server::start_on_sqlite(&[]);
    let last_event =
        store_format_2_event(&server, |partition| partition.parameters = [("token".into(), SECRET.into())].into());
    let client = &mut server.connect_client();
    let message = list_events(client, last_event).remove(0).message;
    assert_eq!(message.matches(SECRET).count(), 100);

    client.call(&calls::SkepEraseSecret { secret: SECRET.into() }).unwrap();
    assert_eq!(list_events(client, last_event)[0].message, message.replace(SECRET, "******erased"));
}

#[test]
fn sibling_directories_are_probed_and_created_like_a_single_one() {
    let server = Server::start();
    let client = &mut server.connect_client();
    // A common umask leaves the first mode unchanged, and clears bits of the second.
    for (name, mode) in [("private", 0o750), ("shared", 0o777)] {
        let table = build_table(&format!("default.{name}"), "id int", "p int");
        create_table(client, &table);
        let (root, link_target) = (server.warehouse().join(name), server.warehouse().join(format!("{name}-linked")));
        fs::set_permissions(&root, Permissions::from_mode(mode)).unwrap();
        for directory in [&root.join("p=3"), &link_target] {
            fs::create_dir(directory).unwrap();
            fs::write(directory.join("data"), "rows").unwrap();
        }
        symlink(&link_target, root.join("p=5")).unwrap();
        fs::write(root.join("p=7"), "").unwrap();

        let partitions = (0..10).map(|value| build_partition(&table, &[&value.to_string()])).collect();
        let error = client.call(&calls::AddPartitions { partitions }).unwrap_err();
        assert!(error.to_string().contains("p=7 cannot be a directory"), "{error}");
        fs::remove_file(root.join("p=7")).unwrap();
        add_partitions(client, &table, 10);

        for (value, partition) in get_partitions(client, &format!("default.{name}")).unwrap().iter().enumerate() {
            if matches!(value, 3 | 5) {
                assert_eq!(partition.parameters["totalSize"], "4");
            } else {
                assert_eq!(root.join(format!("p={value}")).metadata().unwrap().mode() & 0o777, mode);
            }
        }
        let query = format!("SELECT count(*) FROM table_paths WHERE path = 'file:{}'", link_target.display());
        assert_eq!(server.query_scalar(&query), 1);
    }
}
