//! A seeded simulation of two servers that share a store and a warehouse.
//!
//! The simulation runs random operations. Before any call to the store or to storage, it may inject an error, a lost
//! reply, a crash, a pause with or without a takeover, or the restore of an older dump. It is single-threaded: a pause
//! runs other steps from inside the paused call. The invariants listed in [`crate::catalog::files`] are checked against
//! a model.
//!
//! `SKEP_SEEDS=FIRST..END` sets the range of seeds, and `SKEP_SECONDS` sets a time limit.

mod clock;
mod cluster;
mod model;
mod operations;
mod storage;

use std::collections::BTreeMap;
use std::env;
use std::time::{Duration, Instant};

use cluster::Cluster;

const DEFAULT_SEEDS: &str = "0..100";

/// The events that must each occur at least once with the default seeds, for adequate coverage.
const REQUIRED_EVENTS: [&str; 8] =
    ["commit", "rejection", "error", "crash", "pause", "takeover", "logical restore", "physical restore"];

#[test]
fn file_operations_keep_their_invariants_under_faults() {
    let seeds = env::var("SKEP_SEEDS").unwrap_or(DEFAULT_SEEDS.into());
    let (first_seed, end_seed) = seeds.split_once("..").expect("SKEP_SEEDS is FIRST..END");
    let time_limit =
        env::var("SKEP_SECONDS").map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.parse().unwrap()));
    let (start_time, mut event_counts) = (Instant::now(), BTreeMap::new());
    for seed in
        (first_seed.parse().unwrap()..end_seed.parse().unwrap()).take_while(|_| start_time.elapsed() < time_limit)
    {
        for event in Cluster::run(seed).into_iter().chain(["seed"]) {
            *event_counts.entry(event).or_insert(0_u64) += 1;
        }
    }
    println!("{event_counts:?}");
    if seeds == DEFAULT_SEEDS {
        assert_eq!(
            Vec::from_iter(REQUIRED_EVENTS.into_iter().filter(|event| !event_counts.contains_key(event))),
            [""; 0]
        );
    }
}
