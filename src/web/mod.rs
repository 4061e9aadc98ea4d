//! The read-only pages, the metrics and the health checks, over HTTP.
//!
//! Pages are rendered on the server and load no external resources. No page opens a table's files or takes time
//! proportional to its partition count. Names and comments are rendered only through `maud`, which escapes them.

mod activity;
mod app;
mod blocking;
mod guard;
mod index;
mod listen;
mod metrics;
mod pages;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use activity::Activity;
pub use app::WebConfig;
use app::{App, SharedState};
use blocking::Pools;
use index::Index;

/// The interval between background refreshes of the index and the call rates.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

/// Serves HTTP on `listener` until the future is dropped.
pub async fn serve(listener: TcpListener, web_config: WebConfig) {
    let app = Arc::new(App {
        config: web_config,
        index: Index::default(),
        activity: Activity::default(),
        pools: Pools::default(),
    });
    let serve_asset = |content_type: &'static str, text: &'static str| {
        get(move || async move { ([(CONTENT_TYPE, content_type)], text) })
    };
    let router = pages::build_router()
        .route("/metrics", get(metrics::serve_metrics))
        .route("/style.css", serve_asset("text/css; charset=utf-8", include_str!("assets/style.css")))
        .route("/script.js", serve_asset("text/javascript; charset=utf-8", include_str!("assets/script.js")))
        .route("/icon.svg", serve_asset("image/svg+xml", include_str!("assets/icon.svg")))
        .layer(from_fn_with_state(app.clone(), guard::check_request))
        // Health probes expose no data, so they skip authentication and the `Host` check.
        .merge(Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(check_readiness)))
        .with_state(app.clone());
    let accept_loop = listen::accept_connections(listener, router, app.config.options.clone());
    tokio::join!(accept_loop, run_sampling_loop(&app), run_refresh_loop(&app));
}

async fn run_sampling_loop(app: &App) {
    loop {
        app.activity.record_sample(&app.config.options.monitor);
        sleep(REFRESH_INTERVAL).await;
    }
}

async fn run_refresh_loop(app: &Arc<App>) {
    loop {
        let app = app.clone();
        if let Ok(Err(cause)) = spawn_blocking(move || app.index.refresh(&app.config.catalog)).await {
            tracing::debug!("cannot refresh the table index: {cause}");
        }
        sleep(REFRESH_INTERVAL).await;
    }
}

/// Handles `/readyz`. The endpoint is unauthenticated, so corruption details are reported only in the log.
async fn check_readiness(State(app): SharedState) -> (StatusCode, &'static str) {
    let probe_store = |app: &App| Ok((app.config.catalog.get_uuid(), app.config.store_health.find_corruption()));
    match app.pools.readiness.run_task(&app, probe_store).await {
        Ok((_, Some(_))) => (StatusCode::SERVICE_UNAVAILABLE, "the store is corrupt: see the server's log\n"),
        Ok((Ok(_), None)) => (StatusCode::OK, "ready\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the store is not responding\n"),
    }
}
