//! Transfers on a filesystem that can rename.
//!
//! A lease can expire between its check and a rename, so the renames themselves are fenced. Each rename has its source
//! or target in a staging directory, which is created once, before the lease is checked. No rename creates a parent or
//! replaces a target. A takeover first renames the staging directory, so every delayed rename by the previous server
//! fails.
//!
//! The staging directory also records progress, so a rollback never infers it from paths that clients can write.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use super::transfer::{Kind, Transfer, TransferSet};
use crate::warehouse::{CanonicalPath, FileType, Filesystem, Location, ProbeTimeout, Warehouse};

/// The marker created after all move sources are staged. If the marker exists, a missing staged path has been renamed
/// to its target.
const STAGED_MARKER: &str = "staged";

/// The marker created in a trash directory after its operation commits. If the store records that operation as
/// uncommitted, the store was restored from a backup.
const COMMITTED_MARKER: &str = "committed";

pub(super) struct Staging<'a> {
    pub warehouse: &'a Warehouse,
    pub set: &'a TransferSet,
    pub epoch: i64,
}

/// Returns a function that prefixes an error with the description of `transfer`.
pub(super) fn describe_failure(transfer: &Transfer) -> impl Fn(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), format!("cannot {}: {cause}", transfer.describe()))
}

/// Removes the parent trash directory of `directory` if it is empty. The warehouse's trash directory is retained,
/// because it is reused frequently.
pub(super) fn remove_empty_trash(warehouse: &Warehouse, filesystem: &dyn Filesystem, directory: &Location) {
    let Some(trash_directory) = directory.parent() else { return };
    if trash_directory.parent().as_ref() != warehouse.canonicalize(warehouse.root()).ok().as_deref() {
        // Errors are ignored: another user may own the directory, and an empty directory affects no user data.
        let _ = filesystem.remove_directory_if_empty(&trash_directory);
    }
}

impl Staging<'_> {
    /// Creates the staging directories with owner-only permissions, because the sources' ancestors may have denied
    /// access to other users.
    pub fn create(&self) -> io::Result<()> {
        for (directory, transfer) in self.get_directories() {
            let create_directory = || self.open_filesystem(&directory)?.create_private_directory(&directory);
            // Retry once: another operation may remove the empty parent trash directory before `directory` is created
            // in it.
            let result = create_directory()
                .or_else(|cause| if cause.kind() == ErrorKind::NotFound { create_directory() } else { Err(cause) });
            result.map_err(describe_failure(transfer))?;
        }
        Ok(())
    }

    /// Renames each source into its staging directory.
    pub fn stage_sources(&self) -> io::Result<()> {
        self.iter_transfers().try_for_each(|(transfer, staged_path)| {
            self.stage_source(transfer, &staged_path).map_err(describe_failure(transfer))
        })
    }

    fn stage_source(&self, Transfer { source, kind, .. }: &Transfer, staged_path: &Location) -> io::Result<()> {
        let filesystem = self.open_filesystem(source)?;
        if let Kind::Delete { contents_only: true, .. } = kind {
            filesystem.create_child_directory(staged_path)?;
            return filesystem
                .list_directory(source)?
                .iter()
                .try_for_each(|child| filesystem.rename(child, &staged_path.join(child.name())));
        }
        match filesystem.rename(source, staged_path) {
            // An engine has deleted the source since the probe.
            Err(cause) if cause.kind() == ErrorKind::NotFound && !self.exists(source)? => {
                filesystem.create_child_directory(staged_path)
            }
            result => result,
        }
    }

    /// Renames the staged sources of moves to their targets, and makes all renames durable.
    pub fn rename_to_targets_and_sync(&self) -> io::Result<()> {
        for (directory, transfer) in self.get_directories().into_iter().filter(|(_, transfer)| transfer.is_move()) {
            self.open_filesystem(&directory)?
                .create_child_directory(&directory.join(STAGED_MARKER))
                .map_err(describe_failure(transfer))?;
        }
        for (transfer, staged_path) in self.iter_transfers() {
            if let Some(target) = transfer.get_target() {
                self.rename_creating_parent(&staged_path, target).map_err(describe_failure(transfer))?;
            }
        }
        self.sync_parents()
    }

    /// Returns whether a staging directory of this intent contains the commit marker.
    pub fn has_commit_marker(&self) -> io::Result<bool> {
        for (directory, _) in (Self { epoch: 0, ..*self }).get_directories() {
            if self.exists(&directory.join(COMMITTED_MARKER))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn create_commit_marker(warehouse: &Warehouse, directory: &Location, user: Option<&str>) -> io::Result<()> {
        warehouse
            .open_filesystem(directory, user, ProbeTimeout::Long)?
            .create_child_directory(&directory.join(COMMITTED_MARKER))
    }

    /// Removes the staging directory of moves that have committed.
    pub fn remove_after_commit(warehouse: &Warehouse, directory: &Location, user: Option<&str>) -> io::Result<()> {
        let filesystem = warehouse.open_filesystem(directory, user, ProbeTimeout::Long)?;
        filesystem.remove_directory_if_empty(&directory.join(STAGED_MARKER))?;
        filesystem.remove_directory_if_empty(directory)?;
        remove_empty_trash(warehouse, &*filesystem, directory);
        Ok(())
    }

    /// Renames the staging directories from any earlier epoch to `self.epoch`. A directory's epoch only increases, so
    /// an ascending search finds the directory even while an earlier takeover is renaming it.
    pub fn fence(&self) -> io::Result<()> {
        for (directory, transfer) in self.get_directories() {
            for epoch in 0..self.epoch {
                let earlier_directory = self.set.get_staging_directory(transfer, epoch);
                match self.open_filesystem(&directory)?.rename(&earlier_directory, &directory) {
                    Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                    Err(_) if !self.exists(&earlier_directory)? => {}
                    result => result?,
                }
            }
        }
        Ok(())
    }

    /// Renames all transferred paths back to their sources, and removes the staging directories. Safe to retry after
    /// any failure.
    ///
    /// Returns the staging directories that still contain files, because a client has since written files with the same
    /// names.
    pub fn roll_back(&self) -> io::Result<Vec<CanonicalPath>> {
        for (directory, _) in self.get_directories() {
            let marker = directory.join(STAGED_MARKER);
            if self.exists(&marker)? {
                self.restage_targets(&directory)?;
                self.open_filesystem(&marker)?.remove_directory(&marker)?;
            }
        }
        for (transfer, staged_path) in self.iter_transfers().rev() {
            if self.exists(&staged_path)? {
                self.merge_directory(&staged_path, &transfer.source)?;
            }
        }
        self.sync_parents()?;
        self.remove_empty_directories()
    }

    /// Removes the empty staging directories, and returns the non-empty directories.
    pub fn remove_empty_directories(&self) -> io::Result<Vec<CanonicalPath>> {
        let mut remaining_directories = Vec::new();
        for (directory, _) in self.get_directories() {
            match self.open_filesystem(&directory)?.remove_directory_if_empty(&directory)? {
                true => remove_empty_trash(self.warehouse, &*self.open_filesystem(&directory)?, &directory),
                false => remaining_directories.push(directory),
            }
        }
        Ok(remaining_directories)
    }

    fn restage_targets(&self, directory: &CanonicalPath) -> io::Result<()> {
        for (transfer, staged_path) in
            self.iter_transfers().rev().filter(|(_, staged_path)| staged_path.is_strictly_inside(directory))
        {
            if let Some(target) = transfer.get_target()
                && !self.exists(&staged_path)?
                && self.exists(target)?
            {
                self.open_filesystem(target)?.rename(target, &staged_path)?;
            }
        }
        Ok(())
    }

    /// Renames `staged_path` to `destination`. If a client has created `destination` concurrently, the two directories
    /// are merged.
    fn merge_directory(&self, staged_path: &Location, destination: &Location) -> io::Result<()> {
        match self.rename_creating_parent(staged_path, destination) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            result => return result,
        }
        let filesystem = self.open_filesystem(staged_path)?;
        if [filesystem.get_file_type(staged_path)?, filesystem.get_file_type(destination)?] == [FileType::Directory; 2]
        {
            filesystem
                .list_directory(staged_path)?
                .iter()
                .try_for_each(|child| self.merge_directory(child, &destination.join(child.name())))?;
            filesystem.sync_directory(destination)?;
            filesystem.remove_directory_if_empty(staged_path)?;
        }
        Ok(())
    }

    /// Renames `staged_path` to `destination`, creating the parent of `destination` if needed, which does not affect
    /// fencing.
    fn rename_creating_parent(&self, staged_path: &Location, destination: &Location) -> io::Result<()> {
        let filesystem = self.open_filesystem(staged_path)?;
        match (filesystem.rename(staged_path, destination), destination.parent()) {
            (Err(cause), Some(parent)) if cause.kind() == ErrorKind::NotFound && self.exists(staged_path)? => {
                filesystem.create_directory(&parent)?;
                filesystem.rename(staged_path, destination)
            }
            (result, _) => result,
        }
    }

    fn sync_parents(&self) -> io::Result<()> {
        let mut directories = BTreeSet::new();
        for (Transfer { source, kind, .. }, staged_path) in self.iter_transfers() {
            match kind {
                Kind::Move { target } => directories.extend(source.parent().into_iter().chain(target.parent())),
                Kind::Delete { contents_only: true, .. } => directories.extend([source.clone(), staged_path]),
                Kind::Delete { .. } => directories.extend(source.parent().into_iter().chain(staged_path.parent())),
            }
        }
        directories.iter().try_for_each(|directory| self.open_filesystem(directory)?.sync_directory(directory))
    }

    /// Returns each distinct staging directory, paired with its first transfer.
    pub fn get_directories(&self) -> Vec<(CanonicalPath, &Transfer)> {
        let mut seen_directories = BTreeSet::new();
        let transfers = self.set.transfers.iter().filter(|transfer| transfer.is_staged());
        let directories = transfers.map(|transfer| (self.set.get_staging_directory(transfer, self.epoch), transfer));
        directories.filter(|(directory, _)| seen_directories.insert(directory.clone())).collect()
    }

    /// Iterates over the staged transfers, each paired with its path in the staging directory.
    fn iter_transfers(&self) -> impl DoubleEndedIterator<Item = (&Transfer, CanonicalPath)> {
        let transfers = self.set.transfers.iter().enumerate().filter(|(_, transfer)| transfer.is_staged());
        transfers.map(|(index, transfer)| (transfer, self.set.get_staged_path(index, self.epoch)))
    }

    fn open_filesystem(&self, location: &Location) -> io::Result<Arc<dyn Filesystem>> {
        self.warehouse.open_filesystem(location, self.set.user.as_deref(), ProbeTimeout::Long)
    }

    pub fn exists(&self, location: &Location) -> io::Result<bool> {
        Ok(self.open_filesystem(location)?.get_file_type(location)? != FileType::Missing)
    }
}
