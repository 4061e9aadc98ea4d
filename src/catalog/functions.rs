//! User-defined functions.

use super::databases::StoredDatabase;
use super::record::{Action, Subject};
use super::write::{WriteAction, WriteObject};
use super::write_attempt::WriteAttempt;
use super::{Catalog, CatalogName, DatabaseName, Entity, Error, Result, names};
use crate::filter::Pattern;
use crate::store::EntryKind;
use crate::store::{Id, ReadTxn, Workload};
use crate::wire::Codec;
use crate::wire::hive::{ChangeDetail, Function};

pub(super) fn load_functions(txn: &ReadTxn, database: Id) -> Result<Vec<Function>> {
    txn.list_entries(database, EntryKind::Function, "")?.iter().map(|(_, body)| Ok(Function::decode(body)?)).collect()
}

/// Returns the id of `database`, and the function `name` in that database.
fn load_function(txn: &ReadTxn, database: &DatabaseName, name: &str) -> Result<(Id, Function)> {
    let (database_id, name) = (StoredDatabase::load(txn, database)?.id, names::normalize(name));
    let body = txn
        .get_entry(database_id, EntryKind::Function, &name)?
        .ok_or_else(|| Error::NotFound(Entity::Function, format!("function {database}.{name}")))?;
    Ok((database_id, Function::decode(&body)?))
}

/// Validates `function`, case-folds its names, and returns the name of its database.
fn normalize_function(function: &mut Function) -> Result<DatabaseName> {
    let database = DatabaseName::from_fields(&function.cat_name, &function.db_name);
    function.function_name = names::normalize(&function.function_name);
    names::validate_name("function", &function.function_name)?;
    if function.class_name.is_none() {
        return Err(Error::InvalidObject(format!("function {} requires a class name", function.function_name)));
    }
    if function.function_type.is_none() || function.owner_type.is_none() {
        return Err(Error::InvalidRequest(format!(
            "function {} requires a function type and an owner type",
            function.function_name
        )));
    }
    (function.cat_name, function.db_name) = (Some(database.catalog().to_string()), database.name().into());
    Ok(database)
}

impl Catalog {
    pub fn get_function(&self, database: &DatabaseName, name: &str) -> Result<Function> {
        self.read_prefetched(Workload::Lookup, |txn| Ok(load_function(txn, database, name)?.1))
    }

    /// Returns the functions that match `pattern`, or an empty list if `database` does not exist.
    pub fn list_functions(&self, database: &DatabaseName, pattern: &Pattern) -> Result<Vec<Function>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let mut functions =
                StoredDatabase::find(txn, database)?.map_or(Ok(Vec::new()), |stored| load_functions(txn, stored.id))?;
            functions.retain(|function| pattern.matches(&function.function_name));
            Ok(functions)
        })
    }

    pub fn list_all_functions(&self, catalog: &CatalogName) -> Result<Vec<Function>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let mut functions = Vec::new();
            for name in txn.list_database_names(catalog.as_str())? {
                functions.extend(load_functions(txn, StoredDatabase::load(txn, &catalog.database(&name))?.id)?);
            }
            Ok(functions)
        })
    }

    pub fn create_function(&self, mut function: Function) -> Result<()> {
        let database = normalize_function(&mut function)?;
        self.run_operation(WriteAction::CreateFunction, &[WriteObject::Database(&database)], |attempt| {
            function.create_time = attempt.resolve_creation_time(function.create_time);
            attempt.add_function(&database, &function)?;
            Ok(attempt.record_function(Action::Event(WriteAction::CreateFunction), &database, function.clone())?)
        })
    }

    /// Replaces the function `name` with `new_function`, which may have a different name or database.
    pub fn alter_function(&self, database: &DatabaseName, name: &str, mut new_function: Function) -> Result<()> {
        new_function.cat_name.get_or_insert_with(|| database.catalog().to_string());
        let target_database = normalize_function(&mut new_function)?;
        self.run_operation(
            WriteAction::AlterFunction,
            &[WriteObject::Database(database), WriteObject::Database(&target_database)],
            |attempt| {
                let (database_id, old_function) = load_function(attempt.txn, database, name)?;
                attempt.txn.delete_entry(database_id, EntryKind::Function, &old_function.function_name)?;
                new_function.create_time = old_function.create_time;
                attempt.add_function(&target_database, &new_function)?;
                Ok(attempt.record_function(
                    Action::Internal(WriteAction::AlterFunction),
                    &target_database,
                    new_function.clone(),
                )?)
            },
        )
    }

    pub fn drop_function(&self, database: &DatabaseName, name: &str) -> Result<()> {
        self.run_operation(WriteAction::DropFunction, &[WriteObject::Database(database)], |attempt| {
            let (database_id, function) = load_function(attempt.txn, database, name)?;
            attempt.txn.delete_entry(database_id, EntryKind::Function, &function.function_name)?;
            Ok(attempt.record_function(Action::Event(WriteAction::DropFunction), database, function)?)
        })
    }
}

impl WriteAttempt<'_> {
    fn add_function(&self, database: &DatabaseName, function: &Function) -> Result<()> {
        let (database_id, name) = (StoredDatabase::load(self.txn, database)?.id, &function.function_name);
        if self.txn.get_entry(database_id, EntryKind::Function, name)?.is_some() {
            return Err(Error::AlreadyExists(Entity::Function, format!("function {database}.{name}")));
        }
        Ok(self.txn.put_entry(database_id, EntryKind::Function, name, &function.encode())?)
    }

    pub fn record_function(&self, action: Action, database: &DatabaseName, function: Function) -> Result<()> {
        let detail = ChangeDetail { function: Some(function), ..Default::default() };
        self.record_change(action, Subject::Database(database), &detail)
    }
}
