//! The sweeper's in-memory state between passes.

use std::time::Duration;

use crate::store::Millis;

#[derive(Clone, Default)]
pub(super) struct SweepProgress {
    /// The uptime until which the retention clock has been advanced.
    pub clock_uptime: Millis,
    pub skipped_change_id: i64,
    pub next_scan_uptime: Duration,
    pub scan: Option<Scan>,
}

impl SweepProgress {
    pub fn new(clock_uptime: Millis) -> Self {
        Self { clock_uptime, ..Self::default() }
    }
}

/// The position of a scan of the idempotency keys and tokens, which have no index by age. A cursor is `None` after its
/// last row.
#[derive(Clone)]
pub(super) struct Scan {
    pub key_cursor: Option<Vec<u8>>,
    pub token_cursor: Option<String>,
}
