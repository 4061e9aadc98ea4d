//! Adds partitions. A batch is added atomically.

use std::collections::HashSet;

use super::requests::{PartitionNormalizer, check_partition_tables};
use super::splice::ReplyBuilder;
use super::{EventWriter, PartitionKey, RowWriter, SplitPartition};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::files::{Depth, PathStatus};
use crate::catalog::statistics::basic;
use crate::catalog::tables::{StoredTable, set_location};
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, Entity, Error, Result, SYNC_MARK, TableFormat, TableName, WriteOptions};
use crate::warehouse::{FileType, Location};
use crate::wire::hive::Partition;
use crate::wire::{Encoded, ListedPartition, PartitionList, Spliced};

/// The minimum partition count at which directories are probed before the names are looked up. A smaller batch looks up
/// its names first, so the common `AlreadyExists` error costs no probe.
const LARGE_BATCH_SIZE: usize = 1000;

/// Rejects a relative `location`, which is ambiguous: its base could be the table or the warehouse.
fn check_absolute(location: Option<&str>) -> Result<()> {
    match location.filter(|location| !location.is_empty() && !location.starts_with('/') && !location.contains(":/")) {
        Some(relative_location) => Err(Error::InvalidRequest(format!(
            "a partition's location must be absolute, and {relative_location:?} is not"
        ))),
        None => Ok(()),
    }
}

/// Options for adding partitions.
#[derive(Clone, Copy)]
pub struct AddOptions {
    /// Skips partitions that already exist.
    pub if_absent: bool,
    /// Returns the added partitions in their stored form.
    pub with_result: bool,
}

/// A requested partition, with its resolved name and location.
struct NewPartition<'a> {
    requested: &'a ListedPartition,
    name: &'a str,
    location: Option<Location>,
    needs_file_counts: bool,
}

impl Catalog {
    pub fn add_partitions(
        &self,
        name: &TableName,
        partitions: &PartitionList,
        options: AddOptions,
        hints: &WriteOptions,
    ) -> Result<Spliced<Vec<Partition>>> {
        self.run_operation(WriteAction::AddPartition, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            check_partition_tables(partitions, name)?;
            let mut reply = ReplyBuilder::new(&table, options.with_result);
            attempt
                .add_partitions(&table, partitions, options.if_absent, hints, &mut |partition| reply.push(partition))?;
            Ok(reply.finish())
        })
    }

    /// Adds `partition`, or returns the existing partition if the Paimon sync already added it. Paimon 0.9 checks for a
    /// partition and then adds it, so its commit would fail if the sync ran between the two calls.
    pub fn add_partition(
        &self,
        name: &TableName,
        partition: Partition,
        hints: &WriteOptions,
    ) -> Result<Encoded<Partition>> {
        let (key, list) = (PartitionKey::Values(partition.values.clone()), PartitionList::from(partition));
        self.run_operation(WriteAction::AddPartition, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            if table.format() == TableFormat::Paimon
                && let Ok(existing_partition) =
                    table.load_partition(attempt.txn, &key).and_then(|stored| stored.decode())
                && existing_partition.fields.parameters.contains_key(SYNC_MARK)
            {
                return Ok(existing_partition.encode(&table));
            }
            attempt.add_single_partition(&table, &list, hints)
        })
    }

    /// Adds the partition `key`, with the table's storage descriptor and the default location.
    pub fn append_partition(
        &self,
        name: &TableName,
        key: &PartitionKey,
        hints: &WriteOptions,
    ) -> Result<Encoded<Partition>> {
        self.run_operation(WriteAction::AddPartition, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            if table.is_view() {
                return Err(Error::InvalidRequest(format!(
                    "{name} is a view, so a partition cannot be appended to it"
                ))
                .into());
            }
            let mut partition = Partition {
                values: table.resolve_partition_values(key)?,
                sd: table.table.sd.clone(),
                ..Default::default()
            };
            set_location(&mut partition.sd, None);
            attempt.add_single_partition(&table, &partition.into(), hints)
        })
    }
}

impl<'a> WriteAttempt<'a> {
    /// Adds the only partition in `list`, and returns its stored form.
    fn add_single_partition(
        &mut self,
        table: &StoredTable,
        list: &PartitionList,
        hints: &WriteOptions,
    ) -> AttemptResult<Encoded<Partition>> {
        let mut added_partition = None;
        self.add_partitions(table, list, false, hints, &mut |partition| {
            added_partition = Some(partition.encode(table));
            Ok(())
        })?;
        Ok(added_partition.expect("an add without `if_absent` skips no partition"))
    }

    /// Adds the partitions in `list`, and calls `visit` with the stored form of each.
    fn add_partitions(
        &mut self,
        table: &StoredTable,
        list: &PartitionList,
        if_absent: bool,
        hints: &WriteOptions,
        visit: &mut dyn FnMut(&SplitPartition) -> Result<()>,
    ) -> AttemptResult<()> {
        let names = build_distinct_names(table, list)?;
        let mut new_partitions = self.resolve_new_partitions(table, list, &names, hints)?;
        if !if_absent && names.len() >= LARGE_BATCH_SIZE {
            // This returns `Retry::Probe` on the first attempt, so the names are looked up only once.
            self.get_new_statuses(&new_partitions)?;
        }
        let existing_names = table.find_existing_partitions(self.txn, &names)?;
        if let Some(name) = names.iter().find(|name| !if_absent && existing_names.contains(*name)) {
            let description = format!("partition {name} of table {}", table.name);
            return Err(Error::AlreadyExists(Entity::Partition, description).into());
        }
        new_partitions.retain(|partition| !existing_names.contains(partition.name));
        let mut statuses = self.get_new_statuses(&new_partitions)?.into_iter();

        let mut normalizer = PartitionNormalizer::new(table, list, self.now_seconds());
        let (mut rows, mut events) =
            (RowWriter::new(self.txn, table), EventWriter::new(WriteAction::AddPartition, table));
        let located_names = new_partitions.iter().filter(|new| new.location.is_some()).map(|new| new.name);
        rows.load_table_paths(located_names.zip(statuses.as_slice().iter().copied()))?;
        let (root, has_partition_directories) = (table.location(), table.has_partition_directories());
        for (new_partition, id) in new_partitions.iter().zip(self.txn.allocate_ids(new_partitions.len())?) {
            let mut partition =
                normalizer.normalize_partition(new_partition.requested, new_partition.location.clone())?;
            partition.fields.create_time = self.resolve_creation_time(partition.fields.create_time);
            let status = new_partition.location.as_ref().and_then(|_| statuses.next());
            match status {
                Some(status) if has_partition_directories => {
                    self.create_partition_directory(table, root.as_ref(), status)?;
                    if new_partition.needs_file_counts && !status.is_missing() {
                        basic::set_file_counts(&mut partition.fields.parameters, status, hints);
                    }
                }
                Some(status) => self.use_path(status)?,
                None => {}
            }
            let is_created_by_server = has_partition_directories && status.is_some_and(PathStatus::is_missing);
            rows.insert(new_partition.name, id, &partition, status, is_created_by_server)?;
            visit(&partition)?;
            events.push(self, partition)?;
        }
        events.finish(self)?;
        rows.finish()?;
        Ok(self.store_grants_and_statistics(table, &new_partitions)?)
    }

    fn resolve_new_partitions<'p>(
        &self,
        table: &StoredTable,
        list: &'p PartitionList,
        names: &'p [String],
        hints: &WriteOptions,
    ) -> Result<Vec<NewPartition<'p>>> {
        let counts_files = basic::should_count_partition_files(&table.table, hints) && !self.catalog.is_copying;
        let (root, mut new_partitions) = (table.location(), Vec::with_capacity(names.len()));
        for (requested, name) in list.items.iter().zip(names) {
            check_absolute(requested.location.as_deref())?;
            let location = self.parse_optional_location(requested.location.as_deref())?;
            new_partitions.push(NewPartition {
                requested,
                name,
                location: location.or_else(|| Some(root.as_ref()?.join(name))),
                needs_file_counts: counts_files && !basic::has_counts(&requested.decode_parameters()?),
            });
        }
        Ok(new_partitions)
    }

    /// Returns the status of each of `partitions` that has a location.
    fn get_new_statuses(&self, partitions: &[NewPartition]) -> AttemptResult<Vec<&'a PathStatus>> {
        self.get_statuses(partitions.iter().filter_map(|partition| {
            Some((partition.location.as_ref()?, Depth::with_usage_if(partition.needs_file_counts)))
        }))
    }

    /// Plans the directory of a new partition. `root` is the location of `table`.
    fn create_partition_directory(
        &mut self,
        table: &StoredTable,
        root: Option<&Location>,
        status: &PathStatus,
    ) -> AttemptResult<()> {
        self.create_directory(status)?;
        let is_outside_root = root.is_some_and(|root| !status.location.is_strictly_inside(root));
        if is_outside_root && status.file_type == Ok(FileType::Directory) && table.owns_data() {
            self.promote_tables_with_data(status)?;
        }
        Ok(())
    }

    fn store_grants_and_statistics(&self, table: &StoredTable, partitions: &[NewPartition]) -> Result<()> {
        for NewPartition { requested, name, .. } in partitions {
            if let Some(privileges) = requested.privileges.as_deref() {
                let object = table.build_privilege_object(Some(requested.values.clone()));
                self.grant_initial_privileges(&object, Some(privileges.clone()))?;
            }
            if let Some(statistics) = &requested.statistics {
                self.store_partition_statistics(table, name, statistics, false)?;
            }
        }
        Ok(())
    }
}

/// Returns the name of each partition in `list`. Fails if two are equal.
fn build_distinct_names(table: &StoredTable, list: &PartitionList) -> Result<Vec<String>> {
    let names = table.build_partition_names(list)?;
    let mut seen_names = HashSet::with_capacity(names.len());
    if let Some(name) = names.iter().find(|name| !seen_names.insert(*name)) {
        return Err(Error::InvalidRequest(format!("partition {name} appears more than once in the batch")));
    }
    Ok(names)
}
