//! Benchmarks Skep with a small and a large catalog: latencies that should be constant, memory usage and disk usage.

use std::thread;
use std::time::Duration;

use skep::wire::calls::AddPartitions;

use crate::Target;
use crate::cases::{build_filter_call, build_get_table, create_scratch_table};
use crate::data::{self, DATABASE, Dataset, SCRATCH};
use crate::probe::Probe;
use crate::report::{format_duration, print_heading, print_row};
use crate::sampler::time_named_case;
use crate::server::Skep;

/// The maximum partition count of one call. Such a call is about half of the message size limit.
const MAX_BATCH_SIZE: usize = 100_000;
const LOOKUP_CASES: [&str; 4] = ["get_table", "get_partition", "100 partitions by name", "100 partitions by first key"];
const LISTING_CASES: [&str; 3] = ["all table names", "all partition names", "1% of partitions by second key"];

pub fn run_scale_benchmark(partition_count: usize, budget: Duration) {
    let datasets = [
        Dataset { table_count: 100, partition_count: 100 },
        Dataset { table_count: partition_count / 10, partition_count },
    ];
    let [small_results, large_results] = datasets.each_ref().map(|data| measure_catalog(data, budget));
    let format_heading = |data: &Dataset| format!("{} tables, {} partitions", data.table_count, data.partition_count);
    print_heading("", datasets.iter().map(format_heading));
    for ((name, small), (_, large)) in small_results.into_iter().zip(large_results) {
        print_row(name, [small, large]);
    }
}

fn measure_catalog(data: &Dataset, budget: Duration) -> Vec<(&'static str, String)> {
    eprintln!("filling Skep with {} partitions", data.partition_count);
    let mut skep = Skep::start_on_sqlite();
    data.populate_catalog(&skep.target);
    let format_megabytes = |size: f64| format!("{size:.0} MB");
    let mut measurements =
        vec![("Memory, at most, while filling", format_megabytes(skep.read_memory_megabytes("VmHWM")))];
    measurements.push(("Start to first reply", format_duration(skep.restart())));
    skep.wait_until_idle();
    measurements
        .push(("Memory when idle, with the search index", format_megabytes(skep.read_memory_megabytes("VmRSS"))));
    let target = skep.target.clone();
    for case in LOOKUP_CASES.into_iter().chain(LISTING_CASES) {
        measurements.push((case, format_duration(time_named_case(case, &target, data, budget).median)));
    }

    let fetch_partitions = |probe: &mut Probe| {
        let partition_count = data.partition_count.min(MAX_BATCH_SIZE);
        assert_eq!(
            probe
                .time_call(build_filter_call(format!("s < 'day{:05}'", partition_count / data::PARTITIONS_PER_DAY)))
                .len(),
            partition_count
        );
    };
    let (elapsed, p99) = time_with_concurrent_reader(&target, data, fetch_partitions);
    measurements.extend([("Fetch up to 100,000 partitions", elapsed), ("get_table's p99 meanwhile", p99)]);
    measurements
        .push(("Memory, at most, through all those reads", format_megabytes(skep.read_memory_megabytes("VmHWM"))));
    for case in ["cascade a column to all partitions", "rename the partitioned table", "drop the partitioned table"] {
        measurements.push((case, format_duration(time_named_case(case, &target, data, budget).median)));
    }

    skep.restart();
    let (target, initial_store_size, partition_count) =
        (skep.target.clone(), skep.get_store_size(), data.partition_count.min(MAX_BATCH_SIZE));
    create_scratch_table(&mut Probe::connect(&target), "batch", true);
    let partitions = data::build_partitions(&data::build_table(SCRATCH, "batch", true), 0..partition_count);
    let (elapsed, p99) = time_with_concurrent_reader(&target, data, |probe| {
        assert_eq!(probe.time_call(AddPartitions { partitions }), partition_count as i32)
    });
    measurements.extend([("Add up to 100,000 partitions in one call", elapsed), ("get_table's p99 meanwhile", p99)]);
    measurements.push(("Memory, at most, for that call", format_megabytes(skep.read_memory_megabytes("VmHWM"))));
    skep.restart();
    measurements.push((
        "Store per partition, with its event",
        format!("{} bytes", (skep.get_store_size() - initial_store_size) / partition_count as u64),
    ));
    measurements
}

/// Returns the time of the call that `work` makes, and the p99 of `get_table` on another connection during that call.
fn time_with_concurrent_reader(
    target: &Target,
    data: &Dataset,
    work: impl FnOnce(&mut Probe) + Send,
) -> (String, String) {
    let (mut worker, mut reader) = (Probe::connect(target), Probe::connect(target));
    thread::scope(|scope| {
        let worker_thread = scope.spawn(|| work(&mut worker));
        for round in (0..).take_while(|round| *round == 0 || !worker_thread.is_finished()) {
            reader.time_call(build_get_table(DATABASE, data.pick_table_name(round)));
            // Without a pause, the fast calls between stalls would dominate the percentile.
            thread::sleep(Duration::from_micros(500));
        }
    });
    (format_duration(worker.compute_timings().median), format_duration(reader.compute_timings().p99))
}
