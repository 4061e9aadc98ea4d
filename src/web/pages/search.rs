//! Search across databases, tables and columns. The results page and the suggestion list use the same results.

use maud::{Html, html};
use regex::{Regex, RegexBuilder};

use super::components::{
    build_database_url, build_table_url, encode_url_component, render_badge, render_empty_state, render_indexing_notice,
};
use super::types::{Page, PageRequest};
use crate::catalog::{Error, Result};
use crate::text::format_number;
use crate::web::app::App;
use crate::web::index::split_name;

/// The maximum number of matches of each kind, in the suggestions and on the results page.
const MAX_SUGGESTIONS: usize = 8;
const MAX_RESULTS: usize = 100;
/// The maximum query length in bytes, which is at least the maximum name length.
const MAX_QUERY_BYTES: usize = 800;

pub fn render_page(app: &App, request: &PageRequest) -> Result<Page> {
    let body = html! {
        h1 { "Search" }
        p .lead { "Names that contain " code { (request.q) } }
        section .card { (render_results(app, &request.q, MAX_RESULTS)?) }
    };
    Ok(Page { title: "Search".into(), body })
}

pub fn render_suggestions(app: &App, request: &PageRequest) -> Result<Html> {
    render_results(app, &request.q, MAX_SUGGESTIONS)
}

/// The top `limit` matches: exact, then prefix, then substring matches, each in insertion order.
struct TopMatches<T> {
    ranks: [Vec<T>; 3],
    limit: usize,
    match_count: usize,
}

impl<T> TopMatches<T> {
    fn new(limit: usize) -> Self {
        Self { ranks: Default::default(), limit, match_count: 0 }
    }

    fn add_if_matching(&mut self, name: &str, query: &str, item: T) {
        if name.contains(query) {
            let rank = match name.strip_prefix(query) {
                Some("") => 0,
                Some(_) => 1,
                None => 2,
            };
            if self.ranks[rank].len() < self.limit {
                self.ranks[rank].push(item);
            }
            self.match_count += 1;
        }
    }

    fn items(&self) -> impl Iterator<Item = &T> {
        self.ranks.iter().flatten().take(self.limit)
    }

    fn render_heading(&self, title: &str) -> Html {
        html! {
            @if self.match_count > 0 {
                h2 {
                    (title)
                    @if self.match_count > self.limit {
                        span { (self.limit) " of " (format_number(self.match_count as i64)) }
                    }
                }
            }
        }
    }
}

fn render_results(app: &App, input: &str, limit: usize) -> Result<Html> {
    let input = input.replace(['`', '\n'], "");
    let input = input[..input.floor_char_boundary(MAX_QUERY_BYTES)].trim();
    if input.is_empty() {
        return Ok(render_empty_state("Type part of the name of a database, table or column."));
    }
    let query = input.to_lowercase();
    let lowercase_pattern = Regex::new(&regex::escape(&query)).map_err(Error::internal)?;
    let pattern = RegexBuilder::new(&regex::escape(input)).case_insensitive(true).build().map_err(Error::internal)?;

    let names = app.config.catalog.list_all_database_names()?;
    let mut databases = TopMatches::new(limit);
    names.iter().for_each(|name| databases.add_if_matching(name, &query, name));

    let index = app.index.read_refreshed(&app.config.catalog)?;
    let (mut tables, is_qualified) = (TopMatches::new(limit), query.contains('.'));
    let mut columns = Vec::new();
    for (table, entry) in index.iter() {
        if lowercase_pattern.is_match(table) {
            tables.add_if_matching(if is_qualified { table } else { split_name(table).1 }, &query, (table, entry.kind));
        }
        if columns.len() <= limit && lowercase_pattern.is_match(&entry.folded_columns) {
            columns.extend(entry.columns().filter(|name| pattern.is_match(name)).map(|name| (name, table, entry.kind)));
        }
    }

    Ok(html! {
        (render_indexing_notice(&index))
        @if databases.match_count + tables.match_count + columns.len() == 0 {
            (render_empty_state("No matching names."))
        }
        div .results {
            (tables.render_heading("Tables"))
            @for (name, kind) in tables.items() {
                a href=(build_table_url(name)) { span { (render_highlighted_name(name, &pattern)) } (render_badge(*kind)) }
            }
            (databases.render_heading("Databases"))
            @for name in databases.items() { a href=(build_database_url(name)) { span { (render_highlighted_name(name, &pattern)) } } }
            @if !columns.is_empty() { h2 { "Columns" @if columns.len() > limit { span { "the first " (limit) } } } }
            @for (name, table, kind) in columns.iter().take(limit) {
                a href={ (build_table_url(table)) "#column-" (encode_url_component(name)) } {
                    span { (render_highlighted_name(name, &pattern)) span .muted { " in " (table) } } (render_badge(*kind))
                }
            }
        }
    })
}

fn render_highlighted_name(name: &str, pattern: &Regex) -> Html {
    match pattern.find_iter(name).last() {
        Some(last_match) => {
            html! { (name[..last_match.start()]) mark { (last_match.as_str()) } (name[last_match.end()..]) }
        }
        None => html! { (name) },
    }
}
