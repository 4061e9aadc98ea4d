//! A table's versions, each with its diff. A dropped table has only this page.

use maud::{Html, html};

use super::components::{render_card, render_grid, render_pager, render_relative_time};
use super::table_header::{Tab, TableContext, parse_table_name, render_heading};
use super::types::{Page, PageRequest};
use crate::catalog::{Result, TableName};
use crate::table::{DiffLine, VersionChange, list_version_changes};
use crate::web::app::App;
use crate::wire::Codec;
use crate::wire::hive::DroppedTable;

const VERSIONS_PER_PAGE: usize = 20;
const MAX_DROPPED_TABLES: usize = 20;
/// The byte budget per page. Diff time is proportional to definition size, so a wide table shows fewer versions per
/// page.
const BYTES_PER_PAGE: usize = 512 << 10;

pub fn render_page(app: &App, request: &PageRequest) -> Result<Page> {
    let (name, before_version) = (parse_table_name(request)?, request.after.parse().ok());
    let page_size = estimate_page_size(app, &name, before_version)?;
    let history = app.config.catalog.get_history(&name, None, before_version, page_size + 1)?;
    let changes = list_version_changes(&history.versions, page_size);
    let last_version =
        changes.last().map(|change| change.version.number).filter(|_| history.versions.len() > changes.len());
    let dropped_tables = app.config.catalog.list_dropped_tables(Some(&name), None, MAX_DROPPED_TABLES)?;
    let versions = html! {
        @if let Some(drop_event) = &history.same_name_drop {
            p .notice {
                (drop_event.user) " dropped another table of this name " (render_relative_time(drop_event.at))
                ". To restore that one, first rename this one."
            }
        }
        @if history.same_name_drop.is_some() || dropped_tables.len() > 1 { (render_dropped_tables(&name, &dropped_tables)) }
        ol .versions { @for change in &changes { (render_version(change)) } }
        (render_pager(before_version.map(|_| "?".into()), last_version.map(|number| ("Earlier", format!("?after={number}")))))
    };
    if let Some(context) = TableContext::find(app, &name)? {
        let hint = html! { p .muted { "To revert to a version: " code { "skep restore " (name) " --version N" } } };
        return Ok(context.render_page(Tab::History, html! { (versions) @if history.versions.len() > 1 { (hint) } }));
    }
    let body = html! {
        (render_heading(&name, html! { span .badge.dropped { "Dropped" } }))
        p .notice { "Unless its files were purged, " code { "skep restore " (name) } " restores this table." }
        (versions)
    };
    Ok(Page { title: name.to_string(), body })
}

fn render_dropped_tables(name: &TableName, tables: &[DroppedTable]) -> Html {
    let rows = html! { @for table in tables { tr {
        td { code { "skep history " (name) " --id " (table.id) } }
        td { (table.user) }
        td { @if table.is_purged { "Purged" } @else { "Kept" } }
        td .number { (render_relative_time(table.dropped_at)) }
    } } };
    render_card(
        "Dropped tables of this name",
        html! {},
        render_grid(&["Its history", "Dropped by", "Files", "#Dropped"], rows),
    )
}

/// Returns the number of versions per page, estimated from the encoded size of the page's first version.
fn estimate_page_size(app: &App, name: &TableName, before_version: Option<i64>) -> Result<usize> {
    let first_version = app.config.catalog.get_history(name, None, before_version, 1)?.versions.pop();
    let version_bytes = first_version.map_or(1, |version| version.encode().len());
    Ok((BYTES_PER_PAGE / version_bytes).clamp(1, VERSIONS_PER_PAGE))
}

fn render_version(change: &VersionChange) -> Html {
    html! {
        li .card id={ "version-" (change.version.number) } {
            header {
                h2 { "Version " (change.version.number) span .summary { (change.summary) } }
                div .aside { (change.format_author()) " · " (render_relative_time(change.version.at)) }
            }
            @if !change.diff.lines.is_empty() {
                pre .diff tabindex="0" { code { @for line in &change.diff.lines {
                    @match line {
                        DiffLine::Unchanged(text) => span .same { (text) "\n" },
                        DiffLine::Removed(text) => del { (text) "\n" },
                        DiffLine::Added(text) => ins { (text) "\n" },
                        DiffLine::Gap => span .same.muted { "…\n" },
                    }
                } } }
            }
        }
    }
}
