//! Cached listings must reflect each change immediately. On PostgreSQL, the tests read through a second server.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use skep::wire::hive::{Partition, Table};
use skep::wire::{Client, calls};

use crate::support::*;

const DATABASES: [&str; 2] = ["one", "two"];

/// Runs `test` with a writer client and a reader client.
fn with_clients(test: impl FnOnce(&mut Client, &mut Client)) {
    let server = Server::start();
    let peer = server.postgres_url().map(|_| server.start_peer());
    test(&mut server.connect_client(), &mut peer.as_ref().unwrap_or(&server).connect_client());
}

/// Builds an external table at a location with an unsupported scheme.
fn build_unreachable_table(name: &str, keys: &str) -> Table {
    let mut table = Table { table_type: Some("EXTERNAL_TABLE".into()), ..build_table(name, "id int", keys) };
    table.sd.as_mut().unwrap().location = Some(format!("nosuchfs://bucket/{name}"));
    table
}

fn assert_lists_tables(client: &mut Client, model: &BTreeMap<(String, String), Table>) {
    let summarize_table = |table: &Table| {
        let attributes =
            (table.table_type.clone().unwrap(), table.owner.clone(), table.parameters.get("comment").cloned());
        (table.db_name.clone(), table.table_name.clone(), attributes)
    };
    let call = calls::GetTableMeta { db_patterns: "*".into(), tbl_patterns: None, tbl_types: Vec::new() };
    let listed_tables = client.call(&call).unwrap().into_iter();
    let listed_tables = listed_tables
        .map(|table| (table.db_name, table.table_name, (table.table_type, table.owner_name, table.comments)));
    assert_eq!(Vec::from_iter(listed_tables), Vec::from_iter(model.values().map(summarize_table)));
    for database in DATABASES {
        let list_names = |predicate: &dyn Fn(&Table) -> bool| {
            Vec::from_iter(
                model
                    .values()
                    .filter(|table| table.db_name == database && predicate(table))
                    .map(|table| table.table_name.clone()),
            )
        };
        assert_eq!(client.call(&calls::GetAllTables { db_name: database.into() }).unwrap(), list_names(&|_| true));
        let table_type = Some("MANAGED_TABLE".to_owned());
        let managed_names = list_names(&|table| table.table_type == table_type && table.table_name != "c");
        let call = calls::GetTablesByType { db_name: database.into(), pattern: Some("a|b*".into()), table_type };
        assert_eq!(client.call(&call).unwrap(), managed_names);
    }
}

#[test]
fn table_listings_are_current_after_each_change() {
    with_clients(|writer, reader| {
        DATABASES.iter().for_each(|name| create_database(writer, name));
        let (mut random, mut model) = (TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]), BTreeMap::new());
        let mut dropped_tables = BTreeMap::new();
        for step in 0..200 {
            let mut pick_name = || {
                (
                    DATABASES[random.random_range(..2_usize)].to_owned(),
                    ["a", "b", "c"][random.random_range(..3_usize)].to_owned(),
                )
            };
            let (name, other_name) = (pick_name(), pick_name());
            let (db_name, table_name) = name.clone();
            let table = match (model.remove(&name), random.random_range(0..5)) {
                (None, 0 | 1) if dropped_tables.contains_key(&name) => {
                    writer.call(&calls::SkepRestoreTable { db_name, table_name, version: None }).unwrap();
                    dropped_tables.remove(&name)
                }
                (None, _) => {
                    let table = build_unreachable_table(&format!("{db_name}.{table_name}"), "");
                    create_table(writer, &table);
                    Some(table)
                }
                (Some(table), 0) => {
                    writer.call(&calls::DropTable { db_name, table_name, delete_data: false }).unwrap();
                    dropped_tables.insert(name, table);
                    None
                }
                (Some(mut table), kind) => {
                    match kind {
                        1 if !model.contains_key(&other_name) => (table.db_name, table.table_name) = other_name,
                        2 => table.owner = Some(format!("user{step}")),
                        3 => table.parameters.extend([("comment".into(), step.to_string())]),
                        _ => table.table_type = Some(["MANAGED_TABLE", "EXTERNAL_TABLE"][step % 2].into()),
                    }
                    writer.call(&calls::AlterTable { db_name, table_name, table: table.clone() }).unwrap();
                    Some(table)
                }
            };
            model.extend(table.map(|table| ((table.db_name.clone(), table.table_name.clone()), table)));
            assert_lists_tables(reader, &model);
        }
    });
}

/// The filters match few, most and none of the partitions, in ranges that exceed one read batch.
#[test]
fn partition_listings_and_filters_are_current_after_each_change() {
    with_clients(|writer, reader| {
        let (events_table, format_name) =
            (build_unreachable_table("default.events", "d int; h int"), |&(day, hour): &(u32, u32)| {
                format!("d={day}/h={hour}")
            });
        let (get_database_name, get_table_name) = (|| events_table.db_name.clone(), || events_table.table_name.clone());
        let build_values = |(day, hour): (u32, u32)| vec![day.to_string(), hour.to_string()];
        let build_keyed_partition =
            |key| Partition { values: build_values(key), ..build_partition(&events_table, &[]) };
        let mut assert_lists_partitions = |model: &BTreeSet<(u32, u32)>| {
            let list_names = |predicate: fn(u32) -> bool| {
                Vec::from_iter(BTreeSet::from_iter(model.iter().filter(|key| predicate(key.1)).map(format_name)))
            };
            let call =
                calls::GetPartitionNames { db_name: get_database_name(), table_name: get_table_name(), limit: -1 };
            assert_eq!(reader.call(&call).unwrap(), list_names(|_| true));
            let filters = [
                ("h = 1", list_names(|hour| hour == 1)),
                ("h != 1", list_names(|hour| hour != 1)),
                ("h > 99", Vec::new()),
            ];
            for (filter, expected) in filters {
                let (db_name, table_name, filter) = (get_database_name(), get_table_name(), filter.into());
                let actual = reader.call(&calls::GetPartitionsByFilter { db_name, table_name, filter, limit: -1 });
                let actual = actual
                    .unwrap()
                    .into_iter()
                    .map(|partition| format!("d={}/h={}", partition.values[0], partition.values[1]));
                assert_eq!(Vec::from_iter(actual), expected);
            }
        };

        create_table(writer, &events_table);
        assert_lists_partitions(&BTreeSet::new());
        let mut model = BTreeSet::from_iter((0..100).flat_map(|day| (0..12).map(move |hour| (day, hour))));
        writer
            .call(&calls::AddPartitions { partitions: model.iter().copied().map(build_keyed_partition).collect() })
            .unwrap();
        assert_lists_partitions(&model);

        let (db_name, table_name) = (get_database_name(), get_table_name());
        let drop_call = calls::DropPartition { db_name, table_name, values: build_values((5, 1)), delete_data: false };
        assert!(writer.call(&drop_call).unwrap() && model.remove(&(5, 1)));
        assert_lists_partitions(&model);

        let calls::DropPartition { db_name, table_name, .. } = drop_call;
        writer
            .call(&calls::RenamePartition {
                db_name,
                table_name,
                values: build_values((6, 2)),
                partition: build_keyed_partition((100, 1)),
            })
            .unwrap();
        assert!(model.remove(&(6, 2)) && model.insert((100, 1)));
        assert_lists_partitions(&model);
    });
}
