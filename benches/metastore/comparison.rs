//! The servers and the dataset of a run that compares Skep with other metastores.

use std::time::Instant;

use crate::data::Dataset;
use crate::report::format_duration;
use crate::server::Skep;
use crate::{Arguments, Kind, Target};

pub struct Comparison {
    pub servers: Vec<Skep>,
    /// The targets of `servers`, in the same order, and then the Hive metastores.
    pub targets: Vec<Target>,
    pub data: Dataset,
}

impl Comparison {
    /// Loads the dataset into `servers`, and into the Hive metastores in `arguments`.
    pub fn populate(servers: Vec<Skep>, arguments: &Arguments) -> Self {
        let hives = arguments.hive.iter().map(|hive| {
            let (release, address) = hive.split_once('=').expect("--hive takes RELEASE=HOST:PORT");
            Target {
                name: format!("Hive {release}"),
                address: address.into(),
                login: None,
                release: release.into(),
                kind: Kind::Hive,
            }
        });
        let targets = Vec::from_iter(servers.iter().map(|skep| skep.target.clone()).chain(hives));
        let data = Dataset { table_count: arguments.table_count, partition_count: arguments.partition_count };
        for target in &targets {
            let start_time = Instant::now();
            data.populate_catalog(target);
            eprintln!("populated {} in {}", target.name, format_duration(start_time.elapsed()));
        }
        Self { servers, targets, data }
    }

    pub fn list_target_names(&self) -> Vec<String> {
        self.targets.iter().map(|target| target.name.clone()).collect()
    }

    /// Returns the speedup of the target at `index` over the fastest Hive. `rates` has one element for each target.
    pub fn compute_speedup(&self, rates: &[Option<f64>], index: usize) -> Option<f64> {
        let best_hive_rate = rates[self.servers.len()..].iter().flatten().copied().reduce(f64::max)?;
        Some(rates[index]? / best_hive_rate)
    }
}
