//! Hive's own tables, which Flink represents as tables with `'connector' = 'hive'`.
//!
//! Their formats and location appear as the `hive.*` options that Flink's Hive catalog reads.

use std::collections::HashMap;

use super::bookkeeping::STATISTICS_PROPERTIES;
use super::properties::{FORMAT_PROPERTY, STORAGE_HANDLER, has_property_value};
use super::spark;
use super::table_type::{EXTERNAL, TableType};
use crate::flink::properties::IS_GENERIC;
use crate::flink::syntax::quote_name;
use crate::flink::{Column, DataType, Options, Table};
use crate::wire::hive;

/// The option for the property [`EXTERNAL`].
const IS_EXTERNAL: &str = "hive.is-external";
pub(super) const LOCATION: &str = "hive.location-uri";
const FILE_FORMAT: &str = "hive.storage.file-format";
const INPUT_FORMAT: &str = "hive.stored.as.input.format";
const OUTPUT_FORMAT: &str = "hive.stored.as.output.format";
const SERDE: &str = "hive.serde.lib.class.name";
const SERDE_PROPERTY: &str = "hive.serde.info.prop.";

/// A format's input, output and serde classes.
type FormatClasses = [Option<String>; 3];

/// Each format that has a short name, with its classes under `org.apache.hadoop`.
const FORMATS: &[(&str, [&str; 3])] = &[
    (
        "textfile",
        ["mapred.TextInputFormat", "hive.ql.io.IgnoreKeyTextOutputFormat", "hive.serde2.lazy.LazySimpleSerDe"],
    ),
    ("orc", ["hive.ql.io.orc.OrcInputFormat", "hive.ql.io.orc.OrcOutputFormat", "hive.ql.io.orc.OrcSerde"]),
    (
        "parquet",
        [
            "hive.ql.io.parquet.MapredParquetInputFormat",
            "hive.ql.io.parquet.MapredParquetOutputFormat",
            "hive.ql.io.parquet.serde.ParquetHiveSerDe",
        ],
    ),
];

fn get_format_classes(format: &str) -> Option<FormatClasses> {
    let (_, classes) = FORMATS.iter().find(|(name, _)| name.eq_ignore_ascii_case(format))?;
    Some(classes.map(|class| Some(format!("org.apache.hadoop.{class}"))))
}

/// Hive's default storage.
pub fn build_text_storage() -> hive::StorageDescriptor {
    let [input_format, output_format, serialization_lib] = get_format_classes("textfile").unwrap_or_default();
    let parameters = [("serialization.format".into(), "1".into())].into();
    hive::StorageDescriptor {
        input_format,
        output_format,
        num_buckets: -1,
        serde_info: Some(hive::SerDeInfo { serialization_lib, parameters, ..Default::default() }),
        skewed_info: Some(Default::default()),
        ..Default::default()
    }
}

pub fn has_hive_connector(table: &Table) -> bool {
    table.options.get("connector").is_some_and(|connector| connector.eq_ignore_ascii_case("hive"))
}

/// Whether the option `key` specifies the location or ownership of a table's files.
pub fn is_location_option(key: &str) -> bool {
    let property = key.strip_prefix(SERDE_PROPERTY).unwrap_or(key);
    key == LOCATION || key == IS_EXTERNAL || spark::is_path_key(property) || property == "location"
}

/// Returns the storage handler or table format that manages the data of `stored_table`, or `None` if Hive manages the
/// data.
pub(super) fn get_owning_format(stored_table: &hive::Table) -> Option<&String> {
    stored_table.parameters.get(STORAGE_HANDLER).or(stored_table.parameters.get(FORMAT_PROPERTY))
}

fn is_external(stored_table: &hive::Table) -> bool {
    has_property_value(stored_table, EXTERNAL, "true")
        || stored_table.table_type.as_deref() == Some(TableType::External.name())
}

/// Whether the SerDe property `path` duplicates a location that the metastore assigned. Such a `path` is omitted from
/// the options, like the location, because a table created from the DDL would otherwise write into this table's
/// directory.
pub fn has_implicit_path(stored_table: &hive::Table) -> bool {
    spark::is_data_source_table(stored_table) && !is_external(stored_table)
}

pub fn get_location(stored_table: &hive::Table) -> Option<&String> {
    stored_table.sd.as_ref()?.location.as_ref()
}

/// Whether an Avro schema in the table's or the SerDe's properties overrides the stored columns.
pub fn has_avro_schema(stored_table: &hive::Table) -> bool {
    let serde = stored_table.sd.as_ref().and_then(|descriptor| descriptor.serde_info.as_ref());
    let serde_keys = serde.into_iter().flat_map(|serde| serde.parameters.keys());
    stored_table.parameters.keys().chain(serde_keys).any(|key| key.starts_with("avro.schema."))
}

/// Fails if the SET or RESET `key` is a property that is derived from the options, and so would be ignored or misread.
pub(super) fn check_option_key(stored_table: &hive::Table, key: &str) -> Result<(), String> {
    match key {
        EXTERNAL if is_external(stored_table) => Err(format!("the option for the property '{key}' is '{IS_EXTERNAL}'")),
        IS_GENERIC if !stored_table.parameters.contains_key(key) => Err(format!("'{key}' is Flink's own property")),
        _ => Ok(()),
    }
}

pub(super) fn read_schema(stored_table: &hive::Table) -> Table {
    let storage = stored_table.sd.clone().unwrap_or_default();
    let convert_field = |field: &hive::FieldSchema| Column {
        comment: field.comment.clone(),
        ..Column::physical(&field.name, DataType::from_hive(&field.r#type))
    };
    let columns = storage.cols.iter().chain(&stored_table.partition_keys).map(convert_field).collect();
    let partition_keys = stored_table.partition_keys.iter().map(|key| key.name.clone()).collect();

    let mut options = stored_table.parameters.clone();
    options.retain(|key, _| !STATISTICS_PROPERTIES.contains(&key.as_str()));
    options.insert("connector".into(), "hive".into());
    let comment = options.remove("comment").unwrap_or_default();
    options.remove(EXTERNAL);
    if is_external(stored_table) {
        options.insert(IS_EXTERNAL.into(), "true".into());
        options.extend(storage.location.map(|location| (LOCATION.into(), location)));
    }
    let mut serde = storage.serde_info.unwrap_or_default();
    serde.parameters.retain(|key, _| !(spark::is_path_key(key) && has_implicit_path(stored_table)));
    options.extend(serde.parameters.into_iter().map(|(key, value)| (format!("{SERDE_PROPERTY}{key}"), value)));
    let classes = [storage.input_format, storage.output_format, serde.serialization_lib];
    match FORMATS.iter().find(|(name, _)| get_format_classes(name).as_ref() == Some(&classes)) {
        Some((name, _)) => _ = options.insert(FILE_FORMAT.into(), name.to_string()),
        None => {
            let class_options = [INPUT_FORMAT, OUTPUT_FORMAT, SERDE].into_iter().zip(classes);
            options.extend(class_options.filter_map(|(key, class)| Some((key.into(), class?))));
        }
    }
    Table { columns, partition_keys, comment, options, ..Default::default() }
}

/// Writes the schema and options of `table` to `stored_table`, and preserves the fields that Flink's DDL cannot
/// express.
pub fn write_schema(stored_table: &mut hive::Table, table: &Table) -> Result<(), String> {
    if let Some(format) = get_owning_format(stored_table) {
        return Err(format!("it belongs to {format}; change it in a catalog of that type"));
    }
    if TableType::from_stored(stored_table) == TableType::MaterializedView {
        return Err("it is a materialized view; alter it with Hive".into());
    }
    let (old_location, old_path) = (get_location(stored_table).cloned(), spark::get_path(stored_table).cloned());
    let had_implicit_path = has_implicit_path(stored_table);
    let mut options = table.options.clone();
    options.remove("connector");
    write_columns(stored_table, table)?;
    write_storage(stored_table.sd.get_or_insert_default(), &mut options)?;
    if let Some(old_path) = old_path
        && spark::get_path(stored_table).map_or(had_implicit_path, |path| *path == old_path)
    {
        // The statement does not change `path`, so update `path` to match the location.
        let new_location =
            get_location(stored_table).filter(|location| Some(*location) != old_location.as_ref()).cloned();
        spark::set_path(stored_table, new_location.unwrap_or(old_path));
    }

    let is_external = options.remove(IS_EXTERNAL).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    stored_table.table_type = Some(if is_external { TableType::External } else { TableType::Managed }.name().into());
    options.extend(is_external.then(|| (EXTERNAL.into(), "TRUE".into())));
    options.insert("comment".into(), table.comment.clone());
    stored_table.parameters.retain(|key, _| STATISTICS_PROPERTIES.contains(&key.as_str()));
    stored_table.parameters.extend(options);
    Ok(())
}

fn write_columns(stored_table: &mut hive::Table, table: &Table) -> Result<(), String> {
    let is_nullable_physical_column =
        |column: &Column| column.is_physical() && column.data_type().is_some_and(|data_type| data_type.nullable);
    if table.watermark.is_some() || !table.columns.iter().all(is_nullable_physical_column) {
        return Err("with 'connector' = 'hive', Skep accepts only physical columns: no keys, NOT NULL, \
                    metadata, computed columns or watermark"
            .into());
    }
    let (columns, keys) = table.columns.split_at(table.columns.len().saturating_sub(table.partition_keys.len()));
    if !keys.iter().map(|key| &key.name).eq(&table.partition_keys) {
        return Err("Hive's partition keys must be its last columns, in order; place a new column with AFTER".into());
    }
    let storage = stored_table.sd.get_or_insert_default();
    let old_fields = storage.cols.iter().chain(&stored_table.partition_keys);
    let old_types: HashMap<_, _> = old_fields.map(|field| (field.name.clone(), field.r#type.clone())).collect();
    let convert_column = |column: &Column| {
        let data_type = column.data_type().ok_or_else(|| format!("column {} has no type", quote_name(&column.name)))?;
        // Reuse the stored Hive type name if the type is unchanged, since Flink has no name for some Hive types.
        let unchanged_type = old_types.get(&column.name).filter(|old_type| DataType::from_hive(old_type) == *data_type);
        let r#type = unchanged_type.cloned().or_else(|| data_type.to_hive()).ok_or_else(|| {
            let name = quote_name(&column.name);
            format!("Hive has no type {data_type:#} for column {name}; its timestamps are TIMESTAMP(9)")
        })?;
        Ok(hive::FieldSchema { name: column.name.clone(), r#type, comment: column.comment.clone() })
    };
    storage.cols = columns.iter().map(convert_column).collect::<Result<_, String>>()?;
    stored_table.partition_keys = keys.iter().map(convert_column).collect::<Result<_, String>>()?;
    Ok(())
}

/// Moves the options that describe storage into `storage`.
fn write_storage(storage: &mut hive::StorageDescriptor, options: &mut Options) -> Result<(), String> {
    let serde = storage.serde_info.get_or_insert_default();
    let format = options.remove(FILE_FORMAT).map(|format| {
        get_format_classes(&format).ok_or_else(|| {
            format!(
                "'{FILE_FORMAT}' must be textfile, orc or parquet, not '{format}'; for another format, specify \
                 its classes with '{INPUT_FORMAT}'"
            )
        })
    });
    let [input_format, output_format, serde_class] = format.transpose()?.unwrap_or_default();
    // The options repeat the table's current values, so only a changed value overrides `format_default`.
    let mut apply_option = |field: &mut Option<String>, key, format_default: Option<String>| {
        let option_value = options.remove(key).filter(|option_value| field.as_ref() != Some(option_value));
        *field = option_value.or(format_default).or(field.take());
    };
    apply_option(&mut storage.location, LOCATION, None);
    apply_option(&mut storage.input_format, INPUT_FORMAT, input_format);
    apply_option(&mut storage.output_format, OUTPUT_FORMAT, output_format);
    apply_option(&mut serde.serialization_lib, SERDE, serde_class);
    let properties = options.extract_if(.., |key, _| key.starts_with(SERDE_PROPERTY));
    serde.parameters = properties.map(|(key, value)| (key[SERDE_PROPERTY.len()..].into(), value)).collect();
    let delimiter = serde.parameters.get("field.delim").map_or("1", String::as_str).into();
    serde.parameters.entry("serialization.format".into()).or_insert(delimiter);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::fixtures::build_table;

    #[test]
    fn storage_options_round_trip() {
        let mut stored_table = build_table(&[]);
        let mut schema = read_schema(&stored_table);
        let options = [(FILE_FORMAT, "orc"), (IS_EXTERNAL, "true"), (LOCATION, "file:/t")];
        schema.options.extend(options.map(|(key, value)| (key.into(), value.into())));
        write_schema(&mut stored_table, &schema).unwrap();
        assert_eq!(TableType::from_stored(&stored_table), TableType::External);
        let actual_schema = read_schema(&stored_table);
        assert!(options.iter().all(|(key, value)| actual_schema.options[*key] == *value));
    }

    #[test]
    fn a_table_with_a_storage_handler_is_not_written() {
        let mut stored_table = build_table(&[(STORAGE_HANDLER, "org.example.Handler")]);
        let schema = read_schema(&stored_table);
        assert!(write_schema(&mut stored_table, &schema).unwrap_err().contains("org.example.Handler"));
    }
}
