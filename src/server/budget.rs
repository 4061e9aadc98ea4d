//! The memory budget for in-flight requests and replies, across all connections.
//!
//! Small messages are not counted, so small calls never contend on the budget and are never rejected. A request that
//! exceeds the budget is rejected: if it waited, partially read requests could deadlock. A reply cannot be rejected,
//! because its call has already run, so reads and writes wait to start until usage is within the limit again. Look-ups
//! have a second budget for their replies, and lock calls wait for neither budget.

use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::sleep;

/// The number of bytes per message that are exempt from the budget.
pub(super) const UNCOUNTED_BYTES: usize = 64 << 10;

pub(super) struct Budget {
    limit_bytes: usize,
    used_bytes: AtomicUsize,
}

/// One message's share of the budget, released on drop. `B` is a reference or an `Arc`.
pub(super) struct Reservation<B: Deref<Target = Budget>> {
    budget: B,
    byte_count: usize,
}

impl Budget {
    pub fn new(limit_bytes: usize) -> Self {
        Self { limit_bytes, used_bytes: AtomicUsize::new(0) }
    }

    /// Reserves `byte_count`, even if that exceeds the limit.
    pub fn reserve(&self, byte_count: usize) -> Reservation<&Self> {
        Reservation::new(self, byte_count)
    }

    /// Like `reserve`, but the reservation owns an `Arc`, so a response body can retain it after its handler returns.
    pub fn reserve_owned(self: &Arc<Self>, byte_count: usize) -> Reservation<Arc<Self>> {
        Reservation::new(self.clone(), byte_count)
    }

    pub fn has_capacity(&self) -> bool {
        self.used_bytes.load(Relaxed) <= self.limit_bytes
    }

    pub fn is_over_half_used(&self) -> bool {
        self.used_bytes.load(Relaxed) > self.limit_bytes / 2
    }

    pub async fn wait_for_capacity(&self) {
        while !self.has_capacity() {
            sleep(Duration::from_millis(10)).await;
        }
    }
}

impl<B: Deref<Target = Budget>> Reservation<B> {
    fn new(budget: B, byte_count: usize) -> Self {
        let byte_count = byte_count.saturating_sub(UNCOUNTED_BYTES);
        if byte_count > 0 {
            budget.used_bytes.fetch_add(byte_count, Relaxed);
        }
        Self { budget, byte_count }
    }

    /// Grows the reservation to `byte_count`. Fails if that would exceed the limit.
    pub fn grow_to(&mut self, byte_count: usize) -> io::Result<()> {
        let (Budget { limit_bytes, used_bytes }, extra_bytes) =
            (&*self.budget, byte_count.saturating_sub(UNCOUNTED_BYTES + self.byte_count));
        if extra_bytes > 0
            && used_bytes
                .try_update(Relaxed, Relaxed, |used_bytes| {
                    Some(used_bytes + extra_bytes).filter(|total| total <= limit_bytes)
                })
                .is_err()
        {
            return Err(io::Error::other(format!(
                "a request of at least {byte_count} bytes exceeds the memory available under --message-memory"
            )));
        }
        self.byte_count += extra_bytes;
        Ok(())
    }
}

impl<B: Deref<Target = Budget>> Drop for Reservation<B> {
    fn drop(&mut self) {
        if self.byte_count > 0 {
            self.budget.used_bytes.fetch_sub(self.byte_count, Relaxed);
        }
    }
}
