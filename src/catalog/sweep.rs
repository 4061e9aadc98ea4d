//! Garbage collection of expired rows.
//!
//! A pass deletes one batch of each kind of garbage, so that no backlog starves another kind. It uses several short
//! transactions, so that it does not block clients for long.

use std::time::Duration;

use super::retention::RetentionClock;
use super::sweep_progress::{Scan, SweepProgress};
use super::tables::IDEMPOTENCY_KEY_TTL;
use super::write::{WriteAction, WriteObject};
use super::{Catalog, Result, to_millis};
use crate::store::{Millis, WriteTxn};

/// The number of rows of one kind that a transaction deletes, unless it has waited for other writers.
const BATCH_ROW_COUNT: i64 = 1024;
/// The approximate duration of a transaction that deletes `BATCH_ROW_COUNT` rows.
const BATCH_DURATION: Millis = 4;
const MAX_BATCH_MULTIPLIER: i64 = 16;
/// The approximate number of store rows per small table. It converts a batch's row limit to a tombstone limit.
const ROWS_PER_TOMBSTONE: i64 = 8;
/// The interval between scans of idempotency keys and tokens while there is a backlog. Otherwise each pass begins a
/// scan.
const SCAN_INTERVAL: Duration = Duration::from_mins(1);

impl Catalog {
    /// Runs one pass over the expired rows, and returns whether more may remain.
    pub fn sweep_expired(&self) -> Result<bool> {
        let mut progress = self.shared.sweep_progress.lock().clone();
        let result = self.run_sweep_pass(&mut progress);
        *self.shared.sweep_progress.lock() = progress;
        result
    }

    /// Deletes one batch of expired trash directories, and returns whether more may remain. Separate from
    /// `sweep_expired`, so that slow storage does not delay the deletion of rows.
    pub fn sweep_trash(&self) -> Result<bool> {
        Ok(self.is_leader()? && self.intent_manager().sweep_trash()?)
    }

    fn run_sweep_pass(&self, progress: &mut SweepProgress) -> Result<bool> {
        if !self.is_leader()? {
            *progress = SweepProgress::new(to_millis(self.clock().get_uptime()));
            return Ok(false);
        }
        // The retention clock must see the timestamp of every change.
        self.number_changes()?;
        let (clock, has_more_history) = self.sweep_history(progress)?;
        // Every step runs even if an earlier one has failed.
        let results = [
            self.sweep_tombstones(),
            self.write_batch(|txn, limit| Ok(txn.sweep_statistics_sets(limit)?)),
            self.continue_scan(&clock, progress),
        ];
        let has_more = results.into_iter().collect::<Result<Vec<_>>>()?.contains(&true) || has_more_history;
        if !has_more {
            progress.next_scan_uptime = Duration::ZERO;
        }
        Ok(has_more)
    }

    /// Runs `work` in a transaction, with a row limit in proportion to the time that the transaction was queued. The
    /// sweeper thus keeps its share of the store's time as the number of writers grows.
    fn write_batch<T: Send>(&self, mut work: impl FnMut(&WriteTxn, i64) -> Result<T> + Send) -> Result<T> {
        let queued_at = self.clock().get_uptime();
        self.write(WriteAction::Sweep, &[WriteObject::Server], |txn| {
            let multiplier = to_millis(self.clock().get_uptime().saturating_sub(queued_at)) / BATCH_DURATION;
            work(txn, BATCH_ROW_COUNT * multiplier.clamp(1, MAX_BATCH_MULTIPLIER))
        })
    }

    /// Advances the retention clock, and deletes versions and changes. Returns the clock, and whether more may remain.
    fn sweep_history(&self, progress: &mut SweepProgress) -> Result<(RetentionClock, bool)> {
        let (uptime, clock, has_more) = self.write_batch(|txn, limit| {
            let uptime = to_millis(self.clock().get_uptime());
            let clock = self.advance_retention_clock(txn, uptime - progress.clock_uptime)?;
            let (cutoff, horizon) = (self.subtract_retention(clock.get_time()), self.get_horizon(&clock));
            let has_more_versions = txn.sweep_versions(cutoff, limit)?;
            let has_more_changes = txn.sweep_changes(cutoff, horizon, &mut progress.skipped_change_id, limit)?;
            Ok((uptime, clock, has_more_versions || has_more_changes))
        })?;
        progress.clock_uptime = uptime;
        Ok((clock, has_more))
    }

    fn sweep_tombstones(&self) -> Result<bool> {
        self.write_batch(|txn, limit| {
            let (cutoff, id_limit) = (self.load_sweep_cutoff(txn)?, limit / ROWS_PER_TOMBSTONE);
            let table_ids = txn.list_expired_tables(cutoff, id_limit)?;
            let database_ids = txn.list_expired_databases(cutoff, id_limit)?;
            let are_tables_incomplete = txn.sweep_tables(&table_ids, limit)?;
            let are_databases_incomplete = txn.sweep_databases(&database_ids, limit)?;
            let is_list_truncated = table_ids.len().max(database_ids.len()) as i64 == id_limit;
            Ok(are_tables_incomplete || are_databases_incomplete || is_list_truncated)
        })
    }

    /// Sweeps one page of idempotency keys and tokens, and corrects future timestamps. Returns
    /// whether the scan is unfinished.
    fn continue_scan(&self, clock: &RetentionClock, progress: &mut SweepProgress) -> Result<bool> {
        let uptime = self.clock().get_uptime();
        if progress.scan.is_none() && uptime >= progress.next_scan_uptime {
            progress.next_scan_uptime = uptime + SCAN_INTERVAL;
            progress.scan = Some(Scan { key_cursor: Some(Vec::new()), token_cursor: Some(String::new()) });
        }
        let Some(scan) = &progress.scan else { return Ok(false) };
        let (now, horizon) = (clock.wall_time, self.get_horizon(clock));
        progress.scan = self.write_batch(|txn, limit| {
            let key_times = [clock.get_time() - IDEMPOTENCY_KEY_TTL, now, horizon];
            let sweep_keys = |cursor| txn.sweep_idempotency_keys(cursor, key_times, limit);
            let key_cursor = scan.key_cursor.as_deref().map_or(Ok(None), sweep_keys)?;
            let sweep_tokens = |cursor| self.sweep_tokens(txn, cursor, clock, limit);
            let token_cursor = scan.token_cursor.as_deref().map_or(Ok(None), sweep_tokens)?;
            let has_more = txn.reset_future_timestamps(self.shared.store.get_instance_id(), now, horizon, limit)?;
            Ok((has_more || key_cursor.is_some() || token_cursor.is_some())
                .then_some(Scan { key_cursor, token_cursor }))
        })?;
        Ok(progress.scan.is_some())
    }
}
