//! The pages: their routes, and the layout that they share.

mod components;
mod connect;
mod database;
mod history;
mod overview;
mod partitions;
mod search;
mod table;
mod table_header;
mod types;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html as HtmlResponse, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use maud::{DOCTYPE, Html, html};

use self::types::{Page, PageRequest};
use super::app::{App, SharedState};
use super::guard;
use crate::catalog::{Entity, Error, Result};
use crate::secrets::mask_text;

pub(super) fn build_router() -> Router<Arc<App>> {
    Router::new()
        .route("/", build_page_route(overview::render_page))
        .route("/connect", build_page_route(connect::render_page))
        .route("/search", build_page_route(search::render_page))
        .route("/suggest", build_fragment_route(search::render_suggestions))
        .route("/database/{name}", build_page_route(database::render_page))
        .route("/table/{name}", build_page_route(table::render_page))
        .route("/table/{name}/partitions", build_page_route(partitions::render_page))
        .route("/table/{name}/history", build_page_route(history::render_page))
        .fallback(async || render_error(&Error::NotFound(Entity::Other, "this page".into())))
}

fn build_page_route(render: fn(&App, &PageRequest) -> Result<Page>) -> MethodRouter<Arc<App>> {
    build_fragment_route(move |app, request| render(app, request).map(render_layout))
}

fn build_fragment_route(
    render: impl Fn(&App, &PageRequest) -> Result<Html> + Copy + Send + Sync + 'static,
) -> MethodRouter<Arc<App>> {
    get(
        move |State(app): SharedState,
              name: Option<Path<String>>,
              headers: HeaderMap,
              Query(request): Query<PageRequest>| async move {
            let (name, host) =
                (name.map(|path| path.0).unwrap_or_default(), guard::get_host(&headers).unwrap_or_default());
            let request = PageRequest { name, host, ..request };
            match app.pools.pages.run_task(&app, move |app| render(app, &request)).await {
                Ok(markup) => HtmlResponse(markup.into_string()).into_response(),
                Err(error) => render_error(&error),
            }
        },
    )
}

fn render_error(error: &Error) -> Response {
    let (status, title) = match error {
        Error::NotFound(..) => (StatusCode::NOT_FOUND, "Not found"),
        Error::Unavailable(_) | Error::StoreUnavailable(_) => {
            (StatusCode::SERVICE_UNAVAILABLE, "The catalog is unavailable")
        }
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "This page cannot be shown"),
    };
    let body = html! {
        h1 { (title) }
        p .lead { (mask_text(&error.to_string())) }
        p { a href="/" { "Go to the overview" } }
    };
    (status, HtmlResponse(render_layout(Page { title: title.into(), body }).into_string())).into_response()
}

fn render_layout(Page { title, body }: Page) -> Html {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · Skep" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/style.css";
                script src="/script.js" defer {}
            }
            body {
                a .skip href="#main" { "Skip to the content" }
                header .top {
                    a .brand href="/" { img src="/icon.svg" alt="" width="26" height="26"; "Skep" }
                    form #finder role="search" action="/search" {
                        input #query type="search" name="q" autocomplete="off" spellcheck="false" maxlength="200"
                            placeholder="Search tables and columns" aria-label="Search databases, tables and columns";
                        kbd aria-hidden="true" { "/" }
                        div #suggestions aria-live="polite" hidden {}
                    }
                    nav aria-label="Site" { a href="/connect" { "Connect" } }
                }
                main #main { (body) }
            }
        }
    }
}
