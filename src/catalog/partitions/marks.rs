//! Marks that indicate that a partition's data is complete. The partition itself need not exist.

use std::collections::BTreeMap;

use crate::catalog::record::Subject;
use crate::catalog::tables::StoredTable;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::{Catalog, Entity, Error, Result, TableName};
use crate::store::{EntryKind, Workload};
use crate::wire::Codec;

fn build_partition_name(table: &StoredTable, spec: &BTreeMap<String, String>) -> Result<String> {
    let values: Option<Vec<_>> = table.table.partition_keys.iter().map(|key| spec.get(&key.name).cloned()).collect();
    let values = values.filter(|values| values.len() == spec.len());
    let build_error =
        || Error::InvalidInput(format!("{spec:?} must specify a value for each partition key of {}", table.name));
    table.build_partition_name(&values.ok_or_else(build_error)?)
}

impl Catalog {
    pub fn mark_load_done(&self, name: &TableName, spec: &BTreeMap<String, String>) -> Result<()> {
        self.run_operation(WriteAction::MarkPartition, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            let partition = build_partition_name(&table, spec)?;
            attempt.txn.put_entry(table.id, EntryKind::LoadDone, &partition, &attempt.now.encode())?;
            Ok(attempt.record_names(WriteAction::MarkPartition, Subject::Table(&table), vec![partition])?)
        })
    }

    pub fn unmark_load_done(&self, name: &TableName, partition: &str) -> Result<()> {
        self.run_operation(WriteAction::UnmarkPartition, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            if !attempt.txn.delete_entry(table.id, EntryKind::LoadDone, partition)? {
                return Err(
                    Error::NotFound(Entity::Other, format!("a mark on partition {partition} of table {name}")).into()
                );
            }
            Ok(attempt.record_names(WriteAction::UnmarkPartition, Subject::Table(&table), vec![partition.into()])?)
        })
    }

    pub fn list_marked_partitions(&self, name: &TableName) -> Result<Vec<String>> {
        let marks =
            self.read(|txn| Ok(txn.list_entries(StoredTable::load(txn, name)?.id, EntryKind::LoadDone, "")?))?;
        Ok(marks.into_iter().map(|(partition, _)| partition).collect())
    }

    pub fn is_load_done(&self, name: &TableName, spec: &BTreeMap<String, String>) -> Result<bool> {
        self.read_prefetched(Workload::Lookup, |txn| {
            let table = StoredTable::load(txn, name)?;
            Ok(txn.get_entry(table.id, EntryKind::LoadDone, &build_partition_name(&table, spec)?)?.is_some())
        })
    }
}
