//! Runs a case repeatedly on several targets, and collects its timings.

use std::time::{Duration, Instant};

use crate::Target;
use crate::cases::{self, Case};
use crate::data::Dataset;
use crate::probe::{Probe, Timings};

/// The number of time slices per target and pass.
const SLICE_COUNT: usize = 10;
/// The default minimum round count of a pass that follows a warm-up.
pub const DEFAULT_MIN_ROUNDS: usize = 3;

pub struct Sampler<'a> {
    case: &'a Case,
    data: &'a Dataset,
    /// Each target's probe and next round number. The numbers continue across passes, because cases use them in object
    /// names.
    probes: Vec<(Probe<'a>, usize)>,
}

impl<'a> Sampler<'a> {
    pub fn connect(case: &'a Case, targets: &'a [Target], data: &'a Dataset) -> Self {
        Self { case, data, probes: targets.iter().map(|target| (Probe::connect(target), 0)).collect() }
    }

    pub fn get_first_probe(&self) -> &Probe<'a> {
        &self.probes[0].0
    }

    /// Disconnects from all targets but the first.
    pub fn retain_first_target(&mut self) {
        self.probes.truncate(1);
    }

    /// Warms up the case for `budget`, and then times it for `budget`. A long-running case has no warm-up.
    pub fn warm_up_and_measure(&mut self, budget: Duration, min_rounds: usize) -> Vec<Timings> {
        let first_timings = self.run_pass(budget, 1);
        if self.case.kind.is_long_running() { first_timings } else { self.run_pass(budget, min_rounds) }
    }

    /// Runs the case on each target for `budget` and at least `min_rounds`, and returns each target's timings. The
    /// targets are interleaved, so that drift in machine speed affects all of them equally.
    pub fn run_pass(&mut self, budget: Duration, min_rounds: usize) -> Vec<Timings> {
        self.probes.iter_mut().for_each(|(probe, _)| probe.clear_samples());
        let mut progress = vec![(0, Duration::ZERO); self.probes.len()];
        for slice in 1..=SLICE_COUNT {
            // Limit the round count, so that a fast server's catalog does not grow much larger than a slow server's.
            let max_rounds = (self.case.kind.get_max_rounds() * slice).div_ceil(SLICE_COUNT);
            let max_time = budget.mul_f64(slice as f64 / SLICE_COUNT as f64);
            for ((probe, next_round), (round_count, elapsed)) in self.probes.iter_mut().zip(&mut progress) {
                while *round_count < min_rounds || *round_count < max_rounds && *elapsed < max_time {
                    let start_time = Instant::now();
                    (self.case.run)(probe, self.data, *next_round);
                    *elapsed += start_time.elapsed();
                    *next_round += 1;
                    *round_count += 1;
                }
            }
        }
        self.probes.iter().map(|(probe, _)| probe.compute_timings()).collect()
    }
}

pub fn time_named_case(case: &str, target: &Target, data: &Dataset, budget: Duration) -> Timings {
    let case = cases::list_cases().find(|candidate| candidate.name == case).expect("there is such a case");
    Sampler::connect(case, std::slice::from_ref(target), data).warm_up_and_measure(budget, DEFAULT_MIN_ROUNDS)[0]
}
