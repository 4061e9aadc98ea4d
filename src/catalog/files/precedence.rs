//! Maintains the precedence among tables that share a path.
//!
//! The table whose path row has the lowest id has precedence, unless it is secondary. A table becomes secondary when
//! the directory that it read is deleted or moved, so that it does not take precedence over the next owner of that
//! path.

use super::{Depth, PathStatus};
use crate::catalog::Result;
use crate::catalog::attempt::AttemptResult;
use crate::catalog::tables::StoredTable;
use crate::catalog::write_attempt::WriteAttempt;
use crate::store::{Id, PartitionRow, TablePath};
use crate::warehouse::CanonicalPath;

impl WriteAttempt<'_> {
    /// Updates the precedence of the tables already located at `status.path` when `table` is assigned that location.
    pub fn rank_earlier_tables(&self, table: &StoredTable, status: &PathStatus) -> AttemptResult<()> {
        if self.catalog.is_copying {
            // A copy creates tables in name order, so rank them by creation time. In a tie, the external table has
            // precedence.
            let get_order = |table: &StoredTable| (table.table.create_time, table.owns_data());
            for table_path in self.list_table_paths_at(status)? {
                if StoredTable::find_by_id(self.txn, table_path.table_id)?
                    .is_some_and(|other| get_order(&other) > get_order(table))
                {
                    self.set_secondary(&[table_path], true)?;
                }
            }
            return Ok(());
        }
        if table.owns_data() { self.promote_tables_with_data(status) } else { Ok(()) }
    }

    /// Marks the tables at `status.path` as primary if all are secondary and the directory contains data, which only
    /// they can have written.
    pub fn promote_tables_with_data(&self, status: &PathStatus) -> AttemptResult<()> {
        let table_paths = if status.is_missing() { Vec::new() } else { self.list_table_paths_at(status)? };
        if table_paths.is_empty() || table_paths.iter().any(|table_path| !table_path.is_secondary) {
            return Ok(());
        }
        let has_data = self.get_status(&status.location, Depth::Usage)?.usage.is_some_and(|usage| usage.file_count > 0);
        if has_data { Ok(self.set_secondary(&table_paths, false)?) } else { Ok(()) }
    }

    /// Returns the id for a partition that is assigned `status.location`. The id records when the partition began to
    /// use its directory, so `old.id` is reused if the directory is unchanged.
    pub fn choose_partition_id(&self, table_id: Id, old: &PartitionRow, status: &PathStatus) -> Result<Id> {
        let table_path = old.table_path_id.map(|id| self.txn.get_table_path(table_id, id)).transpose()?.flatten();
        let suffix = old.suffix.as_deref().unwrap_or(&old.name);
        let is_same_directory = table_path
            .is_some_and(|table_path| CanonicalPath::from_trusted(table_path.path).join(suffix) == status.path);
        Ok(if is_same_directory { old.id } else { self.txn.allocate_id()? })
    }

    fn list_table_paths_at(&self, status: &PathStatus) -> Result<Vec<TablePath>> {
        Ok(self.txn.list_table_paths_at([status.path.as_str()].into_iter())?)
    }

    fn set_secondary(&self, table_paths: &[TablePath], is_secondary: bool) -> Result<()> {
        Ok(table_paths.iter().try_for_each(|table_path| {
            self.txn.set_table_paths_secondary(table_path.table_id, &table_path.path, is_secondary)
        })?)
    }
}
