//! The overview page: the catalog's contents and the server's activity.

use std::collections::BTreeMap;

use maud::{Html, html};

use super::components::{
    Bar, build_database_url, build_table_url, render_card, render_chart, render_empty_state, render_grid,
    render_indexing_notice, render_name_pager, render_relative_time,
};
use super::connect;
use super::types::{Page, PageRequest};
use crate::catalog::Result;
use crate::secrets::mask_text;
use crate::server::Monitor;
use crate::text::{format_bytes, format_count, format_elapsed, format_number, locks, to_epoch_millis};
use crate::web::activity::{MAX_SAMPLES, RecentActivity, estimate_quantile};
use crate::web::app::App;
use crate::web::index::Tables;

const DATABASES_PER_PAGE: usize = 50;
/// The maximum number of rows in the client and lock lists.
const MAX_LONG_LIST_ROWS: usize = 50;
/// The maximum number of rows in the other lists.
const MAX_LIST_ROWS: usize = 10;

pub fn render_page(app: &App, request: &PageRequest) -> Result<Page> {
    let (catalog, monitor) = (&app.config.catalog, &app.config.options.monitor);
    let (databases, store_size) = (catalog.list_all_database_names()?, catalog.get_store_size()?);
    let (locks_card, dropped_card) = (render_locks_card(app)?, render_dropped_card(app)?);
    let recent_activity = app.activity.summarize_recent(monitor);
    let tables = app.index.read_refreshed(catalog)?;
    let kinds = tables.counts_by_kind.iter().filter(|(_, count)| **count > 0);
    let kinds: Vec<_> = kinds.map(|(kind, count)| format!("{} {}", format_number(*count), kind.name())).collect();
    let call_count: u64 = recent_activity.methods.iter().map(|(_, counts)| counts.call_count()).sum();
    let render_tile =
        |label: &str, value: String, note: String| html! { div { dt { (label) } dd { (value) } dd .note { (note) } } };
    let body = html! {
        h1 { "Overview" }
        p .lead {
            code { (connect::build_thrift_uri(app, request)) }
            " · Skep " (env!("CARGO_PKG_VERSION")) " · up " (format_elapsed(to_epoch_millis(monitor.started_at)))
        }
        (render_indexing_notice(&tables))
        (render_failing_syncs(app))
        (render_pending_file_operations(app)?)
        @if tables.is_loaded && tables.table_count() == 0 {
            p .notice { "There are no tables yet. Connect an engine with the lines below, and create one." }
            (connect::render_snippets(app, request))
        }
        dl .tiles {
            (render_tile("Tables", format_number(tables.table_count()), kinds.join(", ")))
            (render_tile("Connections", format_number(monitor.list_clients().len() as i64), format!("{} since the start", format_number(monitor.metrics.get_connection_count() as i64))))
            (render_tile("Calls per second", format_rate(call_count as f64 / recent_activity.seconds),
                "over the last 5 minutes".into()))
            (render_tile("Store", format_bytes(store_size), format_count(databases.len() as i64, "database")))
        }
        div .columns.reversed {
            div { (render_databases_card(&databases, &tables, &request.after)) (dropped_card) }
            div { (render_calls_card(&recent_activity)) (render_clients_card(monitor)) (locks_card) }
        }
    };
    Ok(Page { title: "Overview".into(), body })
}

fn render_failing_syncs(app: &App) -> Html {
    let failing_tables = app.config.paimon.get_health().failing_tables;
    html! {
        @if !failing_tables.is_empty() {
            p .notice.bad {
                (format_count(failing_tables.len() as i64, "Paimon table")) " cannot be synced: "
                @for name in failing_tables.iter().take(MAX_LIST_ROWS) { a href=(build_table_url(name)) { (name) } " " }
            }
        }
    }
}

fn render_pending_file_operations(app: &App) -> Result<Html> {
    let pending_operations = app.config.catalog.intent_manager().list_pending_file_operations()?;
    let operation_count = pending_operations.failing_count + pending_operations.suspended_count;
    let rows = html! {
        @for operation in pending_operations.operations.iter().take(MAX_LIST_ROWS) { tr {
            td { (mask_text(&operation.description)) }
            td { (mask_text(&operation.cause)) }
        } }
    };
    Ok(html! {
        @if operation_count > 0 {
            p .notice.bad {
                (format_count(operation_count, "file operation")) " pending. "
                code { "skep files" } " lists and resolves them."
            }
            (render_card("Pending file operations", html! {}, render_grid(&["Operation", "Cause"], rows)))
        }
    })
}

fn render_databases_card(names: &[String], tables: &Tables, start_after: &str) -> Html {
    let remaining_names = &names[names.partition_point(|name| name.as_str() <= start_after)..];
    let (page_names, later_names) = remaining_names.split_at(remaining_names.len().min(DATABASES_PER_PAGE));
    let rows = html! {
        @for name in page_names { tr {
            td { a href=(build_database_url(name)) { (name) } }
            td .number { (format_number(tables.count_tables_in(name))) }
        } }
    };
    let last_name = page_names.last().filter(|_| !later_names.is_empty()).map(String::as_str);
    render_card(
        "Databases",
        html! {},
        html! { (render_grid(&["Name", "#Tables"], rows)) (render_name_pager(start_after, last_name)) },
    )
}

fn render_dropped_card(app: &App) -> Result<Html> {
    let dropped_tables = app.config.catalog.list_recent_drops(MAX_LIST_ROWS)?;
    let rows = html! {
        @for (name, dropped_at) in &dropped_tables { tr {
            td { a href={ (build_table_url(&name.to_string())) "/history" } { (name) } }
            td .number { (render_relative_time(*dropped_at)) }
        } }
    };
    Ok(
        html! { @if !dropped_tables.is_empty() { (render_card("Recently dropped", html! {}, render_grid(&["Table", "#Dropped"], rows))) } },
    )
}

fn render_calls_card(recent_activity: &RecentActivity) -> Html {
    if recent_activity.methods.is_empty() {
        return render_card("Calls", html! {}, render_empty_state("No calls in the last 5 minutes."));
    }
    let format_rate_label = |value: f64| format!("{} per second", format_rate(value));
    let bars: Vec<_> =
        recent_activity.rates.iter().map(|value| Bar { value: *value, label: format_rate_label(*value) }).collect();
    let max_label = format_rate_label(recent_activity.rates.iter().copied().fold(0.0, f64::max));
    let rows = html! {
        @for (method, counts) in recent_activity.methods.iter().take(MAX_LIST_ROWS) { tr {
            td { code { (method) } }
            td .number { (format_rate(counts.call_count() as f64 / recent_activity.seconds)) }
            td .number { (format_latency(estimate_quantile(counts, 0.5))) }
            td .number { (format_latency(estimate_quantile(counts, 0.99))) }
            td .number.bad[counts.failed_count > 0] { (format_number((counts.refused_count + counts.failed_count) as i64)) }
        } }
    };
    let body = html! {
        (render_chart("Calls per second over the last 5 minutes", &bars, MAX_SAMPLES, &max_label, ["5 min ago", "now"]))
        (render_grid(&["Method", "#Per second", "#Median", "#99%", "#Errors"], rows))
    };
    render_card("Calls", html! { a href="/metrics" { "All metrics" } }, body)
}

/// Renders the connections grouped by user and host, because one job opens many connections.
fn render_clients_card(monitor: &Monitor) -> Html {
    let mut groups = BTreeMap::new();
    for client in monitor.list_clients() {
        let key = (client.get_user(), client.peer.ip().to_canonical());
        let (connection_count, call_count, _) = groups.entry(key).or_insert((0, 0, client.connected_at));
        (*connection_count, *call_count) = (*connection_count + 1, *call_count + client.get_call_count() as i64);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, (_, call_count, _))| -call_count);
    let rows = html! {
        @for ((user, host), (connection_count, call_count, connected_at)) in groups.iter().take(MAX_LONG_LIST_ROWS) { tr {
            td { @if user.is_empty() { span .muted { "no call yet" } } @else { (user) } }
            td { code { (host) } }
            td .number { (format_number(*connection_count)) }
            td .number { (format_number(*call_count)) }
            td .number { (render_relative_time(to_epoch_millis(*connected_at))) }
        } }
    };
    let body = match groups.is_empty() {
        true => render_empty_state("No client is connected."),
        false => render_grid(&["User", "Host", "#Connections", "#Calls", "#Connected"], rows),
    };
    render_card("Clients", render_truncation_note(groups.len()), body)
}

fn render_locks_card(app: &App) -> Result<Html> {
    let all_locks = app.config.catalog.lock_manager().list_locks(&Default::default())?;
    let rows = html! {
        @for lock in all_locks.iter().take(MAX_LONG_LIST_ROWS) { tr { @for cell in locks::format_cells(lock) { td .tight { (mask_text(&cell)) } } } }
    };
    let body = if all_locks.is_empty() {
        render_empty_state("Nothing is locked.")
    } else {
        render_grid(&locks::HEADINGS, rows)
    };
    Ok(render_card("Locks", render_truncation_note(all_locks.len()), body))
}

fn render_truncation_note(total_count: usize) -> Html {
    html! { @if total_count > MAX_LONG_LIST_ROWS { (MAX_LONG_LIST_ROWS) " of " (format_number(total_count as i64)) } }
}

fn format_rate(calls_per_second: f64) -> String {
    match calls_per_second {
        0.0 => "0".into(),
        ..1.0 => format!("{:.2}", calls_per_second.max(0.01)),
        ..10.0 => format!("{calls_per_second:.1}"),
        _ => format_number(calls_per_second.round() as i64),
    }
}

fn format_latency(micros: f64) -> String {
    match micros {
        ..1e3 => format!("{micros:.0} µs"),
        ..1e6 => format!("{:.1} ms", micros / 1e3),
        _ => format!("{:.1} s", micros / 1e6),
    }
}
