//! A wrong wall clock neither stops the sweeper nor makes it delete data early.

use std::fs;
use std::time::Duration;

use skep::catalog::CatalogName;
use skep::clock::Clock;
use skep::wire::hive::{Database, TokenUsers};

use super::{Fixture, RETENTION, to_table_name};
use crate::support::*;

const HOURS_PER_YEAR: i64 = 365 * 24;
const DROPPED_ROW_SOURCES: [&str; 3] =
    ["tables WHERE dropped_at IS NOT NULL", "versions WHERE replaced_at IS NOT NULL", "trash"];

impl Fixture {
    fn set_clock_error(&self, hours: i64) {
        *self.clock.error_hours.lock() = hours;
    }

    /// Creates the table `default.{name}` with one file, and drops it.
    fn create_and_drop_table(&self, name: &str) {
        self.create_table(build_table(&format!("default.{name}"), "id int", ""));
        fs::write(self.directory.path().join("warehouse").join(name).join("rows"), "1").unwrap();
        self.drop_table(&format!("default.{name}"));
    }

    #[track_caller]
    fn assert_restorable(&self, name: &str) {
        self.catalog.undrop_table(&to_table_name(&format!("default.{name}"))).unwrap();
        assert!(self.directory.path().join("warehouse").join(name).join("rows").exists());
    }
}

#[test]
fn rows_with_future_timestamps_expire_and_block_no_others() {
    let fixture = Fixture::new();
    fixture.set_clock_error(HOURS_PER_YEAR);
    fixture.create_and_drop_table("early");
    fixture.catalog.create_database(Database { name: "db".into(), ..Default::default() }).unwrap();
    fixture.catalog.drop_database(&CatalogName::or_default(None).database("db"), true, false).unwrap();
    let token = fixture.catalog.issue_token(TokenUsers::default(), RETENTION / 2, RETENTION).unwrap();
    fixture.execute("INSERT INTO idempotency_keys SELECT body, at FROM changes WHERE action = 'DROP_TABLE'");
    fixture.set_clock_error(0);
    fixture.create_and_drop_table("later");
    fixture.run_for_hours(2);
    fixture.catalog.get_token(token.identifier).unwrap();
    fixture.create_table(build_table("default.last", "id int", ""));

    fixture.run_for_hours(21);
    assert_eq!(DROPPED_ROW_SOURCES.map(|source| fixture.count_rows(source)), [2; 3]);
    assert_eq!(fixture.count_rows("changes WHERE table_name = 'early'"), 2);
    fixture.run_for_hours(3);
    assert_eq!(DROPPED_ROW_SOURCES.map(|source| fixture.count_rows(source)), [0; 3]);
    assert_eq!(
        ["databases", "tokens", "idempotency_keys", "changes"].map(|table| fixture.count_rows(table)),
        [1, 0, 0, 1]
    );
    assert_eq!(fixture.query_scalar("SELECT event_id FROM changes"), fixture.catalog.get_last_event_id().unwrap());
}

#[test]
fn a_clock_that_is_ahead_deletes_nothing_early() {
    for should_restart in [false, true] {
        let mut fixture = Fixture::new();
        fixture.create_and_drop_table("t");
        let token = fixture.catalog.issue_token(TokenUsers::default(), RETENTION, RETENTION).unwrap();
        fixture.catalog.number_changes().unwrap();
        let change_count = fixture.count_rows("changes");
        fixture.set_clock_error(HOURS_PER_YEAR);
        if should_restart {
            fixture = fixture.restart();
        }
        fixture.run_for_hours(23);
        assert_eq!(DROPPED_ROW_SOURCES.map(|source| fixture.count_rows(source)), [1; 3]);
        assert_eq!(fixture.count_rows("changes"), change_count);
        fixture.assert_restorable("t");
        fixture.set_clock_error(0);
        fixture.catalog.get_token(token.identifier).unwrap();
    }
}

#[test]
fn a_table_that_is_dropped_while_the_clock_is_behind_is_retained() {
    let fixture = Fixture::new();
    fixture.set_clock_error(-HOURS_PER_YEAR);
    fixture.create_and_drop_table("t");
    fixture.set_clock_error(0);
    // The trash is swept independently of the retention clock's updates.
    fixture.catalog.sweep_trash().unwrap();
    fixture.run_for_hours(22);
    fixture.assert_restorable("t");
}

#[test]
fn a_lasting_jump_in_either_direction_is_followed() {
    for error_hours in [HOURS_PER_YEAR, -HOURS_PER_YEAR] {
        let fixture = Fixture::new();
        fixture.create_and_drop_table("earlier");
        fixture.set_clock_error(error_hours);
        fixture.create_and_drop_table("later");
        fixture.run_for_hours(22);
        assert_eq!(DROPPED_ROW_SOURCES.map(|source| fixture.count_rows(source)), [2; 3]);
        fixture.run_for_hours(27);
        assert_eq!(DROPPED_ROW_SOURCES.map(|source| fixture.count_rows(source)), [0; 3]);
        assert_eq!(fixture.count_rows("changes"), 0);
    }
}

#[test]
fn a_retry_that_a_wrong_clock_scheduled_is_due() {
    let fixture = Fixture::new();
    fixture.create_and_drop_table("t");
    fixture.catalog.intent_manager().record_completions().unwrap();
    let now = fixture.query_scalar("SELECT at FROM trash");
    let schedule_retries = |delay: Duration| {
        let retry_at = now + delay.as_millis() as i64;
        fixture.execute(&format!(
            "UPDATE trash SET at = 0, retry_at = {retry_at}; UPDATE intents SET retry_at = {retry_at}"
        ));
        fixture.sweep();
        fixture.catalog.recover_orphans().unwrap();
        ["trash", "intents"].map(|table| fixture.count_rows(table))
    };
    // Recovery takes over the intent of the stopped server 0, and records that the plan is invalid.
    fixture.execute(&format!("INSERT INTO intents (id, server_id, plan, retry_at) VALUES (1, 0, '', {})", now + 9000));
    fixture.catalog.recover_orphans().unwrap();
    fixture.clock.sleep(Duration::from_secs(4));

    assert_eq!(schedule_retries(Duration::from_secs(9)), [1, 1]);
    assert_eq!(fixture.count_rows("intents WHERE error IS NOT NULL"), 0);
    assert_eq!(schedule_retries(RETENTION * 365), [0, 1]);
    assert_eq!(fixture.count_rows("intents WHERE error IS NOT NULL"), 1);
}
