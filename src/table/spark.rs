//! Spark's data-source tables. Spark locates their files by the SerDe property `path`, and ignores their location.

use serde_json::Value;

use super::capabilities::Capabilities;
use super::properties::{get_columns, has_property_value};
use crate::wire::hive;

/// Spark relies on the metastore to move and delete a managed table's directory.
pub(super) const CAPABILITIES: Capabilities = Capabilities::HIVE;
/// The prefix of the properties that store Spark's own copy of the schema.
pub(super) const PROPERTY_PREFIX: &str = "spark.sql.";
pub(super) const SCHEMA: &str = "spark.sql.sources.schema";
pub(super) const PROVIDER: &str = "spark.sql.sources.provider";
/// The SerDe property that stores the table's location.
pub const PATH: &str = "path";

/// Returns the data source's name. The provider `hive` denotes a native Hive table.
pub(super) fn get_provider(stored_table: &hive::Table) -> Option<&String> {
    stored_table.parameters.get(PROVIDER).filter(|provider| !provider.eq_ignore_ascii_case("hive"))
}

pub(super) fn has_provider(stored_table: &hive::Table, provider: &str) -> bool {
    has_property_value(stored_table, PROVIDER, provider)
}

pub(super) fn is_data_source_table(stored_table: &hive::Table) -> bool {
    stored_table.parameters.contains_key(PROVIDER)
}

/// Whether the columns are the `col array<string>` that Spark stores for a format or schema that Hive cannot read.
pub(super) fn has_placeholder_columns(stored_table: &hive::Table) -> bool {
    let is_placeholder = |column: &hive::FieldSchema| column.name == "col" && column.r#type == "array<string>";
    let columns = get_columns(stored_table);
    is_data_source_table(stored_table) && columns.len() <= 1 && columns.iter().all(is_placeholder)
}

/// Whether `key` is the `path` property. Spark compares the key case-insensitively.
pub fn is_path_key(key: &str) -> bool {
    key.eq_ignore_ascii_case(PATH)
}

pub fn get_path(stored_table: &hive::Table) -> Option<&String> {
    let parameters = &stored_table.sd.as_ref()?.serde_info.as_ref()?.parameters;
    parameters.iter().find_map(|(key, value)| is_path_key(key).then_some(value))
}

pub fn set_path(stored_table: &mut hive::Table, path: String) {
    let parameters = &mut stored_table.sd.get_or_insert_default().serde_info.get_or_insert_default().parameters;
    parameters.retain(|key, _| !is_path_key(key));
    parameters.insert(PATH.into(), path);
}

/// Returns Spark's JSON schema, or `None` if it is absent or is not JSON. Spark splits a long schema over numbered
/// properties.
pub(super) fn read_schema_json(stored_table: &hive::Table) -> Option<Value> {
    let properties = &stored_table.parameters;
    let parts = (0..).map_while(|index| properties.get(&format!("{SCHEMA}.part.{index}")).map(String::as_str));
    serde_json::from_str(&properties.get(SCHEMA).cloned().unwrap_or_else(|| parts.collect())).ok()
}

/// Returns the partition keys in Spark's properties, in order.
pub(super) fn list_partition_keys(stored_table: &hive::Table) -> Vec<&String> {
    (0..).map_while(|index| stored_table.parameters.get(&format!("{SCHEMA}.partCol.{index}"))).collect()
}

/// Returns the name and type of each column that is not a partition key, from Spark's JSON schema.
pub(super) fn read_data_columns(stored_table: &hive::Table) -> Option<Vec<(String, String)>> {
    let (schema, partition_keys) = (read_schema_json(stored_table)?, list_partition_keys(stored_table));
    let to_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let columns = schema["fields"].as_array()?.iter().map(|field| (to_text(&field["name"]), to_text(&field["type"])));
    Some(columns.filter(|(name, _)| !partition_keys.contains(&name)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::fixtures::build_table;

    #[test]
    fn a_split_schema_is_joined_and_excludes_partition_keys() {
        let stored_table = build_table(&[
            ("spark.sql.sources.schema.part.0", r#"{"fields":[{"name":"id","type":"lo"#),
            ("spark.sql.sources.schema.part.1", r#"ng"},{"name":"day","type":"date"}]}"#),
            ("spark.sql.sources.schema.partCol.0", "day"),
        ]);
        assert_eq!(read_data_columns(&stored_table), Some(vec![("id".into(), "long".into())]));
    }
}
