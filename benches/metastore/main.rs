//! Times Skep alongside other metastores, with one client in one run, and checks every reply. `make bench` starts the
//! other metastores and runs this benchmark. docs/performance.md has the method and the figures.

mod cases;
mod chart;
mod comparison;
mod data;
mod delayed;
mod isolation;
mod loopback;
mod lower_bound;
mod probe;
mod relay;
mod report;
mod sampler;
mod scale;
mod server;
mod throughput;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// An empty Hive metastore to compare with, as RELEASE=HOST:PORT
    #[arg(long)]
    hive: Vec<String>,
    /// Also time a Skep that requires TLS and a password. Needs the `openssl` command
    #[arg(long)]
    logins: bool,
    /// An empty PostgreSQL database, for another Skep. Repeat the flag to give --baseline a database
    #[arg(long)]
    postgres: Vec<String>,
    /// Another build of Skep to compare with, as an absolute path
    #[arg(long)]
    baseline: Option<PathBuf>,
    #[arg(long = "tables", value_name = "TABLES", default_value_t = 1000)]
    table_count: usize,
    /// The partition count of the partitioned table, as a multiple of 100
    #[arg(long = "partitions", value_name = "PARTITIONS", default_value_t = 10_000)]
    partition_count: usize,
    /// The duration of each call's warm-up, and of its measurement
    #[arg(long, default_value = "2s", value_parser = humantime::parse_duration)]
    time: Duration,
    /// How many times each call is timed, even if that exceeds --time
    #[arg(long, default_value_t = NonZeroUsize::new(sampler::DEFAULT_MIN_ROUNDS).unwrap())]
    min_rounds: NonZeroUsize,
    /// Time only the calls and loads whose names contain this text. The flag can be repeated
    #[arg(long = "only", value_name = "ONLY")]
    name_filters: Vec<String>,
    /// Time Skep alone, with this many partitions and a tenth as many tables
    #[arg(long, group = "mode")]
    scale: Option<usize>,
    /// Time Skep's short calls during heavy loads, on SQLite and on the first --postgres
    #[arg(long, group = "mode")]
    isolation: bool,
    /// The size of the loads of --isolation, as a percentage
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100))]
    load_percent: u32,
    /// Time a 1 ms round trip to PostgreSQL. --postgres and --hive must use the relay that has this control address
    #[arg(long, value_name = "HOST:PORT", group = "mode", requires = "postgres")]
    relay: Option<String>,
    /// Run a relay to this PostgreSQL until standard input closes. Prints its address and its control address
    #[arg(long, value_name = "HOST:PORT", group = "mode")]
    serve_relay: Option<String>,
    /// The path of an SVG chart of the speedups on SQLite. Only the loopback run writes a chart
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Ignored. `cargo bench` passes this flag
    #[arg(long, hide = true)]
    bench: bool,
}

impl Arguments {
    fn is_selected(&self, name: &str) -> bool {
        self.name_filters.is_empty() || self.name_filters.iter().any(|filter| name.contains(filter))
    }
}

const USER: &str = "bench";

/// A metastore under test.
#[derive(Clone)]
pub struct Target {
    pub name: String,
    pub address: String,
    /// The URI query options, if the target requires authentication.
    pub login: Option<String>,
    /// The Hive release whose serialized expressions are sent to this target.
    pub release: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    SkepOnSqlite,
    SkepOnPostgres,
    Hive,
}

impl Target {
    pub fn is_hive(&self) -> bool {
        self.kind == Kind::Hive
    }
}

fn main() {
    let arguments = Arguments::parse();
    if let Some(upstream_address) = &arguments.serve_relay {
        relay::serve_relay(upstream_address);
    } else if let Some(control_address) = &arguments.relay {
        delayed::run_delayed_benchmark(&arguments, control_address);
    } else if let Some(partition_count) = arguments.scale {
        scale::run_scale_benchmark(partition_count, arguments.time);
    } else if arguments.isolation {
        isolation::run_isolation_benchmark(&arguments);
    } else {
        loopback::run_loopback_benchmark(&arguments);
    }
}
