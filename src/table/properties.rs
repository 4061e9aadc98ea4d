//! Accessors for the fields and properties of Hive's `Table` that several formats use.

use crate::wire::hive::{FieldSchema, Table};

pub const STORAGE_HANDLER: &str = "storage_handler";
/// The property that names a table format. It is unrelated to the field `Table::table_type`.
pub const FORMAT_PROPERTY: &str = "table_type";

/// Whether the property `key` equals `expected`, ignoring case.
pub fn has_property_value(stored_table: &Table, key: &str, expected: &str) -> bool {
    stored_table.parameters.get(key).is_some_and(|value| value.eq_ignore_ascii_case(expected))
}

/// Returns the input format's class name, or an empty string if there is none.
pub fn get_input_format(stored_table: &Table) -> &str {
    stored_table.sd.as_ref().and_then(|descriptor| descriptor.input_format.as_deref()).unwrap_or_default()
}

/// Returns the storage descriptor's columns, which exclude the partition keys.
pub fn get_columns(stored_table: &Table) -> &[FieldSchema] {
    stored_table.sd.as_ref().map_or(&[], |descriptor| &descriptor.cols)
}
