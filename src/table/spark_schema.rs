//! Reads the columns and partition keys that Spark stores in a table's properties, in place of Hive's.

use serde_json::Value;

use super::spark::{self, SCHEMA};
use crate::flink::{Column, DataType, Field, Table, TypeKind};
use crate::wire::hive::Table as HiveTable;

/// The metadata key of the declared type of a CHAR or VARCHAR column whose `type` is `string`.
const DECLARED_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";
/// Spark's timestamps have microsecond precision.
const TIMESTAMP_PRECISION: u32 = 6;

/// Replaces the columns and partition keys of `schema`, which was read as a Hive table, with Spark's, and removes the
/// options that encode them. If Spark's schema is absent or malformed, only Spark's placeholder column is removed.
pub(super) fn apply_spark_schema(stored_table: &HiveTable, schema: &mut Table) {
    if let Some((columns, partition_keys)) = read_columns_and_keys(stored_table) {
        (schema.columns, schema.partition_keys) = (columns, partition_keys);
        schema.options.retain(|key, _| !is_schema_property(key));
    } else if spark::has_placeholder_columns(stored_table) {
        schema.columns.retain(|column| schema.partition_keys.contains(&column.name));
    }
}

/// Whether the property `key` encodes columns or partition keys. The bucketing properties have the same prefix.
fn is_schema_property(key: &str) -> bool {
    key.strip_prefix(SCHEMA).is_some_and(|suffix| {
        matches!(suffix, "" | ".numParts" | ".numPartCols")
            || suffix.starts_with(".part.")
            || suffix.starts_with(".partCol.")
    })
}

fn read_columns_and_keys(stored_table: &HiveTable) -> Option<(Vec<Column>, Vec<String>)> {
    let schema = spark::read_schema_json(stored_table)?;
    let columns: Vec<_> = schema["fields"].as_array()?.iter().map(read_column).collect::<Option<_>>()?;
    let mut key_names = spark::list_partition_keys(stored_table);
    if key_names.is_empty() {
        key_names.extend(stored_table.partition_keys.iter().map(|key| &key.name));
    }
    // Hive's names are in lower case, and Spark's preserve their case.
    let resolve_key = |name: &String| {
        columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)).map(|column| column.name.clone())
    };
    let partition_keys = key_names.into_iter().map(resolve_key).collect::<Option<_>>()?;
    Some((columns, partition_keys))
}

fn read_column(json: &Value) -> Option<Column> {
    let Field { name, data_type, .. } = read_field(json)?;
    Some(Column {
        comment: json["metadata"]["comment"].as_str().map(String::from),
        ..Column::physical(name, data_type)
    })
}

fn read_field(json: &Value) -> Option<Field> {
    let declared_type = json["metadata"].get(DECLARED_TYPE).filter(|_| json["type"] == "string");
    let data_type = read_type(declared_type.unwrap_or(&json["type"]), &json["nullable"])?;
    Some(Field { name: json["name"].as_str()?.into(), data_type, comment: None })
}

/// The JSON parser's depth limit bounds the recursion. A type is nullable unless `nullable` is `false`.
fn read_type(json: &Value, nullable: &Value) -> Option<DataType> {
    let kind = match (json.as_str(), json["type"].as_str()) {
        (Some(name), _) => convert_atomic_type(name),
        (_, Some("array")) => TypeKind::Array(read_type(&json["elementType"], &json["containsNull"])?.into()),
        (_, Some("map")) => TypeKind::Map(
            read_type(&json["keyType"], &Value::Null)?.into(),
            read_type(&json["valueType"], &json["valueContainsNull"])?.into(),
        ),
        (_, Some("struct")) => TypeKind::Row(json["fields"].as_array()?.iter().map(read_field).collect::<Option<_>>()?),
        (_, Some("udt")) => return read_type(&json["sqlType"], nullable),
        _ => return None,
    };
    Some(kind.with_nullable(nullable.as_bool().unwrap_or(true)))
}

/// A type that Flink lacks, such as `variant`, is preserved verbatim.
fn convert_atomic_type(name: &str) -> TypeKind {
    match name {
        "boolean" => TypeKind::Boolean,
        "byte" => TypeKind::TinyInt,
        "short" => TypeKind::SmallInt,
        "integer" => TypeKind::Int,
        "long" => TypeKind::BigInt,
        "float" => TypeKind::Float,
        "double" => TypeKind::Double,
        "string" => TypeKind::STRING,
        "binary" => TypeKind::BYTES,
        "date" => TypeKind::Date,
        "timestamp" | "timestamp_ltz" => TypeKind::TimestampLtz(TIMESTAMP_PRECISION),
        "timestamp_ntz" => TypeKind::Timestamp(TIMESTAMP_PRECISION),
        _ if matches!(name.split('(').next(), Some("decimal" | "char" | "varchar")) => DataType::from_hive(name).kind,
        _ => TypeKind::Other(name.into()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::table::fixtures::build_table;

    fn read_column_type(data_type: &Value) -> Option<String> {
        let schema = json!({"type": "struct", "fields": [{"name": "c", "type": data_type}]}).to_string();
        let (columns, _) = read_columns_and_keys(&build_table(&[(SCHEMA, &schema)]))?;
        Some(columns[0].data_type()?.to_summary_string())
    }

    /// Generates a Spark type and its expected Flink type.
    fn generate_type() -> impl Strategy<Value = (Value, String)> {
        let atomic_types = proptest::sample::select(vec![
            ("byte", "TINYINT"),
            ("short", "SMALLINT"),
            ("integer", "INT"),
            ("long", "BIGINT"),
            ("binary", "BYTES"),
            ("decimal", "DECIMAL(10, 0)"),
            ("decimal(12,2)", "DECIMAL(12, 2)"),
            ("varchar(5)", "VARCHAR(5)"),
            ("timestamp", "TIMESTAMP_LTZ(6)"),
            ("timestamp_ntz", "TIMESTAMP(6)"),
            ("interval day to second", "interval day to second"),
        ]);
        atomic_types.prop_map(|(name, expected)| (json!(name), expected.to_owned())).prop_recursive(4, 16, 1, |inner| {
            (inner, 0..4, any::<bool>()).prop_map(|((member, text), kind, nullable)| {
                let suffix = if nullable { "" } else { " NOT NULL" };
                match kind {
                    0 => (
                        json!({"type": "array", "elementType": member, "containsNull": nullable}),
                        format!("ARRAY<{text}{suffix}>"),
                    ),
                    1 => (
                        json!({"type": "map", "keyType": "date", "valueType": member, "valueContainsNull": nullable}),
                        format!("MAP<DATE, {text}{suffix}>"),
                    ),
                    2 => (
                        json!({"type": "struct", "fields": [{"name": "f", "type": member, "nullable": nullable}]}),
                        format!("ROW<`f` {text}{suffix}>"),
                    ),
                    _ => (json!({"type": "udt", "class": "org.example.Point", "sqlType": member}), text),
                }
            })
        })
    }

    proptest! {
        #![proptest_config(crate::flink::build_proptest_config())]

        #[test]
        fn nested_types_convert_to_flink_types((data_type, expected) in generate_type()) {
            prop_assert_eq!(read_column_type(&data_type), Some(expected));
        }
    }

    #[test]
    fn a_malformed_or_deep_type_is_rejected() {
        let deep_type = (0..200).fold(json!("long"), |element, _| json!({"type": "array", "elementType": element}));
        for data_type in
            [json!(null), json!(1), json!(["long"]), json!({"type": "array"}), json!({"type": "set"}), deep_type]
        {
            assert_eq!(read_column_type(&data_type), None);
        }
    }

    #[test]
    fn a_column_has_its_comment_and_declared_type() {
        let metadata = json!({"comment": "ISO code", DECLARED_TYPE: "char(2)"});
        let column = read_column(&json!({"name": "c", "type": "string", "nullable": false, "metadata": metadata}));
        let expected =
            Column { comment: Some("ISO code".into()), ..Column::physical("c", TypeKind::Char(2).not_null()) };
        assert_eq!(column, Some(expected));
    }
}
