//! Drops and truncates partitions.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::splice::ReplyBuilder;
use super::{EventWriter, PartitionKey, RowWriter, Selection, StoredPartition};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::databases::StoredDatabase;
use crate::catalog::files::{OwnedDirectory, Owner, PartitionDirectory};
use crate::catalog::privileges::has_grants;
use crate::catalog::statistics::basic;
use crate::catalog::tables::StoredTable;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, Entity, Error, Result, TableName, WriteOptions};
use crate::filter::Predicate;
use crate::store::ReadTxn;
use crate::wire::Spliced;
use crate::wire::hive::Partition;

/// The partitions to drop. Each name or predicate must match at least one partition, unless `if_exists` is set.
pub enum DropSelector {
    One(PartitionKey),
    Names { names: Vec<String>, if_exists: bool },
    Matching { predicates: Vec<Predicate>, if_exists: bool },
}

impl DropSelector {
    fn find_partitions(&self, txn: &ReadTxn, table: &StoredTable) -> Result<Vec<StoredPartition>> {
        let build_not_found_error = || {
            Error::NotFound(Entity::Partition, format!("at least one of the partitions to drop from {}", table.name))
        };
        match self {
            Self::One(key) => Ok(vec![table.load_partition(txn, key)?]),
            Self::Names { names, if_exists } => {
                let partitions = table.load_partitions(txn, &Selection::Names(names.clone()))?;
                if *if_exists || partitions.len() >= HashSet::<&String>::from_iter(names).len() {
                    Ok(partitions)
                } else {
                    Err(build_not_found_error())
                }
            }
            Self::Matching { predicates, if_exists } => {
                for predicate in predicates.iter().filter(|_| !if_exists) {
                    let mut has_match = false;
                    table.for_each_partition_name(txn, &Selection::Matching(predicate.clone()), Some(1), |_| {
                        has_match = true;
                        Ok(())
                    })?;
                    has_match.ok_or_else(build_not_found_error)?;
                }
                table.load_partitions(txn, &Selection::Matching(Predicate::any(predicates.clone())))
            }
        }
    }
}

impl Catalog {
    /// Drops the partitions that `selector` matches. Returns them if `with_result` is set.
    pub fn drop_partitions(
        &self,
        name: &TableName,
        selector: &DropSelector,
        delete_data: bool,
        with_result: bool,
        hints: &WriteOptions,
    ) -> Result<Spliced<Vec<Partition>>> {
        self.run_operation(WriteAction::DropPartition, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            let database = StoredDatabase::load(attempt.txn, name.database())?;
            let partitions = selector.find_partitions(attempt.txn, &table)?;
            let deletes_data =
                delete_data && table.owns_data() && table.has_partition_directories() && !self.is_copying;
            let stored_directories =
                attempt.load_partition_directories(&table, &database, if deletes_data { &partitions } else { &[] })?;
            attempt.delete_rows(&table, &partitions)?;
            if let Some((owner, directories)) = &stored_directories {
                let directories = attempt.get_partition_directories(owner, directories)?.into_iter().flatten();
                attempt.plan_partition_directories(directories, |attempt, directory| {
                    attempt.delete_partition_directory(directory, hints.purge || table.is_auto_purge())
                })?;
            }
            attempt.require_transfers()?;
            attempt.delete_statistics_and_grants(&table, &partitions)?;
            let mut reply = ReplyBuilder::new(&table, with_result);
            let mut event_writer = EventWriter::new(WriteAction::DropPartition, &table);
            for stored in &partitions {
                let partition = stored.decode()?;
                reply.push(&partition)?;
                event_writer.push(attempt, partition)?;
            }
            event_writer.finish(attempt)?;
            Ok(reply.finish())
        })
    }
}

impl<'a> WriteAttempt<'a> {
    /// Loads the owner and directories of `partitions` for the guard. Must be called before their rows are deleted.
    /// Returns `None` if `partitions` is empty.
    pub(super) fn load_partition_directories<'o>(
        &self,
        table: &'o StoredTable,
        database: &StoredDatabase,
        partitions: &[StoredPartition],
    ) -> AttemptResult<Option<(Owner<'o>, Vec<Option<PartitionDirectory>>)>>
    where
        'a: 'o,
    {
        if partitions.is_empty() {
            return Ok(None);
        }
        let locations = partitions.iter().filter_map(|partition| partition.location.as_ref());
        self.prefetch_statuses(database, locations.chain(&table.location()))?;
        let (mut table_paths, mut directories) = (HashMap::new(), Vec::new());
        for StoredPartition { row, .. } in partitions {
            let table_path = match row.table_path_id.map(|id| table_paths.entry(id)) {
                Some(Entry::Occupied(entry)) => &*entry.into_mut(),
                Some(Entry::Vacant(entry)) => {
                    let table_path = self.txn.get_table_path(table.id, *entry.key())?;
                    entry.insert(table_path)
                }
                None => &None,
            };
            directories.push(table_path.as_ref().map(|table_path| PartitionDirectory::new(table_path, row.as_ref())));
        }
        Ok(self.load_owner(table, database)?.map(|owner| (owner, directories)))
    }

    pub(super) fn get_partition_directories<'o>(
        &self,
        owner: &'o Owner<'o>,
        directories: &[Option<PartitionDirectory>],
    ) -> AttemptResult<Vec<Option<OwnedDirectory<'o>>>>
    where
        'a: 'o,
    {
        directories
            .iter()
            .map(|directory| {
                directory.as_ref().map(|directory| self.get_partition_directory(owner, directory)).transpose()
            })
            .collect()
    }

    pub fn delete_rows(&self, table: &StoredTable, partitions: &[StoredPartition]) -> Result<()> {
        let mut row_writer = RowWriter::new(self.txn, table);
        partitions.iter().try_for_each(|partition| row_writer.delete(&partition.row))?;
        row_writer.finish()
    }

    /// Deletes the statistics and grants of partitions that were removed from `table`.
    pub fn delete_statistics_and_grants(&self, table: &StoredTable, partitions: &[StoredPartition]) -> Result<()> {
        let (sets, has_grants) = (self.txn.list_statistics_sets(table.id)?, has_grants(self.txn, table.id)?);
        for StoredPartition { row, .. } in partitions {
            sets.iter().try_for_each(|set| self.txn.delete_statistic_deferred(set, &row.name))?;
            if has_grants {
                self.update_partition_grants(table, &row.name, None)?;
            }
        }
        Ok(())
    }

    pub fn truncate_partitions(
        &mut self,
        table: &StoredTable,
        database: &StoredDatabase,
        selection: &Selection,
        purge: bool,
    ) -> AttemptResult<()> {
        let partitions = table.load_partitions(self.txn, selection)?;
        let Some((owner, directories)) = self.load_partition_directories(table, database, &partitions)? else {
            return Ok(());
        };
        let directories = self.get_partition_directories(&owner, &directories)?;
        // Delete the rows first, so that the guard considers only the partitions that are not truncated.
        self.delete_rows(table, &partitions)?;
        self.plan_partition_directories(directories.iter().flatten().copied(), |attempt, directory| {
            attempt.empty_directory(directory, purge)
        })?;
        self.require_transfers()?;
        let (mut row_writer, mut event_writer) =
            (RowWriter::new(self.txn, table), EventWriter::new(WriteAction::AlterPartition, table));
        for (stored, directory) in partitions.iter().zip(directories) {
            let (row, old_partition) = (&stored.row, stored.decode()?);
            let mut new_partition = old_partition.clone();
            basic::reset_counts(&mut new_partition.fields.parameters);
            let status = directory.map(|directory| directory.status);
            row_writer.insert(&row.name, row.id, &new_partition, status, row.is_created_by_server)?;
            event_writer.push_alter(self, old_partition, new_partition, true)?;
        }
        event_writer.finish(self)?;
        Ok(row_writer.finish()?)
    }
}
