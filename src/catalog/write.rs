//! The single entry point of all write transactions, including maintenance.
//!
//! [`Catalog::attempt_write`] receives the caller, the action and the target objects before the transaction begins.

use std::fmt;

pub(super) use super::action::WriteAction;
use super::{Catalog, CatalogName, DatabaseName, TableName};
use crate::store::{self, Id, LockSet, TxnOutcome, Workload, WriteTxn};

/// The target object of a write.
#[derive(Clone, Copy)]
pub(super) enum WriteObject<'a> {
    /// State outside any catalog, such as roles and tokens, or objects that only the transaction can determine.
    Server,
    Catalog(&'a CatalogName),
    Database(&'a DatabaseName),
    Table(&'a TableName),
    /// The id of a lock, an intent, or a live or dropped database or table.
    Id(Id),
}

impl fmt::Debug for WriteObject<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Server => formatter.write_str("server"),
            Self::Catalog(name) => write!(formatter, "catalog {name}"),
            Self::Database(name) => write!(formatter, "database {name}"),
            Self::Table(name) => write!(formatter, "table {name}"),
            Self::Id(id) => write!(formatter, "id {id}"),
        }
    }
}

/// Returns the locks that a write to `objects` is expected to need. The store adds any missing locks.
pub(super) fn build_locks(objects: &[WriteObject]) -> LockSet {
    let mut locks = LockSet::default();
    for object in objects {
        match object {
            WriteObject::Catalog(name) => locks.insert_name(&[name.as_str()]),
            WriteObject::Database(name) => locks.insert_name(&[name.catalog().as_str(), name.name()]),
            WriteObject::Table(name) => {
                locks.insert_name(&[name.catalog().as_str(), name.database().name(), name.name()])
            }
            WriteObject::Server | WriteObject::Id(_) => {}
        }
    }
    locks
}

impl Catalog {
    /// Runs `work` as one transaction, which commits only if `work` succeeds. `work` may run more than once. For file
    /// operations, use `run_operation`.
    pub(super) fn write<T: Send, E: From<store::Error> + Send>(
        &self,
        action: WriteAction,
        objects: &[WriteObject],
        mut work: impl FnMut(&WriteTxn) -> Result<T, E> + Send,
    ) -> Result<T, E> {
        self.attempt_write(action, objects, &mut build_locks(objects), |txn| TxnOutcome::from_result(work(txn)))?
    }

    /// Runs `work` as one transaction, which commits or rolls back according to the outcome that `work` returns. Adds
    /// the locks that the transaction needed to `locks`.
    pub(super) fn attempt_write<T: Send>(
        &self,
        action: WriteAction,
        objects: &[WriteObject],
        locks: &mut LockSet,
        work: impl FnMut(&WriteTxn) -> (TxnOutcome, T) + Send,
    ) -> store::Result<T> {
        tracing::trace!(user = self.caller.user, action = action.as_str(), ?objects, "write transaction");
        let workload = if action == WriteAction::UpdateLocks { Workload::ClientLocks } else { Workload::Write };
        self.shared.store.write_with_outcome(workload, locks, work)
    }
}
