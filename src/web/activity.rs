//! Call rates and latencies over the last few minutes, from samples of the monitor's cumulative counts.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::server::{BUCKET_MICROS, CallCounts, Monitor};

const SAMPLE_INTERVAL: Duration = Duration::from_secs(5);
/// The number of samples in five minutes.
pub(super) const MAX_SAMPLES: usize = 60;

#[derive(Default)]
pub(super) struct Activity(Mutex<VecDeque<Sample>>);

struct Sample {
    time: Instant,
    counts: BTreeMap<&'static str, CallCounts>,
}

/// The call statistics since the oldest sample.
pub(super) struct RecentActivity {
    pub seconds: f64,
    /// The call counts per method, in descending order of call count.
    pub methods: Vec<(&'static str, CallCounts)>,
    /// The calls per second between consecutive samples, oldest first.
    pub rates: Vec<f64>,
}

impl Sample {
    fn from_monitor(monitor: &Monitor) -> Self {
        Self { time: Instant::now(), counts: monitor.metrics.get_counts() }
    }

    fn count_calls(&self) -> u64 {
        self.counts.values().map(CallCounts::call_count).sum()
    }

    /// Returns the seconds since `earlier_sample`, with a minimum of 1 so that a single call does not cause a rate
    /// spike.
    fn seconds_since(&self, earlier_sample: &Sample) -> f64 {
        (self.time - earlier_sample.time).as_secs_f64().max(1.0)
    }
}

impl Activity {
    /// Records a sample of `monitor` if `SAMPLE_INTERVAL` has elapsed since the last sample.
    pub fn record_sample(&self, monitor: &Monitor) {
        let mut samples = self.0.lock();
        if samples.back().is_none_or(|last| last.time.elapsed() >= SAMPLE_INTERVAL) {
            if samples.len() == MAX_SAMPLES {
                samples.pop_front();
            }
            samples.push_back(Sample::from_monitor(monitor));
        }
    }

    pub fn summarize_recent(&self, monitor: &Monitor) -> RecentActivity {
        let samples = self.0.lock();
        let current_sample = Sample::from_monitor(monitor);
        let oldest_sample = samples.front().unwrap_or(&current_sample);
        let subtract_oldest_counts = |(method, counts): (&&'static str, &CallCounts)| {
            let earlier_counts = oldest_sample.counts.get(method).cloned().unwrap_or_default();
            let counts_by_latency =
                std::array::from_fn(|index| counts.counts_by_latency[index] - earlier_counts.counts_by_latency[index]);
            let (refused_count, failed_count) = (
                counts.refused_count - earlier_counts.refused_count,
                counts.failed_count - earlier_counts.failed_count,
            );
            (*method, CallCounts { counts_by_latency, refused_count, failed_count })
        };
        let mut methods: Vec<_> = current_sample
            .counts
            .iter()
            .map(subtract_oldest_counts)
            .filter(|(_, counts)| counts.call_count() > 0)
            .collect();
        methods.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.call_count()));
        let sample_pairs = samples.iter().zip(samples.iter().skip(1).chain([&current_sample]));
        let rates = sample_pairs
            .map(|(start, end)| (end.count_calls() - start.count_calls()) as f64 / end.seconds_since(start))
            .collect();
        RecentActivity { seconds: current_sample.seconds_since(oldest_sample), methods, rates }
    }
}

/// Returns the latency quantile at `fraction`, in microseconds, interpolating linearly within a bucket.
pub(super) fn estimate_quantile(counts: &CallCounts, fraction: f64) -> f64 {
    let (mut remaining_count, mut lower_bound) = (counts.call_count() as f64 * fraction, 0.0);
    for (count, upper_bound) in
        counts.counts_by_latency.map(|count| count as f64).into_iter().zip(BUCKET_MICROS.map(|bound| bound as f64))
    {
        if count > 0.0 && remaining_count <= count {
            return lower_bound + (upper_bound - lower_bound) * remaining_count / count;
        }
        (remaining_count, lower_bound) = (remaining_count - count, upper_bound);
    }
    lower_bound
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_fall_within_their_buckets() {
        let mut counts = CallCounts::default();
        (counts.counts_by_latency[2], counts.counts_by_latency[BUCKET_MICROS.len()]) = (80, 20);
        assert_eq!([0.4, 0.8, 0.99].map(|fraction| estimate_quantile(&counts, fraction)), [75.0, 100.0, 30e6]);
    }
}
