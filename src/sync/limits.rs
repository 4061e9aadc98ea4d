//! Limits the sync's concurrency. Limits are per filesystem, so an unresponsive filesystem does not delay the others.
//!
//! Within a filesystem, a permit is a lease: work continues after the lease expires, but no longer counts against the
//! limit. A few tables with blocked reads therefore cannot starve the others.

use std::collections::{HashMap, VecDeque};
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::warehouse::Location;

const CONCURRENT_ROUNDS: usize = 64;
const ROUND_LEASE: Duration = Duration::from_secs(1);
/// The maximum number of running rounds, including rounds with an expired lease. Each round occupies a thread.
const MAX_ROUND_THREADS: usize = 512;
/// The maximum number of concurrent manifest reads. Each read buffers one compressed manifest in memory.
const CONCURRENT_MANIFEST_READS: usize = 8;
const MANIFEST_READ_LEASE: Duration = Duration::from_secs(10);

/// The limits of every filesystem that is in use, by its root.
#[derive(Default)]
pub(super) struct LimitRegistry(Mutex<HashMap<Location, Weak<FilesystemLimits>>>);

impl LimitRegistry {
    pub fn get_limits(&self, location: &Location) -> Arc<FilesystemLimits> {
        let (mut limits_by_root, root) = (self.0.lock(), location.with_canonical_scheme().root());
        limits_by_root.get(&root).and_then(Weak::upgrade).unwrap_or_else(|| {
            let limits = Arc::default();
            limits_by_root.retain(|_, limits| limits.strong_count() > 0);
            limits_by_root.insert(root, Arc::downgrade(&limits));
            limits
        })
    }
}

pub(super) struct FilesystemLimits {
    round_threads: Semaphore,
    round_leases: Semaphore,
    pub manifest_reads: LeaseSemaphore,
}

impl Default for FilesystemLimits {
    fn default() -> Self {
        Self {
            round_threads: Semaphore::new(MAX_ROUND_THREADS),
            round_leases: Semaphore::new(CONCURRENT_ROUNDS),
            manifest_reads: LeaseSemaphore::new(CONCURRENT_MANIFEST_READS, MANIFEST_READ_LEASE),
        }
    }
}

impl FilesystemLimits {
    /// Acquires the permits asynchronously, without blocking a thread, and then runs `round`.
    pub async fn run_round<T>(&self, round: impl Future<Output = T>) -> T {
        let _thread_permit = self.round_threads.acquire().await;
        let lease = self.round_leases.acquire().await;
        let mut round = pin!(round);
        if let Ok(result) = timeout(ROUND_LEASE, &mut round).await {
            return result;
        }
        drop(lease);
        round.await
    }
}

/// A blocking semaphore whose permits expire.
pub(super) struct LeaseSemaphore {
    capacity: usize,
    duration: Duration,
    /// The expiry time of each current lease, in ascending order.
    expiry_times: Mutex<VecDeque<Instant>>,
    release_signal: Condvar,
}

pub(super) struct Lease<'a> {
    semaphore: &'a LeaseSemaphore,
    expires_at: Instant,
}

impl LeaseSemaphore {
    fn new(capacity: usize, duration: Duration) -> Self {
        Self { capacity, duration, expiry_times: Mutex::default(), release_signal: Condvar::new() }
    }

    pub fn acquire(&self) -> Lease<'_> {
        let mut expiry_times = self.expiry_times.lock();
        loop {
            let now = Instant::now();
            expiry_times.retain(|expires_at| *expires_at > now);
            if expiry_times.len() < self.capacity {
                let expires_at = now + self.duration;
                expiry_times.push_back(expires_at);
                return Lease { semaphore: self, expires_at };
            }
            let first_expiry = expiry_times[0];
            self.release_signal.wait_until(&mut expiry_times, first_expiry);
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut expiry_times = self.semaphore.expiry_times.lock();
        if let Some(index) = expiry_times.iter().position(|expires_at| *expires_at == self.expires_at) {
            expiry_times.remove(index);
            self.semaphore.release_signal.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_lease_blocks_others_until_it_expires() {
        let semaphore = LeaseSemaphore::new(1, Duration::from_millis(50));
        let first_lease = semaphore.acquire();
        let _second_lease = semaphore.acquire();
        assert!(Instant::now() >= first_lease.expires_at);
        drop(first_lease);
        assert_eq!(semaphore.expiry_times.lock().len(), 1);
    }

    #[test]
    fn a_released_lease_wakes_a_waiter() {
        let semaphore = LeaseSemaphore::new(1, Duration::from_secs(30));
        let first_lease = semaphore.acquire();
        let expires_at = first_lease.expires_at;
        thread::scope(|scope| {
            scope.spawn(|| drop(semaphore.acquire()));
            thread::sleep(Duration::from_millis(10));
            drop(first_lease);
        });
        assert!(Instant::now() < expires_at);
    }

    #[test]
    fn each_filesystem_has_its_own_limits() {
        let registry = LimitRegistry::default();
        let [table_limits, sibling_limits, other_limits] =
            ["s3://a/t", "s3a://a/u", "s3://b/t"].map(|uri| registry.get_limits(&Location::from_trusted(uri)));
        assert!(Arc::ptr_eq(&table_limits, &sibling_limits) && !Arc::ptr_eq(&table_limits, &other_limits));
    }
}
