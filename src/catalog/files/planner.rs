//! Plans the file operations for a catalog operation, subject to the guard's decisions.

use std::collections::HashSet;

use super::completion::Prune;
use super::guard::GuardDecision;
use super::plan::METADATA_ONLY_HINT;
use super::transfer::{Kind, TRASH_NAME, Transfer};
use super::{Depth, OwnedDirectory, Owner, PathStatus};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Error, Result};
use crate::store::Id;
use crate::warehouse::{CanonicalPath, FileType, Location};

/// The number of directories whose guard queries share a round trip.
const GUARD_BATCH_SIZE: usize = 256;

/// Validates `status.location` before it is assigned to an object. A location derived from a name has not been
/// validated by parsing.
fn check_location(status: &PathStatus) -> Result<()> {
    status.location.check_length()?;
    match [&status.location, &*status.path]
        .iter()
        .any(|location| location.parts().2.split('/').any(|name| name == TRASH_NAME))
    {
        true => Err(Error::InvalidRequest(format!(
            "{} is in Skep's trash, whose contents expire: move the files out of {TRASH_NAME} first",
            status.location
        ))),
        false => Ok(()),
    }
}

impl WriteAttempt<'_> {
    /// Records that an object is assigned `status.location`.
    pub fn use_path(&mut self, status: &PathStatus) -> Result<()> {
        check_location(status)?;
        self.plan.used_paths.push(status.path.clone());
        Ok(())
    }

    /// Like `use_path`, but also creates the directory. If the server cannot access the path, the engines create the
    /// directory.
    pub fn create_directory(&mut self, status: &PathStatus) -> Result<()> {
        match status.file_type {
            Ok(FileType::File) => Err(Error::conflict(format!(
                "{} cannot be a directory: the path or one of its ancestors is a file",
                status.location
            ))),
            Ok(_) => check_location(status).map(|()| self.plan.directories_to_create.push(status.path.clone())),
            Err(_) => self.use_path(status),
        }
    }

    /// Plans the deletion of `directories`, the `(directory, purge)` pairs of tables that are dropped together.
    ///
    /// Must be called while the tables are still live, because a table that retains its data may block the drop of
    /// another table.
    pub fn delete_table_directories(&mut self, mut directories: Vec<(OwnedDirectory, bool)>) -> AttemptResult<()> {
        let removed_table_ids = HashSet::from_iter(directories.iter().map(|(directory, _)| directory.owner.table.id));
        directories.sort_by(|(left, _), (right, _)| left.status.path.cmp(&right.status.path));
        let mut deleted_paths = HashSet::new();
        for (index, &(directory, purge)) in directories.iter().enumerate() {
            if index % GUARD_BATCH_SIZE == 0 {
                let batch = directories[index..].iter().take(GUARD_BATCH_SIZE);
                self.prefetch_guard(batch.map(|(directory, _)| *directory), &removed_table_ids)?;
            }
            let (table, status) = (directory.owner.table, directory.status);
            // A directory nested in another directory of the same table is trashed and restored with that ancestor.
            if status.path.ancestors().any(|path| deleted_paths.contains(&(table.id, path))) {
                continue;
            }
            // Paimon's and Iceberg's clients delete their own files, and a Flink table's rows are in its connector.
            let needs_delete = table.format().capabilities().has_data_directory
                || table.format().is_self_describing() && self.plan.must_delete_lake_files;
            let reader_ids = match self.classify_directory(directory, &removed_table_ids)? {
                GuardDecision::Exclusive => Vec::new(),
                GuardDecision::Shared(reader_ids) => reader_ids,
                GuardDecision::Missing => continue,
                GuardDecision::Unmanaged(cause) if needs_delete => {
                    return Err(build_drop_error(directory, &cause).into());
                }
                GuardDecision::InUse(cause) => return Err(build_drop_error(directory, &cause).into()),
                GuardDecision::Foreign(cause) | GuardDecision::Unmanaged(cause) => {
                    self.plan.warnings.push(format!("{} was not deleted: {cause}", status.location));
                    continue;
                }
            };
            self.mark_secondary(&reader_ids, &status.path)?;
            self.plan_delete(directory, purge, &reader_ids, false, Some(table.id));
            deleted_paths.insert((table.id, status.path.as_str()));
        }
        // A nested table is staged before its enclosing table, so that each table can be restored separately.
        self.plan.transfers.reverse();
        Ok(())
    }

    /// Calls `plan` on each of the partition `directories`, whose rows have been deleted. The guard's queries are batched.
    pub fn plan_partition_directories<'d>(
        &mut self,
        directories: impl Iterator<Item = OwnedDirectory<'d>>,
        plan: impl Fn(&mut Self, OwnedDirectory) -> AttemptResult<()>,
    ) -> AttemptResult<()> {
        for batch in Vec::from_iter(directories).chunks(GUARD_BATCH_SIZE) {
            self.prefetch_guard(batch.iter().copied(), &HashSet::new())?;
            batch.iter().try_for_each(|directory| plan(self, *directory))?;
        }
        Ok(())
    }

    /// Deletes the directory of a partition whose row has been deleted.
    pub fn delete_partition_directory(&mut self, directory: OwnedDirectory, purge: bool) -> AttemptResult<()> {
        let decision = self.classify_directory(directory, &HashSet::new())?;
        if let Some(reader_ids) = require_permitted(decision).map_err(|cause| build_drop_error(directory, &cause))? {
            self.mark_secondary(&reader_ids, &directory.status.path)?;
            self.plan_delete(directory, purge, &reader_ids, false, None);
            self.prune_ancestors(directory);
        }
        Ok(())
    }

    /// Deletes the contents of `directory`. For a partition's directory, the partition's row must already be deleted.
    pub fn empty_directory(&mut self, directory: OwnedDirectory, purge: bool) -> AttemptResult<()> {
        let decision = self.classify_directory(directory, &get_removed_table_ids(directory))?;
        let build_error = |cause| Error::conflict(format!("cannot empty {}: {cause}", directory.status.location));
        if let Some(reader_ids) = require_permitted(decision).map_err(build_error)? {
            self.plan_delete(directory, purge, &reader_ids, true, None);
        }
        Ok(())
    }

    /// Moves `directory` to `target_status.path`, in the table `target_table_id`. If `directory` belongs to a
    /// partition, the partition's row must already be deleted.
    pub fn move_directory(
        &mut self,
        directory: OwnedDirectory,
        target_status: &PathStatus,
        target_table_id: Id,
    ) -> AttemptResult<()> {
        let source_status = directory.status;
        if source_status.path == target_status.path {
            return Ok(());
        }
        let removed_table_ids = get_removed_table_ids(directory);
        self.check_move_target(source_status, target_status, target_table_id, !removed_table_ids.is_empty())?;
        let decision = self.classify_directory(directory, &removed_table_ids)?;
        let Some(reader_ids) =
            require_permitted(decision).map_err(|cause| build_move_error(source_status, target_status, &cause))?
        else {
            return Ok(self.create_directory(target_status)?);
        };
        self.mark_secondary(&reader_ids, &source_status.path)?;
        if !directory.is_table_root {
            self.prune_ancestors(directory);
        }
        let trash_root = self.choose_trash_root(source_status, Some(directory.owner));
        self.plan_transfer(source_status, Kind::Move { target: target_status.path.clone() }, trash_root);
        Ok(())
    }

    /// Moves a dropped table's directory from the trash back to `target_status.path`.
    pub fn restore_directory(
        &mut self,
        trashed_status: &PathStatus,
        target_status: &PathStatus,
        table_id: Id,
    ) -> AttemptResult<()> {
        self.require_status(trashed_status)?;
        trashed_status.file_type.as_ref().map_err(|cause| build_move_error(trashed_status, target_status, cause))?;
        self.check_move_target(trashed_status, target_status, table_id, true)?;
        let trash_directory = trashed_status
            .path
            .ancestors()
            .map(CanonicalPath::from_trusted)
            .find(|ancestor| ancestor.name() == TRASH_NAME);
        let trash_root = trash_directory
            .and_then(|directory| directory.parent())
            .unwrap_or_else(|| self.choose_trash_root(target_status, None));
        self.plan_transfer(trashed_status, Kind::Move { target: target_status.path.clone() }, trash_root);
        Ok(())
    }

    /// Removes the directory of a dropped database if it is empty and the server is authorized to manage it.
    pub fn prune_database_directory(&mut self, location: &Location, is_created_by_server: bool) -> AttemptResult<()> {
        let status = self.get_status(location, Depth::FileType)?;
        let roots = &self.probes.roots;
        let has_authority = is_created_by_server || roots.iter().any(|root| status.path.is_strictly_inside(root));
        let contains_root = roots.iter().any(|root| root.relative_to(&status.path).is_some());
        if status.file_type == Ok(FileType::Directory)
            && has_authority
            && !contains_root
            && !self.is_path_in_use(&status.path)?
        {
            self.plan.prunes.push(Prune { path: status.path.clone(), boundary_directory: None });
        }
        Ok(())
    }

    fn check_move_target(
        &self,
        source_status: &PathStatus,
        target_status: &PathStatus,
        table_id: Id,
        is_whole_table: bool,
    ) -> AttemptResult<()> {
        self.require_status(target_status)?;
        check_location(target_status)?;
        let conflict_cause = match &target_status.file_type {
            Err(cause) => Some(cause.clone()),
            Ok(FileType::Missing) if source_status.path.root() != target_status.path.root() => {
                Some("the target is on a different filesystem".into())
            }
            Ok(FileType::Missing)
                if source_status.path.is_in_bucket() && target_status.path.is_strictly_inside(&source_status.path) =>
            {
                Some("the target is inside the source".into())
            }
            Ok(FileType::Missing) => self.find_target_conflict(&target_status.path, table_id, is_whole_table)?,
            Ok(_) => Some("the target already exists".into()),
        };
        conflict_cause.map_or(Ok(()), |cause| Err(build_move_error(source_status, target_status, &cause).into()))
    }

    /// Plans the deletion of `directory`. If `reader_ids` is not empty, the files are moved to the trash even with
    /// `purge`. Otherwise, files in an object store are always purged.
    fn plan_delete(
        &mut self,
        directory: OwnedDirectory,
        purge: bool,
        reader_ids: &[Id],
        contents_only: bool,
        table_id: Option<Id>,
    ) {
        let purge = (purge || directory.status.path.is_in_bucket()) && reader_ids.is_empty();
        let trash_root = self.choose_trash_root(directory.status, Some(directory.owner));
        self.plan_transfer(directory.status, Kind::Delete { purge, contents_only, table_id }, trash_root);
    }

    fn plan_transfer(&mut self, source_status: &PathStatus, kind: Kind, trash_root: CanonicalPath) {
        self.plan.transfers.push(Transfer {
            source: source_status.path.clone(),
            kind,
            trash_root,
            is_missing: source_status.is_missing(),
        });
    }

    /// Marks the tables `reader_ids` as secondary, so that they do not take precedence over the next owner of `path`.
    fn mark_secondary(&self, reader_ids: &[Id], path: &CanonicalPath) -> Result<()> {
        Ok(reader_ids
            .iter()
            .try_for_each(|table_id| self.txn.set_table_paths_secondary(*table_id, path.as_str(), true))?)
    }

    /// Selects the trash root for `source_status.path`. The candidates are the enclosing warehouse or `--managed-path`,
    /// and the parents of the database directory, the table directory and the source. Each failed staging attempt
    /// selects the next candidate.
    fn choose_trash_root(&mut self, source_status: &PathStatus, owner: Option<&Owner>) -> CanonicalPath {
        let is_ancestor = |path: &&CanonicalPath| source_status.path.is_strictly_inside(path);
        let root = self.probes.roots.iter().find(is_ancestor);
        let database_path =
            owner.and_then(|owner| owner.database_paths.iter().copied().find(is_ancestor)).filter(|_| root.is_none());
        let table_path = owner.map(|owner| &owner.root_status.path).filter(is_ancestor);
        let parents =
            database_path.into_iter().chain(table_path).chain([&source_status.path]).filter_map(CanonicalPath::parent);
        let mut candidates = Vec::from_iter(root.cloned().into_iter().chain(parents));
        candidates.dedup();
        self.plan.has_fallback_trash_root |= self.staging_attempt + 1 < candidates.len();
        let trash_root = candidates.into_iter().take(self.staging_attempt + 1).next_back();
        trash_root.unwrap_or_else(|| source_status.path.clone())
    }

    /// Plans the removal of the empty directories between a partition's directory and its table's root.
    fn prune_ancestors(&mut self, OwnedDirectory { owner, status, .. }: OwnedDirectory) {
        let parent = status.path.parent().filter(|parent| parent.is_strictly_inside(&owner.root_status.path));
        let prune = parent.map(|path| Prune { path, boundary_directory: Some(owner.root_status.path.clone()) });
        if prune.as_ref() != self.plan.prunes.last() {
            self.plan.prunes.extend(prune);
        }
    }
}

/// Returns the owner's id if `directory` is the table root, whose partitions are moved or emptied with it, or else an
/// empty set.
fn get_removed_table_ids(directory: OwnedDirectory) -> HashSet<Id> {
    directory.is_table_root.then_some(directory.owner.table.id).into_iter().collect()
}

/// Returns the other readers of a directory that may be moved or deleted, `None` if there is nothing to do, or the
/// cause of a rejection.
fn require_permitted(decision: GuardDecision) -> Result<Option<Vec<Id>>, String> {
    match decision {
        GuardDecision::Exclusive => Ok(Some(Vec::new())),
        GuardDecision::Shared(reader_ids) => Ok(Some(reader_ids)),
        GuardDecision::Missing => Ok(None),
        GuardDecision::Foreign(cause) | GuardDecision::InUse(cause) | GuardDecision::Unmanaged(cause) => Err(cause),
    }
}

fn build_drop_error(directory: OwnedDirectory, cause: &str) -> Error {
    let (location, table) = (&directory.status.location, &directory.owner.table.name);
    Error::conflict(format!("cannot delete {location} of table {table}: {cause}. {METADATA_ONLY_HINT}"))
}

fn build_move_error(source_status: &PathStatus, target_status: &PathStatus, cause: &str) -> Error {
    Error::InvalidOperation(format!("cannot move {} to {}: {cause}", source_status.location, target_status.location))
}
