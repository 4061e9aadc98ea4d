//! Copies and compares the catalog, its databases and their functions.
//!
//! A copied database retains its location, so the target's writes and drops then affect the source's files, as intended
//! in a migration. A target that is in use with another warehouse, such as production alongside staging, requires
//! `--adopt`.

use super::conflicts::is_same_location;
use super::metastore::Metastore;
use super::normalize::normalize_database;
use super::types::{Error, Kind, Result};
use super::worker::{CopyWorker, LabelMap};
use crate::wire::calls::*;
use crate::wire::hive::*;

const DEFAULT_DATABASE: &str = "default";
const NEEDS_ADOPT_MESSAGE: &str =
    "the target is in use with another warehouse, and only --adopt lets it write to and drop the source's files";

impl CopyWorker<'_> {
    /// Copies or compares the catalog, and returns whether to continue with its contents. The default catalog exists in
    /// every metastore, and is not copied.
    pub fn copy_catalog(&mut self) -> Result<bool> {
        if self.source.has_default_catalog() {
            return Ok(true);
        }
        let name = self.source.get_catalog_name().to_owned();
        let (source, target) = self.read_source_and_target(|metastore| {
            let catalog_response =
                metastore.find_object(&GetCatalog { request: GetCatalogRequest { name: name.clone() } })?;
            Ok(LabelMap::from_iter(
                catalog_response.and_then(|response| response.catalog).map(|catalog| (name.clone(), catalog)),
            ))
        })?;
        if source.is_empty() {
            return Err(Error::Missing(format!("catalog {name}")));
        }
        let changes = self.compare(Kind::Catalog, source, target);
        for (name, catalog) in changes.add {
            if self.needs_adoption()? {
                self.record_error(Kind::Catalog, &name, NEEDS_ADOPT_MESSAGE.into());
                return Ok(false);
            }
            let request = CreateCatalogRequest { catalog: Some(catalog) };
            self.write_object(Kind::Catalog, &name, |target| target.call(&CreateCatalog { request }))?;
        }
        for (name, mut catalog, _) in changes.replace {
            // An alter preserves the existing properties if `parameters` is unset.
            catalog.parameters.get_or_insert_default();
            let request = AlterCatalogRequest { name: name.clone(), new_cat: Some(catalog) };
            self.write_object(Kind::Catalog, &name, |target| target.call(&AlterCatalog { request }))?;
        }
        Ok(!self.is_copying() || changes.conflicts.is_empty())
    }

    /// Copies or compares the databases, and returns the names of those whose contents must be processed.
    pub fn copy_databases(&mut self) -> Result<Vec<String>> {
        let selected_names = self.list_selected_databases();
        let (mut source, mut target) =
            self.read_source_and_target(|metastore| read_databases(metastore, &selected_names))?;
        if let Some(name) = selected_names.iter().find(|name| !source.contains_key(*name)) {
            return Err(Error::Missing(format!("database {name}")));
        }
        self.job.managed_paths.lock().set_databases(&target);
        let mut shared_names: Vec<_> = source.keys().filter(|name| target.contains_key(*name)).cloned().collect();
        let [source_default, target_default] =
            [&mut source, &mut target].map(|databases| LabelMap::from_iter(databases.remove_entry(DEFAULT_DATABASE)));
        let changes = self.compare(Kind::Database, source, target);
        for (name, _) in &changes.drop {
            self.prune_database(name)?;
        }
        // Call `is_independent` after pruning, so that the copy of a database that the source has dropped does not make
        // the target independent.
        let is_independent = self.source.has_default_catalog() && is_independent(&mut self.source, &mut self.target)?;

        // Every metastore starts with a `default` database, which is empty in a new target and so is safe to relocate.
        let mut permissions = self.job.options.permissions;
        permissions.relocate |= !is_independent && !target_default.is_empty() && is_default_empty(&mut self.target)?;
        let default_changes = self.compare_with(Kind::Database, source_default, target_default, permissions);
        for (name, _) in &default_changes.drop {
            self.prune_database(name)?;
        }

        for changes in [default_changes, changes] {
            changes.conflicts.iter().for_each(|name| self.skip_contents(Kind::Database, name));
            for (name, db, _) in changes.replace {
                let db_name = self.target.qualify_database(&name);
                self.write_object(Kind::Database, &name, |target| target.call(&AlterDatabase { db_name, db }))?;
            }
            for (name, database) in changes.add {
                if is_independent && !permissions.adopt {
                    self.record_error(Kind::Database, &name, NEEDS_ADOPT_MESSAGE.into());
                    self.skip_contents(Kind::Database, &name);
                } else if self
                    .write_object(Kind::Database, &name, |target| target.call(&CreateDatabase { database }))?
                {
                    shared_names.push(name);
                }
            }
        }
        shared_names.retain(|name| !self.is_skipped(Kind::Database, name));
        Ok(shared_names)
    }

    /// Returns the `--database` names, trimmed and in lower case.
    pub fn list_selected_databases(&self) -> Vec<String> {
        self.job.options.databases.iter().map(|name| name.trim().to_lowercase()).collect()
    }

    pub fn copy_functions(&mut self, database: &str) -> Result<()> {
        self.try_operation(Kind::Function, &format!("{database}.*"), |worker| {
            let (source, target) = worker.read_source_and_target(|metastore| read_functions(metastore, database))?;
            let drop_function = |target: &mut Metastore, function: Function| {
                target.call(&DropFunction {
                    db_name: target.qualify_database(database),
                    func_name: function.function_name,
                })
            };
            let changes = worker.compare(Kind::Function, source, target);
            worker.apply_changes(
                Kind::Function,
                changes,
                |target, func| target.call(&CreateFunction { func }),
                drop_function,
            )
        })
        .map(drop)
    }

    /// Returns whether `--adopt` is unset and the target's default catalog is independent of the source's.
    fn needs_adoption(&self) -> Result<bool> {
        let options = self.job.options;
        if options.permissions.adopt {
            return Ok(false);
        }
        let mut source = Metastore::connect("source", &options.from, "hive")?;
        is_independent(&mut source, &mut Metastore::connect("target", &options.to, "hive")?)
    }
}

/// Returns whether `target` has a different warehouse from `source`, and uses a database that is not a copy of a source
/// database.
fn is_independent(source: &mut Metastore, target: &mut Metastore) -> Result<bool> {
    let is_same_directory = |source: Option<String>, target: Option<String>| {
        source.zip(target).is_some_and(|(source, target)| is_same_location(&source, &target))
    };
    if is_same_directory(read_warehouse(source)?, read_warehouse(target)?) {
        return Ok(false);
    }
    for name in list_databases(target)? {
        let is_copy = is_same_directory(read_location(source, &name)?, read_location(target, &name)?);
        if !is_copy && (name != DEFAULT_DATABASE || !is_default_empty(target)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the `hive.metastore.warehouse.dir` of `metastore`. If that setting is not exposed, returns the location of
/// the `default` database, which is the warehouse in a new metastore.
fn read_warehouse(metastore: &mut Metastore) -> Result<Option<String>> {
    match metastore
        .call(&GetConfigValue { name: "hive.metastore.warehouse.dir".into(), default_value: Some(String::new()) })
    {
        Ok(warehouse) if !warehouse.is_empty() => Ok(Some(warehouse)),
        Ok(_) | Err(Error::Rejected { .. }) => read_location(metastore, DEFAULT_DATABASE),
        Err(error) => Err(error),
    }
}

fn read_location(metastore: &mut Metastore, database: &str) -> Result<Option<String>> {
    Ok(metastore
        .find_object(&GetDatabase { name: metastore.qualify_database(database) })?
        .and_then(|database| database.location_uri))
}

fn is_default_empty(metastore: &mut Metastore) -> Result<bool> {
    Ok(metastore.call(&GetAllTables { db_name: metastore.qualify_database(DEFAULT_DATABASE) })?.is_empty())
}

fn list_databases(metastore: &mut Metastore) -> Result<Vec<String>> {
    metastore.call(&GetDatabases { pattern: Some(metastore.qualify_database("*")) })
}

fn read_databases(metastore: &mut Metastore, selected_names: &[String]) -> Result<LabelMap<Database>> {
    let names = if selected_names.is_empty() { list_databases(metastore)? } else { selected_names.to_vec() };
    let mut databases = LabelMap::new();
    for name in names {
        let fetched_database = metastore.find_object(&GetDatabase { name: metastore.qualify_database(&name) })?;
        databases.extend(
            fetched_database.map(|database| (name, normalize_database(database, metastore.get_catalog_field()))),
        );
    }
    Ok(databases)
}

pub fn read_functions(metastore: &mut Metastore, database: &str) -> Result<LabelMap<Function>> {
    // Hive lists a function whose name has uppercase letters, but returns its definition only from `GetAllFunctions`.
    let names =
        metastore.call(&GetFunctions { db_name: metastore.qualify_database(database), pattern: Some("*".into()) })?;
    let mut functions = Vec::new();
    if names.iter().any(|name| *name != name.to_lowercase()) {
        functions = metastore.call(&GetAllFunctions {})?.functions.unwrap_or_default();
        functions.retain(|function| function.db_name == database && metastore.is_own_catalog(&function.cat_name));
    } else {
        for func_name in names {
            functions.extend(
                metastore.find_object(&GetFunction { db_name: metastore.qualify_database(database), func_name })?,
            );
        }
    }
    let add_label = |function: Function| {
        let function_name = function.function_name.to_lowercase();
        (
            format!("{database}.{function_name}"),
            Function { function_name, cat_name: metastore.get_catalog_field(), ..function },
        )
    };
    Ok(functions.into_iter().map(add_label).collect())
}
