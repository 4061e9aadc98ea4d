//! Reads and aggregates column statistics.

use std::collections::{BTreeMap, BTreeSet};

use super::{StatisticsScope, merge};
use crate::catalog::tables::StoredTable;
use crate::catalog::{Catalog, PartitionKey, Result, TableName};
use crate::store::Workload;
use crate::wire::hive::{AggrStats, ColumnStatistics, ColumnStatisticsObj, StatisticsSeries, StoredStatistic};
use crate::wire::{Codec, ListMapBuilder, Spliced};

const MAX_PREFETCHED_PARTITIONS: usize = 256;

impl Catalog {
    /// Returns the statistics of a table, or of `partition`. Columns without statistics are omitted.
    pub fn get_statistics(&self, scope: &StatisticsScope, partition: Option<&str>) -> Result<ColumnStatistics> {
        self.read_prefetched(Workload::Lookup, |txn| {
            let table = StoredTable::load(txn, &scope.table)?;
            let row =
                partition.map(|name| table.load_partition_row(txn, &PartitionKey::Name(name.into()))).transpose()?;
            scope.read_statistics(txn, &table, row.as_ref().map(|row| row.name.as_str()))
        })
    }

    /// Returns the engines and columns for which the table `name` or its partitions may have statistics.
    pub fn list_statistics_series(&self, name: &TableName) -> Result<Vec<StatisticsSeries>> {
        let sets = self.read(|txn| Ok(txn.list_statistics_sets(StoredTable::load(txn, name)?.id)?))?.into_iter();
        Ok(sets
            .map(|set| StatisticsSeries {
                engine: set.engine,
                column: set.column,
                is_partition_level: set.is_partition_level,
            })
            .collect())
    }

    /// Returns the statistics of `partitions`, omitting partitions that have none.
    pub fn list_partition_statistics(
        &self,
        scope: &StatisticsScope,
        partitions: &[String],
    ) -> Result<Spliced<BTreeMap<String, Vec<ColumnStatisticsObj>>>> {
        let mut lists = ListMapBuilder::default();
        self.for_each_statistic(scope, partitions, |name, body| {
            Ok(lists.push(name, StoredStatistic::COLUMN_FIELD.find_value(body)?)?)
        })?;
        Ok(lists.finish()?)
    }

    /// Returns the merged statistics of `partitions`, and how many of them have statistics for every column.
    pub fn aggregate_statistics(&self, scope: &StatisticsScope, partitions: &[String]) -> Result<AggrStats> {
        let mut total = AggrStats { is_stats_compliant: Some(true), ..Default::default() };
        let (column_count, mut partition, mut found_column_count) =
            (scope.columns.as_ref().map_or(1, Vec::len), String::new(), 0);
        self.for_each_statistic(scope, partitions, |name, body| {
            found_column_count = if name == partition { found_column_count + 1 } else { 1 };
            name.clone_into(&mut partition);
            total.parts_found += i64::from(found_column_count == column_count);
            let column = StoredStatistic::decode(body)?.column;
            match total.col_stats.iter_mut().find(|aggregate| aggregate.col_name == column.col_name) {
                Some(sum) => merge::merge_statistics(&sum.stats_data, &column.stats_data)
                    .into_iter()
                    .for_each(|merged_data| sum.stats_data = merged_data),
                None => total.col_stats.push(column),
            }
            Ok(())
        })?;
        Ok(total)
    }

    /// Calls `visit` with the partition name and encoded `StoredStatistic` of each statistic, grouped by partition.
    fn for_each_statistic(
        &self,
        scope: &StatisticsScope,
        partitions: &[String],
        visit: impl FnMut(&str, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.read(|txn| {
            let names = Vec::from_iter(BTreeSet::from_iter(partitions.iter().map(String::as_str)));
            let list_sets = || scope.list_statistics_sets(txn, &StoredTable::load(txn, &scope.table)?, true);
            let first_names = &names[..names.len().min(MAX_PREFETCHED_PARTITIONS)];
            txn.prefetch(|| {
                list_sets().and_then(|sets| txn.for_each_statistic(&sets, first_names, |_, _| Ok(()))).is_ok()
            })?;
            txn.for_each_statistic(&list_sets()?, &names, visit)
        })
    }
}
