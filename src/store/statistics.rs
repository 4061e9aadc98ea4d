//! The rows of column statistics. Table-level statistics are stored under the empty partition name.

use std::ops::ControlFlow;

use super::backend::{Value, values};
use super::lock_tracker::Resource;
use super::{Error, Id, ReadTxn, Result, WriteTxn};

/// One engine's statistics for one column, of a table or of its partitions.
#[derive(Clone, Debug)]
pub struct StatisticsSet {
    pub id: Id,
    pub table_id: Id,
    pub is_partition_level: bool,
    pub engine: String,
    pub column: String,
}

const DELETE_STATISTIC: &str = "DELETE FROM statistics WHERE set_id = ?1 AND partition_name = ?2";

impl ReadTxn<'_> {
    pub fn list_statistics_sets(&self, table_id: Id) -> Result<Vec<StatisticsSet>> {
        let mut sets = self.query_all(
            "SELECT id, of_partitions, engine, column_name FROM statistics_sets WHERE table_id = ?1 AND dropped = 0",
            values![table_id],
            |row| {
                Ok(StatisticsSet {
                    id: row.get(0)?,
                    table_id,
                    is_partition_level: row.get(1)?,
                    engine: row.get(2)?,
                    column: row.get(3)?,
                })
            },
        )?;
        sets.sort_by_key(|set| set.id);
        Ok(sets)
    }

    /// Visits the partition name and body of each stored statistic, ordered as `partitions` and then as `sets`.
    pub fn for_each_statistic<E: From<Error>>(
        &self,
        sets: &[StatisticsSet],
        partitions: &[&str],
        mut visit: impl FnMut(&str, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.query_batch(
            "SELECT partition_name, body FROM statistics WHERE set_id = ?1 AND partition_name = ?2",
            partitions.iter().flat_map(|name| sets.iter().map(|set| [Value::Integer(set.id), Value::Text(name)])),
            |row| visit(row.get(0)?, row.get(1)?).map(ControlFlow::Continue),
        )
    }
}

impl WriteTxn<'_> {
    pub fn add_statistics_set(&self, set: &StatisticsSet) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(set.table_id),
            "INSERT INTO statistics_sets (id, table_id, of_partitions, engine, column_name, dropped)
             VALUES (?1, ?2, ?3, ?4, ?5, 0)",
            values![set.id, set.table_id, set.is_partition_level, set.engine, set.column],
        )
    }

    /// Marks a statistics set as dropped. `sweep_statistics_sets` deletes its rows later.
    pub fn drop_statistics_set(&self, set: &StatisticsSet) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(set.table_id),
            "UPDATE statistics_sets SET dropped = 1 WHERE id = ?1",
            values![set.id],
        )
    }

    pub fn put_statistic(&self, set: &StatisticsSet, partition: &str, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(set.table_id),
            "INSERT INTO statistics (set_id, partition_name, body) VALUES (?1, ?2, ?3)
             ON CONFLICT (set_id, partition_name) DO UPDATE SET body = ?3",
            values![set.id, partition, body],
        )
    }

    /// Deletes a statistic, and returns whether it existed.
    pub fn delete_statistic(&self, set: &StatisticsSet, partition: &str) -> Result<bool> {
        Ok(self.execute(Resource::Owner(set.table_id), DELETE_STATISTIC, values![set.id, partition])? > 0)
    }

    /// As `delete_statistic`, without waiting for the row count.
    pub fn delete_statistic_deferred(&self, set: &StatisticsSet, partition: &str) -> Result<()> {
        self.execute_deferred(Resource::Owner(set.table_id), DELETE_STATISTIC, values![set.id, partition])
    }

    pub fn rename_statistics(&self, set: &StatisticsSet, old_name: &str, new_name: &str) -> Result<()> {
        self.execute_deferred(
            Resource::Owner(set.table_id),
            "UPDATE statistics SET partition_name = ?3 WHERE set_id = ?1 AND partition_name = ?2",
            values![set.id, old_name, new_name],
        )
    }
}
