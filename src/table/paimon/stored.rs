//! Recognises and reads the metastore's copy of a Paimon table.

use crate::flink::properties::unpack_options;
use crate::flink::{PrimaryKey, Table};
use crate::lake::{Error, Result};
use crate::table::capabilities::Capabilities;
use crate::table::properties::get_input_format;
use crate::wire::hive::Table as HiveTable;

pub const CAPABILITIES: Capabilities =
    Capabilities { is_self_describing: true, has_data_directory: false, ..Capabilities::HIVE };
/// The property that stores the location if Paimon is configured not to use the storage descriptor's location.
pub const PAIMON_LOCATION: &str = "paimon_location";
pub(super) const TAG_PARTITION_KEY: &str = "metastore.tag-to-partition";

/// The options of a Paimon table that name its directories, its branches or its Iceberg alias.
const LOCATION_OPTIONS: &[&str] = &[
    "path",
    "object-location",
    "global-index.external-path",
    "branch",
    "scan.fallback-branch",
    "metadata.iceberg.table",
];
/// The option that lists external data directories, and the prefix of the options that select a directory.
const EXTERNAL_PATHS: &str = "data-file.external-paths";

/// Whether `stored_table` has the input format of Paimon, or of Flink Table Store (Paimon's former name).
pub fn is_paimon_table(stored_table: &HiveTable) -> bool {
    let input_format = get_input_format(stored_table);
    input_format.ends_with(".PaimonInputFormat") || input_format.ends_with(".TableStoreInputFormat")
}

/// Returns the directory that contains the table's files.
pub fn get_location(stored_table: &HiveTable) -> Result<&str> {
    let location = stored_table.parameters.get(PAIMON_LOCATION).or_else(|| stored_table.sd.as_ref()?.location.as_ref());
    location.map(String::as_str).ok_or_else(|| Error::Rejected("it has no location".into()))
}

/// Whether the metastore's partitions represent tags, under a key that is not a field of the schema.
pub fn has_tag_partition_key(stored_table: &HiveTable) -> bool {
    stored_table.parameters.contains_key(TAG_PARTITION_KEY)
}

/// Whether the option `key` refers to the table's own files.
pub fn is_location_option(key: &str) -> bool {
    LOCATION_OPTIONS.contains(&key) || key.starts_with(EXTERNAL_PATHS)
}

/// Converts the options in which Paimon stores keys, the watermark and computed columns to those parts of `schema`.
pub fn unpack_properties(schema: &mut Table) {
    let mut take_names =
        |key| schema.options.remove(key).map(|list| list.split(',').map(String::from).collect::<Vec<_>>());
    schema.primary_key = take_names("primary-key").map(PrimaryKey::unnamed);
    if let Some(keys) = take_names("partition") {
        schema.partition_keys = keys;
    }
    // Paimon stores the bucket key even if it is the default.
    let default_bucket_key: Vec<_> =
        schema.key_columns().iter().filter(|key| !schema.partition_keys.contains(key)).cloned().collect();
    schema.options.retain(|key, value| key != "bucket-key" || *value != default_bucket_key.join(","));
    // Properties that cannot be parsed remain options.
    let mut unpacked_schema = schema.clone();
    if unpack_options(&mut unpacked_schema).is_ok() {
        *schema = unpacked_schema;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::fixtures::build_table;

    #[test]
    fn the_location_property_overrides_the_storage_descriptor() {
        let mut stored_table = build_table(&[(PAIMON_LOCATION, "s3://bucket/t")]);
        stored_table.sd.get_or_insert_default().location = Some("file:/t".into());
        assert_eq!(get_location(&stored_table).unwrap(), "s3://bucket/t");
    }

    #[test]
    fn key_properties_become_keys() {
        let options = build_table(&[("primary-key", "id,day"), ("partition", "day"), ("bucket-key", "id")]).parameters;
        let mut schema = Table { options, ..Default::default() };
        unpack_properties(&mut schema);
        assert_eq!(schema.key_columns(), ["id", "day"]);
        assert_eq!(schema.partition_keys, ["day"]);
        assert!(schema.options.is_empty());
    }
}
