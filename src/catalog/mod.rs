//! The metastore's business logic, independent of the network protocol and the SQL dialect.
//!
//! Each operation is a blocking method of [`Catalog`]. A read sees one snapshot. A write is one transaction (`runner`),
//! adds an entry to the change log (`record`), and is durable before it returns.

mod action;
mod attempt;
mod browse;
mod cancellation;
mod catalogs;
mod constraints;
mod database_drop;
mod databases;
mod error;
mod failure_detector;
mod files;
mod functions;
mod history;
mod locks;
mod notifications;
mod partitions;
mod privileges;
mod projection;
mod record;
mod retention;
mod runner;
mod servers;
mod statistics;
mod sweep;
mod sweep_progress;
mod sync;
mod tables;
mod tokens;
mod write;
mod write_attempt;
mod write_options;

use std::fs::File;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use zstd::bulk::Compressor;

pub use browse::{PartitionPage, PartitionSearch};
pub use cancellation::CancellationFlag;
pub use error::{Conflict, Entity, Error, Result};
pub use files::IntentManager;
pub use locks::LockManager;
pub use notifications::Event;
pub use partitions::{AddOptions, DropSelector, PartitionKey, Selection};
pub use privileges::Principal;
pub use projection::Projection;
pub use statistics::StatisticsScope;
pub use sync::{PartitionAction, PartitionEdit, SYNC_MARK, TableVersion};
pub use tables::{PAIMON_REGISTERED, validate_table};
pub use write_options::WriteOptions;

use crate::clock::Clock;
use crate::store::{Consistency, LockHolder, Millis, ReadTxn, Store, Workload};
pub use crate::table::{CatalogName, DatabaseName, TableName};
use crate::table::{STATISTICS_PROPERTIES, TableFormat, TableType, names};
use crate::warehouse::{CanonicalPath, Warehouse};

#[derive(Clone, Debug)]
pub struct Settings {
    /// The retention period of dropped objects, trashed files and the change log.
    pub retention: Duration,
    /// The time after its last renewal at which a lock expires.
    pub lock_timeout: Duration,
    pub clock: Arc<dyn Clock>,
}

/// The identity and origin of a request.
#[derive(Clone, Debug)]
pub struct Caller {
    pub user: String,
    /// The proxy user who acts on behalf of `user`.
    pub proxy: Option<String>,
    /// The client's IP address, or `None` for internal operations.
    pub address: Option<IpAddr>,
    /// Whether the caller is on the server's host, so that local paths refer to the same files.
    pub is_local: bool,
    pub connection: Option<i64>,
    pub cancellation: CancellationFlag,
}

impl Caller {
    /// Returns the caller for the server's internal operations.
    pub fn server() -> Self {
        Self {
            user: "skep".into(),
            proxy: None,
            address: None,
            is_local: true,
            connection: None,
            cancellation: CancellationFlag::default(),
        }
    }

    /// Returns the user for file operations, or `None` for the server's own user if the client has not set one.
    pub fn file_user(&self) -> Option<&str> {
        Some(self.user.as_str()).filter(|user| self.address.is_some() && !matches!(*user, "" | "anonymous"))
    }
}

/// A catalog handle for one caller. Clones are cheap, and share all state except the caller.
#[derive(Clone)]
pub struct Catalog {
    shared: Arc<Shared>,
    caller: Caller,
    is_copying: bool,
}

struct Shared {
    store: Store,
    warehouse: Warehouse,
    settings: Settings,
    intents: files::IntentTracker,
    sweep_progress: Mutex<sweep_progress::SweepProgress>,
    /// The canonical roots and the start time of this server's last refresh of the stored paths.
    refreshed_roots: Mutex<Option<(Vec<CanonicalPath>, Millis)>>,
    lock_timers: locks::LockTimers,
    /// The closed connections whose locks have not been detached in the store.
    closed_connections: Mutex<Vec<LockHolder>>,
    failure_detector: failure_detector::FailureDetector,
    /// Idle compressors for change log entries, in which partitions and altered tables are highly redundant.
    compressors: Mutex<Vec<Compressor<'static>>>,
}

impl Catalog {
    /// Initializes a new store, and recovers the incomplete operations of dead servers.
    pub fn open(store: Store, warehouse: Warehouse, settings: Settings) -> Result<Self> {
        let shared = Arc::new(Shared {
            sweep_progress: Mutex::new(sweep_progress::SweepProgress::new(to_millis(settings.clock.get_uptime()))),
            store,
            warehouse,
            settings,
            intents: Default::default(),
            refreshed_roots: Default::default(),
            lock_timers: Default::default(),
            closed_connections: Default::default(),
            failure_detector: Default::default(),
            compressors: Default::default(),
        });
        let catalog = Self { shared, caller: Caller::server(), is_copying: false };
        catalog.initialize()?;
        catalog.recover_on_start()?;
        Ok(catalog)
    }

    pub fn for_caller(&self, caller: Caller) -> Self {
        Self { caller, ..self.clone() }
    }

    /// Returns a handle for `skep copy`, which preserves creation times and runs no file operations.
    pub fn for_copying(&self) -> Self {
        Self { is_copying: true, ..self.clone() }
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn warehouse(&self) -> &Warehouse {
        &self.shared.warehouse
    }

    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    /// Returns whether a lookup by name completes within microseconds.
    pub fn has_low_latency_reads(&self) -> bool {
        self.shared.store.is_local()
    }

    /// Returns a consistent copy of the whole store, as a SQLite file.
    pub fn create_backup(&self) -> Result<File> {
        self.intent_manager().record_completions()?;
        let backup_file = self.shared.store.back_up()?;
        tracing::info!(user = self.caller.user, "created a backup");
        Ok(backup_file)
    }

    fn clock(&self) -> &dyn Clock {
        &*self.shared.settings.clock
    }

    fn now(&self) -> Millis {
        to_millis(self.clock().get_time())
    }

    fn read<T>(&self, work: impl FnOnce(&ReadTxn) -> Result<T>) -> Result<T> {
        self.shared.store.read(work)
    }

    /// Runs `work`, which consists of one short query.
    fn look_up<T>(&self, work: impl FnOnce(&ReadTxn) -> Result<T>) -> Result<T> {
        self.shared.store.read_with(Workload::Lookup, Consistency::Statement, work)
    }

    /// As `read`, but fetches the queries of `work` together. `work` may run more than once, so it must have no side
    /// effects.
    fn read_prefetched<T>(&self, workload: Workload, work: impl Fn(&ReadTxn) -> Result<T>) -> Result<T> {
        self.shared.store.read_with(workload, Consistency::Snapshot, |txn| {
            txn.prefetch(|| work(txn).is_ok())?;
            work(txn)
        })
    }

    /// As `read`, with a change log that includes every completed write.
    fn read_log<T>(&self, workload: Workload, work: impl FnOnce(&ReadTxn) -> Result<T>) -> Result<T> {
        self.shared.store.read_with(workload, Consistency::Log, work)
    }
}

fn to_millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// Converts `time` to seconds, the unit of timestamps in Hive's objects.
fn to_seconds(time: Millis) -> i32 {
    (time / 1000) as i32
}
