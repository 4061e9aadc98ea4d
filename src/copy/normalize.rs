//! Normalizes objects before they are compared or sent, because each metastore represents them differently.

use crate::warehouse::Location;
use crate::wire::hive::{Database, DatabaseType, FieldSchema, Partition, PrincipalType, StorageDescriptor, Table};

/// Converts `database` to the form in which it is compared and sent.
pub fn normalize_database(mut database: Database, catalog: Option<String>) -> Database {
    (database.cat_name, database.privileges) = (catalog, None);
    database.r#type = database.r#type.filter(|kind| *kind != DatabaseType::NATIVE);
    [&mut database.location_uri, &mut database.managed_location_uri].into_iter().for_each(normalize_location);
    database
}

/// Normalizes `table` for comparing and sending, and clears the fields that are specific to one metastore or client.
pub fn normalize_table(mut table: Table, catalog: Option<String>) -> Table {
    (table.cat_name, table.privileges, table.col_stats, table.id) = (catalog, None, None, None);
    (table.temporary, table.write_id, table.txn_id, table.is_stats_compliant) = (None, None, None, None);
    (table.access_type, table.required_read_capabilities, table.required_write_capabilities) = (None, None, None);
    table.owner_type.get_or_insert(PrincipalType::USER);
    table.rewrite_enabled.get_or_insert(false);
    fold_names(&mut table.partition_keys);
    normalize_descriptor(table.sd.get_or_insert_default());
    table
}

/// Normalizes `partition` for comparing and sending, and clears the fields that are specific to one metastore or
/// client.
pub fn normalize_partition(mut partition: Partition, catalog: Option<String>) -> Partition {
    (partition.cat_name, partition.privileges, partition.col_stats, partition.write_id, partition.is_stats_compliant) =
        (catalog, None, None, None, None);
    partition.sd.iter_mut().for_each(normalize_descriptor);
    partition
}

fn normalize_descriptor(descriptor: &mut StorageDescriptor) {
    fold_names(&mut descriptor.cols);
    normalize_location(&mut descriptor.location);
    descriptor.skewed_info.get_or_insert_default();
    descriptor.stored_as_sub_directories.get_or_insert(false);
    let serde = descriptor.serde_info.get_or_insert_default();
    serde.serde_type = serde.serde_type.filter(|kind| kind.0 != 0);
}

fn fold_names(columns: &mut [FieldSchema]) {
    columns.iter_mut().for_each(|column| column.name = column.name.to_lowercase());
}

/// Normalizes `location`, unless it has no scheme, so that a scheme added by the target is reported as a difference.
fn normalize_location(location: &mut Option<String>) {
    const NO_SCHEME: &str = "unstated:/";
    *location = location.take().filter(|text| !text.is_empty()).map(|text| {
        let normalized_location = Location::parse(&text, &Location::from_trusted(NO_SCHEME)).ok();
        normalized_location.map(String::from).filter(|uri| !uri.starts_with(NO_SCHEME)).unwrap_or(text)
    });
}
