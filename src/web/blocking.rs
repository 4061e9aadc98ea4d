//! Runs the handlers' blocking work on a bounded number of threads, with a timeout.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::catalog::{Error, Result};

/// One pool for each kind of work, so that requests that hang on the store do not delay the other kinds.
pub(super) struct Pools {
    pub pages: BlockingPool,
    pub readiness: BlockingPool,
    pub store_gauges: BlockingPool,
    pub metrics_encoding: BlockingPool,
}

impl Default for Pools {
    fn default() -> Self {
        Self {
            pages: BlockingPool::new(8, Duration::from_secs(5)),
            readiness: BlockingPool::new(2, Duration::from_secs(3)),
            store_gauges: BlockingPool::new(2, Duration::from_secs(3)),
            metrics_encoding: BlockingPool::new(2, Duration::from_secs(30)),
        }
    }
}

pub(super) struct BlockingPool {
    permits: Arc<Semaphore>,
    timeout: Duration,
}

impl BlockingPool {
    fn new(thread_count: usize, timeout: Duration) -> Self {
        Self { permits: Arc::new(Semaphore::new(thread_count)), timeout }
    }

    /// Runs `task` on a blocking thread. The timeout includes the wait for a permit. A task that times out keeps its
    /// permit until it returns.
    pub async fn run_task<S: Send + Sync + 'static, T: Send + 'static>(
        &self,
        state: &Arc<S>,
        task: impl FnOnce(&S) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let task_future = async {
            let (permit, state) = (self.permits.clone().acquire_owned().await, state.clone());
            let join_handle = spawn_blocking(move || {
                let _permit = permit;
                task(&state)
            });
            join_handle.await.unwrap_or_else(|_| Err(Error::internal("internal error: see the server's log")))
        };
        timeout(self.timeout, task_future).await.unwrap_or_else(|_| {
            Err(Error::Unavailable(format!("timed out after {:?}: the store is slow or not responding", self.timeout)))
        })
    }
}
