//! The rows of tables' constraints, and of the references that foreign keys create between tables.

use super::backend::values;
use super::lock_tracker::Resource;
use super::{Id, ReadTxn, Result, WriteTxn};

impl ReadTxn<'_> {
    pub fn get_constraints(&self, table_id: Id) -> Result<Option<Vec<u8>>> {
        self.lock_shared(Resource::Owner(table_id))?;
        self.query_optional("SELECT body FROM constraints WHERE table_id = ?1", values![table_id], |row| row.get(0))
    }

    pub fn list_constrained_tables(&self) -> Result<Vec<Id>> {
        self.query_all("SELECT table_id FROM constraints ORDER BY table_id", values![], |row| row.get(0))
    }

    /// Returns the ids of the live or dropped tables that have ever had a foreign key to `parent_id`.
    pub fn list_child_tables(&self, parent_id: Id) -> Result<Vec<Id>> {
        self.lock_exclusive(Resource::Owner(parent_id))?;
        let statement = "SELECT child_id FROM table_references WHERE parent_id = ?1 ORDER BY child_id";
        self.query_all(statement, values![parent_id], |row| row.get(0))
    }

    pub fn has_reference(&self, parent_id: Id, child_id: Id) -> Result<bool> {
        let statement = "SELECT 1 FROM table_references WHERE parent_id = ?1 AND child_id = ?2";
        self.has_rows(statement, values![parent_id, child_id])
    }
}

impl WriteTxn<'_> {
    pub fn put_constraints(&self, table_id: Id, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "INSERT INTO constraints (table_id, body) VALUES (?1, ?2) ON CONFLICT (table_id) DO UPDATE SET body = ?2",
            values![table_id, body],
        )
    }

    pub fn add_reference(&self, parent_id: Id, child_id: Id) -> Result<()> {
        self.lock_shared(Resource::Owner(parent_id))?;
        self.execute_deferred(
            Resource::Owner(child_id),
            "INSERT INTO table_references (parent_id, child_id) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
            values![parent_id, child_id],
        )
    }
}
