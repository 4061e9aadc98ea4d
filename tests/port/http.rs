//! Thrift over HTTP on the client port: HTTP/1.1 framing, timeouts, shutdown and per-user state.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use skep::security::sasl::encode_base64;
use skep::wire::calls::{CreateTable, GetMetaConf, GetName, SetMetaConf, SkepBeginCopy};
use skep::wire::hive::Table;
use skep::wire::{Call, Client, MessageDecoder};

use crate::support::logins::{build_login_uri, start_with_logins};
use crate::support::raw::{connect, encode_call};
use crate::support::{Server, build_table, create_table, get_table, wait_until};

struct Response {
    status: u16,
    /// The status line and headers, in lowercase.
    headers: String,
    body: Vec<u8>,
}

impl Response {
    #[track_caller]
    fn decode_reply<C: Call>(&self) -> C::Output {
        assert_eq!(self.status, 200, "{}", String::from_utf8_lossy(&self.body));
        MessageDecoder::decode_single_message(self.body[..].into()).unwrap().decode_reply::<C>().unwrap().unwrap()
    }
}

struct Connection(BufReader<TcpStream>);

impl Connection {
    fn open(server: &Server) -> Self {
        Self(BufReader::new(connect(server)))
    }

    fn send_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// Each header in `headers` ends with CRLF.
    fn send_head(&mut self, method: &str, headers: &str) {
        self.send_bytes(format!("{method} /metastore HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n"));
    }

    fn send_request(&mut self, method: &str, headers: &str, call: &impl Call) {
        let body = encode_call(call);
        self.send_head(method, &format!("{headers}Content-Length: {}\r\n", body.len()));
        self.send_bytes(body);
    }

    fn read_response(&mut self) -> Response {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(self.0.read_line(&mut head).unwrap() > 0, "the connection closed after {head:?}");
        }
        let headers = head.to_lowercase();
        let length = headers.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body).unwrap();
        Response { status: head.split(' ').nth(1).unwrap().parse().unwrap(), headers, body }
    }

    #[track_caller]
    fn post_call<C: Call>(&mut self, headers: &str, call: &C) -> C::Output {
        self.send_request("POST", headers, call);
        self.read_response().decode_reply::<C>()
    }

    #[track_caller]
    fn assert_closed(&mut self) {
        let result = self.0.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(result, Ok(0) | Err(io::ErrorKind::ConnectionReset)), "{result:?}");
    }
}

fn connect_http_client(server: &Server) -> Client {
    Client::connect(&format!("http://{}", server.address())).unwrap()
}

fn build_large_table(comment_bytes: usize) -> Table {
    Table {
        parameters: [("comment".into(), "x".repeat(comment_bytes))].into(),
        ..build_table("default.large", "id int", "")
    }
}

#[test]
fn a_chunked_body_is_decoded() {
    let server = Server::start();
    let mut connection = Connection::open(&server);
    connection.send_head("POST", "Transfer-Encoding: chunked\r\n");
    for chunk in encode_call(&GetName {}).chunks(7).chain([&[][..]]) {
        connection.send_bytes([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    assert_eq!(connection.read_response().decode_reply::<GetName>(), "Skep");
    assert_eq!(connection.post_call("", &GetName {}), "Skep");
}

#[test]
fn expect_continue_is_answered_before_the_body_is_sent() {
    let server = Server::start();
    let (mut connection, body) = (Connection::open(&server), encode_call(&GetName {}));
    connection.send_head("POST", &format!("Expect: 100-continue\r\nContent-Length: {}\r\n", body.len()));
    assert_eq!(connection.read_response().status, 100);
    connection.send_bytes(body);
    assert_eq!(connection.read_response().decode_reply::<GetName>(), "Skep");
}

#[test]
fn a_rejected_request_gets_no_continue() {
    for (server, body_size, expected_status) in
        [(start_with_logins(&["reader"], &[]), 20, 401), (Server::start(), 1 << 30, 413)]
    {
        let mut connection = Connection::open(&server);
        connection.send_head("POST", &format!("Expect: 100-continue\r\nContent-Length: {body_size}\r\n"));
        assert_eq!(connection.read_response().status, expected_status);
        connection.assert_closed();
    }
}

#[test]
fn connection_close_is_honored() {
    let server = Server::start();
    let mut connection = Connection::open(&server);
    assert_eq!(connection.post_call("Connection: close\r\n", &GetName {}), "Skep");
    connection.assert_closed();
}

#[test]
fn only_post_runs_a_call() {
    let server = Server::start();
    for method in ["PUT", "PATCH", "GET", "DELETE"] {
        let mut connection = Connection::open(&server);
        connection.send_request(method, "", &CreateTable { table: build_table("default.t", "id int", "") });
        let response = connection.read_response();
        assert_eq!(response.status, 405, "{method}");
        assert!(response.headers.contains("allow: post\r\n"), "{}", response.headers);
    }
    assert!(get_table(&mut server.connect_client(), "default.t").is_err());
}

#[test]
fn a_stalled_request_times_out_and_an_idle_connection_does_not() {
    let server = Server::with_flags(&["--stall-timeout", "500ms"]);
    let [mut idle_connection, mut stalled_headers, mut stalled_body] = [(); 3].map(|()| Connection::open(&server));
    idle_connection.post_call("", &GetName {});
    stalled_headers.post_call("", &GetName {});
    stalled_headers.send_bytes("POST / HTTP/1.1\r\nHost: ");
    stalled_body.send_head("POST", "Content-Length: 20\r\n");

    stalled_headers.assert_closed();
    assert_eq!(stalled_body.read_response().status, 408);
    stalled_body.assert_closed();
    sleep(Duration::from_millis(500));
    assert_eq!(idle_connection.post_call("", &GetName {}), "Skep");
}

#[test]
fn a_large_reply_is_streamed_and_a_stalled_reader_times_out() {
    let server = Server::with_flags(&["--stall-timeout", "1s"]);
    let (mut client, expected) = (connect_http_client(&server), build_large_table(3 << 20));
    create_table(&mut client, &expected);
    assert!(get_table(&mut client, "default.large").unwrap().parameters["comment"] == expected.parameters["comment"]);

    // Together, these replies exceed the socket buffers.
    let call = skep::wire::calls::GetTable { db_name: "default".into(), table_name: "large".into() };
    let mut connection = Connection::open(&server);
    (0..10).for_each(|_| connection.send_request("POST", "", &call));
    wait_until("the write timed out", || server.read_log().contains("--stall-timeout while sending a reply"));
}

#[test]
fn a_request_body_counts_against_the_memory_budget() {
    let server = Server::with_flags(&["--message-memory", "1"]);
    let mut connection = Connection::open(&server);
    connection.send_head("POST", "Content-Length: 2000000\r\n");
    // Send the 1 MiB budget, the 64 KiB that is exempt from the budget, and one more byte.
    connection.send_bytes(vec![0; (1 << 20) + (64 << 10) + 1]);
    assert_eq!(connection.read_response().status, 503);
    create_table(&mut connect_http_client(&server), &build_large_table(900 << 10));
}

#[test]
fn shutdown_finishes_the_request_in_progress_and_closes_idle_connections() {
    let mut server = Server::start();
    let [mut idle_connection, mut active_connection] = [(); 2].map(|()| Connection::open(&server));
    let body = encode_call(&GetName {});
    idle_connection.post_call("", &GetName {});
    active_connection.send_head("POST", &format!("Expect: 100-continue\r\nContent-Length: {}\r\n", body.len()));
    assert_eq!(active_connection.read_response().status, 100);
    std::thread::scope(|scope| {
        scope.spawn(|| assert!(server.stop().success()));
        idle_connection.assert_closed();
        active_connection.send_bytes(body);
        assert_eq!(active_connection.read_response().decode_reply::<GetName>(), "Skep");
    });
}

/// Sends requests with `first_user_headers` and then with `second_user_headers`, on one connection.
fn assert_state_is_per_user(server: &Server, mut client: Client, first_user_headers: &str, second_user_headers: &str) {
    let (mut connection, key) = (Connection::open(server), "metastore.try.direct.sql");
    let build_create_call = |name| CreateTable { table: Table { create_time: 1, ..build_table(name, "id int", "") } };
    connection.post_call(first_user_headers, &SkepBeginCopy {});
    connection.post_call(first_user_headers, &SetMetaConf { key: key.into(), value: "false".into() });
    connection.post_call(first_user_headers, &build_create_call("default.copied"));
    assert_eq!(connection.post_call(first_user_headers, &GetMetaConf { key: key.into() }), "false");

    connection.post_call(second_user_headers, &build_create_call("default.created"));
    assert_eq!(connection.post_call(second_user_headers, &GetMetaConf { key: key.into() }), "true");
    // Only copy mode preserves the client's `create_time`.
    assert_eq!(get_table(&mut client, "default.copied").unwrap().create_time, 1);
    assert_ne!(get_table(&mut client, "default.created").unwrap().create_time, 1);
}

#[test]
fn copy_mode_and_settings_do_not_pass_to_the_next_login() {
    let server = start_with_logins(&["admin", "writer"], &[]);
    let [admin_headers, writer_headers] = ["admin", "writer"].map(|user| {
        let password = std::fs::read_to_string(server.directory().join(user)).unwrap();
        format!("Authorization: Basic {}\r\n", encode_base64(format!("{user}:{}", password.trim_end()).as_bytes()))
    });
    let client = Client::connect(&build_login_uri(&server, "http", "admin", "admin")).unwrap();
    assert_state_is_per_user(&server, client, &admin_headers, &writer_headers);
}

#[test]
fn copy_mode_and_settings_do_not_pass_to_the_next_claimed_name() {
    for second_user_headers in ["x-actor-username: bob\r\n", ""] {
        let server = Server::start();
        assert_state_is_per_user(&server, server.connect_client(), "x-actor-username: ann\r\n", second_user_headers);
    }
}
