//! The benchmark run without added latency: Skep on SQLite, and on a PostgreSQL on loopback.

use crate::cases::{self, Case};
use crate::comparison::Comparison;
use crate::lower_bound::measure_lower_bound;
use crate::report::{emphasize_if, format_duration, format_rate, format_ratio, print_heading, print_row};
use crate::sampler::Sampler;
use crate::server::Skep;
use crate::{Arguments, Kind, chart, throughput};

pub fn run_loopback_benchmark(arguments: &Arguments) {
    let comparison = Comparison::populate(start_servers(arguments), arguments);
    let skep_indexes = 0..comparison.servers.len();
    let speedup_columns = comparison.servers.iter().map(|skep| format!("Speedup of {}", skep.target.name));
    let columns = [comparison.list_target_names(), speedup_columns.collect()].concat();

    print_heading(
        "Median (p99)",
        [columns.clone(), vec!["Lower bound".into(), "Skep over lower bound".into()]].concat(),
    );
    let cases = cases::list_cases().filter(|case| arguments.is_selected(case.name));
    let speedups = Vec::from_iter(cases.map(|case| (case.name, report_case(case, &comparison, arguments))));
    if let Some(path) = &arguments.chart {
        std::fs::write(path, chart::render_chart(&speedups)).expect("the chart can be written");
    }

    print_heading("Calls per second", columns);
    throughput::measure_workloads(&comparison, arguments, None, |name, rates| {
        let speedups = skep_indexes.clone().map(|index| format_ratio(comparison.compute_speedup(rates, index)));
        print_row(name, rates.iter().copied().map(format_rate).chain(speedups));
    });
}

fn start_servers(arguments: &Arguments) -> Vec<Skep> {
    let mut servers = vec![Skep::start_on_sqlite()];
    servers.extend(arguments.logins.then(Skep::start_with_logins));
    servers.extend(arguments.postgres.first().map(|url| Skep::start_on_postgres(url)));
    if let Some(binary) = &arguments.baseline {
        servers.push(Skep::start_baseline(binary, None));
        servers.extend(arguments.postgres.get(1).map(|url| Skep::start_baseline(binary, Some(url))));
    }
    servers
}

/// Times `case` and prints its row, with each speedup in bold if it misses its goal. Returns the speedup on SQLite.
fn report_case(case: &Case, comparison: &Comparison, arguments: &Arguments) -> Option<f64> {
    let mut sampler = Sampler::connect(case, &comparison.targets, &comparison.data);
    let timings = sampler.warm_up_and_measure(arguments.time, arguments.min_rounds.get());
    let lower_bound = measure_lower_bound(sampler.get_first_probe(), case.kind.is_write(), arguments.time / 4).median;
    let rates = Vec::from_iter(timings.iter().map(|timings| Some(timings.compute_rate())));
    let compute_lower_bound_ratio = |index: usize| timings[index].median.div_duration_f64(lower_bound);

    let latency_cells =
        timings.iter().map(|time| format!("{} ({})", format_duration(time.median), format_duration(time.p99)));
    let speedups = comparison.servers.iter().enumerate().map(|(index, skep)| {
        let speedup = comparison.compute_speedup(&rates, index);
        let misses_goal = speedup.is_some_and(|speedup| match skep.target.kind {
            Kind::SkepOnPostgres => speedup < 3.0,
            _ => speedup < 10.0 && compute_lower_bound_ratio(index) > 1.5,
        });
        emphasize_if(misses_goal, format_ratio(speedup))
    });
    let lower_bound_cells = [format_duration(lower_bound), format_ratio(Some(compute_lower_bound_ratio(0)))];
    print_row(case.name, latency_cells.chain(speedups).chain(lower_bound_cells));
    comparison.compute_speedup(&rates, 0)
}
