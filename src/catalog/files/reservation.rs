//! The transfers that precede a commit, and the intent that reserves their paths while they run.

use std::io;

use super::intent::{Intent, build_claims};
use super::manager::IntentManager;
use super::objects::{Manifest, ObjectTransfers, encode_manifest};
use super::plan::build_transfer_error;
use super::staging::Staging;
use super::tracker::{CompletionBatch, Lease};
use super::transfer::{Transfer, TransferSet};
use crate::catalog::attempt::{AttemptError, AttemptResult, Retry};
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::{Catalog, Error, Result};
use crate::store::{Id, WriteTxn};

/// A set of transfers, and the lease on their intent.
pub struct ReservedPaths {
    lease: Lease,
    set: TransferSet,
}

/// Transfers whose intent has been committed. Dropping an unreleased reservation rolls them back.
pub struct Reservation {
    catalog: Catalog,
    lease: Lease,
    pub(super) set: TransferSet,
    pub(super) manifest: Manifest,
    /// The serialized `manifest`, or `None` if no source is in a bucket.
    pub(super) encoded_manifest: Option<Vec<u8>>,
    /// Whether any file may have been renamed or copied.
    has_started: bool,
    is_released: bool,
}

/// The cause of a failed set of transfers.
pub enum TransferError {
    /// A source could not be staged. Staging may succeed in another trash root that is writable and on the same device.
    Staging(io::Error),
    Other(AttemptError),
}

impl<E: Into<AttemptError>> From<E> for TransferError {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl IntentManager<'_> {
    /// Stores the intent for `transfers` in `txn`.
    pub(in crate::catalog) fn reserve_paths(
        &self,
        txn: &WriteTxn,
        transfers: Vec<Transfer>,
        completions: &mut CompletionBatch,
    ) -> AttemptResult<ReservedPaths> {
        let set = TransferSet::new(transfers, self.catalog.caller.file_user(), self.catalog.now());
        let paths =
            set.transfers.iter().flat_map(|transfer| [&transfer.source].into_iter().chain(transfer.get_target()));
        let claims = build_claims(paths.map(|path| (path, true)));
        self.check_unclaimed(txn, &claims, None, completions)?;
        let lease = self.add_intent(txn, &Intent::Prepared(&set), None, &claims)?;
        Ok(ReservedPaths { lease, set })
    }

    /// Rolls back the transfers in `set`, and deletes their intent.
    pub(super) fn roll_back(&self, lease: &Lease, set: &TransferSet, manifest: &Manifest) -> Result<()> {
        let staging = Staging { warehouse: self.catalog.warehouse(), set, epoch: lease.version.epoch };
        staging.fence().map_err(Error::unavailable)?;
        let remaining_directories = staging.roll_back().map_err(Error::unavailable)?;
        ObjectTransfers { catalog: self.catalog, lease, set }.delete_copies(manifest).map_err(Error::unavailable)?;
        self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Id(lease.version.id)], |txn| {
            for directory in &remaining_directories {
                tracing::warn!(
                    "{directory} retains staged files that were not rolled back, because clients replaced them"
                );
                self.add_trash(txn, directory, self.catalog.now())?;
            }
            lease.delete_intent(txn)
        })
    }
}

impl Reservation {
    /// Takes ownership of `paths`, whose intent has been committed.
    pub fn new(catalog: &Catalog, ReservedPaths { lease, set }: ReservedPaths) -> Self {
        let (manifest, encoded_manifest, has_started, is_released) = Default::default();
        Self { catalog: catalog.clone(), lease, set, manifest, encoded_manifest, has_started, is_released }
    }

    pub fn matches_transfers(&self, transfers: &[Transfer]) -> bool {
        self.set.transfers == transfers
    }

    pub fn get_first_transfer(&self) -> &Transfer {
        &self.set.transfers[0]
    }

    pub(super) fn get_intent_id(&self) -> Id {
        self.lease.version.id
    }

    /// Fails if another server has taken over the intent.
    pub fn check_lease(&self) -> Result<()> {
        self.catalog.look_up(|txn| self.lease.check(txn))
    }

    pub fn execute_transfers(&mut self) -> Result<(), TransferError> {
        let staging = Staging { warehouse: self.catalog.warehouse(), set: &self.set, epoch: 0 };
        staging.create().map_err(TransferError::Staging)?;
        // A takeover after this check finds the staging directories, and fences them.
        self.check_lease()?;
        self.has_started = true;
        let build_error = |cause: io::Error| build_transfer_error(&self.set.transfers[0], &cause);
        for transfer in
            self.set.transfers.iter().filter(|transfer| transfer.is_missing && !transfer.source.is_in_bucket())
        {
            if staging.exists(&transfer.source).map_err(build_error)? {
                return Err(Retry::Restart.into());
            }
        }
        if self.set.transfers.iter().any(|transfer| transfer.source.is_in_bucket()) {
            let object_transfers = ObjectTransfers { catalog: &self.catalog, lease: &self.lease, set: &self.set };
            self.manifest = object_transfers.build_manifest().map_err(build_error)?;
            let manifest_bytes = self.encoded_manifest.insert(encode_manifest(&self.manifest)?);
            if let Some(marker) = object_transfers.get_pending_marker() {
                object_transfers.create_pending_marker(&marker).map_err(TransferError::Staging)?;
                self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Id(self.lease.version.id)], |txn| {
                    txn.set_intent_manifest(self.lease.version, manifest_bytes)
                })?;
                object_transfers.copy_sources(&self.manifest).map_err(build_error)?;
            }
        }
        staging.stage_sources().map_err(TransferError::Staging)?;
        staging.rename_to_targets_and_sync().map_err(build_error)?;
        Ok(())
    }

    /// Deletes the intent in `txn`, the transaction that commits the transfers.
    pub(super) fn delete_intent(&self, txn: &WriteTxn) -> Result<()> {
        self.lease.check(txn)?;
        self.lease.delete_intent(txn)
    }

    /// Disables the rollback on drop, and returns the manifest. If the commit actually failed, the intent is still
    /// stored, and recovery rolls back the transfers.
    pub fn release(mut self) -> Manifest {
        self.is_released = true;
        std::mem::take(&mut self.manifest)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let result = if self.is_released {
            Ok(())
        } else if self.has_started {
            self.catalog.intent_manager().roll_back(&self.lease, &self.set, &self.manifest)
        } else {
            // Errors are ignored, because the staging directories are empty, or could not be created.
            let _ =
                Staging { warehouse: self.catalog.warehouse(), set: &self.set, epoch: 0 }.remove_empty_directories();
            let objects = [WriteObject::Id(self.lease.version.id)];
            self.catalog.write(WriteAction::UpdateIntent, &objects, |txn| self.lease.delete_intent(txn))
        };
        if let Err(error) = result {
            tracing::warn!(
                "the rollback of file operation {} failed, and recovery will retry it: {error}",
                self.lease.version.id
            );
        }
    }
}
