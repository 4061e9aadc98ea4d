//! Passwords, roles and limits. `tests/engines/` tests TLS, Kerberos and JWT, with Hive's own clients.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;

use skep::wire::calls::*;
use skep::wire::hive::{LockRequest, UnlockRequest};
use skep::wire::{Client, ClientError};
use tempfile::TempDir;

use crate::support::logins::*;
use crate::support::raw::{build_raw_call, connect};
use crate::support::*;

fn log_in(server: &Server, user: &str) -> Result<Client, ClientError> {
    Client::connect(&build_login_uri(server, "thrift", user, user))
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, ClientError>, expected: &str) {
    let message = outcome.err().expect("the call is rejected").to_string();
    assert!(message.contains(expected), "{message}");
}

/// Sends `bytes` on a new connection, and returns the whole response.
fn send_raw_request(server: &Server, bytes: &[u8]) -> String {
    let (mut socket, mut response) = (connect(server), Vec::new());
    // The server may close the connection at any point.
    let _ = socket.write_all(bytes).and_then(|()| socket.shutdown(std::net::Shutdown::Write));
    let _ = socket.read_to_end(&mut response);
    String::from_utf8_lossy(&response).into()
}

#[test]
fn every_method_requires_authentication() {
    let server = start_with_logins(&["admin"], &["--log", "debug"]);
    for method in METHODS {
        let call = build_raw_call(method.name, &[0]);
        let request_head =
            format!("POST / HTTP/1.1\r\nx-actor-username: admin\r\nContent-Length: {}\r\n\r\n", call.len());
        let expected_error = "this metastore requires a login, by password";
        assert!(send_raw_request(&server, &call).contains(expected_error) || method.oneway, "{}", method.name);
        assert!(
            send_raw_request(&server, &[request_head.as_bytes(), &call].concat()).starts_with("HTTP/1.1 401"),
            "{}",
            method.name
        );
    }
    assert!(!server.read_log().contains("elapsed"), "a call ran");
    assert_fails(Client::connect(&server.uri), "requires a login");
}

#[test]
fn the_pages_need_a_login_and_the_probes_do_not() {
    let server = start_with_logins(&["reader"], &[]);
    for path in ["/", "/metrics", "/style.css", "/nothing"] {
        for password in [None, Some("wrong")] {
            let page = get_page(&server, path, password);
            assert!(page.starts_with("HTTP/1.1 401") && page.contains("www-authenticate: Basic"), "{page}");
        }
    }
    for (path, password) in [("/", Some(READERS_PASSWORD)), ("/healthz", None), ("/readyz", None)] {
        assert!(get_page(&server, path, password).starts_with("HTTP/1.1 200"), "{path}");
    }
}

#[test]
fn each_role_authorizes_only_its_own_methods() {
    let server = start_with_logins(&["reader", "writer", "admin"], &[]);
    for scheme in ["thrift", "http"] {
        let [mut reader, mut writer, mut admin] = ["reader", "writer", "admin"]
            .map(|user| Client::connect(&build_login_uri(&server, scheme, user, user)).unwrap());
        for client in [&mut reader, &mut writer] {
            client.call(&SetUgi { user_name: "admin".into(), group_names: to_strings(&["admin"]) }).unwrap();
        }
        let new_table = build_table(&format!("default.{scheme}"), "a:int", "");
        create_table(&mut writer, &new_table);
        get_table(&mut reader, &format!("default.{scheme}")).unwrap();
        let drop_call = DropTable { db_name: "default".into(), table_name: scheme.into(), ..Default::default() };
        assert_fails(reader.call(&drop_call), "drop_table requires the role writer");
        assert_fails(writer.call(&SkepBackup::default()), "requires the role admin");
        assert_fails(writer.call(&SkepRestoreTable::default()), "requires the role admin");

        let acquire_lock = |client: &mut Client, user: &str| {
            let request = LockRequest { user: user.into(), ..Default::default() };
            Unlock { request: UnlockRequest { lock_id: client.call(&Lock { request }).unwrap().lock_id } }
        };
        assert_fails(writer.call(&acquire_lock(&mut admin, "writer")), r#"held by "admin" requires the role admin"#);
        let (first_unlock, second_unlock) =
            (acquire_lock(&mut writer, "someone"), acquire_lock(&mut writer, "someone"));
        writer.call(&first_unlock).unwrap();
        admin.call(&second_unlock).unwrap();

        let expected_line =
            format!(r#"changed change="CREATE_TABLE default.{scheme}" user="writer" address=127.0.0.1"#);
        assert!(server.read_log().contains(&expected_line));
    }
    assert!(!server.read_log().contains("DROP_TABLE"));
}

#[test]
fn user_file_edits_apply_at_the_next_login() {
    let server = start_with_logins(&["reader"], &[]);
    let (directory, file) = (server.directory(), server.directory().join("users"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    add_user(&directory, "ann", "writer");
    log_in(&server, "ann").unwrap();
    assert!(edit_users(&directory, &["add", "ann"], "another").status.success());
    assert!(fs::read_to_string(&file).unwrap().contains("\nann:writer:$argon2id$"));
    assert_fails(log_in(&server, "ann"), "name or password is wrong");

    let windows_text = format!("\u{feff}# Ours\r\n\r\n{}", fs::read_to_string(&file).unwrap().replace('\n', " \r\n"));
    fs::write(&file, windows_text).unwrap();
    log_in(&server, "reader").unwrap();
    assert!(edit_users(&directory, &["remove", "reader"], "").status.success());
    // An unknown user's password is verified against another user's hash. A match must not authenticate.
    fs::write(directory.join("reader"), "another").unwrap();
    assert_fails(log_in(&server, "reader"), "name or password is wrong");

    fs::write(&file, "ann:writer:hunter2").unwrap();
    assert_fails(log_in(&server, "ann"), "cannot check logins");
    assert!(server.read_log().contains("line 1 is not NAME:ROLE:HASH") && !server.read_log().contains("hunter2"));
}

#[test]
fn repeated_login_failures_block_the_address() {
    let server = start_with_logins(&["reader"], &[]);
    // A low-cost hash of an unknown password.
    let low_cost_user_entry = "ann:admin:$argon2id$v=19$m=8,t=1,p=1$c2FsdHNhbHQ$AAAAAAAAAAAAAAAAAAAAAA\n";
    let users_file = server.directory().join("users");
    fs::write(&users_file, fs::read_to_string(&users_file).unwrap() + low_cost_user_entry).unwrap();
    log_in(&server, "reader").unwrap();
    for scheme in ["thrift", "http"].repeat(10) {
        assert_fails(Client::connect(&build_login_uri(&server, scheme, "ann", "reader")), "name or password is wrong");
    }
    assert_fails(log_in(&server, "reader"), "too many failed logins");
}

#[test]
fn an_unauthenticated_client_has_low_size_and_time_limits() {
    let server = start_with_logins(&["reader"], &["--stall-timeout", "1s"]);
    let oversized_length = 200_000_u32.to_be_bytes();
    send_raw_request(&server, &[&b"\x01\0\0\0\x05PLAIN\x02"[..], &oversized_length].concat());
    send_raw_request(&server, &[&build_raw_call("get_table", b"\x0b\0\x01")[..], &oversized_length].concat());
    send_raw_request(&server, &[&b"POST / HTTP/1.1\r\nA: "[..], &[b'a'; 200_000]].concat());
    assert_eq!(connect(&server).read(&mut [0]).unwrap(), 0);
    for expected in
        ["SASL message is longer", "the message is longer", "headers are longer", "login did not complete within"]
    {
        wait_until(expected, || server.read_log().contains(expected));
    }
}

#[test]
fn http_accepts_one_call_per_request_and_rejects_browsers() {
    let server = Server::start();
    let call = build_raw_call("getName", &[0]);
    for (headers, status) in [("", 200), ("Origin: http://a\r\n", 403), ("Transfer-Encoding: chunked\r\n", 400)] {
        let head = format!("POST /metastore HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n", call.len());
        let response = send_raw_request(&server, &[head.as_bytes(), &call].concat().repeat(2));
        assert!(response.starts_with(&format!("HTTP/1.1 {status}")), "{response}");
        assert_eq!(response.matches("Skep").count(), if status == 200 { 2 } else { 0 });
    }
    assert!(
        send_raw_request(&server, b"POST / HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n").starts_with("HTTP/1.1 413")
    );
}

#[test]
fn connections_are_limited() {
    let server = Server::with_flags(&["--max-connections", "2"]);
    let (first_client, _second_client) = (server.connect_client(), server.connect_client());
    assert_fails(Client::connect(&server.uri), "before its first reply");
    drop(first_client);
    wait_until("a connection permit is released", || Client::connect(&server.uri).is_ok());
}

#[test]
fn large_messages_share_one_memory_limit_and_small_ones_are_exempt() {
    let server = Server::with_flags(&["--message-memory", "3"]);
    let large_call = PartitionNameHasValidCharacters { values: vec!["x".repeat(2 << 20)], throw_exception: false };
    let mut client = server.connect_client();
    (0..3).for_each(|_| assert!(client.call(&large_call).unwrap()));
    // Only one of two incomplete messages fits in the memory limit.
    let partial_message = [build_raw_call("get_table", b"\x0b\0\x01\x01\0\0\0"), vec![0; 2 << 20]].concat();
    let mut sockets = [connect(&server), connect(&server)];
    sockets.iter_mut().for_each(|socket| drop(socket.write_all(&partial_message)));
    wait_until("one request is rejected", || {
        server.read_log().contains("exceeds the memory available under --message-memory")
    });
    assert_eq!(client.call(&GetName {}).unwrap(), "Skep");
    drop(sockets);
    wait_until("the memory is released", || server.connect_client().call(&large_call).is_ok());
}

#[test]
fn insecure_settings_are_rejected() {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("empty"), "").unwrap();
    for (flags, expected) in [
        ("--listen 0.0.0.0:0", "require a login with --users"),
        ("--listen 0.0.0.0:0 --users empty", "unencrypted"),
        ("--http 0.0.0.0:0", "require a login with --users"),
        ("--admins ann", "require a login method"),
        ("--tls-client-ca empty", "requires --tls-cert"),
        ("--tls-cert empty --tls-key empty", "contains no unencrypted private key"),
        ("--jwt-keys empty", "not JSON"),
        ("--users missing", "cannot read missing"),
    ] {
        let output = build_skep_command().arg("serve").args(flags.split(' ')).current_dir(&directory).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(expected), "{output:?}");
    }
}
