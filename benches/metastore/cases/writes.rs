//! Benchmark cases for write calls. The last three cases alter or drop the table that the read cases use.

use skep::wire::calls::*;
use skep::wire::hive::*;

use super::{
    Case, CaseKind, build_alter_table, build_get_table, build_lock, build_unlock, create_scratch_table,
    get_database_name, get_partitioned_table_name, pick_partition,
};
use crate::data::{self, DATABASE, Dataset, PARTITIONED, SCRATCH};
use crate::probe::Probe;

const fn define_write(name: &'static str, run: fn(&mut Probe, &Dataset, usize)) -> Case {
    Case { name, kind: CaseKind::Write, run }
}

const fn define_lock_call(name: &'static str, run: fn(&mut Probe, &Dataset, usize)) -> Case {
    Case { name, kind: CaseKind::Lock, run }
}

/// Returns the table `name` in the scratch database, and creates the table if `round` is 0.
fn ensure_table(probe: &mut Probe, name: &str, is_partitioned: bool, round: usize) -> Table {
    if round == 0 {
        create_scratch_table(probe, name, is_partitioned);
    }
    data::build_table(SCRATCH, name, is_partitioned)
}

fn get_first_descriptor(probe: &mut Probe, table_name: String) -> StorageDescriptor {
    probe.call(GetPartition { db_name: get_database_name(), table_name, values: data::build_values(0) }).sd.unwrap()
}

/// Returns the partitioned table under its current name.
fn get_renamed_table(probe: &mut Probe) -> Table {
    let name =
        probe.call(GetTables { db_name: get_database_name(), pattern: Some(format!("{PARTITIONED}*")) }).remove(0);
    probe.call(build_get_table(DATABASE, name)).table
}

pub const WRITES: &[Case] = &[
    define_write("create_database", |probe, _, round| {
        probe.time_call(data::build_create_database(&format!("database{round}")))
    }),
    define_write("create_table", |probe, _, round| {
        probe.time_call(CreateTable { table: data::build_table(SCRATCH, &format!("created{round}"), false) })
    }),
    define_write("alter_table", |probe, data, round| {
        let table = probe.call(build_get_table(DATABASE, data.pick_table_name(round))).table;
        probe.time_call(build_alter_table(table, round));
        assert_eq!(
            probe.call(build_get_table(DATABASE, data.pick_table_name(round))).table.parameters["round"],
            round.to_string()
        );
    }),
    define_write("drop_table", |probe, _, _| {
        let Table { db_name, table_name, .. } = create_scratch_table(probe, "dropped", false);
        probe.time_call(DropTable { db_name, table_name, delete_data: true });
    }),
    define_write("add_partition", |probe, _, round| {
        let partition = data::build_partitions(&ensure_table(probe, "grown", true, round), round..round + 1).remove(0);
        assert_eq!(probe.time_call(AddPartition { partition }).values, data::build_values(round));
    }),
    define_write("alter_partition", |probe, data, round| {
        let mut partition = probe.call(GetPartition {
            db_name: get_database_name(),
            table_name: get_partitioned_table_name(),
            values: data::build_values(pick_partition(data, round).1),
        });
        partition.parameters.insert("round".into(), round.to_string());
        probe.time_call(AlterPartition {
            db_name: get_database_name(),
            table_name: get_partitioned_table_name(),
            partition,
        });
    }),
    define_write("drop_partition", |probe, _, round| {
        let partition = data::build_partitions(&ensure_table(probe, "shrunk", true, round), 0..1).remove(0);
        let Partition { db_name, table_name, values, .. } = probe.call(AddPartition { partition });
        assert!(probe.time_call(DropPartition { db_name, table_name, values, delete_data: true }));
    }),
    define_write("update statistics", |probe, _, round| {
        let table = ensure_table(probe, "analysed", false, round);
        assert!(probe.time_call(UpdateTableColumnStatistics {
            stats_obj: data::build_statistics(SCRATCH, &table.table_name, None)
        }));
    }),
    define_write("add_primary_key", |probe, _, round| {
        let table = create_scratch_table(probe, &format!("keyed{round}"), false);
        probe.time_call(data::build_add_primary_key(SCRATCH, &table.table_name));
    }),
    define_lock_call("lock", |probe, _, _| {
        let lock = probe.time_call(build_lock(PARTITIONED));
        probe.call(build_unlock(lock));
    }),
    define_lock_call("unlock", |probe, _, _| {
        let lock = probe.call(build_lock(PARTITIONED));
        probe.time_call(build_unlock(lock));
    }),
    Case {
        name: "add 500 partitions",
        kind: CaseKind::LargeWrite,
        run: |probe, _, round| {
            let partitions =
                data::build_partitions(&ensure_table(probe, "loaded", true, round), round * 500..(round + 1) * 500);
            assert_eq!(probe.time_call(AddPartitions { partitions }), 500);
        },
    },
    Case {
        name: "cascade a column to all partitions",
        kind: CaseKind::LongRunning,
        run: |probe, _, round| {
            let mut table = probe.call(build_get_table(DATABASE, get_partitioned_table_name())).table;
            table.sd.as_mut().unwrap().cols.push(data::build_column(&format!("added{round}"), "int"));
            probe.time_call(AlterTableWithCascade {
                db_name: get_database_name(),
                table_name: get_partitioned_table_name(),
                table,
                cascade: true,
            });
            assert_eq!(get_first_descriptor(probe, get_partitioned_table_name()).cols.len(), 21 + round);
        },
    },
    Case {
        name: "rename the partitioned table",
        kind: CaseKind::LongRunning,
        run: |probe, _, round| {
            let (mut table, name) = (get_renamed_table(probe), format!("{PARTITIONED}{round}"));
            let table_name = std::mem::replace(&mut table.table_name, name.clone());
            probe.time_call(AlterTable { db_name: get_database_name(), table_name, table });
            assert!(get_first_descriptor(probe, name.clone()).location.unwrap().contains(&format!("/{name}/")));
        },
    },
    Case {
        name: "drop the partitioned table",
        kind: CaseKind::SingleRun,
        run: |probe, _, _| {
            let table_name = get_renamed_table(probe).table_name;
            probe.time_call(DropTable { db_name: get_database_name(), table_name, delete_data: true });
        },
    },
];
