//! Stores and deletes column statistics, and maintains their accuracy flags.

use std::collections::HashSet;

use super::basic::Accuracy;
use super::{StatisticsScope, WHOLE_TABLE, load_statistics, merge, resolve_engine};
use crate::catalog::partitions::encode_row_body;
use crate::catalog::record::Subject;
use crate::catalog::tables::StoredTable;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::write_options::Properties;
use crate::catalog::{Catalog, Error, PartitionKey, Result, Selection, TableName, names};
use crate::store::{Id, PartitionRow, ReadTxn, StatisticsSet, WriteTxn};
use crate::wire::hive::{
    ColumnStatistics, ColumnStatisticsObj, FieldSchema, PartitionFields, StorageDescriptor, StoredStatistic,
};
use crate::wire::{Codec, Fragment};

/// The number of partitions decoded per batch.
const PARTITION_BATCH_SIZE: usize = 256;

/// The statistics of columns that were dropped or changed type.
pub struct StaleStatistics {
    columns: HashSet<String>,
    sets: Vec<StatisticsSet>,
}

impl StaleStatistics {
    pub fn find(txn: &ReadTxn, table_id: Id, columns: &[&str]) -> Result<Self> {
        let columns = HashSet::from_iter(columns.iter().map(|column| column.to_string()));
        let mut sets = if columns.is_empty() { Vec::new() } else { txn.list_statistics_sets(table_id)? };
        sets.retain(|set| columns.contains(&set.column));
        Ok(Self { columns, sets })
    }

    /// Deletes the statistics of the partition `name`, and removes their accuracy flags from its `properties`.
    pub fn delete_in_partition(&self, txn: &WriteTxn, name: &str, properties: &mut Properties) -> Result<()> {
        self.clear_accuracy(properties);
        Ok(self.sets.iter().try_for_each(|set| txn.delete_statistic_deferred(set, name))?)
    }

    fn clear_accuracy(&self, properties: &mut Properties) {
        if !self.columns.is_empty() {
            Accuracy::edit(properties, |accuracy| accuracy.columns.retain(|column, _| !self.columns.contains(column)));
        }
    }
}

/// Fails if `statistics` has a column that is neither in `table` nor in the partition's descriptor `descriptor_id`.
fn check_columns(
    txn: &ReadTxn,
    table: &StoredTable,
    descriptor_id: Option<Id>,
    statistics: &ColumnStatistics,
) -> Result<()> {
    // A table whose SerDe derives its columns has no stored columns to validate against.
    if table.columns().is_empty() {
        return Ok(());
    }
    let has_column = |columns: &[FieldSchema], name: &str| columns.iter().any(|column| column.name == name);
    let mut unknown_names =
        Vec::from_iter(statistics.stats_obj.iter().map(|column| names::normalize(&column.col_name)));
    unknown_names.retain(|name| !has_column(table.columns(), name));
    if let Some(id) = descriptor_id.filter(|_| !unknown_names.is_empty()) {
        let descriptor: StorageDescriptor = Fragment::decode(&txn.get_descriptor(table.id, id)?.unwrap_or_default())?;
        unknown_names.retain(|name| !has_column(&descriptor.cols, name));
    }
    match unknown_names.first() {
        Some(name) => Err(Error::InvalidInput(format!("table {} has no column {name}", table.name))),
        None => Ok(()),
    }
}

/// Returns whether `column` has statistics from another engine, but none from `engine`. A column's accuracy flag does
/// not identify the engine.
fn is_exact_only_for_other_engines(
    txn: &ReadTxn,
    all_sets: &[StatisticsSet],
    name: &str,
    column: &str,
    is_partition_level: bool,
    engine: &str,
) -> Result<bool> {
    let sets = all_sets.iter().filter(|set| set.is_partition_level == is_partition_level && set.column == column);
    let (engine_sets, other_engine_sets): (Vec<_>, Vec<_>) = sets.cloned().partition(|set| set.engine == engine);
    Ok(!other_engine_sets.is_empty()
        && load_statistics(txn, &engine_sets, name)?.is_empty()
        && !load_statistics(txn, &other_engine_sets, name)?.is_empty())
}

impl Catalog {
    /// Stores each element of `batch` for its table or partition. If `should_merge` is set, the statistics describe
    /// newly added rows, and are merged with the existing statistics.
    pub fn update_statistics(&self, batch: &[ColumnStatistics], should_merge: bool) -> Result<()> {
        self.run_operation(WriteAction::UpdateStatistics, &[WriteObject::Server], |attempt| {
            let mut previous_table: Option<StoredTable> = None;
            for statistics in batch {
                let stats_descriptor = &statistics.stats_desc;
                let name = TableName::from_fields(
                    &stats_descriptor.cat_name,
                    &stats_descriptor.db_name,
                    &stats_descriptor.table_name,
                );
                let partition = stats_descriptor.part_name.as_deref().filter(|_| !stats_descriptor.is_tbl_level);
                if partition.is_none() && !stats_descriptor.is_tbl_level {
                    return Err(Error::InvalidObject(format!(
                        "partition-level statistics for {name} have no partition name"
                    ))
                    .into());
                }
                let mut table = match previous_table.take().filter(|table| table.name == name) {
                    Some(table) => table,
                    None => StoredTable::load(attempt.txn, &name)?,
                };
                match partition {
                    Some(partition) => {
                        attempt.store_partition_statistics(&table, partition, statistics, should_merge)?
                    }
                    None => attempt.store_table_statistics(&mut table, statistics, should_merge)?,
                }
                previous_table = Some(table);
            }
            Ok(())
        })
    }

    /// Deletes the statistics of a table, or of the selected partitions, and returns whether there were any.
    pub fn delete_statistics(&self, scope: &StatisticsScope, partitions: Option<&Selection>) -> Result<bool> {
        self.run_operation(WriteAction::DeleteStatistics, &[WriteObject::Table(&scope.table)], |attempt| {
            let mut table = StoredTable::load(attempt.txn, &scope.table)?;
            let (txn, sets) = (attempt.txn, scope.list_statistics_sets(attempt.txn, &table, partitions.is_some())?);
            let mut has_deleted_statistics = false;
            let mut delete_sets = |name: &str, accuracy: &mut Accuracy| {
                for set in &sets {
                    has_deleted_statistics |= txn.delete_statistic(set, name)?;
                    accuracy.columns.remove(&set.column);
                }
                Ok(())
            };
            match partitions {
                Some(selection) => attempt.for_each_partition_row(&table, selection, |row| {
                    attempt.edit_partition_accuracy(table.id, row, &mut delete_sets)
                })?,
                None => attempt.edit_table_accuracy(&mut table, delete_sets)?,
            }
            attempt.record_names(
                WriteAction::DeleteStatistics,
                Subject::Table(&table),
                sets.into_iter().map(|set| set.column).collect(),
            )?;
            Ok(has_deleted_statistics)
        })
    }
}

impl WriteAttempt<'_> {
    pub fn store_table_statistics(
        &self,
        table: &mut StoredTable,
        statistics: &ColumnStatistics,
        should_merge: bool,
    ) -> Result<()> {
        check_columns(self.txn, table, None, statistics)?;
        let table_id = table.id;
        self.edit_table_accuracy(table, |name, accuracy| {
            self.put_statistics(table_id, name, statistics, should_merge, accuracy)
        })?;
        self.record_names(WriteAction::UpdateStatistics, Subject::Table(table), Vec::new())
    }

    pub fn store_partition_statistics(
        &self,
        table: &StoredTable,
        partition: &str,
        statistics: &ColumnStatistics,
        should_merge: bool,
    ) -> Result<()> {
        let row = table.load_partition_row(self.txn, &PartitionKey::Name(partition.into()))?;
        check_columns(self.txn, table, row.descriptor_id, statistics)?;
        self.edit_partition_accuracy(table.id, row, |name, accuracy| {
            self.put_statistics(table.id, name, statistics, should_merge, accuracy)
        })?;
        self.record_names(WriteAction::UpdateStatistics, Subject::Table(table), vec![partition.into()])
    }

    /// Stores `new_statistics` under `name`, which is a partition's name or [`WHOLE_TABLE`], and sets their flags in
    /// `accuracy`.
    fn put_statistics(
        &self,
        table_id: Id,
        name: &str,
        new_statistics: &ColumnStatistics,
        should_merge: bool,
        accuracy: &mut Accuracy,
    ) -> Result<()> {
        let txn = self.txn;
        let (engine, is_partition_level) = (resolve_engine(new_statistics.engine.as_deref()), name != WHOLE_TABLE);
        let last_analyzed =
            new_statistics.stats_desc.last_analyzed.filter(|time| *time > 0).unwrap_or(self.now_seconds().into());
        let mut existing_sets = txn.list_statistics_sets(table_id)?;
        for column in &new_statistics.stats_obj {
            let mut column = ColumnStatisticsObj { col_name: names::normalize(&column.col_name), ..column.clone() };
            let col_name = column.col_name.clone();
            // Statistics of new rows can be merged only if the existing statistics are flagged as accurate.
            if should_merge && !accuracy.columns.contains_key(&col_name) {
                continue;
            }
            let is_matching_set = |set: &StatisticsSet| {
                set.is_partition_level == is_partition_level && set.engine == engine && set.column == col_name
            };
            if should_merge
                && is_exact_only_for_other_engines(txn, &existing_sets, name, &col_name, is_partition_level, &engine)?
            {
                continue;
            }
            let index = existing_sets.iter().position(is_matching_set).unwrap_or(existing_sets.len());
            if index == existing_sets.len() {
                existing_sets.push(StatisticsSet {
                    table_id,
                    id: txn.allocate_id()?,
                    is_partition_level,
                    engine: engine.clone(),
                    column: col_name.clone(),
                });
                txn.add_statistics_set(&existing_sets[index])?;
            }
            if should_merge
                && let Some(old_statistic) = load_statistics(txn, &existing_sets[index..=index], name)?.pop()
            {
                let merged_data = merge::merge_statistics(&old_statistic.column.stats_data, &column.stats_data);
                column.stats_data = merged_data
                    .ok_or_else(|| Error::InvalidInput(format!("the statistics of {col_name} changed type")))?;
            }
            txn.put_statistic(&existing_sets[index], name, &StoredStatistic { column, last_analyzed }.encode())?;
            accuracy.columns.insert(col_name, "true".into());
        }
        Ok(())
    }

    /// Calls `edit` with [`WHOLE_TABLE`] and the accuracy flags of `table`, and saves the updated flags.
    fn edit_table_accuracy(
        &self,
        table: &mut StoredTable,
        edit: impl FnOnce(&str, &mut Accuracy) -> Result<()>,
    ) -> Result<()> {
        let mut result = Ok(());
        Accuracy::edit(&mut table.table.parameters, |accuracy| result = edit(WHOLE_TABLE, accuracy));
        result.and_then(|()| table.save(self.txn))
    }

    /// Calls `edit` with the name and the accuracy flags of the partition in `row`, and saves the flags if they changed.
    fn edit_partition_accuracy(
        &self,
        table_id: Id,
        row: PartitionRow,
        edit: impl FnOnce(&str, &mut Accuracy) -> Result<()>,
    ) -> Result<()> {
        let (mut fields, mut result) = (Fragment::decode::<PartitionFields>(&row.body)?, Ok(()));
        Accuracy::edit(&mut fields.parameters, |accuracy| result = edit(&row.name, accuracy));
        result?;
        let body = encode_row_body(&fields);
        if body != row.body {
            self.txn.put_partition(table_id, PartitionRow { body, ..row }.as_ref())?;
        }
        Ok(())
    }

    /// Visits the rows of the selected partitions. They are read in batches, so `visit` may write.
    fn for_each_partition_row(
        &self,
        table: &StoredTable,
        selection: &Selection,
        mut visit: impl FnMut(PartitionRow) -> Result<()>,
    ) -> Result<()> {
        let mut names = Vec::new();
        table.for_each_partition_name(self.txn, selection, None, |name| {
            names.push(name.to_owned());
            Ok(())
        })?;
        for chunk in names.chunks(PARTITION_BATCH_SIZE) {
            let mut rows = Vec::with_capacity(chunk.len());
            table.for_each_partition(self.txn, &Selection::Names(chunk.to_vec()), None, |row| {
                rows.push(row.to_owned());
                Ok(())
            })?;
            rows.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// Deletes the statistics of `columns` in `table`, and also in its partitions if `with_partitions` is set.
    pub fn delete_column_statistics(
        &self,
        table: &mut StoredTable,
        columns: &[&str],
        with_partitions: bool,
    ) -> Result<()> {
        let mut stale_statistics = StaleStatistics::find(self.txn, table.id, columns)?;
        stale_statistics.clear_accuracy(&mut table.table.parameters);
        stale_statistics.sets.retain(|set| with_partitions || !set.is_partition_level);
        stale_statistics.sets.iter().try_for_each(|set| self.txn.drop_statistics_set(set))?;
        if !stale_statistics.sets.iter().any(|set| set.is_partition_level) {
            return Ok(());
        }
        // A flagged column without statistics is treated as empty, so a later merge would appear to cover all rows.
        self.for_each_partition_row(table, &Selection::All, |row| {
            let fields: PartitionFields = Fragment::decode(&row.body)?;
            if !Accuracy::from_properties(&fields.parameters)
                .columns
                .keys()
                .any(|name| stale_statistics.columns.contains(name))
            {
                return Ok(());
            }
            self.edit_partition_accuracy(table.id, row, |_, accuracy| {
                accuracy.columns.retain(|name, _| !stale_statistics.columns.contains(name));
                Ok(())
            })
        })
    }
}
