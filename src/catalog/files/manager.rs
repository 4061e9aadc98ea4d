//! Defines `IntentManager`, which manages intents and the trash. The sibling modules implement most of its methods.

use std::time::Duration;

use super::tracker::Lease;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::{Catalog, Result};
use crate::store::{Id, IntentVersion};

/// Reserves paths, completes and recovers file operations, and empties the trash, on behalf of the catalog's caller.
#[derive(Clone, Copy)]
pub struct IntentManager<'a> {
    pub(super) catalog: &'a Catalog,
}

impl Catalog {
    pub fn intent_manager(&self) -> IntentManager<'_> {
        IntentManager { catalog: self }
    }
}

impl IntentManager<'_> {
    pub(super) fn create_lease(&self, id: Id, epoch: i64) -> Lease {
        self.catalog.shared.intents.create_lease(IntentVersion { id, server: self.catalog.server_id(), epoch })
    }

    /// Waits until a completion is deferred.
    pub async fn wait_for_deferred_completion(self) {
        self.catalog.shared.intents.wait_for_completion().await;
    }

    pub fn has_completion_older_than(&self, age: Duration) -> bool {
        self.catalog.shared.intents.has_completion_older_than(age)
    }

    /// Records the deferred completions. On failure, they remain deferred.
    pub fn record_completions(&self) -> Result<()> {
        let mut batch = self.catalog.shared.intents.new_batch();
        if !batch.include_all() {
            return Ok(());
        }
        self.catalog.write(WriteAction::UpdateIntent, &[WriteObject::Server], |txn| batch.record(txn))?;
        batch.confirm();
        Ok(())
    }
}
