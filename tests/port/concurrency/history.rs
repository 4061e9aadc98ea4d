//! The record of one run: what the clients sent and observed, and when.
//!
//! A table's name is `database.table`. A tag is a number that identifies one write.

use std::collections::{BTreeMap, BTreeSet};

/// Microseconds since the start of the run.
pub type Time = u64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub start: Time,
    pub end: Time,
}

impl Interval {
    pub fn overlaps(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

/// The content of an event. A client can predict the content from the write that it sends.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    CreateDatabase(String),
    DropDatabase(String),
    CreateTable { table: String, tag: u64, counter: u64 },
    AlterTable { old_name: String, table: String, tag: u64, counter: u64 },
    DropTable(String),
    AddPartition { table: String, value: String, tag: u64 },
    DropPartition { table: String, value: String },
    AddPrimaryKey { table: String, tag: u64 },
    AddForeignKey { table: String, parent: String, tag: u64 },
    Insert { table: String, tag: u64 },
}

impl Change {
    /// Returns the database that is changed, or that contains the changed table.
    pub fn get_database(&self) -> &str {
        match self {
            Self::CreateDatabase(database) | Self::DropDatabase(database) => database,
            Self::CreateTable { table, .. }
            | Self::AlterTable { table, .. }
            | Self::DropTable(table)
            | Self::AddPartition { table, .. }
            | Self::DropPartition { table, .. }
            | Self::AddPrimaryKey { table, .. }
            | Self::AddForeignKey { table, .. }
            | Self::Insert { table, .. } => table.split_once('.').unwrap().0,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Acknowledged,
    /// A precondition failed, for example because the table does not exist.
    Rejected,
    /// An error that states that nothing was changed.
    Aborted(String),
    /// Any other error. The call may take effect at any later time.
    Unknown(String),
    /// The connection was lost. The call may take effect at any later time.
    Disconnected,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub operation: &'static str,
    /// The id of the server's process.
    pub pid: u32,
    pub interval: Interval,
    pub outcome: Outcome,
    /// The events that the call appends to the log if it takes effect, except those of a cascade.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub id: i64,
    pub change: Change,
    /// The hash of the event's time and message.
    pub digest: u64,
}

/// A read of the events after `after_id`. A read of the current event id has that id as `after_id`, and no events.
#[derive(Clone, Debug)]
pub struct LogRead {
    pub interval: Interval,
    pub after_id: i64,
    pub events: Vec<Event>,
    /// Whether the read reached the end of the log.
    pub is_complete: bool,
}

impl LogRead {
    pub fn get_last_id(&self) -> i64 {
        self.after_id + self.events.len() as i64
    }
}

/// A read of all keys of the model that begin with `prefix`. See `checker::model` for the keys.
#[derive(Clone, Debug)]
pub struct Listing {
    pub interval: Interval,
    pub prefix: String,
    pub entries: BTreeMap<String, String>,
}

/// A file that was written to a partition's directory after the partition's creation was acknowledged.
#[derive(Clone, Debug)]
pub struct Marker {
    pub tag: u64,
    /// The partition, as `database.table/value`.
    pub partition: String,
    pub written_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    Kill,
    Pause,
    TerminateSessions,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub pid: u32,
    pub injected_at: Time,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    pub calls: Vec<Call>,
    pub faults: Vec<Fault>,
    pub listings: Vec<Listing>,
    pub log_reads: Vec<LogRead>,
    /// The ids that `fire_listener_event` returned.
    pub returned_event_ids: Vec<(i64, Change)>,
    /// The intervals from the reply that granted the lock to the request that released it.
    pub lock_holds: Vec<Interval>,
    pub markers: Vec<Marker>,
    /// The tags of the acknowledged grants on tables that are never dropped.
    pub permanent_grants: BTreeSet<u64>,

    /// The whole log after the run.
    pub final_log: Vec<Event>,
    /// Maps each marker's tag to the partition whose directory contains the marker after the run.
    pub final_markers: BTreeMap<u64, String>,
    /// Maps each grant's tag to two tables, after the run: the table whose listing returned the grant, and the table
    /// that the grant names.
    pub final_grants: BTreeMap<u64, (String, String)>,
}

impl History {
    /// Returns the number of acknowledged calls of each operation.
    pub fn count_successes(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::from([("marker", self.markers.len())]);
        for call in self.calls.iter().filter(|call| call.outcome == Outcome::Acknowledged) {
            *counts.entry(call.operation).or_default() += 1;
        }
        counts
    }
}
