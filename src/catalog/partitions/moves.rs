//! Renames partitions and exchanges them between tables. Both operations move a partition's directory.

use std::collections::BTreeMap;
use std::slice;

use super::alter::build_altered_partition;
use super::requests::{PartitionNormalizer, check_partition_tables};
use super::splice::ReplyBuilder;
use super::{EventWriter, PartitionKey, RowWriter, Selection, StoredPartition};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::databases::StoredDatabase;
use crate::catalog::files::{Depth, PathStatus};
use crate::catalog::tables::StoredTable;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, Entity, Error, Result, TableName, names, write_options};
use crate::warehouse::Location;
use crate::wire::hive::Partition;
use crate::wire::{PartitionList, Spliced};

impl Catalog {
    /// Sets a partition's values to `requested_partition.values`. A managed table's data moves to the new default
    /// location.
    pub fn rename_partition(
        &self,
        name: &TableName,
        values: Vec<String>,
        requested_partition: Partition,
    ) -> Result<()> {
        let list = PartitionList::from(requested_partition);
        let requested_partition = &list.items[0];
        self.run_operation(WriteAction::AlterPartition, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            check_partition_tables(&list, name)?;
            if values.is_empty() {
                return Err(
                    Error::InvalidOperation(format!("the request specifies no partition of {name} to rename")).into()
                );
            }
            let stored = table.load_partition(attempt.txn, &PartitionKey::Values(values.clone()))?;
            let new_name = table.build_partition_name(&requested_partition.values)?;
            if attempt.txn.get_partition(table.id, &new_name)?.is_some() {
                return Err(
                    Error::AlreadyExists(Entity::Partition, format!("partition {new_name} of table {name}")).into()
                );
            }
            let (old_partition, mut normalizer) =
                (stored.decode()?, PartitionNormalizer::new(&table, &list, attempt.now_seconds()));
            let mut new_partition = build_altered_partition(&mut normalizer, &old_partition, requested_partition)?;
            let moves_data = table.is_managed() && table.has_partition_directories();
            let location = match moves_data {
                true => table.location().map(|root| root.join(&new_name)),
                false => attempt
                    .parse_optional_location(requested_partition.location.as_deref())?
                    .or_else(|| old_partition.location.clone()),
            };
            let status = location.map(|location| attempt.get_status(&location, Depth::FileType)).transpose()?;
            new_partition.location = status.map(|status| status.location.clone());
            let id = status
                .filter(|_| !moves_data)
                .map_or(Ok(stored.row.id), |status| attempt.choose_partition_id(table.id, &stored.row, status))?;
            match status {
                Some(target_status) if moves_data => {
                    attempt.move_partitions(&table, slice::from_ref(&stored), &table, &[target_status])?
                }
                _ => {
                    status.map_or(Ok(()), |status| attempt.use_path(status))?;
                    attempt.delete_rows(&table, slice::from_ref(&stored))?;
                }
            }
            let mut row_writer = RowWriter::new(attempt.txn, &table);
            row_writer.insert(&new_name, id, &new_partition, status, moves_data && stored.row.is_created_by_server)?;
            row_writer.finish()?;
            for set in attempt.txn.list_statistics_sets(table.id)? {
                attempt.txn.rename_statistics(&set, &stored.row.name, &new_name)?;
            }
            attempt.update_partition_grants(&table, &stored.row.name, Some(&new_partition.fields.values))?;
            let mut event_writer = EventWriter::new(WriteAction::AlterPartition, &table);
            event_writer.push_alter(attempt, old_partition, new_partition, false)?;
            Ok(event_writer.finish(attempt)?)
        })
    }

    /// Moves the partitions that `spec` selects, with their directories, to a table with the same schema.
    pub fn exchange_partitions(
        &self,
        spec: &BTreeMap<String, String>,
        source_name: &TableName,
        target_name: &TableName,
    ) -> Result<Spliced<Vec<Partition>>> {
        self.run_operation(
            WriteAction::ExchangePartitions,
            &[WriteObject::Table(source_name), WriteObject::Table(target_name)],
            |attempt| {
                let load_table = |name| StoredTable::load(attempt.txn, name);
                let (source, target) = (load_table(source_name)?, load_table(target_name)?);
                let root = check_exchangeable(&source, &target)?;
                let source_partitions =
                    source.load_partitions(attempt.txn, &Selection::Prefix(get_prefix_values(&source, spec)?))?;
                if source_partitions.is_empty() {
                    return Err(Error::InvalidRequest(format!(
                        "table {source_name} has no partition that matches {spec:?}"
                    ))
                    .into());
                }
                let names = Vec::from_iter(source_partitions.iter().map(|partition| partition.row.name.clone()));
                if let Some(name) = target.find_existing_partitions(attempt.txn, &names)?.iter().min() {
                    return Err(
                        Error::conflict(format!("partition {name} already exists in table {target_name}")).into()
                    );
                }
                let target_locations = Vec::from_iter(names.iter().map(|name| root.join(name)));
                let source_locations = source_partitions.iter().filter_map(|partition| partition.location.as_ref());
                let statuses = attempt.get_statuses(
                    target_locations.iter().chain(source_locations).map(|location| (location, Depth::FileType)),
                )?;
                for (old_partition, status) in source_partitions.iter().zip(&statuses[target_locations.len()..]) {
                    if status.is_missing()
                        || source.location().is_none_or(|root| root.join(&old_partition.row.name) != status.location)
                    {
                        let name = &old_partition.row.name;
                        return Err(Error::conflict(format!(
                            "partition {name} of {source_name} has no directory at its default location"
                        ))
                        .into());
                    }
                }

                attempt.move_partitions(&source, &source_partitions, &target, &statuses)?;
                attempt.require_transfers()?;
                attempt.delete_statistics_and_grants(&source, &source_partitions)?;
                let (mut row_writer, mut reply) =
                    (RowWriter::new(attempt.txn, &target), ReplyBuilder::new(&target, true));
                let mut event_writer = EventWriter::new(WriteAction::AddPartition, &target);
                for (stored, status) in source_partitions.iter().zip(statuses) {
                    let (row, mut partition) = (&stored.row, stored.decode()?);
                    write_options::set_ddl_time(&mut partition.fields.parameters, attempt.now_seconds());
                    partition.location = Some(status.location.clone());
                    row_writer.insert(&row.name, row.id, &partition, Some(status), row.is_created_by_server)?;
                    reply.push(&partition)?;
                    event_writer.push(attempt, partition)?;
                }
                row_writer.finish()?;
                event_writer.finish(attempt)?;
                let dropped_partitions = source_partitions.iter().map(StoredPartition::decode);
                attempt.record_partitions(WriteAction::DropPartition, &source, dropped_partitions)?;
                Ok(reply.finish())
            },
        )
    }
}

/// Checks that `source` and `target` can exchange partitions, and returns the location of `target`.
fn check_exchangeable(source: &StoredTable, target: &StoredTable) -> Result<Location> {
    let (source_name, target_name) = (&source.name, &target.name);
    if source.columns() != target.columns() || source.table.partition_keys != target.table.partition_keys {
        return Err(Error::InvalidRequest(format!(
            "{source_name} and {target_name} have different schemas, so partitions cannot be exchanged"
        )));
    }
    let root = target.location().filter(|_| source.has_partition_directories() && target.has_partition_directories());
    root.ok_or_else(|| {
        Error::invalid_request("the partitions of views and of Paimon and Iceberg tables cannot be exchanged")
    })
}

/// Returns the values of `spec`, which must name a prefix of the partition keys. Empty values may follow.
fn get_prefix_values(table: &StoredTable, spec: &BTreeMap<String, String>) -> Result<Vec<String>> {
    let find_value =
        |key: &str| spec.iter().find(|(name, _)| names::normalize(name) == key).map(|(_, value)| value.clone());
    let values =
        table.table.partition_keys.iter().map_while(|key| find_value(&key.name).filter(|value| !value.is_empty()));
    let values: Vec<_> = values.collect();
    if values.is_empty() || values.len() != spec.values().filter(|value| !value.is_empty()).count() {
        return Err(Error::InvalidRequest(format!(
            "{spec:?} must specify values for the leading partition keys of {}",
            table.name
        )));
    }
    Ok(values)
}

impl WriteAttempt<'_> {
    /// Deletes the rows of `partitions`, and moves each partition's directory to the corresponding element of
    /// `target_statuses`.
    fn move_partitions(
        &mut self,
        source: &StoredTable,
        partitions: &[StoredPartition],
        target: &StoredTable,
        target_statuses: &[&PathStatus],
    ) -> AttemptResult<()> {
        let database = StoredDatabase::load(self.txn, source.name.database())?;
        let stored_directories = self.load_partition_directories(source, &database, partitions)?;
        self.delete_rows(source, partitions)?;
        let Some((owner, directories)) = &stored_directories else { return Ok(()) };
        for (directory, status) in self.get_partition_directories(owner, directories)?.into_iter().zip(target_statuses)
        {
            directory.map_or(Ok(()), |directory| self.move_directory(directory, status, target.id))?;
        }
        Ok(())
    }
}
