//! Transfers on an object store, which cannot rename.
//!
//! A manifest lists the objects of each source before the commit. A move copies only the listed objects, and only those
//! are deleted after the commit: an object with a different size, ETag or modification time is a newer version, and is
//! retained. The lease is checked before each batch, and each delete is conditional on the ETag if the object store
//! supports conditional deletes.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::staging::describe_failure;
use super::tracker::Lease;
use super::transfer::{Kind, Transfer, TransferSet};
use crate::catalog::Catalog;
use crate::warehouse::{CanonicalPath, Filesystem, Location, Object, ProbeTimeout};

/// The number of objects copied per lease check.
const COPY_BATCH_SIZE: usize = 32;
/// The maximum number of objects per delete request.
const DELETE_BATCH_SIZE: usize = 1000;
/// The minimum validity period of a listing's modification times. A slow listing is valid for four times its duration.
const MIN_LISTING_LIFETIME: Duration = Duration::from_secs(1);

/// The objects of each transfer, by transfer index. The list is empty for a source that is not in a bucket.
pub(super) type Manifest = Vec<Vec<Object>>;

pub(super) fn encode_manifest(manifest: &Manifest) -> io::Result<Vec<u8>> {
    zstd::encode_all(serde_json::to_vec(manifest)?.as_slice(), 1)
}

pub(super) fn decode_manifest(bytes: Option<&[u8]>) -> io::Result<Manifest> {
    bytes.map_or(Ok(Manifest::new()), |bytes| Ok(serde_json::from_slice(&zstd::decode_all(bytes)?)?))
}

pub(super) struct ObjectTransfers<'a> {
    pub catalog: &'a Catalog,
    pub lease: &'a Lease,
    pub set: &'a TransferSet,
}

impl ObjectTransfers<'_> {
    /// Lists the objects of each source, and checks that the server has permission to delete them.
    pub fn build_manifest(&self) -> io::Result<Manifest> {
        self.map_transfers(|_, transfer| {
            let filesystem = self.open_filesystem(&transfer.source)?;
            // A rollback deletes the target's objects by key, so the target must be empty before the manifest is
            // stored.
            if let Some(target) = transfer.get_target()
                && filesystem.list_objects(target)?.iter().any(|object| !object.is_directory())
            {
                return Err(io::Error::other("the target already exists"));
            }
            let objects = filesystem.list_objects(&transfer.source)?;
            if !objects.is_empty() {
                filesystem.check_delete_permission(&transfer.source)?;
            }
            Ok(objects)
        })
    }

    /// Returns the location of the pending marker, or `None` if no transfer copies objects. The marker exists from
    /// before the first copy until just after the commit. If the marker is absent, the copies may be a table's only
    /// data, because a restored store can record a committed move as pending.
    pub fn get_pending_marker(&self) -> Option<Location> {
        let is_copy = |(index, transfer): &(usize, &Transfer)| {
            transfer.source.is_in_bucket() && self.get_copy_target(*index).is_some()
        };
        let (_, transfer) = self.set.transfers.iter().enumerate().find(is_copy)?;
        Some(Location::from_trusted(format!("{}.pending", self.set.get_staging_directory(transfer, 0).as_str())))
    }

    pub fn create_pending_marker(&self, marker: &Location) -> io::Result<()> {
        let result = self.open_filesystem(marker).and_then(|filesystem| filesystem.create_new(marker, Bytes::new()));
        result.map_err(describe_failure(&self.set.transfers[0]))
    }

    /// Copies the objects in `manifest`. Fails if a source changes concurrently, because the copy would be incomplete.
    pub fn copy_sources(&self, manifest: &Manifest) -> io::Result<()> {
        let copy_source = |index: usize, Transfer { source, .. }: &Transfer| {
            let Some(target) = self.get_copy_target(index) else { return Ok(()) };
            let filesystem = self.open_filesystem(source)?;
            for batch in manifest[index].chunks(COPY_BATCH_SIZE) {
                self.check_lease()?;
                filesystem.copy_objects(source, &target, batch)?;
            }
            let filter_files =
                |objects: &[Object]| Vec::from_iter(objects.iter().filter(|object| !object.is_directory()).cloned());
            if filter_files(&filesystem.list_objects(source)?) != filter_files(&manifest[index]) {
                return Err(io::Error::other("its files changed during the copy: stop the table's writers, and retry"));
            }
            Ok(())
        };
        self.map_transfers(copy_source).map(drop)
    }

    /// Deletes the copies of an operation that did not commit.
    pub fn delete_copies(&self, manifest: &Manifest) -> io::Result<()> {
        let Some(marker) = self.get_pending_marker() else { return Ok(()) };
        let filesystem = self.open_filesystem(&marker)?;
        if filesystem.stat(&marker)?.is_none() {
            return Ok(());
        }
        let delete_copy = |index: usize, _: &Transfer| {
            let (Some(target), Some(objects)) = (self.get_copy_target(index), manifest.get(index)) else {
                return Ok(());
            };
            let keys = HashSet::<&str>::from_iter(objects.iter().map(|object| object.key.as_str()));
            self.delete_matching(&target, |object| keys.contains(object.key.as_str()), false)
        };
        self.map_transfers(delete_copy)?;
        // A server that has lost its lease must not remove the marker, which the new lease holder needs for its
        // rollback.
        self.check_lease()?;
        filesystem.remove_file(&marker)
    }

    /// Deletes the listed objects of each source, after the commit.
    pub fn delete_sources(&self, manifest: &Manifest) -> io::Result<()> {
        self.get_pending_marker().map_or(Ok(()), |marker| self.open_filesystem(&marker)?.remove_file(&marker))?;
        let delete_source = |index: usize, Transfer { source, kind, .. }: &Transfer| {
            let objects = manifest.get(index).map_or(&[][..], Vec::as_slice);
            let objects_by_key =
                HashMap::<&str, &Object>::from_iter(objects.iter().map(|object| (object.key.as_str(), object)));
            let keeps_directory = matches!(kind, Kind::Delete { contents_only: true, .. });
            self.delete_matching(
                source,
                |object| objects_by_key.get(object.key.as_str()) == Some(&object),
                keeps_directory,
            )
        };
        self.map_transfers(delete_source).map(drop)
    }

    /// Deletes the files under `directory` that satisfy `is_match`, until a listing returns no match. Directory markers
    /// are deleted only if no other file remains, because some object stores delete markers recursively.
    fn delete_matching(
        &self,
        directory: &Location,
        is_match: impl Fn(&Object) -> bool,
        keeps_directory: bool,
    ) -> io::Result<()> {
        let (filesystem, clock) = (self.open_filesystem(directory)?, self.catalog.clock());
        let mut seen_keys = Vec::new();
        let mut previous_count = usize::MAX;
        loop {
            let start_time = clock.get_uptime();
            let objects = filesystem.list_objects(directory)?;
            let deadline = start_time + MIN_LISTING_LIFETIME.max((clock.get_uptime() - start_time) * 5);
            if seen_keys.is_empty() {
                seen_keys.extend(objects.iter().map(|object| object.key.clone()));
            }
            let (matching_objects, other_objects): (Vec<_>, Vec<_>) =
                objects.into_iter().filter(|object| !object.is_directory()).partition(|object| is_match(object));
            if matching_objects.is_empty() {
                if other_objects.is_empty() {
                    self.check_lease()?;
                    filesystem.delete_directory_markers(directory, &seen_keys)?;
                } else {
                    tracing::warn!(
                        "{directory} retains {} files that were written during its move or delete",
                        other_objects.len()
                    );
                }
                return if keeps_directory { filesystem.create_directory(directory) } else { Ok(()) };
            }
            if matching_objects.len() >= previous_count {
                return Err(io::Error::other(format!(
                    "{} objects remain after the store accepted their deletion",
                    matching_objects.len()
                )));
            }
            for batch in matching_objects.chunks(DELETE_BATCH_SIZE) {
                self.check_lease()?;
                if clock.get_uptime() > deadline {
                    break;
                }
                filesystem.delete_objects(directory, batch)?;
                previous_count = matching_objects.len();
            }
            if clock.get_uptime() > deadline {
                previous_count = usize::MAX;
            }
        }
    }

    /// Returns the copy destination of the transfer at `index`: its target, or a path in the trash.
    fn get_copy_target(&self, index: usize) -> Option<CanonicalPath> {
        match &self.set.transfers[index].kind {
            Kind::Move { target } => Some(target.clone()),
            Kind::Delete { purge, .. } => (!purge).then(|| self.set.get_staged_path(index, 0)),
        }
    }

    /// Calls `operation` concurrently for each transfer whose source is in a bucket. Other transfers yield
    /// `T::default()`.
    fn map_transfers<T: Send + Default>(
        &self,
        operation: impl Fn(usize, &Transfer) -> io::Result<T> + Sync,
    ) -> io::Result<Vec<T>> {
        let transfers = Vec::from_iter(self.set.transfers.iter().enumerate());
        let run_operation = |(index, transfer): &(usize, &Transfer)| match transfer.source.is_in_bucket() {
            true => operation(*index, transfer).map_err(describe_failure(transfer)),
            false => Ok(T::default()),
        };
        self.catalog
            .warehouse()
            .map_concurrently(&transfers, |(_, transfer)| &transfer.source, run_operation)
            .into_iter()
            .collect()
    }

    fn check_lease(&self) -> io::Result<()> {
        self.catalog.read(|txn| self.lease.check(txn)).map_err(io::Error::other)
    }

    fn open_filesystem(&self, location: &Location) -> io::Result<Arc<dyn Filesystem>> {
        self.catalog.warehouse().open_filesystem(location, self.set.user.as_deref(), ProbeTimeout::Long)
    }
}
