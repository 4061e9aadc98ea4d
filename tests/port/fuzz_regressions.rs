//! Replays the regression inputs in `testdata/fuzz/<target>/`.

#[path = "../../fuzz/checks.rs"]
mod checks;

use std::fs;

#[test]
fn regression_inputs_pass_their_checks() {
    checks::CHECKS.iter().for_each(|(_, check)| check(b""));
    for directory in fs::read_dir("testdata/fuzz").unwrap().map(Result::unwrap) {
        let (_, check) = checks::CHECKS.iter().find(|(target, _)| directory.file_name() == *target).unwrap();
        fs::read_dir(directory.path()).unwrap().for_each(|file| check(&fs::read(file.unwrap().path()).unwrap()));
    }
}
