//! The heading, tabs and sync status that all pages of a table share.

use maud::{Html, html};

use super::components::{build_database_url, build_table_url, render_badge, render_relative_time};
use super::types::{Page, PageRequest};
use crate::catalog::{Entity, Error, Result, TableVersion};
use crate::secrets::mask_text;
use crate::sync::{Drift, Report};
use crate::table::{TableCategory, TableDefinition, TableName};
use crate::text::{format_count, format_number, to_epoch_millis};
use crate::web::app::App;

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Definition,
    Partitions,
    History,
}

/// An existing table, with the data shared by all of its pages.
pub struct TableContext {
    pub table_version: TableVersion,
    pub definition: TableDefinition,
    pub partition_count: Option<i64>,
    sync_report: Option<Report>,
}

pub fn parse_table_name(request: &PageRequest) -> Result<TableName> {
    TableName::from_dotted(&request.name).map_err(|_| Error::NotFound(Entity::Table, format!("table {}", request.name)))
}

impl TableContext {
    /// Loads the context of table `name`. Returns `None` if the table does not exist.
    pub fn find(app: &App, name: &TableName) -> Result<Option<Self>> {
        let table_version = match app.config.catalog.get_table_version(name) {
            Err(Error::NotFound(..)) => return Ok(None),
            result => result?,
        };
        let sync_report = app.config.paimon.get_report(&table_version);
        let definition = match sync_report.as_ref().and_then(|report| report.definition.clone()) {
            Some(schema) => TableDefinition::with_schema(&table_version.table, schema),
            None => TableDefinition::from_stored(&table_version.table),
        };
        let definition = definition.mask_secrets();
        let is_partitioned = !table_version.table.partition_keys.is_empty();
        let partition_count =
            is_partitioned.then(|| app.config.catalog.count_table_partitions(table_version.id)).transpose()?;
        Ok(Some(Self { table_version, definition, partition_count, sync_report }))
    }

    pub fn render_page(&self, current_tab: Tab, content: Html) -> Page {
        let (name, comment) = (&self.table_version.name, &self.definition.schema.comment);
        let url = build_table_url(&name.to_string());
        let render_tab = |tab: Tab, path: &str, label: Html| {
            html! { a href={ (url) (path) } aria-current=[(tab == current_tab).then_some("page")] { (label) } }
        };
        let body = html! {
            (render_heading(name, render_badge(self.definition.category)))
            @if !comment.is_empty() { p .lead { (comment) } }
            nav .tabs aria-label="Table" {
                (render_tab(Tab::Definition, "", html! { "Definition" }))
                @if let Some(count) = self.partition_count {
                    (render_tab(Tab::Partitions, "/partitions", html! { "Partitions" span .count { (format_number(count)) } }))
                }
                (render_tab(Tab::History, "/history", html! { "History" }))
            }
            @if self.definition.category == TableCategory::Paimon && current_tab != Tab::History {
                (render_sync_notice(self.sync_report.as_ref()))
            }
            (content)
        };
        Page { title: name.to_string(), body }
    }
}

pub fn render_heading(name: &TableName, badge: Html) -> Html {
    let database = name.database().to_string();
    html! {
        nav .crumbs aria-label="Breadcrumb" { a href="/" { "Overview" } a href=(build_database_url(&database)) { (database) } }
        h1 { (name.name()) " " (badge) }
    }
}

fn render_sync_notice(report: Option<&Report>) -> Html {
    let sync_time = report.and_then(|report| report.synced_at).map(|time| render_relative_time(to_epoch_millis(time)));
    html! {
        @if let Some(error) = report.and_then(|report| report.error.as_ref()) {
            p .notice.bad {
                "It cannot be synced with its files: " (mask_text(error)) "."
                @if let Some(sync_time) = sync_time { " It was last in sync " (sync_time) "." }
            }
        } @else if let Some(sync_time) = sync_time {
            p .notice.good {
                "Synced with its files " (sync_time) "."
                @if let Some(drift) = report.and_then(|report| report.drift.as_ref()) {
                    " The last drift, " (render_relative_time(to_epoch_millis(drift.corrected_at))) ": " (summarize_drift(drift)) "."
                }
            }
        } @else {
            p .notice { "This server has not synced it with its files yet, so this is the metastore's copy." }
        }
    }
}

fn summarize_drift(drift: &Drift) -> String {
    let partitions = drift.partitions.iter().filter(|(count, _)| *count > 0);
    let partitions = partitions.map(|(count, verb)| format!("{} {verb}", format_count(*count as i64, "partition")));
    drift.table.iter().map(|part| format!("{part} changed")).chain(partitions).collect::<Vec<_>>().join(", ")
}
