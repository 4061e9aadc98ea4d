//! Admission control for calls that block a thread.
//!
//! Each class of calls has its own permits and its own FIFO queue, so a call never waits for a call of another class. A
//! queued call occupies no thread. A connection runs one call at a time, so `--max-connections` bounds the queues.

use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Duration;

use humantime::format_duration;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::budget::Budget;
use crate::catalog::{Error, Result};
use crate::wire::MAX_DECODED_BYTES;

/// The size of the runtime's blocking thread pool. It must exceed the sum of all permits, including the web UI's:
/// `block_in_place` needs a free thread to take over the worker's other connections.
pub const MAX_BLOCKING_THREADS: usize = 1024;
/// The limit on the decoded arguments of all running calls, in MiB.
const DECODING_LIMIT_MIB: usize = 2 * (MAX_DECODED_BYTES >> 20);
/// A call whose decoded arguments cannot exceed this size is exempt from `DECODING_LIMIT_MIB`.
const UNCOUNTED_DECODED_MIB: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallClass {
    /// Renews a lock. Separate from `Lock`, whose calls may all be waiting for a long write.
    Heartbeat,
    /// Requests, checks or releases a lock.
    Lock,
    /// Reads a few rows by name.
    Lookup,
    /// A look-up whose previous reply was large. It mostly copies memory, so more threads would only delay other calls.
    LargeLookup,
    /// Any other call that changes nothing. It is cancelled if its client disconnects.
    Read,
    Write,
}

impl CallClass {
    const ALL: [Self; 6] = [Self::Heartbeat, Self::Lock, Self::Lookup, Self::LargeLookup, Self::Read, Self::Write];

    fn get_permit_count(self) -> usize {
        match self {
            Self::Heartbeat | Self::Lock | Self::Lookup => 64,
            // Reads are bound by the CPU, so more threads would only delay short calls.
            Self::Read => (2 * available_parallelism().map_or(1, usize::from)).clamp(12, 64),
            Self::LargeLookup => 2,
            Self::Write => 256,
        }
    }

    fn get_plural_name(self) -> &'static str {
        match self {
            Self::Heartbeat => "heartbeats",
            Self::Lock => "lock calls",
            Self::Lookup => "look-ups",
            Self::LargeLookup => "large look-ups",
            Self::Read => "reads",
            Self::Write => "writes",
        }
    }
}

pub(super) struct Admission {
    /// Indexed by `CallClass`.
    thread_permits: [Semaphore; CallClass::ALL.len()],
    /// One permit for each MiB of decoded arguments.
    decoding_permits: Semaphore,
    budget: Arc<Budget>,
    queue_timeout: Duration,
}

/// The permits of one running call, which are released on drop.
pub(super) struct CallPermit<'a> {
    _thread_permit: SemaphorePermit<'a>,
    _decoding_permit: Option<SemaphorePermit<'a>>,
}

impl Admission {
    pub fn new(budget: Arc<Budget>, queue_timeout: Duration) -> Self {
        let thread_permits = CallClass::ALL.map(|class| Semaphore::new(class.get_permit_count()));
        Self { thread_permits, decoding_permits: Semaphore::new(DECODING_LIMIT_MIB), budget, queue_timeout }
    }

    /// Waits up to the queue timeout until a call of `class` may run. `max_decoded_bytes` is the upper bound on the
    /// memory of its arguments.
    pub async fn admit_call(&self, class: CallClass, max_decoded_bytes: usize) -> Result<CallPermit<'_>> {
        let is_long = matches!(class, CallClass::LargeLookup | CallClass::Read | CallClass::Write);
        let decoded_mib = max_decoded_bytes >> 20;
        let mut wait_cause = WaitCause::Decoding;
        let acquire_permits = async {
            let _decoding_permit = match is_long && decoded_mib > UNCOUNTED_DECODED_MIB {
                true => Some(acquire_from(&self.decoding_permits, decoded_mib).await),
                false => None,
            };
            wait_cause = WaitCause::Threads;
            let _thread_permit = acquire_from(&self.thread_permits[class as usize], 1).await;
            // Checked with the permit held, so the budget is exceeded by at most one reply for each permit.
            if is_long {
                wait_cause = WaitCause::Replies;
                self.budget.wait_for_capacity().await;
            }
            CallPermit { _thread_permit, _decoding_permit }
        };
        let result = timeout(self.queue_timeout, acquire_permits).await;
        result.map_err(|_| self.build_timeout_error(class, wait_cause))
    }

    /// Admits a read with small arguments, or returns `None` if the read would have to wait.
    pub fn try_admit_read(&self) -> Option<CallPermit<'_>> {
        let _thread_permit = self.thread_permits[CallClass::Read as usize].try_acquire().ok()?;
        self.budget.has_capacity().then_some(CallPermit { _thread_permit, _decoding_permit: None })
    }

    fn build_timeout_error(&self, class: CallClass, wait_cause: WaitCause) -> Error {
        let cause = match wait_cause {
            WaitCause::Decoding => format!("large requests have reserved the {DECODING_LIMIT_MIB} MiB for decoding"),
            WaitCause::Threads => format!("{} {} are running", class.get_permit_count(), class.get_plural_name()),
            WaitCause::Replies => "unread replies have exhausted --message-memory".into(),
        };
        let queue_timeout = format_duration(self.queue_timeout);
        Error::Unavailable(format!(
            "the server is busy, and the call did not start within --queue-timeout ({queue_timeout}): {cause}"
        ))
    }
}

enum WaitCause {
    Decoding,
    Threads,
    Replies,
}

async fn acquire_from(semaphore: &Semaphore, permit_count: usize) -> SemaphorePermit<'_> {
    semaphore.acquire_many(permit_count as u32).await.expect("the semaphore is never closed")
}
