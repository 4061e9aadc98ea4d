//! Runs one statement by dispatching it to the module for its kind of object.

use super::ast::{Command, Guard, Statement};
use super::error::{Error, Result};
use super::session::Session;
use super::{databases, functions, tables};
use crate::flink::Warnings;
use crate::text::Output;
use crate::wire::ClientError;

pub struct Outcome {
    pub output: Option<Output>,
    pub warnings: Warnings,
}

impl Session {
    pub fn run_statement(&mut self, statement: &Statement) -> Result<Outcome> {
        let result = self.run_command(&statement.command);
        let warnings = std::mem::take(&mut self.warnings);
        match (result, statement.guard) {
            (Ok(output), _) => Ok(Outcome { output, warnings }),
            (Err(Error::Missing(_)), Some(Guard::IfExists)) | (Err(Error::Exists(_)), Some(Guard::IfNotExists)) => {
                Ok(Outcome { output: None, warnings: Warnings::new() })
            }
            (Err(error), _) => {
                // Discard the connections, so that the shell's next statement reconnects.
                if matches!(error, Error::Client(ClientError::ConnectionLost(_) | ClientError::Malformed(_))) {
                    self.clients.clear();
                }
                Err(error)
            }
        }
    }

    fn run_command(&mut self, command: &Command) -> Result<Option<Output>> {
        // Ignore a missing catalog here. The handlers below report it, because `IF EXISTS` applies differently to
        // databases and tables.
        if let Some(Ok(database)) = command.get_altered_database().map(|name| self.resolve_database(name)) {
            database.catalog.binding.check_alter_or_drop(&database.catalog_name)?;
        }
        match command {
            Command::Session(action) => self.run_action(action),
            Command::Database(name, action) => databases::run_database_statement(self, name, action),
            Command::Table(name, action) => tables::run_table_statement(self, name, action),
            Command::Function(name, action) => functions::run_function_statement(self, name, action).map(|()| None),
            Command::NeedsFlink(statement) => {
                self.track_temporary_table(&statement.effect);
                Err(Error::NeedsFlink(statement.kind.clone()))
            }
        }
    }
}
