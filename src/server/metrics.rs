//! The Prometheus metrics of Thrift calls and connections.
//!
//! Every method's series are created at startup, so `rate()` includes a method's first calls, and recording a call
//! takes a few atomic operations: no label look-up, lock or allocation.

use std::collections::BTreeMap;
use std::time::Duration;

use prometheus::core::Metric;
use prometheus::proto::MetricFamily;
use prometheus::{
    Histogram, IntCounter, Registry, register_histogram_vec_with_registry, register_int_counter_vec_with_registry,
    register_int_counter_with_registry,
};

use crate::wire::calls::METHODS;

/// The upper bounds of the latency buckets, in microseconds. A final bucket holds all slower calls. Each bound adds
/// one series per method.
pub const BUCKET_MICROS: [u64; 11] =
    [10, 50, 100, 250, 1_000, 5_000, 25_000, 100_000, 1_000_000, 5_000_000, 30_000_000];

#[derive(Clone, Copy)]
pub(super) enum CallStatus {
    Succeeded,
    /// The request was invalid or not applicable, as when its table does not exist.
    Refused,
    /// The call failed because of an error in the server or its store.
    Failed,
}

/// A snapshot of one method's metrics.
#[derive(Clone, Default)]
pub struct CallCounts {
    /// The number of calls in each latency bucket. It is not cumulative.
    pub counts_by_latency: [u64; BUCKET_MICROS.len() + 1],
    pub refused_count: u64,
    pub failed_count: u64,
}

impl CallCounts {
    pub fn call_count(&self) -> u64 {
        self.counts_by_latency.iter().sum()
    }
}

struct MethodMetrics {
    call_count: IntCounter,
    refused_call_count: IntCounter,
    failed_call_count: IntCounter,
    duration: Histogram,
}

pub struct Metrics {
    registry: Registry,
    /// The metrics of each method, in the order of `METHODS`.
    methods: Vec<MethodMetrics>,
    pub(super) unknown_call_count: IntCounter,
    pub(super) connection_count: IntCounter,
    pub dropped_log_line_count: IntCounter,
}

impl Metrics {
    pub(super) fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let call_counts =
            register_int_counter_vec_with_registry!("skep_calls_total", "Thrift calls.", &["method"], registry)?;
        let error_counts = register_int_counter_vec_with_registry!(
            "skep_call_errors_total",
            "Calls that failed with a client error (refused) or a server error (failed).",
            &["method", "kind"],
            registry
        )?;
        let durations = register_histogram_vec_with_registry!(
            "skep_call_duration_seconds",
            "The time from dispatching a call until its reply is built.",
            &["method"],
            BUCKET_MICROS.map(|micros| micros as f64 / 1e6).to_vec(),
            registry
        )?;
        let unknown_call_count = register_int_counter_with_registry!(
            "skep_unknown_calls_total",
            "Calls of methods that Skep does not serve.",
            registry
        )?;
        let connection_count =
            register_int_counter_with_registry!("skep_connections_total", "Accepted Thrift connections.", registry)?;
        let dropped_log_line_count = register_int_counter_with_registry!(
            "skep_dropped_log_lines_total",
            "Log lines that were dropped, because stderr was not read.",
            registry
        )?;
        let methods = METHODS.iter().map(|method| MethodMetrics {
            call_count: call_counts.with_label_values(&[method.name]),
            refused_call_count: error_counts.with_label_values(&[method.name, "refused"]),
            failed_call_count: error_counts.with_label_values(&[method.name, "failed"]),
            duration: durations.with_label_values(&[method.name]),
        });
        Ok(Self { registry, methods: methods.collect(), unknown_call_count, connection_count, dropped_log_line_count })
    }

    /// Records a call of `METHODS[method_index]`.
    pub(super) fn record_call(&self, method_index: usize, elapsed: Duration, status: CallStatus) {
        let method = &self.methods[method_index];
        method.call_count.inc();
        method.duration.observe(elapsed.as_secs_f64());
        match status {
            CallStatus::Succeeded => {}
            CallStatus::Refused => method.refused_call_count.inc(),
            CallStatus::Failed => method.failed_call_count.inc(),
        }
    }

    /// Returns the current value of every series. This reads `/proc`, for the process metrics.
    pub fn gather_families(&self) -> Vec<MetricFamily> {
        self.registry.gather()
    }

    /// Returns the counts since startup for each method that has been called.
    pub fn get_counts(&self) -> BTreeMap<&'static str, CallCounts> {
        let called_methods = METHODS.iter().zip(&self.methods).filter(|(_, metrics)| metrics.call_count.get() > 0);
        called_methods.map(|(method, metrics)| (method.name, metrics.get_counts())).collect()
    }

    /// The number of connections accepted since startup.
    pub fn get_connection_count(&self) -> u64 {
        self.connection_count.get()
    }
}

impl MethodMetrics {
    fn get_counts(&self) -> CallCounts {
        let metric = self.duration.metric();
        let histogram = metric.get_histogram();
        let totals = histogram.get_bucket().iter().map(|bucket| bucket.cumulative_count());
        let mut counts = CallCounts {
            refused_count: self.refused_call_count.get(),
            failed_count: self.failed_call_count.get(),
            ..CallCounts::default()
        };
        let mut previous_total = 0;
        for (count, total) in counts.counts_by_latency.iter_mut().zip(totals.chain([histogram.get_sample_count()])) {
            *count = total - previous_total;
            previous_total = total;
        }
        counts
    }
}
