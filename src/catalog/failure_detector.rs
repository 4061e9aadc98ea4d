//! Decides when a server that has disappeared from the store is dead.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;

use crate::store::ServerId;

/// For each missing server that owns intents or locks, the uptime at which it was first detected as missing.
#[derive(Default)]
pub(super) struct FailureDetector(Mutex<HashMap<ServerId, Duration>>);

impl FailureDetector {
    /// Clears the missing servers after a store outage, during which no server could reconnect.
    pub fn reset(&self) {
        self.0.lock().clear();
    }

    /// Records `missing_servers`, and returns the servers that have been missing for at least `timeout`.
    pub fn detect_dead_servers(
        &self,
        missing_servers: &[ServerId],
        timeout: Duration,
        uptime: Duration,
    ) -> Vec<ServerId> {
        let mut missing_since = self.0.lock();
        missing_since.retain(|server, _| missing_servers.contains(server));
        let is_dead =
            |server: &ServerId| uptime.saturating_sub(*missing_since.entry(*server).or_insert(uptime)) >= timeout;
        missing_servers.iter().copied().filter(is_dead).collect()
    }
}
