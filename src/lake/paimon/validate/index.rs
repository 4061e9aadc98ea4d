//! Validates primary-key index options.

use super::checks::{ensure, resolve_option};
use crate::lake::Result;
use crate::lake::paimon::options::{DYNAMIC_BUCKET, INDEX_OPTIONS};
use crate::lake::paimon::{DataField, Schema, TypeKind};

pub(super) fn validate(schema: &Schema) -> Result<()> {
    let [vector_key, full_text_key, ..] = INDEX_OPTIONS;
    for key in INDEX_OPTIONS {
        let columns = resolve_option(schema, key)?;
        for DataField { name, .. } in &columns {
            let is_only_index = schema.find_listing_option(&INDEX_OPTIONS, name) == Some(key);
            ensure(is_only_index, format_args!("column {name} has more than one primary-key index"))?;
            validate_table(schema, key)?;
        }
        if schema.get_option(key).is_some() && [vector_key, full_text_key].contains(&key) {
            ensure(columns.len() == 1, format_args!("'{key}' must name exactly one column, not {}", columns.len()))?;
        }
    }
    for DataField { name, data_type, .. } in resolve_option(schema, full_text_key)? {
        ensure(data_type.kind.is_text(), format_args!("column {name} of '{full_text_key}' must be CHAR or VARCHAR"))?;
    }
    for DataField { name, data_type, .. } in resolve_option(schema, vector_key)? {
        ensure(
            matches!(&data_type.kind, TypeKind::Vector { element, .. } if element.kind == TypeKind::Float),
            format_args!("column {name} of '{vector_key}' must be a VECTOR of FLOAT, not {data_type}"),
        )?;
        ensure(
            schema.get_field_option(name, "pk-vector.index.type").is_some_and(|value| !value.trim().is_empty()),
            format_args!("'{vector_key}' needs 'fields.{name}.pk-vector.index.type'"),
        )?;
        let metric_key = format!("fields.{name}.pk-vector.distance.metric");
        schema.get_choice(&metric_key, &["inner_product", "inner-product", "l2", "cosine"])?;
    }
    Ok(())
}

/// Checks that `schema` meets the requirements of the index option `key`.
fn validate_table(schema: &Schema, key: &str) -> Result<()> {
    ensure(!schema.primary_keys.is_empty(), format_args!("'{key}' needs a primary key"))?;
    ensure(schema.get_bucket()? != DYNAMIC_BUCKET, format_args!("'{key}' needs a positive 'bucket', or -2"))?;
    if schema.is_enabled("deletion-vectors.enabled") {
        let merges_on_read = schema.is_enabled("deletion-vectors.merge-on-read");
        ensure(!merges_on_read, format_args!("'{key}' conflicts with 'deletion-vectors.merge-on-read'"))
    } else {
        ensure(schema.get_merge_engine()? == "first-row", format_args!("'{key}' needs 'deletion-vectors.enabled'"))
    }
}
