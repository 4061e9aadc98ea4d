//! Splits partitions into their own rows and shared rows, and maintains the reference counts of the shared rows.

use std::collections::{HashMap, HashSet};

use super::{SharedDescriptor, SplitPartition, encode_row_body};
use crate::catalog::Result;
use crate::catalog::files::PathStatus;
use crate::catalog::tables::StoredTable;
use crate::catalog::write_attempt::WriteAttempt;
use crate::store::{Id, PartitionRow, TablePath, TablePathKind, WriteTxn};
use crate::warehouse::{CanonicalPath, Location};
use crate::wire::Fragment;
use crate::wire::hive::StorageDescriptor;

/// The location and canonical path of a table path.
type Prefix = (Location, CanonicalPath);

/// Writes partitions of one table. The shared rows are valid only after `finish`.
pub struct RowWriter<'a> {
    txn: &'a WriteTxn<'a>,
    table_id: Id,
    root: Option<Location>,
    descriptors: HashMap<SharedDescriptor, Id>,
    table_paths: HashMap<Prefix, Id>,
    /// The prefixes that are known to have no table path.
    unused_prefixes: HashSet<Prefix>,
    descriptor_use_deltas: HashMap<Id, i64>,
    table_path_use_deltas: HashMap<Id, i64>,
}

impl<'a> RowWriter<'a> {
    pub fn new(txn: &'a WriteTxn<'a>, table: &StoredTable) -> Self {
        Self {
            txn,
            table_id: table.id,
            root: table.location(),
            descriptors: HashMap::new(),
            table_paths: HashMap::new(),
            unused_prefixes: HashSet::new(),
            descriptor_use_deltas: HashMap::new(),
            table_path_use_deltas: HashMap::new(),
        }
    }

    /// Inserts `partition` under the unused `name`, at the location of `status`.
    pub fn insert(
        &mut self,
        name: &str,
        id: Id,
        partition: &SplitPartition,
        status: Option<&PathStatus>,
        is_created_by_server: bool,
    ) -> Result<()> {
        let mut row = PartitionRow {
            name: name.into(),
            id,
            descriptor_id: None,
            table_path_id: None,
            suffix: None,
            is_created_by_server,
            body: Vec::new(),
        };
        if let Some(status) = status.filter(|_| partition.descriptor.is_some()) {
            let (path_id, suffix) = self.find_or_create_table_path(name, status)?;
            (row.table_path_id, row.suffix) = (Some(path_id), (suffix != name).then(|| suffix.into()));
        }
        self.txn.add_partition_listing_entry(self.table_id, name);
        self.write_row(row, partition)
    }

    /// Stores `partition` in `old_row`, preserving the row's location.
    pub fn update(&mut self, old_row: &PartitionRow, partition: &SplitPartition) -> Result<()> {
        self.add_references(old_row, -1);
        self.write_row(old_row.clone(), partition)
    }

    pub fn delete(&mut self, old_row: &PartitionRow) -> Result<()> {
        self.add_references(old_row, -1);
        self.txn.remove_partition_listing_entry(self.table_id, &old_row.name);
        Ok(self.txn.delete_partition(self.table_id, &old_row.name)?)
    }

    pub fn finish(self) -> Result<()> {
        for (id, delta) in self.descriptor_use_deltas.into_iter().filter(|(_, delta)| *delta != 0) {
            self.txn.adjust_descriptor_use_count(self.table_id, id, delta)?;
        }
        for (id, delta) in self.table_path_use_deltas.into_iter().filter(|(_, delta)| *delta != 0) {
            self.txn.adjust_table_path_use_count(self.table_id, id, delta)?;
        }
        Ok(())
    }

    fn write_row(&mut self, mut row: PartitionRow, partition: &SplitPartition) -> Result<()> {
        row.descriptor_id =
            partition.descriptor.as_ref().map(|descriptor| self.find_or_create_descriptor(descriptor)).transpose()?;
        row.body = encode_row_body(&partition.fields);
        self.add_references(&row, 1);
        Ok(self.txn.put_partition(self.table_id, row.as_ref())?)
    }

    fn add_references(&mut self, row: &PartitionRow, delta: i64) {
        row.descriptor_id.into_iter().for_each(|id| *self.descriptor_use_deltas.entry(id).or_default() += delta);
        row.table_path_id.into_iter().for_each(|id| *self.table_path_use_deltas.entry(id).or_default() += delta);
    }

    fn find_or_create_descriptor(&mut self, descriptor: &SharedDescriptor) -> Result<Id> {
        if let Some(id) = self.descriptors.get(descriptor) {
            return Ok(*id);
        }
        let body = descriptor.body();
        let id = match self.txn.find_descriptor(self.table_id, body)? {
            Some(id) => id,
            None => {
                self.txn.allocate_id().and_then(|id| self.txn.put_descriptor(self.table_id, id, body).map(|()| id))?
            }
        };
        self.descriptors.insert(descriptor.clone(), id);
        Ok(id)
    }

    /// Looks up the table paths of the named `partitions` that are outside the table's directory, in few round trips.
    pub fn load_table_paths<'s>(&mut self, partitions: impl Iterator<Item = (&'s str, &'s PathStatus)>) -> Result<()> {
        let is_outside_root =
            |status: &PathStatus| self.root.as_ref().is_none_or(|root| !status.location.is_strictly_inside(root));
        let partitions = partitions.filter(|(_, status)| is_outside_root(status));
        self.unused_prefixes = partitions.map(|(name, status)| self.split_location(name, status).0).collect();
        let locations = self.unused_prefixes.iter().map(|(location, _)| location.as_str());
        for TablePath { id, location, path, .. } in self.txn.list_partition_paths_at(self.table_id, locations)? {
            let prefix = (Location::from_trusted(location), CanonicalPath::from_trusted(path));
            self.unused_prefixes.remove(&prefix);
            self.table_paths.insert(prefix, id);
        }
        Ok(())
    }

    /// Returns the path prefix that most siblings will share, and the suffix after it. The prefix is the table's
    /// directory, or `location` without a trailing `name`, or else all of `location`.
    fn split_location<'s>(
        &self,
        name: &'s str,
        PathStatus { location, path, .. }: &'s PathStatus,
    ) -> (Prefix, &'s str) {
        let relative_path = self.root.as_ref().and_then(|root| location.relative_to(root)).unwrap_or(name);
        match location.strip_suffix(relative_path).zip(path.strip_suffix(relative_path)) {
            Some(prefix) => (prefix, relative_path),
            None => ((location.clone(), path.clone()), ""),
        }
    }

    /// Returns the id of the table path for the partition `name`, and the suffix after that path.
    fn find_or_create_table_path<'s>(&mut self, name: &'s str, status: &'s PathStatus) -> Result<(Id, &'s str)> {
        let (prefix, suffix) = self.split_location(name, status);
        if let Some(id) = self.table_paths.get(&prefix) {
            return Ok((*id, suffix));
        }
        let (location, path) = (prefix.0.as_str(), prefix.1.as_str());
        let stored_id = match self.unused_prefixes.remove(&prefix) {
            true => None,
            false => self.txn.find_partition_table_path(self.table_id, location, path)?,
        };
        let id = match stored_id {
            Some(id) => id,
            None => {
                let (id, table_id) = (self.txn.allocate_id()?, self.table_id);
                self.txn.put_table_path(&TablePath {
                    id,
                    table_id,
                    kind: TablePathKind::Partitions,
                    location: location.into(),
                    path: path.into(),
                    is_secondary: false,
                })?;
                id
            }
        };
        self.table_paths.insert(prefix, id);
        Ok((id, suffix))
    }
}

impl WriteAttempt<'_> {
    /// Sets the columns of every partition to those of `table`.
    pub fn cascade_columns(&self, table: &StoredTable) -> Result<()> {
        for id in self.txn.list_descriptor_ids(table.id)? {
            let mut descriptor: StorageDescriptor =
                Fragment::decode(&self.txn.get_descriptor(table.id, id)?.unwrap_or_default())?;
            descriptor.cols = table.columns().to_vec();
            self.txn.put_descriptor(table.id, id, SharedDescriptor::new(&descriptor).body())?;
        }
        Ok(())
    }

    /// Deletes all partitions of `table` from the metastore, without deleting their files.
    pub fn delete_partition_metadata(&self, table: &StoredTable) -> Result<()> {
        self.txn.delete_all_partitions(table.id)?;
        for set in self.txn.list_statistics_sets(table.id)?.into_iter().filter(|set| set.is_partition_level) {
            self.txn.drop_statistics_set(&set)?;
        }
        Ok(())
    }
}
