//! Creates and replaces views.
//!
//! Flink casts a view's query to the column types that are stored with it, so each type is either declared in the
//! column list or inferred unambiguously.

mod analysis;
mod query;

use self::analysis::{Analysis, Columns, build_view_error};
use self::query::Query;
use super::ast::{TableKind, View};
use super::error::{Error, Result};
use super::hive_catalog;
use super::metastore::{create_table, replace_table};
use super::session::{ResolvedName, Session};
use super::table_access::modify_under_lock;
use crate::flink::syntax::quote_name;
use crate::flink::{Column, Definition, Table};
use crate::table::{self, TableFormat, TableType};
use crate::wire::hive;

pub fn create_view(session: &mut Session, target: &ResolvedName, view: &View) -> Result<()> {
    let (schema, expanded_query) = resolve_view(session, target, view)?;
    let client = session.get_client(&target.database)?;
    let mut stored_table = hive_catalog::build_empty_table(client, &target.name);
    write_view_definition(&mut stored_table, view, &schema, expanded_query);
    create_table(client, stored_table)
}

pub fn replace_view(session: &mut Session, target: &ResolvedName, view: &View) -> Result<()> {
    let (schema, expanded_query) = resolve_view(session, target, view)?;
    modify_under_lock(session, target, TableKind::View, |client, operations, mut stored_table| {
        if !TableFormat::from_stored(&stored_table).is_flink() {
            return Err(build_view_error(target, "it was created by another engine, which cannot read a Flink query"));
        }
        let old_view = operations.load_table(&stored_table)?;
        let comment = view.comment.clone().unwrap_or(old_view.comment);
        write_view_definition(
            &mut stored_table,
            view,
            &Table { comment, options: old_view.options, ..schema },
            expanded_query,
        );
        replace_table(client, &target.name, stored_table)
    })
}

fn write_view_definition(stored_table: &mut hive::Table, view: &View, schema: &Table, expanded_query: String) {
    table::flink::write_schema(stored_table, schema);
    stored_table.table_type = Some(TableType::View.name().into());
    stored_table.view_original_text = Some(view.query.clone());
    stored_table.view_expanded_text = Some(expanded_query);
}

/// Returns the schema of `view` and its expanded query text, which readers execute.
fn resolve_view(session: &mut Session, target: &ResolvedName, view: &View) -> Result<(Table, String)> {
    if !target.database.get_table_operations()?.has_flink_views() {
        return Err(Error::NeedsFlink("a view in this type of catalog".into()));
    }
    let is_in_current_catalog = session.current.is_in_hive_catalog();
    let is_in_current_database = is_in_current_catalog && target.name.database_name() == session.current.database;
    let mut analysis = Analysis::new(session, target);
    let query = Query::parse(&view.query);
    let columns = query.as_ref().map_or(Ok(view.columns.clone()), |query| analysis.infer_columns(query))?;
    // Flink resolves unqualified table names in a stored query against the view's catalog and database.
    if !is_in_current_database && (query.is_none() || analysis.has_unqualified_tables) {
        let mut database = quote_name(target.name.database_name());
        if !is_in_current_catalog {
            database = format!("{}.{database}", quote_name(&target.database.catalog_name));
        }
        return Err(build_view_error(
            target,
            format!("Skep cannot qualify the names in this query; USE {database} first"),
        ));
    }
    let expanded_query = analysis.apply_edits(&view.query);
    Ok((build_schema(session, target, view, columns)?, expanded_query))
}

/// Builds the schema from the query's `columns`, overriding their names and types with the column list of `view`.
fn build_schema(session: &mut Session, target: &ResolvedName, view: &View, mut columns: Columns) -> Result<Table> {
    if !view.columns.is_empty() {
        if view.columns.len() != columns.len() {
            let (declared_count, selected_count) = (view.columns.len(), columns.len());
            return Err(build_view_error(
                target,
                format!("it declares {declared_count} columns, but its query has {selected_count}"),
            ));
        }
        for ((name, data_type), (declared_name, declared_type)) in columns.iter_mut().zip(&view.columns) {
            name.clone_from(declared_name);
            *data_type = declared_type.clone().or(data_type.take());
        }
    }

    let build_untyped_error = |subject: &str| {
        build_view_error(
            target,
            format!(
                "only Flink's planner can infer the type of {subject}; declare the types, as in CREATE VIEW v (id BIGINT) AS"
            ),
        )
    };
    if columns.is_empty() {
        return Err(build_untyped_error("this query"));
    }
    let mut definition = Definition { comment: view.comment.clone().unwrap_or_default(), ..Default::default() };
    for (name, data_type) in columns {
        let data_type = data_type.ok_or_else(|| build_untyped_error(&format!("column {}", quote_name(&name))))?;
        definition.elements.columns.push((Column::physical(name, data_type), None));
    }
    definition.build_table(&mut session.warnings).map_err(|cause| build_view_error(target, cause))
}
