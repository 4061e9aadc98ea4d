//! The run in which Skep and Hive reach PostgreSQL through the relay, with a round trip of 1 ms.

use std::time::Duration;

use crate::cases::{self, Case, CaseKind};
use crate::comparison::Comparison;
use crate::relay::RelayControl;
use crate::report::{format_duration, format_rate, format_ratio, print_heading, print_row};
use crate::sampler::{DEFAULT_MIN_ROUNDS, Sampler};
use crate::server::Skep;
use crate::{Arguments, throughput};

const ROUND_TRIP_TIME: Duration = Duration::from_millis(1);
/// The delay that is added to count a call's round trips. Must be much longer than the variation in a call's latency.
const COUNTING_DELAY: Duration = Duration::from_millis(20);
const SPEEDUP_GOAL: f64 = 10.0;

pub fn run_delayed_benchmark(arguments: &Arguments, control_address: &str) {
    let mut servers = vec![Skep::start_on_postgres(&arguments.postgres[0])];
    let baseline = arguments.baseline.as_ref().zip(arguments.postgres.get(1));
    servers.extend(baseline.map(|(binary, url)| Skep::start_baseline(binary, Some(url))));
    let comparison = Comparison::populate(servers, arguments);
    let relay = RelayControl::calibrate(control_address, &arguments.postgres[0], ROUND_TRIP_TIME);
    let [median, p99, delay] = [relay.round_trip.median, relay.round_trip.p99, relay.delay]
        .map(|duration| format!("{:.2} ms", duration.as_secs_f64() * 1e3));
    println!("\nRound trip to PostgreSQL: {median} (p99 {p99}), with a relay delay of {delay}.");
    let build_columns = |names: &[&str]| {
        Vec::from_iter(comparison.list_target_names().into_iter().chain(names.iter().map(ToString::to_string)))
    };

    for (title, is_write) in [("Read", false), ("Write", true)] {
        print_heading(title, build_columns(&["Speedup", "Skep's round trips", "Meets goal"]));
        cases::list_cases()
            .filter(|case| case.kind.is_write() == is_write && !case.kind.is_long_running())
            .filter(|case| arguments.is_selected(case.name))
            .for_each(|case| report_case(case, &comparison, &relay, arguments));
    }

    print_heading("Calls per second", build_columns(&["Speedup", "Meets goal"]));
    throughput::measure_workloads(&comparison, arguments, Some(&relay), |name, rates| {
        let speedup = comparison.compute_speedup(rates, 0);
        let goal_cells = [format_ratio(speedup), format_goal(speedup, false)];
        print_row(name, rates.iter().copied().map(format_rate).chain(goal_cells));
    });
}

fn report_case(case: &Case, comparison: &Comparison, relay: &RelayControl, arguments: &Arguments) {
    let mut sampler = Sampler::connect(case, &comparison.targets, &comparison.data);
    // The warm-up has no delay, so that it runs more rounds for Hive's JIT compiler.
    sampler.run_pass(arguments.time, 1);
    let timings = relay.run_with_delay(relay.delay, || sampler.run_pass(arguments.time, arguments.min_rounds.get()));

    // Each sequential round trip adds `COUNTING_DELAY` to the call's time.
    sampler.retain_first_target();
    let counting_timings =
        relay.run_with_delay(relay.delay + COUNTING_DELAY, || sampler.run_pass(Duration::ZERO, DEFAULT_MIN_ROUNDS));
    let added_time = counting_timings[0].median.saturating_sub(timings[0].median);
    let round_trip_count = added_time.div_duration_f64(COUNTING_DELAY).round() as usize;

    let rates = Vec::from_iter(timings.iter().map(|timings| Some(timings.compute_rate())));
    let speedup = comparison.compute_speedup(&rates, 0);
    let meets_round_trip_goal = round_trip_count <= 1 && (!case.kind.is_write() || case.kind == CaseKind::Lock);
    let goal_cells = [format_ratio(speedup), round_trip_count.to_string(), format_goal(speedup, meets_round_trip_goal)];
    print_row(case.name, timings.iter().map(|timings| format_duration(timings.median)).chain(goal_cells));
}

/// Formats the "Meets goal" cell. The cell is empty if the goal depends on `speedup` and no Hive was measured.
fn format_goal(speedup: Option<f64>, meets_round_trip_goal: bool) -> String {
    let text = match speedup {
        Some(SPEEDUP_GOAL..) => "Yes",
        _ if meets_round_trip_goal => "Yes: one round trip",
        Some(_) => "**No**",
        None => "",
    };
    text.into()
}
