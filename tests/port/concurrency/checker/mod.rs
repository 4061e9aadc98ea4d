//! Verifies a recorded history, without a server.
//!
//! The event log is the order in which the servers claim to have applied the writes. `log` verifies that order against
//! the calls, `model` replays it, and each read must then agree with the model at some time during the read.

mod log;
mod model;
mod tests;

use super::history::{FaultKind, History, Outcome};
use model::Model;

/// The error is the description of the first violation.
type CheckResult<T = ()> = Result<T, String>;

/// The errors that a server may return once its PostgreSQL sessions have been terminated. The last two errors occur
/// after another server has taken over its file operations.
const TERMINATION_ERRORS: [&str; 5] = [
    "terminating connection due to administrator command",
    "connection closed",
    "error communicating with the server",
    "lost the lease",
    "No such file or directory",
];

/// Returns the first violation that each check finds.
pub fn check_history(history: &History) -> Vec<String> {
    let mut results = vec![check_errors(history), check_lock_holds(history), check_grants(history)];
    let model = log::check_log(history).and_then(|commits| Model::replay(&history.final_log, commits));
    match model {
        Ok(model) => results.extend([
            history.listings.iter().try_for_each(|listing| model.check_listing(listing)),
            check_markers(history, &model),
        ]),
        Err(violation) => results.push(Err(violation)),
    }
    results.into_iter().filter_map(Result::err).collect()
}

/// Verifies that an earlier fault on the same server explains each error.
fn check_errors(history: &History) -> CheckResult {
    for call in &history.calls {
        let has_fault = |kind| {
            let mut faults = history.faults.iter();
            faults.any(|fault| fault.kind == kind && fault.pid == call.pid && fault.injected_at <= call.interval.end)
        };
        let is_expected = match &call.outcome {
            Outcome::Acknowledged | Outcome::Rejected => true,
            Outcome::Disconnected => has_fault(FaultKind::Kill),
            Outcome::Aborted(message) | Outcome::Unknown(message) => {
                has_fault(FaultKind::TerminateSessions) && TERMINATION_ERRORS.iter().any(|text| message.contains(text))
            }
        };
        is_expected.ok_or_else(|| format!("unexpected error: {call:?}"))?;
    }
    Ok(())
}

fn check_lock_holds(history: &History) -> CheckResult {
    let mut holds = history.lock_holds.clone();
    holds.sort_by_key(|hold| hold.start);
    match holds.array_windows().find(|[earlier, later]| later.start < earlier.end) {
        Some(overlapping_holds) => Err(format!("two holders of one lock: {overlapping_holds:?}")),
        None => Ok(()),
    }
}

fn check_grants(history: &History) -> CheckResult {
    if let Some(tag) = history.permanent_grants.iter().find(|tag| !history.final_grants.contains_key(tag)) {
        return Err(format!("lost grant: {tag}"));
    }
    match history.final_grants.iter().find(|(_, (table, named_table))| table != named_table) {
        Some((tag, (table, named_table))) => Err(format!("stale grant: {tag} on {table} names {named_table}")),
        None => Ok(()),
    }
}

/// Verifies that each marker is in its partition's directory, or in no partition's directory if that partition was
/// dropped.
fn check_markers(history: &History, model: &Model) -> CheckResult {
    // If a drop or rename began before the marker was written, the path may have belonged to another partition.
    for marker in history.markers.iter().filter(|marker| model.is_partition_unchanged(marker)) {
        let (expected, actual) = (model.find_partition(marker.tag), history.final_markers.get(&marker.tag));
        (expected == actual.map(String::as_str))
            .ok_or_else(|| format!("misplaced marker: {marker:?} is in {actual:?}, expected {expected:?}"))?;
    }
    Ok(())
}
