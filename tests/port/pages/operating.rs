//! Access control for the pages, and the output of the metrics and the operator commands.

use skep::wire::hive::LockState;

use super::*;
use crate::support::locks::{check_lock, request_lock_as};
use crate::support::{build_skep_command, build_table, create_table, get_table, wait_until};

#[test]
fn pages_are_read_only_and_require_an_allowed_host_header() {
    let server = Server::with_flags(&["--http-host", "skep.test"]);
    for (method, host, path, expected) in [
        ("GET", "SKEP.test:80", "/", "200"),
        ("GET", "[::1]:9084", "/metrics", "200"),
        ("GET", "other.test", "/", "421"),
        ("GET", "localhost.other.test", "/metrics", "421"),
        ("GET", "other.test", "/healthz", "200"),
        ("GET", "other.test", "/readyz", "200"),
        ("POST", "localhost", "/", "405"),
    ] {
        assert_eq!(parse_status(&send_request(&server, method, host, path)), expected, "{method} {host} {path}");
    }
    assert_shows(&fetch_page(&server, "/"), &["content-security-policy: default-src 'none'"]);
}

#[test]
fn the_http_address_must_be_unused_and_needs_an_allowlist_unless_loopback() {
    let server = Server::start();
    for (address, expected_error) in [("0.0.0.0:0", "--allow"), (server.address(), "Address already in use")] {
        let flags = ["serve", "--listen", "127.0.0.1:0", "--http", address];
        let output = build_skep_command().args(flags).current_dir(server.directory()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_shows(&String::from_utf8_lossy(&output.stderr), &[expected_error]);
    }
}

#[test]
fn calls_and_clients_are_counted_and_slow_calls_logged() {
    let server = Server::with_flags(&["--slow-call", "0s"]);
    let mut client = server.connect_client();
    create_table(&mut client, &build_table("default.t", "id int", ""));
    assert_eq!(
        ["default.t", "default.t", "default.u"].map(|name| get_table(&mut client, name).is_ok()),
        [true, true, false]
    );
    assert_shows(&fetch_text(&server, "/"), &["get_table", &format!("{} 127.0.0.1 1 5", client.user())]);
    let samples = [
        "\nskep_calls_total{method=\"get_table\"} 3\n",
        "\nskep_call_errors_total{kind=\"refused\",method=\"get_table\"} 1\n",
        "\nskep_call_duration_seconds_bucket{method=\"get_table\",le=\"+Inf\"} 3\n",
        "\nskep_open_connections 1\n",
        "\nskep_store_size_bytes ",
    ];
    assert_shows(&fetch_page(&server, "/metrics"), &samples);
    assert_shows(&server.read_log(), &[r#"a slow call method="create_table" database="default" table="t""#]);
    drop(client);
    wait_until("the client is gone", || fetch_page(&server, "/metrics").contains("\nskep_open_connections 0\n"));
}

#[test]
fn locks_are_listed_and_one_is_released() {
    let server = Server::start();
    let client = &mut server.connect_client();
    let [held_lock, waiting_lock] = ["ann", "bob"].map(|user| request_lock_as(client, user));
    let held_id = held_lock.lock_id;
    let expected_texts = ["db.t", "held for", &format!("waiting for {held_id}")];
    assert_shows(&run_command(&server, &["locks"]), &expected_texts);
    assert_shows(&fetch_text(&server, "/"), &expected_texts);
    assert_shows(
        &fetch_page(&server, "/metrics"),
        &["skep_locks{state=\"held\"} 1\nskep_locks{state=\"waiting\"} 1\n"],
    );

    let release_arguments = ["locks", "--release", &held_id.to_string()];
    assert_eq!(run_command(&server, &release_arguments), format!("Released lock {held_id} of ann on db.t.\n"));
    assert_eq!(check_lock(client, &waiting_lock), Ok(LockState::ACQUIRED));
    assert_eq!(server.build_command(&release_arguments).output().unwrap().status.code(), Some(1));
}

#[test]
fn bash_completes_commands_and_flags() {
    let completion_script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(skep restore --ver); COMP_CWORD=2
                      _skep skep --ver restore; echo "${COMPREPLY[@]}""#;
    let output = std::process::Command::new("bash")
        .args(["-c", completion_script, env!("CARGO_BIN_EXE_skep")])
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--version\n");
}
