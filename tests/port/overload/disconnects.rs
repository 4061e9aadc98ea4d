//! Clients that close their sockets, fully or for sending only, during a read.

use std::io::Read;
use std::net::Shutdown;

use rustix::net::{RecvFlags, recv};
use skep::wire::{MessageDecoder, calls};

use super::{TRANSPORTS, get_metric, leave_two_replies_unread, send_call};
use crate::support::raw::read_reply;
use crate::support::*;

#[test]
fn slow_filters_are_cancelled_when_their_clients_disconnect() {
    let server = Server::start();
    let mut table = build_table("default.t", "id int", "p string");
    table.sd.as_mut().unwrap().location = Some("nosuchfs://bucket/t".into());
    create_table(&mut server.connect_client(), &table);
    add_partitions(&mut server.connect_client(), &table, 3000);
    // No index applies, so each of the patterns is evaluated on each partition.
    let filter = Vec::from_iter((0..5000).map(|number| format!("p like '.*x.{number}.*'"))).join(" or ");
    let (db_name, table_name) = ("default".to_owned(), "t".to_owned());
    let count_call = calls::GetNumPartitionsByFilter {
        db_name: db_name.clone(),
        table_name: table_name.clone(),
        filter: filter.clone(),
    };
    let build_list_call = |limit| calls::GetPartitionsByFilter {
        db_name: db_name.clone(),
        table_name: table_name.clone(),
        filter: filter.clone(),
        limit,
    };
    for transport in TRANSPORTS {
        drop(send_call(&server, transport, &count_call));
        drop(send_call(&server, transport, &build_list_call(-1)));
        drop(send_call(&server, transport, &build_list_call(1)));
    }
    let count_errors =
        |method| get_metric(&server, &format!(r#"skep_call_errors_total{{kind="refused",method="{method}"}}"#));
    wait_until("each call ends with an error", || {
        (count_errors("get_num_partitions_by_filter"), count_errors("get_partitions_by_filter")) == (2, 4)
    });
    assert_eq!(server.read_log().matches("cancelled a read").count(), 6);
}

#[test]
fn a_client_that_closes_only_its_sending_side_receives_its_reply() {
    let server = Server::with_flags(&["--message-memory=15", "--temporary-disk=0", "--stall-timeout=1h"]);
    // The unread replies keep the reads queued until the server has probed their sockets.
    let stalled_clients = leave_two_replies_unread(&server);
    let streams = TRANSPORTS.map(|transport| send_call(&server, transport, &calls::GetAllDatabases {}));
    streams.iter().for_each(|stream| stream.shutdown(Shutdown::Write).unwrap());
    wait_until("each socket is probed", || {
        streams.iter().all(|stream| recv(stream, &mut [0], RecvFlags::OOB | RecvFlags::PEEK).is_ok())
    });
    drop(stalled_clients);

    let [mut socket_stream, mut http_stream] = streams;
    let reply = read_reply(&mut socket_stream, &mut MessageDecoder::default());
    assert_eq!(reply.decode_reply::<calls::GetAllDatabases>().unwrap().unwrap(), ["default"]);
    let mut response = Vec::new();
    http_stream.read_to_end(&mut response).unwrap();
    assert!(response.starts_with(b"HTTP/1.1 200"), "{}", response.escape_ascii());
}
