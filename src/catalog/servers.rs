//! Failure detection and recovery for the current and former servers that share the store.
//!
//! Each intent, and each connection that holds a lock, belongs to one server. The store lists the live servers. The
//! first server to detect a dead server takes over its intents and locks. The takeover is safe even if the dead server
//! was only disconnected, because its next transaction detects the loss of ownership.

use std::time::Duration;

use super::{Catalog, Result};
use crate::store::ServerId;

/// The time allowed for a server to reconnect, for example after a database restart, before it is considered dead.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(3);

impl Catalog {
    /// Returns whether this is the oldest live server, which runs the singleton background tasks.
    pub fn is_leader(&self) -> Result<bool> {
        Ok(self.shared.store.list_servers()?.into_iter().min() == Some(self.server_id()))
    }

    /// Recovers the intents and locks of dead servers, and this server's incomplete operations. Call about once a
    /// second.
    pub fn recover_orphans(&self) -> Result<()> {
        self.recover_dead_servers(RECONNECT_TIMEOUT).inspect_err(|_| self.shared.failure_detector.reset())
    }

    /// Recovers the intents and locks of previous servers, without waiting for them to reconnect.
    pub(super) fn recover_on_start(&self) -> Result<()> {
        self.recover_dead_servers(Duration::ZERO)
    }

    pub(super) fn server_id(&self) -> ServerId {
        self.shared.store.get_server_id()
    }

    fn recover_dead_servers(&self, timeout: Duration) -> Result<()> {
        // The owners of intents and locks are read before the live servers, so a server that has just started is never
        // reported missing.
        let mut missing_servers = self.look_up(|txn| Ok(txn.list_owning_servers()?))?;
        let live_servers = self.shared.store.list_servers()?;
        missing_servers.retain(|server| *server != self.server_id() && !live_servers.contains(server));
        let dead_servers =
            self.shared.failure_detector.detect_dead_servers(&missing_servers, timeout, self.clock().get_uptime());
        self.lock_manager().recover_locks(&dead_servers)?;
        self.intent_manager().recover_intents(&dead_servers)
    }
}
