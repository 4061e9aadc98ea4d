//! Validates row tracking and the columns with a dedicated storage layout: blobs, vectors and shredded maps.

use super::checks::{ensure, resolve_option};
use crate::lake::Result;
use crate::lake::paimon::options::{BLOB_OPTIONS, DYNAMIC_BUCKET, INLINE_BLOB_OPTIONS, POSTPONE_BUCKET};
use crate::lake::paimon::{DataField, Schema, TypeKind};

const DATA_EVOLUTION_OPTION: &str = "data-evolution.enabled";

pub(super) fn validate(schema: &Schema) -> Result<()> {
    ensure(schema.get_option("data-file.path-directory") != Some(""), "'data-file.path-directory' cannot be empty")?;
    validate_row_tracking(schema)?;
    validate_blob_options(schema)?;
    validate_vectors(schema)?;
    for field in &schema.fields {
        validate_blob_column(schema, field)?;
        validate_map_layout(schema, field)?;
    }
    Ok(())
}

fn validate_row_tracking(schema: &Schema) -> Result<()> {
    let tracks_rows = schema.is_enabled("row-tracking.enabled");
    if tracks_rows {
        ensure(schema.primary_keys.is_empty(), "'row-tracking.enabled' needs a table without a primary key")?;
        ensure(schema.get_bucket()? == DYNAMIC_BUCKET, "'row-tracking.enabled' needs 'bucket' = '-1'")?;
    }
    if schema.is_enabled(DATA_EVOLUTION_OPTION) {
        ensure(tracks_rows, "'data-evolution.enabled' needs 'row-tracking.enabled'")?;
        let is_clustered = schema.is_enabled("clustering.incremental");
        ensure(!is_clustered, "'data-evolution.enabled' conflicts with 'clustering.incremental'")?;
    }
    Ok(())
}

fn validate_blob_options(schema: &Schema) -> Result<()> {
    for key in BLOB_OPTIONS {
        for DataField { name, data_type, .. } in resolve_option(schema, key)? {
            let is_blob = data_type.kind == TypeKind::Blob || (key == "blob-field" && data_type.kind.is_blob_column());
            ensure(is_blob, format_args!("column {name} of '{key}' must be a BLOB, not {data_type}"))?;
        }
    }
    let exclusive_options = ["video-frame-field", "blob-view-field", "blob-descriptor-field"];
    for (index, key) in exclusive_options.into_iter().enumerate() {
        for name in schema.get_list(key) {
            let conflicting_option = schema.find_listing_option(&exclusive_options[index + 1..], name);
            let other_key = conflicting_option.unwrap_or_default();
            ensure(
                conflicting_option.is_none(),
                format_args!("column {name} cannot be in both '{key}' and '{other_key}'"),
            )?;
        }
    }
    ensure(
        schema.primary_keys.is_empty() || schema.get_list("video-frame-field").is_empty(),
        "'video-frame-field' needs a table without a primary key",
    )
}

fn validate_blob_column(schema: &Schema, DataField { name, data_type, .. }: &DataField) -> Result<()> {
    if !data_type.kind.is_blob_column() {
        return ensure(
            !data_type.contains(|kind| *kind == TypeKind::Blob),
            format_args!("column {name} must be BLOB, ARRAY<BLOB> or MAP<K, BLOB>, not {data_type}"),
        );
    }
    let has_other_column = schema.fields.iter().any(|field| !field.data_type.kind.is_blob_column());
    ensure(has_other_column, "a table needs a column that is not a BLOB")?;
    ensure(!schema.is_partition_key(name), format_args!("BLOB column {name} cannot be a partition key"))?;
    if schema.primary_keys.is_empty() {
        return ensure(
            schema.is_enabled(DATA_EVOLUTION_OPTION),
            format_args!("BLOB column {name} needs '{DATA_EVOLUTION_OPTION}'"),
        );
    }
    if schema.find_listing_option(&INLINE_BLOB_OPTIONS, name).is_some() {
        return Ok(());
    }
    ensure(
        !schema.is_primary_key(name) && schema.find_listing_option(&["bucket-key", "sequence.field"], name).is_none(),
        format_args!("BLOB column {name} cannot be in the primary key, 'bucket-key' or 'sequence.field'"),
    )?;
    for (is_set, option) in [
        (schema.get_merge_engine()? == "aggregation", "'merge-engine' = 'aggregation'"),
        (schema.get_changelog_producer()? != "none", "'changelog-producer'"),
        (schema.get_option("data-file.external-paths").is_some(), "'data-file.external-paths'"),
        (schema.is_enabled("pk-clustering-override"), "'pk-clustering-override'"),
    ] {
        ensure(!is_set, format_args!("a table with a primary key and BLOB column {name} does not support {option}"))?;
    }
    Ok(())
}

fn validate_vectors(schema: &Schema) -> Result<()> {
    let is_vector = |field: &DataField| matches!(field.data_type.kind, TypeKind::Vector { .. });
    for field in resolve_option(schema, "vector-field")? {
        let DataField { name, data_type, .. } = field;
        ensure(is_vector(field), format_args!("column {name} of 'vector-field' must be a VECTOR, not {data_type}"))?;
    }
    if schema.get_option("vector.file.format").is_some() {
        ensure(schema.is_enabled(DATA_EVOLUTION_OPTION), "'vector.file.format' needs 'data-evolution.enabled'")?;
        ensure(!schema.fields.iter().all(is_vector), "'vector.file.format' needs a column that is not a VECTOR")?;
    }
    Ok(())
}

fn validate_map_layout(schema: &Schema, DataField { name, data_type, .. }: &DataField) -> Result<()> {
    let key = format!("fields.{name}.map.storage-layout");
    if schema.get_option(&key).is_none() {
        return Ok(());
    }
    ensure(matches!(data_type.kind, TypeKind::Map { .. }), format_args!("'{key}' needs a MAP, not {data_type}"))?;
    if schema.get_choice(&key, &["default", "shared-shredding"])? == "default" {
        return Ok(());
    }
    let has_string_keys = matches!(&data_type.kind, TypeKind::Map { key, .. }
        if matches!(key.kind, TypeKind::VarChar { .. }) && !key.nullable);
    ensure(has_string_keys, format_args!("'{key}' needs keys of type STRING NOT NULL"))?;
    ensure(
        !data_type.contains(|kind| matches!(kind, TypeKind::Blob | TypeKind::Vector { .. })),
        format_args!("'{key}' does not support BLOB or VECTOR values"),
    )?;
    let is_unsupported = |kind: &TypeKind| matches!(kind, TypeKind::Variant | TypeKind::Multiset(_));
    ensure(
        !schema.fields.iter().any(|field| field.data_type.contains(is_unsupported)),
        format_args!("'{key}' needs a table without VARIANT or MULTISET columns"),
    )?;
    ensure(schema.get_bucket()? != POSTPONE_BUCKET, format_args!("'{key}' conflicts with 'bucket' = '-2'"))?;
    let max_columns_key = format!("fields.{name}.map.shared-shredding.max-columns");
    let max_column_count = schema.get_integer(&max_columns_key, 1)?;
    ensure(max_column_count > 0, format_args!("'{max_columns_key}' must be positive, not {max_column_count}"))?;
    for (option, choices) in [
        ("file.format", &["parquet", "orc"][..]),
        ("changelog-file.format", &["parquet", "orc"]),
        ("file.compression", &["zstd", "lz4", "none"]),
        ("changelog-file.compression", &["zstd", "lz4", "none"]),
    ] {
        schema.get_choice(option, choices)?;
    }
    Ok(())
}
