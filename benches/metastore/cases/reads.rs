//! Benchmark cases for read calls.

use skep::wire::Failure;
use skep::wire::calls::*;
use skep::wire::hive::*;

use super::{
    Case, CaseKind, build_filter_call, build_get_table, get_database_name, get_partitioned_table_name, pick_partition,
};
use crate::data::{self, DATABASE, Dataset, PARTITIONED, PARTITIONS_PER_DAY};
use crate::probe::Probe;

const fn define_read(name: &'static str, run: fn(&mut Probe, &Dataset, usize)) -> Case {
    Case { name, kind: CaseKind::Read, run }
}

const fn define_read_after_write(name: &'static str, run: fn(&mut Probe, &Dataset, usize)) -> Case {
    Case { name, kind: CaseKind::ReadAfterWrite, run }
}

fn build_statistics_request() -> PartitionsStatsRequest {
    let (col_names, part_names) = (vec!["column0".into()], data::build_partition_names(0..PARTITIONS_PER_DAY));
    PartitionsStatsRequest {
        db_name: get_database_name(),
        table_name: get_partitioned_table_name(),
        col_names,
        part_names,
        engine: Some("hive".into()),
        cat_name: None,
    }
}

/// Returns the expression `s = 'a'` as serialized by Hive version `release`.
fn load_expression(release: &str) -> bytes::Bytes {
    let fixtures = std::fs::read_to_string(format!("testdata/filter/kryo/hive-{release}.tsv")).unwrap();
    let hex = fixtures.lines().find(|line| line.starts_with("s = 'a'\t")).unwrap().rsplit('\t').next().unwrap();
    (0..hex.len()).step_by(2).map(|index| u8::from_str_radix(&hex[index..index + 2], 16).unwrap()).collect()
}

fn time_table_names(probe: &mut Probe, data: &Dataset, _: usize) {
    assert_eq!(probe.time_call(GetAllTables { db_name: get_database_name() }).len(), data.table_count + 1);
}

fn time_table_meta(probe: &mut Probe, data: &Dataset, _: usize) {
    let call = GetTableMeta { db_patterns: get_database_name(), tbl_patterns: Some("*".into()), tbl_types: Vec::new() };
    assert_eq!(probe.time_call(call).len(), data.table_count + 1);
}

fn time_partition_names(probe: &mut Probe, data: &Dataset, _: usize) {
    let call = GetPartitionNames { db_name: get_database_name(), table_name: get_partitioned_table_name(), limit: -1 };
    assert_eq!(probe.time_call(call).len(), data.partition_count);
}

fn time_second_key_filter(probe: &mut Probe, data: &Dataset, round: usize) {
    assert_eq!(
        probe.time_call(build_filter_call(format!("h = {}", round % PARTITIONS_PER_DAY))).len(),
        data.partition_count / PARTITIONS_PER_DAY
    );
}

/// Invalidates the cached table listing by creating and dropping a table.
fn invalidate_table_listing<'p, 't>(probe: &'p mut Probe<'t>) -> &'p mut Probe<'t> {
    probe.call(CreateTable { table: data::build_table(DATABASE, "passing", false) });
    probe.call(DropTable { db_name: get_database_name(), table_name: "passing".into(), delete_data: false });
    probe
}

/// Invalidates the cached partition listing by adding and dropping a partition.
fn invalidate_partition_listing<'p, 't>(probe: &'p mut Probe<'t>) -> &'p mut Probe<'t> {
    let template = data::build_partitions(&data::build_table(DATABASE, PARTITIONED, true), 0..1).remove(0);
    let partition = Partition { values: vec!["passing".into(), "0".into()], ..template };
    let Partition { db_name, table_name, values, .. } = probe.call(AddPartition { partition });
    probe.call(DropPartition { db_name, table_name, values, delete_data: false });
    probe
}

pub const READS: &[Case] = &[
    define_read("connect, call, close", |probe, _, _| {
        assert_eq!(probe.try_time_call(GetDatabase { name: get_database_name() }, true).unwrap().name, DATABASE)
    }),
    define_read("get_database", |probe, _, _| {
        assert_eq!(probe.time_call(GetDatabase { name: get_database_name() }).name, DATABASE)
    }),
    define_read("get_all_databases", |probe, _, _| assert_eq!(probe.time_call(GetAllDatabases {}).len(), 3)),
    define_read("get_table", |probe, data, round| {
        assert_eq!(
            probe.time_call(build_get_table(DATABASE, data.pick_table_name(round))).table.table_name,
            data.pick_table_name(round)
        )
    }),
    define_read("a missing table", |probe, _, _| {
        assert!(matches!(
            probe.try_time_call(build_get_table(DATABASE, "none".into()), false),
            Err(Failure::Thrown(Exception::NoSuchObject, _))
        ));
    }),
    define_read("100 tables by name", |probe, data, round| {
        let table_names = Some((round..round + 100).map(|number| data.pick_table_name(number)).collect());
        let request = GetTablesRequest { db_name: get_database_name(), table_names, ..Default::default() };
        assert_eq!(probe.time_call(GetTableObjectsByNameReq { request }).tables.len(), 100);
    }),
    define_read("all table names", time_table_names),
    define_read("get_table_meta", time_table_meta),
    define_read("get_function", |probe, _, _| {
        assert_eq!(
            probe.time_call(GetFunction { db_name: get_database_name(), func_name: "f".into() }).function_name,
            "f"
        )
    }),
    define_read("get_partition", |probe, data, round| {
        let values = data::build_values(pick_partition(data, round).1);
        assert_eq!(
            probe
                .time_call(GetPartition {
                    db_name: get_database_name(),
                    table_name: get_partitioned_table_name(),
                    values: values.clone()
                })
                .values,
            values
        );
    }),
    define_read("100 partitions by name", |probe, data, round| {
        let first_index = pick_partition(data, round).1 / PARTITIONS_PER_DAY * PARTITIONS_PER_DAY;
        let names = data::build_partition_names(first_index..first_index + PARTITIONS_PER_DAY);
        assert_eq!(
            probe
                .time_call(GetPartitionsByNames {
                    db_name: get_database_name(),
                    table_name: get_partitioned_table_name(),
                    names
                })
                .len(),
            PARTITIONS_PER_DAY
        );
    }),
    define_read("100 partitions by partial spec", |probe, data, round| {
        let call = GetPartitionsPs {
            db_name: get_database_name(),
            table_name: get_partitioned_table_name(),
            values: vec![pick_partition(data, round).0],
            limit: -1,
        };
        assert_eq!(probe.time_call(call).len(), PARTITIONS_PER_DAY);
    }),
    define_read("100 partitions by first key", |probe, data, round| {
        assert_eq!(
            probe.time_call(build_filter_call(format!("s = '{}'", pick_partition(data, round).0))).len(),
            PARTITIONS_PER_DAY
        );
    }),
    define_read("1% of partitions by second key", time_second_key_filter),
    define_read("100 partitions by expression", |probe, _, _| {
        let request = PartitionsByExprRequest {
            db_name: get_database_name(),
            table_name: get_partitioned_table_name(),
            expr: load_expression(&probe.target.release),
            ..Default::default()
        };
        assert_eq!(probe.time_call(GetPartitionsByExpr { request }).partitions.len(), PARTITIONS_PER_DAY);
    }),
    define_read("all partition names", time_partition_names),
    define_read("all partitions", |probe, data, _| {
        assert_eq!(
            probe
                .time_call(GetPartitions {
                    db_name: get_database_name(),
                    table_name: get_partitioned_table_name(),
                    limit: -1
                })
                .len(),
            data.partition_count
        )
    }),
    define_read("table statistics", |probe, _, _| {
        let (table_name, col_names, engine) = ("table0".into(), vec!["column0".into()], Some("hive".into()));
        let request = TableStatsRequest { db_name: get_database_name(), table_name, col_names, engine, cat_name: None };
        assert_eq!(probe.time_call(GetTableStatisticsReq { request }).table_stats.len(), 1);
    }),
    define_read("statistics of 100 partitions", |probe, _, _| {
        assert_eq!(
            probe.time_call(GetPartitionsStatisticsReq { request: build_statistics_request() }).part_stats.len(),
            PARTITIONS_PER_DAY
        );
    }),
    define_read("aggregate statistics", |probe, _, _| {
        assert_eq!(
            probe.time_call(GetAggrStatsFor { request: build_statistics_request() }).parts_found,
            PARTITIONS_PER_DAY as i64
        )
    }),
    define_read("get_primary_keys", |probe, _, _| {
        let request = PrimaryKeysRequest { db_name: get_database_name(), table_name: "table0".into(), cat_name: None };
        assert_eq!(probe.time_call(GetPrimaryKeys { request }).primary_keys.len(), 1);
    }),
    define_read("poll notifications", |probe, _, _| {
        let last_event = probe.call(GetCurrentNotificationEventId {}).event_id;
        let request = NotificationEventRequest { last_event, max_events: Some(100), ..Default::default() };
        assert_eq!(probe.time_call(GetNextNotification { request }).events, []);
    }),
    define_read_after_write("all table names, just changed", |probe, data, round| {
        time_table_names(invalidate_table_listing(probe), data, round)
    }),
    define_read_after_write("get_table_meta, just changed", |probe, data, round| {
        time_table_meta(invalidate_table_listing(probe), data, round)
    }),
    define_read_after_write("all partition names, just changed", |probe, data, round| {
        time_partition_names(invalidate_partition_listing(probe), data, round)
    }),
    define_read_after_write("by second key, just changed", |probe, data, round| {
        time_second_key_filter(invalidate_partition_listing(probe), data, round)
    }),
];
