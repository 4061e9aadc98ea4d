//! The rows of partitions, and of the descriptors that they share.

use std::ops::ControlFlow;

use sha2::{Digest, Sha256};

use super::backend::{Row, Value, values};
use super::lock_tracker::Resource;
use super::txn::get_descendant_bounds;
use super::types::NAME_UPPER_BOUND;
use super::{Error, Id, ReadTxn, Result, WriteTxn};

/// A partition's row, which owns its text or borrows it from a query.
#[derive(Clone, Copy, Debug)]
pub struct PartitionRow<Text = String, Blob = Vec<u8>> {
    pub name: Text,
    pub id: Id,
    pub descriptor_id: Option<Id>,
    pub table_path_id: Option<Id>,
    /// The location relative to the table path, or `None` if it equals `name`.
    pub suffix: Option<Text>,
    pub is_created_by_server: bool,
    pub body: Blob,
}

pub type PartitionRef<'a> = PartitionRow<&'a str, &'a [u8]>;

impl PartitionRow {
    pub fn as_ref(&self) -> PartitionRef<'_> {
        let Self { id, descriptor_id, .. } = *self;
        let suffix = self.suffix.as_deref();
        PartitionRow {
            name: &self.name,
            id,
            descriptor_id,
            table_path_id: self.table_path_id,
            suffix,
            is_created_by_server: self.is_created_by_server,
            body: &self.body,
        }
    }
}

impl PartitionRef<'_> {
    pub fn to_owned(self) -> PartitionRow {
        let Self { id, descriptor_id, .. } = self;
        let suffix = self.suffix.map(String::from);
        PartitionRow {
            name: self.name.into(),
            id,
            descriptor_id,
            table_path_id: self.table_path_id,
            suffix,
            is_created_by_server: self.is_created_by_server,
            body: self.body.into(),
        }
    }
}

fn read_partition(row: Row) -> Result<PartitionRef> {
    Ok(PartitionRow {
        name: row.get(0)?,
        id: row.get(1)?,
        descriptor_id: row.get(2)?,
        table_path_id: row.get(3)?,
        suffix: row.get(4)?,
        is_created_by_server: row.get(5)?,
        body: row.get(6)?,
    })
}

const SELECT_BY_NAME: &str =
    "SELECT name, id, descriptor_id, table_path_id, suffix, is_created_by_server, body FROM partitions
             WHERE table_id = ?1 AND name = ?2";

/// The number of a table's descriptors, and of its table paths, that are fetched with its partitions.
pub(super) const FIRST_SHARED_ROWS: i64 = 4;

fn compute_digest(body: &[u8]) -> i64 {
    Sha256::digest(body)[..8].iter().fold(0, |digest, byte| digest << 8 | i64::from(*byte))
}

impl ReadTxn<'_> {
    pub fn get_partition(&self, table_id: Id, name: &str) -> Result<Option<PartitionRow>> {
        self.prefetch_shared_rows(table_id)?;
        self.query_optional(SELECT_BY_NAME, values![table_id, name], |row| {
            read_partition(row).map(PartitionRef::to_owned)
        })
    }

    /// Visits the partitions that exist among `names`, in that order.
    pub fn for_each_named_partition<E: From<Error>>(
        &self,
        table_id: Id,
        names: &[&str],
        mut visit: impl FnMut(PartitionRef) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        self.prefetch_shared_rows(table_id)?;
        let sets = names.iter().map(|name| [Value::Integer(table_id), Value::Text(name)]);
        self.query_batch(SELECT_BY_NAME, sets, |row| visit(read_partition(row)?))
    }

    pub fn has_partitions(&self, table_id: Id) -> Result<bool> {
        self.has_rows("SELECT 1 FROM partitions WHERE table_id = ?1 LIMIT 1", values![table_id])
    }

    /// Visits, in name order, the partitions with `start <= name < end` whose name satisfies `predicate`.
    pub fn for_each_partition<E: From<Error>>(
        &self,
        table_id: Id,
        (start, end): (&str, Option<&str>),
        predicate: impl Fn(&str) -> bool,
        mut visit: impl FnMut(PartitionRef) -> Result<ControlFlow<()>, E>,
    ) -> Result<ControlFlow<()>, E> {
        self.prefetch_shared_rows(table_id)?;
        self.for_each_row(
            "SELECT name, id, descriptor_id, table_path_id, suffix, is_created_by_server, body FROM partitions
             WHERE table_id = ?1 AND name >= ?2 AND name < ?3 ORDER BY name",
            values![table_id, start, end.unwrap_or(NAME_UPPER_BOUND)],
            |row| if predicate(row.get(0)?) { visit(read_partition(row)?) } else { Ok(ControlFlow::Continue(())) },
        )
    }

    /// Visits, in order, the partition names with `start <= name < end`.
    pub fn for_each_partition_name<E: From<Error>>(
        &self,
        table_id: Id,
        (start, end): (&str, Option<&str>),
        mut visit: impl FnMut(&str) -> Result<ControlFlow<()>, E>,
    ) -> Result<ControlFlow<()>, E> {
        self.for_each_row(
            "SELECT name FROM partitions WHERE table_id = ?1 AND name >= ?2 AND name < ?3 ORDER BY name",
            values![table_id, start, end.unwrap_or(NAME_UPPER_BOUND)],
            |row| visit(row.get(0)?),
        )
    }

    /// As `for_each_partition_name`, in descending order, for up to `limit` names.
    pub fn for_each_partition_name_reversed(
        &self,
        table_id: Id,
        (start, end): (&str, Option<&str>),
        limit: i64,
        mut visit: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        self.for_each_row(
            "SELECT name FROM partitions WHERE table_id = ?1 AND name >= ?2 AND name < ?3 ORDER BY name DESC LIMIT ?4",
            values![table_id, start, end.unwrap_or(NAME_UPPER_BOUND), limit],
            |row| Ok(visit(row.get(0)?)),
        )
    }

    /// Counts the partitions that have a storage descriptor, which excludes those of views. Reads no partition row.
    pub fn count_partitions(&self, table_id: Id) -> Result<i64> {
        let use_counts = self
            .query_all("SELECT uses FROM descriptors WHERE table_id = ?1", values![table_id], |row| row.get::<i64>(0));
        Ok(use_counts?.into_iter().sum())
    }

    /// Returns the id of a partition at or under `suffix` of `table_path_id`, and whether it is exactly at `suffix`. An
    /// exact match takes precedence.
    pub fn find_partition_within(&self, table_id: Id, table_path_id: Id, suffix: &str) -> Result<Option<(Id, bool)>> {
        self.lock_shared(Resource::Owner(table_id))?;
        let (lower_bound, upper_bound) =
            if suffix.is_empty() { (String::new(), char::MAX.into()) } else { get_descendant_bounds(suffix) };
        self.query_optional(
            "SELECT id, CAST(1 AS BIGINT) FROM partitions WHERE table_id = ?1 AND name = ?3 AND table_path_id = ?2
             AND suffix IS NULL
             UNION ALL SELECT id, 1 FROM partitions WHERE table_path_id = ?2 AND suffix = ?3
             UNION ALL SELECT id, 0 FROM partitions WHERE table_id = ?1 AND name > ?4 AND name < ?5
             AND table_path_id = ?2 AND suffix IS NULL
             UNION ALL SELECT id, 0 FROM partitions WHERE table_path_id = ?2 AND suffix > ?4 AND suffix < ?5 LIMIT 1",
            values![table_id, table_path_id, suffix, lower_bound, upper_bound],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn get_descriptor(&self, table_id: Id, id: Id) -> Result<Option<Vec<u8>>> {
        let mut descriptors = self.list_first_descriptors(table_id)?.into_iter();
        if let Some((_, body)) = descriptors.find(|(descriptor_id, _)| *descriptor_id == id) {
            return Ok(Some(body));
        }
        self.query_optional("SELECT body FROM descriptors WHERE id = ?1", values![id], |row| row.get(0))
    }

    /// Returns the ids and bodies of a few descriptors of `table_id`, or nothing on a local store. Most tables have
    /// only these few, and this query can share a round trip with the query for the partitions.
    fn list_first_descriptors(&self, table_id: Id) -> Result<Vec<(Id, Vec<u8>)>> {
        if self.prefetcher.is_none() {
            return Ok(Vec::new());
        }
        let statement = "SELECT id, body FROM descriptors WHERE table_id = ?1 LIMIT ?2";
        self.query_all(statement, values![table_id, FIRST_SHARED_ROWS], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Returns whether `first_rows`, from `list_first_descriptors` or `list_first_partition_paths`, is a complete list.
    pub(super) fn has_all_shared_rows<T>(&self, first_rows: &[T]) -> bool {
        self.prefetcher.is_some() && (first_rows.len() as i64) < FIRST_SHARED_ROWS
    }

    /// In a dry run, records the queries for the rows that the partitions of `table_id` are likely to share.
    fn prefetch_shared_rows(&self, table_id: Id) -> Result<()> {
        if self.is_dry_run() {
            self.list_first_descriptors(table_id)?;
            self.list_first_partition_paths(table_id)?;
        }
        Ok(())
    }

    pub fn list_descriptor_ids(&self, table_id: Id) -> Result<Vec<Id>> {
        self.query_all("SELECT id FROM descriptors WHERE table_id = ?1", values![table_id], |row| row.get(0))
    }

    pub fn find_descriptor(&self, table_id: Id, body: &[u8]) -> Result<Option<Id>> {
        let first_descriptors = self.list_first_descriptors(table_id)?;
        let id = first_descriptors.iter().find(|(_, other)| other == body).map(|(id, _)| *id);
        if id.is_some() || self.has_all_shared_rows(&first_descriptors) {
            return Ok(id);
        }
        self.query_optional(
            "SELECT id FROM descriptors WHERE table_id = ?1 AND digest = ?2 AND body = ?3",
            values![table_id, compute_digest(body), body],
            |row| row.get(0),
        )
    }
}

impl WriteTxn<'_> {
    pub fn put_partition(&self, table_id: Id, row: PartitionRef) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "INSERT INTO partitions (table_id, name, id, descriptor_id, table_path_id, suffix, is_created_by_server, body)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT (table_id, name)
             DO UPDATE SET descriptor_id = ?4, table_path_id = ?5, suffix = ?6, is_created_by_server = ?7, body = ?8",
            values![table_id, row.name, row.id, row.descriptor_id, row.table_path_id, row.suffix, row.is_created_by_server, row.body],
        )
    }

    pub fn delete_partition(&self, table_id: Id, name: &str) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "DELETE FROM partitions WHERE table_id = ?1 AND name = ?2",
            values![table_id, name],
        )
    }

    pub fn delete_all_partitions(&self, table_id: Id) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "DELETE FROM partitions WHERE table_id = ?1",
            values![table_id],
        )?;
        self.delete_shared_rows(table_id)?;
        self.invalidate_partition_listing(table_id);
        Ok(())
    }

    fn delete_shared_rows(&self, table_id: Id) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "DELETE FROM descriptors WHERE table_id = ?1",
            values![table_id],
        )?;
        self.execute_deferred(
            Resource::Owner(table_id),
            "DELETE FROM table_paths WHERE table_id = ?1 AND holds_partitions = 1",
            values![table_id],
        )
    }

    pub fn put_descriptor(&self, table_id: Id, id: Id, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "INSERT INTO descriptors (id, table_id, digest, uses, body) VALUES (?1, ?2, ?3, 0, ?4)
             ON CONFLICT (id) DO UPDATE SET digest = ?3, body = ?4",
            values![id, table_id, compute_digest(body), body],
        )
    }

    /// Adds `delta` to the descriptor's use count, and deletes the descriptor at zero.
    pub fn adjust_descriptor_use_count(&self, table_id: Id, id: Id, delta: i64) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(table_id),
            "UPDATE descriptors SET uses = uses + ?2 WHERE id = ?1",
            values![id, delta],
        )?;
        if delta > 0 {
            return Ok(());
        }
        self.execute_deferred(
            Resource::Owner(table_id),
            "DELETE FROM descriptors WHERE id = ?1 AND uses = 0",
            values![id],
        )
    }
}
