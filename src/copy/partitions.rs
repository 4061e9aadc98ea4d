//! Copies partitions in batches, so that memory holds a table's partition names and only one batch of partitions.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use super::diff::Diff;
use super::metastore::Metastore;
use super::normalize::normalize_partition;
use super::statistics::StatisticsKeys;
use super::tables::build_write_context;
use super::types::{Kind, Result};
use super::worker::{CopyWorker, LabelMap};
use crate::filter;
use crate::table::TableName;
use crate::wire::calls::*;
use crate::wire::hive::{AddPartitionsRequest, Partition, Table};

/// The batch size of Hive's own client.
pub const BATCH_SIZE: usize = 300;

impl CopyWorker<'_> {
    pub fn copy_partitions(&mut self, name: &TableName, table: &Table, keys: &mut StatisticsKeys) -> Result<()> {
        let (source_names, target_names) = self.read_source_and_target(|metastore| list_partitions(metastore, name))?;
        let mut unmatched_names = BTreeSet::from_iter(target_names);
        for batch in source_names.chunks(BATCH_SIZE) {
            let source = read_partitions(&mut self.source, name, table, batch)?;
            let shared_names: Vec<_> =
                source.values().filter_map(|partition| unmatched_names.take(&build_name(table, partition))).collect();
            let target = read_partitions(&mut self.target, name, table, &shared_names)?;
            source
                .values()
                .chain(target.values())
                .for_each(|partition| keys.add_derived_columns(&partition.parameters));
            self.copy_batch(name, table, keys, &source, &target)?;
            self.job.progress.completed_partition_count.fetch_add(batch.len() as u64, Ordering::Relaxed);
        }
        let target_only_partitions = self.select_prunable(
            Kind::Partition,
            unmatched_names.into_iter().map(|partition_name| (format!("{name}/{partition_name}"), partition_name)),
        );
        self.prune_partitions(
            name,
            keys,
            &Vec::from_iter(target_only_partitions.into_iter().map(|(_, partition)| partition)),
        )
    }

    /// Copies or compares one batch. `target` contains the target's versions of the partitions in `source`.
    fn copy_batch(
        &mut self,
        name: &TableName,
        table: &Table,
        keys: &StatisticsKeys,
        source: &LabelMap<Partition>,
        target: &LabelMap<Partition>,
    ) -> Result<()> {
        let changes = self.compare(Kind::Partition, borrow_partitions(source), borrow_partitions(target));
        let shared_partitions = Vec::from_iter(
            target.iter().filter(|(label, _)| !changes.conflicts.contains(*label)).map(|(_, partition)| partition),
        );
        if !self.is_copying() {
            let mut managed_paths = self.job.managed_paths.lock();
            shared_partitions
                .iter()
                .for_each(|partition| managed_paths.add_partition(table, partition, || build_name(table, partition)));
        }
        let names = Vec::from_iter(
            shared_partitions
                .into_iter()
                .chain(changes.add.iter().map(|entry| entry.1))
                .map(|partition| build_name(table, partition)),
        );
        self.write_all(Kind::Partition, changes.add, |target, partitions| add_partitions(target, name, partitions))?;
        let altered_partitions = changes.replace.into_iter().map(|(label, expected, _)| (label, expected)).collect();
        self.write_all(Kind::Partition, altered_partitions, |target, partitions| {
            alter_partitions(target, name, partitions)
        })?;

        if self.copy_statistics(name, keys, Some(&names))? || self.is_copying_to_hive() {
            // Storing statistics changes the properties that mark statistics as accurate, so restore the source's
            // values.
            let (stored_partitions, kind) =
                (read_partitions(&mut self.target, name, table, &names)?, self.get_target_kind());
            let changed_partitions = Vec::from_iter(stored_partitions.iter().filter_map(|(label, actual)| {
                source.get(label).filter(|expected| !Partition::list_differences(expected, actual, kind).is_empty())
            }));
            if !changed_partitions.is_empty() {
                self.try_operation(Kind::Partition, &format!("{name}/*"), |worker| {
                    alter_partitions(&mut worker.target, name, &changed_partitions)
                })?;
            }
        }
        Ok(())
    }
}

/// Returns references to `partitions`. A batch is compared twice, and only the partitions that are written are cloned.
fn borrow_partitions(partitions: &LabelMap<Partition>) -> LabelMap<&Partition> {
    partitions.iter().map(|(label, partition)| (label.clone(), partition)).collect()
}

fn build_name(table: &Table, partition: &Partition) -> String {
    filter::name::build_name(
        table.partition_keys.iter().map(|key| &*key.name),
        partition.values.iter().map(String::as_str),
    )
}

pub fn list_partitions(metastore: &mut Metastore, name: &TableName) -> Result<Vec<String>> {
    let (db_name, table_name) = (metastore.qualify_database(name.database_name()), name.name().to_owned());
    metastore.call(&GetPartitionNames { db_name, table_name, limit: -1 })
}

fn read_partitions(
    metastore: &mut Metastore,
    name: &TableName,
    table: &Table,
    names: &[String],
) -> Result<LabelMap<Partition>> {
    if names.is_empty() {
        return Ok(LabelMap::new());
    }
    let (db_name, table_name) = (metastore.qualify_database(name.database_name()), name.name().to_owned());
    let partitions = metastore.call(&GetPartitionsByNames { db_name, table_name, names: names.to_vec() })?;
    let add_label = |partition| {
        (
            format!("{name}/{}", build_name(table, &partition)),
            normalize_partition(partition, metastore.get_catalog_field()),
        )
    };
    Ok(partitions.into_iter().map(add_label).collect())
}

fn add_partitions(target: &mut Metastore, name: &TableName, partitions: &[&Partition]) -> Result<()> {
    let request = AddPartitionsRequest {
        db_name: name.database_name().to_owned(),
        table_name: name.name().to_owned(),
        cat_name: target.get_catalog_field(),
        partitions: partitions.iter().copied().cloned().collect(),
        need_result: false,
        ..Default::default()
    };
    target.call(&AddPartitionsReq { request }).map(drop)
}

fn alter_partitions(target: &mut Metastore, name: &TableName, partitions: &[&Partition]) -> Result<()> {
    let (db_name, table_name) = (target.qualify_database(name.database_name()), name.name().to_owned());
    let partitions = partitions.iter().copied().cloned().collect();
    target.call(&AlterPartitionsWithEnvironmentContext {
        db_name,
        table_name,
        partitions,
        context: build_write_context(),
    })
}
