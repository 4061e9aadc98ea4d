//! Table versions, and restoring an earlier version ([`revert`]) or a dropped table ([`undrop`]).
//!
//! A version begins when a table is created, dropped or restored, or its [`definition`] changes. A version is retained
//! for the retention period after its successor begins. The latest version is the table's own row, so a table that
//! never changes is stored once. A restore never reintroduces a replaced secret ([`rotation`]), and [`erase`] removes a
//! secret permanently.

mod definition;
mod erase;
mod fields;
mod redactor;
mod revert;
mod rotation;
mod tombstones;
mod trashed;
mod undrop;

pub(super) use trashed::record_trashed;

use super::tables::{StoredTable, build_not_found_error};
use super::write_attempt::WriteAttempt;
use super::{Catalog, Entity, Error, Result, TableName, WriteOptions};
use crate::store::{Id, ReadTxn};
use crate::table::iceberg::get_metadata_location;
use crate::wire::Codec;
use crate::wire::hive::{Revision, RevisionCause, Table, TableHistory};

/// The maximum number of versions that one read returns.
const MAX_VERSIONS: usize = 1000;

/// Returns up to `limit` versions of `table` with a number less than `before_version`, newest first.
fn load_versions(txn: &ReadTxn, table: Id, before_version: Option<i64>, limit: usize) -> Result<Vec<Revision>> {
    let bodies = txn.list_versions(table, before_version.unwrap_or(i64::MAX), limit as i64)?;
    bodies.iter().map(|body| Ok(Revision::decode(body)?)).collect()
}

fn get_latest_version(txn: &ReadTxn, table: Id) -> Result<Option<Revision>> {
    Ok(load_versions(txn, table, None, 1)?.pop())
}

impl Catalog {
    /// Returns up to `limit` versions of the dropped table `dropped_id`. If `dropped_id` is `None`, uses the live table
    /// `name`, or else the most recently dropped table with that name.
    pub fn get_history(
        &self,
        name: &TableName,
        dropped_id: Option<Id>,
        before_version: Option<i64>,
        limit: usize,
    ) -> Result<TableHistory> {
        self.read(|txn| {
            let dropped_table = self.find_tombstone(txn, name, dropped_id)?;
            let (table, dropped_version) = match (dropped_id, StoredTable::find(txn, name)?) {
                (Some(id), _) => (
                    dropped_table
                        .ok_or_else(|| Error::NotFound(Entity::Table, format!("dropped table {name} with id {id}")))?,
                    None,
                ),
                (None, Some(table)) => {
                    (table, dropped_table.map(|tombstone| get_latest_version(txn, tombstone.id)).transpose()?.flatten())
                }
                (None, None) => (dropped_table.ok_or_else(|| build_not_found_error(name))?, None),
            };
            let mut versions = load_versions(txn, table.id, before_version, limit.min(MAX_VERSIONS))?;
            if let Some(newest_version) = versions.first_mut() {
                newest_version.table.get_or_insert(table.table);
            }
            Ok(TableHistory { versions, same_name_drop: dropped_version })
        })
    }
}

impl WriteAttempt<'_> {
    pub fn record_first_version(&self, table: &StoredTable) -> Result<()> {
        self.put_version(table.id, Revision { number: 1, ..self.build_version(RevisionCause::CREATED) }).map(drop)
    }

    /// Records a new version, unless `old_table` and `new_table` differ only in bookkeeping fields.
    pub fn record_altered_version(
        &self,
        old_table: &StoredTable,
        new_table: &StoredTable,
        options: &WriteOptions,
    ) -> Result<()> {
        if definition::is_same(&old_table.table, &new_table.table) {
            return Ok(());
        }
        let cause = if options.restored_from.is_some() { RevisionCause::RESTORED } else { RevisionCause::ALTERED };
        let version = Revision {
            restored_from: options.restored_from,
            cascaded: options.cascade && old_table.columns() != new_table.columns(),
            is_metadata_commit: get_metadata_location(&old_table.table) != get_metadata_location(&new_table.table),
            ..self.build_version(cause)
        };
        self.begin_next_version(old_table.id, &old_table.table, version).map(drop)
    }

    pub fn record_dropped_versions(&self, tables: &[StoredTable]) -> Result<()> {
        let latest_versions = self.txn.map_prefetched(tables, |table| get_latest_version(self.txn, table.id))?;
        tables.iter().zip(latest_versions).try_for_each(|(table, latest_version)| {
            let next_version = self.build_version(RevisionCause::DROPPED);
            self.replace_version(table.id, latest_version, &table.table, next_version).map(drop)
        })
    }

    fn build_version(&self, cause: RevisionCause) -> Revision {
        let caller = self.catalog.caller();
        let address = caller.address.map(|address| address.to_string());
        Revision { at: self.now, user: caller.user.clone(), address, cause, ..Default::default() }
    }

    /// Closes the latest version with `old_table` as its final state, begins `next_version`, and returns the new
    /// version number.
    fn begin_next_version(&self, table: Id, old_table: &Table, next_version: Revision) -> Result<i64> {
        self.replace_version(table, get_latest_version(self.txn, table)?, old_table, next_version)
    }

    fn replace_version(
        &self,
        table: Id,
        latest_version: Option<Revision>,
        old_table: &Table,
        next_version: Revision,
    ) -> Result<i64> {
        let closed_version = Revision { table: None, ..latest_version.unwrap_or_default() };
        self.txn.put_version(
            table,
            closed_version.number,
            Some(self.now),
            &Revision::TABLE_FIELD.encode_with(old_table, &closed_version),
        )?;
        self.put_version(table, Revision { number: closed_version.number + 1, ..next_version })
    }

    fn put_version(&self, table: Id, version: Revision) -> Result<i64> {
        self.txn.put_version(table, version.number, None, &version.encode())?;
        Ok(version.number)
    }
}
