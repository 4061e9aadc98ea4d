//! The status of each table's sync, for the log, the pages and the metrics.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tracing::{info, warn};

use super::state::TableState;
use crate::flink;
use crate::lake::Error;
use crate::table::paimon::{SchemaHistory, apply_schema};
use crate::wire::hive::{PaimonDrift, Table};

/// A table's sync status, which stays readable while a round runs.
#[derive(Default)]
pub(super) struct Status {
    pub name: String,
    pub round_started_at: Option<Instant>,
    /// The last error that was logged, and when the table began to fail.
    error: Option<(Error, SystemTime)>,
    synced_at: Option<SystemTime>,
    drift: Option<Drift>,
    state: Option<Arc<TableState>>,
}

/// The differences that a round corrected.
#[derive(Clone)]
pub struct Drift {
    pub corrected_at: SystemTime,
    /// The changed parts of the table definition, such as "columns".
    pub table: Vec<String>,
    /// The numbers of added, updated, emptied and removed partitions, each with its label.
    pub partitions: [(usize, &'static str); 4],
}

/// The sync status of one table.
pub struct Report {
    pub synced_at: Option<SystemTime>,
    pub error: Option<String>,
    pub drift: Option<Drift>,
    /// The definition read from the table's files at the last sync, or `None` if the metastore has newer columns.
    pub definition: Option<flink::Table>,
}

/// The aggregate sync status of all tables.
#[derive(Default)]
pub struct Health {
    /// The longest time since a table was known to be in sync.
    pub lag: Duration,
    pub failing_tables: Vec<String>,
}

impl Status {
    /// Sets the current error. Logs only when the error changes or is cleared.
    pub fn set_error(&mut self, error: Option<Error>) {
        match &error {
            _ if error.as_ref() == self.error.as_ref().map(|(cause, _)| cause) => {}
            Some(cause) => {
                warn!(table = self.name, "cannot sync a Paimon table, so its metadata is unchanged: {cause}")
            }
            None => info!(table = self.name, "a Paimon table can be synced again"),
        }
        let failure_start_time =
            self.error.as_ref().map_or_else(SystemTime::now, |(_, failure_start_time)| *failure_start_time);
        self.error = error.map(|cause| (cause, failure_start_time));
    }

    /// Records a successful round. Updated counts are not logged, because every commit changes them.
    pub fn set_synced(&mut self, drift: &PaimonDrift, state: Option<Arc<TableState>>) {
        let [added_count, updated_count, emptied_count, removed_count] =
            [&drift.added, &drift.updated, &drift.emptied, &drift.removed].map(Vec::len);
        let (synced_at, changed_parts) = (SystemTime::now(), &drift.table);
        if added_count + removed_count + changed_parts.len() > 0 {
            info!(
                table = self.name,
                added = added_count,
                removed = removed_count,
                changed = ?changed_parts,
                "synced a Paimon table"
            );
        }
        if added_count + updated_count + emptied_count + removed_count + changed_parts.len() > 0 {
            let partitions = [
                (added_count, "added"),
                (updated_count, "updated"),
                (emptied_count, "emptied"),
                (removed_count, "removed"),
            ];
            self.drift = Some(Drift { corrected_at: synced_at, table: changed_parts.clone(), partitions });
        }
        (self.synced_at, self.state) = (Some(synced_at), state);
    }

    pub fn build_report(&self, stored_table: &Table) -> Report {
        let schema = self.state.as_ref().map(|state| &state.schema);
        let schema =
            schema.filter(|schema| apply_schema(stored_table, schema, &SchemaHistory::default()).sd == stored_table.sd);
        Report {
            synced_at: self.synced_at,
            error: self.error.as_ref().map(|(cause, _)| cause.to_string()),
            drift: self.drift.clone(),
            definition: schema.and_then(|schema| schema.to_flink().ok()),
        }
    }

    pub fn add_to_health(&self, health: &mut Health) {
        let lag_start_time = self.synced_at.or(self.error.as_ref().map(|(_, failure_start_time)| *failure_start_time));
        health.lag = health.lag.max(lag_start_time.and_then(|time| time.elapsed().ok()).unwrap_or_default());
        health.failing_tables.extend(self.error.as_ref().map(|_| self.name.clone()));
    }
}
