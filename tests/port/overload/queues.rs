//! Tests a call class that has more blocked calls than permits.

use skep::wire::MessageDecoder;
use skep::wire::calls;
use skep::wire::hive::{Database, HeartbeatRequest};

use super::{Transport, get_metric, send_call};
use crate::support::raw::read_reply;
use crate::support::*;

#[test]
fn excess_writes_time_out_and_other_classes_still_run() {
    let server = Server::start_on_sqlite(&["--queue-timeout=300ms"]);
    create_table(&mut server.connect_client(), &build_table("default.t", "id int", ""));
    let blocking_connection = rusqlite::Connection::open(server.store()).unwrap();
    blocking_connection.execute_batch("BEGIN IMMEDIATE").unwrap();
    let build_call =
        |number| calls::CreateDatabase { database: Database { name: format!("db{number}"), ..Default::default() } };
    let writers = Vec::from_iter((0..300).map(|number| send_call(&server, Transport::Socket, &build_call(number))));
    wait_until("a write times out", || server.read_log().contains("256 writes are running"));

    let mut client = server.connect_client();
    get_table(&mut client, "default.t").unwrap();
    client.call(&calls::Heartbeat { request: HeartbeatRequest::default() }).unwrap();
    assert_eq!(client.call(&calls::GetAllDatabases {}).unwrap(), ["default"]);

    drop(blocking_connection);
    let errors = Vec::from_iter(writers.into_iter().filter_map(|mut stream| {
        read_reply(&mut stream, &mut MessageDecoder::default()).decode_reply::<calls::CreateDatabase>().unwrap().err()
    }));
    assert!(errors.iter().any(|error| error.to_string().contains("did not start within --queue-timeout (300ms)")));
    assert_eq!(client.call(&calls::GetAllDatabases {}).unwrap().len(), 1 + 300 - errors.len());
    assert_eq!(get_metric(&server, r#"skep_call_errors_total{kind="failed",method="create_database"}"#), errors.len());
}
