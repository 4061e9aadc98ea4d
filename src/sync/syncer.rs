//! Schedules the server's sync: a round for every Paimon table at each interval, and for one table on request.
//! If several servers share a store, only the leader runs the periodic rounds.
//!
//! One scheduler thread manages the timers and queues, and submits each round to a bounded pool of blocking threads. A
//! table whose previous round is still running is skipped, so a hung table occupies only one thread. Shutdown does not
//! wait for running rounds.
//!
//! The change log identifies the tables that have changed in the metastore; the others need only a check of their
//! fingerprint. Tables are added to and removed from `Scheduler::tables` only according to the change log.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{self, Handle};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tracing::warn;

use super::limits::{FilesystemLimits, LimitRegistry};
use super::round::{Mode, RoundContext, TableSync, resolve_location};
use super::status::{Health, Report, Status};
use crate::catalog::{Catalog, TableName, TableVersion};
use crate::lake::paimon::Storage;
use crate::lake::{Error, Result};
use crate::store::Id;
use crate::table::TableFormat;
use crate::wire::hive::PaimonDrift;

/// The timeout after which a round is reported as failed. The round is not cancelled.
const ROUND_TIMEOUT: Duration = Duration::from_secs(60);
/// The interval at which a server with the periodic sync disabled checks whether its watched tables still exist.
const DISABLED_SYNC_REFRESH_INTERVAL: Duration = Duration::from_secs(2);
/// The maximum size of the thread pool that all filesystems share. Idle threads exit.
const MAX_THREADS: usize = 4096;

pub struct Syncer {
    scheduler: Arc<Scheduler>,
    runtime: Handle,
    /// Dropping this sender stops the scheduler thread.
    _shutdown: oneshot::Sender<()>,
}

struct Scheduler {
    catalog: Catalog,
    context: RoundContext,
    /// The id of the last change applied to `tables`. Locked for the duration of a refresh.
    cursor: Mutex<Option<i64>>,
    tables: Mutex<HashMap<Id, Arc<WatchedTable>>>,
}

#[derive(Default)]
struct WatchedTable {
    /// Locked while a round is queued or running.
    sync: Arc<tokio::sync::Mutex<TableSync>>,
    /// The limits of the filesystem that contains the table.
    limits: Mutex<Arc<FilesystemLimits>>,
    has_changed: AtomicBool,
    status: Mutex<Status>,
}

impl Syncer {
    /// Starts the scheduler thread. If `period` is `None`, tables are synced only on request.
    pub fn start(catalog: Catalog, storage: Storage, period: Option<Duration>) -> io::Result<Self> {
        let context = RoundContext { storage, limits: LimitRegistry::default() };
        let scheduler = Arc::new(Scheduler { catalog, context, cursor: Mutex::default(), tables: Mutex::default() });
        let runtime = runtime::Builder::new_current_thread()
            .enable_time()
            .thread_name("paimon-round")
            .max_blocking_threads(MAX_THREADS)
            .build()?;
        runtime.spawn(scheduler.clone().run(period));
        let (shutdown_sender, shutdown_receiver) = oneshot::channel();
        let syncer = Self { scheduler, runtime: runtime.handle().clone(), _shutdown: shutdown_sender };
        std::thread::Builder::new().name("paimon-sync".into()).spawn(move || {
            let _ = runtime.block_on(shutdown_receiver);
            runtime.shutdown_background();
        })?;
        Ok(syncer)
    }

    /// Runs one round for table `name`, as the caller of `catalog`. If `is_dry_run` is set, reads every manifest and
    /// modifies nothing.
    pub fn sync_table(&self, catalog: &Catalog, name: &TableName, is_dry_run: bool) -> Result<PaimonDrift> {
        let (id, scheduler, catalog) = (catalog.get_table_version(name)?.id, self.scheduler.clone(), catalog.clone());
        let drift = if is_dry_run {
            self.run_with_timeout(move |_| {
                TableSync::default().run_round(&scheduler.context, &catalog, id, Mode::Check)
            })?
        } else {
            scheduler.refresh_tables()?;
            let table = scheduler.tables.lock().get(&id).cloned().ok_or_else(build_not_paimon_error)?;
            self.wait_with_timeout(async move {
                let mut sync = table.sync.clone().lock_owned().await;
                spawn_blocking(move || scheduler.run_round(&catalog, id, &table, &mut sync, Mode::Requested)).await?
            })?
        };
        drift.ok_or_else(build_not_paimon_error)
    }

    /// Returns the status of a table's sync, if this server watches the table.
    pub fn get_report(&self, table: &TableVersion) -> Option<Report> {
        let watched_table = self.scheduler.tables.lock().get(&table.id)?.clone();
        Some(watched_table.status.lock().build_report(&table.table))
    }

    pub fn get_health(&self) -> Health {
        let tables: Vec<_> = self.scheduler.tables.lock().values().cloned().collect();
        let mut health = Health::default();
        tables.iter().for_each(|table| table.status.lock().add_to_health(&mut health));
        health.failing_tables.sort();
        health
    }

    /// Runs `operation` on the pool, so that a filesystem that hangs blocks the caller for at most [`ROUND_TIMEOUT`].
    pub(super) fn run_with_timeout<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Storage) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let storage = self.scheduler.context.storage.clone();
        self.wait_with_timeout(async move { spawn_blocking(move || operation(&storage)).await? })
    }

    fn wait_with_timeout<T: Send + 'static>(
        &self,
        future: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        // The caller's thread may have no timer, so the timeout runs on the scheduler's runtime.
        let task = self.runtime.spawn(async { timeout(ROUND_TIMEOUT, future).await });
        futures::executor::block_on(task)?.map_err(|_| build_timeout_error())?
    }
}

impl Scheduler {
    async fn run(self: Arc<Self>, period: Option<Duration>) {
        let mut ticks = interval(period.unwrap_or(DISABLED_SYNC_REFRESH_INTERVAL));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let scheduler = self.clone();
            let tables = spawn_blocking(move || scheduler.list_due_tables(period.is_some())).await;
            match tables.unwrap_or_else(|cause| Err(cause.into())) {
                Ok(tables) => tables.into_iter().for_each(|(id, table)| self.schedule_round(id, table)),
                Err(cause) => warn!("cannot list the Paimon tables to sync: {cause}"),
            }
        }
    }

    /// Returns the tables that are due for a round. A server that runs no rounds must still remove dropped tables from
    /// `tables`.
    fn list_due_tables(&self, is_enabled: bool) -> Result<HashMap<Id, Arc<WatchedTable>>> {
        let runs_rounds = is_enabled && self.catalog.is_leader()?;
        if runs_rounds || !self.tables.lock().is_empty() {
            self.refresh_tables()?;
        }
        Ok(if runs_rounds { self.tables.lock().clone() } else { HashMap::new() })
    }

    fn schedule_round(self: &Arc<Self>, id: Id, table: Arc<WatchedTable>) {
        let Ok(mut sync) = table.sync.clone().try_lock_owned() else {
            let mut status = table.status.lock();
            if status.round_started_at.is_some_and(|time| time.elapsed() > ROUND_TIMEOUT) {
                status.set_error(Some(build_timeout_error()));
            }
            return;
        };
        let (scheduler, limits) = (self.clone(), table.limits.lock().clone());
        // The result is recorded in the table's status.
        let run_round = move || drop(scheduler.run_round(&scheduler.catalog, id, &table, &mut sync, Mode::Periodic));
        tokio::spawn(async move { limits.run_round(async { spawn_blocking(run_round).await }).await });
    }

    /// Updates `tables` with the Paimon tables that were created, altered or dropped in the metastore.
    fn refresh_tables(&self) -> Result<()> {
        let mut cursor = self.cursor.lock();
        let (last_change_id, changed_ids) = self.catalog.list_tables_changed_after(*cursor)?;
        if let Some(changed_ids) = changed_ids {
            for id in changed_ids {
                match self.catalog.get_table_version_by_id(id)? {
                    Some(stored_table) if TableFormat::from_stored(&stored_table.table) == TableFormat::Paimon => {
                        self.mark_changed(&stored_table)
                    }
                    _ => _ = self.tables.lock().remove(&id),
                }
            }
        } else {
            let current_tables = self.catalog.list_tables_by_format(TableFormat::Paimon)?;
            let current_tables: HashMap<_, _> =
                current_tables.iter().map(|stored_table| (stored_table.id, stored_table)).collect();
            self.tables.lock().retain(|id, _| current_tables.contains_key(id));
            current_tables.values().for_each(|stored_table| self.mark_changed(stored_table));
        }
        *cursor = Some(last_change_id);
        Ok(())
    }

    fn mark_changed(&self, stored_table: &TableVersion) {
        // An invalid location is reported by the table's round.
        let limits =
            resolve_location(&self.catalog, stored_table).map(|location| self.context.limits.get_limits(&location));
        let mut tables = self.tables.lock();
        let table = tables.entry(stored_table.id).or_default();
        *table.limits.lock() = limits.unwrap_or_default();
        table.has_changed.store(true, Ordering::SeqCst);
    }

    fn run_round(
        &self,
        catalog: &Catalog,
        id: Id,
        table: &WatchedTable,
        sync: &mut TableSync,
        mode: Mode,
    ) -> Result<Option<PaimonDrift>> {
        table.status.lock().round_started_at = Some(Instant::now());
        sync.is_synced &= !table.has_changed.swap(false, Ordering::SeqCst);
        let result = sync.run_round(&self.context, catalog, id, mode);

        let mut status = table.status.lock();
        status.round_started_at = None;
        if matches!(result, Ok(None)) {
            return result;
        }
        status.name.clone_from(&sync.name);
        status.set_error(result.as_ref().err().cloned());
        if let Ok(Some(drift)) = &result {
            status.set_synced(drift, sync.get_state());
        }
        result
    }
}

fn build_not_paimon_error() -> Error {
    Error::Rejected("the table is not a Paimon table".into())
}

fn build_timeout_error() -> Error {
    Error::Rejected(format!("reading the table's files timed out after {} seconds", ROUND_TIMEOUT.as_secs()))
}
