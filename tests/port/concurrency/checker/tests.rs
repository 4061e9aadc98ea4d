//! Tests that the checker rejects each kind of faulty history, and accepts the most similar correct history.

use super::check_history;
use crate::concurrency::history::*;
use crate::concurrency::names::LOCKED_TABLE;

const TABLE: &str = "permanent1.t0";
const OTHER_TABLE: &str = "permanent1.t1";
const DATABASE: &str = "permanent1";

fn build_create(table: &str) -> Change {
    Change::CreateTable { table: table.into(), tag: 0, counter: 0 }
}

fn build_alter(table: &str, tag: u64, counter: u64) -> Change {
    Change::AlterTable { old_name: table.into(), table: table.into(), tag, counter }
}

fn build_drop(table: &str) -> Change {
    Change::DropTable(table.into())
}

/// Builds a history of sequential, acknowledged calls: the creation of `DATABASE`, and then `changes`. The call of
/// `changes[n]` has index `n + 1`, and the call at index `i` runs from `10 * i` to `10 * i + 5`.
fn build_history(changes: &[Change]) -> History {
    let mut history = History::default();
    for (change, index) in [Change::CreateDatabase(DATABASE.into())].iter().chain(changes).zip(0..) {
        let (interval, changes) = (Interval { start: 10 * index, end: 10 * index + 5 }, vec![change.clone()]);
        history.calls.push(Call { operation: "write", pid: 1, interval, outcome: Outcome::Acknowledged, changes });
        history.final_log.push(Event { id: index as i64 + 1, change: change.clone(), digest: 0 });
    }
    history
}

fn disconnect_call(history: &mut History, index: usize) {
    history.calls[index].outcome = Outcome::Disconnected;
    history.faults.push(Fault { kind: FaultKind::Kill, pid: 1, injected_at: 0 });
}

fn build_listing(time: Time, prefix: &str, entries: &[(&str, &str)]) -> Listing {
    let entries = entries.iter().map(|(key, value)| (format!("{prefix}{key}"), value.to_string())).collect();
    Listing { interval: Interval { start: time, end: time + 1 }, prefix: prefix.into(), entries }
}

fn build_log_read(time: Time, events: &[Event]) -> LogRead {
    LogRead { interval: Interval { start: time, end: time + 1 }, after_id: 0, events: events.into(), is_complete: true }
}

/// Asserts that `history` is correct, and that after `corrupt` its only violation begins with `expected`.
#[track_caller]
fn assert_detected(history: &History, expected: &str, corrupt: impl FnOnce(&mut History)) {
    assert_eq!(check_history(history), [""; 0]);
    let mut history = history.clone();
    corrupt(&mut history);
    assert_violation(&history, expected);
}

#[track_caller]
fn assert_violation(history: &History, expected: &str) {
    let violations = check_history(history);
    assert!(matches!(&violations[..], [violation] if violation.starts_with(expected)), "{violations:?}");
}

#[test]
fn a_lost_update_is_detected() {
    for table in [TABLE, LOCKED_TABLE] {
        let mut history = build_history(&[build_create(table), build_alter(table, 1, 1), build_alter(table, 2, 1)]);
        assert_violation(&history, "lost update");
        // With an unknown outcome, a lost update is allowed only for the unconditional write to `LOCKED_TABLE`.
        disconnect_call(&mut history, 2);
        assert_eq!(check_history(&history).is_empty(), table == LOCKED_TABLE);
    }
}

#[test]
fn two_holders_of_one_lock_are_detected() {
    let lock_holds = vec![Interval { start: 5, end: 9 }, Interval { start: 1, end: 5 }];
    let history = History { lock_holds, ..History::default() };
    assert_detected(&history, "two holders", |history| history.lock_holds[1].end = 6);
}

#[test]
fn a_gap_or_duplicate_in_the_event_ids_is_detected() {
    for id in [1, 3] {
        assert_detected(&build_history(&[build_create(TABLE)]), "gap or", |history| history.final_log[1].id = id);
    }
}

#[test]
fn a_reader_that_disagrees_with_the_log_is_detected() {
    let mut history = build_history(&[build_create(TABLE)]);
    history.log_reads.push(build_log_read(20, &history.final_log));
    history.returned_event_ids.push((2, build_create(TABLE)));
    assert_detected(&history, "readers disagree", |history| history.log_reads[0].events[1].digest = 1);
    assert_detected(&history, "readers disagree", |history| _ = history.log_reads[0].events.remove(0));
    assert_detected(&history, "wrong event id", |history| history.returned_event_ids[0].0 = 1);
}

#[test]
fn an_event_that_is_invisible_after_its_acknowledgement_or_to_a_later_reader_is_detected() {
    let mut history = build_history(&[build_create(TABLE)]);
    history.log_reads.push(build_log_read(14, &history.final_log[..1]));
    assert_detected(&history, "invisible event", |history| history.calls[1].interval.end = 13);
    assert_detected(&history, "invisible event", |history| {
        history.log_reads.push(build_log_read(11, &history.final_log));
    });
}

#[test]
fn a_missing_or_additional_event_is_detected() {
    let mut history = build_history(&[build_create(TABLE), build_drop(TABLE)]);
    assert_detected(&history, "acknowledged call without an event", |history| _ = history.final_log.pop());
    assert_detected(&history, "acknowledged call without an event", |history| {
        history.calls.push(history.calls[2].clone());
    });
    assert_detected(&history, "event without a call", |history| history.calls[2].outcome = Outcome::Rejected);
    assert_detected(&history, "event without a call", |history| {
        history.final_log.push(Event { id: 4, ..history.final_log[2].clone() });
    });
    disconnect_call(&mut history, 2);
    assert_eq!(check_history(&history), [""; 0]);
    history.final_log.pop();
    assert_eq!(check_history(&history), [""; 0]);
}

#[test]
fn only_a_cascade_drops_a_table_without_its_own_call() {
    let mut history = build_history(&[build_create(TABLE), build_drop(TABLE), Change::DropDatabase(DATABASE.into())]);
    history.calls.remove(2);
    assert_detected(&history, "event without a call", |history| _ = history.final_log.pop());
}

#[test]
fn events_out_of_real_time_order_are_detected() {
    let mut history = build_history(&[build_create(TABLE), build_create(OTHER_TABLE)]);
    history.calls[1].interval = Interval { start: 24, end: 30 };
    assert_detected(&history, "real-time order", |history| history.calls[1].interval.start = 26);
}

#[test]
fn an_event_whose_precondition_is_false_is_detected() {
    let partition_change = Change::AddPartition { table: TABLE.into(), value: "a".into(), tag: 1 };
    let foreign_key_change = Change::AddForeignKey { table: OTHER_TABLE.into(), parent: TABLE.into(), tag: 1 };
    let database_drop = Change::DropDatabase(DATABASE.into());
    for (changes, expected) in [
        (vec![build_create(TABLE), build_create(TABLE)], "duplicate"),
        (vec![build_create(TABLE), build_drop(TABLE), partition_change], "orphan"),
        (vec![build_create(TABLE), build_create(OTHER_TABLE), build_drop(TABLE), foreign_key_change], "orphan"),
        (vec![build_create(TABLE), database_drop.clone()], "orphan"),
        (vec![database_drop, build_create(TABLE)], "orphan"),
    ] {
        assert_violation(&build_history(&changes), expected);
    }
}

#[test]
fn a_listing_must_show_a_state_from_its_own_interval() {
    // The table is created from 10 to 15, and dropped from 20 to 25.
    for (time, is_listed, is_correct) in [
        (7, true, false),
        (12, true, true),
        (12, false, true),
        (17, false, false),
        (22, true, true),
        (27, true, false),
        (27, false, true),
    ] {
        let mut history = build_history(&[build_create(TABLE), build_drop(TABLE)]);
        history.listings.push(build_listing(time, "tables/", if is_listed { &[(TABLE, "")] } else { &[] }));
        assert_eq!(check_history(&history).is_empty(), is_correct, "time {time}, listed: {is_listed}");
    }
}

#[test]
fn a_final_catalog_that_differs_from_the_replayed_log_is_detected() {
    let foreign_key_change = Change::AddForeignKey { table: OTHER_TABLE.into(), parent: TABLE.into(), tag: 1 };
    let history =
        build_history(&[build_create(TABLE), build_create(OTHER_TABLE), foreign_key_change, build_drop(TABLE)]);
    for listing in [
        build_listing(99, &format!("foreign_keys/{OTHER_TABLE}/"), &[("1", TABLE)]),
        build_listing(99, "counters/", &[(OTHER_TABLE, "1")]),
        build_listing(99, "tables/", &[(OTHER_TABLE, ""), ("temporary0.t0", "")]),
    ] {
        assert_detected(&history, "stale listing", |history| history.listings.push(listing));
    }
}

#[test]
fn a_marker_must_follow_its_partition() {
    let partition_change = Change::AddPartition { table: TABLE.into(), value: "a".into(), tag: 1 };
    let rename_change = Change::AlterTable { old_name: TABLE.into(), table: OTHER_TABLE.into(), tag: 2, counter: 1 };
    let mut history = build_history(&[build_create(TABLE), partition_change, rename_change]);
    history.markers.push(Marker { tag: 1, partition: format!("{TABLE}/a"), written_at: 27 });
    history.final_markers.insert(1, format!("{OTHER_TABLE}/a"));
    assert_detected(&history, "misplaced marker", |history| history.final_markers.clear());
    assert_detected(&history, "misplaced marker", |history| {
        history.final_log[3].change = build_drop(TABLE);
        history.calls[3].changes = vec![build_drop(TABLE)];
    });
    // The checker ignores a marker that is written during the rename.
    history.markers[0].written_at = 32;
    history.final_markers.clear();
    assert_eq!(check_history(&history), [""; 0]);
}

#[test]
fn a_lost_or_stale_grant_is_detected() {
    let final_grants = [(1, (TABLE.into(), TABLE.into()))].into();
    let history = History { permanent_grants: [1].into(), final_grants, ..History::default() };
    assert_detected(&history, "lost grant", |history| history.final_grants.clear());
    assert_detected(&history, "stale grant", |history| {
        history.final_grants.get_mut(&1).unwrap().1 = OTHER_TABLE.into()
    });
}

#[test]
fn an_error_that_no_fault_explains_is_detected() {
    let mut history = build_history(&[]);
    history.calls[0].outcome = Outcome::Unknown("PostgreSQL: connection closed".into());
    history.faults.push(Fault { kind: FaultKind::TerminateSessions, pid: 1, injected_at: 3 });
    assert_detected(&history, "unexpected error", |history| history.faults[0].pid = 2);
    assert_detected(&history, "unexpected error", |history| history.faults[0].injected_at = 6);
    assert_detected(&history, "unexpected error", |history| history.calls[0].outcome = Outcome::Disconnected);
    assert_detected(&history, "unexpected error", |history| {
        history.calls[0].outcome = Outcome::Unknown("PostgreSQL: deadlock detected".into());
    });
}
