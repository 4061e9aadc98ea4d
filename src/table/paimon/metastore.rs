//! Converts a Paimon schema to a metastore table, in the form that Paimon's Hive catalog writes.

use std::collections::{BTreeMap, BTreeSet};

use super::stored::{PAIMON_LOCATION, TAG_PARTITION_KEY};
use crate::lake::paimon::{DataField, DataType, Schema, TypeKind};
use crate::table::properties::{FORMAT_PROPERTY, STORAGE_HANDLER};
use crate::table::table_type::{EXTERNAL, PURGE, TableType};
use crate::wire::hive::{FieldSchema, SerDeInfo, StorageDescriptor, Table};

const INPUT_FORMAT: &str = "org.apache.paimon.hive.mapred.PaimonInputFormat";
const OUTPUT_FORMAT: &str = "org.apache.paimon.hive.mapred.PaimonOutputFormat";
const SERDE: &str = "org.apache.paimon.hive.PaimonSerDe";
const HANDLER_CLASS: &str = "org.apache.paimon.hive.PaimonStorageHandler";

/// Parameters that no option overrides: they specify the table's format and whether a drop deletes its files, or are
/// never stored.
const RESERVED_PARAMETERS: &[&str] = &[
    "DO_NOT_UPDATE_STATS",
    EXTERNAL,
    PURGE,
    PAIMON_LOCATION,
    STORAGE_HANDLER,
    FORMAT_PROPERTY,
    "transient_lastDdlTime",
];

const LOCAL_TIMESTAMP: &str = "timestamp with local time zone";

/// Builds a metastore table for `schema` at `location`, with no name or owner. All options and keys become parameters.
pub fn build_table(schema: &Schema, location: &str, is_external: bool) -> Table {
    let mut table = Table {
        table_type: Some(if is_external { TableType::External } else { TableType::Managed }.name().into()),
        retention: i32::MAX,
        sd: Some(StorageDescriptor {
            location: Some(location.into()),
            input_format: Some(INPUT_FORMAT.into()),
            output_format: Some(OUTPUT_FORMAT.into()),
            serde_info: Some(SerDeInfo { serialization_lib: Some(SERDE.into()), ..Default::default() }),
            ..Default::default()
        }),
        ..Default::default()
    };
    table.parameters.insert(FORMAT_PROPERTY.into(), "PAIMON".into());
    table.parameters.insert(STORAGE_HANDLER.into(), HANDLER_CLASS.into());
    if is_external {
        table.parameters.insert(EXTERNAL.into(), "TRUE".into());
    }
    apply_schema(&table, schema, &SchemaHistory::default())
}

/// The properties of all schema versions of a table. A metastore parameter in this set came from the schema files, and
/// is removed if absent from the current schema. Any other parameter was set by another client.
#[derive(Clone, Default)]
pub struct SchemaHistory {
    properties: BTreeSet<(String, String)>,
    /// Whether any schema version had no options or keys to copy to the metastore.
    has_schema_without_options: bool,
}

impl SchemaHistory {
    pub fn add_schema(&mut self, schema: &Schema) {
        let properties = build_properties(schema);
        self.has_schema_without_options |= properties.keys().all(|key| is_always_copied(key));
        self.properties.extend(properties);
    }

    /// Whether every schema version had options or keys, and `table` has none of them as parameters.
    fn are_options_omitted_from(&self, table: &Table) -> bool {
        let keys = self.properties.iter().map(|(key, _)| key);
        let mut optional_keys = keys.filter(|key| !is_always_copied(key)).peekable();
        !self.has_schema_without_options
            && optional_keys.peek().is_some()
            && !optional_keys.any(|key| table.parameters.contains_key(key))
    }
}

/// Whether Paimon copies the property `key` to the metastore even if `sync-all-properties` is disabled.
fn is_always_copied(key: &str) -> bool {
    matches!(key, "comment" | "data-file.path-directory" | "partition.expiration-time")
}

/// Returns a copy of `table` with the columns, partition keys and properties of `schema`.
///
/// Options are not copied to a table that Paimon created with `sync-all-properties` disabled.
pub fn apply_schema(table: &Table, schema: &Schema, history: &SchemaHistory) -> Table {
    let mut updated_table = table.clone();
    let is_key = |field: &DataField| schema.is_partitioned_in_metastore() && schema.is_partition_key(&field.name);
    let columns = schema.fields.iter().filter(|field| !is_key(field));
    let stored_columns = table.sd.as_ref().map_or(&[][..], |sd| &sd.cols);
    updated_table.sd.get_or_insert_default().cols = to_hive_columns(columns, stored_columns);
    updated_table.partition_keys = match schema.get_option(TAG_PARTITION_KEY) {
        Some(key) if schema.partition_keys.is_empty() => {
            vec![FieldSchema { name: key.to_lowercase(), r#type: "string".into(), comment: None }]
        }
        _ => to_hive_columns(schema.partition_fields().filter(|key| is_key(key)), &table.partition_keys),
    };

    let mut properties = build_properties(schema);
    if history.are_options_omitted_from(table) {
        properties.retain(|key, _| is_always_copied(key));
    }
    for (key, value) in &history.properties {
        if updated_table.parameters.get(key) == Some(value) {
            updated_table.parameters.remove(key);
        }
    }
    updated_table.parameters.extend(properties);
    updated_table
}

fn build_properties(schema: &Schema) -> BTreeMap<String, String> {
    let mut properties = schema.options.clone();
    properties.retain(|key, _| !RESERVED_PARAMETERS.contains(&key.as_str()));
    let bucket_keys = match schema.get_option("bucket-key") {
        Some(keys) => vec![keys.to_owned()],
        None => schema.primary_keys.iter().filter(|key| !schema.partition_keys.contains(key)).cloned().collect(),
    };
    let keys =
        [("primary-key", &schema.primary_keys), ("partition", &schema.partition_keys), ("bucket-key", &bucket_keys)];
    for (name, columns) in keys {
        if !columns.is_empty() {
            properties.insert(name.into(), columns.join(","));
        }
    }
    properties.extend(schema.comment.clone().map(|comment| ("comment".into(), comment)));
    properties
}

/// Converts `fields` to Hive columns, and reuses each equivalent column from `stored_columns`.
fn to_hive_columns<'a>(
    fields: impl Iterator<Item = &'a DataField>,
    stored_columns: &[FieldSchema],
) -> Vec<FieldSchema> {
    let stored_columns: BTreeMap<_, _> = stored_columns.iter().map(|column| (&column.name, column)).collect();
    // Hive 2 has no time zones, so its clients write `timestamp`.
    let normalize_column = |column: &FieldSchema| {
        let hive_type = column.r#type.to_lowercase().replace(LOCAL_TIMESTAMP, "timestamp");
        (hive_type, column.comment.clone().unwrap_or_default())
    };
    let convert_field = |field: &DataField| {
        let column = FieldSchema {
            name: field.name.to_lowercase(),
            r#type: to_hive_type(&field.data_type),
            comment: field.description.clone(),
        };
        let loses_time_zone = |stored_column: &FieldSchema| {
            stored_column.r#type.contains(LOCAL_TIMESTAMP) && stored_column.r#type != column.r#type
        };
        match stored_columns.get(&column.name) {
            Some(&stored_column)
                if normalize_column(stored_column) == normalize_column(&column) && !loses_time_zone(stored_column) =>
            {
                stored_column.clone()
            }
            _ => column,
        }
    };
    fields.map(convert_field).collect()
}

fn to_hive_type(data_type: &DataType) -> String {
    match &data_type.kind {
        TypeKind::Boolean => "boolean".into(),
        TypeKind::TinyInt => "tinyint".into(),
        TypeKind::SmallInt => "smallint".into(),
        TypeKind::Int => "int".into(),
        TypeKind::BigInt => "bigint".into(),
        TypeKind::Float => "float".into(),
        TypeKind::Double => "double".into(),
        TypeKind::Decimal { precision, scale } => format!("decimal({precision},{scale})"),
        TypeKind::Char { length: length @ ..=255 } => format!("char({length})"),
        TypeKind::VarChar { length: length @ ..=65_535 } => format!("varchar({length})"),
        TypeKind::Char { .. } | TypeKind::VarChar { .. } | TypeKind::Time { .. } => "string".into(),
        TypeKind::Binary { .. } | TypeKind::VarBinary { .. } | TypeKind::Blob => "binary".into(),
        TypeKind::Date => "date".into(),
        TypeKind::Timestamp { .. } => "timestamp".into(),
        TypeKind::LocalZonedTimestamp { .. } => LOCAL_TIMESTAMP.into(),
        TypeKind::Variant => "struct<value:binary,metadata:binary>".into(),
        TypeKind::Array(element) | TypeKind::Vector { element, .. } => format!("array<{}>", to_hive_type(element)),
        TypeKind::Multiset(element) => format!("map<{},int>", to_hive_type(element)),
        TypeKind::Map { key, value } => format!("map<{},{}>", to_hive_type(key), to_hive_type(value)),
        TypeKind::Row(fields) => {
            let format_field = |field: &DataField| format!("{}:{}", field.name, to_hive_type(&field.data_type));
            format!("struct<{}>", fields.iter().map(format_field).collect::<Vec<_>>().join(","))
        }
        // An unknown type maps to opaque bytes, which is also how data files store `GEOMETRY` and `GEOGRAPHY`.
        TypeKind::Unknown { .. } => "binary".into(),
    }
}

/// Returns the names of the fields that differ between `old_table` and `new_table`. Values are omitted, because they
/// may be secrets.
pub fn list_differences(old_table: &Table, new_table: &Table) -> Vec<String> {
    let mut differences = Vec::new();
    if old_table.sd != new_table.sd {
        differences.push("columns".into());
    }
    if old_table.partition_keys != new_table.partition_keys {
        differences.push("partition keys".into());
    }
    let keys: BTreeSet<&String> = old_table.parameters.keys().chain(new_table.parameters.keys()).collect();
    let changed_keys = keys.into_iter().filter(|key| old_table.parameters.get(*key) != new_table.parameters.get(*key));
    differences.extend(changed_keys.map(|key| format!("property {key}")));
    differences
}
