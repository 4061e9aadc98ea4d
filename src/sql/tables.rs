//! Executes table and view statements.

use serde_json::Value;

use super::ast::{Name, Pattern, TableAction, TableKind};
use super::error::{Error, Result};
use super::metastore::{check_name_available, fetch_table, replace_table};
use super::session::{ResolvedName, Session};
use super::table_access::{load_table, modify_under_lock};
use super::views;
use crate::flink::syntax::quote_name;
use crate::flink::{AlterOp, Column, Definition, Like, Options, Table};
use crate::table::like::prepare_source;
use crate::table::{TableDefinition, TableName, ddl, is_view};
use crate::text::Output;
use crate::wire::{calls, hive};

pub fn run_table_statement(session: &mut Session, name: &Name, action: &TableAction) -> Result<Option<Output>> {
    let target = session.resolve_name(name)?;
    if !matches!(action, TableAction::Create(..) | TableAction::CreateView(_)) {
        session.check_not_temporary(&target)?;
    }
    match action {
        TableAction::Create(definition, like_clause) => {
            create_table(session, &target, definition, like_clause.as_ref())?
        }
        TableAction::Alter(change) => alter_table(session, &target, change)?,
        TableAction::CreateView(view) => views::create_view(session, &target, view)?,
        TableAction::ReplaceView(view) => views::replace_view(session, &target, view)?,
        TableAction::Rename(kind, new_name) => rename_table(session, &target, *kind, new_name)?,
        TableAction::Drop(kind) => {
            modify_under_lock(session, &target, *kind, |client, operations, stored_table| {
                operations.drop_table(client, stored_table)
            })?;
        }
        TableAction::ShowCreate(hint) => return show_create(session, &target, hint).map(Some),
        TableAction::Describe(pattern) => {
            let (stored_table, table) = load_table(session, &target)?;
            let definition = TableDefinition::with_schema(&stored_table, table).apply_engine_schema(&stored_table);
            return Ok(Some(describe_table(&session.mask_table(definition.schema), pattern.as_ref())));
        }
        TableAction::ShowProperties(key) => {
            return show_properties(session, &target, key.as_ref()).map(Some);
        }
        TableAction::ShowPartitions(spec) => {
            return show_partitions(session, &target, spec).map(Some);
        }
    }
    Ok(None)
}

fn create_table(
    session: &mut Session,
    target: &ResolvedName,
    definition: &Definition,
    like_clause: Option<&(Name, Like)>,
) -> Result<()> {
    let ResolvedName { database, name } = target;
    let table = match like_clause {
        None => definition.build_table(&mut session.warnings),
        Some((source, like_clause)) => {
            let (stored_table, mut source) = load_table(session, &session.resolve_name(source)?)?;
            prepare_source(&stored_table, &mut source, like_clause, database.is_in_hive_catalog())
                .map_err(|cause| Error::for_object(name, cause))?;
            definition.build_table_like(source, like_clause, &mut session.warnings)
        }
    };
    let table = table.map_err(|cause| Error::for_object(name, cause))?;
    database.get_table_operations()?.create_table(session.get_client(database)?, name, &table)
}

fn alter_table(session: &mut Session, target: &ResolvedName, change: &AlterOp) -> Result<()> {
    let mut warnings = Vec::new();
    modify_under_lock(session, target, TableKind::Table, |client, operations, stored_table| {
        if let Some(table) = super::paimon_drop::apply_ownership_change(&stored_table, change) {
            return replace_table(client, &target.name, table);
        }
        let old_table = operations.load_table(&stored_table)?;
        let change = operations.normalize_change(change, &old_table, &mut warnings);
        let new_table = change.apply(&old_table, &mut warnings);
        operations.alter_table(
            client,
            stored_table,
            &change,
            &new_table.map_err(|cause| Error::for_object(&target.name, cause))?,
        )
    })?;
    session.warnings = warnings;
    Ok(())
}

fn rename_table(session: &mut Session, target: &ResolvedName, kind: TableKind, new_name: &Name) -> Result<()> {
    let old_name = &target.name;
    // Flink ignores a database qualifier in `new_name`. Reject a different database, so that the user does not assume
    // that the table has moved.
    if new_name.parent.database.as_ref().is_some_and(|database| database.to_lowercase() != old_name.database_name()) {
        return Err(Error::for_object(old_name, "RENAME TO cannot move it to another database"));
    }
    if new_name.parent.catalog.as_ref().is_some_and(|catalog| *catalog != target.database.catalog_name) {
        return Err(Error::for_object(old_name, "RENAME TO cannot move it to another catalog"));
    }
    let new_name = TableName::new(old_name.database_name(), &new_name.name);
    modify_under_lock(session, target, kind, |client, operations, stored_table| {
        check_name_available(client, &new_name)?;
        operations.rename_table(client, stored_table, &new_name)
    })
}

fn show_create(session: &mut Session, target: &ResolvedName, hint: &Options) -> Result<Output> {
    let (stored_table, mut table) = load_table(session, target)?;
    let name = &target.name;
    if !is_view(&stored_table) {
        table.options.extend(hint.clone());
        return Ok(Output::Ddl(ddl::format_create_table(name, &session.mask_table(table))));
    }
    if !hint.is_empty() {
        return Err(Error::Rejected(format!("{} is a view, which does not accept an OPTIONS hint", name.to_sql())));
    }
    let view = TableDefinition::with_schema(&stored_table, table).apply_engine_schema(&stored_table);
    let query = view.view_text.unwrap_or_default();
    Ok(Output::Ddl(ddl::format_create_view(name, &session.mask_table(view.schema), &session.mask_sql(&query))))
}

/// Lists the columns of `table` that match `pattern`, in the output format of Flink's `DESCRIBE`.
fn describe_table(table: &Table, pattern: Option<&Pattern>) -> Output {
    let key_label = format!("PRI({})", table.key_columns().join(", "));
    let build_row = |column: &Column| -> Vec<Value> {
        let watermark = table.watermark.as_ref().filter(|watermark| watermark.column == column.name);
        vec![
            column.name.as_str().into(),
            column.data_type().map(|data_type| format!("{:#}", data_type.kind)).into(),
            column.data_type().map(|data_type| data_type.nullable).into(),
            table.key_columns().contains(&column.name).then_some(key_label.as_str()).into(),
            ddl::format_column_modifiers(column).into(),
            watermark.map(|watermark| watermark.expression.as_str()).into(),
            column.comment.as_deref().into(),
        ]
    };
    Output::Rows {
        columns: &["name", "type", "null", "key", "extras", "watermark", "comment"],
        rows: table
            .columns
            .iter()
            .filter(|column| Pattern::matches_name(pattern, &column.name))
            .map(build_row)
            .collect(),
    }
}

fn show_properties(
    session: &mut Session,
    ResolvedName { database, name }: &ResolvedName,
    key: Option<&String>,
) -> Result<Output> {
    let mut properties = fetch_table(session.get_client(database)?, name)?.parameters;
    if let Some(key) = key {
        properties.retain(|other, _| other == key);
        if properties.is_empty() {
            return Err(Error::for_object(name, format!("it has no property '{key}'")));
        }
    }
    Ok(Output::from_pairs(session.mask_properties(properties)))
}

fn show_partitions(
    session: &mut Session,
    ResolvedName { database, name }: &ResolvedName,
    spec: &[(String, String)],
) -> Result<Output> {
    let client = session.get_client(database)?;
    let hive::Table { db_name, table_name, partition_keys, .. } = fetch_table(client, name)?;
    if partition_keys.is_empty() {
        return Err(Error::for_object(name, "it has no partition keys in the metastore"));
    }
    // An empty string matches any partition value.
    let mut values = vec![String::new(); partition_keys.len()];
    for (key, value) in spec {
        let index = partition_keys.iter().position(|field| field.name.eq_ignore_ascii_case(key));
        let build_missing_error = || Error::for_object(name, format!("it has no partition key {}", quote_name(key)));
        values[index.ok_or_else(build_missing_error)?].clone_from(value);
    }
    let names = if spec.is_empty() {
        client.call(&calls::GetPartitionNames { db_name, table_name, limit: -1 })
    } else {
        client.call(&calls::GetPartitionNamesPs { db_name, table_name, values, limit: -1 })
    };
    Ok(Output::from_names(&["partition name"], names.map_err(|error| Error::from_call(name, error))?))
}
