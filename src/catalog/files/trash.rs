//! The trash: the staging directories of committed operations, retained for the retention period.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use super::manager::IntentManager;
use super::staging::remove_empty_trash;
use super::transfer::TRASH_NAME;
use crate::catalog::retention::get_pending_retries;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Error, Result, to_millis};
use crate::store::{Id, Millis, ReadTxn, Workload, WriteTxn};
use crate::warehouse::{CanonicalPath, ProbeTimeout};

/// The delay before a failed directory deletion is retried.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);

/// The maximum number of directories that one pass deletes.
const BATCH_SIZE: i64 = 256;

/// Returns, for each of `directories`, the id of an intent that claims that directory, an ancestor or a descendant.
fn find_intents_using(txn: &ReadTxn, directories: &[CanonicalPath]) -> Result<Vec<Option<Id>>> {
    let ancestors = BTreeSet::from_iter(directories.iter().flat_map(|directory| directory.ancestors()));
    let claims = txn.list_exclusive_claims(&Vec::from_iter(ancestors), &to_strs(directories))?;
    let claims = Vec::from_iter(claims.into_iter().map(|(path, id)| (CanonicalPath::from_trusted(path), id)));
    let find_intent = |directory: &CanonicalPath| {
        let overlaps =
            |path: &CanonicalPath| directory.relative_to(path).is_some() || path.is_strictly_inside(directory);
        claims.iter().find(|(path, _)| overlaps(path)).map(|(_, id)| *id)
    };
    Ok(directories.iter().map(find_intent).collect())
}

fn to_strs(directories: &[CanonicalPath]) -> Vec<&str> {
    directories.iter().map(|directory| directory.as_str()).collect()
}

impl WriteAttempt<'_> {
    /// Returns whether `path` is in a trash directory whose deletion has not started.
    pub fn is_in_intact_trash(&self, path: &CanonicalPath) -> Result<bool> {
        let is_trash_directory =
            |ancestor: &CanonicalPath| ancestor.parent().is_some_and(|parent| parent.name() == TRASH_NAME);
        let directory = path.ancestors().map(CanonicalPath::from_trusted).find(is_trash_directory);
        Ok(directory.map_or(Ok(false), |directory| self.txn.has_intact_trash(directory.as_str()))?)
    }
}

impl IntentManager<'_> {
    pub(super) fn add_trash(&self, txn: &WriteTxn, directory: &CanonicalPath, trashed_at: Millis) -> Result<()> {
        Ok(txn.add_trash(directory.as_str(), trashed_at, self.catalog.shared.store.get_instance_id())?)
    }

    /// Deletes one batch of expired trash directories, and returns whether more may remain. A row is deleted only after
    /// its directory. Trash inherited by a restored store requires operator action.
    pub(in crate::catalog) fn sweep_trash(&self) -> Result<bool> {
        let catalog = self.catalog;
        let origin = catalog.shared.store.refresh_instance_id()?;
        let due_directories = catalog.read_log(Workload::Scan, |txn| {
            let pending_retries = get_pending_retries(catalog.now(), RETRY_INTERVAL);
            let paths = txn.list_due_trash(origin, catalog.load_sweep_cutoff(txn)?, pending_retries, BATCH_SIZE)?;
            Ok(Vec::from_iter(paths.into_iter().map(CanonicalPath::from_trusted)))
        })?;
        if due_directories.is_empty() {
            return Ok(false);
        }
        let expired_directories = catalog
            .write(WriteAction::UpdateTrash, &[WriteObject::Server], |txn| self.expire_trash(txn, &due_directories))?;
        let delete_directory =
            |directory: &CanonicalPath| self.delete_trash_directory(directory).then(|| directory.clone());
        let results =
            catalog.warehouse().map_concurrently(&expired_directories, |directory| directory, delete_directory);
        let deleted_directories = Vec::from_iter(results.into_iter().flatten());
        catalog.write(WriteAction::UpdateTrash, &[WriteObject::Server], |txn| {
            for (directory, intent_id) in deleted_directories.iter().zip(find_intents_using(txn, &deleted_directories)?)
            {
                // `directory` may only have appeared to be missing, because another operation has staged the table
                // directory that contains it.
                if intent_id.is_none() {
                    txn.delete_trash(directory.as_str())?;
                }
            }
            Ok::<_, Error>(())
        })?;
        Ok(due_directories.len() as i64 == BATCH_SIZE)
    }

    /// Marks the unused `directories` as not restorable, and returns them.
    fn expire_trash(&self, txn: &WriteTxn, directories: &[CanonicalPath]) -> Result<Vec<CanonicalPath>> {
        // Stores of format 2 accepted locations in the trash.
        let occupied_paths = txn.list_occupied_directories(&to_strs(directories))?;
        let retry_at = self.catalog.now() + to_millis(RETRY_INTERVAL);
        let mut expired_directories = Vec::new();
        for (directory, intent_id) in directories.iter().zip(find_intents_using(txn, directories)?) {
            let path = directory.as_str();
            if let Some(id) = intent_id {
                let cause = format!("file operation {id} is moving it, or restoring a table from it");
                txn.set_trash_error(path, &cause, retry_at)?;
            } else if occupied_paths.iter().any(|occupied_path| occupied_path == path) {
                txn.set_trash_error(path, "a database, table or partition is located in it", retry_at)?;
            } else {
                txn.expire_trash(path)?;
                expired_directories.push(directory.clone());
            }
        }
        Ok(expired_directories)
    }

    /// Deletes the trash directory `directory` as its owner, and returns true on success. Errors are recorded in the
    /// store.
    pub(super) fn delete_trash_directory(&self, directory: &CanonicalPath) -> bool {
        let delete_directory = || {
            let open_filesystem =
                |user: Option<&str>| self.catalog.warehouse().open_filesystem(directory, user, ProbeTimeout::Long);
            let filesystem = open_filesystem(open_filesystem(None)?.get_owner(directory)?.as_deref())?;
            filesystem.remove_directory(directory)?;
            remove_empty_trash(self.catalog.warehouse(), &*filesystem, directory);
            io::Result::Ok(())
        };
        let Err(cause) = delete_directory() else { return true };
        tracing::warn!("{directory} could not be deleted from the trash, and will be retried: {cause}");
        let retry_at = self.catalog.now() + to_millis(RETRY_INTERVAL);
        // The row remains even if this write fails, so the sweeper retries the deletion.
        let _ = self.catalog.write(WriteAction::UpdateTrash, &[WriteObject::Server], |txn| {
            txn.set_trash_error(directory.as_str(), &cause.to_string(), retry_at)
        });
        false
    }
}
