//! Reads and locks the table or view that a statement names.

use super::ast::TableKind;
use super::catalog_tables::TableOperations;
use super::error::{Error, Result};
use super::hive_catalog::LOCAL_CATALOG;
use super::metastore::fetch_table;
use super::session::{ResolvedDatabase, ResolvedName, Session};
use crate::flink::Table;
use crate::table::is_view;
use crate::wire::{Client, hive};

/// Returns the operations for `stored_table`. Views use the Hive catalog's operations in every catalog type.
fn select_operations<'a>(
    database: &'a ResolvedDatabase,
    stored_table: &hive::Table,
) -> Result<&'a dyn TableOperations> {
    if is_view(stored_table) { Ok(&LOCAL_CATALOG) } else { database.get_table_operations() }
}

pub fn load_table(session: &mut Session, target: &ResolvedName) -> Result<(hive::Table, Table)> {
    session.check_not_temporary(target)?;
    let ResolvedName { database, name } = target;
    let stored_table = fetch_table(session.get_client(database)?, name)?;
    let table = select_operations(database, &stored_table)?.load_table(&stored_table)?;
    Ok((stored_table, table))
}

/// Fetches a table and calls `modify` under the table's lock, so that no concurrent change is lost.
pub fn modify_under_lock(
    session: &mut Session,
    ResolvedName { database, name }: &ResolvedName,
    kind: TableKind,
    modify: impl FnOnce(&mut Client, &dyn TableOperations, hive::Table) -> Result<()>,
) -> Result<()> {
    session.get_client(database)?.with_table_lock(name.database_name(), name.name(), |client| {
        let stored_table = fetch_table(client, name)?;
        let (actual_kind, keyword) = match (kind, is_view(&stored_table)) {
            (TableKind::Table, true) => ("a view", "VIEW"),
            (TableKind::View, false) => ("a table", "TABLE"),
            _ => return modify(client, select_operations(database, &stored_table)?, stored_table),
        };
        Err(Error::Rejected(format!("{} is {actual_kind}; use ALTER {keyword} or DROP {keyword}", name.to_sql())))
    })
}
