//! Reads partitions.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::select::ScanLimit;
use super::{PartitionAssembler, PartitionKey, Selection};
use crate::catalog::tables::StoredTable;
use crate::catalog::{Catalog, Projection, Result, TableName};
use crate::filter::{self, name};
use crate::store::{PartitionRef, ReadTxn, Workload};
use crate::wire::hive::{Partition, PartitionListComposingSpec, PartitionSpec};
use crate::wire::{Encoded, ListBuilder, Spliced};

impl Catalog {
    pub fn get_partition(
        &self,
        name: &TableName,
        key: &PartitionKey,
        projection: &Projection,
    ) -> Result<Encoded<Partition>> {
        self.read_prefetched(Workload::Lookup, |txn| {
            let table = StoredTable::load(txn, name)?;
            let (row, mut assembler) = (table.load_partition_row(txn, key)?, PartitionAssembler::new(txn, &table));
            match projection.affects_partitions(&table) {
                true => Ok(Encoded::new(&project_partition(txn, &table, &mut assembler, row.as_ref(), projection)?)),
                false => assembler.encode_partition(row.as_ref()),
            }
        })
    }

    pub fn list_partitions(
        &self,
        name: &TableName,
        selection: &Selection,
        limit: Option<usize>,
        projection: &Projection,
    ) -> Result<Spliced<Vec<Partition>>> {
        self.read_prefetched(Workload::Scan, |txn| {
            encode_partitions(txn, &StoredTable::load(txn, name)?, selection, self.build_scan_limit(limit), projection)
        })
    }

    /// Returns the selected partitions as one `PartitionSpec` that contains complete `Partition` objects.
    pub fn list_partition_specs(
        &self,
        name: &TableName,
        selection: &Selection,
        limit: Option<usize>,
        projection: &Projection,
    ) -> Result<Spliced<Vec<PartitionSpec>>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let table = StoredTable::load(txn, name)?;
            let (cat_name, db_name, table_name) = name.to_fields();
            let root_path = table.location().map(String::from).unwrap_or_default();
            let spec = PartitionSpec { cat_name, db_name, table_name, root_path, ..Default::default() };
            let partitions = encode_partitions(txn, &table, selection, self.build_scan_limit(limit), projection)?;
            let partitions = partitions.into_field(PartitionListComposingSpec::PARTITIONS_FIELD);
            Ok(partitions.into_field_with(PartitionSpec::PARTITION_LIST_FIELD, &spec).into_list())
        })
    }

    pub fn list_partition_names(
        &self,
        name: &TableName,
        selection: &Selection,
        limit: Option<usize>,
    ) -> Result<Spliced<Vec<String>>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let mut names = ListBuilder::default();
            let table = StoredTable::load(txn, name)?;
            table.for_each_partition_name(txn, selection, self.build_scan_limit(limit), |name| {
                Ok(names.push_str(name)?)
            })?;
            Ok(names.finish())
        })
    }

    pub fn count_partitions(&self, name: &TableName, selection: &Selection) -> Result<usize> {
        self.read_prefetched(Workload::Scan, |txn| {
            let mut partition_count = 0;
            StoredTable::load(txn, name)?.for_each_partition_name(
                txn,
                selection,
                self.build_scan_limit(None),
                |_| {
                    partition_count += 1;
                    Ok(())
                },
            )?;
            Ok(partition_count)
        })
    }

    /// Returns the names and values of the selected partitions, sorted by `order`, whose elements are
    /// `(key_index, is_ascending)`.
    pub fn list_sorted_partitions(
        &self,
        name: &TableName,
        selection: &Selection,
        order: &[(usize, bool)],
    ) -> Result<Vec<(String, Vec<String>)>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let (table, mut partitions) = (StoredTable::load(txn, name)?, Vec::new());
            table.for_each_partition_name(txn, selection, self.build_scan_limit(None), |name| {
                partitions.push((
                    name.to_owned(),
                    name::parse(name)?.into_iter().map(|(_, value)| value).collect::<Vec<_>>(),
                ));
                Ok(())
            })?;
            let keys = table.get_partition_keys();
            let mut seen_indexes = HashSet::new();
            let order: Vec<_> =
                order.iter().filter(|(index, _)| *index < keys.len() && seen_indexes.insert(index)).collect();
            partitions.sort_by(|(_, left), (_, right)| {
                let key_orderings = order.iter().map(|&&(index, is_ascending)| {
                    let ordering = filter::compare_values(keys[index].kind, &left[index], &right[index]);
                    if is_ascending { ordering } else { ordering.reverse() }
                });
                key_orderings.fold(Ordering::Equal, Ordering::then)
            });
            Ok(partitions)
        })
    }

    fn build_scan_limit(&self, row_count: Option<usize>) -> ScanLimit<'_> {
        ScanLimit::with_cancellation(row_count, &self.caller.cancellation)
    }
}

fn encode_partitions(
    txn: &ReadTxn,
    table: &StoredTable,
    selection: &Selection,
    limit: ScanLimit,
    projection: &Projection,
) -> Result<Spliced<Vec<Partition>>> {
    let (mut assembler, mut list) = (PartitionAssembler::new(txn, table), ListBuilder::default());
    let is_projected = projection.affects_partitions(table);
    table.for_each_partition(txn, selection, limit, |row| match is_projected {
        true => Ok(list.push(&project_partition(txn, table, &mut assembler, row, projection)?)?),
        false => assembler.push(&mut list, row),
    })?;
    Ok(list.finish())
}

fn project_partition(
    txn: &ReadTxn,
    table: &StoredTable,
    assembler: &mut PartitionAssembler,
    row: PartitionRef,
    projection: &Projection,
) -> Result<Partition> {
    projection.project_partition(txn, table, row.name, assembler.encode_partition(row)?.decode()?)
}
