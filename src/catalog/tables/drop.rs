//! Drops and truncates tables.

use std::collections::HashMap;

use super::StoredTable;
use crate::catalog::attempt::AttemptResult;
use crate::catalog::databases::StoredDatabase;
use crate::catalog::files::PartitionDirectory;
use crate::catalog::statistics::basic;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, Error, Result, Selection, TableName, WriteOptions};
use crate::store::TablePathKind;
use crate::warehouse::Location;
use crate::wire::hive::ChangeDetail;

impl Catalog {
    pub fn drop_table(&self, name: &TableName, delete_data: bool, options: &WriteOptions) -> Result<()> {
        self.run_operation(WriteAction::DropTable, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            let database = StoredDatabase::load(attempt.txn, name.database())?;
            if delete_data && options.purge {
                attempt.check_paimon_purge(&database, &table)?;
            }
            attempt.drop_tables(&database, &[table], delete_data, options.purge)
        })
    }

    /// Deletes the files of the table `name`, or only those of `partitions` if set.
    pub fn truncate_table(
        &self,
        name: &TableName,
        partitions: Option<Vec<String>>,
        options: &WriteOptions,
    ) -> Result<()> {
        let selection = partitions.map_or(Selection::All, Selection::Names);
        self.run_operation(WriteAction::TruncateTable, &[WriteObject::Table(name)], |attempt| {
            let mut table = StoredTable::load(attempt.txn, name)?;
            if !table.owns_data() || !table.has_partition_directories() {
                return Err(Error::InvalidRequest(format!(
                    "{name} cannot be truncated: it is external, a view, or a Paimon or Iceberg table"
                ))
                .into());
            }
            let purge = options.purge || table.is_auto_purge();
            let database = StoredDatabase::load(attempt.txn, name.database())?;
            if table.is_partitioned() {
                return attempt.truncate_partitions(&table, &database, &selection, purge);
            }
            if matches!(&selection, Selection::Names(names) if !names.is_empty()) {
                return Err(Error::InvalidRequest(format!("{name} has no partitions to truncate")).into());
            }
            if let Some(owner) = attempt.load_owner(&table, &database)? {
                attempt.empty_directory(owner.get_root_directory(), purge)?;
            }
            let old_table = Some(table.table.clone());
            basic::reset_counts(&mut table.table.parameters);
            table.save(attempt.txn)?;
            Ok(attempt.record_table_event(
                WriteAction::AlterTable,
                &table,
                &ChangeDetail { old_table, truncated: true, ..Default::default() },
            )?)
        })
    }
}

impl WriteAttempt<'_> {
    /// Drops `tables` from `database`. Partition rows remain until the tables' tombstones are garbage-collected.
    pub fn drop_tables(
        &mut self,
        database: &StoredDatabase,
        tables: &[StoredTable],
        delete_data: bool,
        purge: bool,
    ) -> AttemptResult<()> {
        if delete_data && !self.catalog.is_copying {
            self.delete_data(database, tables, purge)?;
            self.require_transfers()?;
        }
        // Precedence after a restore depends on whether another table took one of these paths before or after the drop.
        self.txn.map_prefetched(tables, |table| self.txn.lock_table_paths(table.id, TablePathKind::Table))?;
        let child_ids = self.txn.map_prefetched(tables, |table| self.txn.list_child_tables(table.id))?;
        self.record_dropped_versions(tables)?;
        for (table, child_ids) in tables.iter().zip(child_ids) {
            table.remove_from_listing(self.txn);
            self.txn.mark_table_dropped(table.id, self.now)?;
            if !child_ids.is_empty() {
                self.drop_references_to(table)?;
            }
            let purged = delete_data && table.owns_data() && (purge || table.is_auto_purge());
            self.record_table_event(WriteAction::DropTable, table, &ChangeDetail { purged, ..Default::default() })?;
        }
        Ok(())
    }

    fn delete_data(&mut self, database: &StoredDatabase, tables: &[StoredTable], purge: bool) -> AttemptResult<()> {
        let tables = Vec::from_iter(tables.iter().filter(|table| table.owns_data()));
        if tables.is_empty() {
            return Ok(());
        }
        let external_partitions = self.txn.map_prefetched(&tables, |table| self.list_external_partitions(table))?;
        let roots = Vec::from_iter(tables.iter().filter_map(|table| table.location()));
        self.prefetch_statuses(
            database,
            roots.iter().chain(external_partitions.iter().flatten().map(|partition| &partition.location)),
        )?;
        let owners = self.txn.map_prefetched(&tables, |table| self.load_owner(table, database))?;
        let mut directories = Vec::new();
        for (owner, partitions) in owners.iter().zip(&external_partitions) {
            let Some(owner) = owner else { continue };
            let purge = purge || owner.table.is_auto_purge();
            directories.push((owner.get_root_directory(), purge));
            for partition in partitions {
                directories.push((self.get_partition_directory(owner, partition)?, purge));
            }
        }
        self.delete_table_directories(directories)
    }

    /// Returns the directories of the partitions that are located outside the table's directory.
    fn list_external_partitions(&self, table: &StoredTable) -> Result<Vec<PartitionDirectory>> {
        let Some(root) = table.location().filter(|_| table.has_partition_directories() && table.is_partitioned())
        else {
            return Ok(Vec::new());
        };
        let mut table_paths = self.txn.list_table_paths(table.id, TablePathKind::Partitions)?;
        table_paths.retain(|table_path| Location::from_trusted(&table_path.location).relative_to(&root).is_none());
        let table_paths = HashMap::<_, _>::from_iter(table_paths.iter().map(|table_path| (table_path.id, table_path)));
        let mut directories = Vec::new();
        if !table_paths.is_empty() {
            table.for_each_partition(self.txn, &Selection::All, None, |row| {
                let table_path = row.table_path_id.and_then(|id| table_paths.get(&id));
                directories.extend(table_path.map(|table_path| PartitionDirectory::new(table_path, row)));
                Ok(())
            })?;
        }
        Ok(directories)
    }
}
