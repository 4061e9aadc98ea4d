//! Updates constraints when their tables, or the tables that they refer to, are altered, dropped or restored.

use std::collections::HashSet;

use super::rows::{collect_rows, extract_rows};
use super::{list_referencing_tables, refers_to, update_constraints};
use crate::catalog::Result;
use crate::catalog::tables::StoredTable;
use crate::catalog::write_attempt::WriteAttempt;
use crate::wire::hive::SqlForeignKey;

impl WriteAttempt<'_> {
    /// Updates constraints to match the name and columns of `new_table`.
    pub fn update_constraints_on_alter(&self, old_table: &StoredTable, new_table: &StoredTable) -> Result<()> {
        if old_table.name == new_table.name && old_table.columns() == new_table.columns() {
            return Ok(());
        }
        update_constraints(self.txn, new_table.id, |constraints| {
            let mut invalid_names = HashSet::new();
            for row in collect_rows(constraints) {
                (*row.catalog, *row.database, *row.table) = new_table.name.to_fields();
                if !row.column.is_empty() && !update_column_name(old_table, new_table, row.column) {
                    invalid_names.insert(row.name.clone());
                }
            }
            extract_rows(constraints, |row| invalid_names.contains(row.name));
            Ok(())
        })?;
        self.edit_references(old_table, |key| {
            (_, key.pktable_db, key.pktable_name) = new_table.name.to_fields();
            update_column_name(old_table, new_table, &mut key.pkcolumn_name)
        })
    }

    /// Drops the foreign keys that reference the dropped `table`.
    pub fn drop_references_to(&self, table: &StoredTable) -> Result<()> {
        self.edit_references(table, |_| false)
    }

    /// Drops the foreign keys of the restored `table` whose parent table or column was dropped or renamed after `table`
    /// was dropped.
    pub fn drop_stale_references(&self, table: &StoredTable) -> Result<()> {
        update_constraints(self.txn, table.id, |constraints| {
            let keys = constraints.foreign_keys.get_or_insert_default();
            let mut stale_names = HashSet::new();
            for key in keys.iter() {
                if !self.is_reference_valid(table, key)? {
                    stale_names.insert(key.fk_name.clone());
                }
            }
            keys.retain(|key| !stale_names.contains(&key.fk_name));
            Ok(())
        })
    }

    /// Returns whether the table named in `key` is still the original parent table, and has the referenced column.
    fn is_reference_valid(&self, table: &StoredTable, key: &SqlForeignKey) -> Result<bool> {
        let name = table.name.catalog().database(&key.pktable_db).table(&key.pktable_name);
        let Some(parent) = StoredTable::find(self.txn, &name)? else { return Ok(false) };
        let is_same_parent = self.txn.has_reference(parent.id, table.id)?;
        Ok(is_same_parent && parent.check_has_column(&key.pkcolumn_name).is_ok())
    }

    /// Calls `update` on each column of the foreign keys that refer to `parent`. Drops a key if `update` returns false.
    fn edit_references(&self, parent: &StoredTable, update: impl Fn(&mut SqlForeignKey) -> bool) -> Result<()> {
        list_referencing_tables(self.txn, parent.id)?.into_iter().try_for_each(|child_id| {
            update_constraints(self.txn, child_id, |constraints| {
                let keys = constraints.foreign_keys.get_or_insert_default();
                let referencing_keys = keys.iter_mut().filter(|key| refers_to(key, &parent.name));
                let invalid_names: HashSet<_> =
                    referencing_keys.filter_map(|key| (!update(key)).then(|| key.fk_name.clone())).collect();
                keys.retain(|key| !invalid_names.contains(&key.fk_name));
                Ok(())
            })
        })
    }
}

/// Updates `column` if it was renamed, and returns whether it still exists. A new name at the same index is a rename.
fn update_column_name(old_table: &StoredTable, new_table: &StoredTable, column: &mut String) -> bool {
    if new_table.check_has_column(column).is_ok() {
        return true;
    }
    let old_index = old_table
        .columns()
        .iter()
        .position(|field| field.name == *column)
        .filter(|_| old_table.columns().len() == new_table.columns().len());
    let new_name = old_index
        .map(|index| &new_table.columns()[index].name)
        .filter(|name| old_table.check_has_column(name).is_err());
    new_name.inspect(|name| column.clone_from(name)).is_some()
}
