//! One sync round for one table: reads the table's files, and updates the metastore to match. All calls are blocking.
//!
//! A result is applied only if neither the files nor the metastore's table have changed since the round read them.
//! Otherwise the round retries.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::commit_scanner::CommitScanner;
use super::limits::LimitRegistry;
use super::partition_counter::PartitionCounter;
use super::plan::{Plan, TableFiles};
use super::state::{Fingerprint, TableState};
use crate::catalog::{Catalog, TableVersion};
use crate::lake::paimon::{Schema, Storage, TableDirectory};
use crate::lake::{Error, Result};
use crate::store::Id;
use crate::table::TableFormat;
use crate::table::paimon::{self, SchemaHistory};
use crate::warehouse::Location;
use crate::wire::hive::PaimonDrift;

const MAX_ATTEMPTS: usize = 8;
/// The time to live of a table's cached partition counts after a commit. With the cache, the next round reads only new
/// manifests.
const COUNTER_TTL: Duration = Duration::from_secs(15 * 60);

/// The state shared by the rounds of all tables.
pub(super) struct RoundContext {
    pub storage: Storage,
    pub limits: LimitRegistry,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// Detects changes by file sizes and modification times.
    Periodic,
    /// Reads the schema and the snapshots even if their fingerprint is unchanged.
    Requested,
    /// Reports the drift without modifying the metastore.
    Check,
}

/// One table's sync, with a cache that persists between rounds. The cache affects only performance.
#[derive(Default)]
pub(super) struct TableSync {
    /// The table's name in the last round, for messages.
    pub name: String,
    cached_state: Option<CachedState>,
    /// Whether the metastore is known to match `cached_state`.
    pub is_synced: bool,
    counter: PartitionCounter,
    commit_scanner: CommitScanner,
    schema_history: SchemaHistory,
    last_commit_at: Option<Instant>,
}

struct CachedState {
    /// The table's location, which each round reopens so that a failed connection is not reused.
    location: Location,
    state: Arc<TableState>,
    fingerprint: Fingerprint,
    /// Whether two consecutive rounds have read the same `fingerprint`. Modification times are coarse, so a single read
    /// can miss a change.
    is_confirmed: bool,
}

impl TableSync {
    /// Returns the state that the last round read.
    pub fn get_state(&self) -> Option<Arc<TableState>> {
        self.cached_state.as_ref().map(|cached_state| cached_state.state.clone())
    }

    /// Returns the drift, or `None` if `id` is no longer a Paimon table.
    pub fn run_round(
        &mut self,
        context: &RoundContext,
        catalog: &Catalog,
        id: Id,
        mode: Mode,
    ) -> Result<Option<PaimonDrift>> {
        let drift = if self.is_synced && self.are_files_unchanged(&context.storage, mode) {
            Some(PaimonDrift::default())
        } else {
            self.sync_table(context, catalog, id, mode)?
        };
        let is_active = self.last_commit_at.is_some_and(|time| time.elapsed() < COUNTER_TTL);
        if !is_active && drift == Some(PaimonDrift::default()) {
            self.counter = PartitionCounter::default();
        }
        Ok(drift)
    }

    fn are_files_unchanged(&mut self, storage: &Storage, mode: Mode) -> bool {
        let Some(cached_state) = &mut self.cached_state else { return false };
        let Ok(directory) = storage.open_table(&cached_state.location) else { return false };
        if mode == Mode::Periodic && cached_state.is_confirmed && cached_state.fingerprint.matches(&directory) {
            return true;
        }
        let Ok((state, fingerprint)) = TableState::read(&directory) else { return false };
        cached_state.is_confirmed = mode == Mode::Periodic && cached_state.fingerprint == fingerprint;
        cached_state.fingerprint = fingerprint;
        state == *cached_state.state
    }

    fn sync_table(
        &mut self,
        context: &RoundContext,
        catalog: &Catalog,
        id: Id,
        mode: Mode,
    ) -> Result<Option<PaimonDrift>> {
        self.is_synced = false;
        for _ in 0..MAX_ATTEMPTS {
            let stored_table = catalog.get_table_version_by_id(id)?;
            let Some(stored_table) =
                stored_table.filter(|version| TableFormat::from_stored(&version.table) == TableFormat::Paimon)
            else {
                return Ok(None);
            };
            self.name = stored_table.name.to_string();
            let root = resolve_location(catalog, &stored_table)?;
            let directory = context.storage.open_table(&root)?;
            let state = self.read_state(&directory)?;

            // Files that a commit has made obsolete may be deleted during the read, so an error is reported only if the
            // state is unchanged.
            let limits = context.limits.get_limits(&root);
            let plan = self.counter.count_live_partitions(&directory, &state, &limits.manifest_reads).and_then(
                |live_partitions| {
                    let (schema_history, commit_scanner) = (&self.schema_history, &mut self.commit_scanner);
                    Plan::build(
                        catalog,
                        &stored_table,
                        TableFiles {
                            directory: &directory,
                            state: &state,
                            schema_history,
                            live_partitions,
                            commit_scanner,
                        },
                    )
                },
            );
            if TableState::read(&directory)?.0 != *state {
                continue;
            }
            let plan = plan?;
            if mode == Mode::Check || plan.is_empty() || catalog.apply_sync(&stored_table, &plan.table, &plan.edits)? {
                self.is_synced = plan.drift.emptied.is_empty();
                return Ok(Some(plan.drift));
            }
        }
        Err(Error::Rejected(format!("the table changed during each of {MAX_ATTEMPTS} sync attempts; try again")))
    }

    fn read_state(&mut self, directory: &TableDirectory) -> Result<Arc<TableState>> {
        let (state, fingerprint) = TableState::read(directory)?;
        let previous_state = self.cached_state.as_ref().map(|cached_state| &cached_state.state);
        if previous_state.is_some_and(|previous_state| previous_state.branches != state.branches) {
            self.last_commit_at = Some(Instant::now());
        }
        if previous_state.is_none_or(|previous_state| previous_state.schema != state.schema) {
            read_schema_history(&mut self.schema_history, directory, &state.schema);
        }
        let (location, state) = (directory.path().location().clone(), Arc::new(state));
        self.cached_state = Some(CachedState { location, state: state.clone(), fingerprint, is_confirmed: false });
        Ok(state)
    }
}

/// Returns the directory that contains the files of `table`.
pub(super) fn resolve_location(catalog: &Catalog, table: &TableVersion) -> Result<Location> {
    let location = Location::parse(paimon::get_location(&table.table)?, catalog.warehouse().root());
    location.map_err(|cause| Error::Rejected(cause.to_string()))
}

/// Adds `current_schema` and the earlier schemas to `history`. An unreadable schema is skipped, which at worst leaves
/// stale parameters.
fn read_schema_history(history: &mut SchemaHistory, directory: &TableDirectory, current_schema: &Schema) {
    /// The maximum number of earlier schemas to search for options that have since been reset.
    const MAX_EARLIER_SCHEMAS: usize = 100;

    history.add_schema(current_schema);
    for id in (0..current_schema.id).rev().take(MAX_EARLIER_SCHEMAS) {
        if let Ok(earlier_schema) = directory.read_schema(id) {
            history.add_schema(&earlier_schema);
        }
    }
}
