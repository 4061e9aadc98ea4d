//! Validates schemas by Java Paimon's rules, so that Skep writes no table that a Paimon writer then rejects.
//!
//! Schemas are validated on write, never on read.

mod checks;
mod index;
mod keys;
mod merge;
mod option_change;
mod storage;

use std::collections::HashSet;

pub(super) use self::checks::ensure;
use self::checks::resolve_columns;
use super::options::split_list;
use super::{DataField, Schema};
use crate::lake::{Error, Result};

const SYSTEM_COLUMNS: [&str; 5] = ["_SEQUENCE_NUMBER", "_VALUE_KIND", "_LEVEL", "rowkind", "_ROW_ID"];
const BOOLEAN_OPTIONS: [&str; 4] =
    ["deletion-vectors.enabled", "metastore.partitioned-table", "partition.legacy-name", "write-only"];

impl Schema {
    pub(super) fn validate(&self) -> Result<()> {
        validate_columns(self)?;
        keys::validate(self)?;
        validate_options(self)?;
        merge::validate(self)?;
        storage::validate(self)?;
        index::validate(self)?;
        // Check that the serialized schema parses: exceeding the parser's nesting limit would make the table
        // unreadable.
        let parse_result = Self::parse(self.to_json().as_bytes());
        parse_result.map(drop).map_err(|cause| Error::Rejected(format!("the schema file would be unreadable: {cause}")))
    }
}

fn validate_columns(schema: &Schema) -> Result<()> {
    ensure(!schema.fields.is_empty(), "a Paimon table needs at least one physical column")?;
    let mut names = HashSet::new();
    for DataField { name, .. } in &schema.fields {
        ensure(names.insert(name), format_args!("column {name} is defined more than once"))?;
        let is_reserved = SYSTEM_COLUMNS.contains(&name.as_str()) || name.starts_with("_KEY_");
        ensure(!is_reserved, format_args!("the column name {name} is reserved by Paimon"))?;
    }
    Ok(())
}

fn validate_options(schema: &Schema) -> Result<()> {
    for (key, value) in &schema.options {
        let is_boolean = ["true", "false"].iter().any(|literal| value.eq_ignore_ascii_case(literal));
        ensure(
            is_boolean || !BOOLEAN_OPTIONS.contains(&key.as_str()),
            format_args!("'{key}' must be 'true' or 'false', not '{value}'"),
        )?;
        if let Some(columns) = key.strip_prefix("fields.").and_then(|rest| rest.split('.').next())
            && columns != "default-aggregate-function"
        {
            resolve_columns(schema, split_list(columns), key)?;
        }
    }
    let table_type = schema.get_option("type").unwrap_or("table");
    ensure(
        table_type.eq_ignore_ascii_case("table"),
        format_args!("tables of type '{table_type}' need Flink or Spark"),
    )?;
    ensure(!schema.is_enabled("auto-create"), "'auto-create' is for tables outside a Paimon catalog; remove it")?;
    if schema.partition_keys.is_empty() {
        let has_expiration = schema.get_option("partition.expiration-time").is_some();
        ensure(!has_expiration, "'partition.expiration-time' needs a partitioned table")?;
    } else {
        let maps_tags = schema.get_option("metastore.tag-to-partition").is_some();
        ensure(!maps_tags, "'metastore.tag-to-partition' needs an unpartitioned table")?;
    }
    for key in ["read.batch-size", "target-file-row-num"] {
        let value = schema.get_integer(key, 1)?;
        ensure(value > 0, format_args!("'{key}' must be positive, not {value}"))?;
    }
    let min_retained_count = schema.get_integer("snapshot.num-retained.min", 10)?;
    let max_retained_count = schema.get_integer("snapshot.num-retained.max", i32::MAX.into())?;
    ensure(
        (1..=max_retained_count).contains(&min_retained_count) && i32::try_from(max_retained_count).is_ok(),
        format_args!(
            "'snapshot.num-retained.min' ({min_retained_count}) must be a number from 1 to \
             'snapshot.num-retained.max' ({max_retained_count}), which must be at most {}",
            i32::MAX
        ),
    )
}
