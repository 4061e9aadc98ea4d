//! Deletes many rows and their dependent rows, with a fixed number of statements and a limit on the row count.

use super::backend::{Value, values};
use super::lock_tracker::Resource;
use super::{Id, Result, WriteTxn};

/// The number of ids in one statement. A shorter list is padded, so that each statement is prepared once.
const IDS_PER_STATEMENT: usize = 128;

/// A table in which one owner can have any number of rows.
pub(super) struct Dependent {
    pub table: &'static str,
    pub owner_column: &'static str,
    /// The columns that order one owner's rows.
    pub key_columns: &'static [&'static str],
    /// A column that is set from 0 to 1 instead of deleting the row.
    pub flag_column: Option<&'static str>,
}

/// The statements that delete one kind of owner.
pub(super) struct Cascade {
    /// Returns the count and the highest owner id of the dependent rows, in owner order, up to a limit.
    count_statement: String,
    /// The statements that delete a list of owners, with all their rows.
    delete_statements: Vec<String>,
    /// The statements that delete a limited number of one owner's dependent rows.
    partial_delete_statements: Vec<String>,
}

impl Cascade {
    /// `single_rows` lists `(table, id_column)` for the owner's table, and for each table with only a few rows per
    /// owner.
    pub fn new(dependents: &[Dependent], single_rows: &[(&str, &str)]) -> Self {
        let id_placeholders = Vec::from_iter((1..=IDS_PER_STATEMENT).map(|number| format!("?{number}"))).join(", ");
        let limit_placeholder = format!("?{}", IDS_PER_STATEMENT + 1);
        let (mut selects, mut delete_statements, mut partial_delete_statements) = (Vec::new(), Vec::new(), Vec::new());
        for Dependent { table, owner_column, key_columns, flag_column } in dependents {
            let (action, owner_condition) = match flag_column {
                Some(flag) => (format!("UPDATE {table} SET {flag} = 1"), format!("{flag} = 0 AND {owner_column}")),
                None => (format!("DELETE FROM {table}"), owner_column.to_string()),
            };
            let (key, descending_key) = (key_columns.join(", "), key_columns.join(" DESC, ") + " DESC");
            selects.push(format!(
                "SELECT id FROM (SELECT {owner_column} AS id FROM {table} WHERE {owner_condition} IN ({id_placeholders})
                 ORDER BY {owner_column} LIMIT {limit_placeholder}) AS owners"
            ));
            delete_statements.push(format!("{action} WHERE {owner_condition} IN ({id_placeholders})"));
            partial_delete_statements.push(format!(
                "{action} WHERE {owner_condition} = ?1 AND ({key}) <= (SELECT {key} FROM
                 (SELECT {key} FROM {table} WHERE {owner_condition} = ?1 ORDER BY {key} LIMIT ?2) AS due
                 ORDER BY {descending_key} LIMIT 1)"
            ));
        }
        delete_statements.extend(
            single_rows
                .iter()
                .map(|(table, column)| format!("DELETE FROM {table} WHERE {column} IN ({id_placeholders})")),
        );
        let count_statement = format!(
            "SELECT count(*), coalesce(max(id), 0) FROM
             (SELECT id FROM ({}) AS dependents ORDER BY id LIMIT {limit_placeholder}) AS due",
            selects.join(" UNION ALL ")
        );
        Self { count_statement, delete_statements, partial_delete_statements }
    }
}

/// Returns `IDS_PER_STATEMENT` parameters, by repeating `ids`.
fn pad_ids(ids: &[Id]) -> Vec<Value<'static>> {
    ids.iter().cycle().take(IDS_PER_STATEMENT).map(|id| Value::Integer(*id)).collect()
}

impl WriteTxn<'_> {
    /// Deletes the owners `ids` in ascending order, until the count of their dependent rows reaches `limit`. Returns
    /// the id of the owner at which it does. That owner is partly deleted: up to `limit` rows per dependent table.
    pub(super) fn delete_owners(&self, cascade: &'static Cascade, ids: &[Id], limit: i64) -> Result<Option<Id>> {
        let (mut ids, mut remaining_count) = (ids.to_vec(), limit);
        ids.sort_unstable();
        for chunk in ids.chunks(IDS_PER_STATEMENT) {
            let mut parameters = pad_ids(chunk);
            parameters.push(Value::Integer(remaining_count));
            let (row_count, last_id): (i64, Id) = self
                .query_optional(&cascade.count_statement, &parameters, |row| Ok((row.get(0)?, row.get(1)?)))?
                .unwrap_or_default();
            remaining_count -= row_count;
            if remaining_count > 0 {
                self.delete_whole_owners(cascade, chunk)?;
                continue;
            }
            self.delete_whole_owners(cascade, &chunk[..chunk.partition_point(|id| *id < last_id)])?;
            for statement in &cascade.partial_delete_statements {
                self.execute_deferred(Resource::Unlocked, statement, values![last_id, limit])?;
            }
            return Ok(Some(last_id));
        }
        Ok(None)
    }

    fn delete_whole_owners(&self, cascade: &'static Cascade, ids: &[Id]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let parameters = pad_ids(ids);
        cascade
            .delete_statements
            .iter()
            .try_for_each(|statement| self.execute_deferred(Resource::Unlocked, statement, &parameters))
    }
}
