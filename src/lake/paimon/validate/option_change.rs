//! Validates option changes made by `ALTER TABLE`.

use super::checks::ensure;
use crate::lake::Result;
use crate::lake::paimon::Schema;
use crate::lake::paimon::options::DYNAMIC_BUCKET;

const IMMUTABLE_OPTIONS: &[&str] = &["partition", "path", "primary-key", "type"];

/// Options that determine how existing files are read.
const IMMUTABLE_AFTER_COMMIT: &[&str] = &[
    "aggregation.remove-record-on-delete",
    "blob-descriptor-field",
    "blob-field",
    "blob-view-field",
    "bucket-function.type",
    "bucket-key",
    "data-evolution.enabled",
    "data-file.path-directory",
    "dynamic-bucket.initial-buckets",
    "force-lookup",
    "index-file-in-data-file-dir",
    "merge-engine",
    "partial-update.remove-record-on-delete",
    "partial-update.remove-record-on-sequence-group",
    "partition.default-name",
    "partition.legacy-name",
    "pk-clustering-override",
    "primary-key.nullable",
    "row-tracking.enabled",
    "rowkind.field",
    "sequence.snapshot-ordering",
    "video-frame-field",
];

impl Schema {
    /// Checks that the option `key` may change from its value in this schema to its value in `next_schema`.
    pub(in crate::lake::paimon) fn validate_option_change(
        &self,
        key: &str,
        next_schema: &Self,
        has_snapshots: bool,
    ) -> Result<()> {
        if self.get_option(key) == next_schema.get_option(key) {
            return Ok(());
        }
        ensure(!IMMUTABLE_OPTIONS.contains(&key), format_args!("'{key}' cannot be changed"))?;
        let needs_empty_table = match key {
            "bucket" => self.get_bucket() == Ok(DYNAMIC_BUCKET) || next_schema.get_bucket()? == DYNAMIC_BUCKET,
            "deletion-vectors.enabled" => {
                self.is_enabled(key) != next_schema.is_enabled(key)
                    && !next_schema.is_enabled("deletion-vectors.modifiable")
            }
            "ignore-delete" | "ignore-update-before" => self.is_enabled(key) && !next_schema.is_enabled(key),
            _ => IMMUTABLE_AFTER_COMMIT.contains(&key),
        };
        ensure(
            !(needs_empty_table && has_snapshots),
            format_args!("'{key}' cannot be changed in this way once the table has been written to"),
        )
    }
}
