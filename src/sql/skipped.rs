//! Detects statements that would delete or relocate the input rows of an earlier, skipped write.
//!
//! A table is treated as an input of the skipped writes if its name occurs as a word in a skipped statement, or in the
//! query of a view referenced by such a statement. Database names, comments and strings are not distinguished, so the
//! check may reject a safe statement.

use std::collections::HashSet;

use super::ast::{Command, DatabaseAction, Effect, Statement, TableAction, TableKind};
use super::error::{Error, Result};
use super::metastore::fetch_table;
use crate::flink::AlterOp;
use crate::flink::syntax::quote_name;
use crate::table::hive::is_location_option;
use crate::table::{TableName, TableType, get_view_text};
use crate::wire::{Client, calls};

/// Tracks the tables that the preceding skipped statements would have read and written in Flink.
#[derive(Clone, Default)]
pub struct SkippedWrites {
    /// The kind of the first skipped write, such as `INSERT`.
    first_kind: Option<String>,
    /// Whether a skipped write may access tables that are not named in its text.
    has_unnamed_tables: bool,
    /// The lower-case words of the skipped statements and of the view queries.
    words: HashSet<String>,
    /// The stored views whose queries have not been added to `words`. `None` until the views are listed.
    unread_views: Option<Vec<TableName>>,
}

impl SkippedWrites {
    pub fn record_statement(&mut self, statement: &Statement) {
        match &statement.command {
            Command::NeedsFlink(flink_statement)
                if !matches!(flink_statement.effect, Effect::None | Effect::DropsTemporary(_)) =>
            {
                self.words.extend(split_words(&flink_statement.text));
                self.has_unnamed_tables |= matches!(flink_statement.effect, Effect::WritesUnnamedTables);
                if !matches!(flink_statement.effect, Effect::CreatesTemporary(_)) {
                    self.first_kind.get_or_insert_with(|| flink_statement.kind.clone());
                }
            }
            Command::Table(_, TableAction::CreateView(view) | TableAction::ReplaceView(view)) => {
                self.words.extend(split_words(&view.query));
            }
            // The rename has not run yet, so the metastore stores the view under its old name.
            Command::Table(name, TableAction::Rename(TableKind::View, _)) => self.words.extend(split_words(&name.name)),
            _ => {}
        }
    }

    /// Returns whether checking `statement` requires reading the metastore's views.
    pub fn needs_views(&self, statement: &Statement) -> bool {
        self.first_kind.is_some()
            && get_destructive_target(statement).is_some_and(|name| !self.is_name_referenced(name))
    }

    /// Adds to `words` the query words of each stored view that is referenced directly or through other views.
    pub fn read_views(&mut self, client: &mut Client) -> Result<()> {
        let mut views = self.unread_views.take().map_or_else(|| list_views(client), Ok)?;
        while let Some(index) = views.iter().position(|view| self.is_name_referenced(view.name())) {
            let stored_view = fetch_table(client, &views.swap_remove(index))?;
            self.words.extend(split_words(get_view_text(&stored_view).unwrap_or_default()));
        }
        self.unread_views = Some(views);
        Ok(())
    }

    pub fn check_statement(&self, statement: &Statement) -> Result<()> {
        let Some(kind) = &self.first_kind else { return Ok(()) };
        let object = match (&statement.command, get_destructive_target(statement)) {
            (Command::Database(_, DatabaseAction::Drop { cascade: true }), _) => "this database".into(),
            (_, Some(name)) if self.is_name_referenced(name) => format!("table {}", quote_name(name)),
            _ => return Ok(()),
        };
        Err(Error::Rejected(format!(
            "--ddl-only skips an earlier {kind}, and this statement could lose rows of {object} without it, \
             so nothing was run; run the script in Flink, or run this statement separately"
        )))
    }

    fn is_name_referenced(&self, name: &str) -> bool {
        self.has_unnamed_tables || split_words(name).all(|word| self.words.contains(&word))
    }
}

/// Returns the name of the table in which `statement` makes rows or column values inaccessible, if any.
fn get_destructive_target(statement: &Statement) -> Option<&str> {
    let Command::Table(name, action) = &statement.command else { return None };
    let is_destructive = match action {
        TableAction::Drop(TableKind::Table) | TableAction::Rename(TableKind::Table, _) => true,
        TableAction::Alter(change) => match &**change {
            AlterOp::DropColumns(_) | AlterOp::RenameColumn { .. } => true,
            AlterOp::Modify(elements) => !elements.columns.is_empty(),
            AlterOp::Set(options) => options.keys().any(|key| is_location_option(key)),
            AlterOp::Reset(keys) => keys.iter().any(|key| is_location_option(key)),
            AlterOp::Add(_) | AlterOp::DropPrimaryKey(_) | AlterOp::DropWatermark => false,
        },
        _ => false,
    };
    is_destructive.then_some(&name.name)
}

fn list_views(client: &mut Client) -> Result<Vec<TableName>> {
    let tbl_types = vec![TableType::View.name().into()];
    let views =
        client.call(&calls::GetTableMeta { db_patterns: "*".into(), tbl_patterns: Some("*".into()), tbl_types })?;
    Ok(views.iter().map(|view| TableName::new(&view.db_name, &view.table_name)).collect())
}

fn split_words(text: &str) -> impl Iterator<Item = String> {
    text.split(|ch: char| !ch.is_alphanumeric() && ch != '_').filter(|word| !word.is_empty()).map(str::to_lowercase)
}
