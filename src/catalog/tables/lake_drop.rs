//! Drops Paimon and Iceberg tables, whose files are deleted by either the client or the server.

use super::directory_users::list_users;
use super::{PAIMON_LOCATION, StoredTable, TableFormat, list_table_names};
use crate::catalog::attempt::AttemptResult;
use crate::catalog::databases::StoredDatabase;
use crate::catalog::files::Depth;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, DatabaseName, Error, Result, TableName};
use crate::filter::Pattern;

/// The property of a table that `skep paimon sync` registered at its default location. No drop may delete its files.
pub const PAIMON_REGISTERED: &str = "skep.paimon.registered";

impl Catalog {
    /// Drops a table for a client that deletes no files. Fails if the server cannot delete the table's files.
    pub fn drop_table_and_files(&self, name: &TableName) -> Result<()> {
        self.run_operation(WriteAction::DropTable, &[WriteObject::Table(name)], |attempt| {
            let table = StoredTable::load(attempt.txn, name)?;
            let database = StoredDatabase::load(attempt.txn, name.database())?;
            attempt.plan.must_delete_lake_files = true;
            attempt.check_paimon_location(&table)?;
            attempt.drop_tables(&database, &[table], true, false)
        })
    }

    /// Drops the database `name` and all its contents, deleting files as `drop_table_and_files` does.
    pub fn drop_database_and_files(&self, name: &DatabaseName) -> Result<()> {
        if name.is_default() && name.catalog().is_default() {
            return self.drop_database(name, true, true);
        }
        self.run_operation(WriteAction::DropDatabase, &[WriteObject::Database(name)], |attempt| {
            let database = StoredDatabase::load(attempt.txn, name)?;
            attempt.plan.must_delete_lake_files = true;
            for table_name in list_table_names(attempt.txn, name, &Pattern::any())? {
                attempt.check_paimon_location(&StoredTable::load(attempt.txn, &name.table(&table_name))?)?;
            }
            attempt.drop_database(&database, true, true)
        })
    }
}

impl WriteAttempt<'_> {
    /// Rejects a drop with PURGE, which Paimon's client sends, if the client would then delete files that `table` does
    /// not own. The client deletes `<database location>/<table>` regardless of a managed table's location. Paimon 0.9
    /// also deletes that directory for an external table.
    pub(super) fn check_paimon_purge(&self, database: &StoredDatabase, table: &StoredTable) -> AttemptResult<()> {
        let default_location = database.location.join(table.name.name());
        let is_at_default = table.location().as_ref() == Some(&default_location);
        if table.format() != TableFormat::Paimon || is_at_default && table.owns_data() {
            return Ok(());
        }
        let table_location = table.location().unwrap_or_else(|| default_location.clone());
        let statuses =
            self.get_statuses([(&default_location, Depth::CanonicalPath), (&table_location, Depth::CanonicalPath)])?;
        let is_at_default = statuses[0].path == statuses[1].path;
        let cause = match list_users(self.txn, &statuses[0].path, Some(table.id))?.first() {
            _ if is_at_default && table.owns_data() => return Ok(()),
            Some(user) => format!("which {user} uses"),
            None if is_at_default && table.table.parameters.contains_key(PAIMON_REGISTERED) => {
                "which it was registered from".into()
            }
            None => return Ok(()),
        };
        Err(Error::conflict(format!(
            "table {} was not dropped, because Paimon's client may then delete {default_location}, {cause}. Drop it with `skep sql`, \
             or without PURGE",
            table.name
        )).into())
    }

    /// Fails if `table` owns a separate, existing `paimon_location`, because the server deletes only the location in
    /// the storage descriptor.
    fn check_paimon_location(&self, table: &StoredTable) -> AttemptResult<()> {
        let text = table.table.parameters.get(PAIMON_LOCATION).filter(|_| table.owns_data());
        let (Some(paimon_location), Some(table_location)) =
            (self.parse_optional_location(text.map(String::as_str))?, table.location())
        else {
            return Ok(());
        };
        let statuses =
            self.get_statuses([(&paimon_location, Depth::FileType), (&table_location, Depth::CanonicalPath)])?;
        if statuses[0].is_missing() || statuses[0].path == statuses[1].path {
            return Ok(());
        }
        Err(Error::InvalidRequest(format!(
            "cannot delete {paimon_location} of table {}: only Paimon's client deletes a {PAIMON_LOCATION}. Nothing was changed. \
             Drop it with Paimon's client, or set the table property EXTERNAL=TRUE to keep the files",
            table.name
        ))
        .into())
    }
}
