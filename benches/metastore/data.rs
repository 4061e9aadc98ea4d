//! The benchmark dataset: tables of 20 columns, including one table with many partitions.

use std::ops::Range;
use std::thread;

use skep::wire::calls::*;
use skep::wire::hive::*;

use crate::Target;
use crate::probe::Probe;

/// The database that the read cases use. Its table count is constant.
pub const DATABASE: &str = "bench";
/// The database in which the write cases create objects.
pub const SCRATCH: &str = "scratch";
pub const PARTITIONED: &str = "events";
pub const COLUMN_COUNT: usize = 20;
/// The number of partitions per value of the first partition key.
pub const PARTITIONS_PER_DAY: usize = 100;

pub struct Dataset {
    pub table_count: usize,
    pub partition_count: usize,
}

pub fn build_column(name: &str, column_type: &str) -> FieldSchema {
    FieldSchema { name: name.into(), r#type: column_type.into(), comment: Some(format!("about {name}")) }
}

pub fn build_table(database: &str, name: &str, is_partitioned: bool) -> Table {
    let qualify_parquet_class = |class| Some(format!("org.apache.hadoop.hive.ql.io.parquet.{class}"));
    let sd = StorageDescriptor {
        cols: (0..COLUMN_COUNT)
            .map(|number| build_column(&format!("column{number}"), ["bigint", "string"][number % 2]))
            .collect(),
        input_format: qualify_parquet_class("MapredParquetInputFormat"),
        output_format: qualify_parquet_class("MapredParquetOutputFormat"),
        serde_info: Some(SerDeInfo {
            serialization_lib: qualify_parquet_class("serde.ParquetHiveSerDe"),
            ..Default::default()
        }),
        num_buckets: -1,
        ..Default::default()
    };
    Table {
        db_name: database.into(),
        table_name: name.into(),
        owner: Some("bench".into()),
        table_type: Some("MANAGED_TABLE".into()),
        partition_keys: if is_partitioned {
            vec![build_column("s", "string"), build_column("h", "int")]
        } else {
            Vec::new()
        },
        sd: Some(sd),
        ..Default::default()
    }
}

/// Returns the values of partition `number`. The first day is `a`, to match the recorded expression `s = 'a'`.
pub fn build_values(number: usize) -> Vec<String> {
    let day = if number < PARTITIONS_PER_DAY { "a".into() } else { format!("day{:05}", number / PARTITIONS_PER_DAY) };
    vec![day, (number % PARTITIONS_PER_DAY).to_string()]
}

pub fn build_partition_names(numbers: Range<usize>) -> Vec<String> {
    numbers.map(build_values).map(|values| format!("s={}/h={}", values[0], values[1])).collect()
}

pub fn build_partitions(table: &Table, numbers: Range<usize>) -> Vec<Partition> {
    let (db_name, table_name, sd) = (table.db_name.clone(), table.table_name.clone(), table.sd.clone());
    let parameters = [("numRows".into(), "123456".into())].into();
    let template = Partition { db_name, table_name, sd, parameters, ..Default::default() };
    numbers.map(|number| Partition { values: build_values(number), ..template.clone() }).collect()
}

/// Adds the first `partition_count` partitions to `table`, in batches.
pub fn add_partitions(probe: &mut Probe, table: &Table, partition_count: usize) {
    for first_index in (0..partition_count).step_by(1000) {
        let partitions = build_partitions(table, first_index..partition_count.min(first_index + 1000));
        probe.call(AddPartitions { partitions });
    }
}

pub fn build_statistics(database: &str, table: &str, part_name: Option<String>) -> ColumnStatistics {
    let data = LongColumnStatsData { low_value: Some(1), high_value: Some(9), num_dvs: 9, ..Default::default() };
    let (db_name, table_name, is_tbl_level) = (database.into(), table.into(), part_name.is_none());
    let stats_data = ColumnStatisticsData::LongStats(data);
    ColumnStatistics {
        stats_desc: ColumnStatisticsDesc { is_tbl_level, db_name, table_name, part_name, ..Default::default() },
        stats_obj: vec![ColumnStatisticsObj { col_name: "column0".into(), col_type: "bigint".into(), stats_data }],
        engine: Some("hive".into()),
        ..Default::default()
    }
}

pub fn build_add_primary_key(database: &str, table: &str) -> AddPrimaryKey {
    let key = SqlPrimaryKey {
        cat_name: Some("hive".into()),
        db_name: database.into(),
        table_name: table.into(),
        column_name: "column0".into(),
        key_seq: 1,
        pk_name: format!("{table}_key"),
        ..Default::default()
    };
    AddPrimaryKey { request: AddPrimaryKeyRequest { primary_key_cols: vec![key] } }
}

pub fn build_create_database(name: &str) -> CreateDatabase {
    CreateDatabase { database: Database { name: name.into(), ..Default::default() } }
}

impl Dataset {
    /// Returns the name of an unpartitioned table. Successive rounds get non-adjacent tables.
    pub fn pick_table_name(&self, round: usize) -> String {
        format!("table{}", round * 7919 % self.table_count)
    }

    pub fn populate_catalog(&self, target: &Target) {
        let mut probe = Probe::connect(target);
        probe.call(build_create_database(DATABASE));
        probe.call(build_create_database(SCRATCH));
        let writer_count = if target.is_hive() { 2 } else { 16 };
        thread::scope(|scope| {
            for first_index in 0..writer_count {
                scope.spawn(move || {
                    let mut probe = Probe::connect(target);
                    for number in (first_index..self.table_count).step_by(writer_count) {
                        probe.call(CreateTable { table: build_table(DATABASE, &format!("table{number}"), false) });
                    }
                });
            }
        });
        let partitioned_table = build_table(DATABASE, PARTITIONED, true);
        probe.call(CreateTable { table: partitioned_table.clone() });
        add_partitions(&mut probe, &partitioned_table, self.partition_count);
        for name in build_partition_names(0..PARTITIONS_PER_DAY) {
            probe.call(UpdatePartitionColumnStatistics {
                stats_obj: build_statistics(DATABASE, PARTITIONED, Some(name)),
            });
        }
        probe.call(UpdateTableColumnStatistics { stats_obj: build_statistics(DATABASE, "table0", None) });
        probe.call(build_add_primary_key(DATABASE, "table0"));
        let func = Function {
            db_name: DATABASE.into(),
            function_name: "f".into(),
            class_name: Some("F".into()),
            owner_type: Some(PrincipalType::USER),
            function_type: Some(FunctionType::JAVA),
            ..Default::default()
        };
        probe.call(CreateFunction { func });
    }
}
