//! The benchmark cases. Each case times one call per round, and checks the reply.

mod reads;
mod writes;

use skep::wire::calls::*;
use skep::wire::hive::*;

use crate::data::{self, DATABASE, Dataset, PARTITIONED, SCRATCH};
use crate::probe::Probe;

#[derive(Clone, Copy, PartialEq)]
pub enum CaseKind {
    Read,
    /// A listing call immediately after a write has invalidated its cache entry.
    ReadAfterWrite,
    Write,
    /// A call that acquires or releases a lock.
    Lock,
    LargeWrite,
    /// A call that takes Hive up to a minute.
    LongRunning,
    /// A call that cannot be repeated.
    SingleRun,
}

impl CaseKind {
    /// Returns whether the call is so slow on Hive that the warm-up and the delayed run omit it.
    pub fn is_long_running(self) -> bool {
        matches!(self, Self::LongRunning | Self::SingleRun)
    }

    pub fn get_max_rounds(self) -> usize {
        match self {
            Self::Read => 5000,
            Self::ReadAfterWrite | Self::Write | Self::Lock => 300,
            Self::LargeWrite | Self::LongRunning => 5,
            Self::SingleRun => 1,
        }
    }

    pub fn is_write(self) -> bool {
        !matches!(self, Self::Read | Self::ReadAfterWrite)
    }
}

pub struct Case {
    pub name: &'static str,
    pub kind: CaseKind,
    pub run: fn(&mut Probe, &Dataset, usize),
}

pub fn list_cases() -> impl Iterator<Item = &'static Case> {
    reads::READS.iter().chain(writes::WRITES)
}

fn get_database_name() -> String {
    DATABASE.into()
}

fn get_partitioned_table_name() -> String {
    PARTITIONED.into()
}

/// Builds a `get_table_req` call, because Hive 4 has no `get_table` method.
pub fn build_get_table(database: &str, table_name: String) -> GetTableReq {
    GetTableReq { request: GetTableRequest { db_name: database.into(), table_name, ..Default::default() } }
}

/// Builds an `alter_table` call that sets the `round` property of `table`.
pub fn build_alter_table(mut table: Table, round: usize) -> AlterTable {
    table.parameters.insert("round".into(), round.to_string());
    AlterTable { db_name: table.db_name.clone(), table_name: table.table_name.clone(), table }
}

/// Builds a call that locks the table `table_name` exclusively.
pub fn build_lock(table_name: &str) -> Lock {
    let component = LockComponent {
        r#type: LockType::EXCLUSIVE,
        level: LockLevel::TABLE,
        db_name: get_database_name(),
        table_name: Some(table_name.into()),
        operation_type: Some(DataOperationType::NO_TXN),
        ..Default::default()
    };
    Lock {
        request: LockRequest {
            components: vec![component],
            user: "bench".into(),
            hostname: "here".into(),
            ..Default::default()
        },
    }
}

pub fn build_unlock(lock: LockResponse) -> Unlock {
    assert_eq!(lock.state, LockState::ACQUIRED);
    Unlock { request: UnlockRequest { lock_id: lock.lock_id } }
}

/// Creates the table `name` in the scratch database, and returns the stored table.
pub fn create_scratch_table(probe: &mut Probe, name: &str, is_partitioned: bool) -> Table {
    probe.call(CreateTable { table: data::build_table(SCRATCH, name, is_partitioned) });
    probe.call(build_get_table(SCRATCH, name.into())).table
}

pub fn build_filter_call(filter: String) -> GetPartitionsByFilter {
    GetPartitionsByFilter { db_name: get_database_name(), table_name: get_partitioned_table_name(), filter, limit: -1 }
}

/// Returns the day and the index of the partition selected for `round`.
fn pick_partition(data: &Dataset, round: usize) -> (String, usize) {
    let partition_index = round * 7919 % data.partition_count;
    (data::build_values(partition_index).remove(0), partition_index)
}
