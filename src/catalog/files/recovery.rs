//! Rolls back or completes the intents of dead servers, and retries this server's failed intents.
//!
//! A restored store's intents describe an earlier state of the files, and the original store may still be in use. An
//! intent that would move or delete files is therefore suspended if another store instance wrote it, or if its commit
//! marker exists. A suspended intent requires operator action ([`super::pending`]).

use std::time::Duration;

use super::intent::Intent;
use super::manager::IntentManager;
use super::objects::decode_manifest;
use super::staging::Staging;
use super::tracker::Lease;
use crate::catalog::retention::get_pending_retries;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::{Error, Result, to_millis};
use crate::store::{FOREIGN_ORIGIN, IntentRow, IntentVersion, ServerId};

/// The delay before a retry is a quarter of the intent's age, within these bounds.
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_mins(1);

pub(super) const RESTORED_STORE: &str = "the store was restored or copied, so the operation requires operator action";

impl IntentManager<'_> {
    /// Recovers the intents of `dead_servers`, and this server's intents that no thread is processing.
    pub(in crate::catalog) fn recover_intents(&self, dead_servers: &[ServerId]) -> Result<()> {
        let mut rows = self.catalog.look_up(|txn| Ok(txn.list_intents()?))?;
        rows.retain(|row| match row.version.server == self.catalog.server_id() {
            true => !self.catalog.shared.intents.is_active(row.version.id),
            false => dead_servers.contains(&row.version.server),
        });
        let pending_retries = get_pending_retries(self.catalog.now(), MAX_RETRY_DELAY);
        rows.retain(|row| row.origin != FOREIGN_ORIGIN && !pending_retries.contains(&row.retry_at));
        if !rows.is_empty() {
            self.catalog.shared.store.refresh_instance_id()?;
        }
        // Each error is recorded in its intent, and must not delay the recovery of other intents.
        rows.iter().for_each(|row| drop(self.recover_intent(row, false)));
        Ok(())
    }

    /// Takes over the intent `row`, and rolls it back or completes it. `is_confirmed` is true if an operator requested
    /// the recovery.
    pub(super) fn recover_intent(&self, row: &IntentRow, is_confirmed: bool) -> Result<()> {
        let IntentVersion { id, server, epoch } = row.version;
        // When this server retries its own recovery, the epoch is unchanged, because no new fence is needed.
        let epoch = if server == self.catalog.server_id() && epoch > 0 && !is_confirmed { epoch } else { epoch + 1 };
        let lease = self.create_lease(id, epoch);
        if !self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Id(lease.version.id)], |txn| {
            txn.take_over_intent(row.version, lease.version)
        })? {
            return Err(Error::Unavailable(format!("another server has taken over file operation {id}")));
        }
        self.run_recovery(row, &lease, is_confirmed).inspect_err(|error| self.record_intent_failure(&lease, error))
    }

    fn run_recovery(&self, row: &IntentRow, lease: &Lease, is_confirmed: bool) -> Result<()> {
        let intent: Intent = serde_json::from_str(&row.plan).map_err(Error::internal)?;
        let instance_id = self.catalog.shared.store.get_instance_id();
        if is_confirmed {
            self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Id(lease.version.id)], |txn| {
                txn.set_intent_origin(lease.version, instance_id, None)
            })?;
        } else if row.origin != instance_id && intent.is_destructive() || self.is_outdated(&intent)? {
            return self.suspend_intent(lease, RESTORED_STORE);
        }
        let manifest =
            decode_manifest(self.catalog.read(|txn| Ok(txn.get_intent_manifest(row.version.id)?))?.as_deref())?;
        match &intent {
            Intent::Prepared(set) => self.roll_back(lease, set, &manifest)?,
            Intent::Committed(completion) => {
                self.complete_intent(lease, completion, &manifest)?;
                self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Id(lease.version.id)], |txn| {
                    lease.delete_intent(txn)
                })?;
            }
            Intent::Format2(intent) => return self.recover_format_2(lease, intent, is_confirmed),
        }
        tracing::info!("recovered file operation {}: {}", row.version.id, intent.describe());
        Ok(())
    }

    /// Returns whether `intent` is stored as uncommitted although its commit marker exists on the filesystem.
    fn is_outdated(&self, intent: &Intent) -> Result<bool> {
        let Intent::Prepared(set) = intent else { return Ok(false) };
        Staging { warehouse: self.catalog.warehouse(), set, epoch: 0 }.has_commit_marker().map_err(Error::unavailable)
    }

    pub(super) fn suspend_intent(&self, lease: &Lease, cause: &str) -> Result<()> {
        tracing::warn!("file operation {} is suspended: {cause}. See `skep files`", lease.version.id);
        Ok(self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Id(lease.version.id)], |txn| {
            txn.set_intent_origin(lease.version, FOREIGN_ORIGIN, Some(cause))
        })?)
    }

    pub(super) fn record_intent_failure(&self, lease: &Lease, error: &Error) {
        let id = lease.version.id;
        tracing::warn!("file operation {id} failed, and will be retried: {error}");
        let write_result = self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Id(lease.version.id)], |txn| {
            let age = txn.get_intent(id)?.map_or(0, |row| self.catalog.now() - row.created_at);
            let retry_at = self.catalog.now() + (age / 4).clamp(to_millis(MIN_RETRY_DELAY), to_millis(MAX_RETRY_DELAY));
            txn.set_intent_error(lease.version, &error.to_string(), retry_at)
        });
        if let Err(cause) = write_result {
            tracing::warn!("the failure of file operation {id} could not be recorded: {cause}");
        }
    }
}
