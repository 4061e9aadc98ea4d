//! Validates the partitions in a request, and normalizes them to their stored form.

use super::{SharedDescriptor, SplitPartition};
use crate::catalog::tables::{StoredTable, normalize_descriptor};
use crate::catalog::{Error, Result, TableName, write_options};
use crate::warehouse::Location;
use crate::wire::{ListedPartition, PartitionList};

/// Fails if the name fields of a partition in `list` do not match `table`.
pub(super) fn check_partition_tables(list: &PartitionList, table: &TableName) -> Result<()> {
    for (catalog, database, name) in &list.table_names {
        let catalog = catalog.clone().or_else(|| Some(table.catalog().to_string()));
        let partition_table = TableName::from_fields(&catalog, database, name);
        if partition_table != *table {
            return Err(Error::InvalidRequest(format!("a partition of {partition_table} was sent for table {table}")));
        }
    }
    Ok(())
}

/// Normalizes the partitions of one list. Each descriptor is normalized once, on first use.
pub(super) struct PartitionNormalizer<'a> {
    table: &'a StoredTable,
    list: &'a PartitionList,
    ddl_time: i32,
    descriptors: Vec<Option<SharedDescriptor>>,
}

impl<'a> PartitionNormalizer<'a> {
    pub fn new(table: &'a StoredTable, list: &'a PartitionList, ddl_time: i32) -> Self {
        Self { table, list, ddl_time, descriptors: vec![None; list.descriptors.len()] }
    }

    /// Returns the stored form of `partition`, at `location`.
    pub fn normalize_partition(
        &mut self,
        partition: &ListedPartition,
        location: Option<Location>,
    ) -> Result<SplitPartition> {
        let (name, is_view) = (&self.table.name, self.table.is_view());
        let descriptor = partition.descriptor_index.map(|index| self.normalize_descriptor(index)).transpose()?;
        if descriptor.is_none() && !is_view {
            return Err(Error::InvalidRequest(format!("a partition of {name} has no storage descriptor")));
        }
        if is_view && partition.location.as_ref().is_some_and(|location| !location.is_empty()) {
            return Err(Error::InvalidRequest(format!("{name} is a view, so its partitions cannot have a location")));
        }
        let mut fields = partition.decode_fields()?;
        write_options::set_ddl_time(&mut fields.parameters, self.ddl_time);
        Ok(SplitPartition { fields, location, descriptor })
    }

    fn normalize_descriptor(&mut self, index: usize) -> Result<SharedDescriptor> {
        if let Some(descriptor) = &self.descriptors[index] {
            return Ok(descriptor.clone());
        }
        let mut descriptor = self.list.descriptors[index].clone();
        if descriptor.cols.is_empty() {
            descriptor.cols.clone_from(&self.list.default_columns);
        }
        normalize_descriptor(&mut descriptor, &self.table.name)?;
        Ok(self.descriptors[index].insert(SharedDescriptor::new(&descriptor)).clone())
    }
}
