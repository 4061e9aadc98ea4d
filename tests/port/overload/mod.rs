//! Tests that stalled clients, disconnected clients and excess calls use bounded resources, and block no other client.

mod decoding;
mod disconnects;
mod frozen_store;
#[cfg(target_os = "linux")]
mod keepalive;
mod logging;
mod queues;
mod unread_replies;

use std::io::Write;
use std::net::TcpStream;

use skep::wire::{Call, calls};

use crate::support::raw::{connect, encode_call, send_http_request};
use crate::support::*;

#[derive(Clone, Copy)]
enum Transport {
    Socket,
    Http,
}

const TRANSPORTS: [Transport; 2] = [Transport::Socket, Transport::Http];

/// Sends `call` on a new connection, and does not read the reply.
fn send_call(server: &Server, transport: Transport, call: &impl Call) -> TcpStream {
    let (mut stream, body) = (connect(server), encode_call(call));
    if let Transport::Http = transport {
        write!(stream, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
    }
    stream.write_all(&body).unwrap();
    stream
}

fn create_table_of_size(server: &Server, name: &str, byte_count: usize) {
    let mut table = build_table(name, "id int", "");
    table.sd.as_mut().unwrap().cols[0].comment = Some("x".repeat(byte_count));
    create_table(&mut server.connect_client(), &table);
}

/// Creates `default.large`, of 10 MiB, and returns one connection per transport that leaves that table unread.
fn leave_two_replies_unread(server: &Server) -> [TcpStream; 2] {
    create_table_of_size(server, "default.large", 10 << 20);
    TRANSPORTS.map(|transport| {
        let stream =
            send_call(server, transport, &calls::GetTable { db_name: "default".into(), table_name: "large".into() });
        stream.peek(&mut [0]).unwrap();
        stream
    })
}

fn fetch_page(server: &Server, path: &str) -> String {
    send_http_request(server, "GET", path, "Host: localhost\r\n")
}

fn get_metric(server: &Server, series: &str) -> usize {
    let response = fetch_page(server, "/metrics");
    response.lines().find_map(|line| line.strip_prefix(series)).unwrap().trim().parse().unwrap()
}
