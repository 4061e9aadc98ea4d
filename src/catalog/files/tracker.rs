//! Tracks this server's intents that are in progress, or complete but still stored.
//!
//! Post-commit operations are idempotent, so their completion is not recorded before the reply. The next write
//! transaction or a background task records the completion, which saves one commit per create operation.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::catalog::{Error, Result};
use crate::store::{Id, IntentVersion, ReadTxn, WriteTxn};

#[derive(Default)]
pub struct IntentTracker {
    /// The ids of the leased intents. Duplicates are possible, because a failed transaction's ids are allocated again.
    active_ids: Arc<Mutex<Vec<Id>>>,
    completed_intents: Mutex<BTreeMap<Id, CompletedIntent>>,
    completion_signal: Notify,
}

/// This server's lease on an intent. Until the lease is dropped, this server's recovery skips the intent.
pub(super) struct Lease {
    active_ids: Arc<Mutex<Vec<Id>>>,
    pub version: IntentVersion,
}

impl Lease {
    /// Fails if another server has taken over the intent.
    pub fn check(&self, txn: &ReadTxn) -> Result<()> {
        if txn.holds_intent(self.version)? {
            return Ok(());
        }
        let IntentVersion { id, server, .. } = self.version;
        Err(Error::Unavailable(format!(
            "server {server} lost the lease on file operation {id} to another server; retry"
        )))
    }

    /// Deletes the intent, unless another server has taken it over.
    pub fn delete_intent(&self, txn: &WriteTxn) -> Result<()> {
        Ok(txn.delete_intent(self.version)?)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut active_ids = self.active_ids.lock();
        if let Some(index) = active_ids.iter().position(|id| *id == self.version.id) {
            active_ids.swap_remove(index);
        }
    }
}

struct CompletedIntent {
    lease: Lease,
    completed_at: Instant,
    /// Whether a transaction in progress is deleting the intent.
    is_assigned: bool,
}

/// The completions that one transaction records. Dropping an unconfirmed batch returns them to the tracker.
pub struct CompletionBatch<'a> {
    tracker: &'a IntentTracker,
    /// The intents that had completed before the transaction began. The transaction may still see their claims.
    known_intents: BTreeMap<Id, IntentVersion>,
    included_ids: BTreeSet<Id>,
}

impl IntentTracker {
    pub fn new_batch(&self) -> CompletionBatch<'_> {
        let known_intents =
            self.completed_intents.lock().iter().map(|(id, intent)| (*id, intent.lease.version)).collect();
        CompletionBatch { tracker: self, known_intents, included_ids: BTreeSet::new() }
    }

    pub(super) fn create_lease(&self, version: IntentVersion) -> Lease {
        self.active_ids.lock().push(version.id);
        Lease { active_ids: self.active_ids.clone(), version }
    }

    pub(super) async fn wait_for_completion(&self) {
        self.completion_signal.notified().await;
    }

    pub(super) fn has_completion_older_than(&self, age: Duration) -> bool {
        self.completed_intents.lock().values().any(|intent| !intent.is_assigned && intent.completed_at.elapsed() >= age)
    }

    pub(super) fn is_active(&self, id: Id) -> bool {
        self.active_ids.lock().contains(&id)
    }

    pub(super) fn defer_completion(&self, lease: Lease) {
        let intent = CompletedIntent { lease, completed_at: Instant::now(), is_assigned: false };
        self.completed_intents.lock().insert(intent.lease.version.id, intent);
        self.completion_signal.notify_one();
    }
}

impl CompletionBatch<'_> {
    /// Adds the intent `id` if it has completed, even if another transaction is deleting it. Returns whether it was
    /// added.
    pub(super) fn include(&mut self, id: Id) -> bool {
        self.known_intents
            .extend(self.tracker.completed_intents.lock().get(&id).map(|intent| (id, intent.lease.version)));
        let is_completed = self.known_intents.contains_key(&id);
        self.included_ids.extend(is_completed.then_some(id));
        is_completed
    }

    /// Adds all completed intents, and returns whether there are any.
    pub(super) fn include_all(&mut self) -> bool {
        self.included_ids.extend(self.known_intents.keys());
        !self.included_ids.is_empty()
    }

    /// Deletes the included intents, and the completed intents that no other transaction is deleting.
    pub fn record(&mut self, txn: &WriteTxn) -> Result<()> {
        if txn.is_dry_run() {
            return Ok(());
        }
        for (id, intent) in self.tracker.completed_intents.lock().iter_mut() {
            if !mem::replace(&mut intent.is_assigned, true) {
                self.known_intents.insert(*id, intent.lease.version);
                self.included_ids.insert(*id);
            }
        }
        Ok(self.included_ids.iter().try_for_each(|id| txn.delete_intent(self.known_intents[id]))?)
    }

    pub fn confirm(mut self) {
        let mut completed_intents = self.tracker.completed_intents.lock();
        mem::take(&mut self.included_ids).iter().for_each(|id| drop(completed_intents.remove(id)));
    }
}

impl Drop for CompletionBatch<'_> {
    fn drop(&mut self) {
        for id in &self.included_ids {
            self.tracker.completed_intents.lock().entry(*id).and_modify(|intent| intent.is_assigned = false);
            self.tracker.completion_signal.notify_one();
        }
    }
}
