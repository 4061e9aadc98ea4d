//! Verifies the event log against the calls that wrote and read it.
//!
//! A change without a tag, such as a drop, can have several candidate calls. Such an event is given the union of their
//! intervals, and a bipartite matching verifies that there is one event for each call.

use std::collections::{HashMap, HashSet};

use super::CheckResult;
use crate::concurrency::history::{Change, Event, History, Interval, Outcome, Time};

/// The end of the interval of a call whose outcome is unknown.
const NEVER: Time = Time::MAX;

/// What the history proves about the commit of one event.
#[derive(Clone, Copy)]
pub struct Commit {
    /// The commit is within this interval.
    pub interval: Interval,
    pub is_acknowledged: bool,
}

/// For each change, the intervals of the calls that may have committed it, sorted by their end.
type Candidates<'a> = HashMap<&'a Change, Vec<Interval>>;

/// Returns the commit of each event of the final log.
pub fn check_log(history: &History) -> CheckResult<Vec<Commit>> {
    let log = &history.final_log;
    if let Some((event, id)) = log.iter().zip(1..).find(|(event, id)| event.id != *id) {
        return Err(format!("gap or duplicate: expected event id {id}, got {event:?}"));
    }
    check_read_contents(history)?;
    let (candidates, cascade_flags) = (collect_candidates(history), find_cascades(log));
    let intervals = compute_commit_intervals(log, &candidates, &cascade_flags)?;
    check_matching(log, &candidates, &cascade_flags, &compute_windows(&intervals))?;

    let to_commit = |interval: Interval| Commit { interval, is_acknowledged: interval.end != NEVER };
    let mut commits = Vec::from_iter(intervals.into_iter().map(to_commit));
    // An event that one reader has seen is committed, so every later reader must see it.
    for read in &history.log_reads {
        for commit in &mut commits[..read.get_last_id() as usize] {
            commit.interval.end = commit.interval.end.min(read.interval.end);
        }
    }
    for read in history.log_reads.iter().filter(|read| read.is_complete) {
        let mut later_events = log.iter().zip(&commits).skip(read.get_last_id() as usize);
        if let Some((event, _)) = later_events.find(|(_, commit)| commit.interval.end < read.interval.start) {
            return Err(format!("invisible event: {event:?} was committed before {read:?}"));
        }
    }
    Ok(commits)
}

/// Verifies that each reader, and each call that returned an event id, agrees with the final log.
fn check_read_contents(history: &History) -> CheckResult {
    let log = &history.final_log;
    for read in &history.log_reads {
        (log.get(read.after_id as usize..read.get_last_id() as usize) == Some(&read.events))
            .ok_or_else(|| format!("readers disagree: the final log differs from {read:?}"))?;
    }
    for (id, change) in &history.returned_event_ids {
        (log.iter().any(|event| event.id == *id && event.change == *change))
            .ok_or_else(|| format!("wrong event id: {id} was returned for {change:?}"))?;
    }
    Ok(())
}

fn collect_candidates(history: &History) -> Candidates<'_> {
    let mut candidates = Candidates::new();
    for call in &history.calls {
        let interval = match call.outcome {
            Outcome::Acknowledged => call.interval,
            Outcome::Unknown(_) | Outcome::Disconnected => Interval { end: NEVER, ..call.interval },
            Outcome::Rejected | Outcome::Aborted(_) => continue,
        };
        call.changes.iter().for_each(|change| candidates.entry(change).or_default().push(interval));
    }
    candidates.values_mut().for_each(|intervals| intervals.sort_by_key(|interval| interval.end));
    candidates
}

/// Returns for each event whether it may be part of a cascade: a table drop that is followed, in its database, only by
/// other table drops and then the database's drop.
fn find_cascades(log: &[Event]) -> Vec<bool> {
    let (mut flags, mut dropped_databases) = (vec![false; log.len()], HashSet::new());
    for (flag, Event { change, .. }) in flags.iter_mut().zip(log).rev() {
        match change {
            Change::DropTable(_) => *flag = dropped_databases.contains(change.get_database()),
            Change::DropDatabase(_) => _ = dropped_databases.insert(change.get_database()),
            _ => _ = dropped_databases.remove(change.get_database()),
        }
    }
    flags
}

/// Returns for each event an interval that contains its call. Fails if no call is consistent with the event's position.
fn compute_commit_intervals(
    log: &[Event],
    candidates: &Candidates,
    cascade_flags: &[bool],
) -> CheckResult<Vec<Interval>> {
    let mut intervals = vec![Interval { start: 0, end: NEVER }; log.len()];
    // The first pass has no constraint. Each later pass uses the previous pass's intervals to exclude candidates.
    for pass in 0..3 {
        for (index, window) in compute_windows(&intervals).into_iter().enumerate() {
            let event = &log[index];
            let cascade = cascade_flags[index].then(|| Change::DropDatabase(event.change.get_database().into()));
            let calls = cascade.iter().chain([&event.change]).filter_map(|change| candidates.get(change)).flatten();
            let union_interval = calls
                .copied()
                .filter(|call| call.overlaps(window))
                .reduce(|left, right| Interval { start: left.start.min(right.start), end: left.end.max(right.end) });
            intervals[index] = union_interval.ok_or_else(|| match pass {
                0 => format!("event without a call: {event:?}"),
                _ => format!("real-time order: no call of {event:?} overlaps {window:?}"),
            })?;
        }
    }
    Ok(intervals)
}

/// Returns for each event the window that its call must overlap. The call cannot end before the call of an earlier
/// event starts, or start after the call of a later event ends.
fn compute_windows(intervals: &[Interval]) -> Vec<Interval> {
    let mut windows = vec![Interval { start: 0, end: NEVER }; intervals.len()];
    for index in 1..intervals.len() {
        windows[index].start = windows[index - 1].start.max(intervals[index - 1].start);
    }
    for index in (1..intervals.len()).rev() {
        windows[index - 1].end = windows[index].end.min(intervals[index].end);
    }
    windows
}

/// Verifies that one matching covers all acknowledged calls, and that another matching covers all events outside
/// cascades. By the Mendelsohn-Dulmage theorem, a single matching then covers both.
fn check_matching(log: &[Event], candidates: &Candidates, cascade_flags: &[bool], windows: &[Interval]) -> CheckResult {
    // The windows are sorted, so the greedy choice of the call that ends first gives a maximum matching.
    let take_call = |calls: &mut Candidates, index: usize| {
        let calls = calls.get_mut(&log[index].change)?;
        calls.iter().position(|call| call.overlaps(windows[index])).map(|position| calls.remove(position))
    };
    let mut calls = candidates.clone();
    if let Some(index) = (0..log.len()).find(|index| !cascade_flags[*index] && take_call(&mut calls, *index).is_none())
    {
        return Err(format!("event without a call: {:?}", log[index]));
    }
    let mut calls = candidates.clone();
    for index in 0..log.len() {
        take_call(&mut calls, index);
    }
    match calls.iter().find(|(_, calls)| calls.iter().any(|call| call.end != NEVER)) {
        Some((change, calls)) => Err(format!("acknowledged call without an event: {change:?} in {:?}", calls[0])),
        None => Ok(()),
    }
}
