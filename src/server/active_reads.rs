//! Cancels the reads whose clients have disconnected.
//!
//! A running call blocks its connection's task, so a separate task inspects the sockets.

use std::collections::HashMap;
use std::mem::replace;
use std::net::SocketAddr;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::coop::consume_budget;
use tokio::time::sleep;

use super::socket::SocketWatcher;
use crate::catalog::CancellationFlag;

const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// The reads that are queued or running, by connection id.
#[derive(Default)]
pub(super) struct ActiveReads(Mutex<HashMap<i64, ActiveRead>>);

#[derive(Clone)]
struct ActiveRead {
    socket_watcher: SocketWatcher,
    cancellation: CancellationFlag,
    peer: SocketAddr,
    /// Whether the read started after the previous check. Such a read is skipped, so short reads are never probed.
    is_new: bool,
}

/// Unregisters a read on drop.
pub(super) struct ReadRegistration<'a> {
    reads: &'a ActiveReads,
    connection_id: i64,
}

impl ActiveReads {
    pub fn register_read(
        &self,
        connection_id: i64,
        peer: SocketAddr,
        socket_watcher: SocketWatcher,
        cancellation: CancellationFlag,
    ) -> ReadRegistration<'_> {
        self.0.lock().insert(connection_id, ActiveRead { socket_watcher, cancellation, peer, is_new: true });
        ReadRegistration { reads: self, connection_id }
    }

    /// Runs until the future is dropped.
    pub async fn cancel_abandoned_reads(&self) {
        loop {
            sleep(CHECK_INTERVAL).await;
            for read in self.list_long_reads() {
                if !read.cancellation.is_cancelled() && read.socket_watcher.detect_disconnect() {
                    tracing::info!(peer = %read.peer, "cancelled a read, because its client disconnected");
                    read.cancellation.cancel();
                }
                consume_budget().await;
            }
        }
    }

    /// Returns the reads that were already active at the previous call.
    fn list_long_reads(&self) -> Vec<ActiveRead> {
        let mut reads = self.0.lock();
        reads.values_mut().filter_map(|read| (!replace(&mut read.is_new, false)).then(|| read.clone())).collect()
    }
}

impl Drop for ReadRegistration<'_> {
    fn drop(&mut self) {
        self.reads.0.lock().remove(&self.connection_id);
    }
}
