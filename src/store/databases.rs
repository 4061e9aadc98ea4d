//! The rows of databases.

use super::backend::values;
use super::lock_tracker::Resource;
use super::txn::get_descendant_bounds;
use super::{Id, Millis, ReadTxn, Result, WriteTxn};

pub struct DatabaseRow {
    pub id: Id,
    pub location: String,
    pub path: String,
    pub is_created_by_server: bool,
    pub body: Vec<u8>,
}

impl ReadTxn<'_> {
    pub fn get_database(&self, catalog: &str, name: &str) -> Result<Option<DatabaseRow>> {
        self.lock_shared(Resource::Name(&[catalog, name]))?;
        self.query_optional(
            "SELECT id, location, path, is_created_by_server, body FROM databases
             WHERE catalog = ?1 AND name = ?2 AND dropped_at IS NULL",
            values![catalog, name],
            |row| {
                self.register_owner(row.get(0)?, &[catalog, name]);
                Ok(DatabaseRow {
                    id: row.get(0)?,
                    location: row.get(1)?,
                    path: row.get(2)?,
                    is_created_by_server: row.get(3)?,
                    body: row.get(4)?,
                })
            },
        )
    }

    pub fn list_database_names(&self, catalog: &str) -> Result<Vec<String>> {
        self.lock_exclusive(Resource::Name(&[catalog]))?;
        self.query_all(
            "SELECT name FROM databases WHERE catalog = ?1 AND dropped_at IS NULL ORDER BY name",
            values![catalog],
            |row| row.get(0),
        )
    }

    /// Returns the name of a database located at or under `path`.
    pub fn find_database_within(&self, path: &str) -> Result<Option<String>> {
        self.lock_exclusive(Resource::Path(path))?;
        let (lower_bound, upper_bound) = get_descendant_bounds(path);
        self.query_optional(
            "SELECT name FROM databases WHERE path = ?1 AND dropped_at IS NULL
             UNION ALL SELECT name FROM databases WHERE path > ?2 AND path < ?3 AND dropped_at IS NULL LIMIT 1",
            values![path, lower_bound, upper_bound],
            |row| row.get(0),
        )
    }

    /// Returns the id, location and path of every database, including tombstones.
    pub fn list_database_paths(&self) -> Result<Vec<(Id, String, String)>> {
        self.query_all("SELECT id, location, path FROM databases", values![], |row| {
            Ok((row.get(0)?, row.get(1)?, row.get(2)?))
        })
    }
}

impl WriteTxn<'_> {
    /// Sets the path to `path` if it is still `old_path`, and clears `is_created_by_server`.
    pub fn update_database_path(&self, id: Id, old_path: &str, path: &str) -> Result<()> {
        self.lock_exclusive(Resource::Path(path))?;
        self.execute_deferred(
            Resource::Owner(id),
            "UPDATE databases SET path = ?3, is_created_by_server = 0 WHERE id = ?1 AND path || '' = ?2",
            values![id, old_path, path],
        )
    }

    pub fn put_database(&self, catalog: &str, name: &str, row: &DatabaseRow) -> Result<()> {
        self.register_owner(row.id, &[catalog, name]);
        self.lock_exclusive(Resource::Path(&row.path))?;
        self.execute_deferred(
            Resource::Name(&[catalog, name]),
            "INSERT INTO databases (id, catalog, name, location, path, is_created_by_server, body)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT (id) DO UPDATE SET location = ?4, path = ?5, is_created_by_server = ?6, body = ?7",
            values![row.id, catalog, name, row.location, row.path, row.is_created_by_server, row.body],
        )
    }

    /// Marks the database `id` as dropped at `now`, leaving its row as a tombstone.
    pub fn mark_database_dropped(&self, id: Id, now: Millis) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(id),
            "UPDATE databases SET dropped_at = ?2 WHERE id = ?1",
            values![id, now],
        )
    }
}
