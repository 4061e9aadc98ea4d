//! Lists, resumes and abandons failed or suspended file operations on behalf of an operator.

use super::intent::Intent;
use super::manager::IntentManager;
use super::recovery::RESTORED_STORE;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::{Entity, Error, Result};
use crate::store::{FOREIGN_ORIGIN, Id, IntentRow, TrashRow};
use crate::warehouse::Location;
use crate::wire::hive::{PendingFileOperation, PendingFileOperations};

/// The maximum number of trash directories in one listing.
const MAX_LISTED_TRASH: i64 = 1000;

impl IntentManager<'_> {
    /// Lists the intents that have failed or are suspended, and the trash that could not be deleted or is suspended.
    pub fn list_pending_file_operations(&self) -> Result<PendingFileOperations> {
        let origin = self.catalog.shared.store.get_instance_id();
        self.catalog.read(|txn| {
            let mut operations = Vec::from_iter(txn.list_intents()?.into_iter().filter_map(describe_intent));
            let suspended_intent_count = operations.iter().filter(|operation| operation.is_suspended).count() as i64;
            let (failing_trash_count, suspended_trash_count) = txn.count_pending_trash(origin)?;
            let failing_count = operations.len() as i64 - suspended_intent_count + failing_trash_count;
            operations.extend(
                txn.list_pending_trash(origin, MAX_LISTED_TRASH)?.into_iter().map(|row| describe_trash(row, origin)),
            );
            Ok(PendingFileOperations {
                operations,
                failing_count,
                suspended_count: suspended_intent_count + suspended_trash_count,
            })
        })
    }

    /// Recovers the pending intent `id` immediately.
    pub fn resume_file_operation(&self, id: Id) -> Result<()> {
        let row = self.load_pending_intent(id)?;
        tracing::info!(user = self.catalog.caller.user, "resumed file operation {id}");
        self.recover_intent(&row, true)
    }

    /// Deletes the pending intent `id` and releases its claims, without modifying any file.
    pub fn abandon_file_operation(&self, id: Id) -> Result<()> {
        let row = self.load_pending_intent(id)?;
        tracing::info!(user = self.catalog.caller.user, "abandoned file operation {id}");
        Ok(self
            .catalog
            .write(WriteAction::UpdateIntent, &[WriteObject::Id(id)], |txn| txn.delete_intent(row.version))?)
    }

    /// Allows the sweeper to delete the trash inherited by a restored store when that trash expires.
    pub fn resume_suspended_trash(&self) -> Result<()> {
        let origin = self.catalog.shared.store.refresh_instance_id()?;
        tracing::info!(user = self.catalog.caller.user, "resumed the suspended trash");
        Ok(self.catalog.write(WriteAction::UpdateTrash, &[WriteObject::Server], |txn| txn.adopt_trash(origin))?)
    }

    /// Deletes the rows of the trash inherited by a restored store. The original store deletes the files.
    pub fn abandon_suspended_trash(&self) -> Result<()> {
        let origin = self.catalog.shared.store.refresh_instance_id()?;
        tracing::info!(user = self.catalog.caller.user, "abandoned the suspended trash");
        Ok(self
            .catalog
            .write(WriteAction::UpdateTrash, &[WriteObject::Server], |txn| txn.delete_foreign_trash(origin))?)
    }

    fn load_pending_intent(&self, id: Id) -> Result<IntentRow> {
        let row = self.catalog.read(|txn| Ok(txn.get_intent(id)?))?.filter(|row| row.error.is_some());
        row.ok_or_else(|| Error::NotFound(Entity::FileOperation, format!("pending file operation {id}")))
    }
}

fn describe_intent(row: IntentRow) -> Option<PendingFileOperation> {
    let intent = serde_json::from_str::<Intent>(&row.plan);
    Some(PendingFileOperation {
        id: Some(row.version.id),
        description: intent.map_or_else(|_| "a corrupt intent".into(), |intent| intent.describe()),
        cause: row.error?,
        is_suspended: row.origin == FOREIGN_ORIGIN,
    })
}

fn describe_trash(row: TrashRow, origin: i64) -> PendingFileOperation {
    let is_suspended = row.origin != origin;
    PendingFileOperation {
        id: None,
        description: format!("delete {} from the trash", Location::from_trusted(row.location)),
        cause: row.error.filter(|_| !is_suspended).unwrap_or_else(|| RESTORED_STORE.into()),
        is_suspended,
    }
}
