//! Measures how much one client's heavy load delays the short calls of other clients, and the server's peak memory.

mod loads;

use std::thread;
use std::time::{Duration, Instant};

use skep::wire::calls::Heartbeat;
use skep::wire::hive::HeartbeatRequest;

use crate::Arguments;
use crate::cases::{build_get_table, build_lock, build_unlock};
use crate::data::{DATABASE, Dataset};
use crate::probe::{Probe, Timings};
use crate::report::{emphasize_if, format_duration, print_heading, print_row};
use crate::server::Skep;
use loads::{Load, LoadSizes};

const DATASET: Dataset = Dataset { table_count: 16, partition_count: 100 };
/// The interval at which each monitored call is sent.
const CALL_INTERVAL: Duration = Duration::from_millis(5);
const P99_GOAL: Duration = Duration::from_millis(10);

pub fn run_isolation_benchmark(arguments: &Arguments) {
    report_store("SQLite", Skep::start_on_sqlite(), arguments);
    if let Some(url) = arguments.postgres.first() {
        report_store("PostgreSQL", Skep::start_on_postgres(url), arguments);
    }
}

fn report_store(store_name: &str, mut skep: Skep, arguments: &Arguments) {
    let sizes = LoadSizes::from_percent(arguments.load_percent);
    DATASET.populate_catalog(&skep.target);
    loads::create_tables(&skep.target, &sizes);
    skep.restart();
    let columns = ["Duration", "get_table p99 (max)", "heartbeat p99 (max)", "Peak memory"];
    print_heading(&format!("Load on {store_name}"), columns.map(String::from));
    for load in loads::list_loads(&sizes).iter().filter(|load| arguments.is_selected(&load.name)) {
        report_load(load, &sizes, &skep);
        // A restart resets the peak memory, and ends the calls that the load abandoned.
        skep.kill_and_restart();
    }
}

fn report_load(load: &Load, sizes: &LoadSizes, skep: &Skep) {
    let (mut reader, mut lock_holder) = (Probe::connect(&skep.target), Probe::connect(&skep.target));
    let lock = lock_holder.call(build_lock("monitored"));
    let mut get_table = || reader.try_call(build_get_table(DATABASE, DATASET.pick_table_name(0))).is_ok();
    let request = HeartbeatRequest { lock_id: Some(lock.lock_id), txn_id: None };
    let mut send_heartbeat = || lock_holder.try_call(Heartbeat { request: request.clone() }).is_ok();
    // The first calls to a new process open its connections to the store.
    assert!(get_table() && send_heartbeat());

    let run_load = (load.prepare)(&skep.target, sizes);
    let cells = thread::scope(|scope| {
        let load_thread = scope.spawn(|| {
            let start_time = Instant::now();
            run_load();
            start_time.elapsed()
        });
        let is_finished = || load_thread.is_finished();
        let (get_table_cell, heartbeat_cell) = thread::scope(|scope| {
            let heartbeat_thread = scope.spawn(|| monitor_call(send_heartbeat, is_finished));
            // Not on this thread, whose allocator may stall on the memory that `prepare` has freed.
            let get_table_thread = scope.spawn(|| monitor_call(get_table, is_finished));
            (get_table_thread.join().unwrap(), heartbeat_thread.join().unwrap())
        });
        let peak_memory = format!("{:.0} MB", skep.read_memory_megabytes("VmHWM"));
        [format_duration(load_thread.join().unwrap()), get_table_cell, heartbeat_cell, peak_memory]
    });
    print_row(&load.name, cells);
    lock_holder.call(build_unlock(lock));
}

/// Calls `send_call`, which returns whether it succeeded, every `CALL_INTERVAL` until `is_finished`. Returns the p99
/// and the maximum latency, in bold if the p99 misses its goal or a call failed.
fn monitor_call(mut send_call: impl FnMut() -> bool, is_finished: impl Fn() -> bool) -> String {
    let (mut samples, mut failure_count) = (Vec::new(), 0);
    while samples.is_empty() || !is_finished() {
        let start_time = Instant::now();
        failure_count += usize::from(!send_call());
        let latency = start_time.elapsed();
        // Correct for coordinated omission: the calls that were due during a stall would have waited for its end.
        samples.extend(std::iter::successors(Some(latency), |latency| latency.checked_sub(CALL_INTERVAL)));
        thread::sleep(CALL_INTERVAL.saturating_sub(latency));
    }
    let max_latency = *samples.iter().max().expect("there is a sample");
    let p99 = Timings::from_samples(samples).p99;
    let failures = if failure_count > 0 { format!(", {failure_count} failed") } else { String::new() };
    let text = format!("{} ({}){failures}", format_duration(p99), format_duration(max_latency));
    emphasize_if(p99 >= P99_GOAL || failure_count > 0, text)
}
