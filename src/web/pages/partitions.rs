//! A table's partitions, paginated in descending order of name, with a chart of their sizes.

use std::time::Duration;

use maud::{Html, html};

use super::components::{
    Bar, encode_url_component, render_card, render_chart, render_empty_state, render_grid, render_pager,
    render_relative_time,
};
use super::history;
use super::table_header::{Tab, TableContext, parse_table_name};
use super::types::{Page, PageRequest};
use crate::catalog::{PartitionPage, PartitionSearch, Result};
use crate::filter::name::unescape;
use crate::filter::{LikeDialect, Predicate};
use crate::text::{format_bytes, format_number};
use crate::web::app::App;
use crate::wire::hive::{Partition, Table};

const PARTITIONS_PER_PAGE: usize = 60;
/// The scan timeout per request. After a timeout, the page includes a link that resumes the scan.
const SCAN_TIMEOUT: Duration = Duration::from_millis(20);

pub fn render_page(app: &App, request: &PageRequest) -> Result<Page> {
    let name = parse_table_name(request)?;
    let Some(context) = TableContext::find(app, &name)? else { return history::render_page(app, request) };
    let (table, query) = (&context.table_version.table, request.q.trim());
    let page_cursor = Some(request.after.as_str()).filter(|cursor| !cursor.is_empty());
    let result = parse_search(query, table).and_then(|search| {
        app.config.catalog.get_partition_page(&name, &search, page_cursor, (PARTITIONS_PER_PAGE, SCAN_TIMEOUT))
    });
    let filter_example = table.partition_keys.first().map_or(String::new(), |key| format!(", or {} >= '…'", key.name));
    let content = html! {
        form .filter {
            input type="search" name="q" value=(query) spellcheck="false" aria-label="Filter the partitions"
                placeholder={ "Part of a name" (filter_example) };
            button .button { "Filter" }
        }
        @match result {
            Ok(result) => (render_listing(&result, query, page_cursor.is_some())),
            Err(cause) => p .notice.bad { (cause) },
        }
    };
    Ok(context.render_page(Tab::Partitions, content))
}

/// Parses `query` as a filter if it starts with a partition key and cannot be a partition name, and otherwise as text.
fn parse_search(query: &str, table: &Table) -> Result<PartitionSearch> {
    let is_filter = |key: &str| {
        let lowercase_query = query.trim_start_matches(['(', '`']).to_lowercase();
        let rest = lowercase_query.trim_start_matches("not ").strip_prefix(key).map(String::from);
        rest.is_some_and(|rest| {
            rest.starts_with([' ', '<', '>', '!', '`']) || rest.contains(['\'', '"']) || rest.contains(" and ")
        })
    };
    Ok(match table.partition_keys.iter().any(|key| is_filter(&key.name)) {
        true => PartitionSearch::Matching(Predicate::parse(query, LikeDialect::Sql)?),
        false => PartitionSearch::Text(query.into()),
    })
}

fn get_statistic(partition: &Partition, key: &str) -> Option<i64> {
    partition.parameters.get(key)?.parse().ok().filter(|value| *value >= 0)
}

fn render_listing(
    PartitionPage { partitions, next_cursor: resume_cursor }: &PartitionPage,
    query: &str,
    is_later_page: bool,
) -> Html {
    let render_cell = |value: Option<String>| html! { td .number { @match value { Some(text) => (text), None => span .muted { "–" } } } };
    let rows = html! {
        @for (name, partition) in partitions { tr {
            td .tight { code { (unescape(name)) } }
            (render_cell(get_statistic(partition, "totalSize").map(format_bytes)))
            (render_cell(get_statistic(partition, "numFiles").map(format_number)))
            (render_cell(get_statistic(partition, "numRows").map(format_number)))
            td .number { (render_relative_time(i64::from(partition.create_time) * 1000)) }
        } }
    };
    let first_url = format!("?q={}", encode_url_component(query));
    let label = if partitions.len() < PARTITIONS_PER_PAGE { "Continue searching" } else { "Next" };
    let next_link =
        resume_cursor.as_ref().map(|name| (label, format!("{first_url}&after={}", encode_url_component(name))));
    let list = html! {
        @match (partitions.is_empty(), resume_cursor) {
            (false, _) => (render_grid(&["Name", "#Size", "#Files", "#Rows", "#Added"], rows)),
            // `script.js` follows the next-page link automatically.
            (true, Some(name)) => p #searching .nothing { "No match yet, back to " code { (unescape(name)) } "." },
            (true, None) if is_later_page => (render_empty_state("No more partitions match.")),
            (true, None) => (render_empty_state(if query.is_empty() { "No partitions." } else { "No partition matches." })),
        }
        (render_pager(is_later_page.then_some(first_url), next_link))
    };
    html! { (render_size_chart(partitions)) (render_card("Partitions", html! { "in descending order of name" }, list)) }
}

fn render_size_chart(partitions: &[(String, Partition)]) -> Html {
    let sizes: Vec<_> = partitions
        .iter()
        .rev()
        .map(|(name, partition)| (unescape(name), get_statistic(partition, "totalSize")))
        .collect();
    let iter_known_sizes = || sizes.iter().filter_map(|(_, size)| *size);
    let Some(max_size) = iter_known_sizes().max().filter(|size| *size > 0) else { return html! {} };
    let build_bar = |(name, size): &(_, Option<i64>)| Bar {
        value: size.unwrap_or_default() as f64,
        label: format!("{name}: {}", size.map_or("not counted".into(), format_bytes)),
    };
    let bars: Vec<_> = sizes.iter().map(build_bar).collect();
    let axis_labels = [&*sizes[0].0, &*sizes[sizes.len() - 1].0];
    let total_label = html! { (format_bytes(iter_known_sizes().fold(0, i64::saturating_add))) " on this page" };
    render_card(
        "Sizes",
        total_label,
        render_chart("The sizes of the partitions on this page", &bars, 0, &format_bytes(max_size), axis_labels),
    )
}
