//! Copies and compares tables and views, with their contents.

use std::collections::BTreeSet;

use super::conflicts::find_recreation_reason;
use super::constraints::ConstraintGroup;
use super::diff::{Diff, TargetKind, compare_builds};
use super::metastore::Metastore;
use super::normalize::normalize_table;
use super::types::{Kind, Result};
use super::worker::{CopyWorker, LabelMap};
use crate::table::TableName;
use crate::wire::calls::*;
use crate::wire::hive::{CreationMetadata, EnvironmentContext, GetTableRequest, Table, TableInventory};

/// The stage of a table's copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The metadata that depends on no other table.
    Independent,
    /// The definition and contents of a materialized view.
    MaterializedView,
    ForeignKeys,
}

/// Returns a context that disables Hive's file counting, which would invalidate the copied statistics.
pub fn build_write_context() -> EnvironmentContext {
    EnvironmentContext { properties: [("DO_NOT_UPDATE_STATS".into(), "true".into())].into() }
}

impl CopyWorker<'_> {
    /// Returns the source's tables in `database`, and prunes or reports the tables that exist only in the target.
    pub fn list_tables(&mut self, database: &str) -> Result<Vec<TableName>> {
        let build_name = |table: String| TableName::new(database, &table);
        let names = self.try_operation(Kind::Table, &format!("{database}.*"), |worker| {
            let (source, target) = worker.read_source_and_target(|metastore| {
                Ok(BTreeSet::from_iter(
                    metastore.call(&GetAllTables { db_name: metastore.qualify_database(database) })?,
                ))
            })?;
            let target_only_tables =
                target.difference(&source).cloned().map(build_name).map(|name| (name.to_string(), name));
            for (_, name) in worker.select_prunable(Kind::Table, target_only_tables) {
                worker.prune_table(&name)?;
            }
            Ok(source)
        })?;
        Ok(names.into_iter().flatten().map(build_name).collect())
    }

    /// Runs `stage` for table `name`. Returns the next stage, if any, which must run after all other tables exist.
    pub fn copy_table(&mut self, name: &TableName, stage: Stage) -> Result<Option<Stage>> {
        let label = name.to_string();
        let copy_stage = |worker: &mut Self| {
            if stage == Stage::ForeignKeys {
                return worker.copy_constraints(name, ConstraintGroup::ForeignKeys).map(|_| None);
            }
            let (source, target) = worker.read_source_and_target(|metastore| read_table(metastore, name))?;
            // The table may have been dropped since it was listed.
            let Some(table) = source else { return Ok(None) };
            if stage == Stage::Independent && table.creation_metadata.is_some() {
                return Ok(Some(Stage::MaterializedView));
            }
            match worker.copy_definition(name, &table, target.as_ref())? {
                true => worker.copy_contents(name, &table),
                false => Ok(None),
            }
        };
        Ok(self.try_operation(Kind::Table, &label, copy_stage)?.flatten())
    }

    /// Copies or compares the definition of `table`, and returns whether to continue with its contents.
    fn copy_definition(&mut self, name: &TableName, table: &Table, target_table: Option<&Table>) -> Result<bool> {
        let label = name.to_string();
        let [source, target] =
            [Some(table), target_table].map(|table| LabelMap::from_iter(table.map(|table| (label.clone(), table))));
        let changes = self.compare(Kind::Table, source, target);
        if !changes.conflicts.is_empty() {
            self.skip_contents(Kind::Table, &label);
            return Ok(!self.is_copying());
        }
        let Some(target_table) = target_table else {
            return Ok(
                self.is_copying() && self.write_object(Kind::Table, &label, |target| create_table(target, table))?
            );
        };
        if !self.is_copying() {
            self.job.managed_paths.lock().add_table(target_table);
        }
        if changes.replace.is_empty() {
            return Ok(true);
        }
        if find_recreation_reason(table, target_table).is_some() {
            return Ok(self.prune_table(name)?
                && self.write_object(Kind::Table, &label, |target| create_table(target, table))?);
        }
        self.write_object(Kind::Table, &label, |target| alter_table(target, table, target_table)).map(|_| true)
    }

    fn copy_contents(&mut self, name: &TableName, table: &Table) -> Result<Option<Stage>> {
        let (source_inventory, target_inventory) =
            self.read_source_and_target(|metastore| read_inventory(metastore, name))?;
        let mut keys = self.list_statistics_keys(name, table, source_inventory.as_ref(), target_inventory.as_ref())?;
        if self.copy_statistics(name, &keys, None)? || self.is_copying_to_hive() {
            // Storing statistics changes the properties that mark statistics as accurate, so restore the source's
            // values.
            if let Some(target_table) = read_table(&mut self.target, name)?
                && !table.list_differences(&target_table, self.get_target_kind()).is_empty()
            {
                self.try_operation(Kind::Table, &name.to_string(), |worker| {
                    alter_table(&mut worker.target, table, &target_table)
                })?;
            }
        }
        if !table.partition_keys.is_empty() {
            self.try_operation(Kind::Partition, &format!("{name}/*"), |worker| {
                worker.copy_partitions(name, table, &mut keys)
            })?;
            let [source_marks, target_marks] =
                [source_inventory, target_inventory].map(|inventory| Some(inventory?.marked_partitions));
            self.try_operation(Kind::Mark, &format!("{name}/*"), |worker| {
                worker.copy_marks(name, source_marks, target_marks)
            })?;
        }
        Ok(self.copy_constraints(name, ConstraintGroup::SingleTable)?.then_some(Stage::ForeignKeys))
    }
}

pub fn read_table(metastore: &mut Metastore, name: &TableName) -> Result<Option<Table>> {
    let (db_name, table_name) = (name.database_name().to_owned(), name.name().to_owned());
    let request =
        GetTableRequest { db_name, table_name, cat_name: metastore.get_catalog_field(), ..Default::default() };
    Ok(metastore
        .find_object(&GetTableReq { request })?
        .map(|response| normalize_table(response.table, metastore.get_catalog_field())))
}

/// Returns the statistics series and marks of table `name`, or `None` if `metastore` cannot list them, as with Hive.
pub fn read_inventory(metastore: &mut Metastore, name: &TableName) -> Result<Option<TableInventory>> {
    let (db_name, table_name) = (metastore.qualify_database(name.database_name()), name.name().to_owned());
    metastore.call_extension(&SkepGetTableInventory { db_name, table_name })
}

fn create_table(target: &mut Metastore, table: &Table) -> Result<()> {
    target.call(&CreateTableWithEnvironmentContext { table: table.clone(), context: build_write_context() })
}

fn alter_table(target: &mut Metastore, table: &Table, actual: &Table) -> Result<()> {
    let (db_name, table_name) = (target.qualify_database(&table.db_name), table.table_name.clone());
    let context = build_write_context();
    target.call(&AlterTableWithEnvironmentContext { db_name, table_name, table: table.clone(), context })?;

    // Hive's alter call ignores a materialized view's `creation_metadata`.
    if let Some(metadata) = &table.creation_metadata
        && !target.is_skep()
        && !compare_builds(&table.creation_metadata, &actual.creation_metadata, TargetKind::Hive).is_empty()
    {
        let creation_metadata = CreationMetadata { materialization_time: None, ..metadata.clone() };
        let (cat_name, db_name, table_name) =
            (target.get_catalog_field(), table.db_name.clone(), table.table_name.clone());
        target.call(&UpdateCreationMetadata { cat_name, db_name, table_name, creation_metadata })?;
    }
    Ok(())
}
