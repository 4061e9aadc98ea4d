//! Partitions.
//!
//! A partition's row stores its values and properties. The table name, columns, formats and location prefix are shared
//! among a table's partitions ([`rows`]), and joined to the row on read ([`splice`]). Writes ([`split`]) and their
//! [`events`] share them too.

mod add;
mod alter;
mod drop;
mod events;
mod marks;
mod moves;
mod read;
mod requests;
mod rows;
mod select;
mod splice;
mod split;

pub use add::AddOptions;
pub use drop::DropSelector;
pub(super) use events::{EventWriter, build_report_details, expand_partitions};
pub(super) use rows::RowWriter;
pub use select::{PartitionKey, Selection};
pub(super) use splice::PartitionAssembler;
pub(super) use split::{SharedDescriptor, SplitPartition, StoredPartition, build_partition, encode_row_body};
