//! Validation of column names, types and type changes.

use std::collections::{HashMap, HashSet};

use crate::catalog::{Error, Result};
use crate::wire::hive::FieldSchema;

/// Ordered from narrowest to widest: a value of each type can be read as any later type.
const NUMERIC_TYPES: &[&str] = &["tinyint", "smallint", "int", "bigint", "decimal", "float", "double"];
const STRING_TYPES: &[&str] = &["string", "varchar", "char"];
const TEMPORAL_TYPES: &[&str] = &["date", "timestamp", "datetime"];
const OTHER_TYPES: &[&str] = &[
    "boolean",
    "binary",
    "void",
    "interval_year_month",
    "interval_day_time",
    "array",
    "map",
    "struct",
    "uniontype",
    "variant",
    "geometry",
    "geography",
    "timestamp_ns",
    "timestamptz_ns",
];
/// The type that Hive stores for a column whose type the SerDe determines.
const DERIVED_TYPE: &str = "<derived from deserializer>";

pub fn fold_columns(columns: &mut [FieldSchema]) {
    for column in columns.iter_mut().filter(|column| column.name.chars().any(char::is_uppercase)) {
        column.name = column.name.to_lowercase();
    }
}

fn get_base_type(type_name: &str) -> &str {
    type_name.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').next().unwrap_or_default()
}

/// Validates a table's columns and partition keys together. As in Hive, only the base name of a type is checked.
pub(super) fn validate_columns<'a>(columns: impl Iterator<Item = &'a FieldSchema>) -> Result<()> {
    let mut seen_names = HashSet::new();
    for FieldSchema { name, r#type: type_name, .. } in columns {
        let base_type = get_base_type(type_name);
        if type_name != DERIVED_TYPE
            && ![NUMERIC_TYPES, STRING_TYPES, TEMPORAL_TYPES, OTHER_TYPES]
                .iter()
                .any(|group| group.contains(&base_type))
        {
            return Err(Error::InvalidObject(format!(
                "column {name} has the type {type_name:?}, which is not a Hive type"
            )));
        }
        if !seen_names.insert(name) {
            return Err(Error::InvalidObject(format!("there are two columns named {name}")));
        }
    }
    Ok(())
}

fn can_read_as(source_type: &str, target_type: &str) -> bool {
    let is_same =
        source_type.eq_ignore_ascii_case(target_type) || source_type == DERIVED_TYPE || target_type == DERIVED_TYPE;
    let (source_type, target_type) = (get_base_type(source_type), get_base_type(target_type));
    let get_numeric_rank = |base_type| NUMERIC_TYPES.iter().position(|numeric_type| *numeric_type == base_type);
    match (get_numeric_rank(source_type), get_numeric_rank(target_type)) {
        _ if is_same || source_type == "void" => true,
        (Some(source_rank), Some(target_rank)) => source_rank <= target_rank,
        (Some(_), None) => STRING_TYPES.contains(&target_type),
        (None, _) if STRING_TYPES.contains(&source_type) => {
            STRING_TYPES.contains(&target_type) || matches!(target_type, "double" | "decimal")
        }
        (None, _) => TEMPORAL_TYPES.contains(&source_type) && STRING_TYPES.contains(&target_type),
    }
}

/// Fails if a column in `new_columns` cannot read the data of the column at the same index in `old_columns`.
pub(super) fn check_readable(old_columns: &[FieldSchema], new_columns: &[FieldSchema]) -> Result<()> {
    let changes = old_columns
        .iter()
        .zip(new_columns)
        .filter(|(old_column, new_column)| !can_read_as(&old_column.r#type, &new_column.r#type));
    let changes: Vec<_> = changes
        .map(|(old_column, new_column)| format!("{} ({} to {})", new_column.name, old_column.r#type, new_column.r#type))
        .collect();
    if changes.is_empty() {
        return Ok(());
    }
    // Preserve Hive's message prefix, because engines and their users match on it.
    Err(Error::InvalidOperation(format!(
        "The following columns have types incompatible with the existing columns in their respective positions: {}",
        changes.join(", ")
    )))
}

/// Returns the names of the columns in `old` that are absent from `new` or have another type there.
pub fn list_changed_columns<'a>(old: &'a [FieldSchema], new: &[FieldSchema]) -> Vec<&'a str> {
    if old == new {
        return Vec::new();
    }
    let types: HashMap<_, _> = new.iter().map(|column| (&column.name, &column.r#type)).collect();
    let is_unchanged = |column: &FieldSchema| {
        types.get(&column.name).is_some_and(|type_name| type_name.eq_ignore_ascii_case(&column.r#type))
    };
    old.iter().filter(|column| !is_unchanged(column)).map(|column| column.name.as_str()).collect()
}
