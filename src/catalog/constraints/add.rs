//! Validates new constraints against their table and each other, generates missing names, and stores the constraints.

use std::collections::{BTreeSet, HashSet};

use super::rows::{Kind, append, collect_rows, extract_rows};
use super::{load_constraints, update_constraints};
use crate::catalog::record::{Action, Subject};
use crate::catalog::tables::StoredTable;
use crate::catalog::write::WriteAction;
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Error, Result, names};
use crate::wire::hive::{ChangeDetail, SqlAllTableConstraints as Constraints, SqlForeignKey};

/// The event for each constraint kind, in logging order: foreign keys follow the keys that they may reference.
const EVENTS_BY_KIND: [(Kind, WriteAction); 6] = [
    (Kind::PrimaryKey, WriteAction::AddPrimaryKey),
    (Kind::Unique, WriteAction::AddUniqueConstraint),
    (Kind::ForeignKey, WriteAction::AddForeignKey),
    (Kind::NotNull, WriteAction::AddNotNullConstraint),
    (Kind::Default, WriteAction::AddDefaultConstraint),
    (Kind::Check, WriteAction::AddCheckConstraint),
];

impl WriteAttempt<'_> {
    pub fn add_constraints(&self, table: &StoredTable, mut new_constraints: Constraints) -> Result<()> {
        if collect_rows(&mut new_constraints).is_empty() {
            return Ok(());
        }
        update_constraints(self.txn, table.id, |constraints| {
            self.normalize_constraints(table, constraints, &mut new_constraints)?;
            let mut foreign_keys = new_constraints.foreign_keys.take().unwrap_or_default();
            // A foreign key may reference a key that the same request adds to the same table.
            append(constraints, new_constraints.clone());
            for key in foreign_keys.chunk_by_mut(|left, right| left.fk_name == right.fk_name) {
                self.normalize_foreign_key(table, constraints, key)?;
            }
            constraints.foreign_keys.get_or_insert_default().extend(foreign_keys.clone());
            new_constraints.foreign_keys = Some(foreign_keys);
            Ok(())
        })?;
        for (kind, event) in EVENTS_BY_KIND {
            let mut added_constraints = extract_rows(&mut new_constraints, |row| row.kind == kind);
            if !collect_rows(&mut added_constraints).is_empty() {
                let detail = ChangeDetail { constraints: Some(added_constraints), ..Default::default() };
                self.record_change(Action::Event(event), Subject::Table(table), &detail)?;
            }
        }
        Ok(())
    }

    /// Case-folds and validates the names in `new_constraints`, and generates names for unnamed constraints.
    fn normalize_constraints(
        &self,
        table: &StoredTable,
        old_constraints: &mut Constraints,
        new_constraints: &mut Constraints,
    ) -> Result<()> {
        let mut has_primary_key = old_constraints.primary_keys.as_ref().is_some_and(|keys| !keys.is_empty());
        let mut used_names: HashSet<String> =
            collect_rows(old_constraints).into_iter().map(|row| row.name.clone()).collect();
        // The kind and name of the previous row's constraint.
        let (mut kind, mut name) = (None, String::new());
        for row in collect_rows(new_constraints) {
            (*row.catalog, *row.database, *row.table) = table.name.to_fields();
            (*row.column, *row.name) = (names::normalize(row.column), names::normalize(row.name));
            // A table-level check constraint has no column.
            if !(row.kind == Kind::Check && row.column.is_empty()) {
                table.check_has_column(row.column)?;
            }
            let is_continuation =
                kind == Some(row.kind) && (*row.name == name || row.position > 1 && row.name.is_empty());
            if !is_continuation {
                if row.kind == Kind::PrimaryKey && std::mem::replace(&mut has_primary_key, true) {
                    return Err(Error::conflict(format!("Primary key already exists for table {}", table.name)));
                }
                kind = Some(row.kind);
                name = match row.name.as_str() {
                    "" => format!("{}_{}", row.kind.name_prefix(), self.txn.allocate_id()?),
                    explicit_name => explicit_name.into(),
                };
                if !used_names.insert(name.clone()) {
                    let cause = format!("table {} already has a constraint named {name}", table.name);
                    return Err(Error::InvalidObject(cause));
                }
            }
            row.name.clone_from(&name);
        }
        Ok(())
    }

    /// Checks that the columns of `key` refer to a primary or unique key, and records the reference to the parent
    /// table.
    fn normalize_foreign_key(
        &self,
        table: &StoredTable,
        own_constraints: &Constraints,
        key: &mut [SqlForeignKey],
    ) -> Result<()> {
        let name = table.name.catalog().database(&key[0].pktable_db).table(&key[0].pktable_name);
        let parent = StoredTable::load(self.txn, &name).map_err(Error::into_reference_error)?;
        let mut parent_constraints =
            if parent.id == table.id { own_constraints.clone() } else { load_constraints(self.txn, Some(parent.id))? };
        let referenced_columns: BTreeSet<_> =
            key.iter().map(|column| names::normalize(&column.pkcolumn_name)).collect();
        let mut candidates = collect_rows(&mut parent_constraints);
        candidates.retain(|row| matches!(row.kind, Kind::PrimaryKey | Kind::Unique));
        let mut candidates = candidates.chunk_by(|left, right| left.name == right.name);
        let referenced_key = candidates
            .find(|rows| rows.iter().map(|row| row.column.clone()).collect::<BTreeSet<_>>() == referenced_columns);
        let referenced_key = referenced_key.ok_or_else(|| {
            Error::InvalidRequest(format!("table {name} has no primary or unique key on {referenced_columns:?}"))
        })?;
        for column in key {
            (_, column.pktable_db, column.pktable_name) = name.to_fields();
            (column.pkcolumn_name, column.pk_name) =
                (names::normalize(&column.pkcolumn_name), referenced_key[0].name.clone());
        }
        Ok(self.txn.add_reference(parent.id, table.id)?)
    }
}
