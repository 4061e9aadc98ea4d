//! Column statistics of tables and partitions. Statistics are preserved on rename, and deleted when their column is
//! dropped or changes type.

pub(super) mod basic;
mod merge;
mod read;
mod runtime;
mod write;

pub(super) use write::StaleStatistics;

use super::tables::StoredTable;
use super::{Result, TableName, names};
use crate::store::{ReadTxn, StatisticsSet};
use crate::wire::Codec;
use crate::wire::hive::{ColumnStatistics, ColumnStatisticsDesc, StoredStatistic};

/// The partition name under which a table's own statistics are stored.
const WHOLE_TABLE: &str = "";

/// Selects a table's statistics by engine and column.
#[derive(Clone, Debug)]
pub struct StatisticsScope {
    table: TableName,
    engine: String,
    /// The selected columns, or `None` for all columns.
    columns: Option<Vec<String>>,
}

/// Returns `engine`, or `hive` if it is unset or empty. Clients before Hive 4 send no engine.
fn resolve_engine(engine: Option<&str>) -> String {
    engine.filter(|engine| !engine.is_empty()).unwrap_or("hive").into()
}

impl StatisticsScope {
    pub fn new(table: TableName, engine: Option<&str>, columns: Option<&[String]>) -> Self {
        let columns = columns.map(|columns| columns.iter().map(|column| names::normalize(column)).collect());
        Self { table, engine: resolve_engine(engine), columns }
    }

    pub(super) fn read_statistics(
        &self,
        txn: &ReadTxn,
        table: &StoredTable,
        partition: Option<&str>,
    ) -> Result<ColumnStatistics> {
        let statistics = load_statistics(
            txn,
            &self.list_statistics_sets(txn, table, partition.is_some())?,
            partition.unwrap_or(WHOLE_TABLE),
        )?;
        let (cat_name, db_name, table_name) = self.table.to_fields();
        let last_analyzed = statistics.iter().map(|statistic| statistic.last_analyzed).min();
        let (is_tbl_level, part_name) = (partition.is_none(), partition.map(String::from));
        Ok(ColumnStatistics {
            stats_desc: ColumnStatisticsDesc { is_tbl_level, cat_name, db_name, table_name, part_name, last_analyzed },
            stats_obj: statistics.into_iter().map(|statistic| statistic.column).collect(),
            is_stats_compliant: Some(true),
            engine: Some(self.engine.clone()),
        })
    }

    /// Returns the statistics sets in scope, in the order of `self.columns`.
    fn list_statistics_sets(
        &self,
        txn: &ReadTxn,
        table: &StoredTable,
        is_partition_level: bool,
    ) -> Result<Vec<StatisticsSet>> {
        let mut sets = txn.list_statistics_sets(table.id)?;
        sets.retain(|set| set.is_partition_level == is_partition_level && set.engine == self.engine);
        if let Some(columns) = &self.columns {
            sets.retain(|set| columns.contains(&set.column));
            sets.sort_by_cached_key(|set| columns.iter().position(|column| *column == set.column));
        }
        Ok(sets)
    }
}

fn load_statistics(txn: &ReadTxn, sets: &[StatisticsSet], partition: &str) -> Result<Vec<StoredStatistic>> {
    let mut statistics = Vec::new();
    txn.for_each_statistic(sets, &[partition], |_, body| {
        statistics.push(StoredStatistic::decode(body)?);
        Result::<()>::Ok(())
    })?;
    Ok(statistics)
}
