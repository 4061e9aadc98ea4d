//! The HTML components that several pages share.

use std::sync::LazyLock;

use maud::{Html, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;

use crate::table::TableCategory;
use crate::text::{format_elapsed, format_utc};
use crate::web::index::Tables;

/// Percent-encodes `text` as one URL component.
pub fn encode_url_component(text: &str) -> String {
    const ESCAPED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');
    utf8_percent_encode(text, ESCAPED_CHARACTERS).to_string()
}

pub fn build_table_url(name: &str) -> String {
    format!("/table/{}", encode_url_component(name))
}

pub fn build_database_url(name: &str) -> String {
    format!("/database/{}", encode_url_component(name))
}

pub fn render_badge(kind: TableCategory) -> Html {
    html! { span .badge.(kind.name().to_lowercase()) { (kind.name()) } }
}

/// Renders `time`, in milliseconds since the Unix epoch, relative to now.
pub fn render_relative_time(time: i64) -> Html {
    let elapsed = format_elapsed(time);
    html! { span .time title=(format_utc(time)) { @if elapsed == "0 s" { "just now" } @else { (elapsed) " ago" } } }
}

pub fn render_card(title: &str, aside: Html, body: Html) -> Html {
    html! { section .card { header { h2 { (title) } div .aside { (aside) } } (body) } }
}

pub fn render_empty_state(text: &str) -> Html {
    html! { p .nothing { (text) } }
}

/// Renders a table that scrolls horizontally if needed. A heading that starts with `#` marks a numeric column.
pub fn render_grid(headings: &[&str], rows: Html) -> Html {
    html! {
        div .scroll { table {
            thead { tr { @for heading in headings {
                th .number[heading.starts_with('#')] scope="col" { (heading.trim_start_matches('#')) }
            } } }
            tbody { (rows) }
        } }
    }
}

/// Renders links to `first_url` and `next_link`, omitting each link that is `None`.
pub fn render_pager(first_url: Option<String>, next_link: Option<(&str, String)>) -> Html {
    html! {
        @if first_url.is_some() || next_link.is_some() {
            nav .pager aria-label="Pages" {
                @if let Some(url) = first_url { a .button href=(url) { "First page" } }
                @if let Some((label, url)) = next_link { a .button rel="next" href=(url) { (label) } }
            }
        }
    }
}

/// Renders the pager for a list sorted by name. `start_after` is the current page's cursor, and `last_name` is the next
/// page's cursor, if any.
pub fn render_name_pager(start_after: &str, last_name: Option<&str>) -> Html {
    render_pager(
        (!start_after.is_empty()).then(|| "?".into()),
        last_name.map(|name| ("Next", format!("?after={}", encode_url_component(name)))),
    )
}

pub fn render_indexing_notice(tables: &Tables) -> Html {
    html! { @if !tables.is_loaded { p .notice { "The server is still reading its tables, so some are not listed yet." } } }
}

/// Renders a card with `text` and a copy button.
pub fn render_snippet(title: &str, text: &str) -> Html {
    let button = html! { button .button.copy type="button" aria-label={ "Copy: " (title) } hidden { "Copy" } };
    render_card(title, button, html! { pre tabindex="0" { code { (render_highlighted_sql(text)) } } })
}

static TOKEN_REGEX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`[^`]*`|'[^']*'|\b[A-Z][A-Z_]+\b|^-- .*").expect("the pattern is valid"));

/// Renders `sql` with its strings, keywords and comments highlighted.
pub fn render_highlighted_sql(sql: &str) -> Html {
    let mut segments = Vec::new();
    let mut end = 0;
    for token in TOKEN_REGEX.find_iter(sql).filter(|token| !token.as_str().starts_with('`')) {
        let class = match token.as_str().as_bytes()[0] {
            b'\'' => "string",
            b'-' => "muted",
            _ => "keyword",
        };
        segments.push((&sql[end..token.start()], class, token.as_str()));
        end = token.end();
    }
    html! { @for (plain_text, class, token) in segments { (plain_text) span class=(class) { (token) } } (&sql[end..]) }
}

pub struct Bar {
    pub value: f64,
    pub label: String,
}

/// Renders a right-aligned bar chart with `slot_count` slots. `max_label` labels the maximum value.
pub fn render_chart(
    description: &str,
    bars: &[Bar],
    slot_count: usize,
    max_label: &str,
    axis_labels: [&str; 2],
) -> Html {
    let max_value = bars.iter().map(|bar| bar.value).fold(f64::MIN_POSITIVE, f64::max);
    let slot_count = slot_count.max(bars.len());
    html! {
        figure .chart {
            div .scale { (max_label) }
            svg role="img" aria-label=(description) viewBox={ "0 0 " (slot_count * 10) " 100" } preserveAspectRatio="none" {
                @for (bar, slot) in bars.iter().zip(slot_count - bars.len()..) {
                    // Enforce a minimum height, so that every positive value is visible.
                    @let height = if bar.value > 0.0 { (bar.value / max_value * 100.0).max(1.5) } else { 0.0 };
                    rect x=(slot * 10 + 1) width="8" y=(format!("{:.1}", 100.0 - height)) height=(format!("{height:.1}")) {
                        title { (bar.label) }
                    }
                }
            }
            figcaption { span { (axis_labels[0]) } span { (axis_labels[1]) } }
        }
    }
}
