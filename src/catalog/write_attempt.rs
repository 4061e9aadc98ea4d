//! One attempt of a write operation: its transaction, the paths probed so far, and its planned file operations.

use std::mem::take;

use parking_lot::Mutex;

use super::attempt::{AttemptError, AttemptResult, Retry};
use super::files::{PathProbes, Plan};
use super::{Catalog, to_seconds};
use crate::store::{Id, Millis, WriteTxn};

/// One attempt of an operation.
pub(super) struct WriteAttempt<'a> {
    pub txn: &'a WriteTxn<'a>,
    pub now: Millis,
    pub catalog: &'a Catalog,
    pub(super) probes: &'a PathProbes,
    pub(super) plan: Plan,
    /// Whether the stored canonical paths have been refreshed during this operation.
    pub(super) are_paths_refreshed: bool,
    /// Whether this operation's transfers have been performed.
    pub(super) are_transfers_performed: bool,
    /// The number of trash roots in which staging has failed.
    pub(super) staging_attempt: usize,
    /// The id stored with each recorded event, if the call must return its event ids.
    pub(super) request_id: Option<Id>,
    /// Descriptions of the recorded changes, which are logged after the commit.
    pub(super) recorded_changes: &'a Mutex<Vec<String>>,
}

impl WriteAttempt<'_> {
    pub fn now_seconds(&self) -> i32 {
        to_seconds(self.now)
    }

    /// Returns the creation time of a new object for which the client sent `requested_time`.
    pub fn resolve_creation_time(&self, requested_time: i32) -> i32 {
        self.get_copied_time(requested_time).unwrap_or(self.now_seconds())
    }

    /// Returns `requested_time` if it is nonzero and the caller is copying from another metastore.
    pub fn get_copied_time(&self, requested_time: i32) -> Option<i32> {
        Some(requested_time).filter(|time| self.catalog.is_copying && *time != 0)
    }

    /// Returns [`Retry::Transfer`] if the planned transfers are pending. An operation calls this after planning all its
    /// transfers, to skip the rest of an attempt that cannot commit.
    pub fn require_transfers(&mut self) -> AttemptResult<()> {
        if self.are_transfers_performed || self.plan.transfers.is_empty() {
            return Ok(());
        }
        self.plan.hoist_trash_roots();
        Err(AttemptError::Retry(Retry::Transfer {
            transfers: take(&mut self.plan.transfers),
            has_fallback_trash_root: self.plan.has_fallback_trash_root,
        }))
    }
}
