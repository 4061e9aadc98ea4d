//! Group commit: concurrent writers share one commit.
//!
//! Writers run serially on one connection. If others are queued, a writer runs inside a savepoint and the last writer
//! commits, so they share an fsync. No writer returns before that commit.
//!
//! If the connection is idle, a writer runs on its own thread. One dedicated thread runs all queued writers, which
//! avoids a thread wake-up per write and keeps the connection's memory in one core's cache.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::backend::{Sql, TxnOutcome, WriteFn};
use super::{Error, Result};

/// The maximum time that the first writer of a batch waits for later writers.
const MAX_BATCH_DELAY: Duration = Duration::from_millis(5);

/// A backend's write connection.
pub trait Writer: Send {
    /// Begins a transaction that excludes all other writers.
    fn begin(&mut self) -> Result<()>;

    fn sql(&self) -> &dyn Sql;

    /// Runs one member of the batch in a savepoint. The outer error fails the whole batch, and the inner error only
    /// this member.
    fn run_in_savepoint(&mut self, work: &mut WriteFn) -> Result<Result<TxnOutcome>>;

    /// Commits the transaction. The transaction is closed even if the commit fails.
    fn commit(&mut self) -> Result<()>;

    fn roll_back(&mut self);
}

pub struct GroupCommitter<W> {
    state: Mutex<WriterState<W>>,
    queued_count: AtomicUsize,
    queue: ThreadPool,
}

struct WriterState<W> {
    writer: W,
    open_batch: Option<Arc<Batch>>,
    has_changes: bool,
}

/// The writes that share one commit.
struct Batch {
    started_at: Instant,
    outcome: OnceLock<Result<()>>,
}

impl<W: Writer> GroupCommitter<W> {
    pub fn new(writer: W) -> Result<Self> {
        let queue = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "writer".into()).build();
        Ok(Self {
            state: Mutex::new(WriterState { writer, open_batch: None, has_changes: false }),
            queued_count: AtomicUsize::new(0),
            queue: queue.map_err(|cause| Error::Aborted(cause.to_string()))?,
        })
    }

    pub fn write(&self, work: &mut WriteFn) -> Result<()> {
        let is_first = self.queued_count.fetch_add(1, Ordering::SeqCst) == 0;
        let batch = match is_first.then(|| self.state.try_lock()).flatten() {
            Some(state) => self.run_write(state, work),
            None => self.queue.install(|| self.run_write(self.state.lock(), work)),
        };
        batch?.map_or(Ok(()), |batch| batch.outcome.wait().clone())
    }

    /// Runs `work`, and returns the batch whose commit the caller must wait for, if any.
    fn run_write(&self, mut state: MutexGuard<WriterState<W>>, work: &mut WriteFn) -> Result<Option<Arc<Batch>>> {
        let is_only_writer = self.queued_count.fetch_sub(1, Ordering::SeqCst) == 1 && state.open_batch.is_none();
        let batch = state.join_batch()?;
        // Other writers wait for this batch, so it must finish even if `work` panics.
        let mut panic_payload = None;
        let mut work = |sql: &dyn Sql| {
            catch_unwind(AssertUnwindSafe(|| work(sql))).unwrap_or_else(|payload| {
                panic_payload = Some(payload);
                TxnOutcome::Retry
            })
        };
        let outcome =
            if is_only_writer { Ok(Ok(work(state.writer.sql()))) } else { state.writer.run_in_savepoint(&mut work) };
        state.has_changes |= matches!(outcome, Ok(Ok(TxnOutcome::Commit)));
        if let Err(error) = &outcome {
            state.finish_batch(Err(error.clone()));
        } else if is_only_writer
            || self.queued_count.load(Ordering::SeqCst) == 0
            || batch.started_at.elapsed() > MAX_BATCH_DELAY
        {
            state.finish_batch(Ok(()));
        }
        drop(state);
        if let Some(payload) = panic_payload {
            resume_unwind(payload);
        }
        match outcome?? {
            TxnOutcome::Retry => Ok(None),
            TxnOutcome::Commit | TxnOutcome::Rollback => Ok(Some(batch)),
        }
    }

    /// Runs `work` on the writer, unless the writer is locked or a batch is open.
    pub fn run_if_idle(&self, work: impl FnOnce(&mut W)) {
        if let Some(mut state) = self.state.try_lock().filter(|state| state.open_batch.is_none()) {
            work(&mut state.writer);
        }
    }
}

impl<W: Writer> WriterState<W> {
    fn join_batch(&mut self) -> Result<Arc<Batch>> {
        if self.open_batch.is_none() {
            self.writer.begin()?;
            self.has_changes = false;
        }
        let build_batch = || Arc::new(Batch { started_at: Instant::now(), outcome: OnceLock::new() });
        Ok(self.open_batch.get_or_insert_with(build_batch).clone())
    }

    fn finish_batch(&mut self, mut outcome: Result<()>) {
        if outcome.is_ok() && self.has_changes {
            outcome = self.writer.commit();
        } else {
            self.writer.roll_back();
        }
        if let Some(batch) = self.open_batch.take() {
            batch.outcome.get_or_init(|| outcome);
        }
    }
}
