//! The options, progress and result of one pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU64;

use crate::wire::ClientError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A metastore rejected one call. The pass records the error and continues if possible.
    #[error("the {side} rejected the call: {cause}")]
    Rejected { side: &'static str, cause: ClientError },
    #[error("the {side}: {cause}")]
    Connection { side: &'static str, cause: ClientError },
    #[error("the source has no {0}")]
    Missing(String),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Options {
    pub from: String,
    pub to: String,
    pub catalog: String,
    /// The names of the databases to copy. If empty, all databases are copied.
    pub databases: Vec<String>,
    pub permissions: Permissions,
    /// The number of tables to process concurrently.
    pub jobs: usize,
}

/// The changes to the target that a copy makes only on request.
#[derive(Clone, Copy)]
pub struct Permissions {
    /// Drop the objects, and overwrite the changes, that exist only in the target.
    pub prune: bool,
    /// Set the location of an existing target object to the source's.
    pub relocate: bool,
    /// Add databases to a target that is in use with another warehouse.
    pub adopt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Copy,
    Compare,
}

/// The progress counters of a pass, which another thread may read concurrently.
#[derive(Default)]
pub struct Progress {
    pub table_count: AtomicU64,
    pub completed_table_count: AtomicU64,
    pub completed_partition_count: AtomicU64,
}

/// The kinds of object, in report order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Catalog,
    Database,
    Table,
    Partition,
    Mark,
    Function,
    Constraint,
    Statistics,
    Role,
    Membership,
    Grant,
    /// An object kind that only Hive supports, such as a stored procedure.
    Other,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub source_count: u64,
    pub written_count: u64,
    /// Includes the objects that were dropped with their database, table, partition or role.
    pub dropped_count: u64,
}

/// The result of one pass. Its strings come from the metastores, and are neither masked nor escaped.
#[derive(Debug, Default)]
pub struct Report {
    pub counts: BTreeMap<Kind, Counts>,
    /// The copy error or the difference for each object, keyed by kind and name.
    pub errors: BTreeMap<(Kind, String), String>,
    /// The subjects that were not compared, each with the affected tables. An empty set means all tables.
    pub uncompared: BTreeMap<String, BTreeSet<String>>,
    /// The directories that the target needs as `--managed-path` before it can drop the managed data in them.
    pub unmanaged_roots: Vec<String>,
    /// Notes on source data that needs another command to copy.
    pub notes: Vec<String>,
}
