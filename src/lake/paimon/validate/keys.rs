//! Validates primary keys, partition keys and bucket options.

use super::checks::{ensure, resolve_columns, resolve_option};
use crate::lake::paimon::options::{DYNAMIC_BUCKET, POSTPONE_BUCKET};
use crate::lake::paimon::{DataField, Schema, TypeKind};
use crate::lake::{Error, Result};

pub(super) fn validate(schema: &Schema) -> Result<()> {
    for (key, names) in [("primary-key", &schema.primary_keys), ("partition", &schema.partition_keys)] {
        for DataField { name, data_type, .. } in resolve_columns(schema, names, key)? {
            let kind = &data_type.kind;
            ensure(
                !kind.is_container() && *kind != TypeKind::Variant,
                format_args!("'{key}' cannot include column {name} of type {kind}"),
            )?;
        }
    }
    if schema.primary_keys.is_empty() {
        for key in ["primary-key.nullable", "table-read.sequence-number.enabled"] {
            ensure(!schema.is_enabled(key), format_args!("'{key}' needs a primary key"))?;
        }
    } else {
        let has_own_column = schema.primary_keys.iter().any(|name| !schema.is_partition_key(name));
        ensure(has_own_column, "the primary key needs a column that is not a partition key")?;
    }
    validate_bucket_count(schema)?;
    validate_bucket_keys(schema)
}

fn validate_bucket_count(schema: &Schema) -> Result<()> {
    let has_bucket_key = !schema.get_list("bucket-key").is_empty();
    let has_primary_key = !schema.primary_keys.is_empty();
    match schema.get_bucket()? {
        DYNAMIC_BUCKET => {
            ensure(schema.get_option("bucket-key").is_none(), "'bucket-key' needs a number of buckets: set 'bucket'")?;
            ensure(
                has_primary_key || schema.get_option("full-compaction.delta-commits").is_none(),
                "'full-compaction.delta-commits' needs a primary key, or 'bucket'",
            )
        }
        POSTPONE_BUCKET => ensure(has_primary_key, "'bucket' = '-2' needs a primary key"),
        count if count > 0 && i32::try_from(count).is_ok() => {
            ensure(has_primary_key || has_bucket_key, "a table with 'bucket' and no primary key needs a 'bucket-key'")
        }
        count => Err(Error::Rejected(format!("'bucket' must be -2, -1 or from 1 to {}, not {count}", i32::MAX))),
    }
}

fn validate_bucket_keys(schema: &Schema) -> Result<()> {
    for DataField { name, data_type, .. } in resolve_option(schema, "bucket-key")? {
        ensure(!schema.is_partition_key(name), format_args!("'bucket-key' cannot include partition column {name}"))?;
        ensure(
            schema.primary_keys.is_empty() || schema.is_primary_key(name),
            format_args!("column {name} of 'bucket-key' must be in the primary key"),
        )?;
        let kind = &data_type.kind;
        ensure(
            !kind.is_container() || matches!(kind, TypeKind::Vector { .. }),
            format_args!("'bucket-key' cannot include column {name} of type {kind}"),
        )?;
    }
    Ok(())
}
