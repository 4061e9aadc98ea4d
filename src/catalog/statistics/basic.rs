//! The statistics stored in a table's or partition's properties: file counts and accuracy flags. Hive computes
//! `count(*)` from statistics flagged as accurate without reading files, so a stale flag causes a wrong query result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::files::PathStatus;
use crate::catalog::write_options::Properties;
use crate::catalog::{TableFormat, TableType, WriteOptions};
use crate::warehouse::Usage;
use crate::wire::hive::Table;

const FILE_COUNT_KEY: &str = "numFiles";
const TOTAL_SIZE_KEY: &str = "totalSize";
const ACCURACY_KEY: &str = "COLUMN_STATS_ACCURATE";

/// Returns whether the server counts the files in the partitions of `table`. Formats without `has_data_directory` are
/// excluded, because their directories contain obsolete files.
pub fn should_count_partition_files(table: &Table, options: &WriteOptions) -> bool {
    !options.skip_statistics
        && TableType::from_stored(table) != TableType::View
        && TableFormat::from_stored(table).capabilities().has_data_directory
}

pub fn should_count_table_files(table: &Table, options: &WriteOptions) -> bool {
    table.partition_keys.is_empty() && should_count_partition_files(table, options)
}

pub fn has_counts(properties: &Properties) -> bool {
    properties.contains_key(FILE_COUNT_KEY) && properties.contains_key(TOTAL_SIZE_KEY)
}

pub fn has_same_counts(old_properties: &Properties, new_properties: &Properties) -> bool {
    has_counts(new_properties)
        && [FILE_COUNT_KEY, TOTAL_SIZE_KEY].iter().all(|key| old_properties.get(*key) == new_properties.get(*key))
}

/// Sets the file counts from `status` if they are known, and updates the accuracy flag.
pub fn set_file_counts(properties: &mut Properties, status: &PathStatus, options: &WriteOptions) {
    if let Some(Usage { file_count, byte_count }) = status.usage.or(status.is_missing().then(Usage::default)) {
        properties.insert(FILE_COUNT_KEY.into(), file_count.to_string());
        properties.insert(TOTAL_SIZE_KEY.into(), byte_count.to_string());
    }
    update_accuracy(properties, options);
}

/// Marks the basic statistics as accurate if their source is `TASK`, the job that wrote the rows. Otherwise removes all
/// accuracy flags.
pub fn update_accuracy(properties: &mut Properties, options: &WriteOptions) {
    match options.statistics_source.as_deref() {
        Some("TASK") => Accuracy::edit(properties, |accuracy| accuracy.basic = Some("true".into())),
        _ => drop(properties.remove(ACCURACY_KEY)),
    }
}

/// Sets the basic statistics in `properties` to zero and marks them as accurate, after a truncation.
pub fn reset_counts(properties: &mut Properties) {
    for key in [FILE_COUNT_KEY, TOTAL_SIZE_KEY, "numRows", "rawDataSize"] {
        properties.insert(key.into(), "0".into());
    }
    Accuracy::edit(properties, |accuracy| *accuracy = Accuracy { basic: Some("true".into()), ..Accuracy::default() });
}

/// The value of `COLUMN_STATS_ACCURATE`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Accuracy {
    #[serde(rename = "BASIC_STATS", default, skip_serializing_if = "Option::is_none")]
    basic: Option<serde_json::Value>,
    #[serde(rename = "COLUMN_STATS", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<String, serde_json::Value>,
}

impl Accuracy {
    /// Parses the accuracy flags in `properties`. An invalid value marks no statistic as accurate.
    pub fn from_properties(properties: &Properties) -> Self {
        properties.get(ACCURACY_KEY).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn edit(properties: &mut Properties, edit: impl FnOnce(&mut Self)) {
        let mut accuracy = Self::from_properties(properties);
        edit(&mut accuracy);
        match serde_json::to_string(&accuracy) {
            Ok(text) if text != "{}" => properties.insert(ACCURACY_KEY.into(), text),
            _ => properties.remove(ACCURACY_KEY),
        };
    }
}
