//! Copies constraints. Each constraint is represented as a constraint set that contains only that constraint's rows.

use super::metastore::Metastore;
use super::types::{Kind, Result};
use super::worker::{CopyWorker, LabelMap};
use crate::table::TableName;
use crate::wire::calls::*;
use crate::wire::hive::{SqlAllTableConstraints as Constraints, *};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConstraintGroup {
    /// The constraints that reference no other table.
    SingleTable,
    ForeignKeys,
}

impl CopyWorker<'_> {
    /// Copies or compares the constraints of `table` in `group`. Returns whether either side has constraints in the
    /// other group.
    pub fn copy_constraints(&mut self, table: &TableName, group: ConstraintGroup) -> Result<bool> {
        let has_other_group = self.try_operation(Kind::Constraint, &format!("{table}.*"), |worker| {
            let (mut source, mut target) =
                worker.read_source_and_target(|metastore| read_constraints(metastore, table))?;
            let total_count = source.len() + target.len();
            for constraints in [&mut source, &mut target] {
                constraints.retain(|_, constraint| {
                    constraint.foreign_keys.is_some() == (group == ConstraintGroup::ForeignKeys)
                });
            }
            let has_other_group = source.len() + target.len() < total_count;
            let changes = worker.compare(Kind::Constraint, source, target);
            worker.apply_changes(Kind::Constraint, changes, add_constraint, |target, constraint| {
                drop_constraint(target, table, constraint)
            })?;
            Ok(has_other_group)
        })?;
        Ok(has_other_group == Some(true))
    }
}

/// Invokes `$action` for each constraint kind, with the kind's list field and constraint name field.
macro_rules! for_each_kind {
    ($action:ident) => {
        $action!(primary_keys, pk_name);
        $action!(foreign_keys, fk_name);
        $action!(unique_constraints, uk_name);
        $action!(not_null_constraints, nn_name);
        $action!(default_constraints, dc_name);
        $action!(check_constraints, dc_name);
    };
}

pub fn read_constraints(metastore: &mut Metastore, table: &TableName) -> Result<LabelMap<Constraints>> {
    let mut constraints = fetch_constraints(metastore, table)?;
    constraints.primary_keys.iter_mut().for_each(|rows| rows.sort_by_key(|row| row.key_seq));
    constraints.unique_constraints.iter_mut().for_each(|rows| rows.sort_by_key(|row| row.key_seq));
    constraints.foreign_keys.iter_mut().for_each(|rows| rows.sort_by_key(|row| row.key_seq));
    constraints.foreign_keys.iter_mut().flatten().for_each(|row| row.pk_name = row.pk_name.to_lowercase());

    let mut constraints_by_name = LabelMap::<Constraints>::new();
    macro_rules! group_by_name {
        ($list:ident, $name:ident) => {
            for mut row in constraints.$list.unwrap_or_default() {
                (row.cat_name, row.$name) = (metastore.get_catalog_field(), row.$name.to_lowercase());
                constraints_by_name
                    .entry(format!("{table}.{}", row.$name))
                    .or_default()
                    .$list
                    .get_or_insert_default()
                    .push(row);
            }
        };
    }
    for_each_kind!(group_by_name);
    Ok(constraints_by_name)
}

/// Fetches all constraints of `table`. Hive 4 returns all kinds in one call; Hive 2 supports only primary and foreign
/// keys.
fn fetch_constraints(metastore: &mut Metastore, table: &TableName) -> Result<Constraints> {
    macro_rules! call {
        ($call:ident, $request:ident) => {{
            let (db_name, table_name) = (table.database_name().to_owned(), table.name().to_owned());
            metastore.call_if_supported(&$call {
                request: $request { db_name, table_name, cat_name: metastore.get_catalog_field() },
            })?
        }};
    }
    if let Some(response) = call!(GetAllTableConstraints, AllTableConstraintsRequest) {
        return Ok(response.all_table_constraints);
    }
    let (foreign_db_name, foreign_tbl_name) = (table.database_name().to_owned(), table.name().to_owned());
    let request = ForeignKeysRequest {
        foreign_db_name,
        foreign_tbl_name,
        cat_name: metastore.get_catalog_field(),
        ..Default::default()
    };
    Ok(Constraints {
        foreign_keys: metastore.call_if_supported(&GetForeignKeys { request })?.map(|response| response.foreign_keys),
        primary_keys: call!(GetPrimaryKeys, PrimaryKeysRequest).map(|response| response.primary_keys),
        unique_constraints: call!(GetUniqueConstraints, UniqueConstraintsRequest)
            .map(|response| response.unique_constraints),
        not_null_constraints: call!(GetNotNullConstraints, NotNullConstraintsRequest)
            .map(|response| response.not_null_constraints),
        default_constraints: call!(GetDefaultConstraints, DefaultConstraintsRequest)
            .map(|response| response.default_constraints),
        check_constraints: call!(GetCheckConstraints, CheckConstraintsRequest)
            .map(|response| response.check_constraints),
    })
}

fn add_constraint(target: &mut Metastore, constraint: Constraints) -> Result<()> {
    macro_rules! send {
        ($list:ident, $call:ident, $request:ident, $field:ident) => {
            if let Some($field) = constraint.$list {
                target.call(&$call { request: $request { $field } })?;
            }
        };
    }
    send!(primary_keys, AddPrimaryKey, AddPrimaryKeyRequest, primary_key_cols);
    send!(foreign_keys, AddForeignKey, AddForeignKeyRequest, foreign_key_cols);
    send!(unique_constraints, AddUniqueConstraint, AddUniqueConstraintRequest, unique_constraint_cols);
    send!(not_null_constraints, AddNotNullConstraint, AddNotNullConstraintRequest, not_null_constraint_cols);
    send!(default_constraints, AddDefaultConstraint, AddDefaultConstraintRequest, default_constraint_cols);
    send!(check_constraints, AddCheckConstraint, AddCheckConstraintRequest, check_constraint_cols);
    Ok(())
}

fn drop_constraint(target: &mut Metastore, table: &TableName, constraint: Constraints) -> Result<()> {
    let mut names = Vec::new();
    macro_rules! take_name {
        ($list:ident, $name:ident) => {
            names.extend(constraint.$list.into_iter().flatten().map(|row| row.$name));
        };
    }
    for_each_kind!(take_name);
    let (db_name, table_name, constraintname) =
        (table.database_name().to_owned(), table.name().to_owned(), names.pop().unwrap_or_default());
    let request = DropConstraintRequest { db_name, table_name, constraintname, cat_name: target.get_catalog_field() };
    target.call(&DropConstraint { request })
}
