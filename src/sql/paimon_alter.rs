//! ALTER TABLE in a Paimon catalog: writes the next schema file, and updates the metastore table.
//!
//! The table lock does not exclude all writers, because several tables may share a directory and Paimon's locks are
//! optional. The commit point is therefore the exclusive creation of `schema-N`, and a conflicting writer retries from
//! the latest schema. A schema file is never deleted, because another writer may have read it.

use std::thread::sleep;
use std::time::Duration;

use chrono::Utc;

use super::error::{Error, Result};
use super::metastore::replace_table;
use crate::flink::{AlterOp, Warnings};
use crate::lake::paimon::{Schema, TableDirectory};
use crate::table::TableName;
use crate::table::paimon::{self, SchemaHistory};
use crate::wire::{Client, calls, hive};
use crate::{catalog, lake};

const MAX_ATTEMPTS: u32 = 100;
/// The per-attempt increase in the maximum random backoff after a conflict.
const BACKOFF_STEP_MICROS: u32 = 2000;

pub fn alter_table(
    client: &mut Client,
    stored_table: &hive::Table,
    directory: &TableDirectory,
    change: &AlterOp,
) -> Result<()> {
    if client.call(&calls::GetName {})? == "Skep" {
        alter_files_first(client, stored_table, directory, change)
    } else {
        alter_metastore_first(client, stored_table, directory, change)
    }
}

/// Writes the schema file, then updates the metastore. Skep's sync reverts a metastore table that is newer than its
/// schema file, and updates a stale metastore table.
fn alter_files_first(
    client: &mut Client,
    stored_table: &hive::Table,
    directory: &TableDirectory,
    change: &AlterOp,
) -> Result<()> {
    let table = commit_schema(stored_table, directory, change, |_| Ok(()))?;
    replace_table(client, &TableName::from_stored(stored_table), table).map_err(|error| match error {
        Error::Client(_) => error,
        _ => Error::Rejected(format!("{error}. The schema file has the change, and the sync will apply it")),
    })
}

/// Updates the metastore, then writes the schema file. Hive's metastore has no sync, and by default rejects changes
/// that Paimon allows, such as dropping a middle column.
fn alter_metastore_first(
    client: &mut Client,
    stored_table: &hive::Table,
    directory: &TableDirectory,
    change: &AlterOp,
) -> Result<()> {
    let (name, mut is_replaced) = (TableName::from_stored(stored_table), false);
    let write_table = |table: &hive::Table| replace_table(client, &name, table.clone()).map(|()| is_replaced = true);
    let Err(error) = commit_schema(stored_table, directory, change, write_table) else { return Ok(()) };
    if is_replaced && let Err(cause) = replace_table(client, &name, stored_table.clone()) {
        return Err(Error::Rejected(format!("{error}. The metastore table could not be reverted: {cause}")));
    }
    Err(error)
}

/// Creates the next schema file, and returns the matching metastore table. Calls `before_write` on each attempt.
fn commit_schema(
    stored_table: &hive::Table,
    directory: &TableDirectory,
    change: &AlterOp,
    mut before_write: impl FnMut(&hive::Table) -> Result<()>,
) -> Result<hive::Table> {
    let name = TableName::from_stored(stored_table);
    for attempt in 1..=MAX_ATTEMPTS {
        let (schema, table) =
            apply_change(stored_table, directory, change).map_err(|cause| Error::for_object(&name, cause))?;
        before_write(&table)?;
        if directory.try_create_schema(&schema).map_err(|cause| Error::for_object(&name, cause))? {
            return Ok(table);
        }
        let jitter = getrandom::u32().unwrap_or_default() % (attempt * BACKOFF_STEP_MICROS);
        sleep(Duration::from_micros(jitter.into()));
    }
    Err(Error::for_object(name, format!("other writers changed its schema during each of {MAX_ATTEMPTS} attempts")))
}

/// Applies `change` to the newest schema. Returns the next schema and its metastore table, both validated.
fn apply_change(
    stored_table: &hive::Table,
    directory: &TableDirectory,
    change: &AlterOp,
) -> lake::Result<(Schema, hive::Table)> {
    let current_schema = directory.read_verified_schema()?;
    let altered_table = change.apply(&current_schema.to_flink()?, &mut Warnings::new())?;
    let next_schema = current_schema.apply_flink_change(
        change,
        &altered_table,
        directory.has_snapshots()?,
        Utc::now().timestamp_millis(),
    )?;
    let mut history = SchemaHistory::default();
    history.add_schema(&current_schema);
    let table = paimon::apply_schema(stored_table, &next_schema, &history);
    catalog::validate_table(&table)?;
    validate_partition_keys(stored_table, &table)?;
    Ok((next_schema, table))
}

/// Checks that each partition key of `old_table` is a partition key or column of `new_table`. The synthetic key of
/// `metastore.tag-to-partition` cannot become a column, so it cannot be removed.
fn validate_partition_keys(old_table: &hive::Table, new_table: &hive::Table) -> lake::Result<()> {
    let has_field = |fields: &[hive::FieldSchema], name: &str| fields.iter().any(|field| field.name == name);
    let columns = new_table.sd.as_ref().map_or(&[][..], |sd| &sd.cols);
    let mut old_keys = old_table.partition_keys.iter().map(|key| key.name.as_str());
    match old_keys.find(|key| !has_field(&new_table.partition_keys, key) && !has_field(columns, key)) {
        Some(key) => Err(lake::Error::Rejected(format!("its partition key {key} in the metastore cannot be removed"))),
        None => Ok(()),
    }
}
