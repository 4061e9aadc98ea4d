//! Tests the locks that statements acquire, and signal handling during those statements.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use skep::wire::hive::UnlockRequest;
use skep::wire::{Client, ClientError, calls};

use super::{get_stdout, run_sql};
use crate::support::locks::request_lock_as;
use crate::support::{Server, get_table, wait_until};

fn start_server() -> Server {
    let server = Server::start();
    let script = "CREATE DATABASE db; CREATE TABLE db.t (a INT); CREATE FUNCTION db.f AS 'Old' USING JAR 'old.jar'";
    get_stdout(run_sql(&server, &["-e", script]));
    server
}

fn spawn_script(server: &Server, script: &str) -> Child {
    server.build_command(&["sql", "-e", script]).stderr(Stdio::piped()).spawn().unwrap()
}

fn count_locks(client: &mut Client) -> usize {
    client.call(&calls::ShowLocks::default()).unwrap().locks.len()
}

#[test]
fn concurrent_changes_to_one_database_are_all_applied() {
    let server = start_server();
    let writers = ["a", "b"].map(|writer| {
        let script: String = (0..100).map(|index| format!("ALTER DATABASE db SET ('{writer}{index}' = '');")).collect();
        spawn_script(&server, &script)
    });
    for mut writer in writers {
        assert!(writer.wait().unwrap().success());
    }
    assert_eq!(server.connect_client().call(&calls::GetDatabase { name: "db".into() }).unwrap().parameters.len(), 200);
}

#[test]
fn a_table_lock_delays_a_cascading_drop_but_no_database_property() {
    let server = start_server();
    let mut client = server.connect_client();
    let lock_id = request_lock_as(&mut client, "ann").lock_id;
    get_stdout(run_sql(&server, &["-e", "ALTER DATABASE db SET ('k' = 'v')"]));

    let mut script = spawn_script(&server, "DROP DATABASE db CASCADE");
    wait_until("the drop waits for the lock", || count_locks(&mut client) == 2);
    assert!(get_table(&mut client, "db.t").is_ok());
    client.call(&calls::Unlock { request: UnlockRequest { lock_id } }).unwrap();
    assert!(script.wait().unwrap().success());
}

#[test]
fn alter_function_keeps_the_jar_that_the_lock_holder_set() {
    let server = start_server();
    let get_call = calls::GetFunction { db_name: "db".into(), func_name: "f".into() };
    let replace_jar = |client: &mut Client| {
        let script = spawn_script(&server, "ALTER FUNCTION db.f AS 'New'");
        wait_until("the change waits for the lock", || count_locks(client) == 2);
        let mut new_func = client.call(&get_call).unwrap();
        new_func.resource_uris[0].uri = "new.jar".into();
        client.call(&calls::AlterFunction { db_name: "db".into(), func_name: "f".into(), new_func }).unwrap();
        Ok::<_, ClientError>(script)
    };
    assert!(server.connect_client().with_table_lock("db", "f()", replace_jar).unwrap().wait().unwrap().success());
    let function = server.connect_client().call(&get_call).unwrap();
    assert_eq!((function.class_name.as_deref(), &*function.resource_uris[0].uri), (Some("New"), "new.jar"));
}

#[test]
fn a_lock_wait_reports_the_holder_and_a_signal_cancels_it() {
    let server = start_server();
    let mut client = server.connect_client();
    let lock_id = request_lock_as(&mut client, "ann").lock_id;
    for (signal, expected_code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let mut script = spawn_script(&server, "ALTER TABLE db.t ADD b INT; CREATE TABLE db.later (a INT)");
        let mut lines = BufReader::new(script.stderr.take().unwrap()).lines().map(Result::unwrap);
        let notice = lines.next().unwrap();
        assert!(
            notice.starts_with(&format!("waiting for the lock on db.t, blocked by lock {lock_id}, held by ann")),
            "{notice}"
        );

        kill_process(Pid::from_child(&script), signal).unwrap();
        assert_eq!(script.wait().unwrap().code(), Some(expected_code));
        assert!(lines.any(|line| line.starts_with("error: interrupted while waiting for a lock")));
        assert_eq!(count_locks(&mut client), 1);
        assert!(get_table(&mut client, "db.later").is_err());
    }
}

#[test]
fn an_interrupted_script_leaves_no_lock() {
    let server = start_server();
    let mut client = server.connect_client();
    for round in 0..5 {
        let statements = (0..1000).map(|index| format!("ALTER TABLE db.t SET ('round{round}' = '{index}');"));
        let mut script = spawn_script(&server, &statements.collect::<String>());
        wait_until("the script is running", || {
            get_table(&mut client, "db.t").unwrap().parameters.contains_key(&format!("flink.round{round}"))
        });
        kill_process(Pid::from_child(&script), Signal::INT).unwrap();
        assert_eq!(script.wait().unwrap().code(), Some(130));
        assert_eq!(count_locks(&mut client), 0);
    }
}
