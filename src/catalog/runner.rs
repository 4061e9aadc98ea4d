//! Runs one write operation, including its file operations.
//!
//! Storage I/O is slow, so it never runs inside a transaction. An operation that needs a path status or a directory
//! move returns a [`Retry`]. Its writes are rolled back, the I/O runs, and the operation restarts. Only the last
//! attempt commits its writes, and that attempt repeats every check.

use std::mem::take;
use std::time::Duration;

use parking_lot::Mutex;

use super::attempt::{AttemptError, AttemptResult, Retry};
use super::files::{
    CompletionBatch, PathProbes, Plan, PostCommitWork, Reservation, ReservedPaths, TransferError, build_transfer_error,
};
use super::write::{WriteAction, WriteObject, build_locks};
use super::write_attempt::WriteAttempt;
use super::{Catalog, Error, Result};
use crate::store::{LockSet, TxnOutcome, WriteTxn};

/// The maximum time that an operation waits for paths reserved by other operations.
const WAIT_TIMEOUT: Duration = Duration::from_mins(2);
const MIN_BACKOFF: Duration = Duration::from_micros(500);
const MAX_BACKOFF: Duration = Duration::from_millis(200);

/// The maximum number of restarts caused by concurrent changes that invalidate an operation's transfers.
const MAX_RESTARTS: usize = 100;

/// The state of an operation that persists across attempts.
struct Runner<'a> {
    action: WriteAction,
    objects: &'a [WriteObject<'a>],
    catalog: &'a Catalog,
    locks: LockSet,
    probes: PathProbes,
    reservation: Option<Reservation>,
    are_paths_refreshed: bool,
    staging_attempt: usize,
    restart_count: usize,
    wait_duration: Duration,
}

/// The data that an attempt has committed.
enum Commit<T> {
    /// Only the intent. The transfers must be performed before the next attempt.
    Intent { paths: ReservedPaths, has_fallback_trash_root: bool },
    /// The operation, with the descriptions of its changes.
    Operation(T, PostCommitWork, Vec<String>),
}

impl Catalog {
    /// Runs `operation` until it commits or fails. Its side effects outside the transaction must be idempotent.
    pub(super) fn run_operation<T: Send>(
        &self,
        action: WriteAction,
        objects: &[WriteObject],
        operation: impl FnMut(&mut WriteAttempt) -> AttemptResult<T> + Send,
    ) -> Result<T> {
        self.run_operation_with_probes(action, objects, PathProbes::default(), operation)
    }

    /// Runs `operation` like `run_operation`, with prefetched `probes`. Avoids one retry if `probes` contains the paths
    /// that `operation` needs.
    pub(super) fn run_operation_with_probes<T: Send>(
        &self,
        action: WriteAction,
        objects: &[WriteObject],
        probes: PathProbes,
        mut operation: impl FnMut(&mut WriteAttempt) -> AttemptResult<T> + Send,
    ) -> Result<T> {
        let mut runner = Runner {
            action,
            objects,
            catalog: self,
            locks: build_locks(objects),
            probes,
            reservation: None,
            are_paths_refreshed: false,
            staging_attempt: 0,
            restart_count: 0,
            wait_duration: Duration::ZERO,
        };
        loop {
            match runner.run_attempt(&mut operation) {
                Ok(Commit::Intent { paths, has_fallback_trash_root }) => {
                    runner.perform_transfers(paths, has_fallback_trash_root)?
                }
                Ok(Commit::Operation(value, work, changes)) => {
                    self.log_changes(changes);
                    let manifest = runner.reservation.take().map(Reservation::release).unwrap_or_default();
                    return self.intent_manager().run_post_commit(work, &manifest).map(|()| value);
                }
                Err(AttemptError::Retry(retry)) => runner.prepare_retry(retry)?,
                Err(AttemptError::Failed(error @ Error::OutcomeUnknown(_))) => {
                    runner.reservation.take().map(Reservation::release);
                    return Err(error);
                }
                Err(AttemptError::Failed(error)) => return Err(error),
            }
        }
    }
}

impl Runner<'_> {
    fn run_attempt<T: Send>(
        &mut self,
        operation: &mut (impl FnMut(&mut WriteAttempt) -> AttemptResult<T> + Send),
    ) -> AttemptResult<Commit<T>> {
        let (mut locks, mut completions) = (take(&mut self.locks), self.catalog.shared.intents.new_batch());
        let result = self.catalog.attempt_write(self.action, self.objects, &mut locks, |txn| {
            let result = self.run_transaction(txn, &mut completions, operation);
            let outcome = match &result {
                Ok(_) => TxnOutcome::Commit,
                // A probe has no side effects, so a dry run may request one. Any other retry needs current rows.
                Err(AttemptError::Retry(Retry::Probe(_))) if self.reservation.is_none() => TxnOutcome::Retry,
                Err(AttemptError::Retry(_)) if !txn.is_dry_run() => TxnOutcome::Retry,
                Err(_) => TxnOutcome::Rollback,
            };
            (outcome, result)
        });
        self.locks = locks;
        result?.inspect(|_| completions.confirm())
    }

    fn run_transaction<T>(
        &self,
        txn: &WriteTxn,
        completions: &mut CompletionBatch,
        operation: &mut impl FnMut(&mut WriteAttempt) -> AttemptResult<T>,
    ) -> AttemptResult<Commit<T>> {
        let Self { catalog, ref probes, ref reservation, are_paths_refreshed, staging_attempt, .. } = *self;
        txn.lock_intents(catalog.server_id())?;
        // Only an attempt with probe results can plan transfers, which requires rolling back to a savepoint.
        if reservation.is_none() && !probes.is_empty() {
            txn.set_savepoint()?;
        }
        let recorded_changes = &Mutex::default();
        let mut attempt = WriteAttempt {
            txn,
            now: catalog.now(),
            catalog,
            probes,
            plan: Plan::default(),
            are_paths_refreshed,
            are_transfers_performed: reservation.is_some(),
            staging_attempt,
            request_id: None,
            recorded_changes,
        };
        let result = operation(&mut attempt)
            .and_then(|value| Ok((value, attempt.prepare_commit(reservation.as_ref(), completions)?)));
        let commit = match result {
            Ok((value, work)) => Commit::Operation(value, work, take(&mut recorded_changes.lock())),
            // The paths are reserved in the transaction that validated the transfers, so no other write can invalidate
            // them first.
            Err(AttemptError::Retry(Retry::Transfer { transfers, has_fallback_trash_root })) => {
                txn.roll_back_writes()?;
                let paths = catalog.intent_manager().reserve_paths(txn, transfers, completions)?;
                Commit::Intent { paths, has_fallback_trash_root }
            }
            Err(error) => return Err(error),
        };
        completions.record(txn)?;
        Ok(commit)
    }

    fn perform_transfers(&mut self, paths: ReservedPaths, has_fallback_trash_root: bool) -> Result<()> {
        let reservation = self.reservation.insert(Reservation::new(self.catalog, paths));
        match reservation.execute_transfers() {
            Ok(()) => Ok(()),
            Err(TransferError::Staging(_)) if has_fallback_trash_root => {
                self.staging_attempt += 1;
                self.restart()
            }
            Err(TransferError::Staging(cause)) => Err(build_transfer_error(reservation.get_first_transfer(), &cause)),
            Err(TransferError::Other(AttemptError::Retry(_))) => self.restart(),
            Err(TransferError::Other(AttemptError::Failed(error))) => Err(error),
        }
    }

    fn prepare_retry(&mut self, retry: Retry) -> Result<()> {
        match retry {
            // Restart, because a probe would not find the staged directories at their original paths.
            Retry::Probe(_) | Retry::RefreshPaths if self.reservation.is_some() => self.restart(),
            Retry::Restart | Retry::Transfer { .. } => self.restart(),
            Retry::Probe(requests) => {
                self.probes.probe_paths(self.catalog, &requests);
                Ok(())
            }
            Retry::RefreshPaths => {
                self.are_paths_refreshed = true;
                self.catalog.refresh_paths()
            }
            Retry::Wait { path, intent_id } if self.wait_duration >= WAIT_TIMEOUT => Err(Error::Unavailable(format!(
                "timed out after {WAIT_TIMEOUT:?}: {path} is reserved by file operation {intent_id}; retry later"
            ))),
            Retry::Wait { .. } => {
                self.roll_back()?;
                self.catalog.intent_manager().record_completions()?;
                let clock = self.catalog.clock();
                let started_at = clock.get_uptime();
                clock.sleep((self.wait_duration / 4).clamp(MIN_BACKOFF, MAX_BACKOFF));
                self.wait_duration += clock.get_uptime() - started_at;
                Ok(())
            }
        }
    }

    /// Rolls back the transfers, and discards the probes. Fails if another server has taken over the operation: the
    /// client has probably timed out, and a retry could affect data loaded after the takeover.
    fn roll_back(&mut self) -> Result<()> {
        self.reservation.as_ref().map_or(Ok(()), Reservation::check_lease)?;
        (self.reservation, self.probes) = Default::default();
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        self.roll_back()?;
        self.restart_count += 1;
        if self.restart_count > MAX_RESTARTS {
            return Err(Error::conflict(
                "concurrent changes repeatedly invalidated the directories of this operation; retry later",
            ));
        }
        Ok(())
    }
}

impl WriteAttempt<'_> {
    /// Records the file operations if `reservation` has performed exactly the planned transfers. Otherwise returns a
    /// retry.
    fn prepare_commit(
        mut self,
        reservation: Option<&Reservation>,
        completions: &mut CompletionBatch,
    ) -> AttemptResult<PostCommitWork> {
        self.require_transfers()?;
        self.plan.hoist_trash_roots();
        if reservation.is_some_and(|reservation| !reservation.matches_transfers(&self.plan.transfers)) {
            return Err(Retry::Restart.into());
        }
        self.catalog.intent_manager().record_file_operations(self.txn, self.plan, reservation, completions, self.now)
    }
}
