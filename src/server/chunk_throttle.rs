//! Keeps large replies from filling the worker threads' run queues, where every short call would wait behind them.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::yield_now;

/// A FIFO queue of the tasks that are sending large replies. Clones share the queue.
#[derive(Clone)]
pub(super) struct ChunkThrottle(Arc<Semaphore>);

impl Default for ChunkThrottle {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(1)))
    }
}

impl ChunkThrottle {
    /// Waits for the earlier senders, and then for the other tasks that are ready. Call before each chunk.
    pub async fn wait_in_queue(&self) {
        let _permit = self.0.acquire().await;
        yield_now().await;
    }
}
