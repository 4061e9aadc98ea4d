//! Catalog operations for the Paimon sync: listing changed tables, reading a table, and applying a sync result in one
//! transaction.
//!
//! Applying a result changes metadata only. No partition directory is probed, created or deleted.

use std::collections::{BTreeMap, HashSet};

use super::attempt::AttemptResult;
use super::files::{Depth, PathStatus};
use super::partitions::{
    EventWriter, PartitionAssembler, RowWriter, SharedDescriptor, SplitPartition, StoredPartition, build_partition,
};
use super::tables::{StoredTable, normalize_table};
use super::write::{WriteAction, WriteObject};
use super::write_attempt::WriteAttempt;
use super::{Catalog, Error, Result, Selection, TableFormat, TableName, WriteOptions, write_options};
use crate::store::{Id, Workload};
use crate::warehouse::{CanonicalPath, Location};
use crate::wire::hive::{Partition, PartitionFields, StorageDescriptor, Table};

/// The parameter that marks each partition in which the sync has found data.
pub const SYNC_MARK: &str = "skep.paimon.data";

/// A snapshot of a table at one version.
#[derive(Clone)]
pub struct TableVersion {
    pub name: TableName,
    pub id: Id,
    pub table: Table,
    version: i64,
}

impl From<StoredTable> for TableVersion {
    fn from(StoredTable { name, id, version, table, .. }: StoredTable) -> Self {
        Self { name, id, table, version }
    }
}

/// A partition edit in a sync result. The edit applies to the current state, because writers add and drop partitions
/// concurrently.
pub struct PartitionEdit {
    pub values: Vec<String>,
    pub action: PartitionAction,
}

pub enum PartitionAction {
    /// Creates or updates the partition at this location, and merges in these parameters.
    Put(Location, BTreeMap<String, String>),
    /// Sets these parameters, if the partition exists.
    Update(BTreeMap<String, String>),
    /// Drops the partition if its [`SYNC_MARK`] has this value.
    DropIfMarked(&'static str),
}

impl Catalog {
    /// Returns the latest change id, and the ids of the tables created, altered or dropped after change
    /// `after_change_id`. The list is `None` if `after_change_id` is `None`, or if the change log no longer contains
    /// all later changes.
    pub fn list_tables_changed_after(&self, after_change_id: Option<i64>) -> Result<(i64, Option<Vec<Id>>)> {
        self.read_log(Workload::Scan, |txn| {
            let last_id = txn.get_last_change_id()?;
            let Some(after_change_id) = after_change_id else { return Ok((last_id, None)) };
            let change_counts = txn.count_changes_by_table(after_change_id)?;
            let is_complete = change_counts.iter().map(|(_, count)| count).sum::<i64>() == last_id - after_change_id;
            Ok((last_id, is_complete.then(|| change_counts.into_iter().filter_map(|(id, _)| id).collect())))
        })
    }

    /// Returns the tables of `format` in all catalogs.
    pub fn list_tables_by_format(&self, format: TableFormat) -> Result<Vec<TableVersion>> {
        self.read(|txn| {
            let mut tables = Vec::new();
            txn.for_each_live_table(|row| {
                let table = StoredTable::from_row(row)?;
                tables.extend((table.format() == format).then(|| table.into()));
                Result::<()>::Ok(())
            })?;
            Ok(tables)
        })
    }

    pub fn get_table_version(&self, name: &TableName) -> Result<TableVersion> {
        self.read(|txn| Ok(StoredTable::load(txn, name)?.into()))
    }

    pub fn get_table_version_by_id(&self, id: Id) -> Result<Option<TableVersion>> {
        self.read(|txn| Ok(StoredTable::find_by_id(txn, id)?.map(TableVersion::from)))
    }

    /// Calls `visit` for each current partition of table `id`. Each partition's descriptor has only a location, and the
    /// partition's name fields are empty.
    pub fn for_each_table_partition(&self, id: Id, mut visit: impl FnMut(Partition) -> Result<()>) -> Result<()> {
        self.read(|txn| {
            let Some(table) = StoredTable::find_by_id(txn, id)? else { return Ok(()) };
            let mut assembler = PartitionAssembler::new(txn, &table);
            table.for_each_partition(txn, &Selection::All, None, |row| {
                let SplitPartition { fields, location, .. } = assembler.load(row.to_owned())?.decode()?;
                let descriptor = StorageDescriptor { location: location.map(String::from), ..Default::default() };
                visit(build_partition(fields, Some(descriptor)))
            })
        })
    }

    /// Parses `text` as a location to search for tables, and checks that the caller is allowed to access it.
    pub fn parse_search_location(&self, text: &str) -> Result<Location> {
        let location = Location::parse(text, self.warehouse().root())?;
        match self.run_operation(WriteAction::ProbePath, &[WriteObject::Server], |attempt| {
            Ok(attempt.get_status(&location, Depth::FileType)?.file_type.clone())
        })? {
            Err(cause) if location.local_path().is_some() => {
                Err(Error::Unavailable(format!("cannot search {location}: {cause}")))
            }
            _ => Ok(location),
        }
    }

    /// Replaces `base` with `table` and applies `edits` to its partitions. Returns `false` and changes nothing if the
    /// table is no longer at the version of `base`.
    pub fn apply_sync(&self, base: &TableVersion, table: &Table, edits: &[PartitionEdit]) -> Result<bool> {
        self.run_operation(WriteAction::SyncTable, &[WriteObject::Table(&base.name)], |attempt| {
            let Some(mut stored_table) = StoredTable::find_by_id(attempt.txn, base.id)?
                .filter(|stored_table| stored_table.version == base.version)
            else {
                return Ok(false);
            };
            if *table != stored_table.table {
                stored_table = attempt.apply_synced_definition(stored_table, table.clone())?;
            }
            attempt.edit_partitions(&stored_table, edits).map(|()| true)
        })
    }
}

impl WriteAttempt<'_> {
    fn apply_synced_definition(
        &mut self,
        mut old_table: StoredTable,
        mut new_table: Table,
    ) -> AttemptResult<StoredTable> {
        let mut options = WriteOptions { cascade: true, skip_statistics: true, ..WriteOptions::default() };
        let name = normalize_table(&mut new_table, &mut options)?;
        new_table.parameters.remove(write_options::LAST_DDL_TIME);
        let get_key_names = |table: &Table| table.partition_keys.iter().map(|key| key.name.clone()).collect::<Vec<_>>();
        if old_table.is_partitioned() && get_key_names(&old_table.table) != get_key_names(&new_table) {
            // Partition keys can only be removed by converting them back to columns.
            let mut unpartitioned_table = old_table.table.clone();
            unpartitioned_table.sd.get_or_insert_default().cols.append(&mut unpartitioned_table.partition_keys);
            old_table = self.replace_table(&old_table, &name, unpartitioned_table, &options)?;
        }
        self.replace_table(&old_table, &name, new_table, &options)
    }

    fn edit_partitions(&mut self, table: &StoredTable, edits: &[PartitionEdit]) -> AttemptResult<()> {
        let Some(root) = table.location().filter(|_| !edits.is_empty()) else { return Ok(()) };
        let root_status = self.get_status(&root, Depth::CanonicalPath)?;
        let build_status = |location: &Location| {
            let resolved_path =
                location.relative_to(&root_status.location).map(|relative_path| root_status.path.join(relative_path));
            let path = resolved_path.unwrap_or_else(|| CanonicalPath::from_unresolved(location));
            PathStatus::unknown(location.clone(), path)
        };
        let descriptor = table.table.sd.as_ref().map(SharedDescriptor::new);
        let (mut row_writer, mut alter_event_writer) =
            (RowWriter::new(self.txn, table), EventWriter::new(WriteAction::AlterPartition, table));
        let (mut added_partitions, mut dropped_partitions) = (Vec::new(), Vec::new());
        let names = edits.iter().map(|edit| table.build_partition_name(&edit.values)).collect::<Result<Vec<_>>>()?;
        let mut unedited_partitions = table.load_partitions_by_name(self.txn, names.clone())?;
        let mut edited_names = HashSet::new();
        for ((PartitionEdit { values, action }, name), id) in
            edits.iter().zip(&names).zip(self.txn.allocate_ids(edits.len())?)
        {
            let stored = match edited_names.insert(name) {
                true => unedited_partitions.remove(name),
                false => table.load_partitions(self.txn, &Selection::Names(vec![name.clone()]))?.pop(),
            };
            match (action, stored) {
                (PartitionAction::Put(location, parameters), None) => {
                    let mut fields = PartitionFields {
                        values: values.clone(),
                        create_time: self.now_seconds(),
                        ..Default::default()
                    };
                    self.merge_parameters(&mut fields, parameters);
                    let partition =
                        SplitPartition { fields, location: Some(location.clone()), descriptor: descriptor.clone() };
                    row_writer.insert(name, id, &partition, Some(&build_status(location)), false)?;
                    added_partitions.push(partition);
                }
                (PartitionAction::Put(_, parameters) | PartitionAction::Update(parameters), Some(stored)) => {
                    let old_partition = stored.decode()?;
                    let mut new_partition = old_partition.clone();
                    self.merge_parameters(&mut new_partition.fields, parameters);
                    match action {
                        PartitionAction::Put(location, _) if stored.location.as_ref() != Some(location) => {
                            new_partition.location = Some(location.clone());
                            row_writer.delete(&stored.row)?;
                            row_writer.insert(
                                name,
                                stored.row.id,
                                &new_partition,
                                Some(&build_status(location)),
                                false,
                            )?;
                        }
                        _ => row_writer.update(&stored.row, &new_partition)?,
                    }
                    alter_event_writer.push_alter(self, old_partition, new_partition, false)?;
                }
                (PartitionAction::DropIfMarked(value), Some(stored)) => {
                    if stored.decode()?.fields.parameters.get(SYNC_MARK).is_some_and(|mark| mark == value) {
                        row_writer.delete(&stored.row)?;
                        dropped_partitions.push(stored);
                    }
                }
                (_, None) => {}
            }
        }
        row_writer.finish()?;
        alter_event_writer.finish(self)?;
        self.delete_statistics_and_grants(table, &dropped_partitions)?;
        self.record_partitions(
            WriteAction::DropPartition,
            table,
            dropped_partitions.iter().map(StoredPartition::decode),
        )?;
        Ok(self.record_partitions(WriteAction::AddPartition, table, added_partitions.into_iter().map(Ok))?)
    }

    fn merge_parameters(&self, fields: &mut PartitionFields, parameters: &BTreeMap<String, String>) {
        fields.parameters.remove(write_options::LAST_DDL_TIME);
        fields.parameters.extend(parameters.clone());
        write_options::set_ddl_time(&mut fields.parameters, self.now_seconds());
    }
}
