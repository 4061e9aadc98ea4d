//! Clients whose hosts stop responding.

use std::fs;
use std::io::Write;
use std::net::TcpStream;

use skep::wire::hive::{LockComponent, LockLevel, LockRequest, LockState, LockType};
use skep::wire::{MessageDecoder, calls};
use socket2::{SockFilter, SockRef};

use super::{Transport, send_call};
use crate::support::locks::wait_for_lock;
use crate::support::raw::{encode_call, read_reply};
use crate::support::*;

/// Makes the kernel discard every packet for `stream`, so that its peer gets neither an ACK nor a reset.
fn discard_incoming_packets(stream: &TcpStream) {
    const BPF_RETURN: u16 = 0x06;
    SockRef::from(stream).attach_filter(&[SockFilter::new(BPF_RETURN, 0, 0, 0)]).unwrap();
}

/// Returns a server, and a connection that holds the lock that `wait_for_lock` requests.
fn start_with_lock_holder() -> (Server, TcpStream) {
    let server = Server::with_flags(&["--keepalive-timeout=2s", "--stall-timeout=2s", "--lock-timeout=500ms"]);
    let component = LockComponent {
        r#type: LockType::EXCLUSIVE,
        level: LockLevel::TABLE,
        db_name: "db".into(),
        table_name: Some("t".into()),
        ..Default::default()
    };
    let request = LockRequest { components: vec![component], ..Default::default() };
    let mut stream = send_call(&server, Transport::Socket, &calls::Lock { request });
    let reply = read_reply(&mut stream, &mut MessageDecoder::default());
    assert_eq!(reply.decode_reply::<calls::Lock>().unwrap().unwrap().state, LockState::ACQUIRED);
    (server, stream)
}

#[test]
fn an_idle_client_loses_its_lock_when_its_host_stops_responding() {
    let (server, stream) = start_with_lock_holder();
    // Acknowledge the reply now, so that the server has nothing to retransmit.
    SockRef::from(&stream).set_tcp_quickack(true).unwrap();
    discard_incoming_packets(&stream);
    wait_for_lock(&mut server.connect_client());
    assert!(server.read_log().contains("timed out"));
}

#[test]
fn a_client_loses_its_lock_when_a_reply_is_never_acknowledged() {
    let (server, mut stream) = start_with_lock_holder();
    discard_incoming_packets(&stream);
    stream.write_all(&encode_call(&calls::GetName {})).unwrap();
    wait_for_lock(&mut server.connect_client());
    assert!(server.read_log().contains("timed out"));
}

#[test]
fn a_connection_to_the_pages_has_a_keepalive_timer() {
    const KEEPALIVE_TIMER: &str = "02:";
    let server = Server::start();
    let stream = TcpStream::connect(server.pages_url.trim_start_matches("http://")).unwrap();
    let [server_port, client_port] =
        [stream.peer_addr(), stream.local_addr()].map(|address| format!(":{:04X}", address.unwrap().port()));
    wait_until("the server's socket has the timer", || {
        fs::read_to_string("/proc/net/tcp").unwrap().lines().any(|line| {
            let fields = Vec::from_iter(line.split_whitespace());
            fields[1].ends_with(&server_port)
                && fields[2].ends_with(&client_port)
                && fields[5].starts_with(KEEPALIVE_TIMER)
        })
    });
}
