//! Alters partitions in place. Changing a location moves no files.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::requests::{PartitionNormalizer, check_partition_tables};
use super::{EventWriter, PartitionKey, RowWriter, SharedDescriptor, SplitPartition, StoredPartition};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::files::Depth;
use crate::catalog::statistics::{StaleStatistics, basic};
use crate::catalog::tables::{StoredTable, get_columns, list_changed_columns};
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, Result, TableName, WriteOptions};
use crate::store::ReadTxn;
use crate::warehouse::Location;
use crate::wire::hive::PartitionFields;
use crate::wire::{Fragment, ListedPartition, PartitionList};

impl Catalog {
    /// Atomically replaces `partitions`, each identified by its values.
    pub fn alter_partitions(&self, name: &TableName, partitions: &PartitionList, hints: &WriteOptions) -> Result<()> {
        self.run_operation(WriteAction::AlterPartition, &[WriteObject::Table(name)], |attempt| {
            attempt.alter_partitions(&StoredTable::load(attempt.txn, name)?, partitions, hints)
        })
    }
}

impl WriteAttempt<'_> {
    fn alter_partitions(
        &mut self,
        table: &StoredTable,
        list: &PartitionList,
        hints: &WriteOptions,
    ) -> AttemptResult<()> {
        check_partition_tables(list, &table.name)?;
        let counts_files = basic::should_count_partition_files(&table.table, hints);
        let names = table.build_partition_names(list)?;
        let mut unaltered_partitions = table.load_partitions_by_name(self.txn, names.clone())?;
        let mut probes = Vec::with_capacity(names.len());
        for (requested, name) in list.items.iter().zip(&names) {
            let stored = unaltered_partitions.get(name).ok_or_else(|| table.build_partition_not_found_error(name))?;
            probes.push(self.plan_alter_probe(stored, requested, counts_files)?);
        }
        let mut statuses =
            self.get_statuses(probes.iter().flatten().map(|(location, depth)| (location, *depth)))?.into_iter();

        let mut normalizer = PartitionNormalizer::new(table, list, self.now_seconds());
        let (mut row_writer, mut event_writer) =
            (RowWriter::new(self.txn, table), EventWriter::new(WriteAction::AlterPartition, table));
        let mut stale_statistics = HashMap::new();
        for ((requested, probe), name) in list.items.iter().zip(&probes).zip(&names) {
            // A batch may alter one partition twice.
            let reload_partition = || table.load_partition(self.txn, &PartitionKey::Values(requested.values.clone()));
            let stored = unaltered_partitions.remove(name).map_or_else(reload_partition, Ok)?;
            let old_partition = stored.decode()?;
            let mut new_partition = build_altered_partition(&mut normalizer, &old_partition, requested)?;
            let (status, parameters) =
                (probe.as_ref().and_then(|_| statuses.next()), &mut new_partition.fields.parameters);
            match status {
                Some(status) if matches!(probe, Some((_, Depth::Usage))) => {
                    basic::set_file_counts(parameters, status, hints)
                }
                _ if counts_files && hints.statistics_source.is_some() => basic::update_accuracy(parameters, hints),
                _ => {}
            }
            if old_partition.descriptor != new_partition.descriptor {
                let descriptors = [old_partition.descriptor.clone(), new_partition.descriptor.clone()];
                let statistics = match stale_statistics.entry(descriptors) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => {
                        let statistics = find_stale_statistics(self.txn, table, entry.key())?;
                        entry.insert(statistics)
                    }
                };
                statistics.delete_in_partition(self.txn, name, parameters)?;
            }
            match status.filter(|status| Some(&status.location) != stored.location.as_ref()) {
                Some(status) => {
                    new_partition.location = Some(status.location.clone());
                    self.use_path(status)?;
                    self.promote_tables_with_data(status)?;
                    row_writer.delete(&stored.row)?;
                    row_writer.insert(
                        name,
                        self.choose_partition_id(table.id, &stored.row, status)?,
                        &new_partition,
                        Some(status),
                        false,
                    )?;
                }
                None => row_writer.update(&stored.row, &new_partition)?,
            }
            event_writer.push_alter(self, old_partition, new_partition, false)?;
        }
        event_writer.finish(self)?;
        Ok(row_writer.finish()?)
    }

    /// Returns the location and depth to probe, if `requested` changes the location of `stored` or needs new file
    /// counts.
    fn plan_alter_probe(
        &self,
        stored: &StoredPartition,
        requested: &ListedPartition,
        counts_files: bool,
    ) -> Result<Option<(Location, Depth)>> {
        let location = self.parse_optional_location(requested.location.as_deref())?.or_else(|| stored.location.clone());
        let needs_recount = counts_files && {
            let old_fields: PartitionFields = Fragment::decode(&stored.row.body)?;
            !basic::has_same_counts(&old_fields.parameters, &requested.decode_parameters()?)
        };
        let location = location.filter(|location| needs_recount || Some(location) != stored.location.as_ref());
        Ok(location.map(|location| (location, Depth::with_usage_if(needs_recount))))
    }
}

/// Builds the replacement for `old_partition` from `requested`, preserving the old location.
pub(super) fn build_altered_partition(
    normalizer: &mut PartitionNormalizer,
    old_partition: &SplitPartition,
    requested: &ListedPartition,
) -> Result<SplitPartition> {
    let mut new_partition = normalizer.normalize_partition(requested, old_partition.location.clone())?;
    if new_partition.fields.create_time == 0 {
        new_partition.fields.create_time = old_partition.fields.create_time;
    }
    Ok(new_partition)
}

/// Finds the statistics that become stale when a partition's descriptor changes from `old` to `new`.
fn find_stale_statistics(
    txn: &ReadTxn,
    table: &StoredTable,
    [old, new]: &[Option<SharedDescriptor>; 2],
) -> Result<StaleStatistics> {
    let [old, new] = [old, new].map(|descriptor| descriptor.as_ref().map(SharedDescriptor::decode).transpose());
    StaleStatistics::find(txn, table.id, &list_changed_columns(get_columns(&old?), get_columns(&new?)))
}
