//! Flink's Hive catalog: Flink's tables are stored in `flink.*` properties, alongside Hive's own tables.

use super::catalog_tables::TableOperations;
use super::error::{Error, Result};
use super::metastore::{create_table, fetch_table, rename_table, replace_table};
use super::{paimon_catalog, paimon_drop};
use crate::flink::properties::COMMENT;
use crate::flink::{AlterOp, Table, Warnings};
use crate::table::{self, TableFormat, TableName, TableType, spark};
use crate::warehouse::StorageSettings;
use crate::wire::{Client, hive};

pub struct HiveCatalog {
    /// The storage settings for reading the Paimon tables in this catalog.
    pub storage: StorageSettings,
}

/// A catalog for operations that read no remote file.
pub static LOCAL_CATALOG: HiveCatalog = HiveCatalog { storage: StorageSettings::LOCAL_ONLY };

/// Builds the table that Flink sends for a new table or view, before the schema is added.
pub fn build_empty_table(client: &Client, name: &TableName) -> hive::Table {
    hive::Table {
        db_name: name.database_name().to_owned(),
        table_name: name.name().to_owned(),
        owner: Some(client.user().into()),
        table_type: Some(TableType::Managed.name().into()),
        sd: Some(table::hive::build_text_storage()),
        ..Default::default()
    }
}

/// Sets the `path` of the new Spark data-source table `name` to the location assigned by the metastore.
fn set_path_to_location(client: &mut Client, name: &TableName) -> Result<()> {
    client.with_table_lock(name.database_name(), name.name(), |client| {
        let mut stored_table = fetch_table(client, name)?;
        let location = table::hive::get_location(&stored_table)
            .ok_or_else(|| Error::for_object(name, "it has no location"))?
            .clone();
        spark::set_path(&mut stored_table, location);
        replace_table(client, name, stored_table)
    })
}

impl TableOperations for HiveCatalog {
    fn load_table(&self, stored_table: &hive::Table) -> Result<Table> {
        match TableFormat::from_stored(stored_table) {
            TableFormat::Paimon => paimon_catalog::load_connector_table(stored_table, &self.storage),
            format => format
                .read_schema(stored_table)
                .map_err(|cause| Error::for_object(TableName::from_stored(stored_table), cause)),
        }
    }

    fn create_table(&self, client: &mut Client, name: &TableName, table: &Table) -> Result<()> {
        let mut stored_table = build_empty_table(client, name);
        if table::hive::has_hive_connector(table) {
            table::hive::write_schema(&mut stored_table, table).map_err(|cause| Error::for_object(name, cause))?;
            // Default `bucketing_version` to 2, as Hive's client does.
            stored_table.parameters.entry("bucketing_version".into()).or_insert("2".into());
        } else {
            table::flink::write_schema(&mut stored_table, table);
        }
        let needs_path = table::hive::has_implicit_path(&stored_table) && spark::get_path(&stored_table).is_none();
        create_table(client, stored_table)?;
        if needs_path { set_path_to_location(client, name) } else { Ok(()) }
    }

    fn normalize_change(&self, change: &AlterOp, _: &Table, warnings: &mut Warnings) -> AlterOp {
        let mut change = change.clone();
        if let AlterOp::Reset(keys) = &mut change
            && keys.iter().any(|key| key == COMMENT)
        {
            keys.retain(|key| key != COMMENT);
            warnings.push(
                "RESET does not remove the comment, as in Flink's Hive catalog; SET ('comment' = '') clears it".into(),
            );
        }
        change
    }

    fn alter_table(
        &self,
        client: &mut Client,
        mut stored_table: hive::Table,
        change: &AlterOp,
        new_table: &Table,
    ) -> Result<()> {
        let name = TableName::from_stored(&stored_table);
        let format = TableFormat::from_stored(&stored_table);
        if format == TableFormat::Paimon {
            return Err(Error::for_object(name, "it is a Paimon table; alter it in a catalog of type 'paimon'"));
        }
        let keys: Vec<&String> = match change {
            AlterOp::Set(options) => options.keys().collect(),
            AlterOp::Reset(keys) => keys.iter().collect(),
            _ => Vec::new(),
        };
        for key in keys {
            format.check_option_key(&stored_table, key).map_err(|cause| Error::for_object(&name, cause))?;
        }
        format.write_schema(&mut stored_table, new_table).map_err(|cause| Error::for_object(&name, cause))?;
        replace_table(client, &name, stored_table)
    }

    fn rename_table(&self, client: &mut Client, stored_table: hive::Table, new_name: &TableName) -> Result<()> {
        rename_table(client, stored_table, new_name)
    }

    fn drop_table(&self, client: &mut Client, stored_table: hive::Table) -> Result<()> {
        paimon_drop::drop_table(client, &stored_table)
    }

    fn has_flink_views(&self) -> bool {
        true
    }
}
