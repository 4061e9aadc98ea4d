//! The model of a table: its name, type, format and definition. This module performs no I/O.
//!
//! [`TableFormat::from_stored`] is the only classifier. Each format's module recognises the format in Hive's `Table`,
//! converts that struct to and from a schema, and declares the format's [`Capabilities`]. No code outside this
//! directory inspects a property or a class name to determine a table's format.

mod bookkeeping;
mod capabilities;
pub mod ddl;
mod definition;
mod delta;
mod diff;
#[cfg(test)]
mod fixtures;
pub mod flink;
mod format;
pub mod hive;
mod hudi;
pub mod iceberg;
pub mod layout;
pub mod like;
pub mod names;
pub mod paimon;
mod properties;
pub mod spark;
mod spark_schema;
mod table_type;
mod trino;
mod trino_types;
mod versions;

pub use bookkeeping::{STATISTICS_PROPERTIES, is_bookkeeping};
pub use capabilities::Capabilities;
pub use definition::{TableDefinition, mask_schema};
pub use diff::{Diff, DiffLine};
pub use format::{CONNECTOR_PROPERTIES, TableCategory, TableFormat};
pub use names::{CatalogName, DatabaseName, NameError, TableName};
pub use table_type::{OWNERSHIP_PROPERTIES, TableType, UnknownTableType, get_view_text, is_view, owns_data};
pub use versions::{VersionChange, list_version_changes};
