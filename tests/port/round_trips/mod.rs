//! Tests the number of sequential round trips to PostgreSQL that each common call takes.

mod meter;
mod relay;

use std::ops::Range;

use skep::wire::calls;
use skep::wire::hive::*;

use crate::support::locks::build_lock_call;
use crate::support::*;
use meter::{Measurement, Meter};

/// Prepares and measures one call. The second argument is different for every invocation.
type Case = fn(&mut Meter, usize) -> Measurement;

/// Each call's description, its maximum number of round trips, and its measurement.
const LIMITS: [(&str, usize, Case); 26] = [
    ("get_database", 1, |meter, _| meter.measure(&calls::GetDatabase { name: "db".into() })),
    ("get_table", 1, |meter, _| meter.measure(&calls::GetTable { db_name: "db".into(), table_name: "t".into() })),
    ("get_partition", 1, |meter, _| meter.measure(&build_get_partition_call())),
    ("get_partitions_by_names of 1", 1, |meter, _| measure_partitions_by_names(meter, 1)),
    ("get_partitions_by_names of 256", 1, |meter, _| measure_partitions_by_names(meter, 256)),
    ("get_partitions_by_filter of 100", 1, measure_partitions_by_filter),
    ("get_partitions_ps of 100", 1, measure_partitions_by_spec),
    ("get_all_tables, cached", 1, |meter, _| meter.measure(&calls::GetAllTables { db_name: "db".into() })),
    ("get_partition_names, cached", 1, measure_partition_names),
    ("get_table_statistics_req", 1, measure_table_statistics),
    ("get_primary_keys", 1, measure_primary_keys),
    ("lock", 1, measure_lock),
    ("heartbeat", 1, measure_heartbeat),
    ("unlock", 1, measure_unlock),
    ("alter_table", 2, |meter, number| meter.measure(&build_alter_call(number, false))),
    ("alter_table, conditional", 2, |meter, number| meter.measure(&build_alter_call(number, true))),
    ("alter_partition", 2, measure_alter_partition),
    ("update_table_column_statistics", 2, |meter, number| {
        meter.measure(&calls::UpdateTableColumnStatistics { stats_obj: build_statistics(None, number) })
    }),
    ("update_partition_column_statistics", 2, |meter, number| {
        let stats_obj = build_statistics(Some(build_partition_name(0)), number);
        meter.measure(&calls::UpdatePartitionColumnStatistics { stats_obj })
    }),
    ("create_database", 3, |meter, number| meter.measure(&build_create_database_call(&format!("db{number}")))),
    ("create_table", 3, |meter, number| {
        meter.measure(&calls::CreateTable { table: build_test_table(&format!("db.t{number}")) })
    }),
    ("add_partition", 3, |meter, number| {
        meter.measure(&calls::AddPartition { partition: build_add_call(get_day_indexes(number)).partitions.remove(0) })
    }),
    ("add_partitions of 100", 3, |meter, number| meter.measure(&build_add_call(get_day_indexes(number)))),
    ("drop_table", 8, measure_drop_table),
    ("drop_partition", 8, measure_drop_partition),
    ("drop_partitions_req of 100", 12, measure_drop_partitions),
];

/// The number of warm measurements after which a round-trip count within its limit is accepted.
const MIN_WARM_COUNT: usize = 2;
/// The number of warm measurements after which any round-trip count is final.
const MAX_WARM_COUNT: usize = 8;
/// Enough repetitions to prepare the statements on every pooled connection.
const MAX_REPETITIONS: usize = 48;

const PARTITIONS_PER_DAY: usize = 100;
const INITIAL_DAY_COUNT: usize = 3;

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_common_calls_stay_within_their_round_trip_limits() {
    let mut meter = Meter::start();
    create_objects(&mut meter);
    let mut numbers = INITIAL_DAY_COUNT..;
    let mut exceeded_limits = Vec::new();
    println!("{:<36}{:>6}{:>6}", "call", "count", "limit");
    for (description, limit, case) in LIMITS {
        let (mut round_trip_count, mut warm_count) = (usize::MAX, 0);
        for number in numbers.by_ref().take(MAX_REPETITIONS) {
            let measurement = case(&mut meter, number);
            round_trip_count = round_trip_count.min(measurement.round_trip_count);
            warm_count += usize::from(measurement.is_warm);
            if warm_count >= if round_trip_count <= limit { MIN_WARM_COUNT } else { MAX_WARM_COUNT } {
                break;
            }
        }
        println!("{description:<36}{round_trip_count:>6}{limit:>6}");
        // Every call needs the store, so a count of 0 is a stale cache or an error in the meter.
        exceeded_limits.extend((!(1..=limit).contains(&round_trip_count)).then_some(description));
    }
    // Stop the server first, so that a failure does not print its log after the counts.
    drop(meter);
    assert_eq!(exceeded_limits, [""; 0]);
}

fn create_objects(meter: &mut Meter) {
    meter.call(&build_create_database_call("db"));
    let (db_name, table_name, column_name) = ("db".into(), "t".into(), "id".into());
    let primary_keys = vec![SqlPrimaryKey { db_name, table_name, column_name, key_seq: 1, ..Default::default() }];
    meter.call(&calls::CreateTableWithConstraints {
        table: build_test_table("db.t"),
        primary_keys,
        ..Default::default()
    });
    meter.call(&build_add_call(0..INITIAL_DAY_COUNT * PARTITIONS_PER_DAY));
    meter.call(&calls::UpdateTableColumnStatistics { stats_obj: build_statistics(None, 0) });
}

fn build_create_database_call(name: &str) -> calls::CreateDatabase {
    calls::CreateDatabase { database: Database { name: name.into(), ..Default::default() } }
}

fn build_test_table(name: &str) -> Table {
    let mut table = build_table(name, "id int", "day string; slot string");
    table.parameters.insert("format".into(), "1".into());
    table
}

fn get_day_indexes(day: usize) -> Range<usize> {
    day * PARTITIONS_PER_DAY..(day + 1) * PARTITIONS_PER_DAY
}

fn build_partition_values(index: usize) -> Vec<String> {
    vec![(index / PARTITIONS_PER_DAY).to_string(), (index % PARTITIONS_PER_DAY).to_string()]
}

fn build_partition_name(index: usize) -> String {
    format!("day={}/slot={}", index / PARTITIONS_PER_DAY, index % PARTITIONS_PER_DAY)
}

fn build_add_call(indexes: Range<usize>) -> calls::AddPartitions {
    let template = build_partition(&build_test_table("db.t"), &[]);
    let partitions = indexes.map(|index| Partition { values: build_partition_values(index), ..template.clone() });
    calls::AddPartitions { partitions: partitions.collect() }
}

fn build_get_partition_call() -> calls::GetPartition {
    calls::GetPartition { db_name: "db".into(), table_name: "t".into(), values: build_partition_values(0) }
}

fn build_alter_call(number: usize, is_conditional: bool) -> calls::AlterTableWithEnvironmentContext {
    let mut table = build_test_table("db.t");
    table.parameters.insert("number".into(), number.to_string());
    let condition = [("expected_parameter_key", "format"), ("expected_parameter_value", "1")];
    let properties = condition.into_iter().filter(|_| is_conditional).map(|(key, value)| (key.into(), value.into()));
    calls::AlterTableWithEnvironmentContext {
        db_name: table.db_name.clone(),
        table_name: table.table_name.clone(),
        table,
        context: EnvironmentContext { properties: properties.collect() },
    }
}

fn build_statistics(part_name: Option<String>, null_count: usize) -> ColumnStatistics {
    let (db_name, table_name, is_tbl_level) = ("db".into(), "t".into(), part_name.is_none());
    let stats_data =
        ColumnStatisticsData::LongStats(LongColumnStatsData { num_nulls: null_count as i64, ..Default::default() });
    ColumnStatistics {
        stats_desc: ColumnStatisticsDesc { is_tbl_level, db_name, table_name, part_name, ..Default::default() },
        stats_obj: vec![ColumnStatisticsObj { col_name: "id".into(), col_type: "int".into(), stats_data }],
        ..Default::default()
    }
}

fn measure_partitions_by_names(meter: &mut Meter, partition_count: usize) -> Measurement {
    let names = (0..partition_count).map(build_partition_name).collect();
    let call = calls::GetPartitionsByNames { db_name: "db".into(), table_name: "t".into(), names };
    let (measurement, partitions) = meter.measure_with_output(&call);
    assert_eq!(partitions.len(), partition_count);
    measurement
}

fn measure_partitions_by_filter(meter: &mut Meter, _: usize) -> Measurement {
    let filter = "day = '1'".into();
    let call = calls::GetPartitionsByFilter { db_name: "db".into(), table_name: "t".into(), filter, limit: -1 };
    let (measurement, partitions) = meter.measure_with_output(&call);
    assert_eq!(partitions.len(), PARTITIONS_PER_DAY);
    measurement
}

fn measure_partitions_by_spec(meter: &mut Meter, _: usize) -> Measurement {
    let values = to_strings(&["1", ""]);
    let call = calls::GetPartitionsPs { db_name: "db".into(), table_name: "t".into(), values, limit: -1 };
    let (measurement, partitions) = meter.measure_with_output(&call);
    assert_eq!(partitions.len(), PARTITIONS_PER_DAY);
    measurement
}

fn measure_partition_names(meter: &mut Meter, _: usize) -> Measurement {
    meter.measure(&calls::GetPartitionNames { db_name: "db".into(), table_name: "t".into(), limit: -1 })
}

fn measure_table_statistics(meter: &mut Meter, _: usize) -> Measurement {
    let col_names = to_strings(&["id"]);
    let request = TableStatsRequest { db_name: "db".into(), table_name: "t".into(), col_names, ..Default::default() };
    let (measurement, result) = meter.measure_with_output(&calls::GetTableStatisticsReq { request });
    assert_eq!(result.table_stats.len(), 1);
    measurement
}

fn measure_primary_keys(meter: &mut Meter, _: usize) -> Measurement {
    let request = PrimaryKeysRequest { db_name: "db".into(), table_name: "t".into(), cat_name: None };
    let (measurement, response) = meter.measure_with_output(&calls::GetPrimaryKeys { request });
    assert_eq!(response.primary_keys.len(), 1);
    measurement
}

fn measure_lock(meter: &mut Meter, _: usize) -> Measurement {
    let (measurement, lock) = meter.measure_with_output(&build_lock_call(&["db.t"], "ann"));
    assert_eq!(lock.state, LockState::ACQUIRED);
    meter.call(&calls::Unlock { request: UnlockRequest { lock_id: lock.lock_id } });
    measurement
}

fn measure_heartbeat(meter: &mut Meter, _: usize) -> Measurement {
    let lock_id = meter.call(&build_lock_call(&["db.t"], "ann")).lock_id;
    let measurement =
        meter.measure(&calls::Heartbeat { request: HeartbeatRequest { lock_id: Some(lock_id), txn_id: None } });
    meter.call(&calls::Unlock { request: UnlockRequest { lock_id } });
    measurement
}

fn measure_unlock(meter: &mut Meter, _: usize) -> Measurement {
    let lock_id = meter.call(&build_lock_call(&["db.t"], "ann")).lock_id;
    meter.measure(&calls::Unlock { request: UnlockRequest { lock_id } })
}

fn measure_alter_partition(meter: &mut Meter, number: usize) -> Measurement {
    let mut partition = meter.call(&build_get_partition_call());
    partition.parameters.insert("number".into(), number.to_string());
    meter.measure(&calls::AlterPartition { db_name: "db".into(), table_name: "t".into(), partition })
}

fn measure_drop_table(meter: &mut Meter, _: usize) -> Measurement {
    meter.call(&calls::CreateTable { table: build_test_table("db.dropped") });
    meter.measure(&calls::DropTable { db_name: "db".into(), table_name: "dropped".into(), delete_data: true })
}

fn measure_drop_partition(meter: &mut Meter, day: usize) -> Measurement {
    let index = get_day_indexes(day).start;
    meter.call(&build_add_call(index..index + 1));
    let values = build_partition_values(index);
    meter.measure(&calls::DropPartition { db_name: "db".into(), table_name: "t".into(), values, delete_data: true })
}

fn measure_drop_partitions(meter: &mut Meter, day: usize) -> Measurement {
    meter.call(&build_add_call(get_day_indexes(day)));
    let request = DropPartitionsRequest {
        db_name: "db".into(),
        table_name: "t".into(),
        partitions: RequestPartsSpec::Names(get_day_indexes(day).map(build_partition_name).collect()),
        delete_data: true,
        if_exists: false,
        ..Default::default()
    };
    meter.measure(&calls::DropPartitionsReq { request })
}
