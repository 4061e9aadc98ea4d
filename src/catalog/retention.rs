//! The retention clock, by which data expires. A wrong wall clock can delay expiry, but never causes early expiry.
//!
//! Rows have wall-clock timestamps. The retention clock is the lowest wall-clock reading of the last one to two
//! retention periods, plus the uptime since that reading. The readings come from the sweeper and from the change log's
//! timestamps, so they cover every server. A row younger than the retention period cannot expire, because its own
//! timestamp is one of the readings.
//!
//! The retention clock therefore follows a forward jump of the wall clock only after a retention period. Downtime
//! counts as a forward jump. The state is persisted, because a wall clock is most often wrong at startup.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::catalogs::SERVER;
use super::{Catalog, Error, Result, to_millis};
use crate::store::{EntryKind, Millis, ReadTxn, WriteTxn};

/// The largest difference between two clock readings that is not a jump. It exceeds the interval between sweeps.
const MAX_CLOCK_SKEW: Millis = 5 * 60_000;

/// The uptime after a backward jump until the wall clock is trusted again, and future timestamps count as wrong.
const SETTLING_TIME: Millis = 60 * 60_000;

/// Stored as JSON, so its field names are part of the store's format.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct RetentionClock {
    /// The wall-clock time of the last update.
    pub wall_time: Millis,
    /// The lowest readings of the previous and the current period, each advanced to the last update.
    previous_minimum: Millis,
    current_minimum: Millis,
    /// The uptime since the current period began.
    period_uptime: Millis,
    /// The uptime since the wall clock last jumped backward.
    steady_uptime: Millis,
    /// The id of the last change whose timestamp has been read.
    change_id: i64,
}

impl RetentionClock {
    pub fn get_time(&self) -> Millis {
        self.previous_minimum.min(self.current_minimum)
    }

    /// Advances the clock by `elapsed_uptime`. `earliest_timestamp` is the minimum over the changes since the last
    /// update.
    fn advance(&mut self, now: Millis, elapsed_uptime: Millis, earliest_timestamp: Millis, retention: Millis) {
        let has_jumped_back = now + MAX_CLOCK_SKEW < self.wall_time + elapsed_uptime;
        self.steady_uptime = if has_jumped_back { 0 } else { self.steady_uptime + elapsed_uptime };
        self.wall_time = now;
        self.previous_minimum += elapsed_uptime;
        self.current_minimum += elapsed_uptime;
        self.period_uptime += elapsed_uptime;
        if self.period_uptime >= retention {
            (self.previous_minimum, self.current_minimum, self.period_uptime) = (self.current_minimum, now, 0);
        }
        self.current_minimum = self.current_minimum.min(now).min(earliest_timestamp + elapsed_uptime);
    }
}

impl Catalog {
    /// Stores the initial retention clock, unless it already exists.
    pub(super) fn initialize_retention_clock(&self, txn: &WriteTxn) -> Result<()> {
        if txn.get_entry(SERVER, EntryKind::RetentionClock, "")?.is_some() {
            return Ok(());
        }
        // In an upgraded store, start no later than the last change's timestamp, in case the wall clock is ahead.
        let (wall_time, change_id) = (self.now(), txn.get_last_change_id()?);
        let time = txn.summarize_changes(change_id - 1)?.map_or(wall_time, |(timestamp, _)| timestamp.min(wall_time));
        let clock = RetentionClock {
            wall_time,
            previous_minimum: time,
            current_minimum: time,
            period_uptime: 0,
            steady_uptime: 0,
            change_id,
        };
        save_clock(txn, &clock)
    }

    /// Advances the stored clock by `elapsed_uptime`, and returns it.
    pub(super) fn advance_retention_clock(&self, txn: &WriteTxn, elapsed_uptime: Millis) -> Result<RetentionClock> {
        let (mut clock, now) = (load_clock(txn)?, self.now());
        let (earliest_timestamp, last_id) = txn.summarize_changes(clock.change_id)?.unwrap_or((now, clock.change_id));
        clock.advance(now, elapsed_uptime, earliest_timestamp, to_millis(self.settings().retention));
        clock.change_id = last_id;
        save_clock(txn, &clock).map(|()| clock)
    }

    /// Returns the time after which a stored timestamp is known to be wrong.
    pub(super) fn get_horizon(&self, clock: &RetentionClock) -> Millis {
        let is_settled = clock.steady_uptime >= SETTLING_TIME.min(to_millis(self.settings().retention));
        if is_settled { clock.wall_time + MAX_CLOCK_SKEW } else { Millis::MAX }
    }

    /// Returns the time before which the sweeper may delete data. The timestamps of changes since the retention clock's
    /// last update also count as readings.
    pub(super) fn load_sweep_cutoff(&self, txn: &ReadTxn) -> Result<Millis> {
        let clock = load_clock(txn)?;
        let earliest_timestamp =
            txn.summarize_changes(clock.change_id)?.map_or(Millis::MAX, |(timestamp, _)| timestamp);
        Ok(self.subtract_retention(clock.get_time().min(earliest_timestamp)))
    }

    /// Returns the start of the retention period. Objects dropped earlier are not listed or restored.
    pub(super) fn load_retention_cutoff(&self, txn: &ReadTxn) -> Result<Millis> {
        Ok(self.subtract_retention(self.now().min(load_clock(txn)?.get_time() + MAX_CLOCK_SKEW)))
    }

    pub(super) fn subtract_retention(&self, time: Millis) -> Millis {
        // Purged trash directories and partly swept tombstones have timestamp 0, and expire regardless of the
        // retention.
        time.saturating_sub(to_millis(self.settings().retention)).max(1)
    }
}

/// Returns the range of retry times that are not yet due. A retry time more than `max_delay` after `now` was set by a
/// wrong clock, and counts as due.
pub(super) fn get_pending_retries(now: Millis, max_delay: Duration) -> Range<Millis> {
    now + 1..now + to_millis(max_delay) + MAX_CLOCK_SKEW
}

fn load_clock(txn: &ReadTxn) -> Result<RetentionClock> {
    let body = txn.get_entry(SERVER, EntryKind::RetentionClock, "")?;
    let body = body.ok_or_else(|| Error::Internal("the store has no retention clock: restart the server".into()))?;
    serde_json::from_slice(&body).map_err(Error::internal)
}

fn save_clock(txn: &WriteTxn, clock: &RetentionClock) -> Result<()> {
    let body = serde_json::to_vec(clock).map_err(Error::internal)?;
    Ok(txn.put_entry(SERVER, EntryKind::RetentionClock, "", &body)?)
}
