//! Runs the check that `TARGET` names under libFuzzer. See `fuzz/run`.

#![no_main]

use std::sync::LazyLock;

mod checks;

static CHECK: LazyLock<checks::Check> = LazyLock::new(|| {
    let target = std::env::var("TARGET").expect("TARGET is the name of a fuzz check");
    checks::CHECKS.iter().find(|(name, _)| *name == target).expect("TARGET is the name of a fuzz check").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));
