//! The rows of grants, keyed by the id of the owning database or table.

use super::backend::values;
use super::lock_tracker::{ROLES, Resource};
use super::{Id, ReadTxn, Result, WriteTxn};

fn get_resource(owner: Id) -> Resource<'static> {
    if owner == 0 { ROLES } else { Resource::Owner(owner) }
}

impl ReadTxn<'_> {
    /// Returns the name and body of each grant of `owner` whose name starts with `prefix`, ordered by name.
    pub fn list_grants(&self, owner: Id, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        self.lock_shared(get_resource(owner))?;
        self.query_all(
            "SELECT name, body FROM grants WHERE owner_id = ?1 AND name >= ?2 AND name < ?3 ORDER BY name",
            values![owner, prefix, format!("{prefix}{}", char::MAX)],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn has_grant(&self, owner: Id, name: &str) -> Result<bool> {
        self.lock_shared(get_resource(owner))?;
        self.has_rows("SELECT 1 FROM grants WHERE owner_id = ?1 AND name = ?2", values![owner, name])
    }

    pub fn has_grants(&self, owner: Id) -> Result<bool> {
        self.lock_shared(get_resource(owner))?;
        self.has_rows("SELECT 1 FROM grants WHERE owner_id = ?1 LIMIT 1", values![owner])
    }

    pub fn list_grant_owners(&self) -> Result<Vec<Id>> {
        self.query_all("SELECT DISTINCT owner_id FROM grants ORDER BY owner_id", values![], |row| row.get(0))
    }
}

impl WriteTxn<'_> {
    pub fn put_grant(&self, owner: Id, name: &str, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            get_resource(owner),
            "INSERT INTO grants (owner_id, name, body) VALUES (?1, ?2, ?3)
             ON CONFLICT (owner_id, name) DO UPDATE SET body = ?3",
            values![owner, name, body],
        )
    }

    pub fn delete_grant(&self, owner: Id, name: &str) -> Result<()> {
        self.execute_deferred(
            get_resource(owner),
            "DELETE FROM grants WHERE owner_id = ?1 AND name = ?2",
            values![owner, name],
        )
    }
}
