//! Two-phase locking for concurrent write transactions.
//!
//! Each statement names the [`Resource`] that it reads or changes. A transaction acquires all its locks, in one global
//! order, before its first statement, so locks cannot deadlock. If a statement needs a lock that is not held, the
//! transaction is rolled back at its end, and runs again with that lock. Callers therefore need not list their locks.

use super::backend::values;
use super::lock_set::LockMode;
use super::lock_tracker::Resource;
use super::{Id, ReadTxn, Result};

impl ReadTxn<'_> {
    /// Declares that the transaction reads the rows of `resource` itself.
    pub(super) fn lock_shared(&self, resource: Resource) -> Result<()> {
        self.require_lock(resource, LockMode::Shared)
    }

    /// Declares that the transaction changes `resource`, or reads a range of the resources within it.
    pub(super) fn lock_exclusive(&self, resource: Resource) -> Result<()> {
        self.require_lock(resource, LockMode::Exclusive)
    }

    /// Records that the owner `id` has `name`, so that locking the owner needs no query.
    pub(super) fn register_owner(&self, id: Id, name: &[&str]) {
        self.locks.inspect(|tracker| tracker.register_owner(id, name, self.is_dry_run()));
    }

    fn require_lock(&self, resource: Resource, mode: LockMode) -> Result<()> {
        // An unknown owner's name is read without a lock. This is safe: the transaction commits only if it already held
        // the lock on that name.
        if let Some(tracker) = self.locks
            && !tracker.require(resource, mode)
            && let Resource::Owner(id) = resource
            && let Some(name) = self.find_owner_name(id)?
        {
            self.register_owner(id, &Vec::from_iter(name.iter().map(String::as_str)));
            tracker.require(resource, mode);
        }
        Ok(())
    }

    fn find_owner_name(&self, id: Id) -> Result<Option<Vec<String>>> {
        self.query_optional(
            "SELECT catalog, database_name, name FROM tables WHERE id = ?1
             UNION ALL SELECT catalog, name, NULL FROM databases WHERE id = ?1",
            values![id],
            |row| Ok([row.get::<Option<String>>(0)?, row.get(1)?, row.get(2)?].into_iter().flatten().collect()),
        )
    }
}
