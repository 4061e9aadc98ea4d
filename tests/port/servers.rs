//! Tests several servers on one PostgreSQL store. The `races` tests also use two servers.

use std::thread::{scope, sleep};
use std::time::Duration;

use sha2::{Digest, Sha256};
use skep::wire::calls::{self, Exception};
use skep::wire::hive::{LockState, NotificationEventRequest, Partition, UnlockRequest};

use crate::support::locks::{check_lock, request_lock, wait_for_lock};
use crate::support::*;

/// Counts the connections to one test's store, including the connection that runs this query.
const CONNECTION_COUNT_QUERY: &str =
    "SELECT count(*) FROM pg_stat_activity WHERE application_name = current_setting('application_name')";
const MAX_CONNECTIONS_PER_SERVER: i64 = 32;

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_a_write_is_immediately_visible_through_another_server() {
    let first_server = Server::start();
    let second_server = first_server.start_peer();
    let mut clients = [first_server.connect_client(), second_server.connect_client()];
    for _ in 0..20 {
        let [first_client, other_client] = &mut clients;
        create_table(first_client, &build_table("default.t", "id int", ""));
        get_table(other_client, "default.t").unwrap();
        other_client
            .call(&calls::DropTable { db_name: "default".into(), table_name: "t".into(), delete_data: true })
            .unwrap();
        assert_eq!(get_table(first_client, "default.t").unwrap_err().exception(), Some(Exception::NoSuchObject));
        clients.reverse();
    }
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_many_clients_share_few_connections_and_leave_no_gap_in_the_events() {
    let first_server = Server::start();
    let second_server = first_server.start_peer();
    scope(|threads| {
        for (number, server) in (0..80).zip([&first_server, &second_server].into_iter().cycle()) {
            threads.spawn(move || {
                let mut client = server.connect_client();
                create_database(&mut client, &format!("db{number}"));
                (0..20).for_each(|_| drop(client.call(&calls::GetAllDatabases {}).unwrap()));
            });
        }
    });
    let request = NotificationEventRequest::default();
    let events = second_server.connect_client().call(&calls::GetNextNotification { request }).unwrap().events;
    assert!(events.len() >= 80 && events.iter().zip(1..).all(|(event, id)| event.event_id == id));
    assert!(first_server.query_scalar(CONNECTION_COUNT_QUERY) - 1 <= 2 * MAX_CONNECTIONS_PER_SERVER);
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_a_connection_keeps_its_lock_until_its_own_server_stops() {
    let mut first_server = Server::with_flags(&["--lock-timeout", "200ms"]);
    let mut second_server = first_server.start_peer();
    let mut job_client = first_server.connect_client();
    let held_lock = request_lock(&mut job_client);
    // This connection has the same connection id as `job_client`, but on another server.
    assert_eq!(request_lock(&mut second_server.connect_client()).state, LockState::WAITING);
    second_server.restart();
    sleep(Duration::from_millis(600));
    let mut other_client = second_server.connect_client();
    assert_eq!(request_lock(&mut other_client).state, LockState::WAITING);

    first_server.kill();
    wait_for_lock(&mut other_client);
    assert_eq!(check_lock(&mut other_client, &held_lock), Err(Some(Exception::NoSuchLock)));
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_only_the_oldest_server_sweeps_until_it_stops() {
    let mut oldest_server = Server::start();
    let sweeping_server = oldest_server.start_peer_with_flags(&["--retention", "100ms"]);
    create_database(&mut sweeping_server.connect_client(), "db");
    sleep(Duration::from_millis(600));
    assert!(sweeping_server.query_scalar("SELECT count(*) FROM changes") > 0);
    oldest_server.kill();
    wait_until("the other server sweeps", || sweeping_server.query_scalar("SELECT count(*) FROM changes") == 0);
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_a_name_too_long_to_index_fails_only_its_own_call() {
    let server = Server::start();
    let mut events_table = build_table("default.events", "id int", "p string");
    events_table.sd.as_mut().unwrap().location = Some("nosuchfs://bucket/events".into());
    create_table(&mut server.connect_client(), &events_table);
    // Use incompressible text, because PostgreSQL compresses index keys.
    let long_value: String =
        (0..100).flat_map(|seed| Sha256::digest([seed])).map(|byte| format!("{byte:02x}")).collect();
    let add_values = |values: [&str; 2]| {
        server.connect_client().call(&calls::AddPartitions {
            partitions: values.map(|value| build_partition(&events_table, &[value])).into(),
        })
    };
    scope(|threads| {
        for number in 0..8 {
            let (add_values, long_value) = (&add_values, &long_value);
            threads.spawn(move || add_values([&format!("a{number}"), &format!("b{number}")]).unwrap());
            threads.spawn(move || {
                assert!(add_values(["c", long_value]).unwrap_err().to_string().contains("PostgreSQL can index"))
            });
        }
    });
    // If a batch has only one write, the error is reported at commit.
    assert!(add_values(["c", &long_value]).unwrap_err().to_string().contains("nothing was changed"));
    add_values(["c", "d"]).unwrap();
    // The index error is still in the pipeline when this call fails for another reason, and the next writer is waiting.
    let partitions = vec![
        build_partition(&events_table, &[&long_value]),
        Partition { sd: None, ..build_partition(&events_table, &["e"]) },
    ];
    let failing_call = calls::AddPartitions { partitions };
    scope(|threads| {
        threads.spawn(|| (0..100).for_each(|_| drop(server.connect_client().call(&failing_call).unwrap_err())));
        let mut client = server.connect_client();
        (0..300).for_each(|lock_id| client.call(&calls::Unlock { request: UnlockRequest { lock_id } }).unwrap());
    });
    assert_eq!(get_partitions(&mut server.connect_client(), "default.events").unwrap().len(), 18);
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_format_2_is_upgraded_once_its_servers_have_stopped() {
    let mut server = Server::start();
    create_table(&mut server.connect_client(), &build_table("default.t", "id int", ""));
    let drop_call = calls::DropTable { db_name: "default".into(), table_name: "t".into(), delete_data: true };
    server.connect_client().call(&drop_call).unwrap();
    // Reading the event id assigns ids to the pending changes.
    server.connect_client().call(&calls::GetCurrentNotificationEventId {}).unwrap();
    let url = server.postgres_url().unwrap().to_owned();
    run_psql(
        &url,
        "ALTER TABLE databases RENAME is_created_by_server TO made;
         ALTER TABLE databases ADD stamp BIGINT NOT NULL DEFAULT 0;
         ALTER TABLE tables RENAME is_created_by_server TO made;
         ALTER TABLE tables ADD stamp BIGINT NOT NULL DEFAULT 0;
         ALTER TABLE table_paths RENAME dropped_after_id TO buried;
         ALTER TABLE partitions RENAME is_created_by_server TO made;
         ALTER TABLE partitions RENAME table_path_id TO place_id;
         ALTER TABLE statistics RENAME set_id TO series_id;
         ALTER TABLE locks RENAME is_idle TO away;
         ALTER TABLE table_paths RENAME TO places;
         ALTER TABLE statistics_sets RENAME TO series;
         ALTER TABLE idempotency_keys RENAME TO receipts;
         ALTER INDEX table_paths_by_table RENAME TO places_by_table;
         ALTER INDEX table_paths_by_path RENAME TO places_by_path;
         ALTER INDEX statistics_sets_by_table RENAME TO series_by_table;
         ALTER INDEX statistics_sets_dropped RENAME TO series_dropped;
         INSERT INTO entries SELECT owner_id, 'grant', name, body FROM grants;
         DROP TABLE grants, constraints, table_references, tokens, listing_versions, pending_changes;
         UPDATE counters SET value = (SELECT last_value + 64 FROM object_ids) WHERE name = 'object';
         DROP SEQUENCE object_ids; DROP INDEX claims_by_intent, lock_scopes_by_lock, locks_by_connection;
         ALTER TABLE changes DROP request_id;
         ALTER TABLE places DROP is_secondary;
         ALTER TABLE intents DROP epoch, DROP origin, DROP created_at, DROP retry_at, DROP error, DROP manifest;
         ALTER TABLE trash DROP origin, DROP retry_at, DROP error;
         CREATE INDEX trash_by_age ON trash (at); UPDATE skep_format SET version = 2",
    );
    let arguments = ["serve", "--listen", "127.0.0.1:0", "--http", "off", "--store", &url];
    let output = build_skep_command().args(arguments).current_dir(server.directory()).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("stop them all first"));

    server.stop();
    wait_until("PostgreSQL closes the server's sessions", || server.query_scalar(CONNECTION_COUNT_QUERY) == 1);
    server.restart();
    assert_eq!(server.query_scalar("SELECT version FROM skep_format"), skep::store::FORMAT_VERSION);
    let pending_operations = server.connect_client().call(&calls::SkepListFileOperations {}).unwrap();
    assert_eq!((pending_operations.suspended_count, server.query_scalar("SELECT count(*) FROM trash")), (0, 1));
    assert!(server.build_command(&["restore", "default.t"]).status().unwrap().success());
}
