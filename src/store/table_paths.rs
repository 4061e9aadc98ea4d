//! The directories that tables occupy.

use std::ops::ControlFlow;

use super::backend::{Row, Value, values};
use super::lock_tracker::Resource;
use super::partitions::FIRST_SHARED_ROWS;
use super::txn::get_descendant_bounds;
use super::{Id, ReadTxn, Result, WriteTxn};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TablePathKind {
    /// The table's own directory.
    Table,
    /// A directory that contains some of the table's partitions, or is the location of one.
    Partitions,
}

#[derive(Clone, Debug)]
pub struct TablePath {
    pub id: Id,
    pub table_id: Id,
    pub kind: TablePathKind,
    pub location: String,
    pub path: String,
    /// Whether every other table at `path` takes precedence as its owner.
    pub is_secondary: bool,
}

/// Builds a `SELECT` of the columns that `read_table_path` decodes, followed by `$clauses`.
macro_rules! select_table_paths {
    ($clauses:literal) => {
        concat!("SELECT id, table_id, holds_partitions, location, path, is_secondary FROM table_paths ", $clauses)
    };
}

fn read_table_path(row: Row) -> Result<TablePath> {
    let kind = if row.get(2)? { TablePathKind::Partitions } else { TablePathKind::Table };
    Ok(TablePath {
        id: row.get(0)?,
        table_id: row.get(1)?,
        kind,
        location: row.get(3)?,
        path: row.get(4)?,
        is_secondary: row.get(5)?,
    })
}

impl ReadTxn<'_> {
    pub fn get_table_path(&self, table_id: Id, id: Id) -> Result<Option<TablePath>> {
        if let Some(table_path) = self.list_first_partition_paths(table_id)?.into_iter().find(|other| other.id == id) {
            return Ok(Some(table_path));
        }
        self.query_optional(select_table_paths!("WHERE id = ?1"), values![id], read_table_path)
    }

    /// As `list_first_descriptors`, for the table paths that contain partitions.
    pub(super) fn list_first_partition_paths(&self, table_id: Id) -> Result<Vec<TablePath>> {
        if self.prefetcher.is_none() {
            return Ok(Vec::new());
        }
        self.query_all(
            select_table_paths!("WHERE table_id = ?1 AND holds_partitions = 1 LIMIT ?2"),
            values![table_id, FIRST_SHARED_ROWS],
            read_table_path,
        )
    }

    pub fn list_table_paths(&self, table_id: Id, kind: TablePathKind) -> Result<Vec<TablePath>> {
        self.query_all(
            select_table_paths!("WHERE table_id = ?1 AND holds_partitions = ?2"),
            values![table_id, kind == TablePathKind::Partitions],
            read_table_path,
        )
    }

    pub fn find_partition_table_path(&self, table_id: Id, location: &str, path: &str) -> Result<Option<Id>> {
        // The caller adds the table path if it is missing, which a dry run cannot predict.
        self.lock_exclusive(Resource::Path(path))?;
        let first_paths = self.list_first_partition_paths(table_id)?;
        let id = first_paths.iter().find(|other| other.location == location && other.path == path).map(|row| row.id);
        if id.is_some() || self.has_all_shared_rows(&first_paths) {
            return Ok(id);
        }
        self.query_optional(
            "SELECT id FROM table_paths WHERE table_id = ?1 AND holds_partitions = 1 AND location = ?2 AND path = ?3",
            values![table_id, location, path],
            |row| row.get(0),
        )
    }

    /// Returns the table paths of `table_id` that contain partitions, and are at one of `locations`.
    pub fn list_partition_paths_at<'l>(
        &self,
        table_id: Id,
        locations: impl Iterator<Item = &'l str>,
    ) -> Result<Vec<TablePath>> {
        let mut table_paths = Vec::new();
        self.query_batch(
            select_table_paths!("WHERE table_id = ?1 AND holds_partitions = 1 AND location = ?2"),
            locations.map(|location| [Value::Integer(table_id), Value::Text(location)]),
            |row| read_table_path(row).map(|table_path| table_paths.push(table_path)).map(ControlFlow::Continue),
        )?;
        Ok(table_paths)
    }

    /// Returns the table paths of live tables that equal one of `paths`, in that order.
    pub fn list_table_paths_at<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Result<Vec<TablePath>> {
        let (paths, mut table_paths) = (Vec::from_iter(paths), Vec::new());
        paths.iter().try_for_each(|path| self.lock_shared(Resource::Path(path)))?;
        self.query_batch(
            select_table_paths!(
                "WHERE path = ?1 AND dropped_after_id = 0
                 AND (SELECT dropped_at IS NULL FROM tables WHERE id = table_paths.table_id)"
            ),
            paths.iter().map(|path| [Value::Text(path)]),
            |row| read_table_path(row).map(|table_path| table_paths.push(table_path)).map(ControlFlow::Continue),
        )?;
        Ok(table_paths)
    }

    /// Returns the live tables, other than `excluded_id`, that have a table path under `path`.
    pub fn list_tables_under(&self, path: &str, excluded_id: Option<Id>) -> Result<Vec<Id>> {
        self.lock_exclusive(Resource::Path(path))?;
        let (lower_bound, upper_bound) = get_descendant_bounds(path);
        self.query_all(
            "SELECT DISTINCT table_id FROM table_paths WHERE path > ?1 AND path < ?2 AND dropped_after_id = 0
             AND table_id != ?3
             AND (SELECT dropped_at IS NULL FROM tables WHERE id = table_paths.table_id)",
            values![lower_bound, upper_bound, excluded_id.unwrap_or(0)],
            |row| row.get(0),
        )
    }

    /// Returns up to `limit` table paths with `id > after_id`, including those of dropped tables.
    pub fn list_table_paths_after(&self, after_id: Id, limit: i64) -> Result<Vec<TablePath>> {
        self.query_all(
            select_table_paths!("WHERE id > ?1 ORDER BY id LIMIT ?2"),
            values![after_id, limit],
            read_table_path,
        )
    }
}

impl WriteTxn<'_> {
    /// Stores `table_path.path` if the stored path is still `old_path`, and clears `is_created_by_server`.
    pub fn update_table_path(&self, table_path: &TablePath, old_path: &str) -> Result<()> {
        self.lock_exclusive(Resource::Path(&table_path.path))?;
        let statement = "UPDATE table_paths SET path = ?2, is_secondary = ?3 WHERE id = ?1 AND path || '' = ?4";
        if self.execute(
            Resource::Owner(table_path.table_id),
            statement,
            values![table_path.id, table_path.path, table_path.is_secondary, old_path],
        )? == 0
        {
            return Ok(());
        }
        match table_path.kind {
            TablePathKind::Table => self.execute_deferred(
                Resource::Owner(table_path.table_id),
                "UPDATE tables SET is_created_by_server = 0 WHERE id = ?1",
                values![table_path.table_id],
            ),
            TablePathKind::Partitions => self.execute_deferred(
                Resource::Owner(table_path.table_id),
                "UPDATE partitions SET is_created_by_server = 0 WHERE table_id = ?1 AND table_path_id + 0 = ?2
             AND is_created_by_server = 1",
                values![table_path.table_id, table_path.id],
            ),
        }
    }

    /// Sets `is_secondary` on the table paths of `table_id` at and under `path`.
    pub fn set_table_paths_secondary(&self, table_id: Id, path: &str, is_secondary: bool) -> Result<()> {
        self.lock_exclusive(Resource::Path(path))?;
        let (lower_bound, upper_bound) = get_descendant_bounds(path);
        self.execute_deferred(
            Resource::Owner(table_id),
            "UPDATE table_paths SET is_secondary = ?5 WHERE table_id = ?1 AND (path = ?2 OR path > ?3 AND path < ?4)",
            values![table_id, path, lower_bound, upper_bound, is_secondary],
        )
    }

    pub fn put_table_path(&self, table_path: &TablePath) -> Result<()> {
        self.lock_exclusive(Resource::Path(&table_path.path))?;
        self.execute_deferred(
            Resource::Owner(table_path.table_id),
            "INSERT INTO table_paths (id, table_id, holds_partitions, location, path, uses)
             VALUES (?1, ?2, ?3, ?4, ?5, 0)
             ON CONFLICT (id) DO UPDATE SET location = ?4, path = ?5",
            values![
                table_path.id,
                table_path.table_id,
                table_path.kind == TablePathKind::Partitions,
                table_path.location,
                table_path.path
            ],
        )
    }

    /// Removes a dropped table's paths from the path index, so that repeated create and drop does not slow lookups.
    /// Updates at most 100 rows, to bound the duration of a drop.
    pub(super) fn mark_table_paths_dropped(&self, table_id: Id) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "UPDATE table_paths SET dropped_after_id = ?2
             WHERE id IN (SELECT id FROM table_paths WHERE table_id = ?1 ORDER BY holds_partitions LIMIT 100)",
            values![table_id, self.get_id_watermark()?],
        )
    }

    /// Orders the transaction with all others that use the paths of `table_id`.
    pub fn lock_table_paths(&self, table_id: Id, kind: TablePathKind) -> Result<()> {
        let table_paths = if self.locks.is_some() { self.list_table_paths(table_id, kind)? } else { Vec::new() };
        table_paths.iter().try_for_each(|table_path| self.lock_exclusive(Resource::Path(&table_path.path)))
    }

    /// Restores the paths of `table_id`. A path that another table has used since the drop becomes secondary.
    pub(super) fn undrop_table_paths(&self, table_id: Id) -> Result<()> {
        self.lock_table_paths(table_id, TablePathKind::Table)?;
        self.lock_table_paths(table_id, TablePathKind::Partitions)?;
        self.execute_deferred(
            Resource::Owner(table_id),
            "UPDATE table_paths SET is_secondary = 1 WHERE table_id = ?1 AND dropped_after_id > 1 AND EXISTS
             (SELECT 1 FROM table_paths AS other WHERE other.path = table_paths.path
             AND other.dropped_after_id = 0 AND other.id + 0 > table_paths.dropped_after_id)",
            values![table_id],
        )?;
        self.execute_deferred(
            Resource::Owner(table_id),
            "UPDATE table_paths SET dropped_after_id = 0 WHERE table_id = ?1",
            values![table_id],
        )
    }

    pub fn delete_table_path(&self, table_id: Id, id: Id) -> Result<()> {
        self.execute_deferred(Resource::Owner(table_id), "DELETE FROM table_paths WHERE id = ?1", values![id])
    }

    /// Adds `delta` to the table path's use count, and deletes the table path at zero.
    pub fn adjust_table_path_use_count(&self, table_id: Id, id: Id, delta: i64) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "UPDATE table_paths SET uses = uses + ?2 WHERE id = ?1",
            values![id, delta],
        )?;
        if delta > 0 {
            return Ok(());
        }
        self.execute_deferred(
            Resource::Owner(table_id),
            "DELETE FROM table_paths WHERE id = ?1 AND uses = 0",
            values![id],
        )
    }
}
