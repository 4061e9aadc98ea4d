//! The rows of tables and views.

use std::ops::ControlFlow;

use super::backend::{Row, Value, values};
use super::lock_tracker::Resource;
use super::{Error, Id, Millis, ReadTxn, Result, WriteTxn};

pub struct TableRow {
    pub id: Id,
    pub database_id: Id,
    pub is_created_by_server: bool,
    /// Incremented by each change to the row.
    pub version: i64,
    pub body: Vec<u8>,
}

/// The columns that duplicate fields of a table's body.
pub struct TableColumns<'a> {
    pub catalog: &'a str,
    pub database: &'a str,
    pub name: &'a str,
    pub table_type: &'a str,
    pub location: Option<&'a str>,
}

/// Builds a `SELECT` of the columns that `read_table` decodes, followed by `$clauses`.
macro_rules! select_tables {
    ($clauses:literal) => {
        concat!("SELECT id, database_id, is_created_by_server, version, body, name FROM tables ", $clauses)
    };
}

pub(super) use select_tables;

const SELECT_BY_NAME: &str =
    select_tables!("WHERE catalog = ?1 AND database_name = ?2 AND name = ?3 AND dropped_at IS NULL");

pub(super) fn read_table(row: Row) -> Result<TableRow> {
    Ok(TableRow {
        id: row.get(0)?,
        database_id: row.get(1)?,
        is_created_by_server: row.get(2)?,
        version: row.get(3)?,
        body: row.get(4)?,
    })
}

impl ReadTxn<'_> {
    pub fn get_table(&self, catalog: &str, database: &str, name: &str) -> Result<Option<TableRow>> {
        self.lock_shared(Resource::Name(&[catalog, database, name]))?;
        let row = self.query_optional(SELECT_BY_NAME, values![catalog, database, name], read_table)?;
        Ok(row.inspect(|row| self.register_owner(row.id, &[catalog, database, name])))
    }

    /// Visits the tables that exist among `names`, in that order.
    pub fn for_each_named_table<E: From<Error>>(
        &self,
        catalog: &str,
        database: &str,
        names: &[&str],
        mut visit: impl FnMut(TableRow) -> Result<(), E>,
    ) -> Result<(), E> {
        names.iter().try_for_each(|name| self.lock_shared(Resource::Name(&[catalog, database, name])))?;
        let sets = names.iter().map(|name| [catalog, database, name].map(Value::Text));
        self.query_batch(SELECT_BY_NAME, sets, |row| {
            if self.locks.is_some() {
                self.register_owner(row.get(0)?, &[catalog, database, row.get(5)?]);
            }
            visit(read_table(row)?).map(ControlFlow::Continue)
        })
    }

    pub fn get_table_by_id(&self, id: Id) -> Result<Option<TableRow>> {
        self.lock_shared(Resource::Owner(id))?;
        // A plain `IS NULL` would let PostgreSQL choose the index of live tables' names.
        self.query_optional(select_tables!("WHERE id = ?1 AND coalesce(dropped_at, -1) < 0"), values![id], read_table)
    }

    /// Visits every table of every catalog.
    pub fn for_each_live_table<E: From<Error>>(
        &self,
        mut visit: impl FnMut(TableRow) -> Result<(), E>,
    ) -> Result<(), E> {
        let statement = select_tables!("WHERE dropped_at IS NULL");
        self.for_each_row(statement, values![], |row| visit(read_table(row)?).map(ControlFlow::Continue)).map(drop)
    }

    pub fn list_table_ids(&self) -> Result<Vec<Id>> {
        self.query_all("SELECT id FROM tables WHERE dropped_at IS NULL", values![], |row| row.get(0))
    }

    /// Visits the names of a database's tables, in order.
    pub fn for_each_table_name<E: From<Error>>(
        &self,
        catalog: &str,
        database: &str,
        mut visit: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        self.lock_exclusive(Resource::Name(&[catalog, database]))?;
        self.for_each_row(
            "SELECT name FROM tables WHERE catalog = ?1 AND database_name = ?2 AND dropped_at IS NULL ORDER BY name",
            values![catalog, database],
            |row| visit(row.get(0)?).map(ControlFlow::Continue),
        )
        .map(drop)
    }

    /// Visits the body of each table in `database`, ordered by name.
    pub fn for_each_table<E: From<Error>>(
        &self,
        catalog: &str,
        database: &str,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.lock_exclusive(Resource::Name(&[catalog, database]))?;
        self.for_each_row(
            "SELECT body FROM tables WHERE catalog = ?1 AND database_name = ?2 AND dropped_at IS NULL ORDER BY name",
            values![catalog, database],
            |row| visit(row.get(0)?).map(ControlFlow::Continue),
        )
        .map(drop)
    }

    /// Visits the name and summary of each table in `database`, ordered by name.
    pub fn for_each_summary<E: From<Error>>(
        &self,
        catalog: &str,
        database: &str,
        mut visit: impl FnMut(&str, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.lock_exclusive(Resource::Name(&[catalog, database]))?;
        self.for_each_row(
            "SELECT name, (SELECT body FROM summaries WHERE table_id = tables.id) FROM tables
             WHERE catalog = ?1 AND database_name = ?2 AND dropped_at IS NULL ORDER BY name",
            values![catalog, database],
            |row| visit(row.get(0)?, row.get(1)?).map(ControlFlow::Continue),
        )
        .map(drop)
    }

    pub fn list_materialized_views(&self) -> Result<Vec<TableRow>> {
        self.query_all(
            select_tables!("WHERE type = 'MATERIALIZED_VIEW' AND dropped_at IS NULL ORDER BY id"),
            values![],
            read_table,
        )
    }
}

impl WriteTxn<'_> {
    pub fn put_summary(&self, table_id: Id, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "INSERT INTO summaries (table_id, body) VALUES (?1, ?2)
             ON CONFLICT (table_id) DO UPDATE SET body = ?2 WHERE summaries.body != ?2",
            values![table_id, body],
        )
    }

    pub fn put_table(&self, columns: &TableColumns, row: &TableRow) -> Result<()> {
        let TableColumns { catalog, database, name, table_type, location } = *columns;
        // Lock the old name too, in case this is a rename.
        self.lock_exclusive(Resource::Owner(row.id))?;
        self.register_owner(row.id, &[catalog, database, name]);
        self.execute_deferred(
            Resource::Name(&[catalog, database, name]),
            "INSERT INTO tables (id, database_id, catalog, database_name, name, type, location, is_created_by_server,
                 version, body)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
             ON CONFLICT (id) DO UPDATE SET database_id = ?2, database_name = ?4, name = ?5, type = ?6, location = ?7,
                 is_created_by_server = ?8, version = ?9, body = ?10",
            values![
                row.id,
                row.database_id,
                catalog,
                database,
                name,
                table_type,
                location,
                row.is_created_by_server,
                row.version,
                row.body
            ],
        )
    }

    /// Marks the table `id` as dropped at `now`, leaving its row as a tombstone. Its partition rows are not modified.
    pub fn mark_table_dropped(&self, id: Id, now: Millis) -> Result<()> {
        self.mark_table_paths_dropped(id)?;
        self.execute_deferred(Resource::Owner(id), "UPDATE tables SET dropped_at = ?2 WHERE id = ?1", values![id, now])
    }
}
