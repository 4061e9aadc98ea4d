//! Table constraints, which Skep stores and engines enforce. A constraint is updated when its table or column is
//! renamed, and dropped with its columns.
//!
//! A table's constraints are stored in one row. A parent table also records the ids of its child tables.

mod add;
mod cascade;
mod rows;

use std::collections::BTreeSet;

use super::tables::StoredTable;
use super::{Catalog, Entity, Error, Result, TableName, names};
use crate::catalog::write::{WriteAction, WriteObject};
use crate::store::{Id, ReadTxn, Workload, WriteTxn};
use crate::wire::Codec;
use crate::wire::hive::{ChangeDetail, SqlAllTableConstraints as Constraints, SqlForeignKey};
use rows::{collect_rows, extract_rows};

/// Returns the constraints of `table`. Every list in the result is `Some`, possibly empty.
fn load_constraints(txn: &ReadTxn, table: Option<Id>) -> Result<Constraints> {
    let body = table.map(|id| txn.get_constraints(id)).transpose()?.flatten();
    let mut constraints = body.map(|body| Constraints::decode(&body)).transpose()?.unwrap_or_default();
    rows::append(&mut constraints, Constraints::default());
    Ok(constraints)
}

/// Calls `work` on the constraints of `table`, and stores them if they changed.
fn update_constraints<T>(txn: &WriteTxn, table: Id, work: impl FnOnce(&mut Constraints) -> Result<T>) -> Result<T> {
    let old_constraints = load_constraints(txn, Some(table))?;
    let mut new_constraints = old_constraints.clone();
    let value = work(&mut new_constraints)?;
    if new_constraints != old_constraints {
        txn.put_constraints(table, &new_constraints.encode())?;
    }
    Ok(value)
}

/// Returns the ids of the live tables that have, or once had, a foreign key to `table`.
fn list_referencing_tables(txn: &ReadTxn, table: Id) -> Result<Vec<Id>> {
    let mut live_table_ids = Vec::new();
    for id in txn.list_child_tables(table)? {
        live_table_ids.extend(txn.get_table_by_id(id)?.map(|row| row.id));
    }
    Ok(live_table_ids)
}

fn refers_to(key: &SqlForeignKey, parent: &TableName) -> bool {
    key.pktable_db == parent.database().name() && key.pktable_name == parent.name()
}

impl Catalog {
    /// Returns the constraints of `table`. A nonexistent table has none, because engines also query their temporary
    /// tables.
    pub fn get_constraints(&self, table: &TableName) -> Result<Constraints> {
        self.read_prefetched(Workload::Lookup, |txn| load_constraints(txn, StoredTable::find_id(txn, table)?))
    }

    /// Returns the foreign keys from `child` to `parent`. `None` matches any table.
    pub fn list_foreign_keys(
        &self,
        child: Option<&TableName>,
        parent: Option<&TableName>,
    ) -> Result<Vec<SqlForeignKey>> {
        self.read_prefetched(Workload::Scan, |txn| {
            let child_ids = match (child, parent) {
                (Some(child), _) => StoredTable::find_id(txn, child)?.into_iter().collect(),
                (None, Some(parent)) => {
                    StoredTable::find_id(txn, parent)?.map_or(Ok(Vec::new()), |id| list_referencing_tables(txn, id))?
                }
                (None, None) => txn.list_constrained_tables()?,
            };
            let mut keys = Vec::new();
            for id in child_ids {
                keys.extend(
                    load_constraints(txn, txn.get_table_by_id(id)?.map(|row| row.id))?
                        .foreign_keys
                        .into_iter()
                        .flatten(),
                );
            }
            keys.retain(|key| parent.is_none_or(|parent| refers_to(key, parent)));
            Ok(keys)
        })
    }

    /// Adds `new_constraints`, which must all belong to the same table.
    pub fn add_constraints(&self, mut new_constraints: Constraints) -> Result<()> {
        let names = collect_rows(&mut new_constraints)
            .into_iter()
            .map(|row| TableName::from_fields(row.catalog, row.database, row.table));
        let mut names = names.collect::<BTreeSet<_>>();
        let Some(name) = names.pop_first() else { return Ok(()) };
        if !names.is_empty() {
            return Err(Error::invalid_request("all constraints in a request must belong to the same table"));
        }
        self.run_operation(WriteAction::AddConstraints, &[WriteObject::Table(&name)], |attempt| {
            let table = StoredTable::load(attempt.txn, &name).map_err(Error::into_reference_error)?;
            Ok(attempt.add_constraints(&table, new_constraints.clone())?)
        })
    }

    pub fn drop_constraint(&self, table: &TableName, name: &str) -> Result<()> {
        let name = names::normalize(name);
        self.run_operation(WriteAction::DropConstraint, &[WriteObject::Table(table)], |attempt| {
            let table = StoredTable::load(attempt.txn, table)?;
            let mut dropped_constraints = update_constraints(attempt.txn, table.id, |constraints| {
                Ok(extract_rows(constraints, |row| *row.name == name))
            })?;
            if collect_rows(&mut dropped_constraints).is_empty() {
                return Err(
                    Error::NotFound(Entity::Constraint, format!("constraint {name} of table {}", table.name)).into()
                );
            }
            let detail = ChangeDetail {
                names: vec![name.clone()],
                constraints: Some(dropped_constraints),
                ..Default::default()
            };
            Ok(attempt.record_table_event(WriteAction::DropConstraint, &table, &detail)?)
        })
    }
}
