//! Drops a database, with its tables and functions.

use super::attempt::AttemptResult;
use super::databases::StoredDatabase;
use super::record::{Action, Subject};
use super::tables::{StoredTable, list_table_names};
use super::write::WriteAction;
use super::write_attempt::WriteAttempt;
use super::{Conflict, Error, functions};
use crate::filter::Pattern;
use crate::wire::hive::ChangeDetail;

impl WriteAttempt<'_> {
    pub fn drop_database(
        &mut self,
        stored_database: &StoredDatabase,
        delete_data: bool,
        cascade: bool,
    ) -> AttemptResult<()> {
        let name = &stored_database.name;
        let tables = list_table_names(self.txn, name, &Pattern::any())?;
        let functions = functions::load_functions(self.txn, stored_database.id)?;
        if !cascade && (!tables.is_empty() || !functions.is_empty()) {
            let (table_count, function_count) = (tables.len(), functions.len());
            return Err(Error::Conflict(Conflict::DatabaseNotEmpty {
                name: name.clone(),
                table_count,
                function_count,
            })
            .into());
        }
        let mut stored_tables = Vec::new();
        let table_names = Vec::from_iter(tables.iter().map(String::as_str));
        self.txn.for_each_named_table(name.catalog().as_str(), name.name(), &table_names, |row| {
            StoredTable::from_row(row).map(|table| stored_tables.push(table))
        })?;
        if delete_data {
            self.prefetch_statuses(stored_database, &stored_database.get_locations())?;
        }
        self.drop_tables(stored_database, &stored_tables, delete_data, false)?;
        for function in functions {
            self.record_function(Action::Event(WriteAction::DropFunction), name, function)?;
        }
        self.txn.mark_database_dropped(stored_database.id, self.now)?;
        if delete_data {
            for location in stored_database.get_locations() {
                self.prune_database_directory(
                    &location,
                    stored_database.is_created_by_server && location == stored_database.location,
                )?;
            }
        }
        let detail = ChangeDetail { database: Some(stored_database.database.clone()), ..Default::default() };
        Ok(self.record_change(Action::Event(WriteAction::DropDatabase), Subject::Database(name), &detail)?)
    }
}
