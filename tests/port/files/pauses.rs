//! Tests a server on PostgreSQL that receives SIGSTOP during a file operation.

use std::process::Command;
use std::thread::scope;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

const PARTITION_COUNT: usize = 500;

fn send_signal(server: &Server, signal: Signal) {
    kill_process(Pid::from_raw(server.pid() as i32).unwrap(), signal).unwrap();
}

fn list_files(server: &Server, name: &str) -> impl Iterator<Item = std::path::PathBuf> {
    let directory = server.warehouse().join(name);
    (0..PARTITION_COUNT).map(move |hour| directory.join(format!("day=1/hour={hour}/rows")))
}

/// Creates `default.<name>` with a file in each partition.
fn create_populated_table(server: &Server, name: &str) {
    let new_table = build_table(&format!("default.{name}"), "id int", "day string; hour string");
    create_table(&mut server.connect_client(), &new_table);
    let partitions = (0..PARTITION_COUNT).map(|hour| build_partition(&new_table, &["1", &hour.to_string()])).collect();
    server.connect_client().call(&calls::AddPartitions { partitions }).unwrap();
    list_files(server, name).for_each(|file| write_file(&file));
}

fn purge_partitions(server: &Server) -> Result<(), ClientError> {
    let mut call = calls::DropPartitionsReq::default();
    let names = (0..PARTITION_COUNT).map(|hour| format!("day=1/hour={hour}")).collect();
    (call.request.db_name, call.request.table_name, call.request.delete_data) = ("default".into(), "t".into(), true);
    call.request.partitions = skep::wire::hive::RequestPartsSpec::Names(names);
    call.request.context = EnvironmentContext { properties: [("ifPurge".into(), "true".into())].into() };
    server.connect_client().call(&call).map(drop)
}

fn exchange_partitions(server: &Server) -> Result<(), ClientError> {
    let call = calls::ExchangePartitions {
        partition_specs: [("day".into(), "1".into())].into(),
        source_db: "default".into(),
        source_table_name: "t".into(),
        dest_db: "default".into(),
        dest_table_name: "u".into(),
    };
    server.connect_client().call(&call).map(drop)
}

/// Pauses `server` once `operation` has begun to move files, runs `while_paused`, and returns the operation's result.
fn pause_during(
    server: &Server,
    operation: fn(&Server) -> Result<(), ClientError>,
    while_paused: impl FnOnce(),
) -> Result<(), ClientError> {
    let first_file = list_files(server, "t").next().unwrap();
    scope(|threads| {
        let operation_thread = threads.spawn(|| operation(server));
        while first_file.exists() && !operation_thread.is_finished() {
            std::hint::spin_loop();
        }
        send_signal(server, Signal::STOP);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(while_paused));
        send_signal(server, Signal::CONT);
        outcome.unwrap();
        operation_thread.join().unwrap()
    })
}

/// Terminates all PostgreSQL sessions, as PostgreSQL does when a server is unresponsive for 30 seconds. A running
/// server reconnects.
fn terminate_sessions(server: &Server) {
    let statement = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
        WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()";
    assert!(server.query_scalar(statement) > 0);
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_a_server_that_resumes_after_a_takeover_modifies_no_file() {
    for operation in [purge_partitions, exchange_partitions] {
        let paused_server = Server::start();
        let other_server = paused_server.start_peer();
        create_populated_table(&paused_server, "t");
        create_table(
            &mut paused_server.connect_client(),
            &build_table("default.u", "id int", "day string; hour string"),
        );
        let result = pause_during(&paused_server, operation, || {
            terminate_sessions(&other_server);
            wait_until("the other server rolls back", || {
                other_server.query_scalar("SELECT count(*) FROM intents") == 0
            });
            assert!(list_files(&other_server, "t").all(|file| file.exists()));
            drop_table(&other_server, "default.t", true).unwrap();
            create_populated_table(&other_server, "t");
        });
        assert!(result.is_err());
        assert!(list_files(&other_server, "t").all(|file| file.exists()));
        assert_eq!(get_partitions(&mut other_server.connect_client(), "default.t").unwrap().len(), PARTITION_COUNT);
    }
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_a_dump_that_was_taken_during_a_purge_deletes_no_later_file() {
    let mut server = Server::start();
    create_populated_table(&server, "t");
    let (url, dump_file) = (server.postgres_url().unwrap().to_owned(), server.directory().join("dump.sql"));
    let schema = run_psql(&url, "SELECT current_schema()");
    let take_dump = || {
        assert!(
            Command::new("pg_dump")
                .args([&url, "--schema", &schema, "--file"])
                .arg(&dump_file)
                .status()
                .unwrap()
                .success()
        )
    };
    pause_during(&server, purge_partitions, take_dump).unwrap();
    drop_table(&server, "default.t", true).unwrap();
    create_populated_table(&server, "t");

    server.kill();
    run_psql(&url, &format!("DROP SCHEMA {schema} CASCADE"));
    assert!(
        Command::new("psql")
            .args([&url, "-Xq", "--output", "/dev/null", "--file"])
            .arg(&dump_file)
            .status()
            .unwrap()
            .success()
    );
    server.restart();
    let list_operations = || String::from_utf8(server.build_command(&["files"]).output().unwrap().stdout).unwrap();
    wait_until("the intent is suspended", || list_operations().contains("suspended"));
    assert!(list_files(&server, "t").all(|file| file.exists()));
}
