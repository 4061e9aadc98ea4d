//! Clients that send invalid input, or stall.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use skep::wire::calls::{self, Exception};
use skep::wire::{Client, Encoding, Failure, Format, MessageDecoder};

use crate::support::raw::{build_raw_call, connect, encode_call, read_reply};
use crate::support::*;

fn assert_closed(mut stream: TcpStream) {
    let outcome = stream.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{outcome:?}");
}

#[test]
fn an_invalid_message_is_rejected_immediately_and_logged() {
    let server = Server::start();
    let initial_peak_memory = server.get_peak_memory();
    for (bytes, cause) in [
        (b"hello\r\n".to_vec(), "does not start a Thrift message"),
        (vec![0x16, 3, 1, 2, 0], "started a TLS handshake"),
        (vec![0x7f, 0xff, 0xff, 0xff, 0x80, 1], "longer than its limit"),
        (build_raw_call("get_table", &[11, 0, 1, 0x10, 0, 0, 1]), "longer than its limit"),
        (build_raw_call("get_table", &[11, 0, 1, 0xff, 0xff, 0xff, 0xff]), "a size is negative"),
        (build_raw_call("add_partitions", &[15, 0, 1, 12, 0x7f, 0xff, 0xff, 0xff]), "longer than its limit"),
        (build_raw_call("get_table", &[12, 0, 1].repeat(1000)), "nested more than"),
        (build_raw_call("get_table", &[99, 0, 1]), "99 is not a Thrift type"),
        (vec![0x80, 1, 0, 1, 0x7f, 0, 0, 0], "exceeds the limit of 256 bytes"),
    ] {
        let log_offset = server.read_log().len();
        let mut stream = connect(&server);
        stream.write_all(&bytes).unwrap();
        assert_closed(stream);
        wait_until(cause, || server.read_log()[log_offset..].contains(cause));
    }
    assert!(server.get_peak_memory().saturating_sub(initial_peak_memory) < 10 << 20);
    assert!(
        get_table(&mut server.connect_client(), "default.none")
            .is_err_and(|error| error.exception() == Some(Exception::NoSuchObject))
    );
}

#[test]
fn a_declared_size_allocates_nothing_and_a_stalled_client_is_timed_out() {
    let server = Server::with_flags(&["--stall-timeout", "300ms"]);
    let (mut idle_client, initial_peak_memory) = (server.connect_client(), server.get_peak_memory());
    let streams = [&[11, 0, 1, 0x0c, 0, 0, 0][..], &[15, 0, 1, 12, 0x0c, 0, 0, 0]].map(|body_prefix| {
        let mut stream = connect(&server);
        stream.write_all(&build_raw_call("add_partitions", body_prefix)).unwrap();
        stream
    });
    streams.into_iter().for_each(assert_closed);
    wait_until("the stalls are logged", || {
        server.read_log().matches("--stall-timeout while receiving a message").count() == 2
    });
    assert!(server.get_peak_memory().saturating_sub(initial_peak_memory) < 10 << 20);
    assert_eq!(idle_client.call(&calls::GetAllDatabases {}).unwrap(), ["default"]);
}

#[test]
fn a_truncated_write_changes_nothing() {
    let server = Server::start();
    let bytes = encode_call(&calls::CreateTable { table: build_table("default.t", "id int", "") });
    for length in [3, 20, bytes.len() / 2, bytes.len() - 1] {
        let mut stream = connect(&server);
        stream.write_all(&bytes[..length]).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        assert_closed(stream);
    }
    wait_until("each is logged", || server.read_log().matches("disconnected in mid-message").count() == 4);
    assert!(get_table(&mut server.connect_client(), "default.t").is_err());
}

#[test]
fn a_malformed_or_unknown_call_gets_an_error_and_the_connection_stays_open() {
    let server = Server::start();
    let (mut stream, mut decoder) = (connect(&server), MessageDecoder::default());
    let mut get_failure = |bytes: Vec<u8>| {
        stream.write_all(&bytes).unwrap();
        read_reply(&mut stream, &mut decoder).decode_reply::<calls::CreateTable>().unwrap().unwrap_err()
    };
    let build_malformed_error =
        |cause: &str| Failure::Thrown(Exception::Meta, format!("the call is malformed: {cause}"));
    assert_eq!(
        get_failure(build_raw_call("create_table", &[0])),
        build_malformed_error("CreateTable is missing the required field `table`")
    );
    assert_eq!(
        get_failure(build_raw_call("create_table", &[8, 0, 1, 0, 0, 0, 7, 0])),
        build_malformed_error("CreateTable is missing the required field `table`")
    );
    assert!(
        get_failure(build_raw_call("create_table", &[12, 0, 1, 11, 0, 1, 0, 0, 0, 1, 0xff, 0, 0]))
            .to_string()
            .contains("utf-8")
    );
    assert_eq!(
        get_failure(build_raw_call("levitate", &[0])),
        Failure::UnknownMethod("Invalid method name: 'levitate'".into())
    );
    assert!(server.read_log().contains("rejected a malformed call of create_table"));
}

#[test]
fn fragmented_pipelined_and_non_strict_calls_are_served() {
    let server = Server::start();
    let (mut stream, mut decoder) = (connect(&server), MessageDecoder::default());
    let call = encode_call(&calls::GetAllDatabases {});
    call.iter().for_each(|byte| stream.write_all(&[*byte]).unwrap());
    stream.write_all(&call.repeat(2)).unwrap();
    stream.write_all(b"\0\0\0\x11get_all_databases\x01\0\0\0\x01\0").unwrap();
    for _ in 0..4 {
        assert_eq!(
            read_reply(&mut stream, &mut decoder).decode_reply::<calls::GetAllDatabases>().unwrap().unwrap(),
            ["default"]
        );
    }
}

#[test]
fn every_transport_returns_the_same_replies() {
    let server = Server::start();
    let (mut binary_client, events_table) =
        (server.connect_client(), build_table("default.events", "id int", "dt string"));
    create_table(&mut binary_client, &events_table);
    let formats = [Encoding::Binary, Encoding::Compact]
        .into_iter()
        .flat_map(|encoding| [false, true].map(|framed| Format { framed, encoding }));
    for format in formats {
        let mut client = Client::connect_with_format(&server.uri, format).unwrap();
        client
            .call(&calls::AddPartition { partition: build_partition(&events_table, &[&format!("{format:?}")]) })
            .unwrap();
        assert_eq!(
            get_partitions(&mut client, "default.events").unwrap(),
            get_partitions(&mut binary_client, "default.events").unwrap()
        );
        assert_eq!(get_table(&mut client, "default.none").unwrap_err().exception(), Some(Exception::NoSuchObject));
    }
}

#[test]
fn five_thousand_idle_connections_block_no_client() {
    let file_limit = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: file_limit, maximum: file_limit }).unwrap();
    let server = Server::start();
    let initial_peak_memory = server.get_peak_memory();
    let idle_connections: Vec<_> = (0..5000).map(|_| connect(&server)).collect();
    create_table(&mut server.connect_client(), &build_table("default.t", "id int", ""));
    assert!(server.get_peak_memory().saturating_sub(initial_peak_memory) < idle_connections.len() * (8 << 10));
}

#[test]
fn text_that_the_server_retains_has_a_length_limit() {
    let server = Server::start();
    let (mut client, long_text) = (server.connect_client(), "x".repeat(2000));
    let set_ugi_result = client.call(&calls::SetUgi { user_name: long_text.clone(), group_names: Vec::new() });
    let set_conf_result = client.call(&calls::SetMetaConf { key: "metastore.try.direct.sql".into(), value: long_text });
    for error in [set_ugi_result.unwrap_err(), set_conf_result.unwrap_err()] {
        assert!(error.to_string().contains("at most 1024 bytes"), "{error}");
    }
}
