//! The page of a database, which lists its tables.

use maud::html;

use super::components::{
    build_table_url, render_badge, render_card, render_empty_state, render_grid, render_indexing_notice,
    render_name_pager,
};
use super::types::{Page, PageRequest};
use crate::catalog::{DatabaseName, Result};
use crate::secrets::mask_text;
use crate::text::{format_count, format_number};
use crate::web::app::App;
use crate::web::index::split_name;

const TABLES_PER_PAGE: usize = 100;

pub fn render_page(app: &App, request: &PageRequest) -> Result<Page> {
    let name = DatabaseName::from_dotted(&request.name);
    let (database, name) = (app.config.catalog.get_database(&name)?.decode()?, name.to_string());
    let tables = app.index.read_refreshed(&app.config.catalog)?;
    let mut remaining_tables = tables.list_tables(&name, &request.after);
    let page_tables: Vec<_> = remaining_tables.by_ref().take(TABLES_PER_PAGE).collect();
    let last_name = remaining_tables.next().and(page_tables.last()).map(|(name, _)| split_name(name).1);
    let rows = html! {
        @for (name, entry) in &page_tables { tr {
            td { a href=(build_table_url(name)) { (split_name(name).1) } }
            td { (render_badge(entry.kind)) }
            td .number { (format_number(entry.columns().count() as i64)) }
            td .muted.prose { (entry.comment) }
        } }
    };
    let list = html! {
        @if page_tables.is_empty() { (render_empty_state("No tables.")) } @else { (render_grid(&["Name", "Kind", "#Columns", "Comment"], rows)) }
        (render_name_pager(&request.after, last_name))
    };
    let body = html! {
        nav .crumbs aria-label="Breadcrumb" { a href="/" { "Overview" } }
        h1 { (name) }
        p .lead {
            @if let Some(description) = database.description.filter(|description| !description.is_empty()) {
                (mask_text(&description)) " · "
            }
            code { (mask_text(&database.location_uri.unwrap_or_default())) }
        }
        (render_indexing_notice(&tables))
        (render_card("Tables", html! { (format_count(tables.count_tables_in(&name), "table")) }, list))
    };
    Ok(Page { title: name.clone(), body })
}
