//! Formats tables and views as Flink DDL. The DDL omits the catalog name, so that it runs in any catalog.
//!
//! The DDL contains no terminal control character, and recreates the same table when it is run.

use super::names::TableName;
use crate::flink::properties::COMMENT;
use crate::flink::syntax::{escape_sql, quote_name, quote_names, quote_string};
use crate::flink::{Column, ColumnKind, PrimaryKey, Table};
use crate::text::is_terminal_control;

pub fn format_create_table(name: &TableName, table: &Table) -> String {
    let mut elements: Vec<_> = table.columns.iter().map(format_column).collect();
    if let Some(watermark) = &table.watermark {
        elements.push(format!("WATERMARK FOR {} AS {}", quote_name(&watermark.column), watermark.expression));
    }
    elements.extend(table.primary_key.as_ref().map(format_primary_key));
    let format_option = |key: &str, value: &str| format!("{} = {}", quote_string(key), quote_string(value));
    let mut options: Vec<_> = table.options.iter().map(|(key, value)| format_option(key, value)).collect();

    let mut ddl = format!("CREATE TABLE {}{}", escape_sql(&name.to_sql()), format_list("", &elements));
    if needs_comment_option(table) {
        options.insert(0, format_option(COMMENT, &table.comment));
    } else {
        ddl += &format_comment(table);
    }
    if !table.partition_keys.is_empty() {
        ddl += &format!("\nPARTITIONED BY ({})", escape_sql(&quote_names(&table.partition_keys)));
    }
    ddl + &format_list("\nWITH", &options) + ";"
}

pub fn format_create_view(name: &TableName, view: &Table, query: &str) -> String {
    let columns: Vec<_> = view.columns.iter().map(|column| quote_name(&column.name)).collect();
    let (name, query) = (escape_sql(&name.to_sql()), escape_sql(query));
    format!("CREATE VIEW {name}{}{}\nAS {query};", format_list("", &columns), format_comment(view))
}

/// Whether the comment of `table` must be written as the option `comment`. Flink's grammar accepts no Unicode string as
/// a table's COMMENT, but for a connector's table, Flink's Hive catalog stores the option as the table's comment.
fn needs_comment_option(table: &Table) -> bool {
    let has_flink_connector =
        table.options.get("connector").is_some_and(|connector| connector != "hive" && connector != "paimon");
    has_flink_connector && table.comment.contains(is_terminal_control)
}

/// Returns the `AS` or `METADATA` clause of a column that is not physical.
pub fn format_column_modifiers(column: &Column) -> Option<String> {
    match &column.kind {
        ColumnKind::Physical(_) => None,
        ColumnKind::Computed { expression, .. } => Some(format!("AS {expression}")),
        ColumnKind::Metadata { key, is_virtual, .. } => {
            let from_clause = if *key == column.name { String::new() } else { format!(" FROM {}", quote_string(key)) };
            Some(format!("METADATA{from_clause}{}", if *is_virtual { " VIRTUAL" } else { "" }))
        }
    }
}

fn format_column(column: &Column) -> String {
    let declared_type = column.data_type().filter(|_| column.expression().is_none());
    let parts = [
        Some(quote_name(&column.name)),
        declared_type.map(|data_type| data_type.to_summary_string()),
        format_column_modifiers(column),
        column.comment.as_ref().map(|comment| format!("COMMENT {}", quote_string(comment))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn format_primary_key(key: &PrimaryKey) -> String {
    let is_named = *key != PrimaryKey::unnamed(key.columns.clone());
    let name = if is_named { format!("CONSTRAINT {} ", quote_name(&key.name)) } else { String::new() };
    format!("{name}PRIMARY KEY ({}) NOT ENFORCED", quote_names(&key.columns))
}

fn format_comment(table: &Table) -> String {
    if table.comment.is_empty() { String::new() } else { format!("\nCOMMENT {}", quote_string(&table.comment)) }
}

/// Formats `prefix` and the parenthesized `items`, one per line. Returns an empty string if `items` is empty.
fn format_list(prefix: &str, items: &[String]) -> String {
    let items: Vec<_> = items.iter().map(|item| escape_sql(item)).collect();
    if items.is_empty() { String::new() } else { format!("{prefix} (\n  {}\n)", items.join(",\n  ")) }
}
