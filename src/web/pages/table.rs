//! The page that shows a table's definition.

use std::collections::HashMap;

use maud::{Html, html};

use super::components::{
    render_card, render_empty_state, render_grid, render_highlighted_sql, render_relative_time, render_snippet,
};
use super::history;
use super::table_header::{Tab, TableContext, parse_table_name};
use super::types::{Page, PageRequest};
use crate::catalog::Result;
use crate::secrets::mask_text;
use crate::table::ddl::format_column_modifiers;
use crate::table::{TableCategory, TableDefinition, iceberg};
use crate::text::{format_bytes, format_count, format_number};
use crate::web::app::App;
use crate::wire::hive;

pub fn render_page(app: &App, request: &PageRequest) -> Result<Page> {
    let Some(context) = TableContext::find(app, &parse_table_name(request)?)? else {
        return history::render_page(app, request);
    };
    let (stored_table, definition) = (&context.table_version.table, &context.definition);
    let options = html! { @for (key, value) in &definition.schema.options { div { dt { (key) } dd { (value) } } } };
    let content = html! {
        div .columns {
            div { (render_columns_card(stored_table, definition)) (render_snippet("Flink DDL", &definition.to_ddl())) }
            div {
                (render_card("About", html! {}, render_details(stored_table, definition)))
                @if !definition.schema.options.is_empty() { (render_card("Options", html! {}, html! { dl .options { (options) } })) }
            }
        }
    };
    Ok(context.render_page(Tab::Definition, content))
}

fn render_columns_card(
    stored_table: &hive::Table,
    TableDefinition { category: kind, schema: table, format, .. }: &TableDefinition,
) -> Html {
    // Show Hive's type names for tables whose schema is defined by their Hive columns.
    let fields = stored_table.sd.iter().flat_map(|descriptor| &descriptor.cols).chain(&stored_table.partition_keys);
    let fields =
        fields.filter(|_| !matches!(kind, TableCategory::Flink | TableCategory::Paimon) && !format.has_engine_schema());
    let hive_types: HashMap<_, _> = fields.map(|field| (&field.name, &field.r#type)).collect();
    let has_comments =
        table.columns.iter().any(|column| column.comment.as_ref().is_some_and(|comment| !comment.is_empty()));
    let rows = html! {
        @for column in &table.columns { tr id={ "column-" (column.name) } {
            td {
                span .name { (column.name) }
                @if table.key_columns().contains(&column.name) { " " span .tag { "key" } }
                @if table.partition_keys.contains(&column.name) { " " span .tag { "partition" } }
                @if table.watermark.as_ref().is_some_and(|watermark| watermark.column == column.name) { " " span .tag { "event time" } }
            }
            td {
                code .keyword {
                    @if let Some(name) = hive_types.get(&column.name) { (name) }
                    @else if let Some(data_type) = column.data_type() { (data_type.to_summary_string()) }
                }
                @if let Some(extras) = format_column_modifiers(column) { " " code .muted { (extras) } }
            }
            @if has_comments { td .muted.prose { (column.comment.as_deref().unwrap_or_default()) } }
        } }
    };
    let body = match table.columns.is_empty() {
        true => render_empty_state("The metastore stores no columns for this table."),
        false => render_grid(&["Name", "Type", "Comment"][..2 + usize::from(has_comments)], rows),
    };
    render_card("Columns", html! { (format_count(table.columns.len() as i64, "column")) }, body)
}

fn render_details(
    stored_table: &hive::Table,
    TableDefinition { category: kind, schema: table, location, .. }: &TableDefinition,
) -> Html {
    let render_code = |text: &str| (!text.is_empty()).then(|| html! { code { (mask_text(text)) } });
    let render_text = |text: String| html! { (text) };
    // A Flink table's directory and statistics do not describe its rows.
    let has_files = *kind != TableCategory::Flink;
    let get_statistic =
        |key| stored_table.parameters.get(key)?.parse::<i64>().ok().filter(|value| has_files && *value >= 0);
    let watermark =
        table.watermark.as_ref().map(|watermark| html! { code { (render_highlighted_sql(&watermark.expression)) } });
    let table_type = stored_table
        .table_type
        .as_ref()
        .filter(|_| has_files)
        .map(|table_type| table_type.to_lowercase().replace('_', " "));
    let summary_fields = [
        (
            "Connector",
            table.options.get("connector").filter(|_| !has_files).and_then(|connector| render_code(connector)),
        ),
        ("Primary key", render_code(&table.key_columns().join(", "))),
        ("Partitioned by", render_code(&table.partition_keys.join(", "))),
        ("Watermark", watermark),
        ("Type", table_type.map(render_text)),
        ("Location", location.as_deref().and_then(render_code).filter(|_| has_files)),
        ("Metadata", iceberg::get_metadata_location(stored_table).and_then(render_code)),
        ("Rows", get_statistic("numRows").map(format_number).map(render_text)),
        ("Size", get_statistic("totalSize").map(format_bytes).map(render_text)),
        ("Owner", stored_table.owner.clone().filter(|owner| !owner.is_empty()).map(render_text)),
        ("Created", Some(render_relative_time(i64::from(stored_table.create_time) * 1000))),
    ];
    html! { dl .facts { @for (label, value) in summary_fields { @if let Some(value) = value { dt { (label) } dd { (value) } } } } }
}
