//! Reverts a table to an earlier version, using an ordinary alter.
//!
//! Only the definition is reverted. The fields that bind the table to its data retain their current values: name,
//! location, type, partition keys and bookkeeping properties. A version that would misread the current files is
//! rejected.

use super::rotation::Rotations;
use super::{definition, get_latest_version, load_versions};
use crate::catalog::attempt::{AttemptError, AttemptResult};
use crate::catalog::files::Depth;
use crate::catalog::tables::{PAIMON_LOCATION, StoredTable, get_columns, get_location, normalize_table, set_location};
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::write_options::{LAST_DDL_TIME, Properties};
use crate::catalog::{Catalog, Error, Result, TableFormat, TableName, WriteOptions};
use crate::store::ReadTxn;
use crate::table::layout::{Layout, Storage};
use crate::table::{flink, is_bookkeeping, spark};
use crate::warehouse::Usage;
use crate::wire::Fragment;
use crate::wire::hive::{Restoration, Revision, RevisionCause, Table};

/// The properties that determine the location of a table's files, and whether a drop deletes them.
const PRESERVED_PROPERTIES: &[&str] = &["EXTERNAL", "external.table.purge", PAIMON_LOCATION];

/// The version to restore, and a summary of all later changes.
struct RevertTarget {
    table: Table,
    has_cascaded_since: bool,
    /// The number of a later version that is committed to the table's metadata files.
    committed_version: Option<i64>,
    rotations: Rotations,
    /// The minimum column count of the target version and all later versions.
    min_column_count: usize,
}

impl Catalog {
    pub fn revert_table(&self, name: &TableName, version_number: i64) -> Result<Restoration> {
        let build_error = |cause: String| {
            Error::InvalidOperation(format!("cannot revert table {name} to version {version_number}: {cause}"))
        };
        self.run_operation(WriteAction::RevertTable, &[WriteObject::Table(name)], |attempt| {
            if StoredTable::find_id(attempt.txn, name)?.is_none()
                && self.find_tombstone(attempt.txn, name, None)?.is_some()
            {
                return Err(
                    build_error(format!("the table is dropped; restore it first with `skep restore {name}`")).into()
                );
            }
            let current_table = StoredTable::load(attempt.txn, name)?;
            let target = RevertTarget::find(attempt.txn, &current_table, version_number)?.ok_or_else(|| {
                build_error(format!("no such version is retained; `skep history {name}` lists the retained versions"))
            })?;
            let mut table = build_restored_table(target.table.clone(), &current_table);
            let mut warnings = target.describe_unrestored_fields(&current_table);
            warnings.extend(target.rotations.apply(&mut table, &current_table.table));
            let mut options = WriteOptions {
                restored_from: Some(version_number),
                cascade: target.has_cascaded_since,
                skip_statistics: true,
                // `list_conflicts` applies a stricter column type check.
                allow_any_column_type: true,
                ..WriteOptions::default()
            };
            normalize_table(&mut table, &mut options).map_err(|cause| build_error(cause.to_string()))?;
            if let Some(cause) = target.check_table_format(&current_table, &table) {
                return Err(build_error(cause).into());
            }
            let conflicts = target.list_conflicts(attempt, &current_table, &table)?;
            if !conflicts.is_empty() {
                return Err(build_error(format!(
                    "it would change {}, so files that were written for a later version would be misread. If no such \
                     files exist, use ALTER TABLE",
                    conflicts.join(", ")
                ))
                .into());
            }
            if definition::is_same(&table, &current_table.table) {
                warnings.push("nothing was changed: the table already has that definition".into());
            } else {
                attempt.replace_table(&current_table, name, table, &options).map_err(|error| match error {
                    AttemptError::Failed(Error::InvalidOperation(cause)) => build_error(cause).into(),
                    other => other,
                })?;
            }
            let version = get_latest_version(attempt.txn, current_table.id)?.unwrap_or_default().number;
            Ok(Restoration { version, warnings, ..Default::default() })
        })
    }
}

impl RevertTarget {
    /// Scans from the latest version back to version `number`. Returns `None` if that version is not retained.
    fn find(txn: &ReadTxn, current_table: &StoredTable, number: i64) -> Result<Option<Self>> {
        let mut target = Self {
            table: current_table.table.clone(),
            has_cascaded_since: false,
            committed_version: None,
            rotations: Rotations::default(),
            min_column_count: usize::MAX,
        };
        let (mut cursor, mut later_cause) = (None, None);
        while let Some(Revision { number: version_number, cause, cascaded, is_metadata_commit, table, .. }) =
            load_versions(txn, current_table.id, cursor, 1)?.pop().filter(|version| version.number >= number)
        {
            let table = table.unwrap_or_else(|| current_table.table.clone());
            if later_cause.is_some_and(|cause| cause != RevisionCause::RESTORED) {
                target.rotations.add_alter(&table, &target.table);
            }
            let column_count = Layout::from_table(&table).map_or(usize::MAX, |layout| layout.columns.len());
            target.min_column_count = target.min_column_count.min(column_count);
            target.table = table;
            if version_number == number {
                return Ok(Some(target));
            }
            target.has_cascaded_since |= cascaded;
            target.committed_version = target.committed_version.or(is_metadata_commit.then_some(version_number));
            (cursor, later_cause) = (Some(version_number), Some(cause));
        }
        Ok(None)
    }

    /// Returns the differences that may cause `restored_table` to misread the table's current files.
    fn list_conflicts(
        &self,
        attempt: &WriteAttempt,
        current_table: &StoredTable,
        restored_table: &Table,
    ) -> AttemptResult<Vec<String>> {
        let layouts = Layout::from_table(restored_table).zip(Layout::from_table(&current_table.table));
        // With a different path, the restored table reads different files.
        let Some((layout, current_layout)) =
            layouts.filter(|(layout, current_layout)| layout.path == current_layout.path)
        else {
            return Ok(Vec::new());
        };
        let mut conflicts = layout.find_conflicts(&current_layout, self.min_column_count);
        let has_partitions = attempt.txn.has_partitions(current_table.id)?;
        if !has_partitions || !all_partitions_have_storage(attempt.txn, current_table, &layout.storage)? {
            layout.storage.add_conflicts(&current_layout.storage, &mut conflicts);
        }
        if conflicts.size_changing.is_empty() && conflicts.size_preserving.is_empty() {
            return Ok(Vec::new());
        }
        if !has_partitions {
            let location = match &current_layout.path {
                Some(path) => attempt.parse_optional_location(Some(path)).ok().flatten(),
                None => current_table.location(),
            };
            let status = location.map(|location| attempt.get_status(&location, Depth::Usage)).transpose()?;
            match status.and_then(|status| status.usage.or(status.is_missing().then(Usage::default))) {
                Some(usage) if usage.file_count == 0 => return Ok(Vec::new()),
                Some(usage) if self.has_matching_statistics(current_table, usage) => conflicts.size_changing.clear(),
                _ => {}
            }
        }
        Ok([conflicts.size_changing, conflicts.size_preserving].concat())
    }

    /// Returns whether this version's statistics match the file count and size in `usage`, for the same directory.
    fn has_matching_statistics(&self, current_table: &StoredTable, usage: Usage) -> bool {
        let has_count = |key: &str, count: u64| self.table.parameters.get(key) == Some(&count.to_string());
        get_location(&self.table.sd) == get_location(&current_table.table.sd)
            && has_count("numFiles", usage.file_count)
            && has_count("totalSize", usage.byte_count)
    }

    /// Returns the reason why the table's type or format is incompatible with `restored_table`, if any.
    fn check_table_format(&self, current_table: &StoredTable, restored_table: &Table) -> Option<String> {
        let (format, earlier_format) = (current_table.format(), TableFormat::from_stored(&self.table));
        let format_reason =
            |owner| format!("{owner} stores the definition in its metadata files, so change it through {owner}");
        let columns_differ = get_columns(&restored_table.sd) != current_table.columns();
        let properties_differ =
            definition::iter_properties(restored_table).ne(definition::iter_properties(&current_table.table));
        match format {
            _ if self.table.view_expanded_text.is_some() != current_table.table.view_expanded_text.is_some() => {
                Some("only one of the two versions is a view, and a restore never changes a table's type".into())
            }
            _ if self.committed_version.is_some() => Some(format_reason("Iceberg")),
            TableFormat::Paimon if columns_differ || properties_differ => Some(format_reason("Paimon")),
            TableFormat::Iceberg if columns_differ => Some(format_reason("Iceberg")),
            _ if format.is_self_describing() && format != earlier_format => {
                Some("the table's files now use a different table format".into())
            }
            _ if flink::list_partition_keys(restored_table) != flink::list_partition_keys(&current_table.table) => {
                Some("that version has different partition keys, and a restore never changes them".into())
            }
            _ => None,
        }
    }

    fn describe_unrestored_fields(&self, current_table: &StoredTable) -> Vec<String> {
        let (earlier_table, latest_table) = (&self.table, &current_table.table);
        let fields = [
            (
                "name",
                (&earlier_table.db_name, &earlier_table.table_name)
                    != (&latest_table.db_name, &latest_table.table_name),
            ),
            ("location", get_location(&earlier_table.sd) != get_location(&latest_table.sd)),
            ("table type", earlier_table.table_type != latest_table.table_type),
            ("partition keys", earlier_table.partition_keys != latest_table.partition_keys),
        ];
        let changed_fields = fields.into_iter().filter(|(_, is_changed)| *is_changed);
        changed_fields.map(|(field, _)| format!("the table retains its current {field}")).collect()
    }
}

/// Returns whether every partition of `table` was written with `storage`.
fn all_partitions_have_storage(txn: &ReadTxn, table: &StoredTable, storage: &Storage) -> Result<bool> {
    for id in txn.list_descriptor_ids(table.id)? {
        if Storage::from_descriptor(&Fragment::decode(&txn.get_descriptor(table.id, id)?.unwrap_or_default())?)
            != *storage
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Returns `earlier_table`, with the fields that a restore never changes copied from `current_table`.
fn build_restored_table(earlier_table: Table, current_table: &StoredTable) -> Table {
    let Table { db_name, table_name, table_type, partition_keys, last_access_time, .. } = current_table.table.clone();
    let mut table = Table {
        db_name,
        table_name,
        table_type,
        partition_keys,
        last_access_time,
        creation_metadata: None,
        ..earlier_table
    };
    set_location(&mut table.sd, current_table.location().as_ref());
    copy_properties(&current_table.table.parameters, &mut table.parameters, |key| {
        is_bookkeeping(key) || PRESERVED_PROPERTIES.contains(&key)
    });
    table.parameters.remove(LAST_DDL_TIME);
    let current_serde = current_table.table.sd.as_ref().and_then(|descriptor| descriptor.serde_info.as_ref());
    if let Some((current_serde, serde)) =
        current_serde.zip(table.sd.as_mut().and_then(|descriptor| descriptor.serde_info.as_mut()))
    {
        copy_properties(&current_serde.parameters, &mut serde.parameters, |key| key == spark::PATH);
    }
    table
}

/// Replaces the entries of `target` whose keys satisfy `is_selected` with the matching entries of `source`.
fn copy_properties(source: &Properties, target: &mut Properties, is_selected: impl Fn(&str) -> bool) {
    target.retain(|key, _| !is_selected(key));
    target.extend(source.iter().filter(|(key, _)| is_selected(key)).map(|(key, value)| (key.clone(), value.clone())));
}
