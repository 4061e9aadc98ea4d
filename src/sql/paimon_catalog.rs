//! Paimon's Hive catalog: a table is a schema file, and a metastore table that mirrors it.
//!
//! A schema file is never deleted, because another writer may have read it. If the metastore call fails after `CREATE`
//! has written the schema file, a retry of the same `CREATE` adopts the file.

use std::sync::Arc;

use chrono::Utc;

use super::catalog_tables::TableOperations;
use super::error::{Error, Result};
use super::metastore::{check_name_available, create_table, fetch_database, rename_table};
use super::paimon_directory::choose_directory;
use super::{paimon_alter, paimon_drop, paimon_names};
use crate::flink::{AlterOp, Options, Table, Warnings};
use crate::lake::paimon::{Schema, Storage, TableDirectory};
use crate::table::paimon::{self, PAIMON_LOCATION};
use crate::table::{TableFormat, TableName, TableType, names};
use crate::warehouse::{Filesystems, StorageSettings};
use crate::wire::{Client, hive};
use crate::{catalog, lake};

pub struct PaimonCatalog {
    options: Options,
    storage: Storage,
}

impl PaimonCatalog {
    /// Opens the catalog. Values in `options` override the session's `storage` settings.
    pub fn open(options: &Options, storage: &StorageSettings) -> Result<Self> {
        if let Some(warehouse) = options.get("warehouse").filter(|path| !path.starts_with('/') && !path.contains(":/"))
        {
            return Err(Error::Rejected(format!("its warehouse '{warehouse}' must be an absolute path or a URI")));
        }
        let mut storage = storage.clone();
        storage.values.extend(options.clone());
        let filesystems = Filesystems::new(storage).map_err(|cause| Error::Rejected(cause.to_string()))?;
        Ok(Self { options: options.clone(), storage: Storage::new(Arc::new(filesystems)) })
    }

    fn open_directory(&self, stored_table: &hive::Table) -> Result<TableDirectory> {
        check_is_paimon(stored_table)?;
        access_files(&TableName::from_stored(stored_table), || self.storage.open(paimon::get_location(stored_table)?))
    }

    /// Builds the Paimon schema for `table`, with lower-case names and the catalog's `table-default.*` options.
    fn build_schema(&self, table: &Table) -> lake::Result<Schema> {
        let mut table = paimon_names::fold_table(table)?;
        if let Some(connector) = table.options.remove("connector").filter(|connector| connector != "paimon") {
            return Err(lake::Error::Rejected(format!(
                "a Paimon catalog cannot store '{connector}' tables; create it in a catalog of type 'hive'"
            )));
        }
        for (key, value) in &self.options {
            if let Some(key) = key.strip_prefix("table-default.") {
                table.options.entry(key.into()).or_insert_with(|| value.clone());
            }
        }
        Schema::from_flink(&table, Utc::now().timestamp_millis())
    }

    fn is_external(&self, schema: &Schema) -> bool {
        let has_value =
            |value: Option<&str>, expected| value.is_some_and(|actual| actual.eq_ignore_ascii_case(expected));
        schema.get_option("path").is_some()
            || has_value(schema.get_option("external").or(schema.get_option("EXTERNAL")), "true")
            || has_value(self.options.get("table.type").map(String::as_str), "external")
    }
}

impl TableOperations for PaimonCatalog {
    fn load_table(&self, stored_table: &hive::Table) -> Result<Table> {
        let directory = self.open_directory(stored_table)?;
        let mut table =
            access_files(&TableName::from_stored(stored_table), || directory.read_latest_schema()?.to_flink())?;
        if is_managed(stored_table) {
            table.options.remove("path");
        }
        Ok(table)
    }

    fn create_table(&self, client: &mut Client, name: &TableName, table: &Table) -> Result<()> {
        // Validate `name` first, because it is used in a path before the metastore validates it.
        names::validate_name("table", name.name()).map_err(|cause| Error::for_object(name, cause))?;
        let schema = self.build_schema(table).map_err(|cause| Error::for_object(name, cause))?;
        let is_external = self.is_external(&schema);
        client.with_table_lock(name.database_name(), name.name(), |client| {
            let database = fetch_database(client, name.database_name())?;
            check_name_available(client, name)?;
            let directory = match schema.get_option("path") {
                Some(path) => access_files(name, || self.storage.open(path))?,
                None => {
                    let parent = access_files(name, || self.storage.open(get_database_location(&database)))?;
                    choose_directory(client, name, &parent, is_external)?
                }
            };
            let build_table = |schema: &Schema| hive::Table {
                db_name: name.database_name().to_owned(),
                table_name: name.name().to_owned(),
                owner: Some(client.user().into()),
                ..paimon::build_table(schema, directory.as_str(), is_external)
            };
            catalog::validate_table(&build_table(&schema)).map_err(|cause| Error::for_object(name, cause))?;
            let stored_table = build_table(&access_files(name, || schema.create_or_adopt(&directory, is_external))?);
            create_table(client, stored_table)
        })
    }

    fn normalize_change(&self, change: &AlterOp, old_table: &Table, _: &mut Warnings) -> AlterOp {
        paimon_names::fold_change(change, old_table)
    }

    /// Reapplies `change` to the latest schema, which another writer may have changed since `load_table`.
    fn alter_table(&self, client: &mut Client, stored_table: hive::Table, change: &AlterOp, _: &Table) -> Result<()> {
        paimon_alter::alter_table(client, &stored_table, &self.open_directory(&stored_table)?, change)
    }

    /// Renames the table. The metastore moves a managed table's directory.
    fn rename_table(&self, client: &mut Client, stored_table: hive::Table, new_name: &TableName) -> Result<()> {
        check_is_paimon(&stored_table)?;
        rename_table(client, stored_table, new_name)
    }

    /// Drops the table. The metastore deletes a managed table's directory.
    fn drop_table(&self, client: &mut Client, stored_table: hive::Table) -> Result<()> {
        check_is_paimon(&stored_table)?;
        paimon_drop::drop_table(client, &stored_table)
    }

    fn get_database_location(&self, database: &str) -> Option<String> {
        let warehouse = self.options.get("warehouse")?;
        Some(format!("{}/{database}.db", warehouse.trim_end_matches('/')))
    }
}

/// Loads `stored_table` as a `paimon` connector table, which is how Flink accesses it from other catalog types.
///
/// Omits `path` for a managed table, because a table created with that `path` would share its files.
pub fn load_connector_table(stored_table: &hive::Table, storage: &StorageSettings) -> Result<Table> {
    let mut table = PaimonCatalog::open(&Options::new(), storage)?.load_table(stored_table)?;
    table.options.insert("connector".into(), "paimon".into());
    if !is_managed(stored_table) {
        table.options.extend(paimon::get_location(stored_table).map(|path| ("path".into(), path.into())));
    }
    Ok(table)
}

fn is_managed(stored_table: &hive::Table) -> bool {
    TableType::from_stored(stored_table) == TableType::Managed
}

/// Runs `operation`, and adds the table's `name` to its error.
fn access_files<T>(name: &TableName, operation: impl FnOnce() -> lake::Result<T>) -> Result<T> {
    operation().map_err(|cause| Error::for_object(name, cause))
}

fn check_is_paimon(stored_table: &hive::Table) -> Result<()> {
    if TableFormat::from_stored(stored_table) == TableFormat::Paimon {
        return Ok(());
    }
    Err(Error::for_object(
        TableName::from_stored(stored_table),
        "it is not a Paimon table; use a catalog of type 'hive'",
    ))
}

fn get_database_location(database: &hive::Database) -> &str {
    let location = database.parameters.get(PAIMON_LOCATION).or(database.location_uri.as_ref());
    location.map_or("", String::as_str)
}
