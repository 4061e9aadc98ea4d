//! Tests race conditions between concurrent clients.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use skep::wire::calls::{self, Exception};
use skep::wire::hive::{EnvironmentContext, Table};
use skep::wire::{Client, ClientError};

use crate::support::*;

const CLIENT_COUNT: usize = 12;

/// Runs `work` concurrently on `CLIENT_COUNT` connections. On PostgreSQL, half of them connect to a second server.
fn run_concurrently<T: Send>(server: &Server, work: impl Fn(usize, &mut Client) -> T + Sync) -> Vec<T> {
    let (start_barrier, work) = (&Barrier::new(CLIENT_COUNT), &work);
    let peer = server.postgres_url().map(|_| server.start_peer());
    thread::scope(|scope| {
        let spawn_client = |number| {
            let mut client = peer.as_ref().filter(|_| number % 2 == 1).unwrap_or(server).connect_client();
            scope.spawn(move || {
                start_barrier.wait();
                work(number, &mut client)
            })
        };
        (0..CLIENT_COUNT)
            .map(spawn_client)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|client_thread| client_thread.join().unwrap())
            .collect()
    })
}

#[track_caller]
fn assert_one_success<T>(outcomes: Vec<Result<T, ClientError>>, expected: Exception) {
    let exceptions: Vec<_> = outcomes.into_iter().filter_map(Result::err).map(|error| error.exception()).collect();
    assert_eq!(exceptions, [Some(expected); CLIENT_COUNT - 1]);
}

#[test]
fn one_concurrent_create_succeeds_and_retains_its_directory() {
    let server = Server::start();
    for round in 0..10 {
        let table = build_table(&format!("default.t{round}"), "id int", "p int");
        assert_one_success(
            run_concurrently(&server, |_, client| client.call(&calls::CreateTable { table: table.clone() })),
            Exception::AlreadyExists,
        );
        let add_call = calls::AddPartition { partition: build_partition(&table, &["1"]) };
        assert_one_success(run_concurrently(&server, |_, client| client.call(&add_call)), Exception::AlreadyExists);
        assert!(server.warehouse().join(format!("t{round}/p=1")).is_dir());
    }
}

#[test]
fn one_concurrent_rename_succeeds_and_moves_the_files() {
    let server = Server::start();
    for round in 0..5 {
        let old_table = build_table(&format!("default.t{round}"), "id int", "");
        create_table(&mut server.connect_client(), &old_table);
        fs::write(server.warehouse().join(format!("t{round}/data")), "rows").unwrap();
        let outcomes = run_concurrently(&server, |number, client| {
            let table = Table { table_name: format!("t{round}_{number}"), ..old_table.clone() };
            client.call(&calls::AlterTable {
                db_name: "default".into(),
                table_name: old_table.table_name.clone(),
                table,
            })
        });
        let winner_index = outcomes.iter().position(Result::is_ok).unwrap();
        assert_one_success(outcomes, Exception::InvalidOperation);
        assert!(server.warehouse().join(format!("t{round}_{winner_index}/data")).is_file());
        let entries = fs::read_dir(server.warehouse()).unwrap().map(Result::unwrap);
        assert_eq!(entries.filter(|entry| entry.file_name() != ".skep-trash").count(), round + 1);
    }
}

#[test]
fn adding_partitions_while_the_table_is_dropped_leaves_no_directory() {
    let server = Server::start();
    let table = build_table("default.t", "id int", "p int");
    for _ in 0..10 {
        create_table(&mut server.connect_client(), &table);
        run_concurrently(&server, |number, client| match number {
            0 => client
                .call(&calls::DropTable { db_name: "default".into(), table_name: "t".into(), delete_data: true })
                .unwrap(),
            _ => drop(client.call(&calls::AddPartition { partition: build_partition(&table, &[&number.to_string()]) })),
        });
        assert!(!server.warehouse().join("t").exists());
    }
}

#[test]
fn conditional_alters_lose_no_update() {
    let server = Server::start();
    let mut counter_table = build_table("default.counter", "id int", "");
    counter_table.parameters.insert("count".into(), "0".into());
    create_table(&mut server.connect_client(), &counter_table);
    let success_counts = run_concurrently(&server, |number, client| {
        let mut increment_counter = || {
            let mut table = get_table(client, "default.counter").unwrap();
            let old_count = table.parameters["count"].clone();
            table.parameters.insert("count".into(), (old_count.parse::<usize>().unwrap() + 1).to_string());
            table.parameters.insert("writer".into(), number.to_string());
            let properties =
                [("expected_parameter_key".into(), "count".into()), ("expected_parameter_value".into(), old_count)]
                    .into();
            let (db_name, table_name) = ("default".into(), "counter".into());
            client.call(&calls::AlterTableWithEnvironmentContext {
                db_name,
                table_name,
                table,
                context: EnvironmentContext { properties },
            })
        };
        (0..20).filter(|_| increment_counter().is_ok()).count()
    });
    assert_eq!(
        get_table(&mut server.connect_client(), "default.counter").unwrap().parameters["count"],
        success_counts.iter().sum::<usize>().to_string()
    );
}

#[test]
fn an_exclusive_lock_never_has_two_holders() {
    let (server, is_held) = (Server::start(), AtomicBool::new(false));
    run_concurrently(&server, |_, client| {
        for _ in 0..3 {
            let is_exclusive = client.with_table_lock("db", "t", |client| {
                let is_exclusive = !is_held.swap(true, Ordering::SeqCst);
                client.call(&calls::GetAllDatabases {})?;
                is_held.store(false, Ordering::SeqCst);
                Ok::<_, ClientError>(is_exclusive)
            });
            assert!(is_exclusive.unwrap());
        }
    });
}
