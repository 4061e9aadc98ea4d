//! Queues this server's writers of one object, so that together they hold only one database connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Error, Result};

/// A queue is stalled if no writer has left it for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// The number of waiters in all queues above which a stalled queue rejects its own. Each waiter holds a thread, which
/// writers of other objects need.
const MAX_WAITERS: usize = 128;

#[derive(Default)]
pub(super) struct WriteQueues(Mutex<HashMap<String, Queue>>);

struct Queue {
    is_held: bool,
    waiter_count: usize,
    advanced_at: Instant,
    released: Arc<Condvar>,
}

/// The head of a queue. Dropping it admits the next writer.
pub(super) struct QueueGuard<'a> {
    queues: &'a WriteQueues,
    key: String,
}

impl WriteQueues {
    /// Waits until no other writer holds `key`, or until `deadline`.
    pub fn acquire(&self, key: &str, deadline: Instant) -> Result<QueueGuard<'_>> {
        let mut queues = self.0.lock();
        let build_queue =
            || Queue { is_held: false, waiter_count: 0, advanced_at: Instant::now(), released: Arc::default() };
        queues.entry(key.into()).or_insert_with(build_queue).waiter_count += 1;
        loop {
            let total_count: usize = queues.values().map(|queue| queue.waiter_count).sum();
            let queue = queues.get_mut(key).expect("a queue exists while it has a waiter");
            let is_stalled = queue.advanced_at.elapsed() > STALL_TIMEOUT && total_count > MAX_WAITERS;
            if !queue.is_held {
                (queue.is_held, queue.waiter_count) = (true, queue.waiter_count - 1);
                return Ok(QueueGuard { queues: self, key: key.into() });
            } else if is_stalled || Instant::now() >= deadline {
                queue.waiter_count -= 1;
                let (count, duration) = (queue.waiter_count, queue.advanced_at.elapsed());
                return Err(Error::Aborted(format!(
                    "{count} other calls are queued for the lock on {key}, which has been held for {duration:.0?}; retry later"
                )));
            }
            queue.released.clone().wait_for(&mut queues, STALL_TIMEOUT);
        }
    }
}

impl Drop for QueueGuard<'_> {
    fn drop(&mut self) {
        let mut queues = self.queues.0.lock();
        match queues.get_mut(&self.key).filter(|queue| queue.waiter_count > 0) {
            Some(queue) => {
                (queue.is_held, queue.advanced_at) = (false, Instant::now());
                queue.released.notify_one();
            }
            None => drop(queues.remove(&self.key)),
        }
    }
}
