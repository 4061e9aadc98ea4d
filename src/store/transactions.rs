//! Runs transactions. On a remote store, a write starts with a dry run, which finds its locks and its queries.

use std::time::{Duration, Instant};

use super::backend::{Consistency, Sql, TxnOutcome, Workload};
use super::lock_set::{LockMode, LockSet};
use super::lock_tracker::LockTracker;
use super::prefetch::Prefetcher;
use super::txn::MAX_DRY_RUNS;
use super::txn_state::ListingUpdates;
use super::{Error, ReadTxn, Result, Store, WriteTxn};
use crate::security::generate_random_bytes;

/// The maximum time that a write waits for its locks. It exceeds the time in which a hung server loses its locks.
const LOCK_TIMEOUT: Duration = Duration::from_secs(50);

/// Writers that have timed out on a lock retry through one of these queues, so that they hold few connections.
const RETRY_QUEUES: [&str; 3] = ["retries-1", "retries-2", "retries-3"];

/// The result of a write transaction's closure, and the cache updates to apply once the transaction has committed.
type WriteResult<T> = Result<(T, ListingUpdates)>;

impl Store {
    /// Runs `work` on one snapshot, as a [`Workload::Scan`].
    pub fn read<T, E: From<Error>>(&self, work: impl FnOnce(&ReadTxn) -> Result<T, E>) -> Result<T, E> {
        self.read_with(Workload::Scan, Consistency::Snapshot, work)
    }

    pub fn read_with<T, E: From<Error>>(
        &self,
        workload: Workload,
        consistency: Consistency,
        work: impl FnOnce(&ReadTxn) -> Result<T, E>,
    ) -> Result<T, E> {
        let prefetcher = (!self.is_local()).then(|| Prefetcher::new(&self.predictions));
        let (mut work, mut result) = (Some(work), None);
        self.backend.read(workload, consistency, &mut |sql| {
            let txn = ReadTxn { prefetcher: prefetcher.as_ref(), listings: Some(&self.listings), ..ReadTxn::new(sql) };
            result = work.take().map(|work| work(&txn));
        })?;
        result.expect("a successful backend call runs `work`")
    }

    /// Runs `work` as one transaction, which commits only if `work` succeeds. `work` may run more than once.
    pub fn write<T: Send, E: From<Error> + Send>(
        &self,
        mut work: impl FnMut(&WriteTxn) -> Result<T, E> + Send,
    ) -> Result<T, E> {
        self.write_with_outcome(Workload::Write, &mut LockSet::default(), |txn| TxnOutcome::from_result(work(txn)))?
    }

    /// Runs `work` as one transaction, which ends with the `TxnOutcome` that `work` returns. `work` may run more than
    /// once, and only the last run has an effect. The transaction starts with `locks`, and adds those that it needs.
    pub fn write_with_outcome<T: Send>(
        &self,
        workload: Workload,
        locks: &mut LockSet,
        mut work: impl FnMut(&WriteTxn) -> (TxnOutcome, T) + Send,
    ) -> Result<T> {
        let (value, listing_updates) = if self.is_local() {
            let mut result = None;
            self.backend.write(workload, &mut |sql| run_work(ReadTxn::new(sql), &mut work, &mut result))?;
            result.expect("a successful backend call runs `work`")?
        } else {
            self.write_remotely(workload, locks, &mut work)?
        };
        self.listings.apply_updates(listing_updates);
        Ok(value)
    }

    /// Repeats the transaction until it has run with all the locks that it needs.
    fn write_remotely<T: Send>(
        &self,
        workload: Workload,
        locks: &mut LockSet,
        work: &mut (impl FnMut(&WriteTxn) -> (TxnOutcome, T) + Send),
    ) -> WriteResult<T> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        let (mut object_guard, mut retry_queue) = (None, None);
        loop {
            let mut transaction = RemoteWrite::new(Prefetcher::new(&self.predictions), locks.clone());
            if let Some(value) = transaction.run_dry(work) {
                return Ok((value, ListingUpdates::default()));
            }
            *locks = transaction.tracker.freeze();
            if object_guard.is_none()
                && self.backend.should_queue_writers()
                && let Some((key, _)) = locks.iter().find(|(_, mode)| *mode == LockMode::Exclusive)
            {
                object_guard = Some(self.write_queues.acquire(key, deadline)?);
            }
            let _retry_guard = retry_queue.map(|key| self.write_queues.acquire(key, deadline)).transpose()?;
            // `result` stays empty if the transaction is rolled back because a lock is missing.
            let mut result = None;
            let backend_result =
                self.backend.write(workload, &mut |sql| transaction.run(sql, locks, work, &mut result));
            *locks = transaction.tracker.freeze();
            match (backend_result, result) {
                (Ok(()), Some(result)) => return result,
                (Ok(()), None) => {}
                (Err(Error::Contention(_)), _) if Instant::now() < deadline => {
                    let index = usize::from(generate_random_bytes::<1>()[0]) % RETRY_QUEUES.len();
                    retry_queue = (workload == Workload::Write).then_some(RETRY_QUEUES[index]);
                }
                (Err(error), _) => return Err(error),
            }
        }
    }
}

/// Runs `work` and the statements that precede a commit, and stores their result in `result`.
fn run_work<T>(
    reader: ReadTxn,
    work: &mut impl FnMut(&WriteTxn) -> (TxnOutcome, T),
    result: &mut Option<WriteResult<T>>,
) -> TxnOutcome {
    let txn = WriteTxn::new(reader);
    let (outcome, value) = work(&txn);
    let listing_updates = if outcome == TxnOutcome::Commit { txn.prepare_commit() } else { Ok(Default::default()) };
    if result.insert(listing_updates.map(|updates| (value, updates))).is_ok() { outcome } else { TxnOutcome::Retry }
}

/// One run of a write transaction on a remote store.
struct RemoteWrite<'a> {
    prefetcher: Prefetcher<'a>,
    tracker: LockTracker,
    /// Whether the last dry run reached its commit.
    is_dry_run_complete: bool,
    predicted_id_count: usize,
}

impl<'a> RemoteWrite<'a> {
    fn new(prefetcher: Prefetcher<'a>, locks: LockSet) -> Self {
        Self { prefetcher, tracker: LockTracker::new(locks), is_dry_run_complete: false, predicted_id_count: 0 }
    }

    fn get_reader<'s>(&'s self, sql: Option<&'s dyn Sql>) -> ReadTxn<'s> {
        ReadTxn { sql, prefetcher: Some(&self.prefetcher), locks: Some(&self.tracker), listings: None }
    }

    /// Runs `work` without the database. Returns its value if the caller retries anyway.
    fn run_dry<T>(&mut self, work: &mut impl FnMut(&WriteTxn) -> (TxnOutcome, T)) -> Option<T> {
        let txn = WriteTxn::new(self.get_reader(None));
        let (outcome, value) = txn.run_dry(|| work(&txn));
        self.predicted_id_count = txn.ids.take().allocated_count;
        self.is_dry_run_complete = outcome == TxnOutcome::Commit;
        (outcome == TxnOutcome::Retry).then_some(value)
    }

    /// Acquires `locks`, and runs `work`. Leaves `result` empty if `work` needs more locks.
    fn run<T>(
        &mut self,
        sql: &dyn Sql,
        locks: &LockSet,
        work: &mut impl FnMut(&WriteTxn) -> (TxnOutcome, T),
        result: &mut Option<WriteResult<T>>,
    ) -> TxnOutcome {
        if let Some(early_result) = self.prefetch(sql, locks, work).transpose() {
            *result = Some(early_result.map(|value| (value, ListingUpdates::default())));
            return TxnOutcome::Retry;
        }
        if self.tracker.has_missing_locks() {
            return TxnOutcome::Retry;
        }
        let outcome = run_work(self.get_reader(Some(sql)), work, result);
        if outcome != TxnOutcome::Retry && self.tracker.has_missing_locks() {
            *result = None;
            return TxnOutcome::Retry;
        }
        outcome
    }

    /// Sends the locks with the recorded queries. Repeats the dry run if their results may lead to other queries.
    fn prefetch<T>(
        &mut self,
        sql: &dyn Sql,
        locks: &LockSet,
        work: &mut impl FnMut(&WriteTxn) -> (TxnOutcome, T),
    ) -> Result<Option<T>> {
        sql.get_coordinator()
            .map_or(Ok(()), |coordinator| coordinator.acquire_locks(locks, self.predicted_id_count))?;
        for run_count in 1.. {
            let mispredictions = self.prefetcher.fetch(sql)?;
            let has_other_queries =
                mispredictions.has_scan || mispredictions.has_bounded_query && !self.is_dry_run_complete;
            if !has_other_queries || run_count == MAX_DRY_RUNS {
                break;
            } else if let Some(value) = self.run_dry(work) {
                return Ok(Some(value));
            } else if self.tracker.has_missing_locks() {
                break;
            }
        }
        Ok(None)
    }
}
