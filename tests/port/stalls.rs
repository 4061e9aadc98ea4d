//! Tests that a blocked write on PostgreSQL delays only the writes to the same table.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use skep::wire::hive::{HeartbeatRequest, LockState, NotificationEventRequest, UnlockRequest};
use skep::wire::{Call, calls};

use crate::support::locks::build_lock_call;
use crate::support::*;

/// Exceeds both a server's connection pool size and its number of call threads.
const QUEUED_WRITER_COUNT: usize = 260;
/// The number of writers that may wait for blocked objects.
const MAX_WAITERS: usize = 128;
/// Shorter than the server's and PostgreSQL's timeouts, which would end a stall.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

const BLOCKED_SESSION_COUNT_QUERY: &str = "SELECT count(*) FROM pg_stat_activity
    WHERE application_name = current_setting('application_name') AND wait_event_type = 'Lock'";

/// Starts a `psql` session that locks the row of `db.blocked`, until its standard input is closed.
fn lock_table_row(server: &Server) -> Child {
    let mut command = Command::new("psql");
    command.args([server.postgres_url().unwrap(), "-XqtA", "--set", "ON_ERROR_STOP=1"]);
    let mut session = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let statements = "BEGIN; SELECT name FROM tables WHERE name = 'blocked' FOR UPDATE;";
    writeln!(session.stdin.as_mut().unwrap(), "{statements}").unwrap();
    assert_eq!(BufReader::new(session.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "blocked");
    session
}

fn send_call(server: &Server, call: &impl Call) -> TcpStream {
    let mut stream = raw::connect(server);
    stream.write_all(&raw::encode_call(call)).unwrap();
    stream
}

#[track_caller]
fn call_with_timeout<C: Call>(server: &Server, call: &C) -> C::Output {
    let mut stream = send_call(server, call);
    stream.set_read_timeout(Some(CALL_TIMEOUT)).unwrap();
    assert!(stream.peek(&mut [0]).is_ok(), "{} received no reply within {CALL_TIMEOUT:?}", C::METHOD.name);
    raw::read_output::<C>(&mut stream)
}

fn build_alter_call(name: &str, number: usize) -> calls::AlterTable {
    let mut table = build_table(name, "id int", "p int");
    table.parameters.insert("writer".into(), number.to_string());
    calls::AlterTable { db_name: table.db_name.clone(), table_name: table.table_name.clone(), table }
}

/// Reads and locks `db.blocked`, and writes to another table of the same database.
fn run_unrelated_calls(server: &Server) {
    let get_call = calls::GetTable { db_name: "db".into(), table_name: "blocked".into() };
    assert_eq!(call_with_timeout(server, &get_call).parameters.get("writer"), None);

    let lock = call_with_timeout(server, &build_lock_call(&["db.blocked"], "ann"));
    assert_eq!(lock.state, LockState::ACQUIRED);
    let request = HeartbeatRequest { lock_id: Some(lock.lock_id), txn_id: None };
    call_with_timeout(server, &calls::Heartbeat { request });
    call_with_timeout(server, &calls::Unlock { request: UnlockRequest { lock_id: lock.lock_id } });

    let last_event = call_with_timeout(server, &calls::GetCurrentNotificationEventId {}).event_id;
    let table = build_table("db.other", "id int", "p int");
    call_with_timeout(server, &calls::CreateTable { table: table.clone() });
    assert_eq!(call_with_timeout(server, &calls::GetAllTables { db_name: "db".into() }), ["blocked", "other"]);
    call_with_timeout(server, &build_alter_call("db.other", 0));
    call_with_timeout(server, &calls::AddPartition { partition: build_partition(&table, &["1"]) });
    let drop_call = calls::DropTable { db_name: "db".into(), table_name: "other".into(), delete_data: true };
    call_with_timeout(server, &drop_call);

    let request = NotificationEventRequest { last_event, ..Default::default() };
    let events = call_with_timeout(server, &calls::GetNextNotification { request }).events;
    let event_types = Vec::from_iter(events.into_iter().map(|event| event.event_type));
    assert_eq!(event_types, ["CREATE_TABLE", "ALTER_TABLE", "ADD_PARTITION", "DROP_TABLE"]);
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_a_blocked_write_stalls_only_the_writers_of_its_table() {
    let server = Server::start();
    let paused_server = server.start_peer();
    create_database(&mut server.connect_client(), "db");
    create_table(&mut server.connect_client(), &build_table("db.blocked", "id int", "p int"));

    // The row lock blocks the first write after that write has acquired its own locks.
    let mut psql_session = lock_table_row(&server);
    let mut writers = vec![send_call(&paused_server, &build_alter_call("db.blocked", 0))];
    wait_until("the first write waits for the row lock", || server.query_scalar(BLOCKED_SESSION_COUNT_QUERY) > 0);
    paused_server.send_signal(Signal::STOP);
    run_unrelated_calls(&server);

    writers.extend((1..=QUEUED_WRITER_COUNT).map(|number| send_call(&server, &build_alter_call("db.blocked", number))));
    wait_until("the server has read all queued writes", || server.is_idle());
    (0..3).for_each(|_| run_unrelated_calls(&server));
    let count_waiters = || writers.iter().filter(|stream| !raw::is_readable(stream)).count();
    // The first writer of each server is not in a queue.
    wait_until("the excess writers are rejected", || count_waiters() <= MAX_WAITERS + 2);
    let (rejected_writers, mut writers): (Vec<_>, Vec<_>) = writers.into_iter().partition(raw::is_readable);
    assert!(writers.len() >= MAX_WAITERS, "only {} writes are still queued", writers.len());
    for mut stream in rejected_writers {
        let mut reply = [0; 1024];
        let length = stream.read(&mut reply).unwrap();
        assert!(String::from_utf8_lossy(&reply[..length]).contains("queued for the lock on objects/hive/db/blocked"));
    }

    paused_server.send_signal(Signal::CONT);
    // `wait` closes the standard input.
    assert!(psql_session.wait().unwrap().success());
    writers.iter_mut().for_each(raw::read_output::<calls::AlterTable>);
}
