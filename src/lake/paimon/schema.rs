//! The content of a schema file, `schema/schema-N`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DataField, UnknownProperties};

/// The format version that Skep writes.
pub(super) const CURRENT_VERSION: i32 = 3;

/// One version of a table's columns, keys and options.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schema {
    /// The format version. Absent in files written before Paimon 0.8.
    #[serde(default = "get_first_version")]
    pub version: i32,
    pub id: i64,
    pub fields: Vec<DataField>,
    pub highest_field_id: i32,
    pub partition_keys: Vec<String>,
    pub primary_keys: Vec<String>,
    pub options: BTreeMap<String, String>,
    /// The table comment. Not serialized if `None`, because Java Paimon reads JSON `null` as the string "null".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default)]
    pub time_millis: i64,
    #[serde(flatten)]
    pub unknown_properties: UnknownProperties,
}

fn get_first_version() -> i32 {
    1
}

impl Schema {
    /// Parses a schema file. `serde_json` limits its nesting to 128 levels.
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let mut schema: Self = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        let mut keys = schema.partition_keys.iter().chain(&schema.primary_keys);
        if let Some(key) = keys.find(|key| schema.find_field(key).is_none()) {
            return Err(format!("key {key} is not a field of the schema"));
        }
        // Apply the option defaults of the file's format version, which differ in old versions.
        for (last_version, key, value) in [(1, "bucket", "1"), (2, "file.format", "orc")] {
            if schema.version <= last_version {
                schema.options.entry(key.into()).or_insert(value.into());
            }
        }
        Ok(schema)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a schema has only string keys")
    }

    pub fn find_field(&self, name: &str) -> Option<&DataField> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn partition_fields(&self) -> impl Iterator<Item = &DataField> {
        self.partition_keys.iter().filter_map(|key| self.find_field(key))
    }

    pub fn is_partition_key(&self, name: &str) -> bool {
        self.partition_keys.iter().any(|key| key == name)
    }

    pub fn is_primary_key(&self, name: &str) -> bool {
        self.primary_keys.iter().any(|key| key == name)
    }

    pub fn get_option(&self, key: &str) -> Option<&str> {
        self.options.get(key).map(String::as_str)
    }

    /// Returns the boolean option `key`. As in Paimon, any value but `true` is false.
    pub fn get_bool_option(&self, key: &str) -> Option<bool> {
        self.get_option(key).map(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Returns whether this table's partitions are registered in the metastore.
    pub fn is_partitioned_in_metastore(&self) -> bool {
        !self.partition_keys.is_empty() && self.get_bool_option("metastore.partitioned-table") == Some(true)
    }
}
