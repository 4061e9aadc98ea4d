//! The versions of tables, and the tombstones of restorable tables and databases.

use super::backend::{Row, values};
use super::lock_tracker::{Resource, TOMBSTONES};
use super::tables::{read_table, select_tables};
use super::{DatabaseRow, Id, Millis, ReadTxn, Result, TableRow, WriteTxn};

/// A dropped table and its drop time.
pub struct Tombstone {
    pub id: Id,
    /// The table's catalog, database and name.
    pub key: [String; 3],
    pub dropped_at: Millis,
}

fn read_tombstone(row: Row) -> Result<Tombstone> {
    Ok(Tombstone { id: row.get(0)?, key: [row.get(1)?, row.get(2)?, row.get(3)?], dropped_at: row.get(4)? })
}

impl ReadTxn<'_> {
    /// Returns the bodies of up to `limit` versions with `number < end_number`, newest first.
    pub fn list_versions(&self, table_id: Id, end_number: i64, limit: i64) -> Result<Vec<Vec<u8>>> {
        self.query_all(
            "SELECT body FROM versions WHERE table_id = ?1 AND number < ?2 ORDER BY number DESC LIMIT ?3",
            values![table_id, end_number, limit],
            |row| row.get(0),
        )
    }

    /// Returns up to `limit` tables with `dropped_at >= min_drop_time`, newest first. The list resumes after `cursor`,
    /// a drop time and an id.
    pub fn list_tombstones(
        &self,
        min_drop_time: Millis,
        cursor: Option<(Millis, Id)>,
        limit: i64,
    ) -> Result<Vec<Tombstone>> {
        let (time, id) = cursor.unwrap_or((Millis::MAX, Id::MAX));
        self.query_all(
            "SELECT id, catalog, database_name, name, dropped_at FROM tables
             WHERE dropped_at >= ?1 AND dropped_at <= ?2 AND (dropped_at + 0 < ?2 OR id + 0 < ?3)
             ORDER BY dropped_at DESC, id DESC LIMIT ?4",
            values![min_drop_time, time, id, limit],
            read_tombstone,
        )
    }

    /// As `list_tombstones`, for the tables of one name.
    pub fn list_named_tombstones(
        &self,
        [catalog, database, name]: [&str; 3],
        min_drop_time: Millis,
        cursor: Option<(Millis, Id)>,
        limit: i64,
    ) -> Result<Vec<Tombstone>> {
        self.lock_shared(Resource::Name(&[catalog, database, name]))?;
        self.lock_shared(TOMBSTONES)?;
        let (time, id) = cursor.unwrap_or((Millis::MAX, Id::MAX));
        self.query_all(
            "SELECT id, catalog, database_name, name, dropped_at FROM tables
             WHERE catalog = ?1 AND database_name = ?2 AND name = ?3
                 AND dropped_at >= ?4 AND dropped_at <= ?5 AND (dropped_at + 0 < ?5 OR id + 0 < ?6)
             ORDER BY dropped_at DESC, id DESC LIMIT ?7",
            values![catalog, database, name, min_drop_time, time, id, limit],
            read_tombstone,
        )
    }

    /// Returns the ids of all tables, live and dropped.
    pub fn list_all_table_ids(&self) -> Result<Vec<Id>> {
        self.query_all("SELECT id FROM tables ORDER BY id", values![], |row| row.get(0))
    }

    pub fn get_table_or_tombstone(&self, id: Id) -> Result<Option<TableRow>> {
        self.lock_shared(Resource::Owner(id))?;
        self.lock_shared(TOMBSTONES)?;
        self.query_optional(select_tables!("WHERE id = ?1"), values![id], read_table)
    }

    /// Returns the ids of all databases, live and dropped.
    pub fn list_all_database_ids(&self) -> Result<Vec<Id>> {
        self.query_all("SELECT id FROM databases ORDER BY id", values![], |row| row.get(0))
    }

    pub fn get_database_or_tombstone(&self, id: Id) -> Result<Option<DatabaseRow>> {
        self.lock_shared(Resource::Owner(id))?;
        self.lock_shared(TOMBSTONES)?;
        self.query_optional(
            "SELECT location, path, is_created_by_server, body FROM databases WHERE id = ?1",
            values![id],
            |row| {
                let (location, path) = (row.get(0)?, row.get(1)?);
                Ok(DatabaseRow { id, location, path, is_created_by_server: row.get(2)?, body: row.get(3)? })
            },
        )
    }

    pub fn is_database_dropped(&self, id: Id) -> Result<bool> {
        self.lock_shared(Resource::Owner(id))?;
        self.has_rows("SELECT 1 FROM databases WHERE id = ?1 AND coalesce(dropped_at, -1) >= 0", values![id])
    }
}

impl WriteTxn<'_> {
    pub fn put_version(&self, table_id: Id, number: i64, replaced_at: Option<Millis>, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "INSERT INTO versions (table_id, number, replaced_at, body) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (table_id, number) DO UPDATE SET replaced_at = ?3, body = ?4",
            values![table_id, number, replaced_at, body],
        )
    }

    /// Replaces the body of version `number` of `table_id`. Does nothing if the version has been deleted.
    pub fn update_version_body(&self, table_id: Id, number: i64, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            Resource::Unlocked,
            "UPDATE versions SET body = ?3 WHERE table_id = ?1 AND number = ?2",
            values![table_id, number, body],
        )
    }

    pub fn undrop_table(&self, id: Id) -> Result<()> {
        self.undrop_table_paths(id)?;
        self.execute_deferred(Resource::Owner(id), "UPDATE tables SET dropped_at = NULL WHERE id = ?1", values![id])
    }

    pub fn undrop_database(&self, id: Id) -> Result<()> {
        self.get_database_or_tombstone(id)?.map_or(Ok(()), |row| self.lock_exclusive(Resource::Path(&row.path)))?;
        self.execute_deferred(Resource::Owner(id), "UPDATE databases SET dropped_at = NULL WHERE id = ?1", values![id])
    }
}
