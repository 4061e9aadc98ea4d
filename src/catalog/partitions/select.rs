//! Selects the partitions that a request specifies.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::take;
use std::ops::ControlFlow;

use super::{PartitionAssembler, StoredPartition};
use crate::catalog::tables::StoredTable;
use crate::catalog::{CancellationFlag, Entity, Error, Result};
use crate::filter::{Matcher, NameRange, Predicate, name};
use crate::store::{ListingKey, PartitionRef, PartitionRow, ReadTxn};
use crate::wire::PartitionList;

/// The number of matching names to buffer before reading their rows.
const NAME_BATCH_SIZE: usize = 1024;
/// The cost of one lookup by name, as a number of scanned rows.
const ROWS_PER_LOOKUP: usize = 3;

/// Identifies one partition, by values or by name.
#[derive(Clone, Debug)]
pub enum PartitionKey {
    Values(Vec<String>),
    Name(String),
}

/// Selects a set of partitions. Results are always sorted by name.
#[derive(Clone, Debug)]
pub enum Selection {
    All,
    /// Unknown and repeated names are ignored.
    Names(Vec<String>),
    /// Values for the leading keys. An empty value matches anything.
    Prefix(Vec<String>),
    Matching(Predicate),
}

impl StoredTable {
    pub fn build_partition_name(&self, values: &[String]) -> Result<String> {
        let keys = &self.table.partition_keys;
        if keys.is_empty() || values.len() != keys.len() {
            return Err(self.build_value_count_error(values));
        }
        Ok(name::build_name(keys.iter().map(|key| key.name.as_str()), values.iter().map(String::as_str)))
    }

    pub fn build_partition_names(&self, list: &PartitionList) -> Result<Vec<String>> {
        list.items.iter().map(|partition| self.build_partition_name(&partition.values)).collect()
    }

    fn build_value_count_error(&self, values: &[String]) -> Error {
        let (table, key_count, value_count) = (&self.name, self.table.partition_keys.len(), values.len());
        Error::InvalidRequest(format!(
            "table {table} has {key_count} partition keys, but {value_count} values were given"
        ))
    }

    pub fn resolve_partition_values(&self, key: &PartitionKey) -> Result<Vec<String>> {
        let text = match key {
            PartitionKey::Values(values) => return Ok(values.clone()),
            PartitionKey::Name(text) => text,
        };
        if text.is_empty() || !self.is_partitioned() {
            return Err(Error::InvalidRequest(format!(
                "{text:?} is not a valid partition name for table {}",
                self.name
            )));
        }
        let pairs = name::parse(text).map_err(|_| self.build_partition_not_found_error(text))?;
        let find_value = |key: &str| pairs.iter().find(|(name, _)| name == key).map(|(_, value)| value.clone());
        let values: Option<Vec<_>> = self.table.partition_keys.iter().map(|key| find_value(&key.name)).collect();
        values.filter(|values| values.len() == pairs.len()).ok_or_else(|| self.build_partition_not_found_error(text))
    }

    pub fn build_partition_not_found_error(&self, name: &str) -> Error {
        Error::NotFound(Entity::Partition, format!("partition {name} of table {}", self.name))
    }

    pub fn load_partition_row(&self, txn: &ReadTxn, key: &PartitionKey) -> Result<PartitionRow> {
        let name = self.build_partition_name(&self.resolve_partition_values(key)?)?;
        txn.get_partition(self.id, &name)?.ok_or_else(|| self.build_partition_not_found_error(&name))
    }

    pub fn load_partition(&self, txn: &ReadTxn, key: &PartitionKey) -> Result<StoredPartition> {
        PartitionAssembler::new(txn, self).load(self.load_partition_row(txn, key)?)
    }

    pub fn load_partitions(&self, txn: &ReadTxn, selection: &Selection) -> Result<Vec<StoredPartition>> {
        let (mut assembler, mut partitions) = (PartitionAssembler::new(txn, self), Vec::new());
        self.for_each_partition(txn, selection, None, |row| {
            assembler.load(row.to_owned()).map(|partition| partitions.push(partition))
        })?;
        Ok(partitions)
    }

    /// Loads the partitions that exist among `names`, indexed by name.
    pub fn load_partitions_by_name(
        &self,
        txn: &ReadTxn,
        names: Vec<String>,
    ) -> Result<HashMap<String, StoredPartition>> {
        let partitions = self.load_partitions(txn, &Selection::Names(names))?;
        Ok(partitions.into_iter().map(|partition| (partition.row.name.clone(), partition)).collect())
    }

    /// Returns the elements of `names` that exist as partitions.
    pub fn find_existing_partitions(&self, txn: &ReadTxn, names: &[String]) -> Result<HashSet<String>> {
        let mut existing_names = HashSet::new();
        txn.for_each_named_partition(self.id, &Vec::from_iter(names.iter().map(String::as_str)), |row| {
            existing_names.insert(row.name.to_owned());
            Result::<_>::Ok(ControlFlow::Continue(()))
        })?;
        Ok(existing_names)
    }

    fn build_matcher(&self, selection: &Selection) -> Result<Matcher> {
        let keys = self.get_partition_keys();
        Ok(match selection {
            Selection::Matching(predicate) => predicate.bind(&keys)?,
            Selection::Prefix(values) if values.is_empty() || values.len() > keys.len() => {
                return Err(self.build_value_count_error(values));
            }
            Selection::Prefix(values) => Predicate::from_partial_spec(&keys, values).bind(&keys)?,
            Selection::All | Selection::Names(_) => Predicate::all().bind(&keys)?,
        })
    }

    /// Visits the rows of up to `limit` selected partitions.
    pub fn for_each_partition<'a>(
        &self,
        txn: &ReadTxn,
        selection: &Selection,
        limit: impl Into<ScanLimit<'a>>,
        mut visit: impl FnMut(PartitionRef) -> Result<()>,
    ) -> Result<()> {
        let limit = limit.into();
        let mut row_limit = limit;
        if let Selection::Names(names) = selection {
            let names = Vec::from_iter(BTreeSet::from_iter(names.iter().map(String::as_str)));
            return txn.for_each_named_partition(self.id, &names, |row| row_limit.visit_if_below_limit(|| visit(row)));
        }
        let matcher = self.build_matcher(selection)?;
        let ranges = matcher.compute_ranges();
        if needs_all_names(&ranges, limit) && !matches!(selection, Selection::All) {
            return self.for_each_match(txn, &matcher, limit, visit);
        }
        for_each_range(&ranges, |range| {
            txn.for_each_partition(
                self.id,
                range,
                // After a cancellation, accept any name, so that `visit_if_below_limit` fails and ends the scan.
                |name| limit.is_cancelled() || matcher.matches(name),
                |row| row_limit.visit_if_below_limit(|| visit(row)),
            )
        })
    }

    /// Applies `matcher` to all partition names, and reads the matching rows in batches.
    fn for_each_match(
        &self,
        txn: &ReadTxn,
        matcher: &Matcher,
        limit: ScanLimit,
        mut visit: impl FnMut(PartitionRef) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |row: PartitionRef| visit(row).map(ControlFlow::Continue);
        let mut read_batch = |batch: &[String], skipped_count: usize| match batch {
            [first, .., last] if skipped_count < batch.len() * ROWS_PER_LOOKUP => {
                let range = (first.as_str(), Some(&*format!("{last}\0")));
                txn.for_each_partition(self.id, range, |name| matcher.matches(name), &mut visit).map(drop)
            }
            _ => txn.for_each_named_partition(self.id, &Vec::from_iter(batch.iter().map(String::as_str)), &mut visit),
        };
        // `gap_length` is added to `skipped_count` only when another match follows in the same batch.
        let (mut batch, mut skipped_count, mut gap_length) = (Vec::new(), 0, 0);
        self.for_each_cached_name(txn, |name| {
            limit.fail_if_cancelled()?;
            if !matcher.matches(name) {
                gap_length += 1;
                return Ok(());
            }
            skipped_count = if batch.is_empty() { 0 } else { skipped_count + gap_length };
            gap_length = 0;
            batch.push(name.to_owned());
            if batch.len() == NAME_BATCH_SIZE { read_batch(&take(&mut batch), skipped_count) } else { Ok(()) }
        })?;
        read_batch(&batch, skipped_count)
    }

    /// Calls `visit` for every partition name, using the listing cache if possible.
    fn for_each_cached_name(&self, txn: &ReadTxn, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        txn.for_each_listing_entry(
            ListingKey::PartitionNames(self.id),
            |emit| {
                txn.for_each_partition_name(self.id, ("", None), |name| emit(name, &[]).map(ControlFlow::Continue))
                    .map(drop)
            },
            |name, _| visit(name),
        )
    }

    /// Visits the names of up to `limit` selected partitions.
    pub fn for_each_partition_name<'a>(
        &self,
        txn: &ReadTxn,
        selection: &Selection,
        limit: impl Into<ScanLimit<'a>>,
        mut visit: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        if let Selection::Names(_) = selection {
            return self.for_each_partition(txn, selection, limit, |row| visit(row.name));
        }
        let (matcher, limit) = (self.build_matcher(selection)?, limit.into());
        let mut row_limit = limit;
        let ranges = matcher.compute_ranges();
        if needs_all_names(&ranges, limit) {
            return self.for_each_cached_name(txn, |name| {
                limit.fail_if_cancelled()?;
                if matcher.matches(name) { visit(name) } else { Ok(()) }
            });
        }
        for_each_range(&ranges, |range| {
            txn.for_each_partition_name(self.id, range, |name| match matcher.matches(name) {
                true => row_limit.visit_if_below_limit(|| visit(name)),
                false => limit.fail_if_cancelled().map(ControlFlow::Continue),
            })
        })
    }
}

fn needs_all_names(ranges: &[NameRange], limit: ScanLimit) -> bool {
    limit.row_count.is_none() && matches!(ranges, [NameRange { start, end: None }] if start.is_empty())
}

fn for_each_range(
    ranges: &[NameRange],
    mut scan_range: impl FnMut((&str, Option<&str>)) -> Result<ControlFlow<()>>,
) -> Result<()> {
    for range in ranges {
        if scan_range((&range.start, range.end.as_deref()))?.is_break() {
            break;
        }
    }
    Ok(())
}

/// The conditions that end a scan early.
#[derive(Clone, Copy)]
pub struct ScanLimit<'a> {
    /// The number of partitions left to visit, or `None` for no limit.
    row_count: Option<usize>,
    cancellation: Option<&'a CancellationFlag>,
}

impl From<Option<usize>> for ScanLimit<'_> {
    fn from(row_count: Option<usize>) -> Self {
        Self { row_count, cancellation: None }
    }
}

impl<'a> ScanLimit<'a> {
    pub fn with_cancellation(row_count: Option<usize>, cancellation: &'a CancellationFlag) -> Self {
        Self { row_count, cancellation: Some(cancellation) }
    }

    fn is_cancelled(self) -> bool {
        self.cancellation.is_some_and(CancellationFlag::is_cancelled)
    }

    fn fail_if_cancelled(self) -> Result<()> {
        self.cancellation.map_or(Ok(()), CancellationFlag::fail_if_cancelled)
    }

    fn visit_if_below_limit(&mut self, visit: impl FnOnce() -> Result<()>) -> Result<ControlFlow<()>> {
        self.fail_if_cancelled()?;
        if self.row_count != Some(0) {
            visit()?;
            self.row_count = self.row_count.map(|remaining| remaining - 1);
        }
        Ok(if self.row_count == Some(0) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}
