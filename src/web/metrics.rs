//! `/metrics`: the server's counters, and gauges that are computed for each scrape.
//!
//! No label value comes from a client, so the number of series is fixed.

use std::collections::BTreeSet;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use prometheus::{Gauge, GaugeVec, Opts, Registry, TextEncoder};

use super::app::{App, SharedState};
use crate::catalog::{Catalog, Error, Result};
use crate::text::to_epoch_millis;
use crate::wire::SpillQuota;
use crate::wire::hive::LockState;

/// The gauges of one scrape.
#[derive(Default)]
struct Gauges(Registry);

impl Gauges {
    fn add_gauge(&self, name: &str, help: &str, value: f64) -> prometheus::Result<()> {
        let gauge = Gauge::new(name, help)?;
        gauge.set(value);
        self.0.register(Box::new(gauge))
    }

    /// Adds one series for each of `samples`, which are pairs of a value of `label` and a gauge value.
    fn add_labeled_gauge(
        &self,
        name: &str,
        help: &str,
        label: &str,
        samples: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
    ) -> prometheus::Result<()> {
        let gauges = GaugeVec::new(Opts::new(name, help), &[label])?;
        for (label_value, value) in samples {
            gauges.with_label_values(&[label_value.as_ref()]).set(value);
        }
        self.0.register(Box::new(gauges))
    }
}

struct StoreStatus {
    size_bytes: f64,
    lock_counts: [(&'static str, f64); 2],
    file_operation_counts: [(&'static str, f64); 2],
}

pub(super) async fn serve_metrics(State(app): SharedState) -> Response {
    // If the store fails or times out, omit only the store gauges from the response.
    let store_status = app.pools.store_gauges.run_task(&app, |app| read_store_status(&app.config.catalog)).await.ok();
    let encode_response = |app: &App| encode_metrics(app, store_status).map_err(Error::internal);
    match app.pools.metrics_encoding.run_task(&app, encode_response).await {
        Ok(text) => ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response(),
        Err(cause) => (StatusCode::INTERNAL_SERVER_ERROR, format!("cannot encode metrics: {cause}\n")).into_response(),
    }
}

fn read_store_status(catalog: &Catalog) -> Result<StoreStatus> {
    let locks = catalog.lock_manager().list_locks(&Default::default())?;
    let lock_counts = [("held", LockState::ACQUIRED), ("waiting", LockState::WAITING)].map(|(label, state)| {
        let ids: BTreeSet<_> = locks.iter().filter(|lock| lock.state == state).map(|lock| lock.lock_id).collect();
        (label, ids.len() as f64)
    });
    let pending_operations = catalog.intent_manager().list_pending_file_operations()?;
    let file_operation_counts = [
        ("failing", pending_operations.failing_count as f64),
        ("suspended", pending_operations.suspended_count as f64),
    ];
    Ok(StoreStatus { size_bytes: catalog.get_store_size()? as f64, lock_counts, file_operation_counts })
}

fn encode_metrics(app: &App, store_status: Option<StoreStatus>) -> prometheus::Result<String> {
    let gauges = Gauges::default();
    add_server_gauges(&gauges, app)?;
    gauges.add_gauge(
        "skep_store_up",
        "Whether the store responded during this scrape.",
        store_status.is_some().into(),
    )?;
    if let Some(status) = store_status {
        gauges.add_gauge("skep_store_size_bytes", "The size of the store.", status.size_bytes)?;
        gauges.add_labeled_gauge("skep_locks", "Locks.", "state", status.lock_counts)?;
        let help = "File operations that are being retried, or require operator action.";
        gauges.add_labeled_gauge("skep_pending_file_operations", help, "state", status.file_operation_counts)?;
    }
    let mut families = app.config.options.monitor.metrics.gather_families();
    families.extend(gauges.0.gather());
    TextEncoder::new().encode_to_string(&families)
}

fn add_server_gauges(gauges: &Gauges, app: &App) -> prometheus::Result<()> {
    let (monitor, sync_health) = (&app.config.options.monitor, app.config.paimon.get_health());
    for (name, help, value) in [
        (
            "skep_start_time_seconds",
            "The start time of the server.",
            (to_epoch_millis(monitor.started_at) / 1000) as f64,
        ),
        ("skep_open_connections", "Open Thrift connections.", monitor.list_clients().len() as f64),
        (
            "skep_temporary_disk_bytes",
            "The size of the replies in temporary files.",
            SpillQuota::get_used_bytes() as f64,
        ),
        (
            "skep_paimon_sync_lag_seconds",
            "The longest time since a Paimon table was in sync.",
            sync_health.lag.as_secs_f64(),
        ),
        (
            "skep_paimon_sync_failing_tables",
            "Paimon tables whose last sync failed.",
            sync_health.failing_tables.len() as f64,
        ),
    ] {
        gauges.add_gauge(name, help, value)?;
    }
    let version = [(env!("CARGO_PKG_VERSION"), 1.0)];
    gauges.add_labeled_gauge("skep_build_info", "The running version.", "version", version)?;
    let counts_by_kind = app.index.get_counts_by_kind();
    let table_counts = counts_by_kind.iter().map(|(kind, count)| (kind.name().to_lowercase(), *count as f64));
    gauges.add_labeled_gauge("skep_tables", "Tables and views.", "kind", table_counts)
}
