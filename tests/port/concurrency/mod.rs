//! A seeded concurrency test of three servers that share a PostgreSQL store.
//!
//! Clients run random operations on random servers, while servers are killed and paused and their PostgreSQL sessions
//! are terminated. The recorded history is then verified by `checker`. A seed determines the random choices, but not
//! the thread schedule, so a failure saves its history.
//!
//! `SKEP_SEEDS=FIRST..END` sets the range of seeds, and `SKEP_SECONDS` sets a time limit.

mod checker;
mod cluster;
mod events;
mod history;
mod names;
mod random;
mod reads;
mod session;
mod workload;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};
use std::{env, fs};

use crate::support::wait_until;
use cluster::{Cluster, FAULTS};
use history::History;
use session::{Run, Session};

const DEFAULT_SEEDS: &str = "0..1";
const CLIENT_COUNT: usize = 9;

/// A run continues beyond `MIN_DURATION` until it has enough successful calls, so that a slow machine does not fail the
/// test.
const MIN_DURATION: Duration = Duration::from_secs(7);
const MAX_DURATION: Duration = Duration::from_mins(3);
/// The minimum time and the minimum number of calls between two faults.
const FAULT_INTERVAL: Duration = Duration::from_millis(400);
const CALLS_PER_FAULT: usize = 150;

/// The operations that must each succeed `MIN_SUCCESS_COUNT` times in a run.
const REQUIRED_OPERATIONS: [&str; 20] = [
    "create_database",
    "drop_database",
    "create_table_with_constraints",
    "drop_table",
    "rename",
    "rename across databases",
    "conditional alter",
    "alter under a lock",
    "add_partition",
    "drop_partition",
    "marker",
    "add_foreign_key",
    "grant_privileges",
    "fire_listener_event",
    "get_all_tables",
    "get_table_meta",
    "get_partition_names",
    "get_foreign_keys",
    "event id",
    "events",
];
const MIN_SUCCESS_COUNT: usize = 5;

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_three_servers_stay_consistent_under_faults() {
    let seeds = env::var("SKEP_SEEDS").unwrap_or(DEFAULT_SEEDS.into());
    let (first_seed, end_seed) = seeds.split_once("..").expect("SKEP_SEEDS is FIRST..END");
    let time_limit =
        env::var("SKEP_SECONDS").map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.parse().unwrap()));
    let start_time = Instant::now();
    for seed in
        (first_seed.parse().unwrap()..end_seed.parse().unwrap()).take_while(|_| start_time.elapsed() < time_limit)
    {
        let (history, server_log) = record_history(seed);
        let (call_count, event_count, fault_count) =
            (history.calls.len(), history.final_log.len(), history.faults.len());
        println!("seed {seed}: {call_count} calls, {event_count} events, {fault_count} faults");
        println!("acknowledged: {:?}", history.count_successes());

        let mut violations = checker::check_history(&history);
        // A background task's panic or deadlock reaches no client, and appears only in the log.
        let is_failure = |line: &&str| line.contains("panicked") || line.contains("deadlock");
        violations.extend(server_log.lines().find(is_failure).map(|line| format!("a server logged: {line}")));
        violations.extend(find_rare_operation(&history).map(|name| format!("too few calls of `{name}` succeeded")));
        if !violations.is_empty() {
            let path = format!("{}/concurrency-{seed}.txt", env!("CARGO_TARGET_TMPDIR"));
            fs::write(&path, format!("{history:#?}\n{server_log}")).unwrap();
            panic!("seed {seed} failed. Its history and the servers' log are in {path}\n{}", violations.join("\n"));
        }
    }
}

/// Runs the workload on a new store, and returns the history and the servers' log.
fn record_history(seed: u64) -> (History, String) {
    let run = Run::start();
    let server_log = scope(|threads| {
        // A panic drops `cluster` before the scope joins the clients, which ends their blocked calls.
        let mut cluster = Cluster::start(&run, seed);
        let mut session = Session::new(&run, seed, 0);
        workload::create_permanent_objects(&mut session);
        let client_threads = Vec::from_iter((1..=CLIENT_COUNT).map(|number| {
            let mut session = Session::new(&run, seed, number);
            threads.spawn(move || workload::run_operations(&mut session))
        }));
        let result = catch_unwind(AssertUnwindSafe(|| inject_faults(&run, &mut cluster, seed)));
        run.is_stopped.store(true, Ordering::Relaxed);
        result.unwrap_or_else(|payload| resume_unwind(payload));
        wait_until("all calls have returned", || client_threads.iter().all(|thread| thread.is_finished()));

        let final_server = cluster.start_final_server();
        session.read_final_state();
        final_server.read_log()
    });
    (run.history.into_inner(), server_log)
}

/// Injects each kind of fault in turn, until the run is complete.
fn inject_faults(run: &Run, cluster: &mut Cluster, seed: u64) {
    let start_time = Instant::now();
    for (fault_count, fault) in FAULTS.into_iter().cycle().skip(seed as usize % FAULTS.len()).enumerate() {
        let call_count = run.history.lock().calls.len();
        sleep(FAULT_INTERVAL);
        wait_until("the clients make progress", || run.history.lock().calls.len() >= call_count + CALLS_PER_FAULT);
        let is_covered = fault_count >= FAULTS.len() && find_rare_operation(&run.history.lock()).is_none();
        if start_time.elapsed() > if is_covered { MIN_DURATION } else { MAX_DURATION } {
            return;
        }
        cluster.inject_fault(fault);
    }
}

/// Returns a required operation that has too few successes.
fn find_rare_operation(history: &History) -> Option<&'static str> {
    let counts = history.count_successes();
    REQUIRED_OPERATIONS.into_iter().find(|name| counts.get(name).is_none_or(|count| *count < MIN_SUCCESS_COUNT))
}
