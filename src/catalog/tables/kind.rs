//! Properties derived from a stored table's type and format.

use super::StoredTable;
use crate::catalog::write_options::is_true;
use crate::table::{self, TableFormat, TableType};

impl StoredTable {
    pub fn table_type(&self) -> TableType {
        TableType::from_stored(&self.table)
    }

    pub fn format(&self) -> TableFormat {
        TableFormat::from_stored(&self.table)
    }

    pub fn is_view(&self) -> bool {
        self.table_type() == TableType::View
    }

    /// Returns whether the table is managed, so that a rename moves its directory.
    pub fn is_managed(&self) -> bool {
        self.table_type().is_managed()
    }

    /// Returns whether dropping the table deletes its files.
    pub fn owns_data(&self) -> bool {
        table::owns_data(&self.table)
    }

    /// Returns whether each partition is a directory that can be created, moved or deleted independently.
    pub fn has_partition_directories(&self) -> bool {
        !self.is_view() && !self.format().is_self_describing()
    }

    /// Returns whether deleting the table's files bypasses the trash.
    pub fn is_auto_purge(&self) -> bool {
        is_true(&self.table.parameters, "auto.purge") || is_true(&self.table.parameters, "skip.trash")
    }
}
