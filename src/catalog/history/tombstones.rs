//! Finds and lists the dropped tables within the retention period. Dropped tables may share a name, but have unique
//! ids.

use super::{get_latest_version, trashed};
use crate::catalog::tables::StoredTable;
use crate::catalog::{Catalog, CatalogName, Result, TableName};
use crate::store::{Id, Millis, ReadTxn};
use crate::wire::hive::DroppedTable;

/// The maximum number of tables that one read returns.
const MAX_TABLES: usize = 1000;

impl Catalog {
    /// Returns up to `limit` retained dropped tables, each with its drop time, newest first.
    pub fn list_recent_drops(&self, limit: usize) -> Result<Vec<(TableName, Millis)>> {
        let rows = self.read(|txn| Ok(txn.list_tombstones(self.load_retention_cutoff(txn)?, None, limit as i64)?))?;
        Ok(rows.iter().map(|row| (to_name(&row.key), row.dropped_at)).collect())
    }

    /// Returns one page of dropped tables, newest first, filtered by `name` if set. `cursor` is the drop time and the
    /// id of the previous page's last table.
    pub fn list_dropped_tables(
        &self,
        name: Option<&TableName>,
        cursor: Option<(Millis, Id)>,
        limit: usize,
    ) -> Result<Vec<DroppedTable>> {
        self.read(|txn| {
            let (cutoff, limit) = (self.load_retention_cutoff(txn)?, limit.min(MAX_TABLES) as i64);
            let rows = match name {
                Some(name) => txn.list_named_tombstones(to_key(name), cutoff, cursor, limit)?,
                None => txn.list_tombstones(cutoff, cursor, limit)?,
            };
            let tables = rows.iter().map(|row| {
                let name = to_name(&row.key);
                Ok(DroppedTable {
                    id: row.id,
                    db_name: name.database().to_string(),
                    table_name: name.name().into(),
                    dropped_at: row.dropped_at,
                    user: get_latest_version(txn, row.id)?.unwrap_or_default().user,
                    is_purged: trashed::is_purged(txn, row.id)?,
                })
            });
            tables.collect()
        })
    }

    /// Returns the dropped table with `name` and `id`, or the most recently dropped one if `id` is `None`.
    pub(super) fn find_tombstone(
        &self,
        txn: &ReadTxn,
        name: &TableName,
        id: Option<Id>,
    ) -> Result<Option<StoredTable>> {
        let limit = if id.is_some() { i64::MAX } else { 1 };
        let rows = txn.list_named_tombstones(to_key(name), self.load_retention_cutoff(txn)?, None, limit)?;
        let Some(row) = rows.iter().find(|row| id.is_none_or(|id| id == row.id)) else { return Ok(None) };
        txn.get_table_or_tombstone(row.id)?.map(StoredTable::from_row).transpose()
    }
}

/// Returns the store's lookup key for `name`: catalog, database and table.
pub(super) fn to_key(name: &TableName) -> [&str; 3] {
    [name.catalog().as_str(), name.database().name(), name.name()]
}

fn to_name([catalog, database, table]: &[String; 3]) -> TableName {
    CatalogName::new(catalog).database(database).table(table)
}
