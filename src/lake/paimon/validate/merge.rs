//! Validates merge engines, sequence fields, aggregate functions and changelog producers.

use std::collections::HashSet;

use super::checks::{ensure, resolve_columns, resolve_option};
use crate::lake::paimon::options::{split_field_option, split_list};
use crate::lake::paimon::{DataField, Schema, TypeKind};
use crate::lake::{Error, Result};

const REMOVE_ON_DELETE_OPTION: &str = "partial-update.remove-record-on-delete";
const REMOVE_ON_GROUP_OPTION: &str = "partial-update.remove-record-on-sequence-group";

pub(super) fn validate(schema: &Schema) -> Result<()> {
    let engine = schema.get_merge_engine()?;
    validate_changelog_producer(schema, engine)?;
    validate_sequence_fields(schema, engine)?;
    resolve_columns(schema, schema.get_option("rowkind.field"), "rowkind.field")?;
    match engine {
        _ if schema.primary_keys.is_empty() => Ok(()),
        "aggregation" => validate_aggregates(schema, &schema.get_list("sequence.field"), |_| true),
        "partial-update" => validate_partial_update(schema),
        _ => Ok(()),
    }
}

fn validate_changelog_producer(schema: &Schema, engine: &str) -> Result<()> {
    let producer = schema.get_changelog_producer()?;
    ensure(producer == "none" || !schema.primary_keys.is_empty(), "'changelog-producer' needs a primary key")?;
    ensure(
        engine != "first-row" || matches!(producer, "none" | "lookup"),
        format_args!("'merge-engine' = 'first-row' does not support 'changelog-producer' = '{producer}'"),
    )?;
    if schema.is_enabled("deletion-vectors.enabled") {
        ensure(
            producer != "full-compaction",
            "deletion vectors do not support 'changelog-producer' = 'full-compaction'",
        )?;
        ensure(
            engine != "first-row" || schema.is_enabled("pk-clustering-override"),
            "deletion vectors do not support 'merge-engine' = 'first-row'",
        )?;
    }
    Ok(())
}

fn validate_sequence_fields(schema: &Schema, engine: &str) -> Result<()> {
    for DataField { name, .. } in resolve_option(schema, "sequence.field")? {
        ensure(
            schema.get_field_option(name, "aggregate-function").is_none(),
            format_args!("column {name} of 'sequence.field' cannot have an aggregate function"),
        )?;
        ensure(engine != "first-row", "'merge-engine' = 'first-row' does not support 'sequence.field'")?;
        ensure(
            schema.primary_keys.is_empty() || schema.partition_keys.iter().all(|key| schema.is_primary_key(key)),
            "with 'sequence.field', the primary key must include all partition keys",
        )?;
    }
    Ok(())
}

fn validate_partial_update(schema: &Schema) -> Result<()> {
    let mut ordering_columns = Vec::new();
    let mut grouped_columns = HashSet::new();
    for (key, value) in &schema.options {
        let Some((ordering_list, "sequence-group")) = split_field_option(key) else { continue };
        for name in split_list(ordering_list).chain(split_list(value)) {
            ensure(!schema.is_primary_key(name), format_args!("'{key}' cannot include primary key column {name}"))?;
        }
        for DataField { name, .. } in resolve_option(schema, key)? {
            let is_new = grouped_columns.insert(name.as_str());
            ensure(is_new, format_args!("column {name} is in more than one sequence group"))?;
        }
        ordering_columns.extend(split_list(ordering_list));
    }
    let removes_on_delete = schema.is_enabled(REMOVE_ON_DELETE_OPTION);
    let ignores_delete =
        schema.get_bool_option("ignore-delete").or(schema.get_bool_option("partial-update.ignore-delete"))
            == Some(true);
    ensure(
        !ignores_delete || (!removes_on_delete && schema.get_option(REMOVE_ON_GROUP_OPTION).is_none()),
        format_args!("'ignore-delete' conflicts with '{REMOVE_ON_DELETE_OPTION}' and '{REMOVE_ON_GROUP_OPTION}'"),
    )?;
    ensure(
        !removes_on_delete || ordering_columns.is_empty(),
        format_args!("'{REMOVE_ON_DELETE_OPTION}' conflicts with sequence groups"),
    )?;
    for name in schema.get_list(REMOVE_ON_GROUP_OPTION) {
        let is_ordering = ordering_columns.contains(&name);
        ensure(is_ordering, format_args!("column {name} of '{REMOVE_ON_GROUP_OPTION}' must order a sequence group"))?;
    }
    validate_aggregates(schema, &ordering_columns, |name| grouped_columns.contains(name))
}

/// Validates each column's aggregate function. Paimon does not aggregate primary key columns or `ordering_columns`.
/// Every other column must satisfy `can_aggregate`, unless its function is `last_non_null_value`.
fn validate_aggregates(schema: &Schema, ordering_columns: &[&str], can_aggregate: impl Fn(&str) -> bool) -> Result<()> {
    let default_function = schema.get_option("fields.default-aggregate-function");
    for DataField { name, data_type, .. } in &schema.fields {
        let own_function = schema.get_field_option(name, "aggregate-function");
        let Some(function) = own_function.or(default_function) else { continue };
        let is_supported = supports_type(function, &data_type.kind)
            .ok_or_else(|| Error::Rejected(format!("column {name} has the unknown aggregate function '{function}'")))?;
        if schema.is_primary_key(name) || ordering_columns.contains(&name.as_str()) {
            continue;
        }
        ensure(
            function == "last_non_null_value" || can_aggregate(name),
            format_args!("aggregate function '{function}' requires column {name} to be in a sequence group"),
        )?;
        // Paimon checks types only when it merges rows, so a default function may not be valid for every column.
        ensure(
            is_supported || own_function.is_none(),
            format_args!("aggregate function '{function}' does not support column {name} of type {data_type}"),
        )?;
    }
    Ok(())
}

/// Returns whether the aggregate `function` supports the type `kind`, or `None` if `function` is unknown.
fn supports_type(function: &str, kind: &TypeKind) -> Option<bool> {
    Some(match function {
        "first_value" | "first_non_null_value" | "first_not_null_value" => true,
        "last_value" | "last_non_null_value" | "primary-key" => true,
        "sum" | "product" => kind.is_numeric(),
        "min" | "max" => !kind.is_container(),
        "bool_and" | "bool_or" => *kind == TypeKind::Boolean,
        "listagg" => *kind == TypeKind::STRING,
        "collect" => matches!(kind, TypeKind::Array(_)),
        "merge_map" => matches!(kind, TypeKind::Map { .. }),
        "merge_map_with_keytime" => {
            matches!(kind, TypeKind::Map { value, .. } if matches!(&value.kind, TypeKind::Row(row) if row.len() >= 2))
        }
        "nested_update" | "nested_partial_update" => {
            matches!(kind, TypeKind::Array(element) if matches!(element.kind, TypeKind::Row(_)))
        }
        "rbm32" | "rbm64" | "hll_sketch" | "theta_sketch" => matches!(kind, TypeKind::VarBinary { .. }),
        _ => return None,
    })
}
